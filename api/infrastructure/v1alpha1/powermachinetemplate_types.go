package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// PowerMachineTemplateSpec holds the template of a pool's PowerMachines.
type PowerMachineTemplateSpec struct {
	// template is copied into each PowerMachine.
	// +required
	Template PowerMachineTemplateResource `json:"template"`
}

// PowerMachineTemplateResource is what is copied into each PowerMachine.
type PowerMachineTemplateResource struct {
	// metadata holds the labels and annotations of each PowerMachine.
	// +optional
	ObjectMeta clusterv1.ObjectMeta `json:"metadata,omitempty,omitzero"`

	// spec says which hosts the Machines may claim.
	// +optional
	// +kubebuilder:validation:XValidation:rule="!has(self.providerID)",fieldPath=".providerID",reason="FieldValueForbidden",message="a template is for many hosts; select them with hostSelector"
	Spec PowerMachineSpec `json:"spec"`
}

// NodeInfo is the platform of a Node.
type NodeInfo struct {
	// architecture is the CPU architecture, such as amd64 or arm64.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Architecture string `json:"architecture,omitempty"`

	// operatingSystem is the operating system, such as linux.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	OperatingSystem string `json:"operatingSystem,omitempty"`
}

// PowerMachineTemplateStatus tells the autoscaler what a new Machine brings,
// so that it can scale a pool up from zero.
type PowerMachineTemplateStatus struct {
	// conditions are CapacityKnown (the autoscaler can scale from zero) and
	// HostsAlike (the smallest host stands well for all).
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// capacity is, for each resource, the least that any selected host offers to pods.
	// +optional
	Capacity corev1.ResourceList `json:"capacity,omitempty"`

	// nodeInfo is the platform of the selected hosts, as far as they agree.
	// +optional
	NodeInfo NodeInfo `json:"nodeInfo,omitempty,omitzero"`
}

// PowerMachineTemplate selects the hosts of a pool. A MachineDeployment or
// MachineSet names it as its infrastructureRef.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=pmt,categories=cluster-api
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:printcolumn:name="Hosts",type=string,JSONPath=`.spec.template.spec.hostSelector.matchLabels`
// +kubebuilder:printcolumn:name="CPU",type=string,JSONPath=`.status.capacity.cpu`
// +kubebuilder:printcolumn:name="Memory",type=string,JSONPath=`.status.capacity.memory`
// +kubebuilder:printcolumn:name="Alike",type=string,JSONPath=`.status.conditions[?(@.type=="HostsAlike")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type PowerMachineTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec holds the template.
	// +required
	Spec PowerMachineTemplateSpec `json:"spec"`

	// status is what has been learned from the selected hosts.
	// +optional
	Status PowerMachineTemplateStatus `json:"status,omitempty,omitzero"`
}

// GetConditions returns the conditions of the PowerMachineTemplate.
func (t *PowerMachineTemplate) GetConditions() []metav1.Condition { return t.Status.Conditions }

// SetConditions replaces the conditions of the PowerMachineTemplate.
func (t *PowerMachineTemplate) SetConditions(conditions []metav1.Condition) {
	t.Status.Conditions = conditions
}

// PowerMachineTemplateList is a list of PowerMachineTemplates.
//
// +kubebuilder:object:root=true
type PowerMachineTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []PowerMachineTemplate `json:"items"`
}
