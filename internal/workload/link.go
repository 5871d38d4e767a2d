package workload

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// versionGoodFor is how long a control plane's version is believed.
const versionGoodFor = 5 * time.Minute

// link is one connection of ClusterCache, and what has been learned through it.
type link struct {
	// Config stands for the connection: ClusterCache makes a new one for each.
	Config *rest.Config
	// Cached caches only Nodes, their leases and pending pods. Read nothing else through it.
	Cached, Uncached client.Client
	Clientset        kubernetes.Interface

	watched atomic.Bool
	uid     atomic.Pointer[types.UID]

	mu           sync.Mutex
	version      *version.Version
	versionAsked time.Time
}

func (c *Cluster) currentLink(ctx context.Context) (*link, error) {
	connections := c.all.connections
	config, err := connections.GetRESTConfig(ctx, c.key)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link != nil && c.link.Config == config {
		return c.link, nil
	}
	fresh := &link{Config: config}
	if fresh.Cached, err = connections.GetClient(ctx, c.key); err != nil {
		return nil, err
	}
	if fresh.Uncached, err = connections.GetUncachedClient(ctx, c.key); err != nil {
		return nil, err
	}
	if fresh.Clientset, err = kubernetes.NewForConfig(config); err != nil {
		return nil, err
	}
	c.link = fresh
	return fresh, nil
}

// Clientset returns a client for work in the background, which has no need of a cluster that is being watched.
func (c *Cluster) Clientset(ctx context.Context) (kubernetes.Interface, error) {
	link, err := c.currentLink(ctx)
	if err != nil {
		return nil, err
	}
	return link.Clientset, nil
}

// Version returns that of the control plane, or nil. A warning can do without.
func (l *link) Version(ctx context.Context) *version.Version {
	l.mu.Lock()
	known, due := l.version, time.Since(l.versionAsked) > versionGoodFor
	if due {
		l.versionAsked = time.Now()
	}
	l.mu.Unlock()
	if !due {
		return known
	}

	info, err := l.Clientset.Discovery().ServerVersion()
	if err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Could not read the version of the control plane")
		return known
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	// One that cannot be read is not known.
	l.version, _ = version.ParseGeneric(info.GitVersion)
	return l.version
}
