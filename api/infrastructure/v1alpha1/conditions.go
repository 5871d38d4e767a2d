package v1alpha1

// ClaimableCondition is true while a Machine could claim the PowerHost.
// The other conditions, Ready and Paused, are Cluster API's.
const ClaimableCondition = "Claimable"

// The faults of a PowerHost, the most pressing first. Each condition is there only
// while it is true, and Ready is false with the reason and message of the first.
const (
	// NodeUnprotectedCondition is a Node that must outlive its Machine, and that nothing keeps Cluster API from deleting.
	NodeUnprotectedCondition = "NodeUnprotected"
	// OutOfScopeCondition is a host that the provider must not switch, or is letting go of.
	OutOfScopeCondition = "OutOfScope"
	// ClusterUnreachableCondition is a host whose cluster does not answer.
	ClusterUnreachableCondition = "ClusterUnreachable"
	// UnderRepairCondition is a host that a person may be working on.
	UnderRepairCondition = "UnderRepair"
	// DrainBlockedCondition is a drain that does not end.
	DrainBlockedCondition = "DrainBlocked"
	// SleepFailingCondition is a host that does not go to sleep.
	SleepFailingCondition = "SleepFailing"
	// MethodFailingCondition is a host with a power method that does not work.
	MethodFailingCondition = "MethodFailing"
	// WakeFailingCondition is a host that went dark, or did not come up.
	WakeFailingCondition = "WakeFailing"
	// MembershipFailingCondition is a host whose join is of no more use, or that cannot be reset.
	MembershipFailingCondition = "MembershipFailing"
	// KubeletFailingCondition is a host with power whose kubelet does not run, or is not Ready.
	KubeletFailingCondition = "KubeletFailing"
)

// Reasons of a PowerHost whose Ready condition is true: all is well, and the
// message says what the host is doing or waiting for.
const (
	// AsleepReason is a host that is powered off.
	AsleepReason = "Asleep"
	// WakingReason is a host whose kubelet is awaited. It is also the reason of
	// the PowerMachine that waits for it.
	WakingReason = "Waking"
	// AwakeReason is a running host.
	AwakeReason = "Awake"
	// NeverClaimedReason is a running host that the provider has never claimed
	// or woken, and therefore leaves as it is.
	NeverClaimedReason = "NeverClaimed"
	// IdleReason is a running host that no Machine has claimed.
	IdleReason = "Idle"
	// MaintenanceReason is a host that was woken because it had slept for long.
	MaintenanceReason = "Maintenance"
	// SpareReason is a host that is awake as one of its pool's spareHosts.
	SpareReason = "Spare"
	// RolloutReason is a host that is awake for the rollout of a DaemonSet.
	RolloutReason = "Rollout"
	// DrainingReason is a host whose pods are leaving.
	DrainingReason = "Draining"
	// StoppingReason is a host whose shutdown is not yet confirmed.
	StoppingReason = "Stopping"
	// ManagerRunsHereReason is a host that stays awake because the provider runs on it.
	ManagerRunsHereReason = "ManagerRunsHere"
	// RunsEssentialsReason is a host that keeps its pods because no host could be woken without one of them.
	RunsEssentialsReason = "RunsEssentials"
	// HandingOverReason is a host that keeps its pods while its Machine is replaced.
	HandingOverReason = "HandingOver"
	// DrainBlockedReason is a drain that has waited five minutes, or cannot end.
	DrainBlockedReason = "DrainBlocked"
	// LastRelayReason is a host that stays awake because no other could send a magic packet.
	LastRelayReason = "LastRelay"
	// InUseReason is a host that stays awake for an inhibitor lock, or for a person who is logged in.
	InUseReason = "InUse"
	// WakeQueuedReason is a host that waits for its turn under wakesPerMinute.
	WakeQueuedReason = "WakeQueued"
	// PowerLimitedReason is a host that a ceiling keeps asleep. It is also the reason of a PowerMachine that
	// waits for that, and of a host that is not Ready because it went off under its Machine and may not wake.
	PowerLimitedReason = "PowerLimited"
	// FrozenReason is a host that stays awake under a freeze.
	FrozenReason = "Frozen"
	// UnmanagedReason is a host that is only observed.
	UnmanagedReason = "Unmanaged"
)

