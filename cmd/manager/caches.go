package main

import (
	"context"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
)

// firstCaches are those that the manager fills before it starts anything else.
// It would wait for them for ever, and in some cases without a word.
type firstCaches struct {
	mu      sync.Mutex
	byKind  map[string]toolscache.SharedIndexInformer
	started bool
}

// newInformer is for cache.Options.
func (c *firstCaches) newInformer(source toolscache.ListerWatcher, object runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	informer := toolscache.NewSharedIndexInformer(source, object, resync, indexers)
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.started {
		c.byKind[reflect.TypeOf(object).Elem().Name()] = informer
	}
	return informer
}

// filled is a readiness check.
func (c *firstCaches) filled(*http.Request) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var missing []string
	for kind, informer := range c.byKind {
		if !informer.HasSynced() {
			missing = append(missing, kind)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	slices.Sort(missing)
	return fmt.Errorf("the API server has not sent the objects of kind %s", strings.Join(missing, ", "))
}

// run runs mgr, and gives up on it if the caches are not filled in time.
func (c *firstCaches) run(ctx context.Context, mgr ctrl.Manager, timeout time.Duration) error {
	c.mu.Lock()
	c.started = true
	c.mu.Unlock()

	// Start does not heed its context while it waits for them.
	stopped := make(chan error, 1)
	go func() { stopped <- mgr.Start(ctx) }()
	select {
	case err := <-stopped:
		return err
	case <-time.After(timeout):
	}
	if err := c.filled(nil); err != nil {
		return fmt.Errorf("after %s, %w", timeout, err)
	}
	return <-stopped
}
