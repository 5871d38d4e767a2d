package placement

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// causesNamed is how many causes a message gives for one pod.
const causesNamed = 3

// mover is a pod that needs a new Node.
type mover struct {
	footprint
	pod      *corev1.Pod
	affinity nodeaffinity.RequiredNodeAffinity
	volumes  []*corev1.PersistentVolume
	// choices counts the Nodes that would take it if no other pod moved.
	choices int
}

// withoutRoom says which of a Node's own pods would find no other Node, once those ahead have theirs.
func (c *Cluster) withoutRoom(own, ahead []*corev1.Pod, leaving []string) string {
	// Nothing starts an evicted pod again that has no controller.
	lost := func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" && metav1.GetControllerOf(pod) == nil }
	if own = slices.DeleteFunc(slices.Clone(own), lost); len(own) == 0 {
		return ""
	}
	for _, pod := range own {
		if _, unbound := c.volumesOf(pod); unbound != "" {
			return fmt.Sprintf("Pod %s uses PersistentVolumeClaim %s, which is bound to no volume, so it could not start elsewhere.", nameOf(pod), unbound)
		}
	}
	rooms := c.rooms(leaving)
	for _, m := range c.hardestFirst(slices.DeleteFunc(slices.Clone(ahead), lost), rooms) {
		m.place(rooms)
	}
	for _, m := range c.hardestFirst(own, rooms) {
		if !m.place(rooms) {
			return fmt.Sprintf("Pod %s has nowhere to go: %s.", nameOf(m.pod), m.refusals(rooms))
		}
	}
	return ""
}

// hardestFirst keeps a pod that can run anywhere from taking the only place of another.
func (c *Cluster) hardestFirst(pods []*corev1.Pod, rooms []*room) []mover {
	movers := make([]mover, len(pods))
	for i, pod := range pods {
		m := mover{footprint: footprintOf(pod), pod: pod, affinity: nodeaffinity.GetRequiredNodeAffinity(pod)}
		m.volumes, _ = c.volumesOf(pod)
		for _, room := range rooms {
			if room.refusal(m) == "" {
				m.choices++
			}
		}
		movers[i] = m
	}
	slices.SortStableFunc(movers, func(a, b mover) int {
		return cmp.Or(cmp.Compare(a.choices, b.choices), b.requests.Cpu().Cmp(*a.requests.Cpu()), b.requests.Memory().Cmp(*a.requests.Memory()))
	})
	return movers
}

// volumesOf returns the volumes that follow a pod, and the name of a claim that has none.
// An ephemeral volume is made anew wherever the pod goes.
func (c *Cluster) volumesOf(pod *corev1.Pod) (volumes []*corev1.PersistentVolume, unbound string) {
	for _, source := range pod.Spec.Volumes {
		if source.PersistentVolumeClaim == nil {
			continue
		}
		if volume := c.volumeOf(pod.Namespace, source.PersistentVolumeClaim.ClaimName); volume != nil {
			volumes = append(volumes, volume)
		} else {
			unbound = source.PersistentVolumeClaim.ClaimName
		}
	}
	return volumes, unbound
}

func (c *Cluster) volumeOf(namespace, claimName string) *corev1.PersistentVolume {
	for i := range c.Claims {
		if claim := &c.Claims[i]; claim.Namespace == namespace && claim.Name == claimName {
			for j := range c.Volumes {
				if c.Volumes[j].Name == claim.Spec.VolumeName {
					return &c.Volumes[j]
				}
			}
		}
	}
	return nil
}

func (m mover) place(rooms []*room) bool {
	for _, room := range rooms {
		if room.refusal(m) == "" {
			room.take(m.footprint)
			return true
		}
	}
	return false
}

// refusals groups the Nodes by why they do not take the pod, the commonest cause first.
func (m mover) refusals(rooms []*room) string {
	if len(rooms) == 0 {
		return "no other Node is Ready and schedulable"
	}
	nodes := map[string][]string{}
	for _, room := range rooms {
		cause := room.refusal(m)
		nodes[cause] = append(nodes[cause], room.node.Name)
	}
	causes := slices.SortedFunc(maps.Keys(nodes), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(nodes[b]), len(nodes[a])), strings.Compare(a, b))
	})
	var parts []string
	for _, cause := range causes[:min(len(causes), causesNamed)] {
		where := "Node " + slices.Min(nodes[cause])
		if more := len(nodes[cause]) - 1; more > 0 {
			where += fmt.Sprintf(" and %d more", more)
		}
		parts = append(parts, fmt.Sprintf("on %s, %s", where, cause))
	}
	if len(causes) > causesNamed {
		parts = append(parts, "the rest have other causes")
	}
	return strings.Join(parts, "; ")
}
