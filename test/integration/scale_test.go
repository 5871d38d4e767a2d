package integration

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var gpuTaint = corev1.Taint{Key: "example.com/gpu", Value: "yes", Effect: corev1.TaintEffectPreferNoSchedule}

// decorate puts on a Node what a person would.
func decorate(node *corev1.Node) {
	metav1.SetMetaDataLabel(&node.ObjectMeta, "example.com/shelf", "top")
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, "example.com/owner", "lab")
	node.Spec.Taints = append(node.Spec.Taints, gpuTaint)
}

func decorated(node *corev1.Node) bool {
	return node != nil && node.Labels["example.com/shelf"] == "top" && node.Annotations["example.com/owner"] == "lab" &&
		slices.Contains(node.Spec.Taints, gpuTaint)
}
