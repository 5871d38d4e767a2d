package v1alpha1

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// Scaling says who sets a pool's replicas.
//
// +kubebuilder:validation:Enum=Manual;Autoscaler;AllHosts;Policy
type Scaling string

const (
	// ScalingManual leaves the replicas to people.
	ScalingManual Scaling = "Manual"
	// ScalingAutoscaler leaves them to cluster-autoscaler, and maintains its annotations.
	ScalingAutoscaler Scaling = "Autoscaler"
	// ScalingAllHosts gives every matching host a Machine.
	ScalingAllHosts Scaling = "AllHosts"
	// ScalingPolicy has the planner keep the fewest watts that the pods, and any load or schedules, need.
	ScalingPolicy Scaling = "Policy"
)

// Prejoin says whether a pool's hosts are joined ahead of demand.
//
// +kubebuilder:validation:Enum=Enabled;Disabled
type Prejoin string

const (
	// PrejoinEnabled joins each new host, and puts it back to sleep.
	PrejoinEnabled Prejoin = "Enabled"
	// PrejoinDisabled leaves a host's join to the first Machine that needs it.
	PrejoinDisabled Prejoin = "Disabled"
)

// The kinds that a PowerPool can scale.
const (
	// MachineDeploymentKind is the usual target.
	MachineDeploymentKind = "MachineDeployment"
	// MachineSetKind is a target only if no MachineDeployment owns it.
	MachineSetKind = "MachineSet"
)

// TargetReference names a MachineDeployment or MachineSet in the same namespace.
type TargetReference struct {
	// kind is MachineDeployment, or MachineSet for one without a MachineDeployment.
	// +required
	// +kubebuilder:validation:Enum=MachineDeployment;MachineSet
	Kind string `json:"kind,omitempty"`

	// name is the name of the target.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name,omitempty"`
}

// LabelValue is the value of a label or a taint.
//
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$`
type LabelValue string

// Taint is a taint that a pool's Nodes have.
type Taint struct {
	// key is the taint's key.
	// +required
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`
	Key string `json:"key,omitempty"`

	// value is the taint's value.
	// +optional
	Value LabelValue `json:"value,omitempty"`

	// effect is NoSchedule, PreferNoSchedule or NoExecute.
	// +required
	// +kubebuilder:validation:Enum=NoSchedule;PreferNoSchedule;NoExecute
	Effect corev1.TaintEffect `json:"effect,omitempty"`
}

