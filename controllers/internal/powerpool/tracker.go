package powerpool

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/policy"
)

// tracker is what the manager knows of one generation of a pool with a policy.
type tracker struct {
	uid        types.UID
	generation int64

	memory     policy.Memory
	samples    background[policy.Sample]
	placements background[placementRead]
	// told is the last decision that had an Event, and toldBlind whether missing metrics have had one.
	told      string
	toldBlind bool
}

// trackers is what the manager knows of all pools. The zero value knows nothing.
type trackers struct {
	mu     sync.Mutex
	byPool map[client.ObjectKey]*tracker
	// scaled has the target of each pool as it was after the pool last changed its replicas.
	scaled map[client.ObjectKey]client.Object
}

func (t *trackers) of(powerPool *infrav1.PowerPool) *tracker {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byPool == nil {
		t.byPool = map[client.ObjectKey]*tracker{}
	}
	key := client.ObjectKeyFromObject(powerPool)
	if known := t.byPool[key]; known == nil || known.uid != powerPool.UID || known.generation != powerPool.Generation {
		t.byPool[key] = &tracker{uid: powerPool.UID, generation: powerPool.Generation}
	}
	return t.byPool[key]
}

func (t *trackers) forget(pool client.ObjectKey) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.byPool, pool)
	delete(t.scaled, pool)
}

func (t *trackers) noteScaled(powerPool *infrav1.PowerPool, target client.Object) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.scaled == nil {
		t.scaled = map[client.ObjectKey]client.Object{}
	}
	t.scaled[client.ObjectKeyFromObject(powerPool)] = target
}

// behind reports whether a pool's target, as read from the cache, lacks the pool's last change.
func (t *trackers) behind(powerPool *infrav1.PowerPool, target client.Object) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	written := t.scaled[client.ObjectKeyFromObject(powerPool)]
	return written != nil && written.GetUID() == target.GetUID() && written.GetGeneration() > target.GetGeneration()
}
