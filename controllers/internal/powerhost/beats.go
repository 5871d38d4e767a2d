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
	// A host without a tracker has its first reconcile ahead.
	for _, t := range b.reconciler.trackers.ofNode(b.cluster.Namespace, lease.Name) {
		if !t.absorb(b.cluster.Name, lease, b.reconciler.Clock.Now()) {
			queue.Add(t.request)
		}
	}
}

// absorb notes a beat in a cluster, and reports whether it can wait for the next reconcile.
func (t *tracker) absorb(cluster string, lease *coordinationv1.Lease, now time.Time) bool {
	// A host with join hears the Node of its name in every Cluster of its namespace.
	if own := t.cluster.Load(); own != nil && *own != cluster {
		return true
	}
	return t.standby.hear(lease, now)
}

// standby keeps the pulse of a steady host between its reconciles.
type standby struct {
	mu    sync.Mutex
	pulse node.Pulse
	// watchdog queues the host when its lease runs out. It is nil unless the host is steady.
	watchdog clock.Timer
}

func (s *standby) begin(pulse node.Pulse, watchdog clock.Timer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pulse, s.watchdog = pulse, watchdog
}

// hear reports whether it has taken the beat in.
func (s *standby) hear(lease *coordinationv1.Lease, now time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watchdog == nil || s.pulse.IsAhead(lease) {
		return false
	}
	s.pulse = s.pulse.Renewed(lease, now)
	kubelet := s.pulse.Kubelet()
	s.watchdog.Reset(kubelet.LastBeat.Add(kubelet.LeaseDuration).Sub(now))
	return true
}

// resume takes the pulse back, if the host was steady.
func (t *tracker) resume() {
	s := &t.standby
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watchdog != nil {
		s.watchdog.Stop()
		t.pulse, s.watchdog = s.pulse, nil
	}
}
