package estimate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"time"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/replay"
)

// history is a demand over time, and the Nodes that it ran on.
type history struct {
	replay.Site
	// hosts begins with those of the Site.
	hosts  []Host
	points []replay.Point
	// start is zero for a trace.
	start time.Time
	notes []string
}

// Replay is what only a history tells. All shares are of the time that is not in a gap.
type Replay struct {
	// Start is the time of second 0, if that is known.
	Start     time.Time `json:"start,omitzero"`
	Seconds   float64   `json:"seconds"`
	HostCount int       `json:"hostCount"`
	// PerfectShare is the AsleepShare of just enough hosts at each moment.
	PerfectShare float64 `json:"perfectShare"`
	// OverloadedShare is of the time in which the Ready hosts had less than was wanted.
	OverloadedShare     float64 `json:"overloadedShare"`
	HostHoursAsleep     float64 `json:"hostHoursAsleep"`
	Wakes               int     `json:"wakes"`
	CyclesPerHostAndDay float64 `json:"cyclesPerHostAndDay"`
	GapSeconds          float64 `json:"gapSeconds"`
	Gaps                []Gap   `json:"gaps"`
	// Timeline has a point at 0, and at each change.
	Timeline []replay.Change `json:"timeline"`

	chart *chart
	// workers also counts those that stay on.
	workers int
}

// Gap is a time of which nothing is known, in seconds.
type Gap struct {
	From float64 `json:"from"`
	To   float64 `json:"to"`
}

func (o *options) replay(ctx context.Context, h *history) (*Estimate, error) {
	if len(h.Hosts) == 0 {
		return o.conclude(h.hosts, h.notes...), nil
	}
	// The planner makes much garbage, and keeps little.
	defer debug.SetGCPercent(debug.SetGCPercent(600))
	length := h.points[len(h.points)-1].At
	r := &Replay{Start: h.start, Seconds: length.Seconds(), HostCount: len(h.Hosts), Gaps: []Gap{}, chart: newChart(plugin.PageFor(o.Out).Width, len(h.Hosts), length)}
	progress := newMeter(o.ErrOut, "Replaying")
	result, err := replay.Run(ctx, h.Site, h.points, func(span replay.Span) {
		progress.show(span.To.Seconds() / r.Seconds)
		r.add(span)
	})
	if progress.end(); err != nil {
		return nil, err
	}
	known := result.Known.Seconds()
	if known == 0 {
		return nil, errors.New("the history is one gap, so there is nothing to replay")
	}
	for i, seconds := range result.Asleep {
		h.hosts[i].AsleepShare, r.HostHoursAsleep = seconds/known, r.HostHoursAsleep+seconds/3600
	}
	r.workers = countWorkers(h.hosts)
	r.PerfectShare, r.OverloadedShare = result.Perfect/known/float64(r.workers), result.Overloaded.Seconds()/known
	r.Wakes, r.CyclesPerHostAndDay, r.Timeline = result.Wakes, float64(result.Wakes)/float64(r.HostCount)/(result.Known.Hours()/24), result.Timeline

	e := o.conclude(h.hosts, append(h.notes, "Pods are taken to move at once, and to run anywhere. Jobs that must finish first save less.")...)
	if e.Replay = r; h.start.IsZero() {
		e.Hosts = nil
	}
	slices.SortFunc(e.Hosts, func(a, b Host) int { return cmp.Compare(a.Name, b.Name) })
	if result.Known < 23*time.Hour {
		e.Verdict += fmt.Sprintf(" But %s of history, which begins with every host awake, says little of a year.", plugin.Span(result.Known))
	}
	return e, nil
}

func (r *Replay) add(span replay.Span) {
	if r.chart.add(span); !span.Gap {
		return
	}
	if n := len(r.Gaps); n == 0 || r.Gaps[n-1].To != span.From.Seconds() {
		r.Gaps = append(r.Gaps, Gap{From: span.From.Seconds()})
	}
	r.Gaps[len(r.Gaps)-1].To, r.GapSeconds = span.To.Seconds(), r.GapSeconds+(span.To-span.From).Seconds()
}

// meter shows on a terminal how far some work has come.
type meter struct {
	out     io.Writer
	what    string
	percent int
}

func newMeter(out io.Writer, what string) *meter {
	if !plugin.Redraws(out) {
		out = io.Discard
	}
	return &meter{out: out, what: what, percent: -1}
}

func (m *meter) show(share float64) {
	if percent := int(100 * share); percent != m.percent {
		m.percent = percent
		fmt.Fprintf(m.out, "\r%s: %d%%", m.what, percent)
	}
}

func (m *meter) end() { fmt.Fprint(m.out, "\r\x1b[K") }
