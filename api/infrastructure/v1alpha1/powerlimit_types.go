package v1alpha1

import (
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// SleepRule says whether hosts may be put to sleep.
//
// +kubebuilder:validation:Enum=Forbidden
type SleepRule string

// SleepForbidden is a freeze.
const SleepForbidden SleepRule = "Forbidden"

// PowerLimitSpec is a ceiling on the hosts that are awake, or a freeze that keeps them so.
//
// +kubebuilder:validation:XValidation:rule="has(self.maxAwakeHosts) || has(self.maxWatts) || has(self.sleep)",message="has no effect; give maxAwakeHosts, maxWatts or sleep"
// +kubebuilder:validation:XValidation:rule="!has(self.sleep) || !(has(self.maxAwakeHosts) || has(self.maxWatts))",fieldPath=".sleep",reason="FieldValueForbidden",message="a freeze cannot have maxAwakeHosts or maxWatts; make two PowerLimits"
// +kubebuilder:validation:XValidation:rule="!has(self.drainTimeoutSeconds) || has(self.maxAwakeHosts) || has(self.maxWatts)",fieldPath=".drainTimeoutSeconds",reason="FieldValueForbidden",message="is only for maxAwakeHosts or maxWatts"
type PowerLimitSpec struct {
	// clusterName is the Cluster whose hosts are limited. It cannot be changed.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed; create another PowerLimit"
	ClusterName string `json:"clusterName,omitempty"`

	// hostSelector selects hosts by their labels. The default is all of the cluster's.
	// +optional
	HostSelector *metav1.LabelSelector `json:"hostSelector,omitempty"`

	// when says when the limit holds: while all that it lists is so. The default is always.
	// +optional
	When LimitTriggers `json:"when,omitempty,omitzero"`

	// maxAwakeHosts is the most hosts that may have power.
	// +optional
	// +kubebuilder:validation:Minimum=0
	MaxAwakeHosts *int32 `json:"maxAwakeHosts,omitempty"`

	// maxWatts is the most that the hosts with power may draw together. Each counts at its
	// watts.peak, or else at the highest draw that was measured, or else at its watts.idle.
	// +optional
	// +kubebuilder:validation:XValidation:rule="quantity(string(self)).compareTo(quantity('0')) >= 0 && quantity(string(self)).compareTo(quantity('1G')) <= 0",message="must be watts, from 0 to 1G"
	MaxWatts *resource.Quantity `json:"maxWatts,omitempty"`

	// drainTimeoutSeconds is how long a host that is shed waits for its pods, its logins and
	// its inhibitor locks. It is then shut down with them. The default is to wait for ever.
	// +optional
	// +kubebuilder:validation:Minimum=1
	DrainTimeoutSeconds int32 `json:"drainTimeoutSeconds,omitempty"`

	// sleep is Forbidden for a freeze: hosts wake and serve, and none is cordoned, drained or shut down.
	// +optional
	Sleep SleepRule `json:"sleep,omitempty"`
}

// DrainTimeout returns drainTimeoutSeconds, or 0 without one.
func (s *PowerLimitSpec) DrainTimeout() time.Duration { return seconds(s.DrainTimeoutSeconds) }

// LimitTriggers are what must be so for a limit to hold.
//
// +kubebuilder:validation:XValidation:rule="!has(self.releaseAfterSeconds) || has(self.ups) || has(self.prometheus)",fieldPath=".releaseAfterSeconds",reason="FieldValueForbidden",message="is only for ups or prometheus"
type LimitTriggers struct {
	// windows are times, of which one must be open.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	Windows []Window `json:"windows,omitempty"`

	// until is when the limit ends for good, such as 2030-01-31T18:00:00Z.
	// +optional
	Until metav1.Time `json:"until,omitempty,omitzero"`

	// ups must be on battery. Under a ceiling no host is woken meanwhile, however few are awake.
	// +optional
	UPS *UPS `json:"ups,omitempty"`

	// prometheus is a query that must not give 0.
	// +optional
	Prometheus *PrometheusTrigger `json:"prometheus,omitempty"`

	// releaseAfterSeconds is how long the UPS must be back on mains, or the query at 0, before the limit
	// ends. It doubles, up to eightfold, each time that the signal returns within an hour. The default is 300.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=86400
	ReleaseAfterSeconds *int32 `json:"releaseAfterSeconds,omitempty"`
}

// ReleaseAfter returns releaseAfterSeconds, or its default.
func (t *LimitTriggers) ReleaseAfter() time.Duration {
	return seconds(ptr.Deref(t.ReleaseAfterSeconds, 300))
}

// Window is a time that comes again and again.
//
// +kubebuilder:validation:XValidation:rule="self.start != self.end",fieldPath=".end",message="must differ from start"
type Window struct {
	// start is the cron line at which the window opens.
	// +required
	Start CronLine `json:"start,omitempty"`

	// end is the cron line at which the window closes.
	// +required
	End CronLine `json:"end,omitempty"`

	// timeZone is the IANA name of the zone of both lines, such as Europe/Warsaw.
	// The default is UTC.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="self.matches('^[A-Za-z][-+/_A-Za-z0-9]*$') && self != 'Local' && timestamp('2000-01-01T00:00:00Z').getHours(self) >= 0",message="must be an IANA time zone, such as Europe/Warsaw"
	TimeZone string `json:"timeZone,omitempty"`
}

// UPS is one that a server of Network UPS Tools (NUT) reports on.
type UPS struct {
	// address is the server's: a host, host:port or [IPv6 address]:port. The default port is 3493.
	// +required
	// +kubebuilder:validation:MaxLength=260
	// +kubebuilder:validation:XValidation:rule="isIP(self) || (self.matches('^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9.])?|\\\\[[0-9A-Fa-f:.]+\\\\])(:([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?$') && (!self.matches('^[0-9.]+(:|$)') || isIP(self.split(':')[0])))",message="must be a host, host:port or [IPv6 address]:port, without a scheme or the name of the UPS"
	Address string `json:"address,omitempty"`

	// name is that of the UPS on the server, as upsc -l lists it.
	// +required
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[-A-Za-z0-9_.]+$`
	Name string `json:"name,omitempty"`

	// credentialsRef names a Secret with the keys "username" and "password", for a
	// server that wants them. They are sent unencrypted.
	// +optional
	CredentialsRef SecretReference `json:"credentialsRef,omitempty,omitzero"`
}

// PrometheusTrigger is an instant query that is so while any of its values is not 0.
//
// +kubebuilder:validation:XValidation:rule="!has(self.tls) || self.address.matches('^(?i)https:')",fieldPath=".tls",reason="FieldValueForbidden",message="is only for an https:// address"
type PrometheusTrigger struct {
	// address is the URL of Prometheus, without /api/v1. The manager must be able to reach it.
	// +required
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^(?i)https?://[^/?#@ ]+(/[^?#]*)?$')",message="must be an http:// or https:// URL without a query or user:password@; put those in the Secret"
	Address string `json:"address,omitempty"`

	// query is the PromQL expression. An empty result counts as a lost signal, so compare with bool: price > bool 0.3.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Query string `json:"query,omitempty"`

	// credentialsRef names a Secret with the key "token", which is sent as a
	// bearer token, or with "username" and "password".
	// +optional
	CredentialsRef SecretReference `json:"credentialsRef,omitempty,omitzero"`

	// tls says how the server's certificate is checked.
	// +optional
	TLS TLS `json:"tls,omitempty,omitzero"`
}

// PowerLimitStatus is what was last observed of a limit.
type PowerLimitStatus struct {
	// conditions are Active, Ready and Paused, and Met while a ceiling holds.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// hosts counts those that the limit selects.
	// +optional
	Hosts int32 `json:"hosts"`

	// awakeHosts counts those of them that have power, or may have.
	// +optional
	AwakeHosts int32 `json:"awakeHosts"`

	// watts is what those count for, under maxWatts.
	// +optional
	Watts *resource.Quantity `json:"watts,omitempty"`

	// shedHosts names the hosts that the limit has shed since it last began to hold: the first 100.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MaxLength=253
	ShedHosts []string `json:"shedHosts,omitempty"`
}

// PowerLimit pushes a cluster's hosts down, or holds them up. Any number can hold
// at once. The lowest ceiling counts, and comes before any freeze.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=pl,categories=cluster-api
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.clusterName`
// +kubebuilder:printcolumn:name="Max-Hosts",type=integer,JSONPath=`.spec.maxAwakeHosts`
// +kubebuilder:printcolumn:name="Max-Watts",type=string,JSONPath=`.spec.maxWatts`
// +kubebuilder:printcolumn:name="Sleep",type=string,JSONPath=`.spec.sleep`
// +kubebuilder:printcolumn:name="Active",type=string,JSONPath=`.status.conditions[?(@.type=="Active")].status`
// +kubebuilder:printcolumn:name="Met",type=string,JSONPath=`.status.conditions[?(@.type=="Met")].status`
// +kubebuilder:printcolumn:name="Awake",type=integer,JSONPath=`.status.awakeHosts`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Watts",type=string,JSONPath=`.status.watts`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Active")].message`,priority=1
type PowerLimit struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is the limit, and when it holds.
	// +required
	Spec PowerLimitSpec `json:"spec,omitempty,omitzero"`

	// status is what was last observed.
	// +optional
	Status PowerLimitStatus `json:"status,omitempty,omitzero"`
}

// GetConditions returns the conditions of the PowerLimit.
func (l *PowerLimit) GetConditions() []metav1.Condition { return l.Status.Conditions }

// SetConditions replaces the conditions of the PowerLimit.
func (l *PowerLimit) SetConditions(conditions []metav1.Condition) { l.Status.Conditions = conditions }

// PowerLimitList is a list of PowerLimits.
//
// +kubebuilder:object:root=true
type PowerLimitList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []PowerLimit `json:"items"`
}
