package lifecycle

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

const (
	// protectionPoll is how soon a new admission policy is tried again. The API
	// server takes up to a second to enforce one, and tells nobody.
	protectionPoll = 500 * time.Millisecond
	// protectionLinger is how long a Node stays protected after its Machine has
	// gone. Cluster API may reconcile that Machine once more from its cache, and
	// then tries for another ten seconds to delete the Node.
	protectionLinger = 15 * time.Second
)

func (d *decision) claimAt(stage infrav1.ClaimStage) bool {
	return d.record.Claim != nil && d.record.Claim.Stage == stage
}

func (d *decision) advanceClaim(stage infrav1.ClaimStage) {
	d.record.Claim.Stage, d.record.Claim.Since = stage, d.stamp()
}

// wanted reports whether a Machine wants the host.
func (d *decision) wanted() bool { return d.record.Claim != nil && d.Claim == Wanted }

// machineGoing reports whether the claim's Machine is being deleted, or is gone.
func (d *decision) machineGoing() bool { return d.record.Claim != nil && d.Claim != Wanted }

// followClaim moves the claim to where its Machine has gone, and has a Machine
// deleted that may not keep its host.
func (d *decision) followClaim() {
	claim := d.record.Claim
	if claim == nil || d.Scope.Kind == Paused {
		return
	}
	if d.inCharge() && d.Claim != Void {
		d.manage()
	}
	switch d.Claim {
	case Void:
		// Once the claim is gone, an unmarked cordon would pass for a person's.
		awaited := d.Join != nil && d.Join.AwaitsCluster && claim.ProviderID != ""
		if !awaited && !d.strayCordon() && d.confirmed() {
			d.release()
		}
	case GivenBack:
		if (d.claimAt(infrav1.ClaimPending) || d.claimAt(infrav1.ClaimProvisioned)) && d.confirmed() {
			d.spoilControlPlane()
			d.advanceClaim(infrav1.ClaimReturning)
			if claim.Outage != infrav1.OutageOver {
				d.record.Stay = &infrav1.Stay{Reason: infrav1.StayOver}
			}
			d.noteDarkness()
		}
	case Leaving:
		d.followOutage()
	case Wanted:
		mayStay := d.inCharge() && d.Mode != infrav1.ModeAlwaysOff
		switch {
		case d.claimAt(infrav1.ClaimPending) && d.entersControlPlane():
		case d.claimAt(infrav1.ClaimPending):
			if !mayStay || d.underRepair() || (d.in(infrav1.StateAwake) && d.inUseElsewhere() && !d.mayBeDisplaced()) {
				d.release()
			}
		case d.holdsControlPlane() && (d.Scope.Kind != Ending || d.Scope.HostDeleted):
			// Its Machine takes an etcd member with it, which only a person may decide.
		case d.Scope.HostDeleted:
			if d.confirmed() {
				d.step.Machine = DeleteMachineUndrained
			}
		case d.Scope.Kind == Ending && !d.Scope.SparesNodes:
			if d.confirmed() {
				d.step.Machine = SpareMachine
			}
		case d.inCharge() && (!mayStay || d.resetRequested() || d.needsNewMachine()):
			if d.confirmed() {
				d.step.Machine = DeleteMachine
			}
		}
	default:
	}
}

// followOutage lets a Machine go undrained that a health check deleted in an
// outage, once its Node has recovered. When all Machines of a pool are drained
// at once, none is replaced, and a disruption budget holds them all for ever.
func (d *decision) followOutage() {
	switch claim := d.record.Claim; {
	case !d.claimAt(infrav1.ClaimProvisioned) || !d.inCharge() || !d.Node.Exists || d.holdsControlPlane() || d.Mode == infrav1.ModeAlwaysOff:
	case claim.Outage == "":
		if d.Remediated && (!d.Node.Ready || d.Recovered) {
			claim.Outage = infrav1.OutageOngoing
		}
	case d.Node.Ready && d.alive() && d.confirmed():
		claim.Outage, d.step.Machine = infrav1.OutageOver, SpareMachine
	}
}

