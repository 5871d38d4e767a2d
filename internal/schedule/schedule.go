// Package schedule tells which windows of a pool are open. It does no I/O and
// keeps no memory, so a window holds when the manager starts inside it.
//
// A window lasts from each start to the first end after it.
package schedule

import (
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// Set is the schedules of a pool. The zero Set has none.
type Set struct {
	schedules []schedule
}

// Window is one stretch of time in which a schedule is open.
type Window struct {
	// Index is the schedule's place in the list.
	Index    int
	Replicas int32
	// From is the opening, or the time asked about if that is later, and Until
	// the closing. Both are in the schedule's time zone.
	From, Until time.Time
}

type schedule struct {
	index      int
	replicas   int32
	start, end line
	clock      clock
}

// Parse reads the schedules at a path. Its error is sentences that name each field at fault.
// The Set has the others even then, so that one mistake closes no other window.
func Parse(schedules []infrav1.Schedule, path *field.Path) (Set, error) {
	var set Set
	var errs []error
	for i, spec := range schedules {
		parsed, err := parse(spec, path.Index(i))
		if err != nil {
			errs = append(errs, err)
			continue
		}
		parsed.index = i
		set.schedules = append(set.schedules, parsed)
	}
	return set, errors.Join(errs...)
}

func parse(spec infrav1.Schedule, path *field.Path) (schedule, error) {
	s := schedule{replicas: spec.Replicas}
	var err error
	if s.start, err = parseLine(string(spec.Start)); err != nil {
		return s, invalid(path.Child("start"), string(spec.Start), err)
	}
	if s.end, err = parseLine(string(spec.End)); err != nil {
		return s, invalid(path.Child("end"), string(spec.End), err)
	}
	if !calendar(s.ends).ever() {
		return s, invalid(path.Child("end"), string(spec.End), errNeverCloses)
	}
	if s.clock, err = loadClock(spec.TimeZone); err != nil {
		return s, invalid(path.Child("timeZone"), spec.TimeZone, err)
	}
	return s, nil
}

var errNeverCloses = errors.New("comes only together with start, so the window would never close. Change it")

func invalid(path *field.Path, value string, cause error) error {
	return fmt.Errorf("%s, %q, %w.", path, value, cause) //nolint:revive,staticcheck // A condition shows it as a sentence.
}

// Open returns the windows that are open now, in the order of the list.
func (s Set) Open(now time.Time) []Window {
	var open []Window
	for _, schedule := range s.schedules {
		if schedule.open(now) {
			open = append(open, schedule.window(now))
		}
	}
	return open
}

// Floor returns the window with the most replicas among those that are open at
// some instant from one time up to and including another. Of equals it returns the earliest.
func (s Set) Floor(from, to time.Time) (floor Window, found bool) {
	for _, schedule := range s.schedules {
		window := schedule.window(from)
		if window.From.After(to) {
			continue
		}
		if !found || window.Replicas > floor.Replicas || window.Replicas == floor.Replicas && window.From.Before(floor.From) {
			floor, found = window, true
		}
	}
	return floor, found
}

// NextChange returns when a window next opens or closes, or zero if there are no schedules.
func (s Set) NextChange(after time.Time) time.Time {
	var next time.Time
	for _, schedule := range s.schedules {
		if change := schedule.nextChange(after); next.IsZero() || change.Before(next) {
			next = change
		}
	}
	return next
}

// ends leaves out those that coincide with a start, so that no minute is both.
func (s schedule) ends(date time.Time) day {
	ends := s.end.on(date)
	for hour, starts := range s.start.on(date) {
		ends[hour] &^= starts
	}
	return ends
}

func (s schedule) open(at time.Time) bool {
	reached := s.clock.reached(at)
	return calendar(s.start.on).last(reached).After(calendar(s.ends).last(reached))
}

// window returns the one that is open at a time, or else the next.
func (s schedule) window(at time.Time) Window {
	if !s.open(at) {
		at = s.nextChange(at)
	}
	return Window{Index: s.index, Replicas: s.replicas, From: at.In(s.clock.zone), Until: s.nextChange(at)}
}

func (s schedule) nextChange(at time.Time) time.Time {
	open, changes := s.open(at), calendar(s.start.on)
	if open {
		changes = s.ends
	}
	// A start and an end cancel out if the clock skips both.
	for {
		if at = s.clock.reaches(changes.next(s.clock.reached(at))); s.open(at) != open {
			return at
		}
	}
}
