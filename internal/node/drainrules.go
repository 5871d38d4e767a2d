package node

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// DrainRules are the MachineDrainRules of one Node, in the order they are tried.
type DrainRules []clusterv1.MachineDrainRule

// RulesFor returns those of all that apply to a Machine with these labels. A
// host without a Machine has none, and gets the rules for every Machine.
func RulesFor(all []clusterv1.MachineDrainRule, clusterLabels, machineLabels map[string]string) DrainRules {
	rules := slices.DeleteFunc(slices.Clone(all), func(rule clusterv1.MachineDrainRule) bool {
		return len(rule.Spec.Machines) > 0 && !slices.ContainsFunc(rule.Spec.Machines, func(s clusterv1.MachineDrainRuleMachineSelector) bool {
			return selects(s.Selector, machineLabels) && selects(s.ClusterSelector, clusterLabels)
		})
	})
	slices.SortFunc(rules, func(a, b clusterv1.MachineDrainRule) int { return cmp.Compare(a.Name, b.Name) })
	return rules
}

// forPod says how and when a pod leaves. Its own label wins over any rule.
func (rules DrainRules) forPod(pod *corev1.Pod, namespace *corev1.Namespace) (behavior clusterv1.MachineDrainRuleDrainBehavior, order int32) {
	switch strings.ToLower(pod.Labels[clusterv1.PodDrainLabel]) {
	case "skip":
		return clusterv1.MachineDrainRuleDrainBehaviorSkip, 0
	case "wait-completed", "waitcompleted":
		return clusterv1.MachineDrainRuleDrainBehaviorWaitCompleted, 0
	}
	for _, rule := range rules {
		if len(rule.Spec.Pods) == 0 || slices.ContainsFunc(rule.Spec.Pods, func(s clusterv1.MachineDrainRulePodSelector) bool {
			return selects(s.Selector, pod.Labels) && selects(s.NamespaceSelector, namespace.Labels)
		}) {
			return rule.Spec.Drain.Behavior, ptr.Deref(rule.Spec.Drain.Order, 0)
		}
	}
	return clusterv1.MachineDrainRuleDrainBehaviorDrain, 0
}

func selects(selector *metav1.LabelSelector, set map[string]string) bool {
	if selector == nil {
		return true
	}
	// Cluster API's webhook admits no rule with a selector that does not parse.
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(labels.Set(set))
}
