package estimate

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
)

func (e *Estimate) text(page plugin.Page) string {
	var reasons []string
	for _, host := range e.Hosts {
		if host.Why != "" {
			reasons = append(reasons, host.Name+": "+host.Why+" "+host.Remedy)
		}
	}
	colour := plugin.Yellow
	if e.WorthIt {
		colour = plugin.Green
	}
	saving := fmt.Sprintf("That saves %s W on average, or %s kWh and %s in money a year.", e.Watts, e.KilowattHoursPerYear, e.MoneyPerYear)
	summary := page.Wrap("", e.summary()) + page.Wrap("", saving) + page.Paint(colour, strings.TrimSuffix(page.Wrap("", e.Verdict), "\n")) + "\n"
	return plugin.Blocks(e.drawing(page), e.table(page), page.Section("Why hosts stay on", reasons), summary, page.Section("Gaps", e.gaps()), page.Section("Notes", e.Notes))
}

func (f Figure) String() string {
	text := strconv.FormatFloat(f.Value, 'f', 0, 64)
	if f.Value < 10 {
		text = strconv.FormatFloat(f.Value, 'g', 2, 64)
	}
	if f.Guessed && f.Value != 0 {
		return "~" + text
	}
	return text
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

func (e *Estimate) table(page plugin.Page) string {
	if len(e.Hosts) == 0 {
		return ""
	}
	return plugin.Table(page.Palette, []plugin.Column[Host]{
		{Heading: "NODE", Text: func(h Host) string { return h.Name }},
		{Heading: "IDLE", Text: func(h Host) string { return h.IdleWatts.String() + " W" }},
		{Heading: "ASLEEP", Hidden: e.Replay == nil, Text: func(h Host) string { return percent(h.AsleepShare) }},
		{Heading: "WOULD", Hidden: e.Replay != nil, Text: func(h Host) string {
			if h.AsleepShare > 0 {
				return "sleep"
			}
			return "stay on"
		}},
	}, e.Hosts)
}

func (e *Estimate) summary() string {
	r := e.Replay
	if r == nil {
		workers := countWorkers(e.Hosts)
		return fmt.Sprintf("%.0f of %s could sleep.", e.AsleepShare*float64(workers), plugin.Count(workers, "worker"))
	}
	return fmt.Sprintf("Over %s, %s would have slept %s of the time, where %s is the most possible. Each would have woken %.1f times a day, and too few would have been Ready %.2f%% of the time.",
		span(r.Seconds-r.GapSeconds), plugin.Count(r.workers, "host"), percent(e.AsleepShare), percent(r.PerfectShare), r.CyclesPerHostAndDay, 100*r.OverloadedShare)
}

func span(seconds float64) string {
	if days := seconds / (24 * 3600); days >= 2 {
		return strconv.FormatFloat(math.Round(10*days)/10, 'f', -1, 64) + " days"
	}
	return plugin.Span(time.Duration(seconds) * time.Second)
}

// when names a second of the history.
func (r *Replay) when(seconds float64) string {
	if r.Start.IsZero() {
		return fmt.Sprintf("second %.0f", seconds)
	}
	return r.Start.Add(time.Duration(seconds) * time.Second).Format("2006-01-02 15:04 MST")
}

func (e *Estimate) drawing(page plugin.Page) string {
	switch r := e.Replay; {
	case r == nil:
		return ""
	case r.Start.IsZero():
		return r.chart.draw(page.Palette, "start", span(r.Seconds))
	default:
		return r.chart.draw(page.Palette, r.when(0), r.when(r.Seconds))
	}
}

func (e *Estimate) gaps() []string {
	r := e.Replay
	if r == nil || len(r.Gaps) == 0 {
		return nil
	}
	var each []string
	for _, gap := range r.Gaps {
		each = append(each, span(gap.To-gap.From)+" from "+r.when(gap.From))
	}
	return []string{fmt.Sprintf("The history has %s, of %s in all (%.1f%%), which no figure counts: %s.",
		plugin.Count(len(r.Gaps), "gap"), span(r.GapSeconds), 100*r.GapSeconds/r.Seconds, plugin.Some(each, 5))}
}
