package planner

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/load"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/schedule"
)

// SampleInterval is how often a pool's signals are read.
const SampleInterval = 10 * time.Second

// Cluster is everything that a plan rests on.
type Cluster struct {
	Pools []Pool
	// Others are the hosts that are neither a member of a pool nor free for one.
	Others        []Other
	MinAwakeHosts int32
	// WakeGap is the time between two wakes.
	WakeGap time.Duration

	// PodsWait is set if any pod waits for a Node. Unreachable says in a sentence why there is no telling.
	PodsWait    bool
	Unreachable string
	// These are the latest reads, or nil. A plan asks for those that it needs.
	Waiting   *Waiting
	Placement *Placement
	Rollouts  *Rollouts
}

// Pool is a MachineDeployment or a MachineSet.
type Pool struct {
	// Name is its kind and name.
	Name string
	// Spec is empty without a PowerPool. Revision changes with it.
	Spec      infrav1.PowerPoolSpec
	Revision  string
	Schedules schedule.Set
	// Autoscaled is set if cluster-autoscaler knows the pool, with or without a PowerPool.
	Autoscaled bool
	Replicas   int32
	// Members are the Machines that are not being deleted.
	Members []Member
	// Free are the usable hosts without one, in the order in which they would be claimed.
	Free []Host
	// Leaving are the Machines that are being deleted, and since when.
	Leaving map[string]time.Time
	// Hold says in a sentence why no host may go, and Frozen why nothing is written to the pool at all.
	Hold, Frozen string
	// Limit names in a sentence a ceiling that leaves room for no more than Fits Machines, if any does.
	Limit string
	Fits  int32
	// Sample is the latest, or nil.
	Sample *Sample
	Steps  Steps
}

// Host is a PowerHost.
type Host struct {
	Name, Node string
	// CPU and Memory are its allocatable, or 0 if they are not known.
	CPU, Memory float64
	// Watts is its idle draw.
	Watts    float64
	Guessed  bool
	Priority int32
	// Wake is how long to allow it, from asleep to a Ready Node.
	Wake time.Duration
	// Running is set if it needs no wake, Joins if it needs more than one, and HasDevices if it has any for ResourceClaims.
	Running, Joins, HasDevices bool
	// Reserved is set for one that is handed over to its pool's next Machine.
	Reserved bool
	Cycles   infrav1.Cycles
	// Stays says in a sentence why it would not sleep without a Machine.
	Stays string

	// Stay is why it is awake without a Machine, and Idle is set if the planner may change that.
	Stay infrav1.StayReason
	Idle bool
	// Kept is set if it sleeps, and may still have a Node.
	Kept bool
}

// Other is a host that no pool can have now.
type Other struct {
	Host
	// Why says that in a sentence.
	Why string
	// Coming is set if a Machine outside the pools waits for it.
	Coming bool
}

// Stage is how far a Machine has come.
type Stage int

const (
	// Hostless is a Machine that has claimed nothing.
	Hostless Stage = iota
	// Waking is one whose host is on its way.
	Waking
	// Serving is one that has been provisioned.
	Serving
	// Lost is one that was, and whose PowerHost is gone. It claims no other.
	Lost
)

// Mark says who has asked Cluster API to delete a Machine first.
type Mark int

const (
	// Unmarked is nobody.
	Unmarked Mark = iota
	// OurMark is the planner.
	OurMark
	// TheirMark is someone else.
	TheirMark
)

// Member is a Machine of a pool, and its host if it has one.
type Member struct {
	Host
	Machine string
	Stage   Stage
	// Since is when it reached its stage.
	Since time.Time
	Mark  Mark
}

// Sample is one reading of every signal.
type Sample struct {
	// Time is when it was begun.
	Time     time.Time
	Readings []load.Reading
	// NotReady are the members' Nodes that were left out, and Cordoned those that take no pods.
	NotReady, Cordoned sets.Set[string]
}
