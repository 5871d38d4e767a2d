package planner

import (
	"fmt"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
)

// useGrace is how long pods must use too much before a host is woken for that.
const useGrace = time.Minute

var limits = []struct {
	resource corev1.ResourceName
	percent  int64
}{{corev1.ResourceCPU, placement.CPULimit}, {corev1.ResourceMemory, placement.MemoryLimit}}

// wakeForUse wakes hosts of the pools without load, where pods that could run on them use more of their Nodes than the limits.
// Requests alone wake none: the pod that they leave no room for does.
func (p *planner) wakeForUse() {
	read, before := p.Placement, p.memory.hot
	if p.memory.hot = nil; read == nil || read.Problem != "" || !slices.ContainsFunc(p.pools, (*decider).plain) {
		return
	}
	p.memory.hot = map[peakKey]time.Time{}
	for _, demand := range read.Demands {
		for _, limit := range limits {
			key, used := peakKey{demand.Key, limit.resource}, placement.Amounts{Size: demand.Used}.Of(limit.resource)
			var open int64
			for _, node := range demand.Nodes {
				if room, _ := read.Find(node); read.Rooms[room].Open {
					open += placement.Amounts{Size: read.Rooms[room].Unused()}.Of(limit.resource)
				}
			}
			if used <= open {
				continue
			}
			p.memory.hot[key] = since(before[key], true, read.Time)
			if read.Time.Sub(p.memory.hot[key]) < useGrace || p.now.Sub(read.Time) > placementLife {
				p.readPodsAfter(min(useGrace/2, placementLife))
				continue
			}
			if limit.resource == corev1.ResourceCPU && used*limit.percent >= open*saturated {
				used = max(used, 2*open)
			}
			p.relieve(demand.Nodes, limit.resource, used-open, fmt.Sprintf("pods use over %d%% of the %s of the Nodes that they can run on", limit.percent, limit.resource))
		}
	}
}

// usable sums that of some of the named rooms.
func usable(layout *placement.Layout, nodes []string, resource corev1.ResourceName, counts func(*placement.Room) bool) (sum int64) {
	for _, node := range nodes {
		if room, found := layout.Find(node); found && counts(&layout.Rooms[room]) {
			sum += layout.Rooms[room].Usable().Of(resource)
		}
	}
	return sum
}

// relieve wakes the cheapest hosts among some Nodes that offer what is lacking, less what is on its way.
func (p *planner) relieve(nodes []string, resource corev1.ResourceName, lacking int64, because string) {
	layout, onItsWay := p.Placement.Layout, map[string]bool{}
	arriving := p.coming()
	for _, d := range p.pools {
		promised, _ := d.splitFree()
		arriving = append(arriving, promised...)
		for _, member := range d.members(Serving) {
			if !member.Since.Before(p.Placement.Time) {
				arriving = append(arriving, member.Host)
			}
		}
	}
	for _, host := range arriving {
		if onItsWay[host.Node] = true; host.CPU == 0 {
			// It may be all that is needed.
			return
		}
	}
	lacking -= usable(layout, nodes, resource, func(room *placement.Room) bool { return !room.Open && (onItsWay[room.Name] || room.Starting) })

	offers := func(host *candidate) int64 { return layout.Rooms[host.room].Usable().Of(resource) }
	hosts := slices.DeleteFunc(p.candidates(layout, (*decider).plain), func(host *candidate) bool {
		_, among := slices.BinarySearch(nodes, host.Node)
		return !among || onItsWay[host.Node] || offers(host) == 0
	})
	for lacking > 0 {
		if hosts = slices.DeleteFunc(hosts, func(host *candidate) bool { return host.pool.allowance() <= 0 || p.spoken.Has(host.Name) }); len(hosts) == 0 {
			p.tryUnknownHost(because)
			return
		}
		best, least := hosts[0], math.Inf(1)
		for _, host := range hosts {
			if price := host.Watts / float64(min(offers(host), lacking)); price < least && tier(host.Host, hosts[0].Host) == 0 {
				best, least = host, price
			}
		}
		best.pool.wake(best.Host, "", because)
		lacking -= offers(best)
	}
}

// tryUnknownHost wakes one whose Node has never been seen, if there is any.
func (p *planner) tryUnknownHost(because string) {
	for _, d := range p.pools {
		if i := slices.IndexFunc(d.Free, func(host Host) bool { return host.CPU == 0 && !p.spoken.Has(host.Name) }); i >= 0 && d.plain() && d.allowance() > 0 {
			d.wake(d.Free[i], "", because)
			return
		}
	}
}
