package placement_test

import (
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
)

const autoscaler = "cluster-autoscaler.kubernetes.io/"

type (
	// part adds to a cluster, or changes it.
	part   func(*placement.Cluster)
	change func(*corev1.Pod)
)

// cluster has the Nodes a and b, and the parts.
func cluster(parts ...part) *placement.Cluster {
	c := &placement.Cluster{}
	for _, add := range append([]part{node("a"), node("b")}, parts...) {
		add(c)
	}
	return c
}

// node is Ready, with 4 processors and room for 3 pods.
func node(name string) part {
	return func(c *placement.Cluster) {
		c.Nodes = append(c.Nodes, corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name}},
			Status: corev1.NodeStatus{
				Allocatable: corev1.ResourceList{"cpu": resource.MustParse("4"), "memory": resource.MustParse("8Gi"), "pods": resource.MustParse("3")},
				Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			},
		})
	}
}

func nodeB(edit func(*corev1.Node)) part { return func(c *placement.Cluster) { edit(&c.Nodes[1]) } }

func tainted(key string, effect corev1.TaintEffect) part {
	return nodeB(func(n *corev1.Node) { n.Spec.Taints = []corev1.Taint{{Key: key, Effect: effect}} })
}

// pod is ready, and belongs to a ReplicaSet.
func pod(name, nodeName string, changes ...change) part {
	return func(c *placement.Cluster) {
		p := corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, Labels: map[string]string{"app": "web"}},
			Spec:       corev1.PodSpec{NodeName: nodeName, Containers: []corev1.Container{{}}},
			Status:     corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
		}
		for _, change := range append([]change{ownedBy("ReplicaSet")}, changes...) {
			change(&p)
		}
		c.Pods = append(c.Pods, p)
	}
}

func bare(p *corev1.Pod)         { p.OwnerReferences = nil }
func unready(p *corev1.Pod)      { p.Status.Conditions = nil }
func terminating(p *corev1.Pod)  { p.DeletionTimestamp = new(metav1.Unix(1, 0)) }
func toleratesAll(p *corev1.Pod) { p.Spec.Tolerations = []corev1.Toleration{{Operator: "Exists"}} }

func ownedBy(kind string) change {
	return func(p *corev1.Pod) { p.OwnerReferences = []metav1.OwnerReference{{Kind: kind, Controller: new(true)}} }
}

func phase(phase corev1.PodPhase) change { return func(p *corev1.Pod) { p.Status.Phase = phase } }

func annotated(key, value string) change {
	return func(p *corev1.Pod) { metav1.SetMetaDataAnnotation(&p.ObjectMeta, key, value) }
}

func asks(name corev1.ResourceName, amount string) change {
	return func(p *corev1.Pod) {
		p.Spec.Containers[0].Resources.Requests = corev1.ResourceList{name: resource.MustParse(amount)}
	}
}

func hostPort(ip string, protocol corev1.Protocol) change {
	return func(p *corev1.Pod) {
		p.Spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 80, HostIP: ip, Protocol: protocol}}
	}
}

// asInit makes an init container of the pod's container.
func asInit(policy *corev1.ContainerRestartPolicy) change {
	return func(p *corev1.Pod) {
		p.Spec.InitContainers, p.Spec.Containers = p.Spec.Containers, []corev1.Container{{}}
		p.Spec.InitContainers[0].RestartPolicy = policy
	}
}

func mounts(name string, source corev1.VolumeSource) change {
	return func(p *corev1.Pod) {
		p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	}
}

func among(nodes ...string) *corev1.NodeSelector {
	return &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: "In", Values: nodes}},
	}}}
}

func onlyOn(nodes ...string) change {
	return func(p *corev1.Pod) {
		p.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: among(nodes...)}}
	}
}

// volume is bound to the claim "data".
func volume(reach *corev1.NodeSelector) part {
	return func(c *placement.Cluster) {
		c.Claims = []corev1.PersistentVolumeClaim{
			{ObjectMeta: metav1.ObjectMeta{Namespace: "other", Name: "data"}},
			{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "data"}, Spec: corev1.PersistentVolumeClaimSpec{VolumeName: "disk"}},
		}
		c.Volumes = []corev1.PersistentVolume{{
			ObjectMeta: metav1.ObjectMeta{Name: "disk"}, Spec: corev1.PersistentVolumeSpec{NodeAffinity: &corev1.VolumeNodeAffinity{Required: reach}},
		}}
	}
}

// budget covers every pod, and lacks a healthy one if it allows fewer than none.
func budget(name string, allowed int32, edits ...func(*policyv1.PodDisruptionBudget)) part {
	return func(c *placement.Cluster) {
		b := policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name},
			Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}}},
			Status:     policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: max(allowed, 0), DesiredHealthy: 2, CurrentHealthy: 2 + allowed},
		}
		for _, edit := range edits {
			edit(&b)
		}
		c.Budgets = append(c.Budgets, b)
	}
}
