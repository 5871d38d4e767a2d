package planner

import (
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/load"
)

// gauge is a signal and its reading.
type gauge struct {
	load.Reading
	name, unit string
	// id changes with what is measured or with its thresholds.
	id string
	// down is 0 for a signal that follows its peak.
	down, up float64
	resource corev1.ResourceName
	how      infrav1.Aggregate
	// usual is the size of a host that has never shown its own.
	usual float64

	// working are the members that carry the load, and measured those with a value.
	working, measured []*Member
}

func (d *decider) newGauge(index int) gauge {
	g := gauge{Reading: d.Sample.Readings[index], how: d.Spec.Load.Aggregate}
	var query string
	if signal := d.Spec.Load.Signals[index]; signal.Resource != nil {
		g.name, g.unit, g.resource = string(signal.Resource.Name), "%", signal.Resource.Name
		g.down, g.up = float64(signal.Resource.DownBelowPercent), float64(signal.Resource.UpAbovePercent)
	} else {
		g.name, query = fmt.Sprintf("query %d", index+1), signal.Prometheus.Query
		g.down, g.up = signal.Prometheus.DownBelow.AsApproximateFloat64(), signal.Prometheus.UpAbove.AsApproximateFloat64()
	}
	g.id = fmt.Sprintf("%s/%.4x", g.name, sha256.Sum256(fmt.Appendln(nil, query, g.how, g.down, g.up)))

	var smallest float64
	for _, host := range d.hosts() {
		if size := g.size(host); size > 0 && (smallest == 0 || size < smallest) {
			smallest = size
		}
	}
	if g.usual = smallest; smallest == 0 {
		g.usual = 1
	}
	g.working = slices.DeleteFunc(slices.Clone(d.members(Serving)), func(member *Member) bool { return d.Sample.NotReady.Has(member.Node) })
	// A cordoned Node is no room for load, and its idleness would hide that the others are full.
	cordoned := func(member *Member) bool { return d.Sample.Cordoned.Has(member.Node) }
	if open := slices.DeleteFunc(slices.Clone(g.working), cordoned); len(open) > 0 {
		g.working = open
	}
	for _, member := range g.working {
		if _, has := g.ByNode[member.Node]; has || g.Pool != nil {
			g.measured = append(g.measured, member)
		}
	}
	return g
}

// size is how much of the load a host can take. A query is taken to be about processors.
func (g gauge) size(host Host) float64 {
	size := host.CPU
	if g.resource == corev1.ResourceMemory {
		size = host.Memory
	}
	if size <= 0 {
		return g.usual
	}
	return size
}

func (g gauge) capacity(members []*Member) (sum float64) {
	for _, member := range members {
		sum += g.size(member.Host)
	}
	return sum
}

func (g gauge) of(member *Member) float64 {
	if g.Pool != nil {
		return *g.Pool
	}
	return g.ByNode[member.Node]
}

// demand is the load of the measured hosts, which stays the same however it is spread.
func (g gauge) demand() (sum float64) {
	for _, member := range g.measured {
		sum += g.of(member) * g.size(member.Host)
	}
	return sum
}

func (g gauge) known() bool { return g.Pool != nil || len(g.measured) > 0 }
func (g gauge) complete() bool {
	return g.known() && g.Problem == "" && len(g.measured) == len(g.working)
}
func (g gauge) above() bool { return g.known() && g.value() > g.up }
func (g gauge) below() bool {
	return g.complete() && (g.value() < g.down || (g.down == 0 && !g.above()))
}

func (g gauge) value() float64 {
	if g.Pool != nil {
		return *g.Pool
	}
	return g.aggregate(g.measured)
}

// without returns the value if the load of some hosts were spread over the others, and over those that join them, by their size.
func (g gauge) without(leaving map[string]bool, joining []Host) float64 {
	var rest []*Member
	var moved, capacity float64
	for _, member := range g.measured {
		if leaving[member.Name] {
			moved += g.of(member) * g.size(member.Host)
		} else {
			rest, capacity = append(rest, member), capacity+g.size(member.Host)
		}
	}
	for _, host := range joining {
		capacity += g.size(host)
	}
	switch {
	case len(rest) > 0:
		return g.aggregate(rest) + moved/capacity
	case capacity > 0:
		return moved / capacity
	case g.Pool != nil && *g.Pool > 0:
		return math.Inf(1)
	}
	// The pods of the last Node go to other pools, and what it uses itself goes with it.
	return 0
}

// spread returns the value if a demand were spread evenly over the hosts that stay or join, or 0 if there are none.
func (g gauge) spread(demand float64, leaving map[string]bool, joining []Host) float64 {
	capacity := g.capacity(slices.DeleteFunc(slices.Clone(g.measured), func(member *Member) bool { return leaving[member.Name] }))
	for _, host := range joining {
		capacity += g.size(host)
	}
	if capacity == 0 {
		return 0
	}
	return demand / capacity
}

func (g gauge) aggregate(members []*Member) float64 {
	values := make([]float64, len(members))
	var sum float64
	for i, member := range members {
		values[i] = g.of(member)
		sum += values[i]
	}
	if g.how != "" && g.how != infrav1.AggregateAverage {
		slices.Sort(values)
	}
	switch n := len(values); g.how {
	case infrav1.AggregateMedian:
		return (values[(n-1)/2] + values[n/2]) / 2
	case infrav1.AggregateP90:
		return values[(9*n+9)/10-1]
	case infrav1.AggregateMax:
		return values[n-1]
	default:
		return sum / float64(n)
	}
}

// number has three significant digits, and no exponent.
func number(value float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func (g gauge) show(value float64) string { return number(value) + g.unit }

// String is the reading as part of a sentence.
func (g gauge) String() string {
	reads := g.name + " is " + g.show(g.value())
	switch {
	case g.value() > g.up:
		return reads + ", above " + g.show(g.up)
	case g.down == 0:
		return reads + ", not above " + g.show(g.up)
	case g.value() < g.down:
		return reads + ", below " + g.show(g.down)
	}
	return reads + ", between " + g.show(g.down) + " and " + g.show(g.up)
}

// lack says in sentences why the reading is not complete.
func (g gauge) lack() string {
	switch {
	case g.complete():
		return ""
	case g.Problem != "":
		return g.name + ": " + g.Problem
	}
	return g.name + ": Not every Node has been measured yet."
}

func (g gauge) status() infrav1.Reading {
	reading := infrav1.Reading{Signal: g.name, Level: infrav1.LevelUnknown, Message: g.lack()}
	if !g.known() {
		return reading
	}
	if value, err := resource.ParseQuantity(number(g.value())); err == nil {
		reading.Value = &value
	}
	switch {
	case g.above():
		reading.Level = infrav1.LevelAbove
	case g.below():
		reading.Level = infrav1.LevelBelow
	case g.complete():
		reading.Level = infrav1.LevelBetween
	default:
		return reading
	}
	reading.Message = g.String() + "."
	return reading
}
