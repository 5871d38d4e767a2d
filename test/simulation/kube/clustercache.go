package kube

import (
	"context"
	"fmt"
	"reflect"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// clusterCache stands in for Cluster API's. Every Cluster leads to the same store.
type clusterCache struct {
	process *Process
	// accessors is written only on the loop.
	accessors map[client.ObjectKey]*accessor

	mu      sync.Mutex
	sources []*clusterSource
}

type clusterSource struct {
	send func(cluster client.Object)
	// afterFailing are the times without a good probe at which it wants an event.
	afterFailing []time.Duration
}

func newClusterCache(p *Process) *clusterCache {
	return &clusterCache{process: p, accessors: map[client.ObjectKey]*accessor{}}
}

func (c *clusterCache) start() {
	p := c.process
	if p.Dead() {
		return
	}
	clusters := feed{link: p.host.Management, kind: mustKind(&clusterv1.Cluster{}), deliver: c.follow, stopped: p.Dead}
	for _, cluster := range p.host.Store.All(clusters.kind, "") {
		clusters.push(Change{New: cluster})
	}
	p.subscribe(func(change Change) {
		if change.Kind == clusters.kind {
			clusters.push(change)
		}
	})
}

func (c *clusterCache) follow(change Change) {
	key := client.ObjectKeyFromObject(change.Object())
	cluster, exists := change.New.(*clusterv1.Cluster)
	switch a := c.accessors[key]; {
	case a != nil && exists:
		a.cluster = cluster
	case a != nil:
		a.end()
		delete(c.accessors, key)
	case exists && ptr.Deref(cluster.Status.Initialization.InfrastructureProvisioned, false):
		c.accessors[key] = newAccessor(c, cluster)
	}
}

func (c *clusterCache) connection(cluster client.ObjectKey) (*connection, error) {
	if a := c.accessors[cluster]; a != nil && a.connection != nil {
		return a.connection, nil
	}
	return nil, fmt.Errorf("error getting client: %w", clustercache.ErrClusterNotConnected)
}

func (c *clusterCache) GetClient(_ context.Context, cluster client.ObjectKey) (client.Client, error) {
	connection, err := c.connection(cluster)
	if err != nil {
		return nil, err
	}
	return connection.cached, nil
}

func (c *clusterCache) GetReader(ctx context.Context, cluster client.ObjectKey) (client.Reader, error) {
	return c.GetClient(ctx, cluster)
}

func (c *clusterCache) GetUncachedClient(_ context.Context, cluster client.ObjectKey) (client.Client, error) {
	connection, err := c.connection(cluster)
	if err != nil {
		return nil, err
	}
	return connection.uncached, nil
}

func (c *clusterCache) GetRESTConfig(_ context.Context, cluster client.ObjectKey) (*rest.Config, error) {
	connection, err := c.connection(cluster)
	if err != nil {
		return nil, err
	}
	return connection.config, nil
}

func (c *clusterCache) Watch(_ context.Context, cluster client.ObjectKey, watcher clustercache.Watcher) error {
	connection, err := c.connection(cluster)
	if err != nil {
		return err
	}
	if _, exists := connection.watches.LoadOrStore(watcher.Name(), true); exists {
		return nil
	}
	// The watcher may ask for it on a goroutine of its own, which would race with the caller's next request.
	if kind := served.byType[reflect.TypeOf(watcher.Object())]; kind != nil {
		connection.cached.cache.informer(kind)
	}
	if err = watcher.Watch(connection.cached.cache); err != nil {
		connection.watches.Delete(watcher.Name())
	}
	return err
}

func (c *clusterCache) GetHealthCheckingState(_ context.Context, cluster client.ObjectKey) clustercache.HealthCheckingState {
	if a := c.accessors[cluster]; a != nil {
		return a.healthNow()
	}
	return clustercache.HealthCheckingState{}
}

func (c *clusterCache) GetClusterSource(_ string, toRequests func(context.Context, client.Object) []ctrl.Request, options ...clustercache.GetClusterSourceOption) source.Source {
	return source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
		added := &clusterSource{send: func(cluster client.Object) {
			for _, request := range toRequests(ctx, cluster) {
				queue.Add(request)
			}
		}}
		for _, option := range options {
			if failing, ok := option.(clustercache.WatchForProbeFailure); ok {
				added.afterFailing = append(added.afterFailing, time.Duration(failing))
			}
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.sources = append(c.sources, added)
		return nil
	})
}
