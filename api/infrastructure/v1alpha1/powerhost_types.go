package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// HostMode says who decides whether a host is awake.
//
// +kubebuilder:validation:Enum=Auto;AlwaysOn;AlwaysOff;Unmanaged
type HostMode string

const (
	// ModeAuto has the host awake while a Machine claims it.
	ModeAuto HostMode = "Auto"
	// ModeAlwaysOn wakes the host and never puts it to sleep.
	ModeAlwaysOn HostMode = "AlwaysOn"
	// ModeAlwaysOff replaces the host's Machine, drains it and puts it to sleep.
	ModeAlwaysOff HostMode = "AlwaysOff"
	// ModeUnmanaged only observes the host.
	ModeUnmanaged HostMode = "Unmanaged"
)

// SleepState is how a host sleeps.
//
// +kubebuilder:validation:Enum=PowerOff;Suspend;Hibernate
type SleepState string

const (
	// SleepPowerOff shuts the host down.
	SleepPowerOff SleepState = "PowerOff"
	// SleepSuspend keeps the running system in memory.
	SleepSuspend SleepState = "Suspend"
	// SleepHibernate writes the running system to disk, and powers off.
	SleepHibernate SleepState = "Hibernate"
)

// NodePolicy says what happens to a host's Node while the host sleeps.
//
// +kubebuilder:validation:Enum=Delete;Keep
type NodePolicy string

const (
	// NodePolicyDelete removes the Node where that is safe, and puts it back before the next wake.
	NodePolicyDelete NodePolicy = "Delete"
	// NodePolicyKeep leaves the Node in the cluster.
	NodePolicyKeep NodePolicy = "Keep"
)

// HostState is where a host is in its cycle of waking and sleeping.
//
// +kubebuilder:validation:Enum=Unknown;Asleep;Waking;Awake;Draining;Stopping
type HostState string

const (
	// StateUnknown is a host that has not been observed yet, or whose state cannot be read.
	StateUnknown HostState = "Unknown"
	// StateAsleep is a host with a silent kubelet and no other sign of power.
	StateAsleep HostState = "Asleep"
	// StateWaking is a host that was sent the wake signal and whose Node is not Ready yet.
	StateWaking HostState = "Waking"
	// StateAwake is a host that has power.
	StateAwake HostState = "Awake"
	// StateDraining is a host whose pods are leaving before a shutdown.
	StateDraining HostState = "Draining"
	// StateStopping is a drained host whose shutdown is not confirmed yet.
	StateStopping HostState = "Stopping"
)

