// Package clusterlock has the reconciles that concern one Cluster take turns.
package clusterlock

import (
	"context"
	"math"
	"sync"

	"golang.org/x/sync/semaphore"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Locks holds a lock for each Cluster, for work that waits on an API server. The zero value has none taken.
type Locks struct {
	mu        sync.Mutex
	byCluster map[client.ObjectKey]*semaphore.Weighted
}

// Of returns a Cluster's lock, which has the size math.MaxInt64.
func (l *Locks) Of(cluster client.ObjectKey) *semaphore.Weighted {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byCluster == nil {
		l.byCluster = map[client.ObjectKey]*semaphore.Weighted{}
	}
	if l.byCluster[cluster] == nil {
		l.byCluster[cluster] = semaphore.NewWeighted(math.MaxInt64)
	}
	return l.byCluster[cluster]
}

// Lock takes the whole of a Cluster's lock.
func (l *Locks) Lock(ctx context.Context, cluster client.ObjectKey) (unlock func(), err error) {
	lock := l.Of(cluster)
	return func() { lock.Release(math.MaxInt64) }, lock.Acquire(ctx, math.MaxInt64)
}
