package v1alpha1

// Annotations that people set on a PowerHost.
const (
	// OverrideAnnotation holds a mode that wins over spec.mode, so that a person
	// can act on a host that git manages.
	OverrideAnnotation = "powerhost.cluster.x-k8s.io/override"
	// OverrideUntilAnnotation holds the RFC 3339 time at which the override ends.
	OverrideUntilAnnotation = "powerhost.cluster.x-k8s.io/override-until"
	// WakeRequestAnnotation tells one override AlwaysOn from the one before. A new value ends a repair.
	WakeRequestAnnotation = "powerhost.cluster.x-k8s.io/wake-request"
	// DisownAnnotation has the provider forget that it has ever switched a host, while that is Unmanaged and has no Machine.
	DisownAnnotation = "powerhost.cluster.x-k8s.io/disown"
	// ReservedAnnotation has the next Machine wait for a host that is being tested, and not wake another. It goes with the override.
	ReservedAnnotation = "powerhost.cluster.x-k8s.io/reserved"
	// RetireAnnotation has the Node of a host in mode AlwaysOff deleted for good. Its value is "true", or RetireByForce. It goes with the override.
	RetireAnnotation = "powerhost.cluster.x-k8s.io/retire"

	// ResetAnnotation has a host that the provider joined drained and reset, once for each new value.
	ResetAnnotation = "powerhost.cluster.x-k8s.io/reset"
)

// RetireByForce has that Node deleted although something hangs on it, or only silence says that its host is off.
const RetireByForce = "force"

// HostAnnotation names the host that a PowerMachine has chosen. The provider
// writes it; it is not in status, which clusterctl move does not carry.
const HostAnnotation = "powerhost.cluster.x-k8s.io/host"

// PrejoinAnnotation is on a temporary Machine and its PowerMachine. It names
// the one host that they may claim, only to join it.
const PrejoinAnnotation = "powerhost.cluster.x-k8s.io/prejoin-host"

// DrainHook is on each Machine that has a host. It keeps Cluster API from draining the Node before the provider has looked at its pods.
const DrainHook = "pre-drain.delete.hook.machine.cluster.x-k8s.io/powerhost"

// Ours is the value of that hook, and tells the provider's exclusion of a Machine from draining, which waives nothing, from a person's.
const Ours = "powerhost"

const (
	// FollowedAnnotation is on each target of a PowerPool. Its loss shows that the target was replaced.
	FollowedAnnotation = "powerhost.cluster.x-k8s.io/followed-by"
	// AdoptedAnnotation is on a PowerPool that has raised its target's replicas to
	// the hosts that were awake, which it does only once.
	AdoptedAnnotation = "powerhost.cluster.x-k8s.io/awake-hosts-adopted"
	// PoolAnnotation is on a target whose autoscaler annotations a PowerPool maintains.
	PoolAnnotation = "powerhost.cluster.x-k8s.io/pool"
	// DevicesAnnotation is on a target whose autoscaler annotations for DRA devices are a PowerPool's, and not a person's.
	DevicesAnnotation = "powerhost.cluster.x-k8s.io/devices"
	// StandInsAnnotation is on a PowerPool that may have ResourceSlices in its workload cluster.
	StandInsAnnotation = "powerhost.cluster.x-k8s.io/stand-ins"
	// StandInLabel is on those slices, and on the Node that the autoscaler imagines for the pool. No real Node has it.
	StandInLabel = "powerhost.cluster.x-k8s.io/stand-in"
	// StepAnnotation holds the planner's notes on a target: the hosts that its next Machines
	// are to claim, what is needed to undo the last step, and the steps that are not to be repeated.
	StepAnnotation = "powerhost.cluster.x-k8s.io/policy-step"
)

// SignalsAnnotation holds the last values of a PowerLimit's UPS and query. The provider
// writes it; it is not in status, which clusterctl move does not carry.
const SignalsAnnotation = "powerhost.cluster.x-k8s.io/signals"

// Marks that the provider puts on Nodes.
const (
	// HostLabel names the PowerHost of a Node that the provider switches.
	HostLabel = "powerhost.cluster.x-k8s.io/host"
	// LabelsAnnotation lists the labels that the provider has set on a Node.
	LabelsAnnotation = "powerhost.cluster.x-k8s.io/labels"
	// UnclaimedTaint keeps new pods off a Node that has no running Machine.
	UnclaimedTaint = "powerhost.cluster.x-k8s.io/unclaimed"
	// CordonAnnotation says that a Node's cordon belongs to a scale-down, and
	// that the provider will lift it.
	CordonAnnotation = "powerhost.cluster.x-k8s.io/cordoned"
	// HeldAnnotation says that a Node's annotation scale-down-disabled belongs to a hold or a freeze, and that the provider will remove it.
	HeldAnnotation = "powerhost.cluster.x-k8s.io/held"
	// KeepLabel has the API server refuse to delete a Node. It is set only while
	// the Node's Machine is being deleted, and for some seconds after.
	KeepLabel = "powerhost.cluster.x-k8s.io/keep"
)

// Finalizer is the provider's finalizer, on every kind that needs one.
const Finalizer = "powerhost.cluster.x-k8s.io/release"

// ProviderIDScheme starts the provider ID of a Node that had none.
const ProviderIDScheme = "powerhost://"
