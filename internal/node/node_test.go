package node

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/host"
)

var (
	noon    = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	anyHost = &infrav1.PowerHost{ObjectMeta: metav1.ObjectMeta{Name: "a"}}
)

func taint(key string) corev1.Taint {
	return corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule}
}

func managed(remembered *infrav1.RememberedNode) *infrav1.PowerHostRecordSpec {
	return &infrav1.PowerHostRecordSpec{ManagedSince: metav1.NewMicroTime(noon), Node: remembered}
}

func TestOnlyWhatPeoplePutOnANodeIsRemembered(t *testing.T) {
	g := NewWithT(t)
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Labels: map[string]string{"shelf": "top", "node-role.kubernetes.io/worker": ""},
			Annotations: map[string]string{
				"owner": "lab", "from-machine": "x", clusterv1.MachineAnnotation: "m", corev1.ObjectTTLAnnotationKey: "30",
				clusterv1.LabelsFromMachineAnnotation: "node-role.kubernetes.io/worker", clusterv1.AnnotationsFromMachineAnnotation: "from-machine",
				clusterv1.TaintsFromMachineAnnotation: "machine:NoSchedule",
			},
		},
		Spec: corev1.NodeSpec{ProviderID: "k3s://a", PodCIDRs: []string{"10.0.0.0/24"}, Taints: []corev1.Taint{
			taint("gpu"), taint("machine"), taint("node.kubernetes.io/unreachable"), taint("node.cilium.io/agent-not-ready"),
			taint(deletionCandidateTaint), taint(cloudControllerTaint), clusterv1.NodeOutdatedRevisionTaint,
		}},
	}
	Writer{Host: anyHost, Now: noon}.setMarks(node, host.Marks{Labelled: true, Tainted: true, Starting: true, Asleep: true, Cordoned: true, Protected: true, OutOfService: true})

	remembered, _ := Remember(anyHost, node, managed(nil), false, noon)
	g.Expect(remembered).To(Equal(&infrav1.RememberedNode{
		Labels: map[string]string{"shelf": "top"}, Annotations: map[string]string{"owner": "lab"}, Taints: []corev1.Taint{taint("gpu")}, ProviderID: "k3s://a",
		PodCIDRs: []string{"10.0.0.0/24"},
	}))
}

func TestTakingMarksOffLeavesWhatAPersonHadSet(t *testing.T) {
	g := NewWithT(t)
	enrolled := anyHost.DeepCopy()
	enrolled.Spec.FailureDomain = "rack-a"
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{excludeDisruptionLabel: "", corev1.LabelTopologyZone: "theirs"}},
		Spec:       corev1.NodeSpec{Unschedulable: true},
	}
	writer := Writer{Host: enrolled, Now: noon}
	writer.setMarks(node, host.Marks{Labelled: true, Tainted: true, Starting: true, Asleep: true, Protected: true})
	setSuspended(node, host.Marks{Tainted: true, Asleep: true}, noon)
	g.Expect(node.Labels).To(HaveKeyWithValue(corev1.LabelTopologyZone, "theirs"))
	node.Labels[infrav1.HostLabel] = "changed"

	writer.setMarks(node, host.Marks{})
	g.Expect(node.Labels).To(Equal(map[string]string{excludeDisruptionLabel: "", corev1.LabelTopologyZone: "theirs", infrav1.HostLabel: "changed"}))
	g.Expect(node.Annotations).To(BeEmpty())
	g.Expect(node.Spec.Taints).To(BeEmpty())
	g.Expect(node.Spec.Unschedulable).To(BeTrue())
}

func TestControlPlaneOfEachDistributionIsKnownByItsRememberedNode(t *testing.T) {
	for text, want := range map[string]bool{
		"node-role.kubernetes.io/control-plane=": true, "node-role.kubernetes.io/controlplane=": true, "node-role.kubernetes.io/etcd=": true,
		"node.kubernetes.io/microk8s-controlplane=": true, "microk8s.io/cluster=true": true, "node.k0sproject.io/role=control-plane": true,
		"microk8s.io/cluster=true,node.kubernetes.io/microk8s-worker=": false, "node.k0sproject.io/role=worker": false, "node-role.kubernetes.io/worker=": false,
	} {
		g := NewWithT(t)
		set, err := labels.ConvertSelectorToLabelsMap(text)
		g.Expect(err).NotTo(HaveOccurred())
		remembered, _ := Remember(anyHost, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: set}}, managed(nil), false, noon)
		g.Expect(RunsControlPlane(remembered)).To(Equal(want), text)
	}
}

