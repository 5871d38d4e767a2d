package host

import (
	"cmp"
	"fmt"
	"iter"

	"k8s.io/apimachinery/pkg/util/duration"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/membership"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// faults has a condition for each kind of fault, the most pressing first. None is hidden by another.
var faults = []struct {
	condition string
	find      func(*facts, goal) *Verdict
}{
	{infrav1.NodeUnprotectedCondition, nodeUnprotected},
	{infrav1.OutOfScopeCondition, outOfScope},
	{infrav1.ClusterUnreachableCondition, clusterUnreachable},
	{infrav1.UnderRepairCondition, repairing},
	{infrav1.SleepFailingCondition, sleepFailing},
	{infrav1.MethodFailingCondition, methodFailing},
	{infrav1.WakeFailingCondition, wakeFailing},
	{infrav1.MembershipFailingCondition, membershipFailing},
	{infrav1.KubeletFailingCondition, kubeletFailing},
	{infrav1.DrainBlockedCondition, drainBlocked},
}

// FaultConditions returns the types of the conditions that are there only while they are true.
func FaultConditions() iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, kind := range faults {
			if !yield(kind.condition) {
				return
			}
		}
	}
}

var (
	notReady          = no(infrav1.NodeNotReadyReason, "The kubelet runs, but its Node is not Ready. Look at the Node's conditions.")
	strayControlPlane = *no(infrav1.ControlPlaneNodeReason, "The host was joined to the control plane, and its Machine has vanished. "+
		"It may still be an etcd member, so it is left as it is. Restore the Machine, or set the annotation "+infrav1.ResetAnnotation+".")
)

func failing(fault *power.Fault) *Verdict {
	if fault == nil {
		return nil
	}
	return no(fault.Reason, fault.Message)
}

func nodeUnprotected(f *facts, _ goal) *Verdict {
	if !f.claimAt(infrav1.ClaimReturning) || f.Protection != Unprotectable {
		return nil
	}
	return no(infrav1.NodeNotProtectedReason, "The Node must stay, but Cluster API would delete it with its Machine: the cluster does not take or enforce "+
		"the ValidatingAdmissionPolicy that prevents that. Give the cluster's kubeconfig the rights in workload-rbac.yaml.")
}

func outOfScope(f *facts, _ goal) *Verdict {
	switch scope, err := f.scope, f.Surroundings.OverrideError; {
	case scope.Kind == Active && err != nil:
		return no(infrav1.InvalidOverrideReason, fmt.Sprintf("The %v. The host is only observed until that is corrected or removed.", err))
	case scope.Kind == Active, scope.Kind == Paused:
		return nil
	case scope.Reason != infrav1.ReleasingReason:
		return no(scope.Reason, scope.Message)
	case f.guardsNode() && !f.seesCluster:
		return no(scope.Reason, fmt.Sprintf("%s Waiting for the cluster to answer, since Cluster API would otherwise delete the Node with Machine %s. "+
			"If the cluster is gone for good, delete the Cluster.", scope.Message, f.record.Claim.MachineName))
	case f.record.Claim != nil:
		return no(scope.Reason, fmt.Sprintf("%s Waiting for Machine %s to go.", scope.Message, f.record.Claim.MachineName))
	case f.managed() && !f.seesCluster:
		return no(scope.Reason, scope.Message+" Waiting for the cluster to answer, to take the provider's marks off the Node.")
	case f.managed(), !f.unmarked():
		return no(scope.Reason, scope.Message+" Taking the provider's marks off the Node.")
	}
	return no(infrav1.ReleasedReason, f.scope.Message+" The host is left as it is.")
}

func clusterUnreachable(f *facts, _ goal) *Verdict {
	if f.seesCluster || f.Surroundings.Cluster.Missing {
		return nil
	}
	return no(infrav1.ClusterUnreachableReason, "The cluster's API server cannot be reached, so nothing is put to sleep. "+
		"Look at the conditions of the Cluster and its control plane.")
}

func repairing(f *facts, _ goal) *Verdict {
	if !f.underRepair() || !f.inCharge {
		return nil
	}
	return no(infrav1.UnderRepairReason, fmt.Sprintf("The kubelet stopped while someone had cordoned the Node, so the host is not switched: they may be working on it. "+
		"To end that, run kubectl uncordon %s, or kubectl powerhost wake.", f.NodeName))
}

func sleepFailing(f *facts, g goal) *Verdict {
	if veto := f.record.Veto; veto != nil {
		switch last := f.Calls.Preflight; {
		case last.Started.After(veto.Time.Time) && last.Fault != nil && !last.Fault.Veto:
			return no(last.Fault.Reason, last.Fault.Message+" Nothing is switched until the host can be asked again. Its last answer: "+veto.Message)
		case veto.Reason == infrav1.InUseReason:
			// That is as it should be.
			return nil
		}
		return no(veto.Reason, veto.Message)
	}
	if !f.shutdownOverdue() {
		return nil
	}
	message := fmt.Sprintf("The host is not off %s after its shutdown began. ", duration.HumanDuration(f.Timeouts.Shutdown()))
	switch cause := methodFailing(f, g); {
	case cause != nil:
		message += cause.Message
	case f.mayForce() && (!f.alive || !f.record.Shutdown.SleepState.KeepsSystem()):
		message += "Its power is cut once each way to shut it down has had that long."
	case f.dead:
		message += fmt.Sprintf("Its kubelet has stopped, so it is left alone: it may hang, or be installing updates. "+
			"Look at its console, and check that no other machine has taken the address %s.", f.Address)
	default:
		message += "The request is sent again, by the next method if there is one. Look for what holds it up on the host, or raise spec.timeouts.shutdownSeconds."
	}
	return no(infrav1.ShutdownTimedOutReason, message)
}

