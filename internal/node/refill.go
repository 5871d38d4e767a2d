package node

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// refill puts what was remembered on a new Node. A person's label or taint wins
// over one that the kubelet registers with, as it would have on the old Node.
// What the kubelet finds out about this boot stays, and so does what others have
// set since, which only a Node with its managed fields shows.
func refill(node *corev1.Node, remembered *infrav1.RememberedNode) {
	for key, value := range remembered.Labels {
		if !metav1.HasLabel(node.ObjectMeta, key) || (!hasAnyPrefix(key, "kubernetes.io/", "beta.kubernetes.io/") && !labelEdited(node, key)) {
			metav1.SetMetaDataLabel(&node.ObjectMeta, key, value)
		}
	}
	sameRange := len(remembered.PodCIDRs) > 0 && slices.Equal(node.Spec.PodCIDRs, remembered.PodCIDRs)
	for key, value := range remembered.Annotations {
		if !metav1.HasAnnotation(node.ObjectMeta, key) && (sameRange || !goesWithRange(key, remembered)) {
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, key, value)
		}
	}
	for _, taint := range remembered.Taints {
		if taint.Key == cloudControllerTaint && node.Spec.ProviderID != "" {
			continue
		}
		addTaint(node, taint)
		for i := range node.Spec.Taints {
			if node.Spec.Taints[i].MatchTaint(&taint) && !taintEdited(node, node.Spec.Taints[i]) {
				node.Spec.Taints[i].Value = taint.Value
			}
		}
	}
	node.Spec.Unschedulable = node.Spec.Unschedulable || remembered.Unschedulable
	if node.Spec.ProviderID == "" {
		node.Spec.ProviderID = remembered.ProviderID
	}
}