func TestWhoseACordonIs(t *testing.T) {
	byKubectl := []metav1.ManagedFieldsEntry{{Manager: "kubectl", FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:unschedulable":{}}}`)}}
	for name, test := range map[string]struct {
		taints               []corev1.Taint
		fields               []metav1.ManagedFieldsEntry
		marked, known, going bool
		persons              bool
	}{
		"out of the blue":                {persons: true},
		"while the Machine goes":         {going: true},
		"from before the Machine went":   {known: true, going: true, persons: true},
		"by kubectl as the Machine goes": {fields: byKubectl, going: true, persons: true},
		"with the autoscaler's taint":    {taints: []corev1.Taint{taint(toBeDeletedTaint)}},
		"with our annotation":            {marked: true},
		"on a kept Node that sleeps":     {taints: []corev1.Taint{taint(toBeDeletedTaint), taint(infrav1.UnclaimedTaint)}, persons: true},
	} {
		t.Run(name, func(t *testing.T) {
			node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{ManagedFields: test.fields}, Spec: corev1.NodeSpec{Unschedulable: true, Taints: test.taints}}
			if test.marked {
				node.Annotations = map[string]string{infrav1.CordonAnnotation: "true"}
			}
			NewWithT(t).Expect(cordonedByPerson(node, &infrav1.RememberedNode{Unschedulable: test.known}, test.going)).To(Equal(test.persons))
		})
	}
}

func TestNewNodeDoesNotOverwriteTheMemoryOfTheOldOne(t *testing.T) {
	g := NewWithT(t)
	old := &infrav1.RememberedNode{UID: "old", Labels: map[string]string{"rack": "moved", corev1.LabelArchStable: "amd64"}, Taints: []corev1.Taint{taint("gpu")}}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{UID: "new", Labels: map[string]string{"rack": "as-registered", corev1.LabelArchStable: "arm64"}}}

	remembered, bare := Remember(anyHost, node, managed(old), false, noon)
	g.Expect(bare).To(BeTrue())
	g.Expect(remembered).To(Equal(old))
	_, bare = Remember(anyHost, node, &infrav1.PowerHostRecordSpec{Node: old}, false, noon)
	g.Expect(bare).To(BeFalse(), "the Node of a host that was only enrolled is left alone")

	refill(node, old)
	remembered, bare = Remember(anyHost, node, managed(old), false, noon)
	g.Expect(bare).To(BeFalse())
	g.Expect(remembered.Labels).To(Equal(map[string]string{"rack": "moved", corev1.LabelArchStable: "arm64"}))
	g.Expect(remembered.Taints).To(Equal(old.Taints))
}

func TestNodeIsRefilledOnlyOnce(t *testing.T) {
	g := NewWithT(t)
	old := &infrav1.RememberedNode{UID: "old", Labels: map[string]string{"team": "old", "shelf": "top"}, Taints: []corev1.Taint{taint("gpu")}}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{UID: "new"}}
	refill(node, old)
	Writer{Host: anyHost, Remembered: old}.setMarks(node, host.Marks{Labelled: true})

	// Someone is quicker than the next write of the record.
	node.Labels["team"], node.Spec.Taints = "new", nil
	delete(node.Labels, "shelf")

	remembered, bare := Remember(anyHost, node, managed(old), false, noon)
	g.Expect(bare).To(BeFalse())
	g.Expect(remembered.Labels).To(Equal(map[string]string{"team": "new"}))
	g.Expect(remembered.Taints).To(BeEmpty())
}

