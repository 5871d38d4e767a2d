package kit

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
	// gatherFor is how long events are gathered into one reconcile, for each hostsPerGather hosts.
	gatherFor      = time.Second
	hostsPerGather = 200
)

type queue = workqueue.TypedRateLimitingInterface[ctrl.Request]

// Gatherer slows reconcilers that look at every host. They would otherwise do so
// for each change of each host, and their work would grow with the square of their number.
type Gatherer struct{ hosts atomic.Int64 }

// NewGatherer returns one that counts the hosts of a cache.
func NewGatherer(ctx context.Context, informers cache.Informers) (*Gatherer, error) {
	g := &Gatherer{}
	hosts, err := informers.GetInformer(ctx, &infrav1.PowerHost{})
	if err == nil {
		_, err = hosts.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			AddFunc:    func(any) { g.hosts.Add(1) },
			DeleteFunc: func(any) { g.hosts.Add(-1) },
		})
	}
	return g, err
}

// Gathered delays a handler's requests, so that those of one second, or of longer in a large fleet, become one.
func (g *Gatherer) Gathered(events handler.EventHandler) handler.EventHandler {
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q queue) { events.Create(ctx, e, g.delay(q)) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) { events.Update(ctx, e, g.delay(q)) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) { events.Delete(ctx, e, g.delay(q)) },
	}
}

func (g *Gatherer) delay(q queue) delayed {
	return delayed{q, max(gatherFor, gatherFor*time.Duration(g.hosts.Load())/hostsPerGather)}
}

// delayed relies on the queue to keep the earliest time of a request that is added twice.
type delayed struct {
	queue
	by time.Duration
}

func (d delayed) Add(request ctrl.Request) { d.AddAfter(request, d.by) }
