// Package limit says which PowerLimits hold, whom a ceiling lets wake (room.go), and whom it sheds (shed.go). It does no I/O.
package limit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/schedule"
)

const windowTime = "Mon 15:04 MST"

// Limit is a PowerLimit at one time.
type Limit struct {
	*infrav1.PowerLimit
	Holds, Ended bool
	// Why says in sentences why it holds, or why not.
	Why string
	// Again is when the mere passing of time may change that, or zero.
	Again time.Time
	// BadSelector and BadWindows say what cannot be read. The first selects no host, and the others are never open.
	BadSelector, BadWindows error
	// awaitsUPS is set if only its UPS keeps it from holding.
	awaitsUPS bool
	selector  labels.Selector
}

// Read assesses a PowerLimit.
func Read(object *infrav1.PowerLimit, now time.Time) *Limit {
	l := &Limit{PowerLimit: object}
	if l.selector, l.BadSelector = fleet.Selector(infrav1.PowerMachineSpec{HostSelector: object.Spec.HostSelector}); l.BadSelector != nil {
		l.selector = labels.Nothing()
	}
	var so, not []string
	trigger := func(isSo bool, change time.Time, sentence string) {
		if l.Again = sooner(l.Again, change); isSo {
			so = append(so, sentence)
		} else {
			not = append(not, sentence)
		}
	}
	when, signals := &object.Spec.When, SignalsOf(object)
	switch until := when.Until.Time; {
	case until.IsZero():
	case !now.Before(until):
		l.Ended, l.Why = true, fmt.Sprintf("It ended at %s, and can be deleted.", timestamp(until))
		return l
	default:
		trigger(true, until, fmt.Sprintf("It ends at %s.", timestamp(until)))
	}
	if len(when.Windows) > 0 {
		trigger(l.readWindows(now))
	}
	if when.Prometheus != nil {
		trigger(signals.Prometheus.describe("The query", "is not 0", "is 0", now))
	}
	if when.UPS != nil {
		others := len(not) == 0
		trigger(signals.UPS.describe("UPS "+when.UPS.Name, "is on battery", "is on mains", now))
		l.awaitsUPS = others && len(not) > 0
	}
	if l.Holds = len(not) == 0; !l.Holds {
		so = not
	}
	l.Why = cmp.Or(strings.Join(so, " "), "It holds until it is deleted.")
	return l
}

func (l *Limit) readWindows(now time.Time) (open bool, change time.Time, sentence string) {
	var schedules []infrav1.Schedule
	for _, window := range l.Spec.When.Windows {
		schedules = append(schedules, infrav1.Schedule{Start: window.Start, End: window.End, TimeZone: window.TimeZone})
	}
	var set schedule.Set
	set, l.BadWindows = schedule.Parse(schedules, field.NewPath("spec", "when", "windows"))
	change = set.NextChange(now)
	if windows := set.Open(now); len(windows) > 0 {
		last := slices.MaxFunc(windows, func(a, b schedule.Window) int { return a.Until.Compare(b.Until) })
		return true, change, fmt.Sprintf("A window is open until %s.", last.Until.Format(windowTime))
	}
	if change.IsZero() {
		return false, change, "None of its windows can be read."
	}
	return false, change, fmt.Sprintf("The next window opens %s.", change.Format(windowTime))
}

// IsFreeze tells a freeze from a ceiling.
func (l *Limit) IsFreeze() bool { return l.Spec.Sleep == infrav1.SleepForbidden }

// Selects reports whether the limit is about a host. One that is free for any Cluster counts for each.
func (l *Limit) Selects(host fleet.Host) bool {
	cluster := host.ClusterName()
	if claim := host.Claim(); claim != nil {
		cluster = cmp.Or(claim.ClusterName, cluster)
	}
	return (cluster == "" || cluster == l.Spec.ClusterName) && l.selector.Matches(labels.Set(host.Labels))
}

// Rule says what a limit asks for: "2 hosts and 600 W", or "no sleep".
func Rule(spec *infrav1.PowerLimitSpec) string {
	if spec.Sleep == infrav1.SleepForbidden {
		return "no sleep"
	}
	var parts []string
	if most := spec.MaxAwakeHosts; most != nil {
		parts = append(parts, countHosts(int(*most)))
	}
	if most := spec.MaxWatts; most != nil {
		parts = append(parts, fmt.Sprintf("%.9g W", most.AsApproximateFloat64()))
	}
	return strings.Join(parts, " and ")
}

// String is a sentence that names the limit, and says what it asks for.
func (l *Limit) String() string {
	switch {
	case l.IsFreeze():
		return fmt.Sprintf("PowerLimit %s forbids sleep.", l.Name)
	case l.Spec.When.UPS != nil:
		return fmt.Sprintf("PowerLimit %s allows %s, and no wake until its UPS has been back on mains for a while.", l.Name, Rule(&l.Spec))
	}
	return fmt.Sprintf("PowerLimit %s allows %s.", l.Name, Rule(&l.Spec))
}

// Set is the PowerLimits of a namespace, by name.
type Set []*Limit

// ReadAll assesses those that are not being deleted.
func ReadAll(objects []infrav1.PowerLimit, now time.Time) (all Set) {
	for i := range objects {
		if objects[i].DeletionTimestamp.IsZero() {
			all = append(all, Read(&objects[i], now))
		}
	}
	slices.SortFunc(all, func(a, b *Limit) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

func (s Set) where(keep func(*Limit) bool) (kept Set) {
	for _, l := range s {
		if keep(l) {
			kept = append(kept, l)
		}
	}
	return kept
}

// Of returns those of a Cluster.
func (s Set) Of(cluster string) Set {
	return s.where(func(l *Limit) bool { return l.Spec.ClusterName == cluster })
}

// Over returns those that select a host.
func (s Set) Over(host fleet.Host) Set {
	return s.where(func(l *Limit) bool { return l.Selects(host) })
}

// Ceilings returns those that hold.
func (s Set) Ceilings() Set { return s.where(func(l *Limit) bool { return l.Holds && !l.IsFreeze() }) }

// Freeze returns the first that holds over a host, or nil.
func (s Set) Freeze(host fleet.Host) *Limit {
	return s.first(func(l *Limit) bool { return l.Holds && l.IsFreeze() && l.Selects(host) })
}

// ExplainFreeze is Freeze as a sentence, or nothing.
func (s Set) ExplainFreeze(host fleet.Host) string {
	if freeze := s.Freeze(host); freeze != nil {
		return freeze.String()
	}
	return ""
}

// Shedder returns the ceiling that a host's record names, if that still holds over it, or nil.
func (s Set) Shedder(host fleet.Host) *Limit {
	return s.first(func(l *Limit) bool {
		return host.Shed() != nil && l.Name == host.Shed().Limit && l.Holds && !l.IsFreeze() && l.Selects(host)
	})
}

// AwaitingUPS returns a ceiling that would hold if its UPS were on battery, or nil.
func (s Set) AwaitingUPS() *Limit {
	return s.first(func(l *Limit) bool { return l.awaitsUPS && !l.IsFreeze() })
}

func (s Set) first(is func(*Limit) bool) *Limit {
	if i := slices.IndexFunc(s, is); i >= 0 {
		return s[i]
	}
	return nil
}

// Again returns when the mere passing of time may next change any, or zero.
func (s Set) Again() (next time.Time) {
	for _, l := range s {
		next = sooner(next, l.Again)
	}
	return next
}

// sooner takes a zero time for never.
func sooner(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func countHosts(n int) string {
	if n == 1 {
		return "1 host"
	}
	return fmt.Sprintf("%d hosts", n)
}
