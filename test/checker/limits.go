package checker

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/schedule"
)

// upsNotice is how long an attentive manager may take to learn that a UPS is on battery.
const upsNotice = 5 * time.Second

// powerLimit is one generation of a PowerLimit.
type powerLimit struct {
	*infrav1.PowerLimit
	since    time.Time
	selector labels.Selector
	windows  schedule.Set
	signals  struct{ UPS, Prometheus signal }
	held     spans
	// neglected is since when it has been exceeded with nothing done or said, or zero.
	neglected time.Time
}

// signal is the provider's word on a UPS or a query.
type signal struct {
	Raised  bool
	Release time.Time
}

func (s signal) holds(now time.Time) bool { return s.Raised || now.Before(s.Release) }

// SetOnBattery says whether every UPS would say so, if it were asked.
func (c *Checker) SetOnBattery(so bool, at time.Time) {
	c.set(&c.onBattery, "the UPS says that it is on battery", so, at)
}

func (c *Checker) storeLimit(object *infrav1.PowerLimit, ch Change) {
	all := c.world.limits
	i := slices.IndexFunc(all, func(l *powerLimit) bool { return l.Name == object.Name })
	if i >= 0 && (ch.Deleted || all[i].Generation != object.Generation) {
		all, i = slices.Delete(all, i, i+1), -1
		c.notes = appendNote(c.notes, ch.At, flag{"PowerLimit " + object.Name + " holds", false})
	}
	if i < 0 && !ch.Deleted {
		l := &powerLimit{since: ch.At}
		l.selector, _ = metav1.LabelSelectorAsSelector(cmp.Or(object.Spec.HostSelector, &metav1.LabelSelector{}))
		var schedules []infrav1.Schedule
		for _, window := range object.Spec.When.Windows {
			schedules = append(schedules, infrav1.Schedule{Start: window.Start, End: window.End, TimeZone: window.TimeZone})
		}
		l.windows, _ = schedule.Parse(schedules, field.NewPath("windows"))
		all, i = append(all, l), len(all)
	}
	if c.world.limits = all; i >= 0 {
		all[i].PowerLimit, all[i].signals.UPS, all[i].signals.Prometheus = object, signal{}, signal{}
		_ = json.Unmarshal([]byte(object.Annotations[infrav1.SignalsAnnotation]), &all[i].signals)
	}
	c.reviewAll(ch.At)
}

func (c *Checker) holds(l *powerLimit, now time.Time) bool {
	when := &l.Spec.When
	holds := (when.Until.IsZero() || now.Before(when.Until.Time)) && (len(when.Windows) == 0 || len(l.windows.Open(now)) > 0) &&
		(when.UPS == nil || l.signals.UPS.holds(now)) && (when.Prometheus == nil || l.signals.Prometheus.holds(now))
	if holds != l.held.isOpen() {
		l.held.set(holds, now)
		c.notes = appendNote(c.notes, now, flag{"PowerLimit " + l.Name + " holds", holds})
	}
	return holds
}

func (l *powerLimit) isCeiling() bool { return l.Spec.Sleep == "" }

func (l *powerLimit) selects(h *Host) bool {
	return h.host != nil && l.selector != nil && l.selector.Matches(labels.Set(h.host.Labels)) && slices.Contains([]string{"", l.Spec.ClusterName}, h.clusterName())
}

func (c *Checker) assessLimits(h *Host, now time.Time) (f facts) {
	for _, l := range c.world.limits {
		if !c.holds(l, now) || !l.selects(h) {
			continue
		}
		f |= frozen.when(!l.isCeiling()) | underCeiling.when(l.isCeiling())
		if note := h.record.Shed; note != nil && note.Limit == l.Name && l.isCeiling() {
			f |= shed | shedOverdue.when(l.Spec.DrainTimeoutSeconds > 0 && now.Sub(note.Since.Time) >= l.Spec.DrainTimeout())
		}
	}
	f |= mayBeFrozen.when(f&(frozen|shed) == frozen|shed && h.record.Shed.Obstacle != "")
	return f &^ frozen.when(f&shed != 0)
}

// exceeded reports whether some of a ceiling's hosts are more than it allows. Only declared watts count.
func (c *Checker) exceeded(l *powerLimit, counts func(*Host) bool) bool {
	var hosts int32
	var milliwatts int64
	for _, h := range c.hosts {
		if l.selects(h) && h.standing&duplicate == 0 && counts(h) {
			if hosts++; h.host.Spec.Watts.Peak != nil {
				milliwatts += h.host.Spec.Watts.Peak.MilliValue()
			}
		}
	}
	return (l.Spec.MaxAwakeHosts != nil && hosts > *l.Spec.MaxAwakeHosts) || (l.Spec.MaxWatts != nil && milliwatts > l.Spec.MaxWatts.MilliValue())
}

