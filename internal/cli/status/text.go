package status

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mitchellh/go-wordwrap"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
)

// namesShown is how many objects are named before one message that they share.
const namesShown = 8

// layout is how a report is written for people.
type layout struct {
	palette plugin.Palette
	wide    bool
	// namespace is "" for all.
	namespace string
	// width is where sentences are wrapped, or 0.
	width int
}

func (l layout) text(r Report) string {
	var blocks []string
	if len(r.Pools) > 0 {
		blocks = append(blocks, table(l.palette, l.poolColumns(), r.Pools))
	}
	if len(r.Hosts) > 0 {
		blocks = append(blocks, table(l.palette, l.hostColumns(r), r.Hosts), l.wrap("", summary(r.Total)))
	} else {
		blocks = append(blocks, l.wrap("", "No hosts in "+plugin.Where(l.namespace)+". kubectl powerhost adopt prints those of a running cluster."))
	}
	blocks = append(blocks, l.section(plugin.Red, "Problems", r.Problems), l.limits(r), l.pendingPods(r), l.reasons(r), l.policies(r), l.section(plugin.Bold, "Notes", r.Notes))
	return strings.Join(slices.DeleteFunc(blocks, func(block string) bool { return block == "" }), "\n")
}

func (l layout) poolColumns() []column[Pool] {
	return []column[Pool]{
		{heading: "NAMESPACE", hidden: l.namespace != "", text: func(p Pool) string { return p.Namespace }},
		{heading: "POOL", text: func(p Pool) string { return p.Name }},
		{heading: "SCALING", text: func(p Pool) string { return string(p.Scaling) }},
		{heading: "MACHINES", text: func(p Pool) string { return fmt.Sprintf("%d/%d", p.Running, p.Replicas) }, colour: func(p Pool) plugin.Colour {
			if p.Running != int(p.Replicas) {
				return plugin.Yellow
			}
			return plugin.Plain
		}},
		{heading: "HOSTS", text: func(p Pool) string { return strconv.Itoa(p.Hosts) }},
		{heading: "AWAKE", text: func(p Pool) string { return strconv.Itoa(p.Awake) }},
		{heading: "ASLEEP", text: func(p Pool) string { return strconv.Itoa(p.Asleep) }},
		{heading: "POWER", text: func(p Pool) string { return p.Watts.describe(watts, p.Hosts) }},
		{heading: "SAVED", text: func(p Pool) string { return p.Saved.describe(wattHours, p.Hosts) }},
		{heading: "MIN", hidden: !l.wide, text: func(p Pool) string { return number(p.MinReplicas) }},
		{heading: "MAX", hidden: !l.wide, text: func(p Pool) string { return number(p.MaxReplicas) }},
		{heading: "CLUSTER", hidden: !l.wide, text: func(p Pool) string { return p.Cluster }},
	}
}

func (l layout) hostColumns(r Report) []column[Host] {
	allAuto := !slices.ContainsFunc(r.Hosts, func(h Host) bool { return h.Overridden || h.Mode != infrav1.ModeAuto })
	return []column[Host]{
		{heading: "NAMESPACE", hidden: l.namespace != "", text: func(h Host) string { return h.Namespace }},
		{heading: "HOST", text: func(h Host) string { return h.Name }, colour: func(h Host) plugin.Colour {
			if slices.ContainsFunc(r.Problems, func(p Remark) bool { return p.Kind == hostKind && p.Namespace == h.Namespace && p.Name == h.Name }) {
				return plugin.Red
			}
			return plugin.Plain
		}},
		{heading: "POOL", text: func(h Host) string { return h.Pool }},
		{heading: "STATE", text: func(h Host) string { return string(h.State) }, colour: stateColour},
		{heading: "FOR", text: func(h Host) string {
			if h.Since.IsZero() {
				return ""
			}
			return plugin.Span(r.Time.Sub(h.Since.Time))
		}},
		{heading: "MACHINE", text: func(h Host) string { return h.Machine }},
		{heading: "WAKE", text: func(h Host) string { return seconds(h.WakeSeconds) }},
		{heading: "POWER", text: func(h Host) string { return h.Watts.describe(watts) }},
		{heading: "SAVED", text: func(h Host) string { return h.Saved.describe(wattHours) }},
		{heading: "MODE", hidden: allAuto && !l.wide, text: func(h Host) string { return h.describeMode(r.Time.Time) }},
		{heading: "SHUTDOWN", hidden: !l.wide, text: func(h Host) string { return seconds(int64(h.SleepSeconds)) }},
		{heading: "SLEPT", hidden: !l.wide, text: func(h Host) string { return seconds(h.AsleepSeconds) }},
		{heading: "WAKES-BY", hidden: !l.wide, text: func(h Host) string { return string(h.WakeMethod) }},
		{heading: "SLEEPS-BY", hidden: !l.wide, text: func(h Host) string { return string(h.SleepMethod) }},
		{heading: "ADDRESS", hidden: !l.wide, text: func(h Host) string { return h.Address }},
		{heading: "KUBELET", hidden: !l.wide, text: func(h Host) string { return h.Kubelet }},
		{heading: "CLUSTER", hidden: !l.wide, text: func(h Host) string { return h.Cluster }},
	}
}