// Reasons of a PowerHost whose Ready condition is false or unknown.
const (
	// ObservingReason is a host whose state is not known yet.
	ObservingReason = "Observing"
	// WakeTimedOutReason is a host whose Node was not Ready within wakeSeconds.
	WakeTimedOutReason = "WakeTimedOut"
	// KubeletDidNotReturnReason is a host that woke and answers, and whose kubelet did not report within wakeSeconds.
	KubeletDidNotReturnReason = "KubeletDidNotReturn"
	// WentDarkReason is a host that lost power or network without being told to.
	WentDarkReason = "WentDark"
	// UnderRepairReason is a host that is not switched, because its kubelet stopped under a person's cordon.
	UnderRepairReason = "UnderRepair"
	// WakeNotArmedReason is a host that stays awake, because it lacks the network card that would wake it.
	WakeNotArmedReason = "WakeNotArmed"
	// ShutdownTimedOutReason is a host that still ran after shutdownSeconds.
	ShutdownTimedOutReason = "ShutdownTimedOut"
	// InUseElsewhereReason is a host that has power and no kubelet, or whose address another machine has taken.
	InUseElsewhereReason = "InUseElsewhere"
	// NodeNotReadyReason is a host whose kubelet runs and reports a problem.
	NodeNotReadyReason = "NodeNotReady"
	// NodeNotProtectedReason is a host whose Node must outlive its Machine, in a
	// cluster where Cluster API cannot be kept from deleting it.
	NodeNotProtectedReason = "NodeNotProtected"
	// NodeUpdateFailedReason is a host whose Node could not be written or drained.
	NodeUpdateFailedReason = "NodeUpdateFailed"
	// ControlPlaneNodeReason is a host that runs the cluster's control plane.
	ControlPlaneNodeReason = "ControlPlaneNode"
	// DuplicateHostReason is a host with the Node name, MAC address or device of another.
	DuplicateHostReason = "DuplicateHost"
	// InvalidOverrideReason is a host whose override annotations cannot be read.
	InvalidOverrideReason = "InvalidOverride"
	// ClusterNotFoundReason is a host whose Cluster or control plane does not exist.
	ClusterNotFoundReason = "ClusterNotFound"
	// ClusterUnreachableReason is a host whose cluster's API server does not answer.
	ClusterUnreachableReason = "ClusterUnreachable"
	// ReleasingReason is a host that the provider is letting go of, because it or
	// something that it belongs to is being deleted.
	ReleasingReason = "Releasing"
	// ReleasedReason is a host that the provider has let go of.
	ReleasedReason = "Released"
)

// Reasons of a PowerHost whose Ready condition is false because of a power method.
const (
	// SecretNotFoundReason is a reference to a Secret that does not exist.
	SecretNotFoundReason = "SecretNotFound"
	// SecretInvalidReason is a Secret that lacks a key or holds an unusable value.
	SecretInvalidReason = "SecretInvalid"
	// AuthenticationFailedReason is a login that the host turned down.
	AuthenticationFailedReason = "AuthenticationFailed"
	// HostKeyInvalidReason is a pinned SSH host key that cannot be read.
	HostKeyInvalidReason = "HostKeyInvalid"
	// HostKeyMismatchReason is an SSH host key other than the pinned or learned one.
	HostKeyMismatchReason = "HostKeyMismatch"
	// SudoFailedReason is a sudo that is missing, wants a password or forbids the command.
	SudoFailedReason = "SudoFailed"
	// WrongHostReason is an address that leads to another machine than the Node's.
	WrongHostReason = "WrongHost"
	// HostUnreachableReason is an address that cannot be resolved or connected to.
	HostUnreachableReason = "HostUnreachable"
	// ShutdownFailedReason is a shutdown command that ended with an error.
	ShutdownFailedReason = "ShutdownFailed"
	// WakeFailedReason is a wake signal that could not be sent.
	WakeFailedReason = "WakeFailed"
	// MethodInvalidReason is a power method with a field that cannot be used.
	MethodInvalidReason = "MethodInvalid"
	// DeviceUnreachableReason is a BMC, plug or service that does not answer.
	DeviceUnreachableReason = "DeviceUnreachable"
	// DeviceFailedReason is a BMC, plug or service that refuses a request, or whose answer cannot be read.
	DeviceFailedReason = "DeviceFailed"
	// TLSFailedReason is a device whose certificate is not trusted, or that speaks only an old TLS.
	TLSFailedReason = "TLSFailed"
	// RateLimitedReason is a service that takes no more requests for now.
	RateLimitedReason = "RateLimited"
	// NotSupportedReason is a host or device that does not offer what was asked of it.
	NotSupportedReason = "NotSupported"
	// PodFailedReason is a power method's pod that could not be run, or that failed.
	PodFailedReason = "PodFailed"
	// NoRelayReason is a host with no Node awake to send its magic packet.
	NoRelayReason = "NoRelay"
)

