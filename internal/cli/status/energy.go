package status

import (
	"fmt"
	"math"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// Source is where a figure comes from.
type Source string

// The sources.
const (
	Measured = Source(infrav1.WattsMeasured)
	Declared = Source(infrav1.WattsDeclared)
	// Mixed is measured in part, and declared for the rest.
	Mixed Source = "Mixed"
)

const joulesPerWattHour = 3600

// Figure is watts or watt-hours.
type Figure struct {
	Value  float64 `json:"value"`
	Source Source  `json:"source"`
}

// Sum is the figures of those hosts that have one.
type Sum struct {
	Figure
	Hosts int `json:"hosts"`
}

func newFigure(value float64, source Source) *Figure {
	return &Figure{Value: math.Round(value*1000) / 1000, Source: source}
}

func (s *Sum) plus(figure *Figure) *Sum {
	switch {
	case figure == nil:
		return s
	case s == nil:
		return &Sum{Figure: *figure, Hosts: 1}
	case s.Source != figure.Source:
		return &Sum{Figure: *newFigure(s.Value+figure.Value, Mixed), Hosts: s.Hosts + 1}
	}
	return &Sum{Figure: *newFigure(s.Value+figure.Value, s.Source), Hosts: s.Hosts + 1}
}

// draw returns what a host draws now. Without a meter, a running host counts as idle.
func draw(host *infrav1.PowerHost) *Figure {
	var declared *resource.Quantity
	switch state := host.Status.State; {
	case host.Status.Power.Watts != nil:
		return newFigure(host.Status.Power.Watts.AsApproximateFloat64(), Measured)
	case state == infrav1.StateAsleep:
		declared = host.Spec.Watts.Asleep
	case state == infrav1.StateAwake, state == infrav1.StateDraining:
		declared = host.Spec.Watts.Idle
	}
	if declared == nil {
		return nil
	}
	return newFigure(declared.AsApproximateFloat64(), Declared)
}

func saved(savings infrav1.Savings) *Figure {
	measured, declared := ptr.Deref(savings.MeasuredJoules, 0), ptr.Deref(savings.DeclaredJoules, 0)
	source := Declared
	switch {
	case savings.MeasuredJoules == nil && savings.DeclaredJoules == nil:
		return nil
	case measured > 0 && declared > 0:
		source = Mixed
	case savings.MeasuredJoules != nil && declared == 0:
		source = Measured
	}
	return newFigure(float64(measured+declared)/joulesPerWattHour, source)
}

func watts(value float64) string { return withUnit(value, "W") }

func wattHours(value float64) string { return withUnit(value, "Wh") }

// withUnit writes three digits at most, and never 0 for a little.
func withUnit(value float64, unit string) string {
	prefixes := []string{"", "k", "M", "G"}
	for value >= 999.5 && len(prefixes) > 1 {
		value, prefixes = value/1000, prefixes[1:]
	}
	if value > 0 && value < 0.01 {
		return "<0.01 " + unit
	}
	if value < 1 {
		value = math.Round(value*100) / 100
	}
	return fmt.Sprintf("%.3g %s%s", value, prefixes[0], unit)
}

// describe writes a figure and its source, or nothing.
func (f *Figure) describe(write func(float64) string) string {
	if f == nil {
		return ""
	}
	return write(f.Value) + " " + strings.ToLower(string(f.Source))
}

// describe also says if the sum is not of all the hosts.
func (s *Sum) describe(write func(float64) string, hosts int) string {
	if s == nil {
		return ""
	}
	text := s.Figure.describe(write)
	if s.Hosts < hosts {
		text += fmt.Sprintf(" (%d of %d hosts)", s.Hosts, hosts)
	}
	return text
}
