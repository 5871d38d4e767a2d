package host

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/membership"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// A claim goes from Pending to Provisioned, Returning and Returned, and ends with its Machine.
// Only a Pending one can end sooner, and its Machine then takes another host.

const (
	// protectionPoll is how soon a new admission policy is tried again. The API
	// server takes up to a second to enforce one, and tells nobody.
	protectionPoll = 500 * time.Millisecond
	// protectionLinger is how long a Node stays protected after its Machine has
	// gone. Cluster API may reconcile that Machine once more from its cache, and
	// then tries for another ten seconds to delete the Node.
	protectionLinger = 15 * time.Second
)

func (f *facts) claimAt(stage infrav1.ClaimStage) bool {
	return f.record.Claim != nil && f.record.Claim.Stage == stage
}

// followMachine moves the claim to where its Machine has gone, and has a Machine deleted that may not keep its host.
func followMachine(f *facts, _ goal) move {
	switch claim := f.record.Claim; {
	case claim == nil, f.scope.Kind == Paused:
	case f.Claim == Void && f.Join != nil && f.Join.Missing && !f.Surroundings.Host.Deleting && claim.ProviderID != "":
		// The Machine may yet arrive with its Cluster.
	case f.Claim == Void && f.strayCordon():
		// Once the claim is gone, a cordon that is not marked yet would pass for a person's.
	case f.Claim == Void:
		return change("its Machine is gone", f.release)
	case f.Claim == GivenBack && (f.claimAt(infrav1.ClaimPending) || f.claimAt(infrav1.ClaimProvisioned)):
		return change("its Machine has given it back", f.takeBack)
	case f.Claim == Leaving:
		return f.followOutage()
	case f.Claim == Wanted && f.claimAt(infrav1.ClaimPending):
		if f.cannotServe() && !f.member.BoundToClaim {
			return change("it cannot serve the Machine that claimed it", f.release)
		}
	case f.Claim == Wanted:
		return order(orders{machine: f.machineAction()})
	}
	return move{}
}

func (f *facts) cannotServe() bool {
	taken := f.in(infrav1.StateAwake) && f.usedElsewhere && !f.mayBeDisplaced()
	noRoom := f.down() && f.Limits.NoWake != "" && !f.Limits.Brief
	return !f.inCharge || f.mustSleep() || f.underRepair() || taken || noRoom
}

// machineAction is for a Machine that runs.
func (f *facts) machineAction() MachineAction {
	switch {
	case f.member.EtcdMember && !f.clusterEnds():
		// Its Machine takes an etcd member with it, which only a person may decide.
	case f.scope.hostDeleted:
		return DeleteMachineUndrained
	case f.scope.Kind == Ending && !f.Surroundings.sparesNodes():
		return SpareMachine
	case !f.inCharge:
	case !f.frozen && (f.Mode == infrav1.ModeAlwaysOff || f.member.ResetRequested):
		return DeleteMachine
	case f.member.Expired && f.dead && f.answer == power.Open && f.passed(f.kubeletDeadline()):
		// Only a new Machine has bootstrap data whose token is still valid.
		return DeleteMachine
	}
	return LeaveMachine
}

// clusterEnds reports whether more than the PowerHost is being removed.
func (f *facts) clusterEnds() bool { return f.scope.Kind == Ending && !f.scope.hostDeleted }

// kubeletDeadline is when the kubelet of a host that runs has had the time of a wake to come back.
func (f *facts) kubeletDeadline() time.Time {
	return f.watchedFor(power.Latest(f.since(), f.Kubelet.LastHeartbeat), f.Timeouts.Wake())
}

// takeBack has the host sleep, unless it is handed over, or has just come through an outage.
func (f *facts) takeBack(r *record) {
	// The etcd member goes with its Machine. It stays if the whole Cluster goes.
	if f.member.EtcdMember && !f.clusterEnds() && (f.member.JoinedForClaim || r.Claim.ProviderID != "") {
		membership.Spoil(r, f.now)
	}
	r.Claim.Stage, r.Claim.Since = infrav1.ClaimReturning, f.stamp()
	if r.HandOver != nil && r.HandOver.Free {
		// This is the Machine that it was handed to. Whether it waits for another is decided anew.
		r.HandOver = &infrav1.HandOver{Pool: r.HandOver.Pool, Since: f.stamp()}
	}
	if r.Claim.Outage != infrav1.OutageOver && r.HandOver == nil {
		r.Stay = &infrav1.Stay{Reason: infrav1.StayOver}
	}
	// The Machine's replacement must not wait for the same dead host.
	if r.Claim.ProviderID != "" && (f.off || f.dark) {
		f.fail(r, infrav1.WentDarkReason, "The host stopped answering while it had a Machine, without being told to. "+
			"Check its power and network. This clears when its Node is next Ready.")
	}
}

// followOutage lets a Machine go undrained that a health check deleted in an
// outage, once its Node has recovered. When all Machines of a pool are drained
// at once, none is replaced, and a disruption budget holds them all for ever.
func (f *facts) followOutage() move {
	switch outage := f.record.Claim.Outage; {
	case !f.claimAt(infrav1.ClaimProvisioned), !f.inCharge, !f.Node.Exists, f.member.EtcdMember, f.mustSleep():
	case outage == "" && f.Remediated && (!f.Node.Ready || f.Recovered):
		return change("a health check has deleted its Machine in an outage", func(r *record) { r.Claim.Outage = infrav1.OutageOngoing })
	case outage == "", !f.Node.Ready, !f.alive:
	case outage == infrav1.OutageOngoing:
		return change("its Node has recovered", func(r *record) { r.Claim.Outage = infrav1.OutageOver })
	default:
		return order(orders{machine: SpareMachine})
	}
	return move{}
}

