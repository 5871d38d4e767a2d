package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// PowerHostRecordSpec is what the provider remembers of one host.
type PowerHostRecordSpec struct {
	// claim ties the host to a Machine.
	// +optional
	Claim *Claim `json:"claim,omitempty"`

	// availability says whether a Machine could have the host, were it not claimed.
	// It is absent until the host has been observed.
	// +optional
	Availability *Availability `json:"availability,omitempty"`

	// state is where the host is in its cycle.
	// +optional
	State HostState `json:"state,omitempty"`

	// stateSince is when the host entered its state.
	// +optional
	StateSince metav1.MicroTime `json:"stateSince,omitempty,omitzero"`

	// asleepSince is when the host went to sleep. A wake that fails does not move it.
	// +optional
	AsleepSince metav1.MicroTime `json:"asleepSince,omitempty,omitzero"`

	// managedSince is when the provider first claimed or woke the host. Until
	// then it leaves the host and its Node alone.
	// +optional
	ManagedSince metav1.MicroTime `json:"managedSince,omitempty,omitzero"`

	// keepUntil is when a Node that had to outlive its Machine is no longer
	// protected from deletion.
	// +optional
	KeepUntil metav1.MicroTime `json:"keepUntil,omitempty,omitzero"`

	// handOver is set while the host keeps its pods although its Machine goes.
	// +optional
	HandOver *HandOver `json:"handOver,omitempty"`

	// stay says why the host is awake without a Machine.
	// +optional
	Stay *Stay `json:"stay,omitempty"`

	// shed is set while a ceiling needs the host to sleep.
	// +optional
	Shed *Shed `json:"shed,omitempty"`

	// shutdown is the shutdown that is under way, or that put the host to sleep.
	// +optional
	Shutdown *Shutdown `json:"shutdown,omitempty"`

	// veto is what the host last said against its sleep. Nothing is switched until it says otherwise.
	// +optional
	Veto *Veto `json:"veto,omitempty"`

	// repair is set while the kubelet is gone under a person's cordon.
	// +optional
	Repair *Repair `json:"repair,omitempty"`

	// hungSince is since when a host that forceOff applies to has had power and
	// no kubelet, if that began under a Machine or on its way to sleep.
	// +optional
	HungSince metav1.MicroTime `json:"hungSince,omitempty,omitzero"`

	// foreignDevice is set while a device is not believed, because it called the running host off.
	// It stands for the host's spec.power at that time.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	ForeignDevice *string `json:"foreignDevice,omitempty"`

	// plugCutTime is when the plug of the sleeping host was switched off.
	// +optional
	PlugCutTime metav1.MicroTime `json:"plugCutTime,omitempty,omitzero"`

	// failure says why the host last failed to come up. It goes when its Node is Ready.
	// +optional
	Failure *Failure `json:"failure,omitempty"`

	// node is the host's Node as it is put back after a sleep.
	// +optional
	Node *RememberedNode `json:"node,omitempty"`

	// ties is what was found to hang on the Node when the host went off. It goes
	// when the host is awake again.
	// +optional
	Ties *Ties `json:"ties,omitempty"`

	// membership is the join that the provider has made.
	// +optional
	Membership *Membership `json:"membership,omitempty"`

	// vacancy is set while a host in no cluster may be put to sleep.
	// +optional
	Vacancy *Vacancy `json:"vacancy,omitempty"`

	// resetRequest is the last value of the reset annotation that was carried out.
	// +optional
	ResetRequest string `json:"resetRequest,omitempty"`

	// certificateExpiry is when the kubelet's client certificate runs out, as last read.
	// +optional
	CertificateExpiry metav1.Time `json:"certificateExpiry,omitempty,omitzero"`

	// sshHostKey is the public key that the host showed at the last login.
	// +optional
	// +kubebuilder:validation:MaxLength=8192
	SSHHostKey string `json:"sshHostKey,omitempty"`

	// timings are how long the host has taken to wake and to sleep.
	// +optional
	Timings Timings `json:"timings,omitempty,omitzero"`

	// cycles count the times that the host was put to sleep.
	// +optional
	Cycles Cycles `json:"cycles,omitempty,omitzero"`

	// draw is what a device has measured.
	// +optional
	Draw Draw `json:"draw,omitempty,omitzero"`

	// savings is the time that the host has slept, and the energy that this has saved.
	// +optional
	Savings Savings `json:"savings,omitempty,omitzero"`

	// ledger splits the savings and the cycles by month.
	// +optional
	Ledger Ledger `json:"ledger,omitempty,omitzero"`
}

// Availability is what the controller of a host tells those of Machines, pools and Clusters.
type Availability struct {
	// obstacle is the reason why no Machine may claim the host. Absent means that one may.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Obstacle string `json:"obstacle,omitempty"`

	// fault is the reason why a host fails the pods of the Machine that runs on it.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Fault string `json:"fault,omitempty"`

	// withoutKubelet says that the host is a last choice: only its address shows it to be awake, and that may be another machine's.
	// +optional
	WithoutKubelet bool `json:"withoutKubelet,omitempty"`

	// clusterName is the Cluster that a host with join is a member of. Absent means that it is free for any.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	ClusterName string `json:"clusterName,omitempty"`
}

