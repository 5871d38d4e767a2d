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

var longAgo = time.Unix(0, 0)

func (s spans) isOpen() bool { return len(s) > 0 && s[len(s)-1].end.IsZero() }

func (s *spans) set(so bool, t time.Time) {
	switch open := s.isOpen(); {
	case so && !open:
		*s = append(*s, span{start: t})
	case !so && open:
		(*s)[len(*s)-1].end = t
	}
}

// merge adds a span that ends no sooner than the others.
func (s *spans) merge(next span) {
	for len(*s) > 0 && (*s)[len(*s)-1].lastsUntil(next.start) {
		if start := (*s)[len(*s)-1].start; start.Before(next.start) {
			next.start = start
		}
		*s = (*s)[:len(*s)-1]
	}
	*s = append(*s, next)
}

// touch reports whether it was so at some time from start to end.
func (s spans) touch(start, end time.Time) bool {
	return len(s) > 0 && !s[0].start.After(end) && s.last(end).lastsUntil(start)
}

// cover reports whether it was so all the time from before start to end.
func (s spans) cover(start, end time.Time) bool {
	return s.last(start.Add(-time.Nanosecond)).lastsUntil(end)
}

// last returns the last span that had begun by t, or one of long ago.
func (s spans) last(t time.Time) span {
	for i := len(s) - 1; i >= 0; i-- {
		if !s[i].start.After(t) {
			return s[i]
		}
	}
	return span{longAgo, longAgo}
}

// instants are the times at which something happened, in order.
type instants []time.Time

func (all instants) within(start, end time.Time) bool {
	for _, t := range slices.Backward(all) {
		if !t.After(end) {
			return !t.Before(start)
		}
	}
	return false
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
