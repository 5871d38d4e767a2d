package powerhost

import (
	"context"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/node"
)

// burstGap tells beats that a watch delivers together, once it works again, from those that come one by one.
const burstGap = 500 * time.Millisecond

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
func (b beats) Update(_ context.Context, e event.UpdateEvent, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) {
	before, _ := e.ObjectOld.(*coordinationv1.Lease)
	lease, _ := e.ObjectNew.(*coordinationv1.Lease)
	if before == nil || lease == nil || before.Spec.RenewTime.Equal(lease.Spec.RenewTime) {
		return
	}
	heard := beat{lease: lease, at: b.reconciler.Clock.Now()}
	// A host without a tracker has its first reconcile ahead.
	for _, t := range b.reconciler.trackers.ofNode(b.cluster.Namespace, lease.Name) {
		if !t.absorb(b.cluster.Name, heard) {
			queue.Add(t.request)
		}
	}
}

// absorb notes a beat in a cluster, and reports whether it can wait for the next reconcile.
func (t *tracker) absorb(cluster string, heard beat) bool {
	// A host with join hears the Node of its name in every Cluster of its namespace.
	if own := t.cluster.Load(); own != nil && *own != cluster {
		return true
	}
	return t.listener.hear(heard)
}

// listener follows the beats of one host between its reconciles.
type listener struct {
	mu sync.Mutex
	// last is dated by the one before it.
	before, last beat
	// While the host is steady, watchdog queues it once there has been no beat for a lease.
	watchdog clock.Timer
	lease    time.Duration
}

// hear reports whether the host is steady.
func (l *listener) hear(heard beat) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if heard.at.Sub(l.last.at) > burstGap {
		l.before = l.last
	}
	l.last = heard
	if l.watchdog != nil {
		l.watchdog.Reset(l.lease)
	}
	return l.watchdog != nil
}

// standBy makes the host steady until the watchdog runs out, or with none ends that.
func (l *listener) standBy(watchdog clock.Timer, lease time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.watchdog != nil {
		l.watchdog.Stop()
	}
	l.watchdog, l.lease = watchdog, lease
}

// update returns the pulse with the time at which this lease was renewed, if that was heard.
func (l *listener) update(pulse node.Pulse, lease *coordinationv1.Lease) node.Pulse {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.last.lease == nil || lease == nil || l.last.lease.UID != lease.UID || !l.last.lease.Spec.RenewTime.Equal(lease.Spec.RenewTime) {
		return pulse
	}
	if l.before.at.After(pulse.LastRenewalSeen()) {
		pulse = pulse.Renewed(l.before.lease, l.before.at)
	}
	return pulse.Renewed(lease, l.last.at)
}
