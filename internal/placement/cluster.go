// Package placement tells whether a Node's pods may leave it, and where a pod could run. Only gather.go does I/O.
//
// It is no scheduler: it knows nothing of topology spread, of limits on attached volumes, of the attributes
// of DRA devices, or of affinity between pods other than one pod of a workload on each Node.
package placement

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// Cluster is what decides where pods can run. It must not be changed once it has been asked anything.
type Cluster struct {
	Nodes          []corev1.Node
	Pods           []corev1.Pod
	Budgets        []policyv1.PodDisruptionBudget
	Claims         []corev1.PersistentVolumeClaim
	Volumes        []corev1.PersistentVolume
	StorageClasses []storagev1.StorageClass
	DeviceClaims   []resourcev1.ResourceClaim
	DeviceClasses  []resourcev1.DeviceClass
	DaemonSets     []appsv1.DaemonSet
	// Usage is what the pods have been measured at. UsageFails is set if the cluster should know that, and does not tell.
	Usage      map[types.NamespacedName]Size
	UsageFails bool
	// DrainRules are those of the management cluster, and may be left out.
	DrainRules []clusterv1.MachineDrainRule

	sorted []*corev1.Pod
	built  *builder
}

// movers returns the pods that must leave a Node, and those that will have asked for a place before they do.
func (c *Cluster) movers(node string, alsoLeaving []string) (own, ahead []*corev1.Pod) {
	for _, pod := range c.podsByName() {
		switch {
		case !moves(pod):
		case pod.Spec.NodeName == node:
			own = append(own, pod)
		case slices.Contains(alsoLeaving, pod.Spec.NodeName), pod.Spec.NodeName == "" && len(pod.Spec.SchedulingGates) == 0:
			ahead = append(ahead, pod)
		}
	}
	return own, ahead
}

// hasRoom reports whether all of a Node's own pods would find another, once those ahead have theirs.
func (c *Cluster) hasRoom(own, ahead []*corev1.Pod, leaving []string) bool {
	if c.built == nil {
		c.built = c.build(nil)
	}
	packing := c.built.Packing()
	for _, node := range leaving {
		if room, found := c.built.Find(node); found {
			packing.Close(room)
		}
	}
	returning := func(pods []*corev1.Pod) (all []*Pod) {
		for _, pod := range pods {
			if p := c.built.pods[pod]; p != nil && !p.lost {
				all = append(all, p)
			}
		}
		slices.SortFunc(all, hardestFirst)
		return all
	}
	packing.Place(returning(ahead))
	return len(packing.Place(returning(own))) == 0 && !slices.ContainsFunc(returning(own), func(p *Pod) bool { return p.Hopeless != "" })
}

// podsByName keeps a message the same from one look to the next.
func (c *Cluster) podsByName() []*corev1.Pod {
	if len(c.sorted) == len(c.Pods) {
		return c.sorted
	}
	pods := make([]*corev1.Pod, len(c.Pods))
	for i := range c.Pods {
		pods[i] = &c.Pods[i]
	}
	slices.SortFunc(pods, func(a, b *corev1.Pod) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	c.sorted = pods
	return pods
}

func nameOf(pod *corev1.Pod) string { return pod.Namespace + "/" + pod.Name }

func condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

// selects takes no selector for one that selects all.
func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return selector == nil || (err == nil && parsed.Matches(set))
}
