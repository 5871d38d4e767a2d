package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// PowerClusterTemplateSpec holds the template of a ClusterClass's PowerClusters.
type PowerClusterTemplateSpec struct {
	// template is copied into each PowerCluster.
	// +required
	Template PowerClusterTemplateResource `json:"template"`
}

// PowerClusterTemplateResource is what is copied into each PowerCluster.
type PowerClusterTemplateResource struct {
	// metadata holds the labels and annotations of each PowerCluster.
	// +optional
	ObjectMeta clusterv1.ObjectMeta `json:"metadata,omitempty,omitzero"`

	// spec holds the settings of each PowerCluster.
	// +optional
	Spec PowerClusterSpec `json:"spec"`
}

// PowerClusterTemplate is the infrastructure template of a ClusterClass.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=pct,categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type PowerClusterTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec holds the template.
	// +required
	Spec PowerClusterTemplateSpec `json:"spec"`
}

// PowerClusterTemplateList is a list of PowerClusterTemplates.
//
// +kubebuilder:object:root=true
type PowerClusterTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []PowerClusterTemplate `json:"items"`
}
