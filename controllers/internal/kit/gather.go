package kit

import (
	"context"
	"time"

	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
)

// gatherFor is how long events are gathered into one reconcile.
const gatherFor = time.Second

type queue = workqueue.TypedRateLimitingInterface[ctrl.Request]

// Gathered delays a handler's requests, so that those of one second become one.
// A reconciler that looks at every host would otherwise do so for each change of
// each host, and its work would grow with the square of their number.
func Gathered(events handler.EventHandler) handler.EventHandler {
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q queue) { events.Create(ctx, e, delayed{q}) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) { events.Update(ctx, e, delayed{q}) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) { events.Delete(ctx, e, delayed{q}) },
	}
}

// delayed relies on the queue to keep the earliest time of a request that is added twice.
type delayed struct{ queue }

func (d delayed) Add(request ctrl.Request) { d.AddAfter(request, gatherFor) }
