package checker

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// change is one version of an object.
type change struct {
	object  client.Object
	deleted bool
	// revision is etcd's. The lab has one etcd, so it orders the changes of all kinds.
	revision uint64
	seen     time.Time
}

// feed holds the changes that have been seen and not replayed.
type feed struct {
	changes []change
	// watching counts the watches that work, of those that are wanted.
	watching, wanted int
	// blind is when one did not. gaps is when that could not be made up for, and versions may be missing.
	blind, gaps spans
}

// take returns the next changes, and false if some before the horizon may be yet to come.
func (f *feed) take(horizon time.Time) ([]change, bool) {
	if f.blind.touch(horizon, time.Now()) {
		return nil, false
	}
	slices.SortStableFunc(f.changes, func(a, b change) int { return cmp.Compare(a.revision, b.revision) })
	// Whatever was stored before a change that is due has happened before the horizon too.
	var due int
	for i, one := range f.changes {
		if one.seen.Before(horizon) {
			due = i + 1
		}
	}
	taken := f.changes[:due]
	f.changes = slices.Clone(f.changes[due:])
	return taken, true
}

// doubts reports whether versions from start to end may be missing.
func (f *feed) doubts(start, end time.Time) bool {
	return f.gaps.touch(start.Add(-transit), end.Add(transit))
}

type source struct {
	list  client.ObjectList
	scope client.ListOption
}

func (c *Checker) sources() []source {
	ours, all := client.InNamespace(c.options.Namespace), client.InNamespace(metav1.NamespaceAll)
	sources := []source{
		{&infrav1.PowerHostList{}, ours}, {&infrav1.PowerHostRecordList{}, ours}, {&infrav1.PowerMachineList{}, ours},
		{&clusterv1.MachineList{}, ours}, {&clusterv1.ClusterList{}, ours},
		{&corev1.NodeList{}, all}, {&corev1.PodList{}, all}, {&corev1.PersistentVolumeList{}, all},
		{&corev1.NamespaceList{}, client.MatchingFields{"metadata.name": c.options.Namespace}},
		{&coordinationv1.LeaseList{}, client.InNamespace(c.options.LeaderNamespace)},
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.feed.wanted = len(sources)
	c.feed.blind.open(time.Now())
	return sources
}

// follow is no informer, since one backs off for many seconds and does not tell what it has missed.
func (c *Checker) follow(ctx context.Context, s source) {
	known := map[types.UID]client.Object{}
	var version string
	var err error
	for lost := time.Now(); pause(ctx, tick); {
		if version == "" {
			if version, err = c.list(ctx, s, known); err != nil {
				continue
			}
			c.noteGap(lost)
		}
		var worked bool
		if version, worked = c.watch(ctx, s, known, version); worked {
			lost = time.Now()
		}
	}
}

// watch returns the version to go on from, or nothing if the API server no longer has that.
// It has worked if it is known to have been up to date until its end. An API
// server that is starting can take seconds to turn a watch down.
func (c *Checker) watch(ctx context.Context, s source, known map[types.UID]client.Object, version string) (next string, worked bool) {
	watcher, err := c.options.Client.Watch(ctx, s.list, s.scope, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: version}})
	if err != nil {
		return "", false
	}
	began := time.Now()
	defer watcher.Stop()
	c.countWatch(1)
	defer c.countWatch(-1)
	for event := range watcher.ResultChan() {
		object, ok := event.Object.(client.Object)
		if !ok {
			return "", worked
		}
		c.see(known, object, event.Type == watch.Deleted)
		version, worked = object.GetResourceVersion(), true
	}
	return version, worked || time.Since(began) > transit
}

func (c *Checker) noteGap(since time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.feed.gaps = append(c.feed.gaps, span{since, time.Now()})
}

func (c *Checker) countWatch(n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.feed.watching += n
	c.feed.blind.set(c.feed.watching < c.feed.wanted, time.Now())
}

// list sees how the objects differ from those known, and returns the version to watch from.
func (c *Checker) list(ctx context.Context, s source, known map[types.UID]client.Object) (string, error) {
	list, _ := s.list.DeepCopyObject().(client.ObjectList)
	if err := c.options.Client.List(ctx, list, s.scope); err != nil {
		return "", err
	}
	present := map[types.UID]client.Object{}
	err := meta.EachListItem(list, func(item runtime.Object) error {
		object, _ := item.(client.Object)
		present[object.GetUID()] = object
		return nil
	})
	for uid, object := range known {
		if present[uid] == nil {
			// All that is known of the deletion is that it came after this version.
			c.see(known, object, true)
		}
	}
	for uid, object := range present {
		if before := known[uid]; before == nil || before.GetResourceVersion() != object.GetResourceVersion() {
			c.see(known, object, false)
		}
	}
	return list.GetResourceVersion(), err
}

func (c *Checker) see(known map[types.UID]client.Object, object client.Object, deleted bool) {
	known[object.GetUID()] = object
	if deleted {
		delete(known, object.GetUID())
	}
	revision, _ := strconv.ParseUint(object.GetResourceVersion(), 10, 64)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.feed.changes = append(c.feed.changes, change{object: object, deleted: deleted, revision: revision, seen: time.Now()})
}
