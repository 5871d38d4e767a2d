package v1alpha1

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// PolicyAction says whether the planner's decisions are carried out.
//
// +kubebuilder:validation:Enum=Enforce;Recommend
type PolicyAction string

const (
	// PolicyEnforce carries them out.
	PolicyEnforce PolicyAction = "Enforce"
	// PolicyRecommend only reports them.
	PolicyRecommend PolicyAction = "Recommend"
)

// Aggregate says how the values of a pool's Nodes become one.
//
// +kubebuilder:validation:Enum=Average;Median;P90;Max
type Aggregate string

const (
	// AggregateAverage is the mean, in which every Node counts the same.
	AggregateAverage Aggregate = "Average"
	// AggregateMedian is the middle value.
	AggregateMedian Aggregate = "Median"
	// AggregateP90 is the value that nine Nodes in ten do not exceed.
	AggregateP90 Aggregate = "P90"
	// AggregateMax is the highest value.
	AggregateMax Aggregate = "Max"
)

// Load scales a pool by what is measured.
type Load struct {
	// signals are what is measured. The pool grows when any is above its upper
	// threshold, and shrinks when all are below their lower ones.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=6
	Signals []Signal `json:"signals,omitempty"`

	// aggregate makes one value of those of the pool's Nodes: Average (the
	// default), Median, P90 or Max.
	// +optional
	Aggregate Aggregate `json:"aggregate,omitempty"`

	// upAfterSeconds is how long a signal must stay above before hosts are woken.
	// The default is 60.
	// +optional
	// +kubebuilder:validation:Minimum=0
	UpAfterSeconds *int32 `json:"upAfterSeconds,omitempty"`

	// downAfterSeconds is how long all signals must stay below before a host is
	// put to sleep. The default is 600.
	// +optional
	// +kubebuilder:validation:Minimum=0
	DownAfterSeconds *int32 `json:"downAfterSeconds,omitempty"`

	// cooldownSeconds is how long after any change of the pool's size no host is
	// put to sleep. It never delays a wake. The default is 600, or 0 if no signal
	// has a lower threshold.
	// +optional
	// +kubebuilder:validation:Minimum=0
	CooldownSeconds *int32 `json:"cooldownSeconds,omitempty"`
}

// UpAfter returns upAfterSeconds, or its default.
func (l Load) UpAfter() time.Duration { return seconds(ptr.Deref(l.UpAfterSeconds, 60)) }

// DownAfter returns downAfterSeconds, or its default.
func (l Load) DownAfter() time.Duration { return seconds(ptr.Deref(l.DownAfterSeconds, 600)) }

// Cooldown returns cooldownSeconds, or its default.
func (l Load) Cooldown() time.Duration {
	if l.CooldownSeconds == nil && !slices.ContainsFunc(l.Signals, Signal.HasLowerThreshold) {
		return 0
	}
	return seconds(ptr.Deref(l.CooldownSeconds, 600))
}

// Signal is one measure of load, with its thresholds.
//
// +kubebuilder:validation:XValidation:rule="has(self.resource) != has(self.prometheus)",message="takes exactly one of resource and prometheus"
type Signal struct {
	// resource reads the Nodes' use of CPU or memory from metrics.k8s.io.
	// +optional
	Resource *ResourceSignal `json:"resource,omitempty"`

	// prometheus reads the result of a query.
	// +optional
	Prometheus *PrometheusSignal `json:"prometheus,omitempty"`
}

// HasLowerThreshold is false for a signal that follows its recent peak.
func (s Signal) HasLowerThreshold() bool { return s.Resource == nil || s.Resource.DownBelowPercent > 0 }

// ResourceSignal is what each Node uses of a resource, in percent of its allocatable.
//
// +kubebuilder:validation:XValidation:rule="!has(self.downBelowPercent) || self.downBelowPercent < self.upAbovePercent",fieldPath=".downBelowPercent",message="must be less than upAbovePercent"
type ResourceSignal struct {
	// name is cpu or memory.
	// +required
	// +kubebuilder:validation:Enum=cpu;memory
	Name corev1.ResourceName `json:"name,omitempty"`

	// downBelowPercent is the use below which a host may be put to sleep. Without it,
	// one may if the others would have stayed under upAbovePercent at the recent peak.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=99
	DownBelowPercent int32 `json:"downBelowPercent,omitempty"`

	// upAbovePercent is the use above which hosts are woken.
	// +required
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=99
	UpAbovePercent int32 `json:"upAbovePercent,omitempty"`
}

// PrometheusSignal is the result of an instant query: a series for each Node,
// or one value for the whole pool. It must fall as hosts are added.
//
// +kubebuilder:validation:XValidation:rule="quantity(string(self.downBelow)).compareTo(quantity(string(self.upAbove))) < 0",fieldPath=".downBelow",message="must be less than upAbove"
// +kubebuilder:validation:XValidation:rule="quantity(string(self.downBelow)).compareTo(quantity('0')) > 0",fieldPath=".downBelow",message="must be more than 0"
// +kubebuilder:validation:XValidation:rule="!has(self.tls) || self.address.matches('^(?i)https:')",fieldPath=".tls",reason="FieldValueForbidden",message="is only for an https:// address"
type PrometheusSignal struct {
	// address is the URL of Prometheus, without /api/v1. The manager must be able to reach it.
	// +required
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^(?i)https?://[^/?#@ ]+(/[^?#]*)?$')",message="must be an http:// or https:// URL without a query or user:password@; put those in the Secret"
	Address string `json:"address,omitempty"`

	// query is the PromQL expression.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Query string `json:"query,omitempty"`

	// downBelow is the value below which a host may be put to sleep.
	// +required
	DownBelow resource.Quantity `json:"downBelow"`

	// upAbove is the value above which hosts are woken.
	// +required
	UpAbove resource.Quantity `json:"upAbove"`

	// credentialsRef names a Secret with the key "token", which is sent as a
	// bearer token, or with "username" and "password".
	// +optional
	CredentialsRef SecretReference `json:"credentialsRef,omitempty,omitzero"`

	// tls says how the server's certificate is checked.
	// +optional
	TLS TLS `json:"tls,omitempty,omitzero"`
}