func stateColour(h Host) plugin.Colour {
	switch h.State {
	case infrav1.StateAwake:
		return plugin.Green
	case infrav1.StateAsleep:
		return plugin.Blue
	default:
		return plugin.Yellow
	}
}

func (h Host) describeMode(now time.Time) string {
	switch {
	case !h.Overridden:
		return string(h.Mode)
	case h.Until.IsZero():
		return fmt.Sprintf("%s (override, no end)", h.Mode)
	}
	return fmt.Sprintf("%s (override, %s left)", h.Mode, plugin.Span(h.Until.Sub(now)))
}

func summary(t Total) string {
	text := fmt.Sprintf("%s: %d awake, %d asleep", plugin.Count(t.Hosts, "host"), t.Awake, t.Asleep)
	if others := t.Hosts - t.Awake - t.Asleep; others > 0 {
		text += fmt.Sprintf(", %d in between or unknown", others)
	}
	if t.Watts != nil {
		text += ". Drawing " + t.Watts.describe(watts, t.Hosts)
	}
	if t.Saved == nil {
		return text + ". The energy saved is unknown: set spec.watts where no device measures it."
	}
	return text + ". Saved " + t.Saved.describe(wattHours, t.Hosts) + "."
}

// section lists remarks, each message once with all that it is about.
func (l layout) section(colour plugin.Colour, title string, remarks []Remark) string {
	if len(remarks) == 0 {
		return ""
	}
	var order []Remark
	names := map[Remark][]string{}
	for _, remark := range remarks {
		shared := Remark{Kind: remark.Kind, Message: remark.Message}
		if names[shared] == nil {
			order = append(order, shared)
		}
		name := remark.Name
		if remark.Kind != podKind {
			name = l.name(remark.Namespace, remark.Name)
		}
		names[shared] = append(names[shared], name)
	}
	text := l.palette.Paint(colour, title) + "\n"
	for _, shared := range order {
		all := names[shared]
		about := strings.Join(all, ", ")
		if len(all) > namesShown && !l.wide {
			about = fmt.Sprintf("%s and %d more", strings.Join(all[:namesShown], ", "), len(all)-namesShown)
		}
		if shared.Kind != hostKind && shared.Kind != podKind {
			about = shared.Kind + " " + about
		}
		text += l.wrap("  ", about+": "+shared.Message)
	}
	return text
}

func (l layout) policies(r Report) string {
	var text string
	for _, pool := range r.Pools {
		if pool.Policy == nil {
			continue
		}
		text += l.wrap("  ", "pool "+l.name(pool.Namespace, pool.Name)+": "+pool.describePolicy())
		age := ""
		if !pool.Policy.ReadTime.IsZero() {
			age = fmt.Sprintf(" (%s ago)", plugin.Span(r.Time.Sub(pool.Policy.ReadTime.Time)))
		}
		for _, reading := range pool.Policy.Readings {
			text += l.wrap("    ", "- "+reading.Message+age)
		}
	}
	if text == "" {
		return ""
	}
	return l.palette.Paint(plugin.Bold, "Policy") + "\n" + text
}

func (p Pool) describePolicy() string {
	wants := "Wants"
	if p.Action == infrav1.PolicyRecommend {
		wants = "Only recommends"
	}
	return fmt.Sprintf("%s %s. %s", wants, plugin.Count(int(p.Policy.Replicas), "replica"), p.Policy.Decision)
}

func (l layout) name(namespace, name string) string {
	if l.namespace == "" {
		return namespace + "/" + name
	}
	return name
}

// wrap writes a sentence safely, with its further lines set in.
func (l layout) wrap(indent, sentence string) string {
	sentence = plugin.Line(sentence)
	if room := l.width - len(indent) - 2; room > 0 {
		sentence = strings.ReplaceAll(wordwrap.WrapString(sentence, uint(room)), "\n", "\n  "+indent)
	}
	return indent + sentence + "\n"
}

func seconds(n int64) string {
	if n == 0 {
		return ""
	}
	return plugin.Span(time.Duration(n) * time.Second)
}

func number(n *int32) string {
	if n == nil {
		return ""
	}
	return strconv.Itoa(int(*n))
}