// release ends the claim. A host that was woken for it alone goes back to sleep.
func (d *decision) release() {
	if d.claimAt(infrav1.ClaimPending) && d.in(infrav1.StateWaking) {
		d.record.Stay = &infrav1.Stay{Reason: infrav1.StayOver}
	}
	// Without the cluster there is no telling whether the Node is protected.
	if d.Node.Marks.Kept || (!d.reachable() && d.claimAt(infrav1.ClaimReturned)) {
		d.record.KeepUntil = metav1.NewMicroTime(d.stamp().Add(protectionLinger))
	}
	d.record.Claim = nil
}

// noteDarkness rests a host that died under its Machine, so that the Machine's
// replacement does not wait for the same one.
func (d *decision) noteDarkness() {
	if d.record.Claim.ProviderID == "" || (!d.off() && !d.dark()) {
		return
	}
	d.stopWaiting()
	d.fail(infrav1.WentDarkReason, "The host stopped answering while it had a Machine, without being told to. "+
		"Check its power and network. This clears when its Node is next Ready.")
}

// provision tells a pending claim of its host, once the kubelet has been seen
// alive since the claim and the Node is open for pods.
func (d *decision) provision() {
	if !d.wanted() || !d.claimAt(infrav1.ClaimPending) || !d.in(infrav1.StateAwake) {
		return
	}
	if !d.joined() || d.atWork() || !d.aliveSince(d.record.Claim.Since) || d.Node.AwaitsCloudController {
		return
	}
	// A new cluster gets its network add-on, without which no Node is Ready, only later.
	if joins := d.claimJoins(); (!joins && !d.Node.Ready) || (joins && d.record.Membership.Registration == nil) {
		return
	}
	d.provisioning = true
	if d.Node.Marks == d.marks() && !d.Node.Bare && d.Node.ProviderID != "" {
		d.advanceClaim(infrav1.ClaimProvisioned)
		d.record.Claim.ProviderID = d.Node.ProviderID
	}
}

// returnHost lets a deleted PowerMachine go, when its host sleeps or will not.
// Cluster API deletes the Node next, so a Node that must stay is protected first.
func (d *decision) returnHost() {
	if d.Scope.Kind == Paused {
		return
	}
	if d.reached(d.record.KeepUntil.Time) {
		d.record.KeepUntil = metav1.MicroTime{}
	}
	if !d.machineGoing() {
		return
	}
	// Cluster API finds a Node only by a provider ID that was published.
	atRisk := d.record.Claim.ProviderID != "" && !d.Scope.SparesNodes
	mustStay := atRisk && d.Node.Exists && !d.mayLoseNode()
	if d.claimAt(infrav1.ClaimReturned) || d.Claim == Void {
		// Cluster API may be in the middle of its attempts, whatever has changed since.
		d.protecting = mustStay || d.Node.Marks.Kept
		return
	}
	if !d.claimAt(infrav1.ClaimReturning) || (atRisk && !d.reachable()) {
		return
	}
	if d.resetHoldsMachine() {
		return
	}
	if d.wantAsleep() && !d.down() && !d.in(infrav1.StateWaking) && !d.shutdownTimedOut() && d.record.Veto == nil {
		d.protecting = mustStay && d.keepsNode()
		return
	}
	d.protecting = mustStay
	if (mustStay && !d.Node.Marks.Kept) || !d.confirmed() || (atRisk && d.Node.Exists && !mustStay && !d.tiesConfirmed()) {
		return
	}
	if mustStay && d.Node.Protection != Protected {
		if d.Node.Protection == Unprotectable {
			d.reached(d.now.Add(probeAtRest))
		} else {
			d.reached(d.now.Add(protectionPoll))
		}
		return
	}
	d.advanceClaim(infrav1.ClaimReturned)
}