// PowerHostSpec describes one installed machine and how to switch it.
//
// +kubebuilder:validation:XValidation:rule="has(self.clusterName) != has(self.join)",fieldPath=".clusterName",message="give either clusterName, for a host that is a member already, or join: {}"
// +kubebuilder:validation:XValidation:rule="has(self.clusterName) == has(oldSelf.clusterName) && (!has(self.clusterName) || self.clusterName == oldSelf.clusterName)",fieldPath=".clusterName",message="cannot be changed; delete the PowerHost and create it again, which switches nothing off"
// +kubebuilder:validation:XValidation:rule="!has(self.join) || has(self.power.ssh)",fieldPath=".join",message="needs power.ssh"
// +kubebuilder:validation:XValidation:rule="!has(self.sleepState) || self.sleepState == 'PowerOff' || has(self.power.ssh) || has(self.power.nodePod) || (has(self.power.job) && (!has(self.power.job.actions) || 'Sleep' in self.power.job.actions))",fieldPath=".sleepState",message="needs ssh, nodePod or job: the other methods can only power off"
// +kubebuilder:validation:XValidation:rule="!has(self.sleepState) || self.sleepState != 'Suspend' || has(self.power.wakeOnLAN) || has(self.power.hetznerRobot) || (has(self.power.http) && self.power.http.device == 'Machine') || (has(self.power.job) && (!has(self.power.job.actions) || 'Wake' in self.power.job.actions))",fieldPath=".sleepState",message="Suspend needs wakeOnLAN, hetznerRobot, job or an http Machine: neither a BMC nor a plug resumes a host"
type PowerHostSpec struct {
	// clusterName is the Cluster, in this namespace, that the host is already a
	// member of. Such a host is never reset. It cannot be changed.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	ClusterName string `json:"clusterName,omitempty"`

	// join, in place of clusterName, lets any Cluster of this namespace join the
	// host, by running a Machine's bootstrap data over SSH, and reset it.
	// "join: {}" is enough.
	// +optional
	Join *Join `json:"join,omitempty"`

	// nodeName is the name that the host's kubelet registers. It defaults to
	// metadata.name and cannot be changed.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	NodeName string `json:"nodeName,omitempty"`

	// address is the IP address or DNS name of the host's operating system,
	// without a port. The provider logs in there, and connects to it to tell
	// whether the host has power.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="isIP(self) || (self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9.])?$') && !self.matches('^[0-9.]+$'))",message="must be an IP address or a DNS name, without a port or prefix length"
	Address string `json:"address,omitempty"`

	// failureDomain is the rack, room or circuit that the host is in. A Machine
	// that names a failure domain claims only hosts in it.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`
	FailureDomain string `json:"failureDomain,omitempty"`

	// priority orders the hosts that a Machine could claim: higher goes first.
	// A host that is already awake goes before any that sleeps. The default is 0.
	// +optional
	Priority *int32 `json:"priority,omitempty"`

	// mode says who decides whether the host is awake.
	// Auto (the default): awake while a Machine claims it.
	// AlwaysOn: woken and never put to sleep; takes no new pods while unclaimed.
	// AlwaysOff: its Machine is replaced, then it is drained and put to sleep.
	// Unmanaged: only observed.
	// The annotation powerhost.cluster.x-k8s.io/override wins over this field,
	// until the time in powerhost.cluster.x-k8s.io/override-until if that is set.
	// +optional
	Mode HostMode `json:"mode,omitempty"`

	// sleepState is how the host sleeps: PowerOff (the default), Suspend or
	// Hibernate. The last two come back sooner, and keep the Node whatever
	// nodePolicy says, since a resumed kubelet does not register again.
	// +optional
	SleepState SleepState `json:"sleepState,omitempty"`

	// nodePolicy says what happens to the Node while the host sleeps.
	// Delete (the default): it is removed, and comes back with its labels, taints,
	// annotations and pod range. It stays all the same where its deletion could cost
	// something, which the NodeKept condition then names. Keep: it always stays, NotReady.
	// +optional
	NodePolicy NodePolicy `json:"nodePolicy,omitempty"`

	// allocatable is what the host offers to pods, for the autoscaler to plan
	// with. It is needed only for a host whose Node has never been seen: what the
	// Node reports takes its place.
	// +optional
	// +kubebuilder:validation:XValidation:rule="'cpu' in self && 'memory' in self",message="needs cpu and memory, without which the autoscaler cannot plan"
	Allocatable corev1.ResourceList `json:"allocatable,omitempty"`

	// timeouts say how long the host may take, and how long it may idle.
	// +optional
	Timeouts HostTimeouts `json:"timeouts,omitempty,omitzero"`

	// maintenance wakes a host that has slept for long, so that its certificates
	// rotate and its updates run.
	// +optional
	Maintenance HostMaintenance `json:"maintenance,omitempty,omitzero"`

	// watts is what the host draws, for working out the energy that its sleep
	// saves. What a device measures takes the place of each figure.
	// +optional
	Watts HostWatts `json:"watts,omitempty,omitzero"`

	// power lists the methods that switch the host: at least one that wakes it
	// and one that puts it to sleep.
	// +required
	Power PowerMethods `json:"power,omitempty,omitzero"`
}

// HostTimeouts say how long a host may take, and how long it may idle.
type HostTimeouts struct {
	// wakeSeconds is the time from the first wake signal to a Ready Node. After
	// it the Machine takes another host. The default is twice the slowest of the
	// host's last five wakes and at least 60, or 600 until a wake has been timed.
	// +optional
	// +kubebuilder:validation:Minimum=1
	WakeSeconds int32 `json:"wakeSeconds,omitempty"`

	// shutdownSeconds is the time from the shutdown command to a host that no
	// longer answers. After it the Machine goes, and the shutdown is tried
	// again. The default is 180.
	// +optional
	// +kubebuilder:validation:Minimum=1
	ShutdownSeconds int32 `json:"shutdownSeconds,omitempty"`

	// idleSeconds is how long a host that the provider has claimed or woken
	// before may run without a Machine, for example after a power cut. Then it
	// is drained and put to sleep. 0 means for ever. The default is 600.
	// +optional
	// +kubebuilder:validation:Minimum=0
	IdleSeconds *int32 `json:"idleSeconds,omitempty"`
}

