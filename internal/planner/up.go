package planner

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	// saturated is the CPU use, in percent, that no longer tells how much is wanted.
	saturated = 95
	// firstValueGrace is how long a new Node without a value is taken to be empty.
	firstValueGrace = 2 * time.Minute
	// leap is how many hosts a value for the whole pool may add at once, if that is
	// more than it has. A latency grows much faster than the load behind it.
	leap = 4
	// slack keeps a rounding error from waking a host.
	slack = 1e-9
)

// grow adds the hosts that the signals call for.
func (d *decider) grow() {
	for i, start := range d.memory.above {
		g := d.gauges[i]
		if !g.above() || start.IsZero() {
			continue
		}
		if !d.memory.lasted(start, d.Spec.Load.UpAfter()) {
			d.out.Waits = fmt.Sprintf("%s is above %s. Hosts are woken once that has lasted %s.", g.name, g.show(g.up), d.Spec.Load.UpAfter())
			continue
		}
		more, enough := d.hostsToAdd(g)
		d.raise(d.Replicas+more, g.String())
		switch {
		case d.out.Replicas > d.Replicas:
			d.noteOverload(g)
		case enough && more == 0:
			d.out.Waits = fmt.Sprintf("%s is above %s, and the hosts for that are on their way.", g.name, g.show(g.up))
		case d.ceiling() < d.usable && !d.limited():
			d.out.Concern = ScaleUpLimited
			d.out.Waits = fmt.Sprintf("%s is above %s, but the pool is at maxReplicas. Raise that to wake more hosts.", g.name, g.show(g.up))
		default:
			d.out.Concern = ScaleUpLimited
			d.out.Waits = fmt.Sprintf("%s is above %s, but %s", g.name, g.show(g.up), d.noOtherHost())
		}
	}
}

// hostsToAdd returns how many free hosts would bring a signal down to its upper
// threshold, and whether there are that many.
func (d *decider) hostsToAdd(g gauge) (more int32, enough bool) {
	loaded := slices.DeleteFunc(slices.Clone(g.working), func(member *Member) bool {
		_, measured := g.ByNode[member.Node]
		return g.Pool == nil && !measured && d.now.Sub(d.memory.serving[member.Node]) < firstValueGrace
	})
	promised, free := d.splitFree()
	coming := g.capacity(g.working) - g.capacity(loaded) + g.capacity(d.members(Waking))
	for _, host := range promised {
		coming += g.size(host)
	}

	var lacking float64
	if len(g.measured) > 0 {
		mean := g.demand() / g.capacity(g.measured)
		growth := mean/g.up - 1
		switch {
		case g.Pool != nil:
			growth = min(growth, max(1, leap/float64(len(loaded))))
		case g.resource == corev1.ResourceCPU && mean >= saturated:
			growth = max(growth, 1)
		}
		lacking = growth * g.capacity(loaded) * (1 - slack)
	}
	// A few hot Nodes, or a pool at zero, call for one host although the sum does not.
	for _, host := range free {
		if coming > 0 && coming >= lacking {
			break
		}
		more, coming = more+1, coming+g.size(host)
	}
	return more, coming > 0 && coming >= lacking
}
