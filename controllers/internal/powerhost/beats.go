package powerhost

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/node"
)

// beat is a renewal of a lease, and when the watch brought it.
type beat struct {
	lease *coordinationv1.Lease
	at    time.Time
}

// beats handles the leases of one cluster. Nearly every renewal tells a running
// host nothing new, so that is noted for its next reconcile, and causes none.
type beats struct {
	handler.EventHandler
	reconciler *Reconciler
	cluster    client.ObjectKey
}

// Update implements handler.EventHandler.
func (b beats) Update(ctx context.Context, e event.UpdateEvent, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) {
	before, _ := e.ObjectOld.(*coordinationv1.Lease)
	lease, _ := e.ObjectNew.(*coordinationv1.Lease)
	if before == nil || lease == nil || before.Spec.RenewTime.Equal(lease.Spec.RenewTime) {
		return
	}
	heard := &beat{lease: lease, at: b.reconciler.Clock.Now()}
	for _, request := range b.reconciler.hostsOfNode(ctx, b.cluster, lease.Name) {
		if t := b.reconciler.trackers.find(request.NamespacedName); t == nil || !t.absorb(b.cluster.Name, heard) {
			queue.Add(request)
		}
	}
}

// absorb notes a beat in a cluster, and reports whether it can wait for the next reconcile.
func (t *tracker) absorb(cluster string, heard *beat) bool {
	// A host with join hears the Node of its name in every Cluster of its namespace.
	if own := t.cluster.Load(); own != nil && *own == cluster {
		t.heard.Store(heard)
	}
	return t.steady.Load()
}

// pulseWith returns the pulse with the time at which this lease was renewed, if that was noted.
func (t *tracker) pulseWith(lease *coordinationv1.Lease) node.Pulse {
	heard := t.heard.Load()
	if heard == nil || lease == nil || heard.lease.UID != lease.UID || !heard.lease.Spec.RenewTime.Equal(lease.Spec.RenewTime) {
		return t.pulse
	}
	return t.pulse.Renewed(lease, heard.at)
}