// HostMaintenance wakes a host that has slept for long.
type HostMaintenance struct {
	// afterSeconds is how long the host may sleep before it is woken for
	// maintenance. 0 means for ever. The default is 2592000, which is 30 days.
	// +optional
	// +kubebuilder:validation:Minimum=0
	AfterSeconds *int32 `json:"afterSeconds,omitempty"`

	// awakeSeconds is how long the host then stays awake. It takes no new pods
	// unless a Machine claims it. The default is 1800.
	// +optional
	// +kubebuilder:validation:Minimum=1
	AwakeSeconds int32 `json:"awakeSeconds,omitempty"`
}

// PowerHostStatus is what was last observed of a host.
type PowerHostStatus struct {
	// conditions are Ready (the host is healthy, awake or asleep; the message
	// says what it is doing or what is wrong), Claimable (a Machine could claim
	// it now), KubeletValid (its version and certificate let it come back), NodeKept
	// (why the Node of a host that is down stays) and Paused. Each kind of fault has a
	// condition too, which is there only while it is true. Ready repeats the most pressing.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// state is Unknown, Asleep, Waking, Awake, Draining or Stopping.
	// +optional
	State HostState `json:"state,omitempty"`

	// stateSince is when the host entered its state.
	// +optional
	StateSince metav1.Time `json:"stateSince,omitempty,omitzero"`

	// managedSince is when the provider first claimed or woke the host. Until then it leaves a running host as it is.
	// +optional
	ManagedSince metav1.Time `json:"managedSince,omitempty,omitzero"`

	// mode is the mode in force: the override annotation, or else spec.mode.
	// +optional
	Mode HostMode `json:"mode,omitempty"`

	// clusterName is the Cluster that the host is a member of. A host with join
	// has none while it is free for any.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	ClusterName string `json:"clusterName,omitempty"`

	// kubelet is what is remembered of the host's kubelet.
	// +optional
	Kubelet KubeletStatus `json:"kubelet,omitempty,omitzero"`

	// machineName is the Machine that has claimed the host.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	MachineName string `json:"machineName,omitempty"`

	// power says which methods were last used, and what the host draws.
	// +optional
	Power PowerStatus `json:"power,omitempty,omitzero"`

	// join is where a host with join stands.
	// +optional
	Join JoinStatus `json:"join,omitempty,omitzero"`

	// shutdown is how a host that sleeps went down, or that a fault keeps the request from reaching it.
	// +optional
	Shutdown ShutdownStatus `json:"shutdown,omitempty,omitzero"`

	// lastFailure is why the host last failed to come up. It clears when its Node is next Ready.
	// +optional
	LastFailure FailureStatus `json:"lastFailure,omitempty,omitzero"`

	// timings are how long the host has taken to wake and to sleep.
	// +optional
	Timings Timings `json:"timings,omitempty,omitzero"`

	// cycles count the times that the host was put to sleep.
	// +optional
	Cycles Cycles `json:"cycles,omitempty,omitzero"`

	// savings is the time that the host has slept, and the energy that this has saved.
	// +optional
	Savings Savings `json:"savings,omitempty,omitzero"`
}

// JoinStatus is where a host with join stands.
type JoinStatus struct {
	// joined says that a wake is enough to make the host a Node of its cluster.
	// +optional
	Joined bool `json:"joined,omitempty"`

	// controlPlane says that the host was joined to the control plane.
	// +optional
	ControlPlane bool `json:"controlPlane,omitempty"`

	// vacant says that the provider has woken or reset the host, which runs no Node, and so may put it to sleep.
	// +optional
	Vacant bool `json:"vacant,omitempty"`
}

// ShutdownOutcome is what has come of a request to sleep.
//
// +kubebuilder:validation:Enum=Undelivered;Graceful;Forced;Unrequested
type ShutdownOutcome string

