package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// PowerClusterSpec holds the settings of a cluster's hosts as a whole.
type PowerClusterSpec struct {
	// controlPlaneEndpoint is the address of the cluster's API server. Leave it
	// out with an AdoptedControlPlane, which finds it by itself.
	// +optional
	// +kubebuilder:validation:XValidation:rule="has(self.host) && has(self.port)",message="needs both host and port"
	ControlPlaneEndpoint clusterv1.APIEndpoint `json:"controlPlaneEndpoint,omitempty,omitzero"`

	// wakesPerMinute limits inrush current: the cluster's hosts are woken evenly
	// spaced, no more than this many a minute. The default is no limit.
	// +optional
	// +kubebuilder:validation:Minimum=1
	WakesPerMinute int32 `json:"wakesPerMinute,omitempty"`

	// minAwakeHosts is the fewest replicas of all the cluster's pools with scaling
	// Policy together. They are raised to it, as far as they have hosts. The default is 0.
	// +optional
	// +kubebuilder:validation:Minimum=0
	MinAwakeHosts *int32 `json:"minAwakeHosts,omitempty"`

	// price is what kubectl powerhost report values the energy saved at, that of past months too.
	// +optional
	Price *Price `json:"price,omitempty"`
}

// PowerClusterStatus is what was last observed of a PowerCluster.
type PowerClusterStatus struct {
	// conditions are Ready and Paused.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// initialization says whether Machines may be created.
	// +optional
	Initialization InitializationStatus `json:"initialization,omitempty,omitzero"`

	// failureDomains are the failure domains of the cluster's hosts: the first
	// 100 by name, which is all that a Cluster holds. The control plane gets those
	// with a host that its template selects.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=100
	FailureDomains []clusterv1.FailureDomain `json:"failureDomains,omitempty"`

	// plan is which hosts should be awake and why, and what becomes of the pods that wait.
	// +optional
	Plan *PlanStatus `json:"plan,omitempty"`
}

// PowerCluster is the infrastructure of a Cluster whose Machines run on
// PowerHosts. It creates nothing.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=pcl,categories=cluster-api
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.metadata.labels['cluster\.x-k8s\.io/cluster-name']`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type PowerCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec holds the settings of the cluster's hosts as a whole.
	// +optional
	Spec PowerClusterSpec `json:"spec,omitempty,omitzero"`

	// status is what was last observed.
	// +optional
	Status PowerClusterStatus `json:"status,omitempty,omitzero"`
}

// GetConditions returns the conditions of the PowerCluster.
func (c *PowerCluster) GetConditions() []metav1.Condition { return c.Status.Conditions }

// SetConditions replaces the conditions of the PowerCluster.
func (c *PowerCluster) SetConditions(conditions []metav1.Condition) { c.Status.Conditions = conditions }

// PowerClusterList is a list of PowerClusters.
//
// +kubebuilder:object:root=true
type PowerClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []PowerCluster `json:"items"`
}
