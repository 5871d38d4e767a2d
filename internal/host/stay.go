package host

import (
	"fmt"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// rebootGrace is how long past its stay a host waits for a reboot daemon.
const rebootGrace = time.Hour

func (f *facts) staying(reason infrav1.StayReason) bool {
	return f.record.Stay != nil && f.record.Stay.Reason == reason
}

// errands are the stays for which a host is woken, and what they are for.
var errands = map[infrav1.StayReason]struct{ reason, purpose string }{
	infrav1.StayMaintenance: {infrav1.MaintenanceReason, "for maintenance"},
	infrav1.StaySpare:       {infrav1.SpareReason, "as a spare"},
	infrav1.StayRollout:     {infrav1.RolloutReason, "for the rollout of a DaemonSet"},
}

func (f *facts) hasErrand() bool {
	return f.record.Stay != nil && errands[f.record.Stay.Reason].reason != ""
}

// onErrand reports whether the host is to be awake although it has no Machine.
func (f *facts) onErrand() bool { return f.hasErrand() && !f.stayEnded() }

func stayFor(reason infrav1.StayReason) func(*record) {
	return func(r *record) { r.Stay = &infrav1.Stay{Reason: reason} }
}

func endStay(r *record) { r.Stay = nil }

// followStay keeps track of why, and since when, a host is awake without a Machine.
func followStay(f *facts, _ goal) move {
	stay := f.record.Stay
	switch {
	case !f.inCharge:
	case f.Mode != infrav1.ModeAuto, f.claimAt(infrav1.ClaimPending), f.claimAt(infrav1.ClaimProvisioned):
		if stay != nil {
			return change("its mode or its Machine says how long it stays", endStay)
		}
	case f.in(infrav1.StateAsleep):
		return f.followSleep()
	case !f.managed():
	case stay == nil:
		return change("it is idle", stayFor(infrav1.StayIdle))
	case f.in(infrav1.StateAwake) && f.usedElsewhere && !f.hung() && !f.onErrand():
		if *stay != (infrav1.Stay{Reason: infrav1.StayIdle}) {
			return change("whoever is using it gets the full idle time once the kubelet is back", stayFor(infrav1.StayIdle))
		}
	case stay.Reason != infrav1.StayOver && stay.Since.IsZero() && f.in(infrav1.StateAwake) && f.aliveOrVacant():
		return change("its stay begins", func(r *record) { r.Stay.Since = f.stamp() })
	case stay.Reason == infrav1.StayMaintenance && f.in(infrav1.StateStopping):
		return change("a shutdown that fails must not keep other hosts from their maintenance", stayFor(infrav1.StayOver))
	}
	return move{}
}

// followSleep ends the stay of a host that sleeps, and begins one when it has slept for long.
func (f *facts) followSleep() move {
	// A host that goes dark during its errand is rebooting.
	rebooting := f.onErrand() && (f.record.Shutdown == nil || f.record.Stay.Since.IsZero())
	switch {
	case f.staying(infrav1.StayMaintenance) && f.Limits.NoWake != "":
		return change("it leaves its turn for maintenance to a host that may wake", endStay)
	case rebooting, f.startedByOthers():
	case f.record.Stay != nil:
		return change("its stay has ended with its sleep", endStay)
	case !f.passed(f.maintenanceTime()), !f.member.Member, f.record.Claim != nil, !f.seesCluster, f.backingOff, f.frozen, f.Limits.NoWake != "":
	case f.MaintenanceSlot:
		return change("it has slept for long", stayFor(infrav1.StayMaintenance))
	default:
		return order(orders{retryAt: f.now.Add(slowPoll)})
	}
	return move{}
}

// maintenanceTime is when a sleeping host is woken for maintenance, or zero.
func (f *facts) maintenanceTime() time.Time {
	if f.Maintenance.After() == 0 {
		return time.Time{}
	}
	return f.record.AsleepSince.Add(f.Maintenance.After())
}

// stayEnd is when the stay ends, or zero if it has no end yet.
func (f *facts) stayEnd() time.Time {
	stay, length := f.record.Stay, f.Timeouts.Idle()
	if f.hasErrand() {
		length = f.Maintenance.Awake()
	}
	switch {
	case stay == nil, stay.Reason == infrav1.StaySpare, stay.Since.IsZero(), length == 0:
		return time.Time{}
	case f.rebootPending():
		return stay.Since.Add(length + rebootGrace)
	}
	return stay.Since.Add(length)
}

func (f *facts) stayEnded() bool { return f.staying(infrav1.StayOver) || f.passed(f.stayEnd()) }

// rebootPending reports whether a reboot daemon may be at work. Unless it is
// told to annotate Nodes, all that shows of kured is its cordon.
func (f *facts) rebootPending() bool {
	if f.in(infrav1.StateDraining) || f.in(infrav1.StateStopping) {
		return false
	}
	return f.Node.Rebooting || (f.staying(infrav1.StayMaintenance) && f.cordonedByOthers())
}

func (f *facts) describeStay() *Verdict {
	reason := infrav1.IdleReason
	if f.hasErrand() {
		reason = errands[f.record.Stay.Reason].reason
	}
	switch end := f.stayEnd(); {
	case f.staying(infrav1.StaySpare):
		return yes(reason, "The host is one of its pool's spareHosts. Its Node takes no new pods until a Machine claims it.")
	case f.staying(infrav1.StayRollout) && !end.IsZero():
		return yes(reason, fmt.Sprintf("The Node held up the rollout of a DaemonSet. The host sleeps once that is done, or at %s.", timestamp(end)))
	case end.IsZero():
		return yes(infrav1.IdleReason, "No Machine has claimed the host. Its Node takes no new pods.")
	case f.rebootPending():
		return yes(reason, fmt.Sprintf("A reboot daemon may be at work on the Node. The host sleeps after it has finished, or at %s.", timestamp(end)))
	default:
		return yes(reason, fmt.Sprintf("The Node takes no new pods. Unless a Machine claims the host, it is drained and put to sleep at %s.", timestamp(end)))
	}
}
