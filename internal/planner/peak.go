package planner

import (
	"maps"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	// A peak is held for holdGrowth times as long for each cycle beyond the first that the average host has had in the last day, up to longestHold times.
	holdGrowth  = 8
	longestHold = 36
	// A sleep of less than shortSleep times unneededSeconds was not worth its power cycle.
	shortSleep = 3
)

// history holds each value that no later one has reached, with the last time that it was seen. So the first is the highest.
type history []point

type point struct {
	at    time.Time
	value float64
}

// with returns the history with one more value, and without those from before a time.
func (h history) with(next point, from time.Time) history {
	return append(slices.DeleteFunc(slices.Clone(h), func(p point) bool { return p.value <= next.value || p.at.Before(from) }), next)
}

// highest returns that since a time. The latest value always counts.
func (h history) highest(from time.Time) float64 {
	for _, p := range h {
		if !p.at.Before(from) {
			return p.value
		}
	}
	return h.latest()
}

func (h history) latest() float64 {
	if len(h) == 0 {
		return 0
	}
	return h[len(h)-1].value
}

// peak is the recent demand for one resource, of the pods that can run on some Nodes.
type peak struct {
	nodes []string
	history
}

type peakKey struct {
	demand   string
	resource corev1.ResourceName
}

// rememberPeaks adds a new read of the pods.
func (p *planner) rememberPeaks() {
	read, m := p.Placement, &p.memory
	if read == nil || read.Problem != "" || !read.Time.After(m.peaksAt) {
		return
	}
	var longest time.Duration
	for _, d := range p.pools {
		if d.plain() {
			longest = max(longest, longestHold*d.Spec.Unneeded())
		}
	}
	before, from := m.peaks, read.Time.Add(-longest)
	m.peaks, m.peaksAt = make(map[peakKey]peak, len(before)), read.Time
	for _, demand := range read.Demands {
		for name, amount := range demand.Counted.All() {
			key := peakKey{demand.Key, name}
			m.peaks[key] = peak{demand.Nodes, before[key].with(point{read.Time, float64(amount)}, from)}
		}
	}
	for key, gone := range before {
		if _, lasts := m.peaks[key]; !lasts {
			m.peaks[key] = peak{gone.nodes, gone.with(point{at: read.Time}, from)}
		}
	}
	maps.DeleteFunc(m.peaks, func(_ peakKey, p peak) bool { return p.history[0].value == 0 })
}

// hold is for how long a peak counts. A load that has cycled its hosts is likely to come back, so it is longer then.
func hold(base time.Duration, hosts []Host, now time.Time) time.Duration {
	var cycles int
	for _, host := range hosts {
		// The first may be that of a host which was found running.
		cycles += max(len(host.Cycles.InDayBefore(now))-1, 0)
	}
	factor := min(math.Pow(holdGrowth, float64(cycles)/float64(max(len(hosts), 1))), longestHold)
	return time.Duration(factor * float64(base))
}

// hold is that of the pool. Those without load share their pods, and so their cycles.
func (d *decider) hold() time.Duration {
	if !d.plain() {
		return hold(d.Spec.Load.DownAfter(), d.hosts(), d.now)
	}
	var hosts []Host
	for _, other := range d.pools {
		if other.plain() {
			hosts = append(hosts, other.hosts()...)
		}
	}
	return hold(d.Spec.Unneeded(), hosts, d.now)
}

// unneeded is how long a host must not have been needed. A pod that only this host can run leaves no peak,
// so one that has twice been woken in a day, and had hardly slept the last time, waits for the next such pod.
func (d *decider) unneeded(member *Member) time.Duration {
	base, sleeps := d.Spec.Unneeded(), member.Cycles.InDayBefore(member.Since)
	if len(sleeps) > 1 && member.Since.Sub(sleeps[len(sleeps)-1].Time) < shortSleep*base {
		return (shortSleep + 1) * base
	}
	return base
}
