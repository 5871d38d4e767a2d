package node

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// Stale reports whether Kubernetes has given up on a Node, which therefore is not one that has just registered.
func Stale(node *corev1.Node) bool {
	ready := readyCondition(node)
	return ready.Type == corev1.NodeReady && ready.Status == corev1.ConditionUnknown
}

// Registration returns what a Node has from its join. It needs the Node as it
// is first seen, with its managed fields, and what was remembered until then.
func Registration(node *corev1.Node, remembered *infrav1.RememberedNode) *infrav1.Registration {
	registration := &infrav1.Registration{Labels: map[string]string{}}
	for key, value := range node.Labels {
		if slices.ContainsFunc(node.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
			return slices.Contains(installers, entry.Manager) && ownsLabel(entry, key)
		}) {
			registration.Labels[key] = value
		}
	}
	for _, taint := range node.Spec.Taints {
		known := remembered != nil && slices.ContainsFunc(remembered.Taints, func(other corev1.Taint) bool { return other.MatchTaint(&taint) })
		if !known && !Transient(taint.Key) {
			registration.Taints = append(registration.Taints, taint)
		}
	}
	return registration
}
