package host

import (
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/membership"
)

// nodeStep decides on the Node's existence and marks.
func nodeStep(f *facts, g goal) NodeStep {
	if !f.seesCluster || f.scope.Kind == Paused || !f.ownsNode() || (f.Surroundings.TwinHasNode && f.record.Claim == nil) {
		return NodeStep{}
	}
	step := NodeStep{Marks: f.marks(g), SetProviderID: f.provisioning(), Refill: f.Node.Bare && f.scope.Kind == Active && f.member.Registered}
	if f.Node.Bare && !step.Refill {
		// Our labels would say that it has been refilled.
		step.Marks.Labelled = false
	}
	handedOver := f.record.HandOver != nil
	noMachineYet := f.record.Claim == nil || (f.claimAt(infrav1.ClaimPending) && (f.Node.Marks.Tainted || handedOver))
	step.ClearMachine = noMachineYet && !f.Stored.ManagedSince.IsZero() && (f.Mode != infrav1.ModeUnmanaged || handedOver)
	switch {
	case !f.Node.Exists && f.needsNodeBack():
		step.Action = RestoreNode
	case !f.Node.Exists:
	case f.nodeIsSpent(), f.forcedOut(), f.nodeMayGo() && f.Ties != nil:
		step.Action = DeleteNode
	case f.inCharge, handedOver, f.scope.Kind != Active, step.Refill, step.Marks != f.Node.Marks:
		step.Action = MarkNode
	}
	return step
}

// ownsNode is false before a join, when a Node of the host's name is not the host's.
func (f *facts) ownsNode() bool { return f.member.Node != membership.NodeForeign }

// needsNodeBack reports whether a kubelet is about to look for its Node, or may
// be running without one: it registers only once. A host that is let go of gets
// its Node back too, since what is remembered of it would be lost.
func (f *facts) needsNodeBack() bool {
	switch {
	case !f.managed(), f.record.Node == nil, !f.member.Restorable, f.retiring():
		return false
	case f.machineGoing && f.record.Claim.ProviderID != "" && !f.claimAt(infrav1.ClaimReturning):
		// Cluster API is about to delete the Node by name.
		return false
	case f.scope.Kind == Ending:
		return true
	}
	return f.inCharge && !f.in(infrav1.StateAsleep) && !f.in(infrav1.StateUnknown)
}

func (f *facts) nodeIsSpent() bool {
	return f.member.Node == membership.NodeLeft && f.inCharge && !f.Node.Marks.Protected
}

// nodeMayGo is for a Node that Cluster API has left. Asleep may be an old finding, so the evidence must still stand.
func (f *facts) nodeMayGo() bool {
	return f.managed() && f.record.Claim == nil && !f.Node.Marks.Protected && f.mayLoseNode() && f.off
}

func (f *facts) marks(g goal) Marks {
	protected := f.protectsNode(g) || !f.record.KeepUntil.IsZero()
	// The cordon of Cluster API or the autoscaler is marked as one that we will lift, and only then can be.
	scaleDownCordon := f.machineGoing && f.Node.Unschedulable && !f.cordonedByOthers() && (!f.keptOpen() || !f.Node.Marks.Cordoned)
	switch {
	case f.scope.Kind != Active:
		return Marks{Protected: protected, Asleep: f.leftAsleep(), Cordoned: scaleDownCordon}
	case !f.inCharge:
		// Unmanaged: the Node is as it was, but for what its Machine's end requires.
		marks := f.Node.Marks
		marks.Protected, marks.Starting, marks.OutOfService = protected, false, marks.OutOfService && !f.alive
		// A cordon that someone has lifted is no longer ours, or their next one would pass for it.
		marks.Cordoned = (marks.Cordoned && f.Node.Unschedulable && !f.keptOpen()) || scaleDownCordon
		marks.Tainted, marks.Held = marks.Tainted && !f.keptOpen(), f.wanted && f.claimAt(infrav1.ClaimProvisioned)
		return marks
	}
	ownDrain := f.resetting() || f.closing() || f.in(infrav1.StateStopping) || (f.in(infrav1.StateDraining) && g.aim == beAsleep && !f.keptOpen())
	tainted := f.tainted()
	return Marks{
		Labelled: f.managed(), Protected: protected, OutOfService: f.outOfService(),
		Tainted: tainted, Asleep: f.excused(tainted), Starting: tainted && f.starting(),
		Cordoned: scaleDownCordon || (ownDrain && !f.cordonedByOthers()), Held: f.frozen && f.wanted && f.claimAt(infrav1.ClaimProvisioned),
	}
}