// methodFailing returns the failure of a power method that still matters.
func methodFailing(f *facts, _ goal) *Verdict {
	calls := &f.Calls
	var stopping, working, watching *power.Fault
	switch {
	case f.in(infrav1.StateStopping) && (f.wentDown() || f.record.Veto != nil):
		stopping = calls.Revoke.FaultSince(f.since())
	case f.in(infrav1.StateStopping):
		stopping = cmp.Or(calls.Revoke.FaultSince(f.since()), calls.Sleep.FaultSince(f.since()))
	case f.in(infrav1.StateAsleep):
		working = f.plugFault()
	case f.in(infrav1.StateWaking):
		working = calls.Wake.FaultSince(f.since())
	case f.in(infrav1.StateAwake) && f.alive:
		working = calls.Check.FaultSince(f.since())
	}
	switch {
	case f.deviceFailing() && (!f.alive || f.in(infrav1.StateStopping)):
		watching = calls.Observe.Fault
	case !f.alive:
		watching = calls.Probe.Fault
	}
	return failing(cmp.Or(f.ConfigurationFault, stopping, membership.LoginFault(&f.joining), working, watching))
}

func wakeFailing(f *facts, g goal) *Verdict {
	served := f.in(infrav1.StateWaking) && f.claimAt(infrav1.ClaimProvisioned)
	switch {
	case g == limited && f.claimAt(infrav1.ClaimProvisioned):
		return no(infrav1.PowerLimitedReason, "The host has stopped answering while it has a Machine, and is not woken. "+f.Limits.NoWake)
	case g.aim == beAwake && f.plugDue() && f.Methods.Wakers == 0 && f.passed(f.plugDeadline()):
		return no(infrav1.WakeTimedOutReason, f.wakeTimeout().Message)
	case served && f.passed(f.fullWakeDeadline()):
		return failing(f.wakeTimeout())
	case served:
		return no(infrav1.WentDarkReason, "The host stopped answering while it has a Machine. The wake signal is sent until it is back.")
	case f.claimAt(infrav1.ClaimPending) && f.member.BoundToClaim && f.member.Member && f.passed(f.wakeDeadline()):
		timeout := f.wakeTimeout()
		return no(timeout.Reason, timeout.Message+" The host may be an etcd member, so it keeps its Machine until that is deleted.")
	case f.workingForMachine():
	case f.failureStands():
		return no(f.record.Failure.Reason, f.record.Failure.Message)
	case f.fellSilent():
		return no(infrav1.WentDarkReason, "The host stopped answering without being told to. Check its power and network.")
	}
	return nil
}

func (f *facts) workingForMachine() bool {
	return f.member.Busy && f.record.Claim != nil && f.in(infrav1.StateAwake)
}

// failureStands is false once the host is being tried again, or has shown another fault since.
func (f *facts) failureStands() bool {
	switch failure := f.record.Failure; {
	case failure == nil, f.in(infrav1.StateWaking), f.member.JoinedForClaim && !f.machineGoing:
		return false
	default:
		return !f.usedElsewhere || !failure.Time.Before(&f.record.StateSince)
	}
}

// fellSilent reports whether the host stopped answering by itself, and nothing tells whether it is off.
func (f *facts) fellSilent() bool {
	switch {
	case !f.inCharge, !f.managed():
		return false
	case f.in(infrav1.StateAsleep):
		return f.ownsNode() && f.Node.Exists && !f.askedToSleep() && f.reading == power.Untold
	}
	return f.in(infrav1.StateAwake) && f.dead && unanswered(f.answer) && f.reading == "" && f.passed(f.deviceDeadline())
}

func membershipFailing(f *facts, _ goal) *Verdict {
	switch {
	case f.Join == nil && f.HasResetAnnotation:
		return no(infrav1.ResetFailedReason, "A host with clusterName is never reset. Remove the annotation "+infrav1.ResetAnnotation+".")
	case f.workingForMachine():
	case f.member.EtcdMember && f.record.Claim == nil:
		return &strayControlPlane
	case f.in(infrav1.StateAwake) && f.member.Expired:
		return no(infrav1.KubeletDidNotReturnReason, "The host answers, but its kubelet's certificate has expired. The next Machine joins it again.")
	}
	return nil
}

func kubeletFailing(f *facts, _ goal) *Verdict {
	switch {
	case !f.in(infrav1.StateAwake), !f.member.Member, f.member.Expired, f.workingForMachine():
	case f.hung():
		return no(infrav1.InUseElsewhereReason, "The host has power, but its kubelet has stopped. It may be rebooting. "+
			"If its Machine is deleted first, it is shut down, and forced off if need be.")
	case f.usedElsewhere:
		return f.describeElsewhere()
	case f.alive && !f.Node.Ready:
		return notReady
	}
	return nil
}

func (f *facts) describeElsewhere() *Verdict {
	if showsPower(f.reading) {
		return no(infrav1.InUseElsewhereReason, "The host has power, but no kubelet reports from it. It may be booting, "+
			"running another system or updating its firmware, so it is left alone. Start its kubelet, or switch it off.")
	}
	return no(infrav1.InUseElsewhereReason, fmt.Sprintf("The address %s answers, but no kubelet reports. The host may be booting or running another system, "+
		"or another machine has taken its address. Nothing is shut down there, and the host is sent the wake signal when it is wanted. "+
		"Start its kubelet, switch it off, or reserve its address in DHCP.", f.Address))
}
