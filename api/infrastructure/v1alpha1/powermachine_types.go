package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// PowerMachineSpec says which hosts a Machine may claim.
type PowerMachineSpec struct {
	// hostSelector selects, by their labels, the PowerHosts in this namespace
	// that the Machine may claim. Without it, any host of the cluster will do.
	// +optional
	HostSelector *metav1.LabelSelector `json:"hostSelector,omitempty"`

	// providerID is the provider ID of the claimed host's Node. The provider sets
	// it once the kubelet has been seen alive.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	ProviderID string `json:"providerID,omitempty"`
}

// InitializationStatus reports the one-off start of an object's life to Cluster API.
type InitializationStatus struct {
	// provisioned is true once the infrastructure is ready for use. It never goes back.
	// +optional
	Provisioned *bool `json:"provisioned,omitempty"`
}

// PowerMachineStatus is what was last observed of a PowerMachine.
type PowerMachineStatus struct {
	// conditions are Ready (the host is awake and its kubelet alive; if not, the
	// message says what is awaited) and Paused.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// initialization says whether the host has come up for this Machine.
	// +optional
	Initialization InitializationStatus `json:"initialization,omitempty,omitzero"`

	// hostName is the PowerHost that the Machine has claimed.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	HostName string `json:"hostName,omitempty"`

	// addresses are the addresses of the host.
	// +optional
	Addresses clusterv1.MachineAddresses `json:"addresses,omitempty"`

	// failureDomain is the failure domain of the host.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	FailureDomain string `json:"failureDomain,omitempty"`
}

// PowerMachine is the infrastructure of one Machine: it claims a PowerHost,
// which is awake for as long as the Machine exists.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=pm,categories=cluster-api
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.metadata.labels['cluster\.x-k8s\.io/cluster-name']`
// +kubebuilder:printcolumn:name="Host",type=string,JSONPath=`.status.hostName`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Provider ID",type=string,JSONPath=`.spec.providerID`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
type PowerMachine struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says which hosts the Machine may claim.
	// +optional
	Spec PowerMachineSpec `json:"spec,omitempty,omitzero"`

	// status is what was last observed.
	// +optional
	Status PowerMachineStatus `json:"status,omitempty,omitzero"`
}

// GetConditions returns the conditions of the PowerMachine.
func (m *PowerMachine) GetConditions() []metav1.Condition { return m.Status.Conditions }

// SetConditions replaces the conditions of the PowerMachine.
func (m *PowerMachine) SetConditions(conditions []metav1.Condition) { m.Status.Conditions = conditions }

// PowerMachineList is a list of PowerMachines.
//
// +kubebuilder:object:root=true
type PowerMachineList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []PowerMachine `json:"items"`
}
