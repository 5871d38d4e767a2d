package planner

import (
	"cmp"
	"math"
	"slices"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
)

const (
	// lookAhead is on how many pods a host is judged, and kindsTried how many sizes of host are.
	lookAhead  = 256
	kindsTried = 16
)

// candidate is a free host that has a room in a Layout.
type candidate struct {
	Host
	pool *decider
	room int
}

// candidates returns the hosts of some pools that nothing has asked for, the cheapest first.
func (p *planner) candidates(layout *placement.Layout, of func(*decider) bool) (all []*candidate) {
	seen := p.spoken.Clone()
	for _, d := range p.pools {
		if !of(d) {
			continue
		}
		for _, host := range d.Free {
			// A Node that is open already has nothing more to offer.
			if room, found := layout.Find(host.Node); found && !layout.Rooms[room].Open && !seen.Has(host.Name) {
				all = append(all, &candidate{host, d, room})
				seen.Insert(host.Name)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b *candidate) int { return cheaperFirst(a.Host, b.Host) })
	return all
}

// kind tells hosts of different sizes apart.
type kind struct{ cores, gibibytes, other int64 }

func kindOf(room *placement.Room) kind {
	return kind{(room.Capacity.CPU + 500) / 1000, (room.Capacity.Memory + 1<<29) >> 30, int64(len(room.Capacity.Other))}
}

// covering looks for the cheapest set of hosts that takes some pods.
type covering struct {
	*placement.Packing
	layout *placement.Layout
	// candidates are the cheapest first, and allowed is how many more each pool may give.
	candidates []*candidate
	allowed    map[*decider]int32
	chosen     []*candidate
}

// cover chooses hosts and fills their rooms. It returns the pods for which it has none.
func (c *covering) cover(pods []*placement.Pod) (left []*placement.Pod) {
	for len(pods) > 0 {
		best := c.best(pods[:min(len(pods), lookAhead)])
		if best == nil {
			left, pods = append(left, pods[0]), pods[1:]
			continue
		}
		pods = c.choose(best, pods)
	}
	c.prune()
	c.merge()
	return left
}

func (c *covering) choose(host *candidate, pods []*placement.Pod) (left []*placement.Pod) {
	c.chosen = append(c.chosen, host)
	c.allowed[host.pool]--
	return c.Fill(host.room, pods)
}

func (c *covering) unchoose(host *candidate) {
	c.chosen = slices.DeleteFunc(c.chosen, func(other *candidate) bool { return other == host })
	c.allowed[host.pool]++
	c.Open(host.room)
	c.Close(host.room)
}

// fitting returns the cheapest host of each kind that takes a pod, from the first tier that has any.
func (c *covering) fitting(pod *placement.Pod) (hosts []*candidate) {
	seen := map[kind]bool{}
	for _, host := range c.candidates {
		if len(hosts) > 0 && (tier(hosts[0].Host, host.Host) != 0 || len(hosts) == kindsTried) {
			break
		}
		if c.IsOpen(host.room) || !c.Fits(pod, host.room, false) || c.allowed[host.pool] <= 0 || host.provedTooSmall(pod) {
			continue
		}
		if k := kindOf(&c.layout.Rooms[host.room]); !seen[k] {
			hosts, seen[k] = append(hosts, host), true
		}
	}
	return hosts
}

// best returns the host that takes the first pod, and the most of all for its watts.
func (c *covering) best(pods []*placement.Pod) (best *candidate) {
	hosts := c.fitting(pods[0])
	if len(hosts) == 1 {
		return hosts[0]
	}
	all, least := sizeOf(pods), math.Inf(1)
	for _, host := range hosts {
		taken := c.WouldTake(host.room, pods)
		size := sizeOf(taken)
		share := float64(size.CPU)/float64(max(all.CPU, 1)) + float64(size.Memory)/float64(max(all.Memory, 1)) + float64(len(taken))/float64(len(pods))
		if price := host.Watts / share; price < least {
			best, least = host, price
		}
	}
	return best
}

func sizeOf(pods []*placement.Pod) (sum placement.Size) {
	for _, pod := range pods {
		sum.CPU, sum.Memory = sum.CPU+pod.Size().CPU, sum.Memory+pod.Size().Memory
	}
	return sum
}

// prune gives up the hosts whose pods fit into those that were chosen later.
func (c *covering) prune() {
	for _, host := range slices.SortedStableFunc(slices.Values(c.chosen), func(a, b *candidate) int { return cmp.Compare(b.Watts, a.Watts) }) {
		if stuck, undo := c.Empty(host.room, false); stuck != nil {
			undo()
		} else {
			c.unchoose(host)
		}
	}
}

// merge takes one host in place of the last few, if that draws less than they do.
func (c *covering) merge() {
	var pods []*placement.Pod
	var watts float64
	for i := len(c.chosen) - 1; i >= 0 && len(pods) <= lookAhead; i-- {
		pods, watts = append(pods, c.Guests(c.chosen[i].room)...), watts+c.chosen[i].Watts
		for _, host := range c.fitting(pods[0]) {
			if host.Watts < watts && tier(host.Host, c.chosen[i].Host) <= 0 && len(c.WouldTake(host.room, pods)) == len(pods) {
				for len(c.chosen) > i {
					c.unchoose(c.chosen[i])
				}
				c.choose(host, pods)
				watts = host.Watts
				break
			}
		}
	}
}
