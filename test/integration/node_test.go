package integration

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// marksOfSleep are what keeps a dead Node that the provider has let go of from halting the autoscaler.
var marksOfSleep = []string{"ToBeDeletedByClusterAutoscaler", "node.kubernetes.io/exclude-disruption", "Suspended"}

func (h *host) whyNodeIsKept() string {
	return describe(h.status().Conditions, infrav1.NodeKeptCondition)
}

func hasTaint(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
}
