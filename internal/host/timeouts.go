package host

import (
	"math"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

const (
	// resyncPeriod is how often a host is reconciled for what changes without an event.
	resyncPeriod = 5 * time.Minute
	// slowPoll is how often something is tried that needs another host, or a person.
	slowPoll = 15 * time.Second
	// drainPoll is how often a young drain is pushed on.
	drainPoll = time.Second
	// settleTime is how long the address and the device may take to follow a change.
	settleTime = 45 * time.Second

	firstBackOff   = time.Minute
	longestBackOff = 30 * time.Minute
)

// passed reports whether a deadline has come. A zero one never does.
func (f *facts) passed(deadline time.Time) bool { return !deadline.IsZero() && !f.now.Before(deadline) }

// watchedFor returns when the host will have been watched for limit since start. It is zero while
// the cluster cannot be seen, since that time proves nothing against a host.
func (f *facts) watchedFor(start time.Time, limit time.Duration) time.Time {
	if !f.seesCluster {
		return time.Time{}
	}
	return power.Latest(start, f.WatchedSince).Add(limit)
}

// quietFor returns when the kubelet will have sent no heartbeat for that long.
func (f *facts) quietFor(limit time.Duration) time.Time {
	return f.watchedFor(f.Kubelet.LastHeartbeat, limit)
}

// A kubelet sends a heartbeat every quarter of its lease, give or take a little.
func (f *facts) heartbeatDue() time.Time    { return f.quietFor(f.Kubelet.LeaseDuration / 4) }
func (f *facts) heartbeatMissed() time.Time { return f.quietFor(f.Kubelet.LeaseDuration * 5 / 16) }

// deviceDeadline is when a silent host is reported although its device has not answered yet. A BMC has minutes for that.
func (f *facts) deviceDeadline() time.Time { return f.quietFor(f.Kubelet.LeaseDuration + justNow) }

func (f *facts) backOffEnd() time.Time {
	return f.record.Failure.Time.Add(power.BackOff(firstBackOff, int(f.record.Failure.Count), longestBackOff))
}

// timeInState returns how long the host has been in its state, or 0 if it was not watched for all that time.
func (f *facts) timeInState() time.Duration {
	if !f.seesCluster || f.WatchedSince.After(f.since()) {
		return 0
	}
	return f.now.Sub(f.since())
}

// nextDeadline returns the first time at which the mere passing of time could change the decision.
func (f *facts) nextDeadline(o orders, steady bool) time.Time {
	next := f.now.Add(resyncPeriod)
	for _, deadline := range f.deadlines(o, steady) {
		if deadline.After(f.now) {
			next = earlier(next, deadline)
		}
	}
	return next
}

// deadlines lists each time that a question gives to passed.
func (f *facts) deadlines(o orders, steady bool) []time.Time {
	r := f.record
	all := append(make([]time.Time, 0, 16), o.retryAt, f.stayEnd(), r.KeepUntil.Time, r.CertificateExpiry.Time, f.ShedDeadline())
	if o.drain {
		all = append(all, f.nextLook())
	}
	if !steady && !f.dead {
		all = append(all, f.quietFor(f.Kubelet.LeaseDuration))
	}
	if r.Failure != nil {
		all = append(all, f.backOffEnd())
	}
	if r.Ties != nil {
		all = append(all, r.Ties.RetryTime.Time)
	}
	if f.claimAt(infrav1.ClaimPending) || f.in(infrav1.StateWaking) {
		all = append(all, f.wakeDeadline(), f.fullWakeDeadline())
		if f.unsendable() != nil {
			all = append(all, f.watchedFor(f.waitingSince(), unsendableTimeout))
		}
	}
	if f.drainsForMachine() {
		all = append(all, f.MachineDeleted.Add(f.drainYouth()), f.MachineDeleted.Add(drainPatience))
	}
	if f.claimAt(infrav1.ClaimReturning) && f.member.Busy {
		all = append(all, f.resetDeadline())
	}
	switch {
	case f.in(infrav1.StateAwake) && f.dead:
		all = append(all, f.deviceDeadline(), f.kubeletDeadline())
	case f.in(infrav1.StateStopping):
		all = append(all, f.heartbeatDue(), f.heartbeatMissed(), f.shutdownDeadline(0), f.shutdownDeadline(f.Kubelet.LeaseDuration), f.forceDeadline())
	case f.in(infrav1.StateAsleep) && f.Methods.Plug:
		all = append(all, f.maintenanceTime(), r.PlugCutTime.Add(plugPause), f.silenceDeadline(), f.plugDeadline())
	case f.in(infrav1.StateAsleep):
		all = append(all, f.maintenanceTime())
	}
	return all
}

func wholeSeconds(took time.Duration) int32 {
	return int32(min(math.Ceil(took.Seconds()), math.MaxInt32))
}
