package fleet

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// WakeTurns spaces out the wakes of each cluster, first come first served. The
// zero value has nobody waiting.
type WakeTurns struct {
	mu     sync.Mutex
	queues map[types.NamespacedName]*wakeQueue
}

type wakeQueue struct {
	// last is when the host named holder got the last turn.
	last    time.Time
	holder  string
	waiting []string
}

// Take gives host the turn and returns zero, or else queues it and returns when
// to ask again. The last wake that records show outlives the manager.
func (t *WakeTurns) Take(cluster types.NamespacedName, host string, perMinute int32, recorded, now time.Time) time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.queues == nil {
		t.queues = map[types.NamespacedName]*wakeQueue{}
	}
	q := t.queues[cluster]
	if q == nil {
		q = &wakeQueue{}
		t.queues[cluster] = q
	}
	if recorded.After(q.last) && !recorded.After(now) {
		q.last = recorded
	}
	gap := time.Minute / time.Duration(perMinute)
	free := q.last.Add(gap)
	if !slices.Contains(q.waiting, host) {
		// A step that was not carried out is decided again, and needs no second turn.
		if q.holder == host && now.Before(free) {
			q.last = now
			return time.Time{}
		}
		q.waiting = append(q.waiting, host)
	}
	// A host ahead that has stopped asking loses one gap, and holds nobody up for good.
	place := slices.Index(q.waiting, host)
	if turn := free.Add(gap * time.Duration(place)); now.Before(turn) {
		// It moves up when another leaves.
		return now.Add(min(turn.Sub(now), gap))
	}
	q.last, q.holder, q.waiting = now, host, slices.Delete(q.waiting, place, place+1)
	return time.Time{}
}

// Leave takes a host that no longer waits out of the queues of its namespace.
func (t *WakeTurns) Leave(host types.NamespacedName) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for cluster, q := range t.queues {
		if cluster.Namespace == host.Namespace {
			q.waiting = slices.DeleteFunc(q.waiting, func(name string) bool { return name == host.Name })
		}
	}
}
