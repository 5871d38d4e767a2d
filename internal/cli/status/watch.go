package status

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
)

// display shows one report after another.
type display interface {
	show(Report) error
	// lost says that the cluster could not be read.
	lost(error)
}

// screen redraws a terminal.
type screen struct {
	out    io.Writer
	layout layout
	size   func() (width, height int)
	last   Report
}

func (s *screen) show(r Report) error {
	s.last = r
	return s.draw(s.layout.Paint(plugin.Faint, r.Time.Format(time.TimeOnly)+"  Ctrl-C ends this."))
}

func (s *screen) lost(err error) {
	_ = s.draw(s.layout.Paint(plugin.Red, fmt.Sprintf("As of %s. Trying again after: %s", s.last.Time.Format(time.TimeOnly), plugin.Line(err.Error()))))
}

func (s *screen) draw(heading string) error {
	const (
		home, eraseLine, eraseBelow = "\x1b[H", "\x1b[K", "\x1b[J"
		// A row that wrapped would push the top off the screen.
		wrapOff, wrapOn = "\x1b[?7l", "\x1b[?7h"
	)
	var height int
	s.layout.Width, height = s.size()
	lines := slices.Collect(strings.Lines(heading + "\n\n" + s.layout.text(s.last)))
	if room := height - 2; room > 0 && len(lines) > room+1 {
		lines = append(lines[:room], fmt.Sprintf("... and %d more lines, with %s. Name hosts, or use --selector.\n",
			len(lines)-room, plugin.Count(len(s.last.Problems), "problem")))
	}
	_, err := io.WriteString(s.out, home+wrapOff+eraseLine+strings.Join(lines, eraseLine)+wrapOn+eraseBelow)
	return err
}

// log appends to a pipe or a file: the first report whole, and then what changes.
type log struct {
	out, errOut io.Writer
	format      plugin.Format
	layout      layout

	begun   bool
	known   []fact
	failure string
}

// fact is a line about something. The passing of time alone changes none.
type fact struct {
	subject, text string
	// gone is what to say when nothing takes its place.
	gone string
}

func (l *log) show(r Report) error {
	if l.failure != "" {
		l.failure = ""
		fmt.Fprintln(l.errOut, "The cluster answers again.")
	}
	known, facts, begun := l.known, l.layout.facts(r), l.begun
	l.known, l.begun = facts, true
	switch {
	case begun && slices.Equal(known, facts):
		return nil
	case begun && l.format == plugin.YAML:
		fmt.Fprintln(l.out, "---")
		fallthrough
	case !begun, l.format.Structured():
		return l.layout.write(l.out, l.format, r)
	}

	var news strings.Builder
	say := func(subject, text string) {
		fmt.Fprintf(&news, "%s  %s\n", r.Time.Format(time.TimeOnly), plugin.Line(subject+": "+text))
	}
	for _, f := range known {
		if f.gone != "" && !slices.ContainsFunc(facts, func(other fact) bool { return other.subject == f.subject && other.gone == f.gone }) {
			say(f.subject, f.gone)
		}
	}
	for _, f := range facts {
		if !slices.Contains(known, f) {
			say(f.subject, f.text)
		}
	}
	_, err := io.WriteString(l.out, news.String())
	return err
}

func (l *log) lost(err error) {
	if failure := plugin.Line(err.Error()); failure != l.failure {
		l.failure = failure
		fmt.Fprintln(l.errOut, "Cannot read the cluster, and will try again:", failure)
	}
}

func (l layout) facts(r Report) []fact {
	var facts []fact
	for _, pool := range r.Pools {
		subject := poolKind + " " + l.name(pool.Namespace, pool.Name)
		facts = append(facts, fact{subject, fmt.Sprintf("%d/%d Machines running, %d of %d hosts awake", pool.Running, pool.Replicas, pool.Awake, pool.Hosts), "gone"})
		if pool.Policy != nil {
			facts = append(facts, fact{subject: subject, text: pool.describePolicy()})
			for _, reading := range pool.Policy.Readings {
				facts = append(facts, fact{subject: subject, text: reading.Message})
			}
		}
	}
	for _, host := range r.Hosts {
		text := fmt.Sprintf("%s, Machine %s, mode %s", host.State, cmp.Or(host.Machine, "none"), host.Mode)
		if !host.Until.IsZero() {
			text += " until " + host.Until.UTC().Format(time.RFC3339)
		}
		if host.Watts != nil {
			text += ", " + host.Watts.describe(watts)
		}
		facts = append(facts, fact{hostKind + " " + l.name(host.Namespace, host.Name), text, "gone"})
	}
	for _, host := range r.Hosts {
		if host.Intent != "" {
			facts = append(facts, fact{subject: hostKind + " " + l.name(host.Namespace, host.Name), text: host.describeIntent(r) + host.Why})
		}
	}
	for _, row := range r.Limits {
		facts = append(facts, fact{limitKind + " " + l.name(row.Namespace, row.Name), row.describe(), "gone"})
	}
	for _, plan := range r.Plans {
		for _, pod := range plan.PendingPods {
			facts = append(facts, fact{podKind + " " + pod.Pod, "Pending. " + pod.Message, "no longer pending"})
		}
	}
	for _, problem := range r.Problems {
		facts = append(facts, fact{
			problem.Kind + " " + l.name(problem.Namespace, problem.Name), "Problem: " + problem.Message,
			"No longer a problem: " + cmp.Or(problem.Reason, problem.Message),
		})
	}
	for _, note := range r.Notes {
		facts = append(facts, fact{subject: note.Kind + " " + l.name(note.Namespace, note.Name), text: note.Message})
	}
	return facts
}