// CronLine is five fields: minute, hour, day of the month, month and day of the week.
//
// +kubebuilder:validation:MaxLength=256
// +kubebuilder:validation:XValidation:rule="self.matches('^ *([^ ]+ +){4}[^ ]+ *$')",message="must be a cron line of five fields: minute, hour, day of the month, month and day of the week, such as 0 8 * * 1-5"
// +kubebuilder:validation:XValidation:rule="self.matches('^(?i) *([^ ]+ +){0}(([*?]|([0-5]?[0-9])(-([0-5]?[0-9]))?)(/[1-9][0-9]?)?(,|( .*)?$))+$') || !self.matches('^ *([^ ]+ +){4}[^ ]+ *$')",message="the first field must be minutes, from 0 to 59"
// +kubebuilder:validation:XValidation:rule="self.matches('^(?i) *([^ ]+ +){1}(([*?]|([01]?[0-9]|2[0-3])(-([01]?[0-9]|2[0-3]))?)(/[1-9][0-9]?)?(,|( .*)?$))+$') || !self.matches('^ *([^ ]+ +){4}[^ ]+ *$')",message="the second field must be hours, from 0 to 23"
// +kubebuilder:validation:XValidation:rule="self.matches('^(?i) *([^ ]+ +){2}(([*?]|(0?[1-9]|[12][0-9]|3[01])(-(0?[1-9]|[12][0-9]|3[01]))?)(/[1-9][0-9]?)?(,|( .*)?$))+$') || !self.matches('^ *([^ ]+ +){4}[^ ]+ *$')",message="the third field must be days of the month, from 1 to 31"
// +kubebuilder:validation:XValidation:rule="self.matches('^(?i) *([^ ]+ +){3}(([*?]|(0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(-(0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))?)(/[1-9][0-9]?)?(,|( .*)?$))+$') || !self.matches('^ *([^ ]+ +){4}[^ ]+ *$')",message="the fourth field must be months, from 1 to 12 or JAN to DEC"
// +kubebuilder:validation:XValidation:rule="self.matches('^(?i) *([^ ]+ +){4}(([*?]|([0-7]|sun|mon|tue|wed|thu|fri|sat)(-([0-7]|sun|mon|tue|wed|thu|fri|sat))?)(/[1-9][0-9]?)?(,|( .*)?$))+$') || !self.matches('^ *([^ ]+ +){4}[^ ]+ *$')",message="the fifth field must be days of the week, from 0 to 7 (both Sunday) or SUN to SAT"
type CronLine string

// Schedule is a window of time, and the fewest replicas inside it.
//
// +kubebuilder:validation:XValidation:rule="self.start != self.end",fieldPath=".end",message="must differ from start"
type Schedule struct {
	// start is the cron line at which the window opens. Hosts are woken early
	// enough to be Ready by then.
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

	// replicas is the fewest replicas while the window is open.
	// +required
	// +kubebuilder:validation:Minimum=1
	Replicas int32 `json:"replicas,omitempty"`
}

// Level is where a reading lies between its thresholds.
//
// +kubebuilder:validation:Enum=Below;Between;Above;Unknown
type Level string

const (
	// LevelBelow is under the lower threshold, or without one not over the upper.
	LevelBelow Level = "Below"
	// LevelBetween is from the lower threshold to the upper.
	LevelBetween Level = "Between"
	// LevelAbove is over the upper threshold.
	LevelAbove Level = "Above"
	// LevelUnknown is a signal that could not be read, or not of every Node.
	LevelUnknown Level = "Unknown"
)

// Reading is what one signal showed.
type Reading struct {
	// signal is cpu, memory, or "query N" for the Nth signal, counted from 1.
	// +required
	Signal string `json:"signal,omitempty"`

	// value is the aggregate: in percent for a resource. It is absent if there is none.
	// +optional
	Value *resource.Quantity `json:"value,omitempty"`

	// level is Below, Between, Above or Unknown.
	// +required
	Level Level `json:"level,omitempty"`

	// message is the reading in a sentence, or why there is none.
	// +required
	Message string `json:"message,omitempty"`
}

// PolicyStatus is what the planner calls for in a pool.
type PolicyStatus struct {
	// replicas is what the policy wants now. With action Recommend it is not applied.
	// +optional
	Replicas int32 `json:"replicas"`

	// scheduledReplicas is the floor that the schedules set now, or 0.
	// +optional
	ScheduledReplicas int32 `json:"scheduledReplicas,omitempty"`

	// decision says what the policy does or waits for, and why.
	// +optional
	Decision string `json:"decision,omitempty"`

	// readings has an entry for each signal, in their order. They are written again
	// when the decision or a level changes, or a value has moved far.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=6
	Readings []Reading `json:"readings,omitempty"`

	// readTime is when these readings were taken.
	// +optional
	ReadTime metav1.Time `json:"readTime,omitempty,omitzero"`
}