// ClaimStage is how far a claim has come.
//
// +kubebuilder:validation:Enum=Pending;Provisioned;Returning;Returned
type ClaimStage string

const (
	// ClaimPending waits for the kubelet. The Machine may still move to another host.
	ClaimPending ClaimStage = "Pending"
	// ClaimProvisioned has seen the kubelet alive and settled the provider ID.
	ClaimProvisioned ClaimStage = "Provisioned"
	// ClaimReturning has a deleted PowerMachine that waits for the host to sleep.
	ClaimReturning ClaimStage = "Returning"
	// ClaimReturned lets the PowerMachine go. The claim ends with the Machine.
	ClaimReturned ClaimStage = "Returned"
)

// Claim ties a host to a Machine. It holds names, since clusterctl move changes UIDs.
type Claim struct {
	// machineName is the Machine that has the host.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	MachineName string `json:"machineName,omitempty"`

	// powerMachineName is that Machine's PowerMachine.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	PowerMachineName string `json:"powerMachineName,omitempty"`

	// clusterName is that Machine's Cluster.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	ClusterName string `json:"clusterName,omitempty"`

	// bootstrap is set if the Machine may join the host.
	// +optional
	Bootstrap *Bootstrap `json:"bootstrap,omitempty"`

	// prejoin is set for a Machine that only joins the host. Its Node takes no pods.
	// +optional
	Prejoin bool `json:"prejoin,omitempty"`

	// stage is Pending, Provisioned, Returning or Returned.
	// +required
	Stage ClaimStage `json:"stage,omitempty"`

	// since is when the claim reached its stage.
	// +required
	Since metav1.MicroTime `json:"since,omitempty,omitzero"`

	// providerID is the Node's provider ID. Once it is set, the Machine never
	// moves to another host.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	ProviderID string `json:"providerID,omitempty"`

	// outage is set if a health check deleted the Machine while its Node was not
	// Ready: Ongoing, or Over once the Node has recovered.
	// +optional
	Outage OutageStage `json:"outage,omitempty"`

	// departure says why the Machine was deleted, once its drain has met pods: Surplus, Chosen or Replaced.
	// +optional
	Departure Departure `json:"departure,omitempty"`

	// postponed is set while a freeze holds back the drain for the deleted Machine.
	// +optional
	Postponed bool `json:"postponed,omitempty"`

	// drainSince is when that ended. The Machine's drain timeout runs from then.
	// +optional
	DrainSince metav1.MicroTime `json:"drainSince,omitempty,omitzero"`
}

// Departure is why a Machine was deleted, as far as that bears on its host.
//
// +kubebuilder:validation:Enum=Surplus;Chosen;Replaced
type Departure string

const (
	// DepartureSurplus is one Machine too many. Another host may go instead.
	DepartureSurplus Departure = "Surplus"
	// DepartureChosen is a Machine whose very host is to go. It stays if its pool wants it back.
	DepartureChosen Departure = "Chosen"
	// DepartureReplaced is a Machine that a rollout or a person replaces.
	DepartureReplaced Departure = "Replaced"
)

// HandOver passes a running host from one Machine to the next.
type HandOver struct {
	// pool is the one whose next Machine is to claim the host. It is absent for a host that is held, or under a freeze.
	// +optional
	Pool TargetReference `json:"pool,omitempty,omitzero"`

	// insteadOf is a Machine that is deleted to make room in the pool.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	InsteadOf string `json:"insteadOf,omitempty"`

	// grows has the pool's PowerPool add a replica for the host.
	// +optional
	Grows bool `json:"grows,omitempty"`

	// free is set once the last Machine has gone.
	// +optional
	Free bool `json:"free,omitempty"`

	// since is when the hand-over began, or when the host became free.
	// +required
	Since metav1.MicroTime `json:"since,omitempty,omitzero"`
}

// OutageStage is how far the outage has come that cost a host its Machine.
//
// +kubebuilder:validation:Enum=Ongoing;Over
type OutageStage string

const (
	// OutageOngoing is a Node that is still not Ready.
	OutageOngoing OutageStage = "Ongoing"
	// OutageOver is a Node that has recovered. Its Machine goes without a drain, and the host stays up for the next.
	OutageOver OutageStage = "Over"
)

// StayReason is why a host is awake without a Machine.
//
// +kubebuilder:validation:Enum=Idle;Maintenance;Spare;Rollout;Over
type StayReason string

const (
	// StayIdle is a host that was found awake. It stays for idleSeconds.
	StayIdle StayReason = "Idle"
	// StayMaintenance is a host that slept for long. It stays for awakeSeconds.
	StayMaintenance StayReason = "Maintenance"
	// StaySpare is one of a pool's spareHosts. It stays until the planner ends that.
	StaySpare StayReason = "Spare"
	// StayRollout is a host whose Node held up a DaemonSet. It stays until the planner ends that, or for awakeSeconds.
	StayRollout StayReason = "Rollout"
	// StayOver is a host that is to sleep as soon as it safely can.
	StayOver StayReason = "Over"
)