// Reasons of a PowerHost that the provider joins. Ready is true with the first three.
const (
	// NotJoinedReason is a running host that is in no cluster.
	NotJoinedReason = "NotJoined"
	// JoiningReason is a host that runs a Machine's bootstrap data, or is about to.
	JoiningReason = "Joining"
	// ResettingReason is a host that is being taken out of its cluster.
	ResettingReason = "Resetting"
	// JoinFailedReason is bootstrap data that failed on the host.
	JoinFailedReason = "JoinFailed"
	// ResetFailedReason is a reset command that failed, or a reset that was asked of a host with clusterName.
	ResetFailedReason = "ResetFailed"
	// AlreadyJoinedReason is a host with a membership that the provider did not give it.
	AlreadyJoinedReason = "AlreadyJoined"
)

// KubeletValidCondition is true while the version and the certificate of a host's kubelet let it come back.
const KubeletValidCondition = "KubeletValid"

// Reasons of the KubeletValid condition.
const (
	// KubeletValidReason is a kubelet of which nothing bad is known.
	KubeletValidReason = "KubeletValid"
	// KubeletTooOldReason is a kubelet that the control plane has left too far behind.
	KubeletTooOldReason = "KubeletTooOld"
	// CertificateExpiredReason is a kubelet whose client certificate has run out.
	CertificateExpiredReason = "CertificateExpired"
)

// NodeKeptCondition is there, and true, while the Node of a host that is down stays in its cluster.
const NodeKeptCondition = "NodeKept"

// Reasons of the NodeKept condition.
const (
	// NodePolicyReason is a host with nodePolicy Keep.
	NodePolicyReason = "NodePolicy"
	// SleepStateReason is a host that suspends or hibernates.
	SleepStateReason = "SleepState"
	// NotKnownOffReason is a host that the provider did not shut down, and that no device says is off.
	NotKnownOffReason = "NotKnownOff"
	// LocalVolumeReason is a Node that a PersistentVolume is tied to.
	LocalVolumeReason = "LocalVolume"
	// FinalizerReason is a Node on whose deletion some controller means to act.
	FinalizerReason = "Finalizer"
	// StorageMemberReason is a Node that a storage system keeps a record of.
	StorageMemberReason = "StorageMember"
	// PodNetworkReason is a Node whose network plug-in could not follow a new pod range.
	PodNetworkReason = "PodNetwork"
	// TiesUnknownReason is a Node of which the provider could not find out whether any of that holds.
	TiesUnknownReason = "TiesUnknown"
)

// Reasons of the Claimable condition. A host that cannot be claimed because of
// a fault gives the reason of that fault instead.
const (
	// ClaimableReason is a host that a Machine may claim.
	ClaimableReason = "Claimable"
	// ClaimedReason is a host that has a Machine.
	ClaimedReason = "Claimed"
	// AlwaysOffReason is a host in mode AlwaysOff.
	AlwaysOffReason = "AlwaysOff"
	// RetiredReason is a host that is off for good, and has no Node.
	RetiredReason = "Retired"
	// RetirementBlockedReason is a host that is to be retired, and whose Node it is not safe to delete.
	RetirementBlockedReason = "RetirementBlocked"
	// CordonedReason is a host whose Node was cordoned by someone else.
	CordonedReason = "Cordoned"
	// RestingReason is a host that is passed over for a while after a failure.
	RestingReason = "Resting"
)

// Reasons of the Ready condition of a PowerMachine or PowerCluster. A
// PowerMachine whose host has a fault gives the reason of that fault instead.
const (
	// WaitingForOwnerReason is an object that Cluster API has not taken up yet.
	WaitingForOwnerReason = "WaitingForOwner"
	// WaitingForClusterReason is a PowerMachine whose Cluster is not provisioned.
	WaitingForClusterReason = "WaitingForCluster"
	// WaitingForKubeconfigReason is a PowerCluster whose adopted control plane
	// has not been reached yet.
	WaitingForKubeconfigReason = "WaitingForKubeconfig"
	// NoHostAvailableReason is a PowerMachine with no host to claim.
	NoHostAvailableReason = "NoHostAvailable"
	// WaitingForBootstrapDataReason is a PowerMachine that needs its Machine's bootstrap data to claim a host.
	WaitingForBootstrapDataReason = "WaitingForBootstrapData"
	// BootstrapDataRefusedReason is bootstrap data that the provider cannot run as it is meant.
	BootstrapDataRefusedReason = "BootstrapDataRefused"
	// InvalidHostSelectorReason is a PowerMachine whose selector cannot be read.
	InvalidHostSelectorReason = "InvalidHostSelector"
	// HostLostReason is a provisioned PowerMachine whose host is gone or taken.
	HostLostReason = "HostLost"
)

