package planner

import (
	"slices"
	"time"
)

// sampleLife is how long a sample stands for the present. It covers a read that runs into its time limit.
const sampleLife = 4 * SampleInterval

// Memory is what the planner has seen so far. The zero value knows nothing, and makes it wait longer.
// Nothing changes one: the next has new maps and slices.
type Memory struct {
	pools map[string]poolMemory
	// peaks include the read of the pods from peaksAt.
	peaks   map[peakKey]peak
	peaksAt time.Time
	// hot is since when pods have used too much.
	hot map[peakKey]time.Time
	// rollouts are those for which each host has been woken.
	rollouts map[string]string
}

// poolMemory is of one revision of a pool.
type poolMemory struct {
	revision string
	replicas int32
	// resized is when the replicas last changed, and settled since when every
	// Machine has had its host and none has been leaving.
	resized, settled time.Time
	// serving is since when each Node has served.
	serving map[string]time.Time
	// needed is when each host that serves last was, and starting when its Node last lacked something.
	needed, starting map[string]time.Time

	sampled time.Time
	// above is since when each signal has been, and below since when all have been.
	above []time.Time
	below time.Time
	// demands are the recent ones of each signal.
	demands []history
	// poolWide is set once a signal has given one value for the whole pool.
	poolWide bool

	// stranded is since when pods of the last step have been seen without a Node.
	stranded time.Time
}

// since returns the start of a streak that goes on, or begins, or zero if it has ended.
func since(start time.Time, holds bool, now time.Time) time.Time {
	switch {
	case !holds:
		return time.Time{}
	case start.IsZero():
		return now
	}
	return start
}

func (d *decider) rememberMembers() {
	m := &d.memory
	if m.resized.IsZero() || m.replicas != d.Replicas {
		m.replicas, m.resized, m.settled = d.Replicas, d.now, time.Time{}
	}
	m.settled = since(m.settled, d.unsettled() == "", d.now)

	n := len(d.members(Serving))
	serving, needed, starting := make(map[string]time.Time, n), make(map[string]time.Time, n), map[string]time.Time{}
	for _, member := range d.members(Serving) {
		if m.serving[member.Node].IsZero() {
			// What was measured before it came says nothing of the pool as it is.
			m.above, m.below = nil, time.Time{}
		}
		serving[member.Node] = since(m.serving[member.Node], true, d.now)
		needed[member.Name] = since(m.needed[member.Name], true, d.now)
		if last, found := m.starting[member.Name]; found {
			starting[member.Name] = last
		}
	}
	m.serving, m.needed, m.starting = serving, needed, starting
}

// need notes that a host was needed at this time.
func (d *decider) need(host string, at time.Time) {
	if at.After(d.memory.needed[host]) {
		d.memory.needed[host] = at
	}
}

// rememberSample counts the streaks in samples, so that they never grow while nothing is read.
func (d *decider) rememberSample() {
	m := &d.memory
	if len(d.gauges) == 0 || d.Sample.Time.Sub(m.sampled) > sampleLife {
		m.above, m.below = nil, time.Time{}
	}
	if len(d.gauges) == 0 || d.Sample.Time.Equal(m.sampled) {
		return
	}
	m.sampled = d.Sample.Time
	m.poolWide = m.poolWide || slices.ContainsFunc(d.gauges, func(g gauge) bool { return g.Pool != nil })
	for _, arrived := range m.serving {
		if arrived.After(m.sampled) {
			return
		}
	}
	above, demands := make([]time.Time, len(d.gauges)), make([]history, len(d.gauges))
	copy(above, m.above)
	copy(demands, m.demands)
	for i, g := range d.gauges {
		if above[i] = since(above[i], g.above(), m.sampled); g.down == 0 {
			demands[i] = demands[i].with(point{m.sampled, g.demand()}, m.sampled.Add(-longestHold*d.Spec.Load.DownAfter()))
		}
	}
	m.above, m.demands = above, demands
	m.below = since(m.below, !slices.ContainsFunc(d.gauges, func(g gauge) bool { return !g.below() }), m.sampled)
}

// lasted reports whether the samples show a streak of this length.
func (m poolMemory) lasted(start time.Time, length time.Duration) bool {
	return !start.IsZero() && m.sampled.Sub(start) >= length
}
