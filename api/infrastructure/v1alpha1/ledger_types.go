package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Price is what energy costs.
type Price struct {
	// perKilowattHour is an amount of money, in quotes, such as "0.30".
	// +required
	// +kubebuilder:validation:XValidation:rule="quantity(string(self)).compareTo(quantity('0')) >= 0 && quantity(string(self)).compareTo(quantity('1G')) <= 0",message="must be a price, from 0 to 1G"
	PerKilowattHour resource.Quantity `json:"perKilowattHour"`

	// currency is shown after each amount, such as EUR.
	// +optional
	// +kubebuilder:validation:MaxLength=16
	Currency string `json:"currency,omitempty"`
}

// Saved is what a host's sleep has saved over some time.
type Saved struct {
	// asleepSeconds is the time that it slept.
	// +optional
	AsleepSeconds int64 `json:"asleepSeconds,omitempty"`

	// cycles is how often it was put to sleep.
	// +optional
	Cycles int64 `json:"cycles,omitempty"`

	// measuredJoules is the energy saved by watts that a device reported.
	// +optional
	MeasuredJoules int64 `json:"measuredJoules,omitempty"`

	// declaredJoules is the energy saved by watts from spec.watts.
	// +optional
	DeclaredJoules int64 `json:"declaredJoules,omitempty"`
}

// MonthSaved is what was saved in one month of UTC.
type MonthSaved struct {
	// month is such as 2030-01.
	// +required
	// +kubebuilder:validation:Pattern=`^[0-9]{4}-[0-9]{2}$`
	Month string `json:"month,omitempty"`

	Saved `json:",inline"`
}

// Ledger splits a host's savings by month.
type Ledger struct {
	// opened is when the host first had any. It tells this ledger from that of another host of the same name.
	// +optional
	Opened metav1.Time `json:"opened,omitempty,omitzero"`

	// months are the last 25 in which anything was saved, the latest last.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Months []MonthSaved `json:"months,omitempty"`
}

// PowerHostArchiveSpec is what one host had saved when it was deleted.
type PowerHostArchiveSpec struct {
	// hostName is the name that its PowerHost had.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	HostName string `json:"hostName,omitempty"`

	// clusterName is the Cluster that it was last in.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	ClusterName string `json:"clusterName,omitempty"`

	// pool is the MachineDeployment or MachineSet that it was last in.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Pool string `json:"pool,omitempty"`

	// total is of its whole life.
	// +optional
	Total Saved `json:"total,omitempty,omitzero"`

	Ledger `json:",inline"`
}

// PowerHostArchive keeps the savings of a PowerHost that has been deleted, so that no total falls.
// The provider makes it. Deleting it takes them out of the totals.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=pha,categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io/move="
// +kubebuilder:printcolumn:name="Host",type=string,JSONPath=`.spec.hostName`
// +kubebuilder:printcolumn:name="Pool",type=string,JSONPath=`.spec.pool`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type PowerHostArchive struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is what the host had saved.
	// +required
	Spec PowerHostArchiveSpec `json:"spec,omitempty,omitzero"`
}

// PowerHostArchiveList is a list of PowerHostArchives.
//
// +kubebuilder:object:root=true
type PowerHostArchiveList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []PowerHostArchive `json:"items"`
}
