package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// AdoptedControlPlaneKind is the kind of an AdoptedControlPlane.
const AdoptedControlPlaneKind = "AdoptedControlPlane"

const (
	// AdoptLocalClusterLabel allows source Local in a namespace that has it set to "true".
	AdoptLocalClusterLabel = "powerhost.cluster.x-k8s.io/adopt-local-cluster"
	// ClusterUIDAnnotation holds the UID of the adopted cluster's kube-system
	// namespace. The provider writes it, and refuses any other cluster.
	ClusterUIDAnnotation = "powerhost.cluster.x-k8s.io/cluster-uid"
)

// Source says where the credential for an adopted cluster comes from.
//
// +kubebuilder:validation:Enum=Local;Secret
type Source string

const (
	// SourceLocal adopts the cluster that the provider runs in.
	SourceLocal Source = "Local"
	// SourceSecret adopts the cluster of a kubeconfig in a Secret.
	SourceSecret Source = "Secret"
)

// AdoptedControlPlaneSpec says which cluster is adopted.
//
// +kubebuilder:validation:XValidation:rule="self.source != 'Secret' || has(self.kubeconfigRef)",fieldPath=".kubeconfigRef",reason="FieldValueRequired",message="source Secret needs it"
// +kubebuilder:validation:XValidation:rule="self.source == 'Secret' || !has(self.kubeconfigRef)",fieldPath=".kubeconfigRef",reason="FieldValueForbidden",message="only source Secret reads it"
type AdoptedControlPlaneSpec struct {
	// source is Local or Secret.
	// Local: the cluster that the provider runs in, with a short-lived token that
	// the provider renews. The namespace must have the label
	// powerhost.cluster.x-k8s.io/adopt-local-cluster=true.
	// Secret: the cluster of the kubeconfig in kubeconfigRef.
	// +required
	Source Source `json:"source,omitempty"`

	// kubeconfigRef names the kubeconfig of source Secret. It must hold its
	// credentials itself: no exec plugin, and no path of a file.
	// +optional
	KubeconfigRef KubeconfigReference `json:"kubeconfigRef,omitempty,omitzero"`

	// controlPlaneEndpoint is the address of the cluster's API server. The
	// provider keeps it equal to that of the source, for Cluster API to read.
	// +optional
	ControlPlaneEndpoint clusterv1.APIEndpoint `json:"controlPlaneEndpoint,omitempty,omitzero"`
}

// KubeconfigReference names a kubeconfig in a Secret of the same namespace.
type KubeconfigReference struct {
	// name is the name of the Secret.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name,omitempty"`

	// key is the key that holds the kubeconfig. The default is "value".
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key,omitempty"`
}

// InitializationStatus reports the one-off start of a control plane's life to Cluster API.
type InitializationStatus struct {
	// controlPlaneInitialized is true once the cluster has been reached. It never goes back.
	// +optional
	ControlPlaneInitialized *bool `json:"controlPlaneInitialized,omitempty"`
}

// AdoptedControlPlaneStatus is what was last observed of an adopted cluster.
type AdoptedControlPlaneStatus struct {
	// conditions are Available (the cluster answers, and its kubeconfig Secret is
	// current) and Paused.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// initialization says whether the cluster has ever been reached.
	// +optional
	Initialization InitializationStatus `json:"initialization,omitempty,omitzero"`

	// externalManagedControlPlane is always true. It has Cluster API drain Nodes
	// although the cluster has no control-plane Machines.
	// +optional
	ExternalManagedControlPlane *bool `json:"externalManagedControlPlane,omitempty"`
}

// AdoptedControlPlane stands for a control plane that Cluster API did not
// build. It maintains the cluster's kubeconfig Secret and endpoint, and never
// changes the control plane itself.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=acp,categories=cluster-api
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.metadata.labels['cluster\.x-k8s\.io/cluster-name']`
// +kubebuilder:printcolumn:name="Source",type=string,JSONPath=`.spec.source`
// +kubebuilder:printcolumn:name="Available",type=string,JSONPath=`.status.conditions[?(@.type=="Available")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Available")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Endpoint",type=string,JSONPath=`.spec.controlPlaneEndpoint.host`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Available")].message`,priority=1
type AdoptedControlPlane struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says which cluster is adopted.
	// +required
	Spec AdoptedControlPlaneSpec `json:"spec,omitempty,omitzero"`

	// status is what was last observed.
	// +optional
	Status AdoptedControlPlaneStatus `json:"status,omitempty,omitzero"`
}

// GetConditions returns the conditions of the AdoptedControlPlane.
func (c *AdoptedControlPlane) GetConditions() []metav1.Condition { return c.Status.Conditions }

// SetConditions replaces the conditions of the AdoptedControlPlane.
func (c *AdoptedControlPlane) SetConditions(conditions []metav1.Condition) {
	c.Status.Conditions = conditions
}

// AdoptedControlPlaneList is a list of AdoptedControlPlanes.
//
// +kubebuilder:object:root=true
type AdoptedControlPlaneList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AdoptedControlPlane `json:"items"`
}
