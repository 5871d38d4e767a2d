package kube

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/selection"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// informer is a cache.Informer whose handlers run on the loop. It never resyncs.
type informer struct {
	*syncSignal
	cache   *informerCache
	kind    *Kind
	feed    feed
	objects table
	indexes map[string]*index

	mu sync.Mutex
	// joining have yet to hear of the objects that exist.
	handlers, joining []*registration
}

type registration struct {
	*syncSignal
	handler toolscache.ResourceEventHandler
}

type syncSignal struct {
	synced atomic.Bool
	done   chan struct{}
}

func newSyncSignal() *syncSignal { return &syncSignal{done: make(chan struct{})} }

func (s *syncSignal) HasSynced() bool                          { return s.synced.Load() }
func (s *syncSignal) HasSyncedChecker() toolscache.DoneChecker { return s }
func (s *syncSignal) Done() <-chan struct{}                    { return s.done }
func (*syncSignal) Name() string                               { return "simulated informer" }

func (s *syncSignal) set() {
	s.synced.Store(true)
	close(s.done)
}

func newInformer(c *informerCache, kind *Kind) *informer {
	i := &informer{syncSignal: newSyncSignal(), cache: c, kind: kind, indexes: map[string]*index{}}
	i.feed = feed{link: c.link, kind: kind, deliver: i.deliver, stopped: c.stopped}
	return i
}

func (i *informer) later(run func()) {
	if !i.cache.stopped() {
		i.cache.process.host.Store.Loop.afterKeyed(0, "informer"+i.kind.Kind, run)
	}
}

func (i *informer) fill() {
	for _, object := range i.cache.process.host.Store.All(i.kind, "") {
		i.store(nil, stripped(object))
	}
	i.set()
}

func stripped(object client.Object) client.Object {
	if object != nil && len(object.GetManagedFields()) > 0 {
		object = shallowCopy(object)
		object.SetManagedFields(nil)
	}
	return object
}

func (i *informer) store(before, after client.Object) {
	if after == nil {
		i.objects.remove(before)
	} else {
		i.objects.put(after)
	}
	for _, index := range i.indexes {
		index.update(before, after)
	}
}

func (i *informer) deliver(change Change) {
	before, after := i.objects.get(client.ObjectKeyFromObject(change.Object())), stripped(change.New)
	i.store(before, after)
	i.mu.Lock()
	handlers := i.handlers
	i.mu.Unlock()
	for _, r := range handlers {
		switch {
		case before == nil:
			r.handler.OnAdd(after, false)
		case after == nil:
			r.handler.OnDelete(before)
		default:
			r.handler.OnUpdate(before, after)
		}
	}
}

// welcome serves all new handlers in one step, since they were added in any order.
func (i *informer) welcome() {
	i.mu.Lock()
	joining := i.joining
	i.handlers, i.joining = slices.Concat(i.handlers, joining), nil
	i.mu.Unlock()
	for _, r := range joining {
		for _, object := range i.objects.objects {
			if !i.cache.stopped() {
				r.handler.OnAdd(object, true)
			}
		}
		r.set()
	}
}

func (i *informer) list(options client.ListOptions) ([]client.Object, error) {
	if options.FieldSelector == nil {
		return i.objects.list(&options), nil
	}
	terms := options.FieldSelector.Requirements()
	if len(terms) != 1 || terms[0].Operator == selection.NotEquals {
		return nil, errors.New("a cache selects by one exact field")
	}
	index := i.indexes[terms[0].Field]
	if index == nil {
		return nil, fmt.Errorf("index with name field:%s does not exist", terms[0].Field)
	}
	options.FieldSelector = nil
	return index.byValue[terms[0].Value].list(&options), nil
}

func (i *informer) AddEventHandler(handler toolscache.ResourceEventHandler) (toolscache.ResourceEventHandlerRegistration, error) {
	r := &registration{syncSignal: newSyncSignal(), handler: handler}
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.joining = append(i.joining, r); len(i.joining) == 1 {
		i.later(func() { i.cache.link.whenUp(i.welcome) })
	}
	return r, nil
}

func (i *informer) AddEventHandlerWithResyncPeriod(handler toolscache.ResourceEventHandler, _ time.Duration) (toolscache.ResourceEventHandlerRegistration, error) {
	return i.AddEventHandler(handler)
}

func (i *informer) AddEventHandlerWithOptions(handler toolscache.ResourceEventHandler, _ toolscache.HandlerOptions) (toolscache.ResourceEventHandlerRegistration, error) {
	return i.AddEventHandler(handler)
}

func (i *informer) RemoveEventHandler(handle toolscache.ResourceEventHandlerRegistration) error {
	i.mu.Lock()
	defer i.mu.Unlock()
	isIt := func(r *registration) bool { return r == handle }
	i.handlers, i.joining = slices.DeleteFunc(slices.Clone(i.handlers), isIt), slices.DeleteFunc(i.joining, isIt)
	return nil
}

func (*informer) AddIndexers(toolscache.Indexers) error { return errors.ErrUnsupported }
func (i *informer) IsStopped() bool                     { return i.cache.stopped() }
