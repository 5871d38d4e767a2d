package node

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/host"
)

// Describe returns what the decision needs to know of a Node, which may be nil.
func Describe(node *corev1.Node) host.Node {
	if node == nil {
		return host.Node{}
	}
	ready := readyCondition(node)
	return host.Node{
		Exists:                true,
		Created:               node.CreationTimestamp.Time,
		Ready:                 ready.Status == corev1.ConditionTrue,
		Abandoned:             ready.Status == corev1.ConditionUnknown,
		BootID:                node.Status.NodeInfo.BootID,
		ProviderID:            node.Spec.ProviderID,
		AwaitsCloudController: node.Spec.ProviderID == "" && hasTaint(node, cloudControllerTaint),
		Unschedulable:         node.Spec.Unschedulable,
		Rebooting:             metav1.HasAnnotation(node.ObjectMeta, rebootAnnotation),
		Marks:                 marksOf(node),
	}
}

// controlPlaneLabels are what kubeadm, k3s, RKE, RKE2, Talos and MicroK8s give to the control plane and etcd.
var controlPlaneLabels = []string{
	"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/controlplane", "node-role.kubernetes.io/master",
	"node-role.kubernetes.io/etcd", "node.kubernetes.io/microk8s-controlplane",
}

// RunsControlPlane reports whether a Node is labelled as part of the control plane.
func RunsControlPlane(node *infrav1.RememberedNode) bool {
	if node == nil {
		return false
	}
	has := labels.Set(node.Labels).Has
	// k0s can leave the usual label out. MicroK8s began with none, when each node ran an API server.
	return slices.ContainsFunc(controlPlaneLabels, has) || node.Labels["node.k0sproject.io/role"] == "control-plane" ||
		(has("microk8s.io/cluster") && !has("node.kubernetes.io/microk8s-worker"))
}

func readyCondition(node *corev1.Node) corev1.NodeCondition {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition
		}
	}
	return corev1.NodeCondition{Status: corev1.ConditionUnknown}
}
