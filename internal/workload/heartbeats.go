package workload

import (
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/host"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

const (
	// defaultLeaseDuration is the kubelet's.
	defaultLeaseDuration = 40 * time.Second
	// datesFor is how long one heartbeat dates the next. It covers an outage that a
	// connection survives and client-go's back-off, and is too short for a clock to drift.
	datesFor = 3 * time.Minute
	// A lease tells microseconds, which a clock that is being slewed does not keep, and a Node whole seconds.
	leaseSlack, statusSlack = 100 * time.Millisecond, time.Second
)

// Heartbeats are those of one kubelet. They go by how the times that the kubelet
// writes change, and never compare them with ours: its clock may be wrong.
// The zero value has seen nothing.
type Heartbeats struct {
	renewed, posted  sighting
	last             time.Time
	declaredDuration time.Duration
}

// sighting is a time that the kubelet wrote, when we first saw it, and the latest at which it can have been written.
type sighting struct{ said, seen, dated time.Time }

// update takes in what the kubelet says now, and returns the latest time at
// which it can have said so, or zero if that is no news. A watch that was broken
// delivers the last heartbeats of a kubelet that has long stopped. Those give themselves
// away by how little the kubelet's clock has advanced since one that came in time.
func (s *sighting) update(said, now time.Time, slack time.Duration) time.Time {
	before := *s
	if said.Equal(before.said) {
		return time.Time{}
	}
	advanced, passed, from := said.Sub(before.said), now.Sub(before.seen), before.dated
	// Two that come at the kubelet's own pace are in time. If the first seemed late, its clock was set back.
	if (passed - advanced).Abs() <= advanced/4 {
		from = before.seen
	}
	*s = sighting{said: said, seen: now, dated: now}
	if advanced > 0 && passed < datesFor && from.Add(advanced+slack).Before(now) {
		s.dated = from.Add(advanced + slack)
	}
	return s.dated
}

// After returns the heartbeats after a later version of the Node or its lease, either of which may be nil.
func (h Heartbeats) After(node *corev1.Node, lease *coordinationv1.Lease, now time.Time) Heartbeats {
	if lease != nil && lease.Spec.RenewTime != nil {
		h.last = power.Latest(h.last, h.renewed.update(lease.Spec.RenewTime.Time, now, leaseSlack))
	}
	if lease != nil && lease.Spec.LeaseDurationSeconds != nil {
		h.declaredDuration = time.Duration(*lease.Spec.LeaseDurationSeconds) * time.Second
	}
	if node == nil {
		return h
	}
	for _, condition := range node.Status.Conditions {
		// It is Kubernetes that writes Unknown, not the kubelet.
		if condition.Type == corev1.NodeReady && condition.Status != corev1.ConditionUnknown {
			h.last = power.Latest(h.last, h.posted.update(condition.LastHeartbeatTime.Time, now, statusSlack))
		}
	}
	return h
}

// found is After for a version that may have been there for any length of time.
func (h Heartbeats) found(node *corev1.Node, lease *coordinationv1.Lease, now time.Time) Heartbeats {
	after := h.After(node, lease, now)
	after.last = h.last
	return after
}

// Since returns what the heartbeats from t on show.
func (h Heartbeats) Since(t time.Time) host.Kubelet {
	kubelet := host.Kubelet{LastHeartbeat: h.last, LeaseDuration: h.leaseDuration()}
	if h.last.Before(t) {
		kubelet.LastHeartbeat = time.Time{}
	}
	return kubelet
}

func (h Heartbeats) leaseDuration() time.Duration {
	if h.declaredDuration <= 0 {
		return defaultLeaseDuration
	}
	return h.declaredDuration
}