// release ends the claim. A host that was woken for it alone goes back to sleep.
func (f *facts) release(r *record) {
	if f.claimAt(infrav1.ClaimPending) && f.in(infrav1.StateWaking) {
		r.Stay = &infrav1.Stay{Reason: infrav1.StayOver}
	}
	// Without the cluster there is no telling whether the Node is protected.
	if f.Node.Marks.Protected || (!f.seesCluster && f.claimAt(infrav1.ClaimReturned)) {
		r.KeepUntil = metav1.NewMicroTime(f.stamp().Add(protectionLinger))
	}
	if r.HandOver != nil {
		r.HandOver.Free, r.HandOver.Since = true, f.stamp()
	}
	r.Claim = nil
}

// answerMachine tells a Machine what has become of its host.
func answerMachine(f *facts, g goal) move {
	switch {
	case f.provisioning() && f.Node.Marks == f.marks(g) && !f.Node.Bare && f.Node.ProviderID != "":
		return change("its kubelet is alive, and its Node open for pods", func(r *record) {
			r.Claim.Stage, r.Claim.Since, r.Claim.ProviderID = infrav1.ClaimProvisioned, f.stamp(), f.Node.ProviderID
			r.HandOver = nil
		})
	case f.mayReturn() && !f.machineAwaitsSleep(g):
		return f.letMachineGo()
	}
	return move{}
}

// provisioning reports whether the kubelet has proven itself to a pending claim, so that the Node is opened for pods.
func (f *facts) provisioning() bool {
	switch {
	case !f.inCharge, !f.wanted, !f.claimAt(infrav1.ClaimPending), !f.in(infrav1.StateAwake):
		return false
	case !f.member.Settled, !f.aliveSince(f.record.Claim.Since.Time), f.Node.AwaitsCloudController:
		return false
	case f.member.JoinedForClaim:
		// A new cluster gets its network add-on, without which no Node is Ready, only later.
		return f.member.Registered
	}
	return f.Node.Ready
}

// mayReturn reports whether a deleted PowerMachine waits for nothing but the host's sleep and its Node's safety.
func (f *facts) mayReturn() bool {
	switch {
	case f.scope.Kind == Paused, f.Claim == Void, !f.machineGoing, !f.claimAt(infrav1.ClaimReturning):
		return false
	case f.nodeAtRisk() && !f.seesCluster:
		return false
	}
	return !f.member.Busy || !f.in(infrav1.StateAwake) || f.passed(f.resetDeadline())
}

// resetDeadline is how long a deleted Machine waits for its host's reset.
func (f *facts) resetDeadline() time.Time {
	return f.watchedFor(f.record.Claim.Since.Time, f.Join.Timeout)
}

// machineAwaitsSleep reports whether the host is on its way to sleep, and nothing says that it will not get there.
func (f *facts) machineAwaitsSleep(g goal) bool {
	return g.aim == beAsleep && !f.down() && !f.in(infrav1.StateWaking) && !f.shutdownOverdue() && f.record.Veto == nil
}

// letMachineGo lets the PowerMachine go. Cluster API deletes the Node next, so one that must stay is protected first.
func (f *facts) letMachineGo() move {
	switch stays := f.nodeMustOutliveMachine(); {
	case stays && !f.Node.Marks.Protected:
		// node.go marks it.
		return move{}
	case stays && f.Protection == Unprotectable:
		return order(orders{protect: true, retryAt: f.now.Add(slowPoll)})
	case stays && f.Protection != Proven:
		return order(orders{protect: true, retryAt: f.now.Add(protectionPoll)})
	case !stays && f.nodeAtRisk() && f.Node.Exists && f.Ties == nil:
		return order(orders{findTies: true})
	}
	return change("it sleeps, or will not, and its Node is safe", func(r *record) { r.Claim.Stage, r.Claim.Since = infrav1.ClaimReturned, f.stamp() })
}

// nodeAtRisk reports whether Cluster API will try to delete the Node. It finds one only by a provider ID that was published.
func (f *facts) nodeAtRisk() bool {
	return f.record.Claim.ProviderID != "" && !f.Surroundings.sparesNodes()
}

func (f *facts) guardsNode() bool {
	return f.record.Claim != nil && f.Claim != Void && !f.claimAt(infrav1.ClaimReturned) && f.nodeAtRisk()
}

func (f *facts) nodeMustOutliveMachine() bool {
	return f.nodeAtRisk() && f.Node.Exists && !f.mayLoseNode()
}

// protectsNode reports whether the Node is to be safe from Cluster API for the sake of the claim.
func (f *facts) protectsNode(g goal) bool {
	switch {
	case !f.machineGoing:
		return false
	case f.claimAt(infrav1.ClaimReturned), f.Claim == Void:
		// Cluster API may be in the middle of its attempts, whatever has changed since.
		return f.nodeMustOutliveMachine() || f.Node.Marks.Protected
	}
	// A Node that stays in any case is marked ahead of time.
	return f.mayReturn() && f.nodeMustOutliveMachine() && (f.keepsNode() || !f.machineAwaitsSleep(g))
}
