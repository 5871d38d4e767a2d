package lifecycle

import (
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// Observed is everything that the decision for one host rests on.
type Observed struct {
	// Address and NodeName are for messages.
	Address, NodeName string
	// Mode is the mode in force.
	Mode        infrav1.HostMode
	SleepState  infrav1.SleepState
	ForceOff    infrav1.ForceOffPolicy
	NodePolicy  infrav1.NodePolicy
	Timeouts    infrav1.HostTimeouts
	Maintenance infrav1.HostMaintenance
	Watts       infrav1.HostWatts
	// Configuration changes whenever the host's spec or one of its Secrets does.
	Configuration string
	// ConfigurationFault is why a power method cannot work as it is declared.
	ConfigurationFault *power.Fault
	Methods            power.Abilities

	// Join is nil for a host with clusterName.
	Join *Join
	// ResetRequest is the value of the reset annotation.
	ResetRequest string
	// WakeRequest is set under the override AlwaysOn, and is another each time that a person sets that.
	WakeRequest string

	// Record is what was decided before.
	Record infrav1.PowerHostRecordSpec

	Scope     Scope
	Claim     ClaimState
	Node      Node
	Kubelet   Kubelet
	Calls     power.Calls
	JoinCalls join.Calls

	// WatchedSince is when the provider last began to see the cluster without a
	// break. It is zero while the cluster cannot be reached. No deadline counts
	// time before it.
	WatchedSince time.Time
	// ControlPlaneVersion is nil while it is not known.
	ControlPlaneVersion *version.Version
	// Remediated is set when a health check has had the claim's Machine deleted.
	Remediated bool
	// Recovered is set when the Node has turned Ready since that Machine was deleted.
	Recovered bool
	// RunsManager is set for the host that this manager runs on.
	RunsManager bool
	// MaintenanceSlot is set when few enough other hosts are awake for maintenance.
	MaintenanceSlot bool
	// WakeTurn is when wakesPerMinute may allow this host to start. Zero means now.
	WakeTurn time.Time
	// LastRelayOf names a host that could not be woken if this one slept. It may be this one.
	LastRelayOf string

	// Live is set when all of this was read from the API servers, not from caches.
	Live bool
	// Pods is known only in a live view of a cordoned Node.
	Pods *Pods
	// Ties is known only in a live view, after a step has asked for it.
	Ties *infrav1.Ties
}

// Join is what the decision needs to know of a host that the provider may join.
// While no cluster has a say in such a host, it has no Node and counts as watched.
type Join struct {
	Timeout time.Duration
	// Orphaned is set when the Cluster that was joined is gone for good, and
	// AwaitsCluster when it is only missing.
	Orphaned, AwaitsCluster bool
}

// ScopeKind is how much the provider may do to a host.
type ScopeKind int

const (
	// Active allows whatever the host's mode does.
	Active ScopeKind = iota
	// Paused allows nothing but observing. Not even the record may be written.
	Paused
	// Refused is a host that must never be claimed or switched.
	Refused
	// Ending is a host that is being deleted, or whose namespace, Cluster or
	// control plane is, or is missing. It is let go of as it is.
	Ending
)

// Scope is how much the provider may do to a host, and why.
type Scope struct {
	Kind ScopeKind
	// Reason and Message explain any kind but Active.
	Reason, Message string
	// HostDeleted is set when it is the PowerHost itself that is going, and its
	// Cluster lives on.
	HostDeleted bool
	// SparesNodes is set when Cluster API will not delete a Machine's Node,
	// because the Cluster or its control plane is going or gone.
	SparesNodes bool
	// ForeignNode is set when another PowerHost is in charge of the same Node.
	ForeignNode bool
}

// ClaimState is what the Machine and PowerMachine of a claim say of it.
type ClaimState int

const (
	// Unclaimed is a record without a claim.
	Unclaimed ClaimState = iota
	// Wanted is a claim that both objects stand behind.
	Wanted
	// Leaving is a Machine that Cluster API is draining.
	Leaving
	// GivenBack is a deleted Machine whose PowerMachine waits for the host to sleep.
	GivenBack
	// Void is a claim whose Machine is gone, or has chosen another host.
	Void
)

// Marks are what the provider puts on a Node.
type Marks struct {
	// Labelled is the labels that say which host it is, and where.
	Labelled bool
	// Held keeps new pods away.
	Held bool
	// Starting has the autoscaler count on a Node that is Ready and still Held.
	Starting bool
	// Asleep excuses a Node that is not Ready.
	Asleep bool
	// Cordoned is a cordon that the provider will lift.
	Cordoned bool
	// Kept has the API server refuse to delete the Node.
	Kept bool
	// OutOfService has Kubernetes give up the Node's pods and volumes.
	OutOfService bool
}

// Protection is whether a Node that is marked Kept really cannot be deleted.
type Protection int

const (
	// Unproven is not checked, or not in force yet.
	Unproven Protection = iota
	// Protected was proven by a refused dry run.
	Protected
	// Unprotectable is a cluster that does not take the admission policy.
	Unprotectable
)

// Node is a host's Node. It is the zero value if there is none, and while the
// cluster cannot be reached.
type Node struct {
	Exists bool
	Ready  bool
	// Abandoned is set when no kubelet has ever reported on the Node, or
	// Kubernetes has given up waiting for the next report.
	Abandoned  bool
	BootID     string
	ProviderID string
	// AwaitsCloudController is set when one is about to set the provider ID.
	AwaitsCloudController bool
	Unschedulable         bool
	// Bare is set for a Node that was registered anew, and still lacks what people
	// had put on the one before.
	Bare bool
	// Rebooting is set while a reboot daemon says that it is at work.
	Rebooting  bool
	Marks      Marks
	Protection Protection
}

// Kubelet is what has been seen of a kubelet's heartbeats.
type Kubelet struct {
	// LastBeat is when, by our own clock, its lease or heartbeat was last seen to
	// change. It is zero if that has not happened since WatchedSince.
	LastBeat time.Time
	// LeaseDuration is how long a beat is good for. A kubelet beats four times in it.
	LeaseDuration time.Duration
}

// Pods is what stands between a cordoned Node and its shutdown.
type Pods struct {
	// Blocking names the pods, or the Machine's hooks, that are waited for. It is
	// empty when the Node is drained, or the user has waived the drain.
	Blocking string
	// Evicted is set when they are all pods that only wait for the kubelet to end them.
	Evicted bool
}