func TestWhatWasSetOnANewNodeWinsOverTheMemory(t *testing.T) {
	wrote := func(manager, fields string) metav1.ManagedFieldsEntry {
		return metav1.ManagedFieldsEntry{Manager: manager, FieldsV1: metav1.NewFieldsV1("{" + fields + "}")}
	}
	const (
		label      = `"f:metadata":{"f:labels":{".":{},"f:team":{}}}`
		annotation = `"f:metadata":{"f:annotations":{"f:team":{}}}`
		taints     = `"f:spec":{"f:taints":{}}`
		registered = `"f:metadata":{"f:labels":{"f:team":{},"f:kubernetes.io/hostname":{}}},` + taints
	)
	type authors = []metav1.ManagedFieldsEntry
	for name, test := range map[string]struct {
		authors      authors
		label, taint string
	}{
		"as registered":                {authors{wrote("kubelet", registered)}, "old", "old"},
		"by a kubelet of another name": {authors{wrote("kubelite", registered)}, "old", "old"},
		"tainted by Kubernetes":        {authors{wrote("kubelet", label), wrote("kube-controller-manager", taints)}, "old", "old"},
		"tainted by us":                {authors{wrote("kubelet", label), wrote(ours, taints)}, "old", "old"},
		"only annotated":               {authors{wrote("kubelet", registered), wrote("kubectl-annotate", annotation)}, "old", "old"},
		"tainted":                      {authors{wrote("kubelet", label), wrote("kubectl-taint", taints)}, "old", "new"},
		"labelled like the taint":      {authors{wrote("kubectl-label", label), wrote("kube-controller-manager", taints)}, "new", "new"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			team := func(value string) []corev1.Taint {
				return []corev1.Taint{{Key: "team", Value: value, Effect: corev1.TaintEffectNoSchedule}}
			}
			node := &corev1.Node{
				ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"team": "new"}, ManagedFields: test.authors},
				Spec:       corev1.NodeSpec{Taints: team("new")},
			}
			refill(node, &infrav1.RememberedNode{Labels: map[string]string{"team": "old", "shelf": "top"}, Taints: team("old")})
			g.Expect(node.Labels).To(Equal(map[string]string{"team": test.label, "shelf": "top"}))
			g.Expect(node.Spec.Taints).To(Equal(team(test.taint)))
		})
	}
}

func TestMissingGPUIsBelievedOnlyAfterHalfAnHourOfBeingReady(t *testing.T) {
	g := NewWithT(t)
	const gpu = corev1.ResourceName("nvidia.com/gpu")
	host := anyHost.DeepCopy()
	host.Spec.Allocatable = corev1.ResourceList{gpu: resource.MustParse("2")}
	var remembered *infrav1.RememberedNode
	observe := func(after time.Duration, ready corev1.ConditionStatus) corev1.ResourceList {
		remembered, _ = Remember(host, &corev1.Node{Status: corev1.NodeStatus{
			Allocatable: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("4"), gpu: resource.MustParse("0")},
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready}},
		}}, managed(remembered), false, noon.Add(after))
		return remembered.Allocatable
	}
	g.Expect(observe(0, corev1.ConditionTrue)).To(HaveKey(gpu))
	g.Expect(observe(20*time.Minute, corev1.ConditionUnknown)).To(HaveKey(gpu))
	g.Expect(observe(9*time.Hour, corev1.ConditionTrue)).To(HaveKey(gpu), "time asleep counted")
	g.Expect(OwnLabels(host, remembered)).To(HaveKey(acceleratorLabel))
	g.Expect(observe(9*time.Hour+30*time.Minute, corev1.ConditionTrue)).NotTo(HaveKey(gpu))
	g.Expect(observe(10*time.Hour, corev1.ConditionTrue)).NotTo(HaveKey(gpu))
	g.Expect(OwnLabels(host, remembered)).NotTo(HaveKey(acceleratorLabel))
}

func TestTimeAsleepWithoutANodeDoesNotCountAgainstAGPU(t *testing.T) {
	remembered, _ := Remember(anyHost, nil, managed(&infrav1.RememberedNode{ShortSince: metav1.NewMicroTime(noon)}), false, noon)
	NewWithT(t).Expect(remembered.ShortSince.IsZero()).To(BeTrue())
}
