package lifecycle

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join"
)

// resetRequested reports whether a person has asked for a reset that is still to be done.
func (d *decision) resetRequested() bool {
	return d.Join != nil && d.record.Membership != nil && d.ResetRequest != "" && d.ResetRequest != d.record.ResetRequest
}

// needsReset reports whether the host is to be taken out of its cluster as soon as it safely can.
func (d *decision) needsReset() bool {
	switch {
	case d.Join == nil || d.record.Membership == nil || !d.inCharge() || d.RunsManager:
		return false
	case d.at(infrav1.JoinResetting):
		return true
	case d.at(infrav1.JoinRunning) || d.at(infrav1.JoinReset) || d.claimAt(infrav1.ClaimProvisioned):
		return false
	case d.claimAt(infrav1.ClaimPending) && d.entersControlPlane():
		return false
	case d.record.Failure != nil && d.record.Failure.Reason == infrav1.ResetFailedReason && d.resting():
		return false
	}
	// The host of a deleted Cluster is left as it is until someone wants it.
	return d.needsJoin() || d.resetRequested() || (d.at(infrav1.JoinSpoiled) && !d.Join.Orphaned)
}

// spoilControlPlane notes that the etcd member goes with the claim's Machine. It stays if the whole Cluster goes.
func (d *decision) spoilControlPlane() {
	if d.holdsControlPlane() && (d.Scope.Kind != Ending || d.Scope.HostDeleted) && (d.claimJoins() || d.record.Claim.ProviderID != "") {
		d.advanceMembership(infrav1.JoinSpoiled)
	}
}

// leftControlPlane reports whether the host's Node would pass for that of an etcd member that is gone.
func (d *decision) leftControlPlane() bool {
	return d.at(infrav1.JoinSpoiled) && d.record.Membership.Bootstrap.ControlPlane
}

// followReset drains the host, resets it, and waits for its Node to go.
func (d *decision) followReset() {
	switch progress := d.progress(); {
	case d.at(infrav1.JoinReset):
		if d.reachable() && !d.Node.Exists && d.confirmed() {
			d.endMembership()
		}
	case !d.at(infrav1.JoinResetting):
		if d.needsReset() && d.in(infrav1.StateAwake) && (d.answers() || d.alive()) && d.resetGate() {
			d.manage()
			d.advanceMembership(infrav1.JoinResetting)
		}
	case progress.Phase == join.Succeeded:
		d.advanceMembership(infrav1.JoinReset)
		d.record.Vacancy = &infrav1.Vacancy{BootID: progress.BootID}
		if failure := d.record.Failure; failure != nil && failure.Reason == infrav1.ResetFailedReason {
			d.record.Failure = nil
		}
	case progress.Phase == join.Refused:
		// Someone has joined it anew, so its Node is not ours to delete either.
		d.record.Membership = nil
		d.giveUp(infrav1.AlreadyJoinedReason, progress.Message)
	case progress.Phase == join.Failed:
		d.failReset(progress.Message)
	case d.overdue(d.record.Membership.Since.Time, d.Join.Timeout):
		d.failReset(d.describeOverdueRun("reset"))
	case progress.Phase == join.Running || d.resetGate():
		d.pollRun(join.Reset)
	}
}

func (d *decision) failReset(message string) {
	d.advanceMembership(infrav1.JoinSpoiled)
	d.giveUp(infrav1.ResetFailedReason, message)
}

// resetGate holds a reset, which ends every pod, to the drain that a shutdown
// needs. The kubelet need not live: its death may be the reason.
func (d *decision) resetGate() bool {
	if !d.reachable() || (!d.Node.Exists && d.needsNodeBack()) {
		return false
	}
	if !d.Node.Exists {
		// With no Node to ask, only its boot ID shows that the manager runs elsewhere.
		return (d.at(infrav1.JoinResetting) || d.justInspected()) && d.confirmed()
	}
	return d.Node.Unschedulable && d.Node.Marks.Held && d.confirmed() && d.drained()
}

// endMembership keeps what people put on the Node, if the host joins the same cluster again.
func (d *decision) endMembership() {
	membership, node := d.record.Membership, d.record.Node
	leaves := d.Join.Orphaned || d.resetRequested() || membership.Bootstrap.ControlPlane
	d.record.Membership, d.record.CertificateExpiry = nil, metav1.Time{}
	if node == nil {
		return
	}
	node.ProviderID, node.KubeletVersion, node.PodCIDRs, node.Served = "", "", nil, nil
	if leaves {
		node.Labels, node.Annotations, node.Taints, node.Unschedulable = nil, nil, nil, false
	} else if registered := membership.Registration; registered != nil {
		maps.DeleteFunc(node.Labels, func(key, value string) bool {
			was, found := registered.Labels[key]
			return found && was == value
		})
		node.Taints = slices.DeleteFunc(node.Taints, func(taint corev1.Taint) bool {
			return slices.ContainsFunc(registered.Taints, func(was corev1.Taint) bool { return was.MatchTaint(&taint) && was.Value == taint.Value })
		})
	}
}

// resetHoldsMachine reports whether a deleted Machine waits for its host's reset.
func (d *decision) resetHoldsMachine() bool {
	return d.atWork() && d.in(infrav1.StateAwake) && !d.overdue(d.record.Claim.Since.Time, d.Join.Timeout)
}

// describeWork says what a host that is atWork is doing.
func (d *decision) describeWork() Verdict {
	switch {
	case d.at(infrav1.JoinRunning) && d.progress().Phase == join.Running && d.progress().Message != "":
		return yes(infrav1.JoiningReason, d.progress().Message)
	case d.at(infrav1.JoinRunning):
		return yes(infrav1.JoiningReason, "Running the bootstrap data of Machine "+d.record.Membership.MachineName+".")
	case d.record.Membership == nil:
		return yes(infrav1.JoiningReason, "Checking over SSH that the host is in no cluster, before it is joined.")
	case d.RunsManager && !d.at(infrav1.JoinReset):
		return yes(infrav1.ManagerRunsHereReason, "The host is not reset, because the provider's manager runs on it. Move the manager.")
	case d.at(infrav1.JoinReset):
		return yes(infrav1.ResettingReason, "The host is reset. Waiting for its Node to go.")
	case d.Pods != nil && d.Pods.Blocking != "" && d.progress().Phase != join.Running:
		return yes(infrav1.ResettingReason, "The reset waits for "+d.Pods.Blocking+".")
	}
	return yes(infrav1.ResettingReason, "Resetting the host, because "+d.whyReset()+".")
}

func (d *decision) whyReset() string {
	switch membership := d.record.Membership; {
	case d.resetRequested():
		return "the annotation " + infrav1.ResetAnnotation + " asks for it"
	case d.Join.Orphaned:
		return "its Cluster is gone and another wants it"
	case membership.Expired:
		return "its kubelet's certificate has expired"
	case d.needsJoin() && membership.Bootstrap != *d.record.Claim.Bootstrap:
		return "its Machine has another version or bootstrap configuration than it was joined with"
	}
	return "its join did not succeed, or it has left the control plane"
}
