package enqueue

import (
	"context"
	"sync/atomic"
	"time"

	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

const (
	// debouncePeriod is how long events are merged into one reconcile, for each hostsPerPeriod hosts.
	debouncePeriod = time.Second
	hostsPerPeriod = 200
)

type queue = workqueue.TypedRateLimitingInterface[ctrl.Request]

// Debouncer slows reconcilers that read every host. They would otherwise do so
// for each change of each host, and their work would grow with the square of their number.
type Debouncer struct{ hosts atomic.Int64 }

// NewDebouncer returns one that counts the hosts of a cache.
func NewDebouncer(ctx context.Context, informers cache.Informers) (*Debouncer, error) {
	d := &Debouncer{}
	hosts, err := informers.GetInformer(ctx, &infrav1.PowerHost{})
	if err == nil {
		_, err = hosts.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			AddFunc:    func(any) { d.hosts.Add(1) },
			DeleteFunc: func(any) { d.hosts.Add(-1) },
		})
	}
	return d, err
}

// Debounce delays a handler's requests, so that those of one second, or of longer in a large fleet, become one.
func (d *Debouncer) Debounce(events handler.EventHandler) handler.EventHandler {
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q queue) { events.Create(ctx, e, d.delay(q)) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) { events.Update(ctx, e, d.delay(q)) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) { events.Delete(ctx, e, d.delay(q)) },
	}
}

func (d *Debouncer) delay(q queue) delayed {
	return delayed{q, max(debouncePeriod, debouncePeriod*time.Duration(d.hosts.Load())/hostsPerPeriod)}
}

// delayed relies on the queue to keep the earliest time of a request that is added twice.
type delayed struct {
	queue
	by time.Duration
}

func (d delayed) Add(request ctrl.Request) { d.AddAfter(request, d.by) }