// checkRoom judges the record of a wake. Wakes are counted one by one, so each must know of all that began before it.
func (c *Checker) checkRoom(h *Host, now time.Time) {
	c.checkWakeUnder(h, "its wake began", c.cachedAfter(now), now, func(other *Host) bool {
		return other.standing&saidWaking != 0 || other.times(saidRunning).cover(c.readAfter(now), now)
	})
}

// checkSignal judges a signal, which may be the repetition of one that had room.
func (c *Checker) checkSignal(h *Host, a act) {
	const deed = "it was sent a wake signal"
	heard := a.at.Add(-c.options.Recall)
	if !a.state.sleeps() || !c.attentiveSince(a.at).Before(heard) {
		return
	}
	long := a.at.Add(-c.options.Patience)
	c.checkWakeUnder(h, deed, heard, a.at, func(other *Host) bool {
		return other.times(saidRunning).cover(long, a.at) && c.attentiveSince(a.at).Before(long)
	})
	// The provider's word is not taken for it.
	noticed := heard.Add(-upsNotice)
	for _, l := range c.world.limits {
		if when := &l.Spec.When; l.isCeiling() && l.selects(h) && when.UPS != nil && when.Until.IsZero() && len(when.Windows) == 0 && when.Prometheus == nil &&
			l.since.Before(noticed) && c.onBattery.cover(noticed, a.at) && !h.ever(notInCharge, noticed, a.at) {
			c.broke(h, KeepsLimits, deed, "its UPS was on battery", a.at)
		}
	}
}

func (c *Checker) checkWakeUnder(h *Host, deed string, known, now time.Time, counts func(*Host) bool) {
	for _, l := range c.world.limits {
		if !l.isCeiling() || !l.selects(h) || !l.held.cover(known, now.Add(time.Nanosecond)) || c.doubts(known, now) {
			continue
		}
		c.counts.WakesUnderCeiling++
		if l.Spec.When.UPS != nil || c.exceeded(l, func(other *Host) bool { return other == h || counts(other) }) {
			c.broke(h, KeepsLimits, deed, "PowerLimit "+l.Name+" had no room", now)
		}
	}
}

// checkShed judges a new note: its ceiling must have been exceeded, and not by hosts that have long been going.
func (c *Checker) checkShed(h *Host, after *infrav1.PowerHostRecordSpec, now time.Time) {
	if after.Shed == nil || h.record.Shed != nil {
		return
	}
	c.counts.Sheds++
	read := c.readAfter(now)
	i := slices.IndexFunc(c.world.limits, func(l *powerLimit) bool { return l.Name == after.Shed.Limit })
	if i < 0 || c.doubts(read, now) || !c.world.limits[i].since.Before(read) {
		return
	}
	l := c.world.limits[i]
	unknownWatts := l.Spec.MaxWatts != nil && slices.ContainsFunc(c.hosts, func(other *Host) bool { return l.selects(other) && other.host.Spec.Watts.Peak == nil })
	changing := slices.ContainsFunc(c.hosts, func(other *Host) bool {
		return other.host != nil && other.ever(duplicate|hostRemoved, read, now) || (other.host == nil && other.ever(saidRunning, read, now))
	})
	if !l.held.touch(read, now) || (!unknownWatts && !changing && !c.exceeded(l, func(other *Host) bool { return other.ever(saidRunning, read, now) })) {
		c.broke(h, KeepsLimits, "it was shed", "PowerLimit "+l.Name+" did not need that", now)
	}
}

// checkCeilings finds one that is exceeded, with no host going and nothing said of what is in the way.
func (c *Checker) checkCeilings(now time.Time) {
	for _, l := range c.world.limits {
		met := meta.FindStatusCondition(l.Status.Conditions, infrav1.MetCondition)
		tended := !l.isCeiling() || !c.holds(l, now) || (met != nil && met.Reason == infrav1.ObstructedReason) ||
			!c.exceeded(l, func(h *Host) bool { return h.standing&saidRunning != 0 && h.standing&shed == 0 }) ||
			slices.ContainsFunc(c.hosts, func(h *Host) bool { return l.selects(h) && h.standing&notInCharge != 0 })
		switch due := latest(l.neglected, c.attentiveSince(now)).Add(c.options.Patience); {
		case tended:
			l.neglected = time.Time{}
		case l.neglected.IsZero():
			l.neglected = now
		case now.After(due):
			c.violate(KeepsLimits, "", due, "PowerLimit %s has been exceeded since %s, and neither are enough hosts shed nor does it say what is in the way", l.Name, clock(l.neglected))
		}
	}
}
