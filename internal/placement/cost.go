package placement

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

const doNotDisrupt = "karpenter.sh/do-not-disrupt"

// Work says why a pod's eviction would lose what it has done, and is empty if it would not.
func Work(pod *corev1.Pod) string {
	owner := metav1.GetControllerOfNoCopy(pod)
	switch safe, disrupt := pod.Annotations[SafeToEvict], pod.Annotations[doNotDisrupt]; {
	case safe == "true", !moves(pod):
	case safe != "":
		// Whoever wrote "False" or "on-completion" did not mean to allow it.
		return fmt.Sprintf("has the annotation %s=%.32q", SafeToEvict, safe)
	case disrupt != "" && disrupt != "false":
		return fmt.Sprintf("has the annotation %s=%.32q", doNotDisrupt, disrupt)
	case owner == nil:
		return "has no controller to start it again"
	case owner.Kind == "Job":
		return "belongs to a Job that is running"
	}
	return ""
}

// closingTaints are on a Node that the provider drains.
var closingTaints = []corev1.Taint{
	{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule},
	{Key: infrav1.UnclaimedTaint, Effect: corev1.TaintEffectNoSchedule},
}

// ToleratesDrain reports whether an evicted pod's replacement may be put on the same Node.
func ToleratesDrain(pod *corev1.Pod) bool {
	_, repelled := scheduling.FindMatchingUntoleratedTaint(logr.Discard(), closingTaints, pod.Spec.Tolerations, nil, true)
	return !repelled && metav1.GetControllerOfNoCopy(pod) != nil && moves(pod)
}

// Cost is what it takes to empty a Node. The cheaper goes first.
type Cost int

// The costs.
const (
	// Empty has no pod to evict.
	Empty Cost = iota
	// Restarts has pods that start again elsewhere.
	Restarts
	// Strands has a pod with nowhere to go, or whose budget would not let it.
	Strands
	// Waits has work that must end first.
	Waits
	// Stays is the last home of an essential pod.
	Stays
)

// CostOf returns that of a Node and the number of its pods. The Nodes that are also leaving take none.
func (c *Cluster) CostOf(node string, alsoLeaving []string) (cost Cost, pods int) {
	own, ahead := c.movers(node, alsoLeaving)
	own = slices.DeleteFunc(own, func(pod *corev1.Pod) bool {
		return strings.EqualFold(pod.Labels[clusterv1.PodDrainLabel], string(clusterv1.MachineDrainRuleDrainBehaviorSkip))
	})
	leaving := append([]string{node}, alsoLeaving...)
	kept := slices.ContainsFunc(c.Nodes, func(n corev1.Node) bool { return n.Name == node && n.Annotations[ScaleDownDisabled] == "true" })
	switch {
	case len(own) == 0 && !kept:
		cost = Empty
	case c.lastEssential(node, leaving) != "":
		cost = Stays
	case kept, slices.ContainsFunc(own, func(pod *corev1.Pod) bool { return Work(pod) != "" || c.awaited(pod) }):
		cost = Waits
	case slices.ContainsFunc(own, ToleratesDrain), overBudget(indexBudgets(c.Budgets).of(own), own, ahead) != "", !c.hasRoom(own, ahead, leaving):
		cost = Strands
	default:
		cost = Restarts
	}
	return cost, len(own)
}

// awaited reports whether a drain may wait for a pod to complete. It takes a rule to hold for every Machine and namespace.
func (c *Cluster) awaited(pod *corev1.Pod) bool {
	const wait = clusterv1.MachineDrainRuleDrainBehaviorWaitCompleted
	return strings.EqualFold(strings.ReplaceAll(pod.Labels[clusterv1.PodDrainLabel], "-", ""), string(wait)) ||
		slices.ContainsFunc(c.DrainRules, func(rule clusterv1.MachineDrainRule) bool {
			return rule.Spec.Drain.Behavior == wait && slices.ContainsFunc(rule.Spec.Pods, func(pods clusterv1.MachineDrainRulePodSelector) bool {
				selector, err := metav1.LabelSelectorAsSelector(pods.Selector)
				return err == nil && selector.Matches(labels.Set(pod.Labels))
			})
		})
}
