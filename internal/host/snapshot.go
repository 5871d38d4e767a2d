package host

import (
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/membership"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// Snapshot is everything that the decision for one host rests on.
type Snapshot struct {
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
	// Configuration changes whenever the host's spec or one of its Secrets does, and Devices only with spec.power.
	Configuration, Devices string
	// ConfigurationFault is why a power method cannot work as it is declared.
	ConfigurationFault *power.Fault
	Methods            power.Abilities
	// Join is nil for a host with clusterName.
	Join *membership.Join
	// HasResetAnnotation and HasDisownAnnotation are set if the PowerHost has that.
	HasResetAnnotation, HasDisownAnnotation bool
	Retirement                              Retirement
	// WakeRequest is set under the override AlwaysOn, and is another each time that a person sets that.
	WakeRequest string

	// Stored is what was decided before.
	Stored infrav1.PowerHostRecordSpec

	Surroundings Surroundings
	Claim        ClaimState
	// MachineDeleted is when the claim's Machine was deleted, by the API server's clock, or zero.
	MachineDeleted time.Time
	// Hooked is set while that Machine has the provider's hook, and DrainExcluded once the provider has excluded it from draining.
	Hooked, DrainExcluded bool
	// Remediated is set when a health check has had the claim's Machine deleted.
	Remediated bool
	// Recovered is set when the Node has turned Ready since that Machine was deleted.
	Recovered bool
	// Standalone is set if nothing would replace that Machine.
	Standalone bool

	// WatchedSince is when the provider last began to see the cluster without a break. It is
	// zero while the cluster cannot be reached. No deadline counts time before it.
	// A host with join that no cluster has a say in has no Node, and counts as watched.
	WatchedSince time.Time
	Node         Node
	// Remembered is the Node as it is to be remembered from now on, or nil if there is no news of it.
	Remembered *infrav1.RememberedNode
	Kubelet    Kubelet
	// ControlPlaneVersion is nil while it is not known.
	ControlPlaneVersion *version.Version
	Calls               power.Calls

	// RunsManager is set for the host that this manager runs on.
	RunsManager bool
	// LastRelayOf names a host that could not be woken if this one slept. It may be this one.
	LastRelayOf string
	// MaintenanceSlot is set when few enough other hosts are awake for maintenance.
	MaintenanceSlot bool
	// WakeTurn is when wakesPerMinute may allow this host to start. Zero means now.
	WakeTurn time.Time
	Limits   Limits

	// Uncached is set when all of this was read from the API servers, but for the lists of other hosts.
	Uncached bool
	// The rest is read only when a step has asked for it, and never from a cache.
	Pods       *Pods
	Choice     *Choice
	Ties       *infrav1.Ties
	Protection Protection
}

// Surroundings are the objects that say how much the provider may do to a host.
type Surroundings struct {
	// Cluster has no name for a host that is free for any. ControlPlane has none unless the Cluster exists and has one.
	Host, Namespace, Cluster, ControlPlane, Machine, PowerMachine Object
	// Moved is set when clusterctl move has copied the PowerHost, and AwaitsRecord while its record may still arrive.
	Moved, AwaitsRecord bool
	// CRDsChecked is set if the CRDs of Machines and PowerMachines have been read, and DeletedCRD names one that is going.
	CRDsChecked bool
	DeletedCRD  string
	// Twin explains which other PowerHost is the same machine and goes first. TwinHasNode is set if that has the same Node.
	Twin        string
	TwinHasNode bool
	// ControlPlaneNode is set if the Node is labelled as part of the control plane.
	ControlPlaneNode bool
	// OverrideError is why the override annotation cannot be read.
	OverrideError error
}

// Object is what matters of one of the Surroundings.
type Object struct {
	// Name is for messages.
	Name                      string
	Missing, Deleting, Paused bool
}

// ClaimState is what the Machine and PowerMachine of a claim say of it.
type ClaimState int

const (
	// Unclaimed is a record without a claim.
	Unclaimed ClaimState = iota
	// Wanted is a claim that both objects stand behind.
	Wanted
	// Leaving is a Machine that is being deleted, and still has the provider's hook or its PowerMachine.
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
	// Tainted keeps new pods away.
	Tainted bool
	// Starting has the autoscaler count on a Node that is Ready and still Tainted.
	Starting bool
	// Asleep excuses a Node that is not Ready.
	Asleep bool
	// Cordoned is a cordon that the provider will lift.
	Cordoned bool
	// Protected has the API server refuse to delete the Node.
	Protected bool
	// Held keeps the autoscaler from choosing the Node.
	Held bool
	// OutOfService has Kubernetes give up the Node's pods and volumes.
	OutOfService bool
}

// Protection is whether a Node that is marked Protected really cannot be deleted.
type Protection int

const (
	// Unchecked has not been tried.
	Unchecked Protection = iota
	// Unproven is a policy that is missing, or not in force yet.
	Unproven
	// Proven was shown by a refused dry run.
	Proven
	// Unprotectable is a cluster that does not take the admission policy.
	Unprotectable
)

// Node is a host's Node. It is the zero value if there is none, and while the
// cluster cannot be reached.
type Node struct {
	Exists  bool
	Created time.Time
	Ready   bool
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
	Rebooting bool
	Marks     Marks
}

// Kubelet is what has been seen of a kubelet's heartbeats.
type Kubelet struct {
	// LastHeartbeat is when, by our own clock, its lease or heartbeat was last seen to
	// change. It is zero if that has not happened since WatchedSince.
	LastHeartbeat time.Time
	// LeaseDuration is how long a heartbeat is good for. A kubelet sends four in it.
	LeaseDuration time.Duration
}

// Pods is what stands between a cordoned Node and its shutdown.
type Pods struct {
	// Blocking names the pods, or the Machine's hooks, that are waited for. It is
	// empty when the Node is drained, or the user has waived the drain.
	Blocking string
	// Evicted is set when they are all pods that only wait for the kubelet to end them.
	Evicted bool
	// Hold is why none may be evicted.
	Hold Hold
	// Why says in sentences what holds each pod, and how to release it.
	Why string
}

// Hold is what keeps a drain from evicting.
type Hold int

const (
	// NoHold lets it.
	NoHold Hold = iota
	// ForHook is the pre-drain hook of someone else.
	ForHook
	// ForWork is a pod that cannot start again elsewhere.
	ForWork
	// ForTolerations is a pod that has come back to the closed Node.
	ForTolerations
	// ForEssentials is a pod without which no host could be woken, and that has no other home.
	ForEssentials
)

// Choice is whether the host of a deleted Machine goes with it. The package handover makes it.
type Choice struct {
	// Wait says in a sentence why there is no telling yet.
	Wait string
	// Departure is a guess while there is a Wait.
	Departure infrav1.Departure
	// HandOver is nil if the host goes.
	HandOver *infrav1.HandOver
}
