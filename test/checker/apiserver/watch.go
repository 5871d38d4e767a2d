package apiserver

import (
	"context"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/checker"
)

// follow is no informer, since one backs off for many seconds and does not tell what it has missed.
func (f *Feed) follow(ctx context.Context, s source) {
	known := map[types.UID]client.Object{}
	var version string
	var err error
	for lost := time.Now(); pause(ctx, tick); {
		if version == "" {
			if version, err = f.list(ctx, s, known); err != nil {
				continue
			}
			f.missed(lost, time.Now())
		}
		var worked bool
		if version, worked = f.watch(ctx, s, known, version); worked {
			lost = time.Now()
		}
	}
}

// watch returns the version to go on from, or nothing if the API server no longer has that.
// It has worked if it is known to have been up to date until its end. An API
// server that is starting can take seconds to turn a watch down.
func (f *Feed) watch(ctx context.Context, s source, known map[types.UID]client.Object, version string) (next string, worked bool) {
	watcher, err := f.options.Client.Watch(ctx, s.list, s.scope, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: version}})
	if err != nil {
		return "", false
	}
	began := time.Now()
	defer watcher.Stop()
	f.countWatch(1)
	defer f.countWatch(-1)
	for event := range watcher.ResultChan() {
		object, ok := event.Object.(client.Object)
		if !ok {
			return "", worked
		}
		f.see(known, object, event.Type == watch.Deleted)
		version, worked = object.GetResourceVersion(), true
	}
	return version, worked || time.Since(began) > time.Second
}

func (f *Feed) countWatch(n int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.watching += n
	if blind := f.watching < f.wanted; blind || f.watching-n < f.wanted {
		f.blindUntil = time.Now()
		f.checker.SetDown(blind, f.blindUntil)
	}
}

// list sees how the objects differ from those known, and returns the version to watch from.
func (f *Feed) list(ctx context.Context, s source, known map[types.UID]client.Object) (string, error) {
	list, _ := s.list.DeepCopyObject().(client.ObjectList)
	if err := f.options.Client.List(ctx, list, s.scope); err != nil {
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
			f.see(known, object, true)
		}
	}
	for uid, object := range present {
		if before := known[uid]; before == nil || before.GetResourceVersion() != object.GetResourceVersion() {
			f.see(known, object, false)
		}
	}
	return list.GetResourceVersion(), err
}

func (f *Feed) see(known map[types.UID]client.Object, object client.Object, deleted bool) {
	known[object.GetUID()] = object
	if deleted {
		delete(known, object.GetUID())
	}
	revision, _ := strconv.ParseUint(object.GetResourceVersion(), 10, 64)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.changes = append(f.changes, change{checker.Change{Object: object, Deleted: deleted, Author: authorOf(object, deleted), At: time.Now()}, revision})
}

// authorOf knows only a taint that frees a Node's pods and was set with kubectl.
func authorOf(object client.Object, deleted bool) checker.Author {
	node, isNode := object.(*corev1.Node)
	if !isNode || deleted || !slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeOutOfService }) {
		return checker.Unknown
	}
	if slices.ContainsFunc(node.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == "kubectl-taint" }) {
		return checker.Person
	}
	return checker.Unknown
}
