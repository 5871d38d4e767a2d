package load

import (
	"maps"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// sightings tell the age of a Node's sample by our clock alone. Its timestamp is
// by the host's, which may be far off after a sleep, so only a change of it counts.
type sightings struct {
	mutex  sync.Mutex
	byNode map[types.UID]sighting
	swept  time.Time
}

type sighting struct {
	stamp time.Time
	// looked is when it was last read, and watched since when without a long pause.
	looked, watched time.Time
	// newerThan is the last look that showed another sample.
	newerThan time.Time
}

// see notes a Node's sample, and returns no gap if it is known to be fresh.
func (s *sightings) see(node *corev1.Node, stamp, now time.Time) gap {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	lapsed := func(_ types.UID, seen sighting) bool { return now.Sub(seen.looked) > StaleAfter }
	if s.byNode == nil {
		s.byNode = map[types.UID]sighting{}
	}
	if now.Sub(s.swept) > StaleAfter {
		maps.DeleteFunc(s.byNode, lapsed)
		s.swept = now
	}

	seen := s.byNode[node.UID]
	switch {
	case lapsed(node.UID, seen):
		seen = sighting{watched: now}
	case !seen.stamp.Equal(stamp):
		seen.newerThan = seen.looked
	}
	seen.stamp, seen.looked = stamp, now
	s.byNode[node.UID] = seen

	switch {
	case now.Sub(seen.newerThan) <= StaleAfter:
		return ""
	case now.Sub(seen.watched) <= StaleAfter:
		return firstSample
	default:
		return frozenSample
	}
}
