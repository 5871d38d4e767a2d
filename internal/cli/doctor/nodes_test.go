package doctor

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

func onNodes(names ...string) *corev1.NodeSelector {
	return &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: names}},
	}}}
}

func TestStorage(t *testing.T) {
	volume := func(phase corev1.PersistentVolumePhase, nodes ...string) *corev1.PersistentVolume {
		return &corev1.PersistentVolume{Status: corev1.PersistentVolumeStatus{Phase: phase}, Spec: corev1.PersistentVolumeSpec{
			ClaimRef: &corev1.ObjectReference{Namespace: "db", Name: "data"}, NodeAffinity: &corev1.VolumeNodeAffinity{Required: onNodes(nodes...)},
		}}
	}
	run(t, []scenario{
		{"a local volume is on a host", func(w *world) { w.add(volume("Bound", "a")) }, results{"storage": warning}, "db/data"},
		{"whose Node is gone for a sleep", func(w *world) { w.add(volume("Bound", "b")) }, results{"storage": warning}, "PowerHost lab/b"},
		{"in a remote cluster", func(w *world) { w.manual(); w.goRemote(); w.theirs.add(volume("Bound", "a")) }, results{"storage": warning}, ""},
		{"or on another Node", func(w *world) { w.add(volume("Bound", "cp")) }, nil, ""},
		{"or on several", func(w *world) { w.add(volume("Bound", "a", "b")) }, nil, ""},
		{"or is not in use", func(w *world) { w.add(volume("Released", "a")) }, nil, ""},
		{"or its host never sleeps", func(w *world) { w.add(volume("Bound", "a")); w.a.Spec.Mode = infrav1.ModeAlwaysOn }, nil, ""},
		{"or none of the pool does", func(w *world) { w.add(volume("Bound", "a")); w.powerPool.Spec.Scaling = infrav1.ScalingAllHosts }, nil, ""},
		{"Longhorn keeps off the hosts", func(w *world) { w.longhorn = []replica{{"v", "cp"}} }, nil, ""},
		{"or has one replica there", func(w *world) { w.longhorn = []replica{{"v", "cp"}, {"v", "a"}} }, results{"storage": warning}, "rebuilt"},
		{"or all that are placed", func(w *world) { w.longhorn = []replica{{"v", "a"}, {"v", "b"}, {"v", ""}} }, results{"storage": failed}, "kubectl powerhost wake -n lab a"},
	})
}

func TestPlacement(t *testing.T) {
	intolerant := func(edit func(*world)) func(*world) {
		return func(w *world) {
			w.dns.Spec.Tolerations = nil
			edit(w)
		}
	}
	run(t, []scenario{
		{"every Node is a host", func(w *world) { w.remove(w.controlPlane); w.autoscaler.Spec.Template.Spec.Affinity = nil },
			results{"manager-placement": failed, "autoscaler-placement": failed, "dns-placement": failed}, `patch powerpool home-workers --type=merge -p '{"spec":{"minReplicas":1}}'`},
		{"the manager is kept to the hosts", func(w *world) { w.manager.Spec.Template.Spec.Tolerations = nil }, results{"manager-placement": failed}, "(a, b)"},
		{"or Cluster API is", func(w *world) { w.capi.Spec.Template.Spec.Tolerations = nil }, results{"manager-placement": failed}, "system/capi"},
		{"those of another cluster do not matter to it", func(w *world) { w.manual(); w.goRemote(); w.manager.Spec.Template.Spec.Tolerations = nil }, nil, ""},
		{"a kubeconfig may lead back to this one", func(w *world) { w.adopted.Spec.Source, w.manager.Spec.Template.Spec.Tolerations = "Secret", nil },
			results{"manager-placement": failed}, ""},
		{"DNS is kept to the hosts", intolerant(func(*world) {}), results{"dns-placement": failed}, "no DNS"},
		{"a passing taint does not hide a host", intolerant(func(w *world) {
			w.nodeA.Spec.Taints = []corev1.Taint{{Key: infrav1.UnclaimedTaint, Effect: corev1.TaintEffectNoSchedule}}
		}), results{"dns-placement": failed}, "(a, b)"},
		{"AlwaysOn does not keep pods on one", intolerant(func(w *world) { w.a.Spec.Mode = infrav1.ModeAlwaysOn }), results{"dns-placement": failed}, ""},
		{"Unmanaged does", intolerant(func(w *world) { w.a.Spec.Mode = infrav1.ModeUnmanaged }), nil, ""},
		{"and so does an ordinary worker", intolerant(func(w *world) { w.add(readyNode("c")) }), nil, ""},
		{"but not a host of another namespace", intolerant(func(w *world) {
			other := readyNode("c")
			other.Labels[infrav1.HostLabel] = "c"
			w.add(other)
		}), results{"dns-placement": unchecked}, "--all-namespaces"},
		{"a minimum does", intolerant(func(w *world) { w.powerPool.Spec.MinReplicas = new(int32(1)) }), nil, ""},
		{"also as an annotation", intolerant(func(w *world) { w.annotate("1", "2") }), nil, ""},
		{"or for the whole cluster", intolerant(func(w *world) {
			w.powerPool.Spec.Scaling, w.power.Spec.MinAwakeHosts = infrav1.ScalingPolicy, new(int32(1))
		}), nil, ""},
		{"which only Policy reads", intolerant(func(w *world) { w.power.Spec.MinAwakeHosts = new(int32(1)) }), results{"dns-placement": failed}, ""},
		{"unless a host that does not fit can meet it", intolerant(func(w *world) {
			w.powerPool.Spec.MinReplicas, w.dns.Spec.NodeSelector = new(int32(1)), map[string]string{corev1.LabelHostname: "a"}
		}), results{"dns-placement": failed}, "(a)"},
		{"a DaemonSet's pod stands for all its Nodes", func(w *world) {
			w.dns.OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", Controller: new(true)}}
			w.dns.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: onNodes("a")}}
		}, nil, ""},
	})
}
