package host

import (
	"fmt"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// Limits are what the PowerLimits that hold ask of a host. Each sentence names its limit.
type Limits struct {
	// Freeze forbids its sleep, and NoWake its wake.
	Freeze, NoWake string
	// Brief is set if NoWake is over in seconds.
	Brief bool
	// Shed is the ceiling that its record names, if that still holds. DrainTimeout is that one's, or 0.
	Shed         string
	DrainTimeout time.Duration
}

// assessLimits has a ceiling come before a freeze.
func (f *facts) assessLimits() (shed, frozen bool) {
	shed = f.inCharge && f.record.Shed != nil && f.Limits.Shed != "" && f.spared() == nil
	return shed, f.inCharge && f.Limits.Freeze != "" && !shed
}

// spared says why a ceiling takes nothing from the host, not even its Machine, or is nil.
func (f *facts) spared() *Verdict {
	switch {
	case f.member.EtcdMember:
		return yes(infrav1.ControlPlaneNodeReason, "It runs the control plane.")
	case f.wanted && f.claimAt(infrav1.ClaimProvisioned) && f.Standalone:
		return yes(infrav1.AwakeReason, fmt.Sprintf("Nothing would replace its Machine %s, which belongs to no MachineSet. Delete that.", f.record.Claim.MachineName))
	case f.RunsManager:
		return notManagersHost(f)
	}
	return notLastRelay(f)
}

// mustSleep reports whether the host is to sleep whatever wants it.
func (f *facts) mustSleep() bool { return f.Mode == infrav1.ModeAlwaysOff || f.shed }

const shedHasEssentials = "It is the last home of a pod without which no host could be woken."

// shedObstacle says why waiting will not get a shed host to sleep, so that another is to go instead.
func (f *facts) shedObstacle() string {
	switch veto := f.record.Veto; {
	case f.spared() != nil:
		return f.spared().Message
	case f.Pods == nil && f.record.Shed.Obstacle == shedHasEssentials, f.Pods != nil && f.Pods.Hold == ForEssentials:
		return shedHasEssentials
	case veto != nil && veto.Reason != infrav1.InUseReason:
		return veto.Message
	case f.shutdownOverdue():
		return "It does not finish its shutdown."
	case f.in(infrav1.StateAwake) && f.usedElsewhere && !f.hung():
		return "It has power and no kubelet, so someone else may be using it."
	}
	return ""
}

// followShed answers the note with which a ceiling sheds the host, and has its Machine deleted.
func followShed(f *facts, _ goal) move {
	end := func(why string) move { return change(why, func(r *record) { r.Shed = nil }) }
	switch note := f.record.Shed; {
	case note == nil, f.scope.Kind == Paused:
	case !f.inCharge, f.Limits.Shed == "":
		return end("no ceiling sheds it any more")
	case f.in(infrav1.StateAsleep), f.in(infrav1.StateUnknown):
		return end("it no longer counts against the ceiling")
	case note.Obstacle != "" && f.shedObstacle() == "":
		// Another may have gone in its place.
		return end("it could be shed after all")
	case note.Obstacle != f.shedObstacle():
		return change("it cannot be shed", func(r *record) { r.Shed.Obstacle = f.shedObstacle() })
	case !f.shed:
		// Nothing announces that another relay is awake.
		return order(orders{retryAt: f.now.Add(slowPoll)})
	case f.Claim == Leaving && f.claimAt(infrav1.ClaimProvisioned) && f.record.Claim.Departure == "" && !f.Remediated:
		return change("it returns to its pool if the ceiling ends first", func(r *record) { r.Claim.Departure = infrav1.DepartureChosen })
	case f.shedOverdue() && f.record.Veto != nil && f.record.Veto.Reason == infrav1.InUseReason:
		return change("the ceiling's time for its users has ended", func(r *record) { r.Veto = nil })
	case f.wanted && f.claimAt(infrav1.ClaimProvisioned):
		return order(f.shedMachine())
	}
	return move{}
}

func (f *facts) shedMachine() orders {
	look := orders{findPods: f.alive, retryAt: f.now.Add(slowPoll)}
	if (f.dead || f.Pods != nil) && f.record.Shed.Obstacle == "" {
		look.machine = DeleteMachine
	}
	return look
}

// ShedDeadline is when a shed host stops waiting for its pods and its users, or zero. Time in which no drain was possible does not count.
func (s *Snapshot) ShedDeadline() time.Time {
	if s.Stored.Shed == nil || s.Stored.Shed.Obstacle != "" || s.Limits.Shed == "" || s.Limits.DrainTimeout == 0 || s.WatchedSince.IsZero() {
		return time.Time{}
	}
	return power.Latest(s.Stored.Shed.Since.Time, s.WatchedSince).Add(s.Limits.DrainTimeout)
}

func (f *facts) shedOverdue() bool { return f.shed && f.passed(f.ShedDeadline()) }

// followFreeze keeps the time of a freeze from counting against the drain of a deleted Machine.
func followFreeze(f *facts, _ goal) move {
	switch claim := f.record.Claim; {
	case claim == nil, f.scope.Kind == Paused:
	case f.postponed() && !claim.Postponed:
		return change("a freeze holds the drain for its Machine back", func(r *record) { r.Claim.Postponed = true })
	case !f.frozen && claim.Postponed:
		return change("the drain for its Machine may begin", func(r *record) { r.Claim.Postponed, r.Claim.DrainSince = false, f.stamp() })
	}
	return move{}
}

// postponed reports whether a freeze keeps a deleted Machine waiting at its hook.
func (f *facts) postponed() bool {
	return f.frozen && f.Hooked && f.machineGoing && f.claimAt(infrav1.ClaimProvisioned) && f.record.HandOver == nil
}

func noFreeze(f *facts) *Verdict {
	if !f.frozen {
		return nil
	}
	return yes(infrav1.FrozenReason, "The host is due to sleep, but stays on. "+f.Limits.Freeze)
}

// explainShed adds the ceiling to what a shed host says of itself.
func (f *facts) explainShed(doing *Verdict) *Verdict {
	if !f.shed {
		return doing
	}
	message := doing.Message + " The host is being shed. " + f.Limits.Shed
	if deadline := f.ShedDeadline(); !deadline.IsZero() && !f.in(infrav1.StateStopping) {
		message += fmt.Sprintf(" It waits for no pod or person after %s.", timestamp(deadline))
	}
	return &Verdict{doing.Status, doing.Reason, message}
}
