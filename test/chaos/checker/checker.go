// Package checker holds the provider to its promises. It sees the simulated
// hardware and the API server, and nothing of the manager.
//
// It replays the changes of all objects in the order in which they were stored,
// a little behind the present. So it judges an act by what the provider could
// have read, and not by what a cache happened to hold when the act arrived.
package checker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// lag is how far the replay stays behind, for the watches of all kinds to have delivered.
	lag = 2 * time.Second
	// transit is what an event may take to reach the provider, or a request its host.
	transit      = time.Second
	tick         = 250 * time.Millisecond
	linesPrinted = 50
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
	NoSleepWhenCut   Promise = "nothing sleeps while the cluster is cut off"
	WakesEvenWhenCut Promise = "wakes go out while the cluster is cut off"
)

// Violation is a promise that was broken.
type Violation struct {
	Promise Promise
	// Host is empty if the violation concerns none in particular.
	Host string
	What string
	At   time.Time
}

// Options say what is checked.
type Options struct {
	Client client.WithWatch
	// Namespace holds the hosts and one Cluster, and LeaderNamespace the managers' lease.
	Namespace, LeaderNamespace string
	// Patience is how long an undisturbed provider may take to report or to act.
	Patience time.Duration
	// Report is called for each violation, from one goroutine.
	Report func(Violation)
}

// Counts is what the checker has seen.
type Counts struct {
	// Cycles are wakes by the provider that ended in a sleep by the provider.
	Cycles int
	// Provisions, Shutdowns and PowerCuts were judged.
	Provisions, Shutdowns, PowerCuts int
	// NodesDeleted, NodesOutOfService and NodesPutBack were judged too, and are not the work of a person or a kubelet.
	NodesDeleted, NodesOutOfService, NodesPutBack int
	// Remediations are the Machines that a health check had deleted.
	Remediations int
	// Unjudged happened too close to a watch that could not go on where it had broken off.
	Unjudged int
}

// Checker checks one namespace. Its methods are safe for concurrent use.
type Checker struct {
	options Options

	mu      sync.Mutex
	hosts   map[string]*Host
	feed    feed
	world   world
	cutOff  spans
	notes   []note
	counts  Counts
	pending []Violation
	// told keeps a lasting violation from being reported again and again.
	told map[Violation]bool
	// judged is the time up to which all has been judged.
	judged time.Time
}

type note struct {
	at time.Time
	// host is empty for what concerns all.
	host, text string
}

// New returns a Checker that knows no host yet.
func New(options Options) *Checker {
	return &Checker{options: options, hosts: map[string]*Host{}, world: newWorld(), told: map[Violation]bool{}}
}

// Run checks until the context ends.
func (c *Checker) Run(ctx context.Context) {
	var watches sync.WaitGroup
	defer watches.Wait()
	for _, source := range c.sources() {
		watches.Go(func() { c.follow(ctx, source) })
	}
	for pause(ctx, tick) {
		for _, violation := range c.advance(time.Now().Add(-lag)) {
			c.options.Report(violation)
		}
	}
}

func (c *Checker) advance(horizon time.Time) []Violation {
	c.mu.Lock()
	defer c.mu.Unlock()
	changes, complete := c.feed.take(horizon)
	if !complete {
		return nil
	}
	for _, change := range changes {
		c.replay(change)
	}
	// What was stored just before an act may be seen just after it.
	c.judged = horizon.Add(-transit)
	for _, h := range c.hosts {
		for len(h.acts) > 0 && h.acts[0].at.Before(c.judged) {
			c.judge(h, h.acts[0])
			h.acts = h.acts[1:]
		}
	}
	c.checkDelays(horizon)
	found := c.pending
	c.pending = nil
	return found
}

// CatchUp returns when all that has happened so far is judged and reported.
func (c *Checker) CatchUp(ctx context.Context) error {
	for now := time.Now(); pause(ctx, tick); {
		c.mu.Lock()
		done := c.judged.After(now.Add(tick))
		c.mu.Unlock()
		if done {
			return nil
		}
	}
	return fmt.Errorf("waiting for the checker: %w", ctx.Err())
}

// violate needs the lock.
func (c *Checker) violate(promise Promise, host string, at time.Time, format string, args ...any) {
	violation := Violation{Promise: promise, Host: host, What: fmt.Sprintf(format, args...)}
	if !c.told[violation] {
		c.told[violation] = true
		violation.At = at
		c.pending = append(c.pending, violation)
	}
}

// CutOff is to be called once nothing passes between the manager and the workload cluster.
func (c *Checker) CutOff() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cutOff.open(time.Now())
}

// Reconnecting is to be called before anything passes again.
func (c *Checker) Reconnecting() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cutOff.close(time.Now())
}

// Counts returns the counts so far.
func (c *Checker) Counts() Counts {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.counts
}

// Note adds a line to the history of a host, or with no name to that of all. It has no bearing on any verdict.
func (c *Checker) Note(host, text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.note(time.Now(), host, "%s", text)
}

func (c *Checker) note(at time.Time, host, format string, args ...any) {
	c.notes = append(c.notes, note{at, host, fmt.Sprintf(format, args...)})
}

// History returns the last things that happened to a host, up to a moment after t.
func (c *Checker) History(host string, t time.Time) string {
	c.mu.Lock()
	notes := slices.DeleteFunc(slices.Clone(c.notes), func(n note) bool { return (n.host != host && n.host != "") || n.at.After(t.Add(lag)) })
	c.mu.Unlock()
	slices.SortStableFunc(notes, func(a, b note) int { return a.at.Compare(b.at) })
	var text strings.Builder
	for _, n := range notes[max(0, len(notes)-linesPrinted):] {
		fmt.Fprintf(&text, "  %s  %s\n", clock(n.at), n.text)
	}
	return cmp.Or(text.String(), "  (nothing)\n")
}

// Explain returns a violation with its host's history.
func (c *Checker) Explain(v Violation) string {
	return fmt.Sprintf("broken at %s: %s\n%s: %s\n%s", clock(v.At), v.Promise, cmp.Or(v.Host, "all hosts"), v.What, c.History(v.Host, v.At))
}

// clock writes a time as the managers' logs do.
func clock(t time.Time) string { return t.Format("15:04:05.000") }

func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