// Conditions of a PowerMachineTemplate.
const (
	// CapacityKnownCondition is true when the autoscaler can scale the pool from zero.
	CapacityKnownCondition = "CapacityKnown"
	// HostsAlikeCondition is true when the smallest host stands well for all.
	HostsAlikeCondition = "HostsAlike"
)

// Reasons of the conditions of a PowerMachineTemplate.
const (
	// CapacityKnownReason is a template that has learned its hosts' capacity.
	CapacityKnownReason = "CapacityKnown"
	// CapacityUnknownReason is a template none of whose hosts has shown or declared its capacity.
	CapacityUnknownReason = "CapacityUnknown"
	// HostsAlikeReason is a template whose hosts are much the same.
	HostsAlikeReason = "HostsAlike"
	// HostsDifferReason is a template whose hosts differ widely.
	HostsDifferReason = "HostsDiffer"
)

// Reasons of a PowerPool whose Ready condition is false.
const (
	// TargetNotFoundReason is a pool whose target, or the target's template or Cluster, does not exist.
	TargetNotFoundReason = "TargetNotFound"
	// TargetNotSupportedReason is a target that something else scales, or that does not run on PowerHosts.
	TargetNotSupportedReason = "TargetNotSupported"
	// DuplicatePoolReason is the newer of two PowerPools with one target.
	DuplicatePoolReason = "DuplicatePool"
	// AboveMaxReplicasReason is a pool with more replicas, or for minutes with more Machines, than its maxReplicas.
	AboveMaxReplicasReason = "AboveMaxReplicas"
	// PoolsOverlapReason is a pool whose hosts another pool selects too.
	PoolsOverlapReason = "PoolsOverlap"
	// NoHostsReason is a pool that selects no host.
	NoHostsReason = "NoHosts"
	// NoBootstrapDataReason is a pool that is to pre-join, whose Machines have no bootstrap data.
	NoBootstrapDataReason = "NoBootstrapData"
	// PrejoinBlockedReason is a pool whose temporary Machine cannot be made, or does not get to claim its host.
	PrejoinBlockedReason = "PrejoinBlocked"
	// InvalidScheduleReason is a pool with a schedule that cannot be read.
	InvalidScheduleReason = "InvalidSchedule"
)

// Conditions of a PowerPool with load.
const (
	// MetricsAvailableCondition is true while every signal can be read of every Node.
	MetricsAvailableCondition = "MetricsAvailable"
	// WakesFromZeroCondition says what wakes a host of the pool while it has none to measure.
	WakesFromZeroCondition = "WakesFromZero"
)

// Reasons of the conditions of a PowerPool with load.
const (
	// MetricsAvailableReason is a pool whose signals can all be read.
	MetricsAvailableReason = "MetricsAvailable"
	// MetricsUnavailableReason is a signal that is missing, stale, empty or not a number.
	MetricsUnavailableReason = "MetricsUnavailable"
	// NothingToMeasureReason is a pool with no Node awake, or whose first sample is on its way.
	NothingToMeasureReason = "NothingToMeasure"
	// WakesFromZeroReason is a pool that a pending pod brings back, if nothing else does.
	WakesFromZeroReason = "WakesFromZero"
)

// Conditions of a PowerLimit.
const (
	// ActiveCondition is true while the limit holds.
	ActiveCondition = "Active"
	// MetCondition is there while a ceiling holds, and true once the hosts are within it.
	MetCondition = "Met"
)

// Reasons of the conditions of a PowerLimit.
const (
	// ActiveReason is a limit that holds.
	ActiveReason = "Active"
	// InactiveReason is a limit that may hold later.
	InactiveReason = "Inactive"
	// EndedReason is a limit whose until has passed.
	EndedReason = "Ended"
	// MetReason is a ceiling that the hosts are within.
	MetReason = "Met"
	// SheddingReason is a ceiling for which enough hosts are on their way to sleep.
	SheddingReason = "Shedding"
	// ObstructedReason is a ceiling that too few hosts can be shed for.
	ObstructedReason = "Obstructed"
	// SignalLostReason is a UPS or a query that cannot be read. Its last value still counts.
	SignalLostReason = "SignalLost"
	// WattsUnknownReason is a limit with maxWatts that selects a host whose draw is neither declared nor measured.
	WattsUnknownReason = "WattsUnknown"
)
