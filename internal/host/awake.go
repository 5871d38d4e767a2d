package host

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/membership"
)

// awake handles a host that has power. It serves its Machine (claim.go), or stays for a while without one (stay.go).
// If it has no kubelet, it is never shut down, unless it hung while it was ours and forceOff applies (force.go).
func awake(f *facts, g goal) move {
	switch {
	case f.off:
		return leave(foundOff)
	case f.dark:
		return leave(foundDark)
	case f.aliveOrVacant() && !f.record.AsleepSince.IsZero():
		late := f.lateWakeTime()
		return move{why: "it is known to be back from its sleep", woke: late, edit: func(r *record) {
			r.AsleepSince = metav1.MicroTime{}
			noteWake(r, late)
		}}
	case f.record.Failure != nil && f.recovered():
		return change("its Node is Ready again", func(r *record) { r.Failure = nil })
	case g.aim == beAsleep && (f.aliveOrVacant() || f.hung()):
		return move{cause: unneeded, edit: func(r *record) { r.ManagedSince = cmp.Or(r.ManagedSince, f.stamp()) }}
	case f.drainShows():
		return leave(machineDrains)
	case f.dueToSleep() && f.LastRelayOf != "":
		// Nothing announces that another relay is awake.
		return order(orders{check: f.mayCheck(), retryAt: f.now.Add(slowPoll)})
	case f.mayCheck():
		return order(orders{check: true})
	}
	return f.signalInDoubt(g)
}

// mayCheck has the methods tried once per boot, so that a wrong password shows long before it holds up a shutdown.
func (f *facts) mayCheck() bool {
	return f.inCharge && f.alive && f.ConfigurationFault == nil && !f.member.Busy
}

// recovered reports whether the host has shown that its last failure is over.
func (f *facts) recovered() bool {
	switch {
	case !f.aliveOrVacant(), !f.Node.Ready, f.Node.AwaitsCloudController, !f.member.Settled:
		return false
	case f.record.Failure.Time.Equal(new(f.stamp())):
		return false
	}
	// The old kubelet of a host that could not be joined again is Ready too.
	return !f.backingOff || f.record.Failure.Reason != infrav1.JoinFailedReason || f.member.JoinedForClaim
}

// lateWakeTime is how long a host took that came after its Machine had moved on, or 0.
// Unless that is noted, one that has become slower would never be waited for again.
func (f *facts) lateWakeTime() time.Duration {
	failure := f.record.Failure
	if failure == nil || f.Stored.State == infrav1.StateWaking ||
		(failure.Reason != infrav1.WakeTimedOutReason && failure.Reason != infrav1.KubeletDidNotReturnReason) {
		return 0
	}
	limit := f.Timeouts.WakeAfter(f.record.Timings)
	took := limit + f.now.Sub(failure.Time.Time)
	if took >= f.Timeouts.Wake() {
		return 0
	}
	// It may have been mended meanwhile, and be as quick as ever.
	return min(took, 2*limit)
}

// steady reports whether the host runs and is to go on as it is, so that no decision waits for its next heartbeat.
func (f *facts) steady(g goal) bool {
	switch {
	case f.scope.Kind != Active, !f.in(infrav1.StateAwake), !f.alive, !f.member.Settled, g.aim == beAsleep:
		return false
	case f.readingAwaitsHeartbeat(), f.passed(f.record.CertificateExpiry.Time):
		return false
	}
	return f.record.Claim == nil || (f.wanted && f.claimAt(infrav1.ClaimProvisioned))
}

func (f *facts) describeAwake() *Verdict {
	switch {
	case f.member.Busy:
		return yes(membership.Describe(&f.joining))
	case !f.member.Member:
		return f.describeVacancy()
	case f.record.HandOver != nil:
		return yes(infrav1.HandingOverReason, DescribeHandOver(f.record.HandOver))
	case f.describeDeletion() != nil:
		return f.describeDeletion()
	case f.record.Claim != nil && f.member.EtcdMember && (f.Mode == infrav1.ModeAlwaysOff || f.member.ResetRequested):
		return yes(infrav1.AwakeReason, fmt.Sprintf("The host runs the control plane, so it stays until you delete Machine %s.", f.record.Claim.MachineName))
	case f.frozen && (f.Mode == infrav1.ModeAlwaysOff || f.member.ResetRequested):
		return yes(infrav1.FrozenReason, "The host is to sleep or to be reset, and keeps its pods for now. "+f.Limits.Freeze)
	case f.claimAt(infrav1.ClaimPending) && f.Node.AwaitsCloudController:
		return yes(infrav1.WakingReason, "Waiting for a cloud controller to give the Node its provider ID. "+
			"cluster-api-k3s runs none unless the KThreesControlPlane has serverConfig.disableCloudController: false.")
	case f.claimAt(infrav1.ClaimPending):
		return yes(infrav1.WakingReason, "The host is awake. Waiting for the next heartbeat of its kubelet.")
	case f.claimAt(infrav1.ClaimProvisioned):
		return yes(infrav1.AwakeReason, fmt.Sprintf("The host is awake for Machine %s.", f.record.Claim.MachineName))
	case f.Mode == infrav1.ModeAlwaysOn && !f.shed:
		return yes(infrav1.AwakeReason, "The mode is AlwaysOn. The Node takes no new pods until a Machine claims the host.")
	case f.dueToSleep():
		return f.objectionOr(beforeDrain, yes(infrav1.AwakeReason, "The host is due to sleep. Waiting for a heartbeat of its kubelet."))
	case !f.managed():
		return yes(infrav1.NeverClaimedReason, "The host was running when it was enrolled, and is left as it is until a Machine claims it.")
	}
	return f.describeStay()
}
