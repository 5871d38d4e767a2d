package host

import (
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// watch says how much the host's address and device are to be asked. While its kubelet vouches for it, they are not.
func watch(f *facts, g goal, o orders) power.Watch {
	// A state that is never written would be new each time, so the stored one counts.
	since := f.Stored.StateSince.Time
	if f.scope.Kind != Paused && f.Stored.State != "" {
		since = f.since()
	}
	w := power.Watch{
		StateSince: since, Changed: power.Latest(since, f.Kubelet.LastHeartbeat), WatchedSince: f.WatchedSince, Lease: f.Kubelet.LeaseDuration,
		Meter: f.in(infrav1.StateAwake) || f.in(infrav1.StateAsleep), RevokeSince: f.revokeSince(), EveryAnswer: o.urgent || f.in(infrav1.StateStopping),
	}
	switch {
	case f.alive && !f.in(infrav1.StateStopping):
	case f.seesCluster:
		w.Address, w.Device = f.addressPace(o), f.devicePace(o)
	case g.aim == beAwake:
		// Without the cluster, an answer decides nothing but whether to signal.
		w.Address = f.addressPace(o)
	}
	return w
}

// awaitsConfirmation reports whether a shutdown may be confirmed any moment.
func (f *facts) awaitsConfirmation() bool {
	return f.in(infrav1.StateStopping) && (!f.shutdownOverdue() || (!f.alive && f.now.Sub(f.Kubelet.LastHeartbeat) < settleTime))
}

func (f *facts) addressPace(o orders) power.Pace {
	// The answer would delete no Node, and cut no plug.
	settled := !f.Methods.Plug && (!f.Node.Exists || f.keepsNode() || !f.managed())
	switch {
	case f.in(infrav1.StateStopping) && f.alive && !f.passed(f.heartbeatDue()):
		// While the heartbeats are on time, no silence would confirm a shutdown.
		return power.ShuttingDown
	case o.urgent, f.awaitsConfirmation(), f.in(infrav1.StateWaking) && f.member.Busy:
		return power.Urgent
	case f.in(infrav1.StateAsleep) && settled:
		return power.Fading
	}
	return power.Steady
}

func (f *facts) devicePace(o orders) power.Pace {
	switch {
	case f.awaitsConfirmation():
		return power.ShuttingDown
	case o.urgent:
		return power.Urgent
	case f.in(infrav1.StateWaking), f.hung():
		return power.Steady
	}
	return power.Fading
}
