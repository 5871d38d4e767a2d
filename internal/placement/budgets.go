package placement

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

// budgetIndex has each budget under one label that all of its pods have, or under none.
type budgetIndex map[namespacedLabel][]*policyv1.PodDisruptionBudget

type namespacedLabel struct{ namespace, key, value string }

func indexBudgets(budgets []policyv1.PodDisruptionBudget) budgetIndex {
	index := budgetIndex{}
	for i := range budgets {
		budget := &budgets[i]
		label := namespacedLabel{namespace: budget.Namespace}
		if selector := budget.Spec.Selector; selector != nil && len(selector.MatchLabels) > 0 {
			label.key = slices.Max(slices.Collect(maps.Keys(selector.MatchLabels)))
			label.value = selector.MatchLabels[label.key]
		}
		index[label] = append(index[label], budget)
	}
	return index
}

// of returns the budgets that may cover any of the pods.
func (index budgetIndex) of(pods []*corev1.Pod) (budgets []*policyv1.PodDisruptionBudget) {
	if len(index) == 0 {
		return nil
	}
	for _, pod := range pods {
		budgets = append(budgets, index[namespacedLabel{namespace: pod.Namespace}]...)
		for key, value := range pod.Labels {
			budgets = append(budgets, index[namespacedLabel{pod.Namespace, key, value}]...)
		}
	}
	slices.SortFunc(budgets, func(a, b *policyv1.PodDisruptionBudget) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return slices.Compact(budgets)
}

// overBudget says which budget would not let a Node's own pods go at once, after those ahead.
func overBudget(budgets []*policyv1.PodDisruptionBudget, own, ahead []*corev1.Pod) string {
	coveredBy := map[*corev1.Pod]string{}
	for _, budget := range budgets {
		name, covered := budget.Namespace+"/"+budget.Name, coveredPods(budget, own)
		for _, pod := range covered {
			if other, twice := coveredBy[pod]; twice {
				return fmt.Sprintf("Pod %s has two PodDisruptionBudgets, %s and %s, and Kubernetes evicts no such pod. Remove one.", nameOf(pod), other, name)
			}
			coveredBy[pod] = name
		}
		free := func(pod *corev1.Pod) bool { return evictedFreely(budget, pod) }
		if covered = slices.DeleteFunc(covered, free); len(covered) == 0 {
			continue
		}
		if budget.Status.ObservedGeneration < budget.Generation {
			return fmt.Sprintf("PodDisruptionBudget %s of pod %s has changed, and its status has not followed yet.", name, nameOf(covered[0]))
		}
		if needed := len(covered) + len(slices.DeleteFunc(coveredPods(budget, ahead), free)); needed > int(budget.Status.DisruptionsAllowed) {
			return fmt.Sprintf("Pod %s is held by PodDisruptionBudget %s: %d of its pods would go, and it allows %d.",
				nameOf(covered[0]), name, needed, budget.Status.DisruptionsAllowed)
		}
	}
	return ""
}

// BudgetsOf names the budgets that are asked for a pod's eviction, and would refuse it.
func BudgetsOf(pod *corev1.Pod, budgets []policyv1.PodDisruptionBudget) []string {
	var all, refusing []string
	for i := range budgets {
		if budget := &budgets[i]; len(coveredPods(budget, []*corev1.Pod{pod})) > 0 {
			if all = append(all, budget.Name); budget.Status.DisruptionsAllowed == 0 && !evictedFreely(budget, pod) {
				refusing = all
			}
		}
	}
	// Kubernetes evicts no pod that has two.
	if len(all) > 1 {
		return all
	}
	return refusing
}

// coveredPods returns those for whose eviction the API server asks a budget.
func coveredPods(budget *policyv1.PodDisruptionBudget, pods []*corev1.Pod) []*corev1.Pod {
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	if err != nil {
		// The API server, too, takes such a selector to match nothing.
		return nil
	}
	return slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool {
		return pod.Namespace != budget.Namespace || pod.Status.Phase == corev1.PodPending || !selector.Matches(labels.Set(pod.Labels))
	})
}

// evictedFreely reports whether a pod is not ready, and may go without using up the budget.
func evictedFreely(budget *policyv1.PodDisruptionBudget, pod *corev1.Pod) bool {
	if condition(pod, corev1.PodReady).Status == corev1.ConditionTrue {
		return false
	}
	switch ptr.Deref(budget.Spec.UnhealthyPodEvictionPolicy, policyv1.IfHealthyBudget) {
	case policyv1.AlwaysAllow:
		return true
	case policyv1.IfHealthyBudget:
		return budget.Status.DesiredHealthy > 0 && budget.Status.CurrentHealthy >= budget.Status.DesiredHealthy
	default:
		return false
	}
}
