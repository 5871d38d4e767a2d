// Package workload keeps what is known of each workload cluster: whether it can be
// reached, that it is the right one, its version, the heartbeats of its kubelets, and its pending pods.
package workload

import (
	"context"
	"maps"
	"sync"

	"golang.org/x/sync/singleflight"
	toolscache "k8s.io/client-go/tools/cache"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// Clusters holds one Cluster for each of Cluster API's.
type Clusters struct {
	lifetime    context.Context //nolint:containedctx // A Cluster goes on checking between reconciles.
	connections clustercache.ClusterCache
	// cached and uncached read from the management cluster.
	cached, uncached client.Reader

	mu    sync.Mutex
	byKey map[client.ObjectKey]*Cluster
}

// New returns Clusters that work until ctx ends.
func New(ctx context.Context, connections clustercache.ClusterCache, cached cache.Cache, uncached client.Reader) (*Clusters, error) {
	all := &Clusters{lifetime: ctx, connections: connections, cached: cached, uncached: uncached, byKey: map[client.ObjectKey]*Cluster{}}
	informer, err := cached.GetInformer(ctx, &clusterv1.Cluster{})
	if err == nil {
		_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{DeleteFunc: func(cluster any) {
			if name, err := toolscache.DeletionHandlingObjectToName(cluster); err == nil {
				all.forget(name.AsNamespacedName())
			}
		}})
	}
	return all, err
}

// Of returns the Cluster of this name, whether or not it exists.
func (all *Clusters) Of(key client.ObjectKey) *Cluster {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byKey[key] == nil {
		all.byKey[key] = &Cluster{all: all, key: key, kubelets: map[string]*kubelet{}}
	}
	return all.byKey[key]
}

// Connect returns the way to a cluster that answers. Its error is ErrReconnecting or ErrUnreachable.
func (all *Clusters) Connect(ctx context.Context, cluster *clusterv1.Cluster) (*Connection, error) {
	return all.Of(client.ObjectKeyFromObject(cluster)).connect(ctx, cluster)
}

// Changes announces a Cluster whose connection has come, gone or begun to fail.
func (all *Clusters) Changes(controller string, toRequests handler.MapFunc) source.Source {
	return all.connections.GetClusterSource(controller, toRequests, clustercache.WatchForProbeFailure(probeInterval))
}

// forget drops all but the followers of a Cluster that has been deleted.
func (all *Clusters) forget(key client.ObjectKey) {
	c := all.Of(key)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.link, c.reachability = nil, reachability{}
	maps.DeleteFunc(c.kubelets, func(_ string, k *kubelet) bool { return len(k.followers) == 0 })
}

// Cluster is one workload cluster. All of it may be lost at any moment: that makes the provider wait longer, never act sooner.
type Cluster struct {
	all *Clusters
	key client.ObjectKey
	// question lets all who doubt the connection share one request.
	question singleflight.Group

	mu sync.Mutex
	reachability
	link     *link
	kubelets map[string]*kubelet
}
