package membership

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join"
)

// resetRequested reports whether a person has asked for a reset that is still to be done.
func (s *Snapshot) resetRequested() bool {
	return s.Record.Membership != nil && s.ResetRequest != "" && s.ResetRequest != s.Record.ResetRequest
}

// needsReset reports whether the host is to be taken out of its cluster as soon as it safely can.
func (s *Snapshot) needsReset() bool {
	switch {
	case s.Record.Membership == nil, !s.InCharge, s.RunsManager:
		return false
	case s.at(infrav1.JoinResetting):
		return true
	case s.Frozen, s.at(infrav1.JoinRunning), s.at(infrav1.JoinReset), s.claimAt(infrav1.ClaimProvisioned):
		return false
	case s.claimAt(infrav1.ClaimPending) && s.boundToClaim():
		return false
	case s.BackingOff && s.Record.Failure.Reason == infrav1.ResetFailedReason:
		return false
	}
	// The host of a deleted Cluster is left as it is until someone wants it.
	return s.needsJoin() || s.resetRequested() || (s.at(infrav1.JoinSpoiled) && !s.Orphaned)
}

func (s *Snapshot) whyReset() string {
	switch membership := s.Record.Membership; {
	case s.resetRequested():
		return "the annotation " + infrav1.ResetAnnotation + " asks for it"
	case s.Orphaned:
		return "its Cluster is gone and another wants it"
	case membership.Expired:
		return "its kubelet's certificate has expired"
	case s.needsJoin() && membership.Bootstrap != *s.Record.Claim.Bootstrap:
		return "its Machine has another version or bootstrap configuration than it was joined with"
	}
	return "its join did not succeed, or it has left the control plane"
}

// beginReset leaves a member as it is until it needs a reset, and has been drained for that.
func beginReset(s *Snapshot) Step {
	if !s.needsReset() || !s.in(infrav1.StateAwake) || !s.reachesHost() {
		return Step{}
	}
	if wait, open := s.resetGate(); !open {
		return wait
	}
	return Step{Why: s.whyReset(), Edit: func(record *infrav1.PowerHostRecordSpec) {
		advance(record, infrav1.JoinResetting, s.Now)
		record.ManagedSince = cmp.Or(record.ManagedSince, record.Membership.Since)
	}}
}

// resetGate holds a reset, which ends every pod, to the drain that a shutdown
// needs. The kubelet need not live: its death may be the reason.
func (s *Snapshot) resetGate() (wait Step, open bool) {
	switch {
	case s.WatchedSince.IsZero(), s.Node.Awaited:
		return Step{}, false
	case !s.Node.Exists:
		// With no Node to ask, only its boot ID shows that the manager runs elsewhere.
		return Step{InspectNow: true}, s.at(infrav1.JoinResetting) || JustInspected(s)
	}
	return Step{Drain: s.Node.Closed}, s.Node.Closed && s.Node.Drained
}

// followReset runs the reset, and waits for its end.
func followReset(s *Snapshot) Step {
	progress := s.progress()
	switch {
	case progress.Phase == join.Succeeded:
		return Step{Why: "its reset has succeeded", Edit: func(record *infrav1.PowerHostRecordSpec) {
			advance(record, infrav1.JoinReset, s.Now)
			record.Vacancy = &infrav1.Vacancy{BootID: progress.BootID}
			if record.Failure != nil && record.Failure.Reason == infrav1.ResetFailedReason {
				record.Failure = nil
			}
		}}
	case progress.Phase == join.Refused:
		return refused(progress.Message)
	case progress.Phase == join.Failed:
		return s.fail(infrav1.ResetFailedReason, progress.Message)
	case s.passed(s.runDeadline()):
		return s.fail(infrav1.ResetFailedReason, s.describeOverdueRun("reset"))
	}
	if wait, open := s.resetGate(); !open && progress.Phase != join.Running {
		wait.Deadline = s.runDeadline()
		return wait
	}
	return s.pollRun(join.Reset)
}

// endMembership waits for the Node to go. What people put on it is kept, if the host joins the same cluster again.
func endMembership(s *Snapshot) Step {
	if s.WatchedSince.IsZero() || s.Node.Exists {
		return Step{}
	}
	leaves := s.Orphaned || s.resetRequested() || s.Record.Membership.Bootstrap.ControlPlane
	return Step{Why: "it is reset, and its Node has gone", Edit: func(record *infrav1.PowerHostRecordSpec) {
		registered, node := record.Membership.Registration, record.Node
		record.Membership, record.CertificateExpiry = nil, metav1.Time{}
		if node == nil {
			return
		}
		node.ProviderID, node.KubeletVersion, node.PodCIDRs, node.Served = "", "", nil, nil
		if leaves {
			node.Labels, node.Annotations, node.Taints, node.Unschedulable = nil, nil, nil, false
		} else if registered != nil {
			forgetRegistration(node, registered)
		}
	}}
}

func forgetRegistration(node *infrav1.RememberedNode, registered *infrav1.Registration) {
	maps.DeleteFunc(node.Labels, func(key, value string) bool {
		was, found := registered.Labels[key]
		return found && was == value
	})
	node.Taints = slices.DeleteFunc(node.Taints, func(taint corev1.Taint) bool {
		return slices.ContainsFunc(registered.Taints, func(was corev1.Taint) bool { return was.MatchTaint(&taint) && was.Value == taint.Value })
	})
}
