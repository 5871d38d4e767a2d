package status

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
)

// namesShown is how many objects are named before one message that they share.
const namesShown = 8

// layout is how a report is written for people.
type layout struct {
	plugin.Page
	wide bool
	// namespace is "" for all.
	namespace string
}

func (l layout) text(r Report) string {
	var blocks []string
	if len(r.Pools) > 0 {
		blocks = append(blocks, plugin.Table(l.Palette, l.poolColumns(), r.Pools))
	}
	if len(r.Hosts) > 0 {
		blocks = append(blocks, plugin.Table(l.Palette, l.hostColumns(r), r.Hosts), l.Wrap("", summary(r.Total)))
	} else {
		blocks = append(blocks, l.Wrap("", "No hosts in "+plugin.Where(l.namespace)+". kubectl powerhost adopt prints those of a running cluster."))
	}
	blocks = append(blocks, l.section(plugin.Red, "Problems", r.Problems), l.limits(r), l.pendingPods(r), l.reasons(r), l.policies(r), l.section(plugin.Bold, "Notes", r.Notes))
	return plugin.Blocks(blocks...)
}

func (l layout) poolColumns() []plugin.Column[Pool] {
	return []plugin.Column[Pool]{
		{Heading: "NAMESPACE", Hidden: l.namespace != "", Text: func(p Pool) string { return p.Namespace }},
		{Heading: "POOL", Text: func(p Pool) string { return p.Name }},
		{Heading: "SCALING", Text: func(p Pool) string { return string(p.Scaling) }},
		{Heading: "MACHINES", Text: func(p Pool) string { return fmt.Sprintf("%d/%d", p.Running, p.Replicas) }, Colour: func(p Pool) plugin.Colour {
			if p.Running != int(p.Replicas) {
				return plugin.Yellow
			}
			return plugin.Plain
		}},
		{Heading: "HOSTS", Text: func(p Pool) string { return strconv.Itoa(p.Hosts) }},
		{Heading: "AWAKE", Text: func(p Pool) string { return strconv.Itoa(p.Awake) }},
		{Heading: "ASLEEP", Text: func(p Pool) string { return strconv.Itoa(p.Asleep) }},
		{Heading: "POWER", Text: func(p Pool) string { return p.Watts.describe(watts, p.Hosts) }},
		{Heading: "SAVED", Text: func(p Pool) string { return p.Saved.describe(wattHours, p.Hosts) }},
		{Heading: "MIN", Hidden: !l.wide, Text: func(p Pool) string { return number(p.MinReplicas) }},
		{Heading: "MAX", Hidden: !l.wide, Text: func(p Pool) string { return number(p.MaxReplicas) }},
		{Heading: "CLUSTER", Hidden: !l.wide, Text: func(p Pool) string { return p.Cluster }},
	}
}

func (l layout) hostColumns(r Report) []plugin.Column[Host] {
	allAuto := !slices.ContainsFunc(r.Hosts, func(h Host) bool { return h.Overridden || h.Mode != infrav1.ModeAuto })
	return []plugin.Column[Host]{
		{Heading: "NAMESPACE", Hidden: l.namespace != "", Text: func(h Host) string { return h.Namespace }},
		{Heading: "HOST", Text: func(h Host) string { return h.Name }, Colour: func(h Host) plugin.Colour {
			if slices.ContainsFunc(r.Problems, func(p Remark) bool { return p.Kind == hostKind && p.Namespace == h.Namespace && p.Name == h.Name }) {
				return plugin.Red
			}
			return plugin.Plain
		}},
		{Heading: "POOL", Text: func(h Host) string { return h.Pool }},
		{Heading: "STATE", Text: func(h Host) string { return string(h.State) }, Colour: stateColour},
		{Heading: "FOR", Text: func(h Host) string {
			if h.Since.IsZero() {
				return ""
			}
			return plugin.Span(r.Time.Sub(h.Since.Time))
		}},
		{Heading: "MACHINE", Text: func(h Host) string { return h.Machine }},
		{Heading: "WAKE", Text: func(h Host) string { return seconds(h.WakeSeconds) }},
		{Heading: "POWER", Text: func(h Host) string { return h.Watts.describe(watts) }},
		{Heading: "SAVED", Text: func(h Host) string { return h.Saved.describe(wattHours) }},
		{Heading: "MODE", Hidden: allAuto && !l.wide, Text: func(h Host) string { return h.describeMode(r.Time.Time) }},
		{Heading: "SHUTDOWN", Hidden: !l.wide, Text: func(h Host) string { return seconds(int64(h.SleepSeconds)) }},
		{Heading: "SLEPT", Hidden: !l.wide, Text: func(h Host) string { return seconds(h.AsleepSeconds) }},
		{Heading: "WAKES-BY", Hidden: !l.wide, Text: func(h Host) string { return string(h.WakeMethod) }},
		{Heading: "SLEEPS-BY", Hidden: !l.wide, Text: func(h Host) string { return string(h.SleepMethod) }},
		{Heading: "ADDRESS", Hidden: !l.wide, Text: func(h Host) string { return h.Address }},
		{Heading: "KUBELET", Hidden: !l.wide, Text: func(h Host) string { return h.Kubelet }},
		{Heading: "CLUSTER", Hidden: !l.wide, Text: func(h Host) string { return h.Cluster }},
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
	text := l.Paint(colour, title) + "\n"
	for _, shared := range order {
		all := names[shared]
		about := plugin.Some(all, namesShown)
		if l.wide {
			about = strings.Join(all, ", ")
		}
		if shared.Kind != hostKind && shared.Kind != podKind {
			about = shared.Kind + " " + about
		}
		text += l.Wrap("  ", about+": "+shared.Message)
	}
	return text
}

func (l layout) policies(r Report) string {
	var text string
	for _, pool := range r.Pools {
		if pool.Policy == nil {
			continue
		}
		text += l.Wrap("  ", "pool "+l.name(pool.Namespace, pool.Name)+": "+pool.describePolicy())
		age := ""
		if !pool.Policy.ReadTime.IsZero() {
			age = fmt.Sprintf(" (%s ago)", plugin.Span(r.Time.Sub(pool.Policy.ReadTime.Time)))
		}
		for _, reading := range pool.Policy.Readings {
			text += l.Wrap("    ", "- "+reading.Message+age)
		}
	}
	if text == "" {
		return ""
	}
	return l.Paint(plugin.Bold, "Policy") + "\n" + text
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
