package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

const (
	// payBack is how soon a swap must have saved what its power cycles cost.
	payBack = time.Hour
	// swapPatience is how long a host that was woken in place of others waits for them to go, and swapRetry how long that is not tried again.
	swapPatience, swapRetry = time.Hour, 7 * 24 * time.Hour

	// The search is bounded by the swaps in a row, the hosts that one starts from or adds, and those that it tries to drop.
	mostSwaps, mostStarts, mostAdded, mostDropped = 4, 8, 8, 12
	// mostEffort ends it early in a large cluster, which then gets there swap by swap.
	mostEffort = 200_000
)

// Swap is a host that was woken to let others sleep.
type Swap struct {
	In   string    `json:"in"`
	Out  []string  `json:"out"`
	Time time.Time `json:"time"`
}

// followSwaps forgets those that are done, and those that failed long ago.
func (p *planner) followSwaps() {
	serves := func(host string) bool {
		return slices.ContainsFunc(p.pools, func(d *decider) bool {
			return slices.ContainsFunc(d.Members, func(member Member) bool { return member.Name == host })
		})
	}
	for _, d := range p.pools {
		d.out.Steps.Swaps = slices.DeleteFunc(slices.Clone(d.out.Steps.Swaps), func(swap Swap) bool {
			return p.now.Sub(swap.Time) >= swapRetry || !slices.ContainsFunc(swap.Out, serves)
		})
	}
}

// replacing says that a host was woken in place of others that have yet to go.
func (p *planner) replacing(host string) string {
	for _, d := range p.pools {
		for _, swap := range d.out.Steps.Swaps {
			if swap.In == host && p.now.Sub(swap.Time) < swapPatience {
				return "It takes the place of " + nameHosts(swap.Out) + "."
			}
		}
	}
	return ""
}

// wasSwappedFor reports whether others were woken in a host's place, in vain.
func (p *planner) wasSwappedFor(host string) bool {
	return slices.ContainsFunc(p.pools, func(d *decider) bool {
		return slices.ContainsFunc(d.out.Steps.Swaps, func(swap Swap) bool { return p.now.Sub(swap.Time) >= swapPatience && slices.Contains(swap.Out, host) })
	})
}

func nameHosts(names []string) string {
	if len(names) == 1 {
		return "host " + names[0]
	}
	return "hosts " + strings.Join(names, ", ")
}

// swaps reports whether it can be foreseen what another set of hosts does to the pool's signals.
func (d *decider) swaps() bool {
	return d.planned() && (d.Spec.Load == nil || !slices.ContainsFunc(d.Spec.Load.Signals, func(signal infrav1.Signal) bool { return signal.Prometheus != nil }))
}

// improve adds hosts that let hungrier ones go, for as long as that pays. It tries
// the cheapest host of each size, alone and with more of those that offer most for their watts.
func (o *outlook) improve(t *trial, of func(*decider) bool) *trial {
	if !slices.ContainsFunc(o.slots, func(s *slot) bool { return s.Watts != o.slots[0].Watts }) {
		return t
	}
	for range mostSwaps {
		var in, out []*slot
		for _, s := range o.slots {
			switch room := &o.layout.Rooms[s.room]; {
			case !of(s.pool) || !s.pool.swaps() || s.stuck():
			case !t.on[s.index] && (room.Open || (s.member == nil && !s.Joins && s.CPU > 0 && !o.spoken.Has(s.Name))):
				in = append(in, s)
			case t.on[s.index] && (s.member != nil || !o.spoken.Has(s.Name) && slices.ContainsFunc(s.pool.Free, func(host Host) bool { return host.Name == s.Name })) && len(out) < mostDropped:
				out = append(out, s)
			}
		}
		best := t
		for _, added := range o.additions(in) {
			if o.effort > mostEffort {
				return best
			}
			if better := o.tryAdding(t, added, out); better.watts < best.watts {
				best = better
			}
		}
		if best == t {
			break
		}
		t = best
	}
	return t
}

// additions returns the sequences of hosts that are worth a try.
func (o *outlook) additions(hosts []*slot) (all [][]*slot) {
	slices.SortStableFunc(hosts, func(a, b *slot) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.Watts, b.Watts))
	})
	byCPU := slices.SortedStableFunc(slices.Values(hosts), func(a, b *slot) int { return cmp.Compare(a.Watts/a.CPU, b.Watts/b.CPU) })
	seen := map[kind]int{}
	for _, first := range hosts {
		k := kindOf(&o.layout.Rooms[first.room])
		// Among few hosts each is tried, since labels and taints tell them apart too.
		if seen[k]++; (seen[k] > 1 && len(hosts) > mostStarts) || len(all) >= 2*mostStarts {
			continue
		}
		for _, rest := range [][]*slot{hosts, byCPU} {
			added := []*slot{first}
			for _, s := range rest {
				if s != first && len(added) < mostAdded {
					added = append(added, s)
				}
			}
			all = append(all, added)
		}
	}
	return all
}

// tryAdding returns the best that the first few of these hosts lead to, or t.
func (o *outlook) tryAdding(t *trial, added, out []*slot) *trial {
	best, grown := t, t.clone()
	var most float64
	for _, s := range out {
		most += s.Watts
	}
	priority := added[0].Priority
	for n, next := range added {
		if grown.add(next); grown.watts-most >= best.watts || grown.sizes[next.pool] > max(next.pool.ceiling(), t.sizes[next.pool]) {
			break
		}
		priority = min(priority, next.Priority)
		after := grown.clone()
		var dropped []*slot
		for _, s := range out {
			if s.Priority <= priority && (next.member != nil || !o.wasSwappedFor(s.Name)) && o.drop(after, s).text == "" {
				dropped = append(dropped, s)
			}
		}
		if len(dropped) == 0 {
			continue
		}
		kept := slices.DeleteFunc(slices.Clone(added[:n+1]), func(s *slot) bool { return n > 0 && o.drop(after, s).text == "" })
		if after.watts < best.watts && pays(t.watts-after.watts, kept, dropped) {
			best = after
		}
	}
	return best
}

// pays takes a swap to cost all that its hosts draw while the slowest wakes.
func pays(saved float64, in, out []*slot) bool {
	var watts float64
	var wake time.Duration
	for _, s := range slices.Concat(in, out) {
		if watts += s.Watts; s.member == nil && slices.Contains(in, s) {
			wake = max(wake, s.Wake)
		}
	}
	return saved*payBack.Seconds() > watts*wake.Seconds()+slack
}

// beginSwap wakes the hosts of the end state, once those that wait for them are due to go.
func (o *outlook) beginSwap(in, out []*slot) {
	if len(in) == 0 || len(out) == 0 || slices.ContainsFunc(slices.Concat(in, out), func(s *slot) bool {
		return s.pool.paused() != "" || s.pool.out.Replicas != s.pool.Replicas || len(s.pool.out.Marks) > 0 ||
			(s.member != nil && (s.pool.delay(s) != "" || o.wasSwappedFor(s.Name)))
	}) || !o.podsAreFresh() {
		return
	}
	var names []string
	for _, s := range out {
		names = append(names, s.Name)
	}
	for _, s := range in {
		s.pool.wake(s.Host, "", fmt.Sprintf("host %s lets %s sleep, which saves power", s.Name, nameHosts(names)))
		s.pool.out.Steps.Swaps = append(s.pool.out.Steps.Swaps, Swap{In: s.Name, Out: names, Time: o.now.UTC().Truncate(time.Second)})
	}
}
