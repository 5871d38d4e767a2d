package v1alpha1

import (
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

// PowerMachineTemplate selects the hosts of a pool. A MachineDeployment or
// MachineSet names it as its infrastructureRef.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=pmt,categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:printcolumn:name="Hosts",type=string,JSONPath=`.spec.template.spec.hostSelector.matchLabels`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type PowerMachineTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec holds the template.
	// +required
	Spec PowerMachineTemplateSpec `json:"spec"`
}

// PowerMachineTemplateList is a list of PowerMachineTemplates.
//
// +kubebuilder:object:root=true
type PowerMachineTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []PowerMachineTemplate `json:"items"`
}
