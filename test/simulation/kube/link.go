package kube

import (
	"cmp"
	"sync/atomic"
	"time"
)

// defaultLag is the mean time from a write to its watch event.
const defaultLag = 2 * time.Millisecond

// Link is the manager's way to one API server. It outlasts the manager's restarts.
type Link struct {
	loop    *Loop
	cut     atomic.Bool
	lags    map[string]time.Duration
	frozen  map[string]bool
	objects map[objectName][]heldChange
	// onChange are called when the link is cut or restored, or a kind thaws, until they return false.
	onChange []func() (keep bool)
}

func newLink(loop *Loop) *Link {
	return &Link{loop: loop, lags: map[string]time.Duration{}, frozen: map[string]bool{}}
}

// Cut loses every request and answer, and holds the watch events.
func (l *Link) Cut() {
	l.cut.Store(true)
	l.changed()
}

// Restore ends a cut. The events that were held arrive late.
func (l *Link) Restore() {
	l.cut.Store(false)
	l.changed()
}

// IsCut reports whether the link is cut.
func (l *Link) IsCut() bool { return l.cut.Load() }

// SetLag sets the mean lag of the watches of a kind, such as "Node", or of all others if that is empty. Zero restores the default.
func (l *Link) SetLag(kind string, lag time.Duration) {
	l.lags[kind] = lag
	l.changed()
}

// Freeze holds the watch events of a kind, or of all if that is empty.
func (l *Link) Freeze(kind string) {
	l.frozen[kind] = true
	l.changed()
}

// Thaw undoes Freeze.
func (l *Link) Thaw(kind string) {
	delete(l.frozen, kind)
	l.changed()
}

func (l *Link) changed() {
	listeners := l.onChange
	l.onChange = nil
	for _, listener := range listeners {
		if listener() {
			l.onChange = append(l.onChange, listener)
		}
	}
}

// whenUp calls run now, or when the cut ends.
func (l *Link) whenUp(run func()) {
	try := func() (again bool) {
		if l.IsCut() {
			return true
		}
		run()
		return false
	}
	if try() {
		l.onChange = append(l.onChange, try)
	}
}

// feed is one watch: it delivers the changes of a kind in order, and late.
type feed struct {
	link    *Link
	kind    *Kind
	deliver func(Change)
	stopped func() bool
	pending []pendingChange
}

type pendingChange struct {
	Change
	due time.Time
}

func (f *feed) push(change Change) {
	if f.holdsBack(change) {
		return
	}
	lag := cmp.Or(f.link.lags[f.kind.Kind], f.link.lags[""], defaultLag)
	lag = f.link.loop.Between(lag/2, lag+lag/2)
	if f.pending = append(f.pending, pendingChange{change, time.Now().Add(lag)}); len(f.pending) == 1 {
		f.link.loop.After(lag, f.next)
	}
}

func (f *feed) held() bool { return f.link.IsCut() || f.link.frozen[""] || f.link.frozen[f.kind.Kind] }

func (f *feed) next() {
	if f.stopped() {
		return
	}
	if f.held() {
		f.link.onChange = append(f.link.onChange, func() bool {
			f.link.loop.After(f.link.loop.Between(0, defaultLag), f.next)
			return false
		})
		return
	}
	change := f.pending[0].Change
	if f.pending = f.pending[1:]; len(f.pending) > 0 {
		f.link.loop.After(time.Until(f.pending[0].due), f.next)
	}
	f.deliver(change)
}
