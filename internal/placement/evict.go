package placement

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

// These annotations mean what they mean to cluster-autoscaler.
const (
	ScaleDownDisabled  = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	SafeToEvict        = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	safeToEvictVolumes = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
	daemonSetPod       = "cluster-autoscaler.kubernetes.io/daemonset-pod"
)

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// moves is false for a pod that is over, or that exists only because its Node does.
func moves(pod *corev1.Pod) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOf(pod)
	daemon := owner != nil && owner.Kind == "DaemonSet" || pod.Annotations[daemonSetPod] == "true"
	return !mirror && !daemon && !finished(pod) && pod.DeletionTimestamp.IsZero()
}

// pinned says why a pod must not be evicted, and is empty if it may be.
func pinned(pod *corev1.Pod) string {
	if cause := Work(pod); cause != "" {
		return fmt.Sprintf("Pod %s %s. If it may be lost, annotate it with %s=true.", nameOf(pod), cause, SafeToEvict)
	}
	if pod.Annotations[SafeToEvict] == "true" {
		return ""
	}
	dispensable := strings.Split(strings.ReplaceAll(pod.Annotations[safeToEvictVolumes], " ", ""), ",")
	for _, volume := range pod.Spec.Volumes {
		local := volume.HostPath != nil || volume.EmptyDir != nil && volume.EmptyDir.Medium != corev1.StorageMediumMemory
		if local && !slices.Contains(dispensable, volume.Name) {
			return fmt.Sprintf("Pod %s keeps data on its Node, in volume %s. If that may be lost, name the volume in the pod's annotation %s.",
				nameOf(pod), volume.Name, safeToEvictVolumes)
		}
	}
	return ""
}

// overBudget says which budget would not let a Node's own pods go at once, after those ahead.
func (c *Cluster) overBudget(own, ahead []*corev1.Pod) string {
	coveredBy := map[*corev1.Pod]string{}
	for i := range c.Budgets {
		budget := &c.Budgets[i]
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