// PowerPoolSpec says how a pool is scaled.
//
// +kubebuilder:validation:XValidation:rule="!has(self.minReplicas) || !has(self.maxReplicas) || self.minReplicas <= self.maxReplicas",fieldPath=".maxReplicas",message="must not be less than minReplicas"
// +kubebuilder:validation:XValidation:rule="!has(self.nodeLabels) || (has(self.scaling) && self.scaling in ['Policy', 'Autoscaler'])",fieldPath=".nodeLabels",reason="FieldValueForbidden",message="only scaling Policy and Autoscaler read it"
// +kubebuilder:validation:XValidation:rule="!has(self.nodeTaints) || (has(self.scaling) && self.scaling in ['Policy', 'Autoscaler'])",fieldPath=".nodeTaints",reason="FieldValueForbidden",message="only scaling Policy and Autoscaler read it"
// +kubebuilder:validation:XValidation:rule="!has(self.load) || (has(self.scaling) && self.scaling == 'Policy')",fieldPath=".load",reason="FieldValueForbidden",message="only scaling Policy reads it"
// +kubebuilder:validation:XValidation:rule="!has(self.schedules) || (has(self.scaling) && self.scaling in ['Policy', 'Autoscaler'])",fieldPath=".schedules",reason="FieldValueForbidden",message="only scaling Policy and Autoscaler read it"
// +kubebuilder:validation:XValidation:rule="!has(self.action) || (has(self.scaling) && self.scaling == 'Policy') || has(self.schedules)",fieldPath=".action",reason="FieldValueForbidden",message="is only for a pool with scaling Policy or schedules"
// +kubebuilder:validation:XValidation:rule="!has(self.unneededSeconds) || (has(self.scaling) && self.scaling == 'Policy' && !has(self.load))",fieldPath=".unneededSeconds",reason="FieldValueForbidden",message="only scaling Policy without load reads it; load has downAfterSeconds"
// +kubebuilder:validation:XValidation:rule="!has(self.maxCyclesPerDay) || (has(self.scaling) && self.scaling == 'Policy')",fieldPath=".maxCyclesPerDay",reason="FieldValueForbidden",message="only scaling Policy reads it"
// +kubebuilder:validation:XValidation:rule="!has(self.spareHosts) || !has(self.scaling) || self.scaling != 'AllHosts'",fieldPath=".spareHosts",reason="FieldValueForbidden",message="scaling AllHosts leaves no host spare"
// +kubebuilder:validation:XValidation:rule="!has(self.schedules) || !has(self.maxReplicas) || self.schedules.all(s, s.replicas <= self.maxReplicas)",fieldPath=".schedules",message="replicas must not be more than maxReplicas"
type PowerPoolSpec struct {
	// targetRef names what is scaled. The pool's hosts are those that its
	// PowerMachineTemplate selects. It cannot be changed.
	// +required
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed; create another PowerPool"
	TargetRef TargetReference `json:"targetRef,omitempty,omitzero"`

	// scaling says who sets the target's replicas.
	// Manual (the default): people do.
	// Autoscaler: cluster-autoscaler does, and the pool maintains its annotations. The
	// planner adds only the hosts for pods that are tied to one by name or by a local volume.
	// AllHosts: they follow the matching hosts.
	// Policy: the planner does, by the pods and by any load or schedules.
	// In every case a new pool raises them once to the hosts that are awake.
	// +optional
	Scaling Scaling `json:"scaling,omitempty"`

	// minReplicas is the fewest replicas. The pool raises them to it, as far as it
	// has hosts. The default is 0.
	// +optional
	// +kubebuilder:validation:Minimum=0
	MinReplicas *int32 `json:"minReplicas,omitempty"`

	// maxReplicas is the most replicas. The pool lowers them to it, except with
	// scaling Autoscaler, which alone knows which hosts can be spared. The default
	// is no limit.
	// +optional
	// +kubebuilder:validation:Minimum=0
	MaxReplicas *int32 `json:"maxReplicas,omitempty"`

	// action is Enforce (the default), or Recommend to report what the planner
	// calls for and change no replicas because of it.
	// +optional
	Action PolicyAction `json:"action,omitempty"`

	// unneededSeconds is how long a host must be unneeded before it is put to sleep. It
	// needs scaling Policy without load. The default is 600.
	// +optional
	// +kubebuilder:validation:Minimum=0
	UnneededSeconds *int32 `json:"unneededSeconds,omitempty"`

	// spareHosts is how many hosts are kept awake without a Machine, so that the next
	// need no boot. One that is taken is replaced. The default is 0.
	// +optional
	// +kubebuilder:validation:Minimum=0
	SpareHosts *int32 `json:"spareHosts,omitempty"`

	// maxCyclesPerDay is how often the planner puts any one host to sleep in 24 hours.
	// It never delays a wake. It needs scaling Policy. The default is no limit.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=48
	MaxCyclesPerDay int32 `json:"maxCyclesPerDay,omitempty"`

	// load scales the pool by what is measured. It needs scaling Policy.
	// +optional
	Load *Load `json:"load,omitempty"`

	// schedules raise the fewest replicas at certain times; the highest open window
	// counts. With scaling Autoscaler, scaling down is left to the autoscaler.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	Schedules []Schedule `json:"schedules,omitempty"`

	// prejoin is Enabled or Disabled (the default). Enabled joins the pool's hosts
	// that are in no cluster ahead of demand, one at a time, and puts them back to
	// sleep. The target's Machines must have bootstrap data.
	// +optional
	Prejoin Prejoin `json:"prejoin,omitempty"`

	// nodeLabels tell the planner and the autoscaler of labels that the pool's Nodes will have,
	// for hosts whose Nodes have never been seen. They are not put on any Node.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	// +kubebuilder:validation:XValidation:rule="self.all(key, key.matches('^[-A-Za-z0-9_./]+$'))",message="every key must be a label key"
	NodeLabels map[string]LabelValue `json:"nodeLabels,omitempty"`

	// nodeTaints tell the planner and the autoscaler of taints that the pool's Nodes will have,
	// for hosts whose Nodes have never been seen. They are not put on any Node.
	// +optional
	// +listType=map
	// +listMapKey=key
	// +listMapKey=effect
	// +kubebuilder:validation:MaxItems=64
	NodeTaints []Taint `json:"nodeTaints,omitempty"`
}

