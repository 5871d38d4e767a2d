// Package checker holds the provider to its promises. It is told what the API server
// stores and what the hardware goes through, and knows nothing of how the manager decides.
//
// It judges an act by what the provider could have read when it decided, and not by what
// a cache happened to hold. It does no I/O and has no timers: package apiserver feeds it
// from a real API server, and package simhost from the hosts of test/sim.
package checker

import (
	"fmt"
	"reflect"
	"sync"
	"time"
)

// Promise is one thing that the provider must never, or always, do.
type Promise string

// The promises.
const (
	DrainsFirst      Promise = "promise 1 (only a drained host that nothing uses is put to sleep)"
	OneToOne         Promise = "promise 2 (one Machine for a host, one host for a Machine)"
	SeenAlive        Promise = "promise 3 (provisioned only with a kubelet that was alive since the claim)"
	MarksSurvive     Promise = "promise 4 (what people put on a Node survives)"
	NoForce          Promise = "promise 5 (power is cut only where forceOff says so)"
	RemovalIsSafe    Promise = "promise 6 (a removal switches nothing off)"
	CarriesOn        Promise = "promise 7 (the manager can be killed, and carries on)"
	NeverSilent      Promise = "promise 8 (no failure is final or silent)"
	SameMember       Promise = "promise 9 (a woken host is the member that it was)"
	SilenceIsNoProof Promise = "promise 10 (silence alone proves nothing)"
	SparesWork       Promise = "promise 11 (no drain destroys work that cannot start again elsewhere)"
	NothingPending   Promise = "promise 12 (no pod waits for good, unexplained, while a sleeping host could run it)"
	NoSleepWhenCut   Promise = "nothing sleeps while the cluster is cut off"
	WakesEvenWhenCut Promise = "wakes go out while the cluster is cut off"
	HandsOff         Promise = "a host that is paused, unmanaged, refused or under repair is left alone"
	StaysWakeable    Promise = "every host can be woken again"
	OnlyWithCause    Promise = "no Machine, claim or membership is ended without a cause"
	WakesInTurn      Promise = "no more hosts start than wakesPerMinute allows"
	KeepsLimits      Promise = "no wake above a ceiling, no sleep in a freeze, and no host shed without need"
)

// Violation is a promise that was broken.
type Violation struct {
	Promise Promise
	// Host is empty if the violation concerns none in particular.
	Host string
	What string
	At   time.Time
}

// Options say what is checked, and how closely.
type Options struct {
	// Namespace holds the hosts.
	Namespace string
	// Lease is the lease duration of the hosts' kubelets.
	Lease time.Duration
	// Transit is what may pass between the provider's read and its write, or a request and its host.
	Transit time.Duration
	// Recall is how long a request may still arrive after a change that the provider watches has forbidden it.
	Recall time.Duration
	// Patience is how long an undisturbed provider may take to report or to act.
	Patience time.Duration
	// Succession is how long there may be no manager. Zero is for ever.
	Succession time.Duration
	// Deferred says that changes are told later than they are stored. What the hardware goes through then waits for Advance.
	Deferred bool
	// Report is called for each violation. It may use the checker.
	Report func(Violation)
}

// Counts is what the checker has judged.
type Counts struct {
	// Cycles are wakes by the provider that ended in a sleep by the provider.
	Cycles int
	// PowerCuts struck a host that had power, and PlugCuts one that had none.
	Provisions, Shutdowns, PowerCuts, PlugCuts, Joins, Resets int
	// NodesDeleted, NodesOutOfService and NodesPutBack are not the work of a person or a kubelet.
	NodesDeleted, NodesOutOfService, NodesPutBack int
	// Evictions and MachinesDeleted are known to be the provider's.
	Evictions, MachinesDeleted int
	// HandOvers kept a host for the next Machine, and Swaps did so in place of another.
	HandOvers, Swaps int
	// PodsWaited is how often a pod began to wait for a sleeping host.
	PodsWaited int
	// Remediations are the Machines that a health check had deleted.
	Remediations int
	// Sheds are the hosts that a ceiling chose, WakesUnderCeiling the wakes and signals that were held against one, and Freezes the times that a host came under one.
	Sheds, WakesUnderCeiling, Freezes int
	// Unjudged happened too close to changes that were missed.
	Unjudged int
}

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	sum, more := reflect.ValueOf(c).Elem(), reflect.ValueOf(other)
	for i := range sum.NumField() {
		sum.Field(i).SetInt(sum.Field(i).Int() + more.Field(i).Int())
	}
}

// Checker checks one namespace. Its exported methods, and those of its Hosts, are safe for concurrent use. All others need the lock.
type Checker struct {
	options Options

	mu    sync.Mutex
	hosts []*Host
	// byName finds a host by the name of its PowerHost, and byNode by that of its Node.
	byName, byNode map[string]*Host
	world          world
	circumstances
	notes   []note
	counts  Counts
	pending []Violation
	// told keeps a lasting violation from being reported again and again.
	told map[Violation]bool
}

// New returns a Checker that knows no host yet.
func New(options Options) *Checker {
	return &Checker{options: options, byName: map[string]*Host{}, byNode: map[string]*Host{}, world: newWorld(), told: map[Violation]bool{}}
}

// Advance says that all changes up to the horizon have been told. It finds what has become overdue without any event.
func (c *Checker) Advance(horizon time.Time) {
	c.mu.Lock()
	defer c.unlock()
	for _, h := range c.hosts {
		// What was stored just before an act may be seen just after it.
		for len(h.acts) > 0 && h.acts[0].at.Before(horizon.Add(-c.options.Transit)) {
			c.judge(h, h.acts[0])
			h.acts = h.acts[1:]
		}
	}
	c.checkAllDelays(horizon)
	c.checkWaiting(horizon)
	c.checkCeilings(horizon)
}

// Counts returns the counts so far.
func (c *Checker) Counts() Counts {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.counts
}

// unlock reports what was found under the lock.
func (c *Checker) unlock() {
	found := c.pending
	c.pending = nil
	c.mu.Unlock()
	for _, violation := range found {
		c.options.Report(violation)
	}
}

func (c *Checker) violate(promise Promise, host string, at time.Time, format string, args ...any) {
	violation := Violation{Promise: promise, Host: host, What: fmt.Sprintf(format, args...)}
	if !c.told[violation] {
		c.told[violation] = true
		violation.At = at
		c.pending = append(c.pending, violation)
	}
}

// Transit returns how long after the horizon of Advance an act still waits for its verdict.
func (c *Checker) Transit() time.Duration { return c.options.Transit }
