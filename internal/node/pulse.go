package node

import (
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/lifecycle"
)

const (
	// defaultLeaseDuration is the kubelet's.
	defaultLeaseDuration = 40 * time.Second
	// datesFor is how long one beat dates the next. It covers an outage that a
	// connection survives and client-go's back-off, and is too short for a clock to drift.
	datesFor = 3 * time.Minute
	// A lease tells microseconds, which a clock that is being slewed does not keep, and a Node whole seconds.
	leaseSlack, statusSlack = 100 * time.Millisecond, time.Second
)

// Pulse follows a kubelet's heartbeats. It looks at how the times that the
// kubelet writes change, and never compares them with ours: its clock may be wrong.
// The zero value has seen nothing.
type Pulse struct {
	// begun is the time of the first look. No earlier beat counts.
	begun            time.Time
	renewed, posted  sighting
	lastBeat         time.Time
	declaredDuration time.Duration
}

// sighting is a time that the kubelet wrote, when we first saw it, and the latest at which it can have been written.
type sighting struct{ said, seen, dated time.Time }

// update takes in what the kubelet says now, and returns the latest time at
// which it can have said so, or zero if that is no news. A watch that was broken
// delivers the last beats of a kubelet that has long stopped. Those give themselves
// away by how little the kubelet's clock has advanced since a beat that came in time.
func (s *sighting) update(said, now time.Time, slack time.Duration) time.Time {
	before := *s
	if said.Equal(before.said) {
		return time.Time{}
	}
	advanced, passed, from := said.Sub(before.said), now.Sub(before.seen), before.dated
	// Two beats that come at the kubelet's own pace are in time. If the first seemed late, its clock was set back.
	if (passed - advanced).Abs() <= advanced/4 {
		from = before.seen
	}
	*s = sighting{said: said, seen: now, dated: now}
	if advanced > 0 && passed < datesFor && from.Add(advanced+slack).Before(now) {
		s.dated = from.Add(advanced + slack)
	}
	return s.dated
}

// After returns the pulse after one more look at a Node and its lease, either
// of which may be nil. Looks must not go back in time, so keep only the result
// of those from one cache.
func (p Pulse) After(node *corev1.Node, lease *coordinationv1.Lease, now time.Time) Pulse {
	p = p.Renewed(lease, now)
	// It is Kubernetes that writes Unknown, not the kubelet.
	if node != nil && readyCondition(node).Status != corev1.ConditionUnknown {
		p.beat(p.posted.update(readyCondition(node).LastHeartbeatTime.Time, now, statusSlack))
	}
	if p.begun.IsZero() {
		p.begun = now
	}
	return p
}

// Renewed returns the pulse after a renewal that was seen at an earlier time than the next look.
func (p Pulse) Renewed(lease *coordinationv1.Lease, at time.Time) Pulse {
	if lease != nil && lease.Spec.RenewTime != nil {
		p.beat(p.renewed.update(lease.Spec.RenewTime.Time, at, leaseSlack))
	}
	if lease != nil && lease.Spec.LeaseDurationSeconds != nil {
		p.declaredDuration = time.Duration(*lease.Spec.LeaseDurationSeconds) * time.Second
	}
	return p
}

func (p *Pulse) beat(at time.Time) {
	if !p.begun.IsZero() && !at.Before(p.begun) && at.After(p.lastBeat) {
		p.lastBeat = at
	}
}

// IsAhead reports whether the pulse has seen a later renewal than this, or the kubelet's clock has been set back.
func (p Pulse) IsAhead(lease *coordinationv1.Lease) bool {
	return lease.Spec.RenewTime == nil || lease.Spec.RenewTime.Time.Before(p.renewed.said)
}

// Interrupted returns a pulse that has seen no beat, and can still date one from before the interruption.
func (p Pulse) Interrupted() Pulse { return Pulse{renewed: p.renewed, posted: p.posted} }

// Kubelet returns what the pulse shows.
func (p Pulse) Kubelet() lifecycle.Kubelet {
	kubelet := lifecycle.Kubelet{LastBeat: p.lastBeat, LeaseDuration: p.declaredDuration}
	if kubelet.LeaseDuration <= 0 {
		kubelet.LeaseDuration = defaultLeaseDuration
	}
	return kubelet
}
