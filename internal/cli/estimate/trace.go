package estimate

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/sheet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/replay"
)

const (
	secondsColumn, demandColumn = "seconds", "demand"
	// mostDemand tells an overload from a column of percents or of cores.
	mostDemand = 2
	// A trace is regular if two thirds of its steps are alike, and those are fewestRegular or more. A step of gapSteps times that is then a gap.
	fewestRegular, gapSteps = 8, 3
)

// traceHost is the size of each host of a trace.
var traceHost = replay.Amounts{Size: placement.Size{CPU: 16000, Memory: 64 << 30}}

var traceLayout = &sheet.Layout{
	Noun: "row", Columns: []sheet.Column{{Name: secondsColumn}, {Name: demandColumn}},
	Lacks: func(t *sheet.Table) []string {
		if t.Has(secondsColumn) && t.Has(demandColumn) {
			return nil
		}
		return []string{"the header needs both seconds and demand"}
	},
	Resembles: func(r sheet.Row) bool {
		return slices.ContainsFunc(sheet.Notations, func(n sheet.Notation) bool {
			_, timed := n.Read(r.Cell(secondsColumn))
			_, known := readDemand(n, r.Cell(demandColumn))
			return timed && known
		})
	},
}

func (o *options) readTrace(context.Context) (*history, error) {
	source, text, err := sheet.Read(o.trace, o.In)
	if err != nil {
		return nil, err
	}
	h := &history{}
	for i := range o.hosts {
		host := Host{Name: fmt.Sprintf("host-%04d", i), IdleWatts: o.wattsOf(traceHost.Resources()), worker: true}
		h.hosts, h.Hosts = append(h.hosts, host), append(h.Hosts, &replay.Host{Name: host.Name, Amounts: traceHost, Watts: host.IdleWatts.Value})
	}
	var report sheet.Report
	h.points, h.notes = withGaps(parseTrace(text, float64(int64(o.hosts)*traceHost.Usable().CPU), &report))
	for _, note := range report.Notes {
		fmt.Fprintln(o.ErrOut, "note:", note)
	}
	return h, report.Err("nothing was replayed from " + source)
}

// reading is a trace in one notation.
type reading struct {
	sheet.Notation
	points []replay.Point
	first  float64
	// fault is that of the first row that has one, which is on faultLine.
	fault     string
	faultLine int
}

// parseTrace reads the file in each notation, and takes the one in which it is a trace. A demand of 1 is full millicores.
func parseTrace(text string, full float64, report *sheet.Report) []replay.Point {
	table := traceLayout.Find(text)
	if table == nil {
		report.Fault(1, "found no header; start the file with the row seconds,demand")
		return nil
	}
	point, comma := &reading{Notation: sheet.Notations[0]}, &reading{Notation: sheet.Notations[1]}
	var differ sheet.Row
	for row := range table.Rows(report) {
		point.add(row, full)
		comma.add(row, full)
		if n := len(point.points) - 1; differ.Line == 0 && point.fault+comma.fault == "" && point.points[n] != comma.points[n] {
			differ = row
		}
	}
	best := point
	if point.fault != "" && (comma.fault == "" || comma.faultLine > point.faultLine) {
		best = comma
	}
	switch {
	case best.fault != "":
		report.Fault(best.faultLine, "%s", best.fault)
	case point.fault+comma.fault == "" && differ.Line != 0:
		report.Fault(differ.Line, "seconds %s could have a decimal mark or a separator of thousands; write whole seconds, with neither", sheet.Quote(differ.Cell(secondsColumn)))
	case len(best.points) == 1 && !report.Faulty():
		report.Fault(table.Line, "one row follows the header; add one for the time at which the trace ends")
	}
	return best.points
}

func (r *reading) add(row sheet.Row, full float64) {
	if r.fault != "" {
		return
	}
	seconds, timed := r.Read(row.Cell(secondsColumn))
	demand, known := readDemand(r.Notation, row.Cell(demandColumn))
	if len(r.points) == 0 {
		r.first = seconds
	}
	point := replay.Point{At: time.Duration(math.Round((seconds-r.first)*1000)) * time.Millisecond, Gap: !known}
	point.Demand.CPU = int64(math.Round(demand * full))
	switch cell := row.Cell(demandColumn); {
	case !timed:
		r.fault = fmt.Sprintf("seconds %s is not a number such as 3600", sheet.Quote(row.Cell(secondsColumn)))
	case seconds-r.first > longest.Seconds():
		r.fault = fmt.Sprintf("seconds %s is more than two years after the first row; check that the column has seconds", sheet.Quote(row.Cell(secondsColumn)))
	case len(r.points) > 0 && point.At <= r.points[len(r.points)-1].At:
		r.fault = fmt.Sprintf("seconds %s is not later than the row above; sort the rows, and keep one for each time", sheet.Quote(row.Cell(secondsColumn)))
	case !known && !slices.Contains([]string{"", "nan", "null", "na"}, strings.ToLower(cell)):
		r.fault = fmt.Sprintf("demand %s is not a number such as 0.45; leave the cell empty if it is not known", sheet.Quote(cell))
	case demand < 0 || demand > mostDemand:
		r.fault = fmt.Sprintf("demand %s is not from 0 to %d; divide the column by what fills all hosts to 75%%", sheet.Quote(cell), mostDemand)
	}
	r.points, r.faultLine = append(r.points, point), row.Line
}

func readDemand(notation sheet.Notation, text string) (float64, bool) {
	text, percent := strings.CutSuffix(text, "%")
	demand, known := notation.Read(sheet.Trim(text))
	if percent {
		demand /= 100
	}
	return demand, known
}

// withGaps marks the rows that a regular trace lacks. Any other has a row only for each change, and gets a note if that could hide a gap.
func withGaps(points []replay.Point) (marked []replay.Point, notes []string) {
	if len(points) < 2 {
		return points, nil
	}
	var steps []time.Duration
	for i := range points[1:] {
		steps = append(steps, points[i+1].At-points[i].At)
	}
	usual, alike := slices.Sorted(slices.Values(steps))[(len(steps)-1)/2], 0
	for _, step := range steps {
		if (step - usual).Abs() <= usual/10 {
			alike++
		}
	}
	regular := alike >= fewestRegular && 3*alike >= 2*len(steps)
	var held []string
	for i, step := range steps {
		switch marked = append(marked, points[i]); {
		case step < gapSteps*usual, points[i].Gap:
		case regular:
			marked = append(marked, replay.Point{At: points[i].At + usual, Gap: true})
		default:
			held = append(held, fmt.Sprintf("%s from second %.0f", span(step.Seconds()), points[i].At.Seconds()))
		}
	}
	if len(held) > 0 {
		notes = []string{"The rows are not evenly spaced, so a demand is taken to hold for " + plugin.Some(held, 3) + ". If nothing is known of such a time, start it with a row whose demand is empty."}
	}
	return append(marked, points[len(steps)]), notes
}
