package placement

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/utils/ptr"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// goingTaints mark a Node that may soon be off, which is no place even for a pod that tolerates them.
var goingTaints = []string{infrav1.UnclaimedTaint, "ToBeDeletedByClusterAutoscaler"}

// footprint is what a pod takes up on a Node.
type footprint struct {
	requests corev1.ResourceList
	ports    []corev1.ContainerPort
}

func footprintOf(pod *corev1.Pod) footprint {
	f := footprint{requests: resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{UseStatusResources: true})}
	f.requests[corev1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)
	sidecars := slices.DeleteFunc(slices.Clone(pod.Spec.InitContainers), func(container corev1.Container) bool {
		return ptr.Deref(container.RestartPolicy, "") != corev1.ContainerRestartPolicyAlways
	})
	for _, container := range append(sidecars, pod.Spec.Containers...) {
		for _, port := range container.Ports {
			if port.HostPort != 0 {
				f.ports = append(f.ports, port)
			}
		}
	}
	return f
}

// room is what is left of a Node that stays.
type room struct {
	node  *corev1.Node
	free  corev1.ResourceList
	ports []corev1.ContainerPort
}

func (c *Cluster) rooms(leaving []string) []*room {
	var rooms []*room
	byName := map[string]*room{}
	for i := range c.Nodes {
		if node := &c.Nodes[i]; takesPods(node) && !slices.Contains(leaving, node.Name) {
			r := &room{node: node, free: corev1.ResourceList{}}
			maps.Copy(r.free, node.Status.Allocatable.DeepCopy())
			rooms, byName[node.Name] = append(rooms, r), r
		}
	}
	for i := range c.Pods {
		if pod := &c.Pods[i]; byName[pod.Spec.NodeName] != nil && !finished(pod) {
			byName[pod.Spec.NodeName].take(footprintOf(pod))
		}
	}
	return rooms
}

func takesPods(node *corev1.Node) bool {
	ready := slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue
	})
	going := slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return slices.Contains(goingTaints, taint.Key) })
	return ready && !going && !node.Spec.Unschedulable && node.DeletionTimestamp.IsZero()
}

func (r *room) take(f footprint) {
	for name, request := range f.requests {
		free := r.free[name]
		free.Sub(request)
		r.free[name] = free
	}
	r.ports = append(r.ports, f.ports...)
}

// refusal says why the Node does not take a pod, and is empty if it does.
// As for the scheduler, a selector that cannot be read matches nothing.
func (r *room) refusal(m mover) string {
	if matches, _ := m.affinity.Match(r.node); !matches {
		return "its node selector or affinity does not match"
	}
	repels := func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }
	if taint, found := scheduling.FindMatchingUntoleratedTaint(logr.Discard(), r.node.Spec.Taints, m.pod.Spec.Tolerations, repels, true); found {
		return "it does not tolerate the taint " + taint.Key
	}
	for _, volume := range m.volumes {
		if affinity := volume.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
			if matches, _ := scheduling.MatchNodeSelectorTerms(r.node, affinity.Required); !matches {
				return "its PersistentVolume " + volume.Name + " is out of reach"
			}
		}
	}
	for _, port := range m.ports {
		if slices.ContainsFunc(r.ports, func(taken corev1.ContainerPort) bool { return clash(port, taken) }) {
			return fmt.Sprintf("host port %d is taken", port.HostPort)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.requests)) {
		switch request := m.requests[name]; {
		case request.IsZero() || request.Cmp(r.free[name]) <= 0:
		case name == corev1.ResourcePods:
			return "no more pods are allowed"
		default:
			return fmt.Sprintf("its request for %s of %s does not fit", request.String(), name)
		}
	}
	return ""
}

func clash(a, b corev1.ContainerPort) bool {
	const everyAddress = "0.0.0.0"
	ipA, ipB := cmp.Or(a.HostIP, everyAddress), cmp.Or(b.HostIP, everyAddress)
	return a.HostPort == b.HostPort && cmp.Or(a.Protocol, corev1.ProtocolTCP) == cmp.Or(b.Protocol, corev1.ProtocolTCP) &&
		(ipA == ipB || ipA == everyAddress || ipB == everyAddress)
}
