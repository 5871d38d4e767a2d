package kube

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Observe has hear called whenever the link is cut, restored, slowed, frozen or thawed.
func (l *Link) Observe(hear func()) {
	l.onChange = append(l.onChange, func() bool {
		hear()
		return true
	})
}

// IsFrozen reports whether the watch events of any kind or object are held.
func (l *Link) IsFrozen() bool { return len(l.frozen)+len(l.objects) > 0 }

// LongestLag returns how late SetLag can make a watch event, or zero.
func (l *Link) LongestLag() (longest time.Duration) {
	for _, lag := range l.lags {
		longest = max(longest, lag+lag/2)
	}
	return longest
}

// Mend ends every lag and freeze.
func (l *Link) Mend() {
	clear(l.lags)
	clear(l.frozen)
	for _, key := range slices.SortedFunc(maps.Keys(l.objects), func(a, b objectName) int { return cmp.Compare(a.kind+a.name, b.kind+b.name) }) {
		l.ThawObject(key.kind, key.name)
	}
	l.changed()
}