func (f *facts) resetting() bool {
	return f.member.Node == membership.NodeLeaving || f.member.Node == membership.NodeLeft
}

// tainted reports whether the Node is to take no new pods.
func (f *facts) tainted() bool {
	switch {
	case f.member.Node == membership.NodeFounding:
		return false
	case f.resetting(), f.member.Node == membership.NodeJoining, f.record.Claim != nil && f.record.Claim.Prejoin:
		return true
	case f.provisioning(), f.keptOpen():
		return false
	case f.closing():
		return true
	case f.claimAt(infrav1.ClaimProvisioned) && f.Hooked && !f.Remediated:
		// It is not settled that the host goes.
		return f.machineGoing && f.Node.Marks.Tainted
	case f.claimAt(infrav1.ClaimProvisioned):
		// Other controllers lift cordons. That of Cluster API is awaited, so that one write marks it and adds the taint.
		return f.machineGoing && (f.Node.Unschedulable || f.Node.Marks.Tainted || !f.drainIsYoung())
	case f.claimAt(infrav1.ClaimPending) && f.in(infrav1.StateAwake):
		// Claiming a host that runs pods takes nothing away from them.
		return f.Node.Marks.Tainted
	}
	return f.managed()
}

// excused reports whether the Node is to say that it is not Ready on purpose.
func (f *facts) excused(tainted bool) bool {
	stillDown := f.Node.Marks.Asleep && !f.alive
	switch {
	case !f.managed():
		// The host was let go of while it slept, and has been enrolled again.
		return stillDown
	case !tainted:
		return false
	case f.in(infrav1.StateAsleep):
		return f.keepsNode() || f.Node.Marks.Asleep || !f.knownOff()
	case f.in(infrav1.StateWaking):
		return f.keepsNode() || f.Node.Marks.Asleep
	}
	return f.dead || stillDown
}

func (f *facts) starting() bool {
	coming := f.in(infrav1.StateWaking) || f.member.Node == membership.NodeJoining || f.Node.Marks.Starting
	return coming && f.claimAt(infrav1.ClaimPending) && !f.record.Claim.Prejoin
}

// cordonedByOthers reports whether the Node has a cordon that is not ours to lift.
func (f *facts) cordonedByOthers() bool {
	return f.record.Node != nil && f.record.Node.Unschedulable && (f.Join == nil || !f.Join.Orphaned)
}

// strayCordon reports whether the Node has a scale-down's cordon that is not marked as such yet.
func (f *facts) strayCordon() bool {
	return f.ownsNode() && f.Node.Unschedulable && !f.Node.Marks.Cordoned && !f.cordonedByOthers()
}

// unmarked reports whether there is no mark of this host's left to take off.
func (f *facts) unmarked() bool {
	switch {
	case !f.seesCluster && f.managed():
		// Without a Cluster there is no way to the Node, now or later.
		return f.scope.Reason == infrav1.ClusterNotFoundReason
	case f.Surroundings.TwinHasNode, !f.ownsNode():
		return true
	case !f.Node.Exists:
		return !f.needsNodeBack()
	}
	return f.Node.Marks == Marks{Asleep: f.leftAsleep()}
}

// leftAsleep reports whether the provider lets go of a host whose Node will stay dead.
func (f *facts) leftAsleep() bool {
	if f.scope.Kind != Ending || (!f.managed() && !f.Node.Marks.Asleep) {
		return false
	}
	return f.in(infrav1.StateAsleep) || f.in(infrav1.StateUnknown) || (f.in(infrav1.StateStopping) && f.requestSent() && !f.shutdownOverdue())
}
