package checker

import (
	"slices"
	"time"
)

// span has no end while it lasts.
type span struct{ start, end time.Time }

func (s span) lastsUntil(t time.Time) bool { return s.end.IsZero() || !s.end.Before(t) }

// spans are the times in which something was so, in order.
type spans []span

func (s spans) isOpen() bool { return len(s) > 0 && s[len(s)-1].end.IsZero() }

func (s *spans) open(t time.Time) {
	if !s.isOpen() {
		*s = append(*s, span{start: t})
	}
}

func (s spans) close(t time.Time) {
	if s.isOpen() {
		s[len(s)-1].end = t
	}
}

func (s *spans) set(so bool, t time.Time) {
	if so {
		s.open(t)
	} else {
		s.close(t)
	}
}

// touch reports whether it was so at some time from start to end.
func (s spans) touch(start, end time.Time) bool {
	return slices.ContainsFunc(s, func(one span) bool { return !one.start.After(end) && one.lastsUntil(start) })
}

// cover reports whether it was so all the time from start to end.
func (s spans) cover(start, end time.Time) bool {
	return slices.ContainsFunc(s, func(one span) bool { return one.start.Before(start) && one.lastsUntil(end) })
}

// last returns the last span that began before t, or one of long ago.
func (s spans) last(t time.Time) span {
	for _, one := range slices.Backward(s) {
		if one.start.Before(t) {
			return one
		}
	}
	return span{time.Unix(0, 0), time.Unix(0, 0)}
}
