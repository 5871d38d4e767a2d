package workload

import (
	"context"
	"errors"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// kubelet is what is known of one Node's. The Cluster's lock guards it, and its followers.
type kubelet struct {
	heartbeats Heartbeats
	followers  []*Follower
}

func (k *kubelet) notify() {
	for _, f := range k.followers {
		f.notify()
	}
}

// kubelet needs the lock.
func (c *Cluster) kubelet(node string) *kubelet {
	if c.kubelets[node] == nil {
		c.kubelets[node] = &kubelet{}
	}
	return c.kubelets[node]
}

// Follower hears of each change of one Node, of its kubelet's heartbeats, and when its cluster is lost or back.
type Follower struct {
	cluster *Cluster
	node    string
	notify  func()
	// lapse tells of the end of the lease. It is nil unless the Follower is steady.
	lapse *time.Timer
}

// Follow returns a Follower. notify must not block.
func (c *Cluster) Follow(node string, notify func()) *Follower {
	c.mu.Lock()
	defer c.mu.Unlock()
	f, k := &Follower{cluster: c, node: node, notify: notify}, c.kubelet(node)
	k.followers = append(k.followers, f)
	return f
}

// Cluster returns the one that is followed.
func (f *Follower) Cluster() *Cluster { return f.cluster }

// Heartbeats returns those so far. Each later one is told of.
func (f *Follower) Heartbeats() Heartbeats {
	f.cluster.mu.Lock()
	defer f.cluster.mu.Unlock()
	f.stopLapse()
	return f.cluster.kubelet(f.node).heartbeats
}

// Steady has only the end of the lease told of. Nearly every heartbeat tells a running host nothing new.
func (f *Follower) Steady() {
	f.cluster.mu.Lock()
	defer f.cluster.mu.Unlock()
	f.stopLapse()
	f.lapse = time.AfterFunc(f.cluster.kubelet(f.node).untilLapse(), f.notify)
}

// Stop ends the Follower.
func (f *Follower) Stop() {
	f.cluster.mu.Lock()
	defer f.cluster.mu.Unlock()
	f.stopLapse()
	k := f.cluster.kubelet(f.node)
	k.followers = slices.DeleteFunc(k.followers, func(other *Follower) bool { return other == f })
}

func (f *Follower) stopLapse() {
	if f.lapse != nil {
		f.lapse.Stop()
		f.lapse = nil
	}
}

func (k *kubelet) untilLapse() time.Duration {
	return time.Until(k.heartbeats.last.Add(k.heartbeats.leaseDuration()))
}

// watch starts the informers of a connection, once.
func (c *Cluster) watch(ctx context.Context, link *link) error {
	if link.watched.Load() {
		return nil
	}
	for name, kind := range map[string]client.Object{"powerhost-nodes": &corev1.Node{}, "powerhost-leases": &coordinationv1.Lease{}} {
		if err := c.all.connections.Watch(ctx, c.key, watcher{cluster: c, name: name, kind: kind}); err != nil {
			return err
		}
	}
	// A read waits for its informer, and none fails afterwards.
	one := client.Limit(1)
	if err := errors.Join(link.Cached.List(ctx, &corev1.NodeList{}, one), link.Cached.List(ctx, &coordinationv1.LeaseList{}, one)); err != nil {
		return err
	}
	link.watched.Store(true)
	return nil
}

// watcher hands the Nodes or the leases of one connection to their Cluster.
type watcher struct {
	cluster *Cluster
	name    string
	kind    client.Object
}

func (w watcher) Name() string          { return w.name }
func (w watcher) Object() client.Object { return w.kind }

func (w watcher) Watch(informers cache.Cache) error {
	c := w.cluster
	informer, err := informers.GetInformer(c.all.lifetime, w.kind, cache.BlockUntilSynced(false))
	if err == nil {
		_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerDetailedFuncs{
			AddFunc:    c.see,
			UpdateFunc: func(_, object any) { c.see(object, false) },
			DeleteFunc: c.seeGone,
		})
	}
	return err
}

func (c *Cluster) see(object any, inInitialList bool) {
	changed, _ := object.(*corev1.Node)
	lease, _ := object.(*coordinationv1.Lease)
	name, err := toolscache.ObjectToName(object)
	if err != nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	k := c.kubelet(name.Name)
	if inInitialList {
		k.heartbeats = k.heartbeats.found(changed, lease, time.Now())
	} else {
		k.heartbeats = k.heartbeats.After(changed, lease, time.Now())
	}
	for _, f := range k.followers {
		if lease != nil && f.lapse != nil {
			f.lapse.Reset(k.untilLapse())
		} else {
			f.notify()
		}
	}
}

func (c *Cluster) seeGone(object any) {
	name, err := toolscache.DeletionHandlingObjectToName(object)
	if err != nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	k := c.kubelet(name.Name)
	if k.notify(); len(k.followers) == 0 {
		delete(c.kubelets, name.Name)
	}
}
