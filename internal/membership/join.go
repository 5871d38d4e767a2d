package membership

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join"
)

// loginTimeout is how long a Machine waits for a host that answers to let the provider in.
const loginTimeout = 30 * time.Second

// needsJoin reports whether a Machine waits for the host to be joined, or joined again.
func (s *Snapshot) needsJoin() bool {
	if !s.Wanted || !s.claimAt(infrav1.ClaimPending) || s.Record.Claim.Bootstrap == nil {
		return false
	}
	return !s.member() || s.Record.Membership.Expired || s.Record.Membership.Bootstrap != *s.Record.Claim.Bootstrap
}

// beginJoin starts the bootstrap data on a host that has shown to be in no cluster.
func beginJoin(s *Snapshot) Step {
	last, loginDeadline := s.Calls.Inspect, s.watchedFor(s.WaitingSince, loginTimeout)
	switch {
	case s.ResetRequest != "" && s.ResetRequest != s.Record.ResetRequest:
		return Step{Why: "it is in no cluster, as the reset annotation asks", Edit: func(record *infrav1.PowerHostRecordSpec) { record.ResetRequest = s.ResetRequest }}
	case !s.needsJoin():
		return Step{}
	case s.Node.Exists && !s.Node.Abandoned:
		return refused("A kubelet already reports under the host's Node name, so it was not joined. " +
			"If that is this host, enrol it with clusterName in place of join. If not, correct spec.nodeName.")
	case !s.in(infrav1.StateAwake), s.WatchedSince.IsZero(), !last.Started.After(s.inspectFrom()):
		return Step{}
	case last.Fault != nil && s.passed(loginDeadline):
		return Step{Why: "it does not let the provider in", Failure: last.Fault}
	case last.Fault != nil:
		return Step{Deadline: loginDeadline}
	case s.Calls.Inspection.Member:
		return refused("The host has a kubelet's credentials that the provider did not give it, so it was left as it is. " +
			"Reset it by hand, or enrol it with clusterName in place of join.")
	}
	return Step{Why: "its Machine needs a join, and it is in no cluster", Edit: func(record *infrav1.PowerHostRecordSpec) {
		record.Vacancy, record.CertificateExpiry = nil, metav1.Time{}
		record.Membership = &infrav1.Membership{ClusterName: record.Claim.ClusterName, MachineName: record.Claim.MachineName, Bootstrap: *record.Claim.Bootstrap}
		advance(record, infrav1.JoinRunning, s.Now)
	}}
}

// followJoin waits for the bootstrap data to end. A join that its Machine has
// left cannot be told from one that never began, so it is undone.
func followJoin(s *Snapshot) Step {
	left := !s.Wanted || !s.joinedForClaim()
	switch progress := s.progress(); {
	case progress.Phase == join.Succeeded && (!left || !s.Record.Membership.Bootstrap.ControlPlane):
		return s.goTo(infrav1.JoinDone, "its bootstrap data has succeeded")
	case progress.Phase == join.Refused:
		return refused(progress.Message)
	case progress.Phase == join.Failed:
		return s.fail(infrav1.JoinFailedReason, progress.Message)
	case left:
		return s.goTo(infrav1.JoinSpoiled, "its Machine has left during the join")
	case s.passed(s.runDeadline()):
		return s.fail(infrav1.JoinFailedReason, s.describeOverdueRun("join"))
	}
	return s.pollRun(join.Bootstrap)
}
