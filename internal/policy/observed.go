// Package policy decides how many hosts a pool's load and schedules call for,
// and which host goes. It does no I/O.
package policy

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/load"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/schedule"
)

// SampleInterval is how often a pool's signals are read.
const SampleInterval = 10 * time.Second

// Observed is a pool as its policy sees it.
type Observed struct {
	Spec      infrav1.PowerPoolSpec
	Schedules schedule.Set
	Replicas  int32
	// Members are the Machines that are not being deleted.
	Members []Member
	// Spares are the usable hosts without one, in the order in which they would be claimed.
	Spares []Host
	// Leaving are the Machines that are being deleted, and since when.
	Leaving map[string]time.Time
	// Hold says in a sentence why no host may go, whatever the load.
	Hold    string
	Cluster Cluster
	// Sample and Placement are the latest, or nil.
	Sample    *Sample
	Placement *Placement
	Steps     Steps
}

// Host is a host of the pool.
type Host struct {
	Name string
	// CPU and Memory are its allocatable, or 0 if they are not known.
	CPU, Memory float64
	// Wake is how long to allow it, from asleep to a Ready Node.
	Wake time.Duration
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
	// OurMark is the policy.
	OurMark
	// TheirMark is someone else.
	TheirMark
)

// Member is a Machine of the pool, and its host if it has one.
type Member struct {
	Host
	Machine, Node string
	Stage         Stage
	Mark          Mark
	// Stays says in a sentence why the host would not sleep without its Machine.
	Stays string
}

// Cluster is what a pool shares with the others of its cluster.
type Cluster struct {
	MinAwakeHosts int32
	// OthersReplicas and OthersAwake are of the other pools with scaling Policy.
	OthersReplicas, OthersAwake int32
	// WakeGap is the time between two wakes, and OthersWakes is how many the
	// schedules of other pools may queue ahead of this one's.
	WakeGap     time.Duration
	OthersWakes int32
}

// Sample is one reading of every signal.
type Sample struct {
	// Time is when it was begun.
	Time     time.Time
	Readings []load.Reading
	// NotReady are the members' Nodes that were left out, and Cordoned those that take no pods.
	NotReady, Cordoned sets.Set[string]
}

// Placement is one read of the cluster's pods.
type Placement struct {
	// Time is when it was begun.
	Time time.Time
	// Problem says in a sentence why it failed.
	Problem string
	// Outdated is set if other Nodes are leaving now than were then.
	Outdated bool
	// Nodes are those of the members.
	Nodes map[string]Tenancy
	// Workloads are the pods' controllers.
	Workloads map[types.UID]Workload
}

// Tenancy is what runs on a Node.
type Tenancy struct {
	// Obstacle says in a sentence why its pods cannot leave.
	Obstacle string
	// Workloads has an entry for each pod that would move.
	Workloads []types.UID
}

// Workload is the pods of one controller.
type Workload struct {
	Pods int `json:"pods"`
	// Stranded counts those that are unschedulable, and Example names one.
	Stranded int    `json:"stranded,omitempty"`
	Example  string `json:"-"`
}

// Decision is what a pool's policy wants now.
type Decision struct {
	Replicas int32
	// Scheduled is the floor that the schedules set.
	Scheduled int32
	// Because ends a sentence about replicas that differ from the pool's.
	Because string
	// Waits says in sentences why they do not.
	Waits string
	// Concern is the reason of an Event, if people should hear of this decision.
	Concern string
	// Mark names the one Machine that Cluster API is to delete first, if any.
	Mark string
	// Steps must be stored together with the replicas.
	Steps Steps
	// NeedsPlacement asks for a new read of the pods.
	NeedsPlacement bool

	Readings []infrav1.Reading
	// Blind says what the readings lack.
	Blind string
	// WakesFromZero is set if something would bring the pool back from zero.
	WakesFromZero bool
	// ReadsAtZero is set if that can be a signal.
	ReadsAtZero bool
	// Again is when to decide again if no sample comes and nothing happens, or zero.
	Again time.Time
}

// The concerns of decisions.
const (
	// StepUndone is a host that was needed after all.
	StepUndone = "StepUndone"
	// ScaleUpLimited is a pool that needs more hosts than it may have.
	ScaleUpLimited = "ScaleUpLimited"
	// ScaleDownBlocked is a pool that could spare a host, if one could go.
	ScaleDownBlocked = "ScaleDownBlocked"
)