const (
	// ShutdownUndelivered is a request that a fault keeps from the host.
	ShutdownUndelivered ShutdownOutcome = "Undelivered"
	// ShutdownGraceful is a host that went down when it was asked to.
	ShutdownGraceful ShutdownOutcome = "Graceful"
	// ShutdownForced is a host whose power was cut.
	ShutdownForced ShutdownOutcome = "Forced"
	// ShutdownUnrequested is a host that went down before the request had reached it.
	ShutdownUnrequested ShutdownOutcome = "Unrequested"
)

// ShutdownStatus is what has come of the last request to sleep.
type ShutdownStatus struct {
	// outcome is Undelivered, Graceful, Forced or Unrequested.
	// +optional
	Outcome ShutdownOutcome `json:"outcome,omitempty"`

	// warning says what went wrong without stopping the shutdown, such as a network card that was not armed.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	Warning string `json:"warning,omitempty"`
}

// FailureStatus is a failure of a host to come up.
type FailureStatus struct {
	// reason is the reason that the Ready condition had.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Reason string `json:"reason,omitempty"`

	// message is the message that the Ready condition had.
	// +optional
	// +kubebuilder:validation:MaxLength=10240
	Message string `json:"message,omitempty"`

	// time is when it happened.
	// +optional
	Time metav1.MicroTime `json:"time,omitempty,omitzero"`
}

// PowerStatus says which methods were last used, and what a host draws.
type PowerStatus struct {
	// wakeMethod is the method that sent the last wake signal.
	// +optional
	WakeMethod PowerMethod `json:"wakeMethod,omitempty"`

	// sleepMethod is the method that took the last request to sleep, or forced the host off.
	// +optional
	SleepMethod PowerMethod `json:"sleepMethod,omitempty"`

	// observeMethod is the method that last told whether the host has power.
	// +optional
	ObserveMethod PowerMethod `json:"observeMethod,omitempty"`

	// watts is the last reading of the host's draw, to the watt, taken at each
	// change of state and every ten minutes. It is absent when there is no reading.
	// +optional
	Watts *resource.Quantity `json:"watts,omitempty"`
}

// PowerHost is one physical machine that is already installed. A Machine that
// claims it wakes it, and deleting that Machine drains it and puts it to sleep.
// Creating or deleting a PowerHost switches nothing off.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=ph,categories=cluster-api
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io/move-hierarchy="
// +kubebuilder:validation:XValidation:rule="(has(self.spec.nodeName) ? self.spec.nodeName : self.metadata.name) == (has(oldSelf.spec.nodeName) ? oldSelf.spec.nodeName : oldSelf.metadata.name)",fieldPath=".spec.nodeName",message="cannot be changed; delete the PowerHost and create it again, which switches nothing off"
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.status.clusterName`
// +kubebuilder:printcolumn:name="Mode",type=string,JSONPath=`.status.mode`
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.state`
// +kubebuilder:printcolumn:name="Since",type=date,JSONPath=`.status.stateSince`
// +kubebuilder:printcolumn:name="Machine",type=string,JSONPath=`.status.machineName`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Address",type=string,JSONPath=`.spec.address`,priority=1
// +kubebuilder:printcolumn:name="Kubelet",type=string,JSONPath=`.status.kubelet.version`,priority=1
// +kubebuilder:printcolumn:name="Watts",type=string,JSONPath=`.status.power.watts`,priority=1
// +kubebuilder:printcolumn:name="Claimable",type=string,JSONPath=`.status.conditions[?(@.type=="Claimable")].status`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
type PowerHost struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec describes the machine and how to switch it. The provider never writes it.
	// +required
	Spec PowerHostSpec `json:"spec,omitempty,omitzero"`

	// status is what was last observed of the host.
	// +optional
	Status PowerHostStatus `json:"status,omitempty,omitzero"`
}

// GetConditions returns the conditions of the PowerHost.
func (h *PowerHost) GetConditions() []metav1.Condition { return h.Status.Conditions }

// SetConditions replaces the conditions of the PowerHost.
func (h *PowerHost) SetConditions(conditions []metav1.Condition) { h.Status.Conditions = conditions }

// PowerHostList is a list of PowerHosts.
//
// +kubebuilder:object:root=true
type PowerHostList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []PowerHost `json:"items"`
}
