// Package planner decides which hosts of a cluster should be awake, and why. It does no I/O.
//
// It acts through replicas, and through notes that tell the next Machines which hosts to claim (steps.go).
// Next has the order of the decision, and names the file of each part.
package planner

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// Plan is what a cluster needs now.
type Plan struct {
	// Pools has a decision for each of the cluster's, in their order.
	Pools []Decision
	// Stays has the hosts whose stay is to change.
	Stays map[string]infrav1.StayReason

	// Hosts and Pods are in the order in which they are shown.
	Hosts []infrav1.PlannedHost
	Pods  []infrav1.PendingPod
	// Watts is nil unless those of every host in it are known.
	Watts *Watts
	// PodsProblem says why Pods is empty. Unsure is set if it is only because a read is awaited.
	PodsProblem string
	Unsure      bool

	// These ask for new reads. That of the waiting pods is to include the pods of the Fresh Nodes.
	NeedsWaiting, NeedsPlacement, NeedsRollouts bool
	Fresh                                       []string
	// Again is when to plan again if no read ends and nothing happens, or zero.
	Again time.Time
}

// Watts is the idle draw of the hosts that serve in pools with scaling Policy.
type Watts struct{ Now, Planned float64 }

// Decision is what one pool needs now.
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
	// Marks name the Machines that Cluster API is to delete first.
	Marks []string
	// Steps must be stored together with the replicas.
	Steps Steps

	Readings []infrav1.Reading
	// Blind says what the readings lack.
	Blind string
	// ReadsAtZero is set once a signal has given a value that needs none of the pool's Nodes.
	ReadsAtZero bool
}

// The concerns of decisions.
const (
	// StepUndone is a host that was needed after all.
	StepUndone = "StepUndone"
	// WakeDidNotHelp is a host that the scheduler would not use for the pod that it was woken for.
	WakeDidNotHelp = "WakeDidNotHelp"
	// ScaleUpLimited is a pool that needs more hosts than it may have.
	ScaleUpLimited = "ScaleUpLimited"
	// ScaleDownBlocked is a pool that could spare a host, if one could go.
	ScaleDownBlocked = "ScaleDownBlocked"
)

// planner makes one plan.
type planner struct {
	Cluster
	memory Memory
	now    time.Time
	pools  []*decider
	// spoken are the hosts that some pool's next Machine is to claim. Pools can overlap.
	spoken sets.Set[string]
	// told are the hosts that have an intent.
	told sets.Set[string]
	out  Plan
}

// Next returns what a cluster needs now, and what to pass as memory next time. It changes neither argument.
func Next(cluster Cluster, memory Memory, now time.Time) (Plan, Memory) {
	p := &planner{Cluster: cluster, memory: memory, now: now, spoken: sets.New[string]()}
	var members int
	for i := range cluster.Pools {
		members += len(cluster.Pools[i].Members)
	}
	p.told = make(sets.Set[string], members)
	for _, pool := range cluster.Pools {
		p.pools = append(p.pools, p.newDecider(pool)) // pool.go
	}
	p.rememberPeaks() // peak.go

	for _, d := range p.pools {
		d.followSchedules() // schedules.go
		if d.planned() {
			d.watchLastStep() // steps.go
			d.grow()          // up.go: a signal is above its threshold
		}
	}
	p.wakeForPods()  // pending.go
	p.wakeForUse()   // use.go: the pods of pools without load use too much
	p.keepMinAwake() // pool.go
	p.shrink()       // down.go, and outlook.go for which hosts can go
	p.keepStays()    // stays.go: spares, and Nodes that hold up a DaemonSet

	p.memory.pools = map[string]poolMemory{}
	for _, d := range p.pools {
		p.out.Pools, p.memory.pools[d.Name] = append(p.out.Pools, d.conclude()), d.memory
	}
	slices.SortFunc(p.out.Hosts, func(a, b infrav1.PlannedHost) int { return cmp.Compare(a.Name, b.Name) })
	return p.out, p.memory
}

// intend says what a host is to do, unless that has been said.
func (p *planner) intend(host string, intent infrav1.HostIntent, message string) {
	if !p.told.Has(host) {
		p.told.Insert(host)
		p.out.Hosts = append(p.out.Hosts, infrav1.PlannedHost{Name: host, Intent: intent, Message: message})
	}
}

// againAt asks for another plan at this time, or sooner.
func (p *planner) againAt(at time.Time) {
	if at.After(p.now) && (p.out.Again.IsZero() || at.Before(p.out.Again)) {
		p.out.Again = at
	}
}

// coming returns the hosts that are on their way to a Machine, or are about to be. Those that were asked for come first, in that order.
func (p *planner) coming() (hosts []Host) {
	for _, d := range p.pools {
		for _, member := range d.members(Waking) {
			hosts = append(hosts, member.Host)
		}
		hosts = append(hosts, d.next...)
	}
	for _, other := range p.Others {
		if other.Coming {
			hosts = append(hosts, other.Host)
		}
	}
	place := map[string]int{}
	for _, d := range p.pools {
		for i, wake := range d.out.Steps.Wakes {
			place[wake.Host] = i - len(d.out.Steps.Wakes)
		}
	}
	slices.SortStableFunc(hosts, func(a, b Host) int { return cmp.Compare(place[a.Name], place[b.Name]) })
	return hosts
}

func clock(at time.Time) string { return at.UTC().Format("15:04:05 MST") }