// Stay is the time that a host spends awake without a Machine.
type Stay struct {
	// reason is Idle, Maintenance, Spare, Rollout or Over.
	// +required
	Reason StayReason `json:"reason,omitempty"`

	// since is when the kubelet was first seen alive during the stay.
	// +optional
	Since metav1.MicroTime `json:"since,omitempty,omitzero"`
}

// Shed is the note with which a ceiling has a host put to sleep.
type Shed struct {
	// limit names the PowerLimit.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Limit string `json:"limit,omitempty"`

	// since is when the host was chosen. The limit's drain timeout runs from then.
	// +required
	Since metav1.MicroTime `json:"since,omitempty,omitzero"`

	// obstacle is the host's answer that it cannot go, so that another is chosen.
	// +optional
	// +kubebuilder:validation:MaxLength=10240
	Obstacle string `json:"obstacle,omitempty"`
}

// Shutdown is a request to put a host to sleep. It is written before it is sent.
type Shutdown struct {
	// bootID is the boot that is to end.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	BootID string `json:"bootID,omitempty"`

	// sleepState is what was asked for. Absent means PowerOff.
	// +optional
	SleepState SleepState `json:"sleepState,omitempty"`

	// method is the method by which the request last reached the host, or may have.
	// +optional
	Method PowerMethod `json:"method,omitempty"`

	// otherBoot says that the host was found running another boot or system. It is then never forced.
	// +optional
	OtherBoot bool `json:"otherBoot,omitempty"`

	// unheard says that nothing showed the host to be there when the request left. Its silence then proves nothing.
	// +optional
	Unheard bool `json:"unheard,omitempty"`

	// answered says that the address took connections while the host ran, so that its silence means something.
	// +optional
	Answered bool `json:"answered,omitempty"`

	// forced says that the power was cut.
	// +optional
	Forced bool `json:"forced,omitempty"`

	// attemptTime is when an attempt began whose outcome is not known yet.
	// +optional
	AttemptTime metav1.MicroTime `json:"attemptTime,omitempty,omitzero"`

	// sentTime is when the request last reached the host, or may have.
	// +optional
	SentTime metav1.MicroTime `json:"sentTime,omitempty,omitzero"`

	// wakeTime is when the host was first woken, or left to others, afterwards. From then on, its
	// silence no longer shows that it is down.
	// +optional
	WakeTime metav1.MicroTime `json:"wakeTime,omitempty,omitzero"`

	// warning says what went wrong without stopping the shutdown.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	Warning string `json:"warning,omitempty"`
}

// Veto is a host's own reason to stay awake.
type Veto struct {
	// reason is the reason of the host's Ready condition.
	// +required
	// +kubebuilder:validation:MaxLength=256
	Reason string `json:"reason,omitempty"`

	// message is the message of the host's Ready condition.
	// +required
	// +kubebuilder:validation:MaxLength=10240
	Message string `json:"message,omitempty"`

	// time is when the host first turned the request to sleep down.
	// +required
	Time metav1.MicroTime `json:"time,omitempty,omitzero"`
}

// Repair is the time in which a person may be working on a host.
type Repair struct {
	// wakeRequest stands for the override AlwaysOn, as last seen. Only a new one ends the repair.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	WakeRequest string `json:"wakeRequest,omitempty"`

	// ended says that a person has since asked for the host to wake.
	// +optional
	Ended bool `json:"ended,omitempty"`
}

// Failure is a run of failures to come up.
type Failure struct {
	// reason is the reason of the host's Ready condition.
	// +required
	// +kubebuilder:validation:MaxLength=256
	Reason string `json:"reason,omitempty"`

	// message is the message of the host's Ready condition.
	// +required
	// +kubebuilder:validation:MaxLength=10240
	Message string `json:"message,omitempty"`

	// count is the number of failures in a row.
	// +required
	// +kubebuilder:validation:Minimum=1
	Count int32 `json:"count,omitempty"`

	// time is when the last one happened.
	// +required
	Time metav1.MicroTime `json:"time,omitempty,omitzero"`

	// configuration stands for the versions of the host's spec and Secrets at
	// that time. A change to either ends the host's back-off.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Configuration string `json:"configuration,omitempty"`
}

// PowerHostRecord is the provider's memory of the PowerHost of the same name.
// It is not the host's status, which neither backups nor clusterctl move carry,
// nor its spec, which GitOps overwrites. Back it up, and do not edit it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=phr,categories=cluster-api
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.spec.state`
// +kubebuilder:printcolumn:name="Machine",type=string,JSONPath=`.spec.claim.machineName`
// +kubebuilder:printcolumn:name="Stage",type=string,JSONPath=`.spec.claim.stage`
// +kubebuilder:printcolumn:name="Failures",type=integer,JSONPath=`.spec.failure.count`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type PowerHostRecord struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is what the provider remembers.
	// +optional
	Spec PowerHostRecordSpec `json:"spec,omitempty,omitzero"`
}

// PowerHostRecordList is a list of PowerHostRecords.
//
// +kubebuilder:object:root=true
type PowerHostRecordList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []PowerHostRecord `json:"items"`
}
