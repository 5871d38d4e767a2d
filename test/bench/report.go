package main

import (
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"time"
)

// report is the figures of a run. A missed target is a figure, and no failure.
type report struct {
	rows  []string
	notes []string
}

func (r *report) add(figure, measured, target string, met bool) {
	verdict := "**missed**"
	if met {
		verdict = "met"
	}
	row := fmt.Sprintf("| %s | %s | %s | %s |", figure, measured, target, verdict)
	progress("%s", row)
	r.rows = append(r.rows, row)
}

func (r *report) latency(figure string, all samples) {
	r.add(figure, fmt.Sprintf("p95 %d ms, median %d ms", all.quantile(0.95).Milliseconds(), all.median().Milliseconds()),
		"p95 under 250 ms", all.quantile(0.95) < 250*time.Millisecond)
}

// ratio compares two figures, which format prints.
func (r *report) ratio(figure, format string, ours, base, limit float64) {
	r.add(figure, fmt.Sprintf("%.2f × ("+format+" against "+format+")", ours/base, ours, base), fmt.Sprintf("%.1f ×", limit), ours <= limit*base)
}

func (r *report) note(format string, args ...any) {
	progress(format, args...)
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

func (r *report) print(out io.Writer) {
	fmt.Fprintf(out, "%d processors, %s/%s, %s\n\n| Figure | Measured | Target | |\n|---|---|---|---|\n", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version())
	for _, row := range r.rows {
		fmt.Fprintln(out, row)
	}
	fmt.Fprintln(out)
	for _, note := range r.notes {
		fmt.Fprintln(out, "-", note)
	}
}

type samples []time.Duration

// quantile is by nearest rank.
func (s samples) quantile(q float64) time.Duration {
	return slices.Sorted(slices.Values(s))[int(math.Ceil(q*float64(len(s))))-1]
}

func (s samples) median() time.Duration { return s.quantile(0.5) }
