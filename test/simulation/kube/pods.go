package kube

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Finished reports whether a pod has ended for good.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// PodReady reports whether a pod's Ready condition is true.
func PodReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// NodeCondition returns an empty condition if the Node has none of this type.
func NodeCondition(node *corev1.Node, conditionType corev1.NodeConditionType) corev1.NodeCondition {
	for _, condition := range node.Status.Conditions {
		if condition.Type == conditionType {
			return condition
		}
	}
	return corev1.NodeCondition{}
}

// SetNodeCondition adds or replaces a condition, and keeps the time of the last transition if there is none now.
func SetNodeCondition(node *corev1.Node, condition corev1.NodeCondition) {
	i := slices.IndexFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == condition.Type })
	if i < 0 {
		node.Status.Conditions = append(node.Status.Conditions, condition)
		return
	}
	if before := node.Status.Conditions[i]; before.Status == condition.Status {
		condition.LastTransitionTime = before.LastTransitionTime
	}
	node.Status.Conditions[i] = condition
}

// HasTaint reports whether a Node has this taint, with any value.
func HasTaint(node *corev1.Node, key string, effect corev1.TaintEffect) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key && t.Effect == effect })
}

// Toleration returns the first by which a pod tolerates a taint, or nil.
func Toleration(pod *corev1.Pod, taint corev1.Taint) *corev1.Toleration {
	for i := range pod.Spec.Tolerations {
		if toleration := &pod.Spec.Tolerations[i]; toleration.ToleratesTaint(logr.Discard(), &taint, false) {
			return toleration
		}
	}
	return nil
}

// BudgetStatus counts a budget's pods as they are now.
func (s *Store) BudgetStatus(budget *policyv1.PodDisruptionBudget) policyv1.PodDisruptionBudgetStatus {
	var status policyv1.PodDisruptionBudgetStatus
	owners := map[string]bool{}
	for _, pod := range List[corev1.Pod](s, budget.Namespace) {
		if !Matches(budget.Spec.Selector, pod) {
			continue
		}
		if pod.DeletionTimestamp == nil && PodReady(pod) {
			status.CurrentHealthy++
		}
		owner := ptr.Deref(metav1.GetControllerOfNoCopy(pod), metav1.OwnerReference{})
		if set := Get[appsv1.ReplicaSet](s, pod.Namespace, owner.Name); set == nil {
			status.ExpectedPods++
		} else if !owners[owner.Name] {
			owners[owner.Name] = true
			status.ExpectedPods += ptr.Deref(set.Spec.Replicas, 1)
		}
	}
	share, _ := intstr.GetScaledValueFromIntOrPercent(cmp.Or(budget.Spec.MinAvailable, budget.Spec.MaxUnavailable), int(status.ExpectedPods), true)
	status.DesiredHealthy = int32(share) //nolint:gosec // It is a number of pods.
	if budget.Spec.MaxUnavailable != nil {
		status.DesiredHealthy = max(status.ExpectedPods-status.DesiredHealthy, 0)
	}
	status.DisruptionsAllowed = max(status.CurrentHealthy-status.DesiredHealthy, 0)
	return status
}

func (s *Store) evict(author Author, key client.ObjectKey, options *metav1.DeleteOptions) error {
	kind := mustKind(&corev1.Pod{})
	pod := Get[corev1.Pod](s, key.Namespace, key.Name)
	if pod != nil && pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodRunning {
		if err := s.checkBudgets(pod); err != nil {
			return err
		}
	}
	return s.delete(author, kind, key, cmp.Or(options, &metav1.DeleteOptions{}))
}

func (s *Store) checkBudgets(pod *corev1.Pod) error {
	budgets := slices.DeleteFunc(List[policyv1.PodDisruptionBudget](s, pod.Namespace), func(budget *policyv1.PodDisruptionBudget) bool {
		return !Matches(budget.Spec.Selector, pod)
	})
	if len(budgets) == 0 {
		return nil
	}
	if len(budgets) > 1 {
		return apierrors.NewInternalError(errors.New("this pod has more than one PodDisruptionBudget, which the eviction subresource does not support"))
	}
	status := s.BudgetStatus(budgets[0])
	alwaysAllowed := ptr.Deref(budgets[0].Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow
	intact := status.DesiredHealthy > 0 && status.CurrentHealthy >= status.DesiredHealthy
	if status.DisruptionsAllowed > 0 || (!PodReady(pod) && (alwaysAllowed || intact)) {
		return nil
	}
	err := apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", 0)
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{
		Type:    policyv1.DisruptionBudgetCause,
		Message: fmt.Sprintf("The disruption budget %s needs %d healthy pods and has %d currently", budgets[0].Name, status.DesiredHealthy, status.CurrentHealthy),
	}}
	return err
}
