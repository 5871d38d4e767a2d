package lifecycle

import (
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// keepsNode reports whether the Node stays while the host sleeps. A kubelet that
// resumes registers neither its Node nor its CSI drivers again.
func (d *decision) keepsNode() bool {
	return (d.NodePolicy == infrav1.NodePolicyKeep && !d.leftControlPlane()) || d.SleepState.KeepsSystem() ||
		(d.record.Shutdown != nil && d.record.Shutdown.SleepState.KeepsSystem())
}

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
	return d.Scope.ForeignNode || !d.ownsNode() || d.Node.Marks == (Marks{})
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
	case d.mayDeleteNode() && d.confirmed():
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
		marks.Kept, marks.Starting = kept, false
		marks.Cordoned = (marks.Cordoned && d.Node.Unschedulable) || (scaleDownCordon && !d.cordonedByOthers())
		return marks
	case !d.inCharge():
		return Marks{Kept: kept, Cordoned: scaleDownCordon && !d.cordonedByOthers()}
	}

	marks := Marks{Labelled: d.managed(), Kept: kept}
	resetting := d.needsReset() || d.at(infrav1.JoinReset)
	switch {
	case d.at(infrav1.JoinRunning) && d.record.Membership.Bootstrap.ControlPlane:
		// Its bootstrap data may install add-ons, and wait for them.
	case resetting, d.at(infrav1.JoinRunning), d.record.Claim != nil && d.record.Claim.Prejoin:
		marks.Held = true
	case d.provisioning:
	case d.claimAt(infrav1.ClaimProvisioned):
		// The gate needs it, and it costs no write of its own beside the cordon's mark.
		marks.Held = scaleDownCordon
	case d.claimAt(infrav1.ClaimPending) && d.in(infrav1.StateAwake):
		// Claiming a host that runs pods takes nothing away from them.
		marks.Held = d.Node.Marks.Held
	default:
		marks.Held = d.managed()
	}
	if d.in(infrav1.StateAsleep) || d.in(infrav1.StateWaking) {
		marks.Asleep = marks.Held && (d.keepsNode() || d.Node.Marks.Asleep)
	} else {
		marks.Asleep = marks.Held && (d.dead() || (d.Node.Marks.Asleep && !d.alive()))
	}
	marks.Starting = marks.Held && d.claimAt(infrav1.ClaimPending) && !d.record.Claim.Prejoin &&
		(d.in(infrav1.StateWaking) || d.at(infrav1.JoinRunning) || d.Node.Marks.Starting)
	ownDrain := resetting || d.in(infrav1.StateStopping) || (d.in(infrav1.StateDraining) && d.wantAsleep())
	marks.Cordoned = (ownDrain || scaleDownCordon) && !d.cordonedByOthers()
	return marks
}

// needsNodeBack reports whether a kubelet is about to look for its Node, or may
// be running without one: it registers only once.
func (d *decision) needsNodeBack() bool {
	if !d.inCharge() || !d.managed() || d.record.Node == nil {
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
	return !d.in(infrav1.StateAsleep) && !d.in(infrav1.StateUnknown)
}

func (d *decision) mayDeleteNode() bool {
	if d.at(infrav1.JoinReset) {
		return d.inCharge() && !d.Node.Marks.Kept
	}
	if !d.inCharge() || !d.managed() || d.keepsNode() || d.record.Claim != nil {
		return false
	}
	// Asleep may be an old finding, so the evidence must still stand.
	return d.in(infrav1.StateAsleep) && d.off() && !d.Node.Marks.Kept
}
