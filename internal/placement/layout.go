package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// Layout is a Cluster, boiled down to what tells where its pods could go. Nothing changes it.
type Layout struct {
	// Rooms are in the order of their names.
	Rooms []Room
	// Waiting are the pods that MayWait, and Ahead the others that will ask for room before those of another Node do. The hardest to place come first.
	Waiting, Ahead []*Pod
	Demands        []Demand

	byName map[string]int
}

// Room is a Node, as it is or as it is expected to be.
type Room struct {
	Name string
	// Open is set if it takes pods now, and Starting if it only waits for a device plugin, or for a taint to go.
	Open, Starting bool
	// Obstacle says in sentences why it cannot go even if there is room for its pods.
	Obstacle string
	Capacity Amounts
	// Pods are those that would have to move, the hardest to place first.
	Pods []*Pod

	node *corev1.Node
	// limit is its Capacity less the headroom.
	limit Size
	// own is what runs there, and fixed the part of it that could run nowhere else.
	own   fill
	fixed Amounts
	// fixedUse is what that part is measured to use.
	fixedUse Size
}

// Find returns the number of a room.
func (l *Layout) Find(node string) (room int, found bool) {
	room, found = l.byName[node]
	return room, found
}

// Usable is what the room offers to pods that have a choice of Nodes, with headroom left.
func (r *Room) Usable() Amounts {
	usable := r.Capacity
	usable.Size, usable.Pods = Size{max(r.limit.CPU-r.fixed.CPU, 0), max(r.limit.Memory-r.fixed.Memory, 0)}, max(usable.Pods-r.fixed.Pods, 0)
	if len(r.fixed.Other) > 0 {
		usable.Other = map[corev1.ResourceName]int64{}
		for name, amount := range r.Capacity.Other {
			usable.Other[name] = max(amount-r.fixed.Other[name], 0)
		}
	}
	return usable
}

// Unused is how much those pods may use. What the others request, and do not use, harms nobody.
func (r *Room) Unused() Size {
	return Size{max(r.limit.CPU-r.fixedUse.CPU, 0), max(r.limit.Memory-r.fixedUse.Memory, 0)}
}

// goingTaints mark a Node that may soon be off, which is no place even for a pod that tolerates them.
var goingTaints = []string{infrav1.UnclaimedTaint, "ToBeDeletedByClusterAutoscaler"}

func isReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue
	})
}

func takesPods(node *corev1.Node) bool {
	going := slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return slices.Contains(goingTaints, taint.Key) })
	return isReady(node) && !going && !node.Spec.Unschedulable && node.DeletionTimestamp.IsZero()
}

// fallsShort reports whether a Node lacks a resource that it is expected to have, or has a taint that it is not.
func fallsShort(node, expected *corev1.Node) bool {
	for name := range amountsOf(expected.Status.Allocatable).Other {
		if amount := node.Status.Allocatable[name]; amount.IsZero() && !isDevice(name) {
			return true
		}
	}
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return repels(&taint) && !slices.ContainsFunc(expected.Spec.Taints, func(other corev1.Taint) bool { return other.MatchTaint(&taint) })
	})
}
