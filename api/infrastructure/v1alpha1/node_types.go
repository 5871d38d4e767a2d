package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// RememberedNode is what outlives a Node: all that people put on it.
type RememberedNode struct {
	// uid tells the Node that was remembered from one that registered later.
	// +required
	UID types.UID `json:"uid,omitempty"`

	// labels are the Node's labels, without Cluster API's and the provider's.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// annotations are the Node's annotations, without Cluster API's and the provider's.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`

	// taints are the Node's taints, without transient ones.
	// +optional
	// +listType=atomic
	Taints []corev1.Taint `json:"taints,omitempty"`

	// unschedulable is a cordon that someone set for a reason of their own.
	// +optional
	Unschedulable bool `json:"unschedulable,omitempty"`

	// podCIDRs are the ranges from which the Node's pods have their addresses.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=2
	PodCIDRs []string `json:"podCIDRs,omitempty"`

	// served is the Node as it was when it last took pods, which is what describes
	// its pool. Operators change labels and taints while a host drains or sleeps.
	// +optional
	Served *ServedNode `json:"served,omitempty"`

	// providerID is the Node's provider ID.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	ProviderID string `json:"providerID,omitempty"`

	// addresses are the addresses that the kubelet last reported.
	// +optional
	// +listType=atomic
	Addresses []corev1.NodeAddress `json:"addresses,omitempty"`

	// formerAddress is the host's spec.address, if the kubelet used to report it
	// and no longer does. Another machine may have it now.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	FormerAddress string `json:"formerAddress,omitempty"`

	// devices are what the Node offers to ResourceClaims.
	// +optional
	// +listType=map
	// +listMapKey=driver
	Devices []DeviceCount `json:"devices,omitempty"`

	// allocatable is what the Node offers to pods once its device plugins run.
	// +optional
	Allocatable corev1.ResourceList `json:"allocatable,omitempty"`

	// shortSince is since when the Node has taken pods with less of an extended
	// resource than is remembered. The lower figure is believed only after a while.
	// +optional
	ShortSince metav1.MicroTime `json:"shortSince,omitempty,omitzero"`

	// nodeInfo is the Node's architecture and operating system.
	// +optional
	NodeInfo NodeInfo `json:"nodeInfo,omitempty,omitzero"`

	// kubeletVersion is the version that the kubelet last reported.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	KubeletVersion string `json:"kubeletVersion,omitempty"`

	// absentSince is when the Node of a managed host was found gone. A Node that
	// registers afterwards is given all of the above.
	// +optional
	AbsentSince metav1.MicroTime `json:"absentSince,omitempty,omitzero"`
}

// ServedNode is what the scheduler saw of a Node while it took pods.
type ServedNode struct {
	// labels are the Node's labels, without Cluster API's and the provider's.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// taints are the Node's taints, without transient ones.
	// +optional
	// +listType=atomic
	Taints []corev1.Taint `json:"taints,omitempty"`
}

// AsServed returns the Node as it last took pods, or as it is if it never has.
func (n *RememberedNode) AsServed() ServedNode {
	if n.Served != nil {
		return *n.Served
	}
	return ServedNode{Labels: n.Labels, Taints: n.Taints}
}

// DeviceCount is how many devices one driver of dynamic resource allocation publishes for a Node.
type DeviceCount struct {
	// driver is the name of the driver.
	// +required
	// +kubebuilder:validation:MaxLength=63
	Driver string `json:"driver,omitempty"`

	// count is the number of its devices.
	// +required
	// +kubebuilder:validation:Minimum=1
	Count int32 `json:"count,omitempty"`
}

// Ties is what hangs on the Node of a host that is off.
type Ties struct {
	// reason is why the Node must not be deleted, and absent if nothing forbids
	// that. It is the reason of the host's NodeKept condition.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Reason string `json:"reason,omitempty"`

	// message is the message of that condition.
	// +optional
	// +kubebuilder:validation:MaxLength=10240
	Message string `json:"message,omitempty"`

	// stranded says that the host went off under pods that a drain would have moved.
	// +optional
	Stranded bool `json:"stranded,omitempty"`

	// retryTime is when to look again, if the reason is TiesUnknown.
	// +optional
	RetryTime metav1.Time `json:"retryTime,omitempty,omitzero"`
}
