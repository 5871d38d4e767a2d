package kube

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// informerCache is a cache.Cache that is fed from the store.
type informerCache struct {
	process *Process
	link    *Link
	ended   atomic.Bool

	mu        sync.Mutex
	informers map[*Kind]*informer
}

var _ cache.Cache = (*informerCache)(nil)

func newInformerCache(p *Process, link *Link) *informerCache {
	return &informerCache{process: p, link: link, informers: map[*Kind]*informer{}}
}

func (c *informerCache) stopped() bool { return c.ended.Load() || c.process.Dead() }

func (c *informerCache) hear(change Change) {
	c.mu.Lock()
	i := c.informers[change.Kind]
	c.mu.Unlock()
	if i != nil && i.HasSynced() {
		i.feed.push(change)
	}
}

// informer fills a new one at once if it can: a handler, which runs on the loop, may be its first reader.
func (c *informerCache) informer(kind *Kind) *informer {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := c.informers[kind]
	if i != nil {
		return i
	}
	i = newInformer(c, kind)
	c.informers[kind] = i
	if c.link.IsCut() {
		i.later(func() { c.link.whenUp(i.fill) })
	} else if !c.process.Dead() {
		i.fill()
	}
	return i
}

func (c *informerCache) synced(ctx context.Context, object runtime.Object) (*informer, error) {
	kind, err := KindOf(object)
	if err != nil {
		return nil, err
	}
	i := c.informer(kind)
	for waited := time.Duration(0); !i.HasSynced(); waited += time.Second {
		if waited >= requestLimit || c.process.Pause(ctx, kind.Kind, time.Second) != nil {
			return nil, apierrors.NewTimeoutError(fmt.Sprintf("failed waiting for %T Informer to sync", object), 0)
		}
	}
	return i, nil
}

func (c *informerCache) Get(ctx context.Context, key client.ObjectKey, out client.Object, options ...client.GetOption) error {
	i, err := c.synced(ctx, out)
	if err != nil {
		return err
	}
	object := i.objects.get(i.kind.key(key.Namespace, key.Name))
	if object == nil {
		return apierrors.NewNotFound(schema.GroupResource{Group: i.kind.Group, Resource: i.kind.Kind}, key.Name)
	}
	shared := len(options) > 0 && ptr.Deref((&client.GetOptions{}).ApplyOptions(options).UnsafeDisableDeepCopy, false)
	err = i.kind.copyInto(object, out, shared)
	out.GetObjectKind().SetGroupVersionKind(i.kind.GroupVersionKind)
	return err
}

func (c *informerCache) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	i, err := c.synced(ctx, list)
	if err != nil {
		return err
	}
	selection := (&client.ListOptions{}).ApplyOptions(options)
	found, err := i.list(*selection)
	if err != nil {
		return err
	}
	return i.kind.copyIntoList(found, list, ptr.Deref(selection.UnsafeDisableDeepCopy, false))
}

func (c *informerCache) GetInformer(_ context.Context, object client.Object, _ ...cache.InformerGetOption) (cache.Informer, error) {
	kind := served.byType[reflect.TypeOf(object)]
	if kind == nil {
		return nil, fmt.Errorf("informers of %T are not simulated", object)
	}
	return c.informer(kind), nil
}

func (c *informerCache) GetInformerForKind(ctx context.Context, gvk schema.GroupVersionKind, _ ...cache.InformerGetOption) (cache.Informer, error) {
	kind := KindNamed(gvk.GroupKind())
	if kind == nil {
		return nil, &meta.NoKindMatchError{GroupKind: gvk.GroupKind()}
	}
	return c.GetInformer(ctx, kind.New())
}

func (c *informerCache) IndexField(_ context.Context, object client.Object, field string, values client.IndexerFunc) error {
	kind, err := KindOf(object)
	if err != nil {
		return err
	}
	i, added := c.informer(kind), newIndex(values)
	for _, object := range i.objects.objects {
		added.update(nil, object)
	}
	i.indexes[field] = added
	return nil
}

func (*informerCache) RemoveInformer(context.Context, client.Object) error {
	return errors.ErrUnsupported
}
func (*informerCache) Start(context.Context) error           { return nil }
func (*informerCache) WaitForCacheSync(context.Context) bool { return true }
