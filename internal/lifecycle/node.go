package lifecycle

import (
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// cordonedByOthers reports whether the Node has a cordon that is not ours to lift.
func (d *decision) cordonedByOthers() bool {
	return d.record.Node != nil && d.record.Node.Unschedulable && (d.Join == nil || !d.Join.Orphaned)
}

// ownsNode is false before a join, when a Node of the host's name is not the host's.
func (d *decision) ownsNode() bool {
	return d.Join == nil || (d.record.Membership != nil && !d.Join.Orphaned)
}

// strayCordon reports whether the Node has a scale-down's cordon that is not marked as such yet.
func (d *decision) strayCordon() bool {
	return d.ownsNode() && d.Node.Unschedulable && !d.Node.Marks.Cordoned && !d.cordonedByOthers()
}

// unmarked reports whether there is no mark of this host's left to take off.
func (d *decision) unmarked() bool {
	if !d.reachable() && d.managed() {
		// Without a Cluster there is no way to the Node, now or later.
		return d.Scope.Reason == infrav1.ClusterNotFoundReason
	}
	return d.Scope.ForeignNode || !d.ownsNode() || (d.Node.Marks == Marks{Asleep: d.Node.Exists && d.leftAsleep()} && (d.Node.Exists || !d.needsNodeBack()))
}

// leftAsleep reports whether the provider lets go of a host whose Node will stay dead.
func (d *decision) leftAsleep() bool {
	stops := d.in(infrav1.StateStopping) && !d.record.Shutdown.SentTime.IsZero() && !d.shutdownTimedOut()
	return d.Scope.Kind == Ending && (d.managed() || d.Node.Marks.Asleep) && (d.in(infrav1.StateAsleep) || d.in(infrav1.StateUnknown) || stops)
}

// planNode decides on the Node's existence and marks.
func (d *decision) planNode() {
	if !d.reachable() || d.Scope.Kind == Paused || (d.Scope.ForeignNode && d.record.Claim == nil) {
		return
	}
	if !d.ownsNode() {
		return
	}
	node := &d.step.Node
	node.Marks = d.marks()
	node.SetProviderID = d.provisioning
	node.Refill = d.Node.Bare && d.Scope.Kind == Active && (d.Join == nil || d.record.Membership.Registration != nil)
	if d.Node.Bare && !node.Refill {
		// Our labels would say that it has been refilled.
		node.Marks.Labelled = false
	}
	node.ClearMachine = !d.Record.ManagedSince.IsZero() && d.Mode != infrav1.ModeUnmanaged &&
		(d.record.Claim == nil || (d.claimAt(infrav1.ClaimPending) && d.Node.Marks.Held))
	switch {
	case !d.Node.Exists:
		if d.needsNodeBack() {
			node.Action = RestoreNode
		}
	case d.mayDeleteNode():
		node.Action = DeleteNode
	case d.inCharge(), d.Scope.Kind != Active, node.Refill, node.Marks != d.Node.Marks:
		node.Action = MarkNode
	}
}

func (d *decision) marks() Marks {
	scaleDownCordon := d.machineGoing() && d.Node.Unschedulable
	kept := d.protecting || !d.record.KeepUntil.IsZero()
	switch {
	case d.Scope.Kind == Active && !d.inCharge():
		// Unmanaged: the Node is as it was, but for what its Machine's end requires.
		// A cordon that someone has lifted is no longer ours, or their next one would pass for it.
		marks := d.Node.Marks
		marks.Kept, marks.Starting, marks.OutOfService = kept, false, marks.OutOfService && !d.alive()
		marks.Cordoned = (marks.Cordoned && d.Node.Unschedulable) || (scaleDownCordon && !d.cordonedByOthers())
		return marks
	case !d.inCharge():
		return Marks{Kept: kept, Asleep: d.leftAsleep(), Cordoned: scaleDownCordon && !d.cordonedByOthers()}
	}

	marks := Marks{Labelled: d.managed(), Kept: kept, OutOfService: d.outOfService()}
	resetting := d.needsReset() || d.at(infrav1.JoinReset)
	switch {
	case d.at(infrav1.JoinRunning) && d.record.Membership.Bootstrap.ControlPlane:
		// Its bootstrap data may install add-ons, and wait for them.
	case resetting, d.at(infrav1.JoinRunning), d.record.Claim != nil && d.record.Claim.Prejoin:
		marks.Held = true
	case d.provisioning:
	case d.claimAt(infrav1.ClaimProvisioned):
		// Other controllers lift cordons.
		marks.Held = d.machineGoing()
	case d.claimAt(infrav1.ClaimPending) && d.in(infrav1.StateAwake):
		// Claiming a host that runs pods takes nothing away from them.
		marks.Held = d.Node.Marks.Held
	default:
		marks.Held = d.managed()
	}
	switch {
	case !d.managed():
		// The host was let go of while it slept, and has been enrolled again.
		marks.Asleep = d.Node.Marks.Asleep && !d.alive()
	case d.in(infrav1.StateAsleep) || d.in(infrav1.StateWaking):
		marks.Asleep = marks.Held && (d.keepsNode() || d.Node.Marks.Asleep || (d.in(infrav1.StateAsleep) && !d.knownOff()))
	default:
		marks.Asleep = marks.Held && (d.dead() || (d.Node.Marks.Asleep && !d.alive()))
	}
	marks.Starting = marks.Held && d.claimAt(infrav1.ClaimPending) && !d.record.Claim.Prejoin &&
		(d.in(infrav1.StateWaking) || d.at(infrav1.JoinRunning) || d.Node.Marks.Starting)
	ownDrain := resetting || d.in(infrav1.StateStopping) || (d.in(infrav1.StateDraining) && d.wantAsleep())
	marks.Cordoned = (ownDrain || scaleDownCordon) && !d.cordonedByOthers()
	return marks
}

// needsNodeBack reports whether a kubelet is about to look for its Node, or may
// be running without one: it registers only once. A host that is let go of gets
// its Node back too, since what is remembered of it would be lost.
func (d *decision) needsNodeBack() bool {
	ending := d.Scope.Kind == Ending
	if (!d.inCharge() && !ending) || !d.managed() || d.record.Node == nil {
		return false
	}
	// A kubelet that finds a Node does not register what its bootstrap data says.
	if d.Join != nil && ((!d.joined() && !d.at(infrav1.JoinSpoiled)) || d.Join.Orphaned || d.record.Membership.Registration == nil || d.leftControlPlane()) {
		return false
	}
	// Cluster API is about to delete the Node by name.
	if d.machineGoing() && d.record.Claim.ProviderID != "" && !d.claimAt(infrav1.ClaimReturning) {
		return false
	}
	return ending || (!d.in(infrav1.StateAsleep) && !d.in(infrav1.StateUnknown))
}

func (d *decision) mayDeleteNode() bool {
	if d.at(infrav1.JoinReset) {
		return d.inCharge() && !d.Node.Marks.Kept && d.confirmed()
	}
	// Asleep may be an old finding, so the evidence must still stand.
	return d.managed() && d.record.Claim == nil && !d.Node.Marks.Kept && d.mayLoseNode() && d.off() && d.tiesConfirmed()
}
