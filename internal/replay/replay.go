package replay

import (
	"context"
	"math"
	"time"
)

const (
	// readPeriod is as long as the planner leaves between two reads of the pods.
	readPeriod = 30 * time.Second
	// Beyond exactHostDays, a replay takes longer steps while there are enough hosts, up to longestStep. The planner is then shown the highest demand of each.
	exactHostDays = 400
	longestStep   = 5 * time.Minute
)

// Point is a demand that holds until the next. In a gap nothing is known, so nothing is planned or counted.
type Point struct {
	At     time.Duration
	Demand Amounts
	Gap    bool
}

// Site is what a history is replayed on. Its hosts begin awake.
type Site struct {
	Hosts []*Host
	// AlwaysOn are the other Nodes that take pods. Without any, one host stays on.
	AlwaysOn []*Host
}

// Change is how many hosts draw power from some time on, and how many of those take pods.
type Change struct {
	Seconds float64 `json:"seconds"`
	Awake   int     `json:"awake"`
	Ready   int     `json:"ready"`
}

// Span is a time in which nothing changes.
type Span struct {
	From, To time.Duration
	// Wanted is the demand, in hosts.
	Wanted float64
	Awake  int
	Gap    bool
}

// Result is of one replay. Its sums leave the gaps out.
type Result struct {
	Known time.Duration
	// Asleep is the seconds that each host slept. Perfect is the sum of those, had there been just enough hosts at each moment.
	Asleep  []float64
	Perfect float64
	// Overloaded is how long the Ready hosts had less than was wanted.
	Overloaded time.Duration
	Wakes      int
	Timeline   []Change
}

type run struct {
	*demand
	Result

	scale scale
	// usable and capacity are of the Nodes that stay on.
	usable, capacity Amounts
	began            time.Time
	calm             time.Duration
	// looked is when the planner last ran, and due when it will at the latest. highest is the demand since.
	looked, due time.Duration
	highest     Amounts
	// short is set if that plan left the demand too few hosts.
	short bool
}

// Run replays a history through the planner with its defaults, up to the time of its last point. It tells of each span as it goes.
func Run(ctx context.Context, site Site, history []Point, tell func(Span)) (Result, error) {
	end := history[len(history)-1].At
	r := &run{demand: newDemand(NewFleet(site.Hosts), site.AlwaysOn), Result: Result{Asleep: make([]float64, len(site.Hosts))}}
	for _, h := range site.AlwaysOn {
		r.usable, r.capacity = r.usable.plus(h.Usable()), r.capacity.plus(h.Amounts)
	}
	if len(site.AlwaysOn) == 0 {
		r.MinAwakeHosts = 1
	}
	r.scale, r.began = newScale(site.Hosts, r.usable), r.Now
	r.calm = min(readPeriod*time.Duration(math.Ceil(float64(len(site.Hosts))*end.Hours()/24/exactHostDays)), longestStep)

	for at := time.Duration(0); at < end && ctx.Err() == nil; {
		for history[1].At <= at {
			history = history[1:]
		}
		r.Now = r.began.Add(at)
		span := r.step(at, history[0], history[1].At)
		tell(span)
		at = span.To
	}
	r.Wakes = r.Fleet.Wakes
	return r.Result, context.Cause(ctx)
}

// step plans if that is due, and counts the time until anything may change.
func (r *run) step(at time.Duration, point Point, until time.Duration) Span {
	if !point.Gap {
		r.highest = r.highest.atLeast(point.Demand)
		if r.due <= at || (!r.short && r.isShort(point.Demand)) {
			r.look(at, point.Demand)
		}
		until = min(until, r.due)
	}
	change, ready := Change{Seconds: at.Seconds()}, r.capacity
	for _, h := range r.Hosts {
		if r.HasPower(h) {
			change.Awake++
		}
		if r.IsReady(h) {
			change.Ready, ready = change.Ready+1, ready.plus(h.Amounts)
		} else if r.HasPower(h) {
			// It comes or goes, and the planner hears of that.
			next := h.stopsAt
			if h.claimed {
				next = h.readyAt
			}
			until, r.due = min(until, next.Sub(r.began)), min(r.due, next.Sub(r.began))
		}
	}
	if n := len(r.Timeline); n == 0 || r.Timeline[n-1].Awake != change.Awake || r.Timeline[n-1].Ready != change.Ready {
		r.Timeline = append(r.Timeline, change)
	}
	span := Span{From: at, To: until, Wanted: r.scale.hosts(point.Demand), Awake: change.Awake, Gap: point.Gap}
	if !point.Gap {
		r.count(span, !ready.covers(point.Demand))
	}
	return span
}

// isShort reports whether a demand calls for more hosts, and there are any.
func (r *run) isShort(wanted Amounts) bool {
	usable, more := r.usable, false
	for _, h := range r.Hosts {
		if more = more || !h.claimed; h.claimed {
			usable = usable.plus(h.Usable())
		}
	}
	return more && !usable.covers(wanted)
}

func (r *run) look(at time.Duration, wanted Amounts) {
	if r.wanted, r.layout = wanted, nil; at-r.looked > readPeriod && r.calm > readPeriod {
		r.wanted = r.highest
	}
	// The planner would ask for this first.
	r.placement = r.Read()
	r.Decide(r.demand)
	if r.looked, r.due, r.highest, r.short = at, at+r.calm, wanted, r.isShort(wanted); r.short {
		r.due = at + readPeriod
	}
}

func (r *run) count(span Span, overloaded bool) {
	length := span.To - span.From
	if r.Known += length; overloaded {
		r.Overloaded += length
	}
	r.Perfect += length.Seconds() * (float64(len(r.Hosts)) - max(math.Ceil(span.Wanted), float64(r.MinAwakeHosts)))
	for i, h := range r.Hosts {
		if !r.HasPower(h) {
			r.Asleep[i] += length.Seconds()
		}
	}
}