// Unneeded returns unneededSeconds, or its default.
func (s *PowerPoolSpec) Unneeded() time.Duration { return seconds(ptr.Deref(s.UnneededSeconds, 600)) }

// HasPolicy reports whether the pool has a status.policy.
func (s *PowerPoolSpec) HasPolicy() bool { return s.Scaling == ScalingPolicy || len(s.Schedules) > 0 }

// HostCounts count a pool's hosts by state.
type HostCounts struct {
	// total is the hosts that the pool selects or holds.
	// +optional
	Total int32 `json:"total"`
	// usable is those that the pool holds or could claim now.
	// +optional
	Usable int32 `json:"usable"`
	// joined is those that are members of the pool's cluster, by their spec or by a join.
	// +optional
	Joined int32 `json:"joined"`
	// asleep is those in state Asleep.
	// +optional
	Asleep int32 `json:"asleep"`
	// waking is those in state Waking.
	// +optional
	Waking int32 `json:"waking"`
	// awake is those in state Awake.
	// +optional
	Awake int32 `json:"awake"`
	// draining is those in state Draining.
	// +optional
	Draining int32 `json:"draining"`
	// stopping is those in state Stopping.
	// +optional
	Stopping int32 `json:"stopping"`
	// unknown is those in state Unknown.
	// +optional
	Unknown int32 `json:"unknown"`
}

// PowerPoolStatus is what was last observed of a pool.
type PowerPoolStatus struct {
	// conditions are Ready and Paused, and with load MetricsAvailable and WakesFromZero.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// replicas is the target's spec.replicas.
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`

	// targetUID is that of the target whose replicas those are.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	TargetUID string `json:"targetUID,omitempty"`

	// hosts counts the pool's hosts.
	// +optional
	Hosts *HostCounts `json:"hosts,omitempty"`

	// policy is what the planner calls for, if the pool has scaling Policy or schedules.
	// +optional
	Policy *PolicyStatus `json:"policy,omitempty"`
}

// PowerPool keeps a MachineDeployment or MachineSet in step with its hosts. A
// pool needs none to be scaled by hand, or by annotations that you write.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=pp,categories=cluster-api
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:printcolumn:name="Target",type=string,JSONPath=`.spec.targetRef.name`
// +kubebuilder:printcolumn:name="Scaling",type=string,JSONPath=`.spec.scaling`
// +kubebuilder:printcolumn:name="Replicas",type=integer,JSONPath=`.status.replicas`
// +kubebuilder:printcolumn:name="Hosts",type=integer,JSONPath=`.status.hosts.total`
// +kubebuilder:printcolumn:name="Awake",type=integer,JSONPath=`.status.hosts.awake`
// +kubebuilder:printcolumn:name="Asleep",type=integer,JSONPath=`.status.hosts.asleep`
// +kubebuilder:printcolumn:name="Waking",type=integer,JSONPath=`.status.hosts.waking`
// +kubebuilder:printcolumn:name="Draining",type=integer,JSONPath=`.status.hosts.draining`
// +kubebuilder:printcolumn:name="Stopping",type=integer,JSONPath=`.status.hosts.stopping`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Unknown",type=integer,JSONPath=`.status.hosts.unknown`,priority=1
// +kubebuilder:printcolumn:name="Usable",type=integer,JSONPath=`.status.hosts.usable`,priority=1
// +kubebuilder:printcolumn:name="Joined",type=integer,JSONPath=`.status.hosts.joined`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Decision",type=string,JSONPath=`.status.policy.decision`,priority=1
type PowerPool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says how the pool is scaled.
	// +required
	Spec PowerPoolSpec `json:"spec,omitempty,omitzero"`

	// status is what was last observed.
	// +optional
	Status PowerPoolStatus `json:"status,omitempty,omitzero"`
}

// GetConditions returns the conditions of the PowerPool.
func (p *PowerPool) GetConditions() []metav1.Condition { return p.Status.Conditions }

// SetConditions replaces the conditions of the PowerPool.
func (p *PowerPool) SetConditions(conditions []metav1.Condition) { p.Status.Conditions = conditions }

// PowerPoolList is a list of PowerPools.
//
// +kubebuilder:object:root=true
type PowerPoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []PowerPool `json:"items"`
}
