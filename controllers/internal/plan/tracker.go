package plan

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/load"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/planner"
)

// readLimit ends a read of the workload cluster, or of all signals.
const readLimit = load.Timeout + 50*time.Second

// tracker is what the manager knows of one Cluster. Only its reconciles use it, and they come one by one.
type tracker struct {
	uid    types.UID
	memory planner.Memory
	// idleSince is when a plan last found nothing to do, or zero.
	idleSince time.Time

	waits      background[stamped[planner.Waiting]]
	placements background[stamped[planner.Placement]]
	rollouts   background[planner.Rollouts]
	// byPool are of the pools that were last seen, by their names.
	byPool map[string]*poolTracker
	// overwritten has the version of each target that the last write replaced.
	overwritten map[types.UID]string
}

// stamped is a read, and what stands for the circumstances that it was made in.
type stamped[T any] struct {
	read  T
	stamp string
}

// poolTracker is of one revision of a pool.
type poolTracker struct {
	revision string
	samples  background[planner.Sample]
	// told is the last decision that had an Event, and toldBlind whether missing metrics have had one.
	told      string
	toldBlind bool
}

// trackers is what the manager knows of all Clusters. The zero value knows nothing.
type trackers struct {
	mu        sync.Mutex
	byCluster map[client.ObjectKey]*tracker
}

func (t *trackers) of(cluster *clusterv1.Cluster) *tracker {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byCluster == nil {
		t.byCluster = map[client.ObjectKey]*tracker{}
	}
	key := client.ObjectKeyFromObject(cluster)
	if known := t.byCluster[key]; known == nil || known.uid != cluster.UID {
		t.byCluster[key] = &tracker{uid: cluster.UID, overwritten: map[types.UID]string{}}
	}
	return t.byCluster[key]
}

func (t *trackers) forget(cluster client.ObjectKey) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.byCluster, cluster)
}

// background holds the latest result of a read that runs outside the reconcile.
type background[T any] struct {
	mu      sync.Mutex
	running bool
	// seen is the latest that get has returned.
	latest, seen *T
}

func (b *background[T]) get() *T {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.seen = b.latest
	return b.latest
}

// start begins a read, unless one runs or has ended since the last get.
func (b *background[T]) start(ctx context.Context, read func(context.Context) *T, done func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.running || b.latest != b.seen {
		return
	}
	b.running = true
	go func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readLimit)
		defer cancel()
		result := read(ctx)
		b.mu.Lock()
		b.running, b.latest = false, result
		b.mu.Unlock()
		done()
	}()
}
