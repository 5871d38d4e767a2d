package doctor

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
)

// report is the command's output.
type report struct {
	// Namespace is empty for all of them.
	Namespace string    `json:"namespace,omitempty"`
	Checks    []outcome `json:"checks"`
	// Findings are in the order of their severity, and then of the checks.
	Findings []finding `json:"findings"`

	// blind is set if the hosts could not be read, and most checks did not run.
	blind bool
}

type outcome struct {
	Name   string   `json:"name"`
	Result severity `json:"result"`
}

func (r *report) add(check string, findings []finding) {
	result := passed
	// Pools and clusters share autoscalers and Nodes, and so their faults.
	for _, f := range appendNew(nil, findings...) {
		f.Check = check
		r.Findings = append(r.Findings, f)
		if f.Severity.rank() > result.rank() {
			result = f.Severity
		}
	}
	r.Checks = append(r.Checks, outcome{Name: check, Result: result})
}

// with names the checks that have this result.
func (r *report) with(result severity) []string {
	var names []string
	for _, c := range r.Checks {
		if c.Result == result {
			names = append(names, c.Name)
		}
	}
	return names
}

// verdict returns why the command fails, or nil.
func (r *report) verdict(strict bool) error {
	doubts := append(r.with(warning), r.with(unchecked)...)
	switch faults := r.with(failed); {
	case len(faults) > 0:
		return fmt.Errorf("%s failed: %s", plugin.Count(len(faults), "check"), strings.Join(faults, ", "))
	case r.blind:
		return errors.New("the hosts could not be read, so most checks did not run")
	case strict && len(doubts) > 0:
		return fmt.Errorf("%s did not pass, and --strict is set: %s", plugin.Count(len(doubts), "check"), strings.Join(doubts, ", "))
	}
	return nil
}

// paragraph is the findings that say the same: one missing Secret is one fault, however many hosts name it.
type paragraph struct {
	finding
	checks, objects []string
}

func (r *report) paragraphs() []paragraph {
	var all []paragraph
	for _, f := range r.Findings {
		text := f
		text.Check, text.Object = "", object{}
		i := slices.IndexFunc(all, func(p paragraph) bool { return p.finding == text })
		if i < 0 {
			i, all = len(all), append(all, paragraph{finding: text})
		}
		all[i].checks = appendNew(all[i].checks, f.Check)
		all[i].objects = appendNew(all[i].objects, f.Object.String())
	}
	return all
}

var colours = map[severity]plugin.Colour{passed: plugin.Green, unchecked: plugin.Blue, warning: plugin.Yellow, failed: plugin.Red}

func (r *report) print(out io.Writer, palette plugin.Palette) error {
	var text strings.Builder
	row := func(label string, colour plugin.Colour, rest string) {
		fmt.Fprintf(&text, "%s%s\n", palette.Paint(colour, fmt.Sprintf("%-11s", label)), rest)
	}
	for _, p := range r.paragraphs() {
		row(string(p.Severity), colours[p.Severity], palette.Paint(plugin.Bold, strings.Join(p.checks, ", "))+": "+plugin.Line(some(p.objects)))
		row("  Cause", plugin.Faint, plugin.Line(p.Cause))
		row("  Remedy", plugin.Faint, plugin.Line(p.Remedy))
		if p.Command != "" {
			row("  Run", plugin.Faint, plugin.Line(p.Command))
		}
		text.WriteString("\n")
	}
	where := "all namespaces"
	if r.Namespace != "" {
		where = "namespace " + plugin.Line(r.Namespace)
	}
	fmt.Fprintf(&text, "%d of %d checks passed in %s.\n", len(r.with(passed)), len(r.Checks), where)
	for _, result := range []severity{failed, warning, unchecked} {
		if names := r.with(result); len(names) > 0 {
			row(string(result), colours[result], strings.Join(names, ", "))
		}
	}
	_, err := io.WriteString(out, text.String())
	return err
}
