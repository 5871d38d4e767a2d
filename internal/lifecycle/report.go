package lifecycle

import (
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// Messages hold times and not countdowns, so that a host at rest writes nothing.

func yes(reason, message string) Verdict { return Verdict{metav1.ConditionTrue, reason, message} }
func no(reason, message string) Verdict  { return Verdict{metav1.ConditionFalse, reason, message} }

var (
	unreachable = no(infrav1.ClusterUnreachableReason, "The cluster's API server cannot be reached, so nothing is put to sleep. "+
		"Look at the conditions of the Cluster and its control plane.")
	notReady          = no(infrav1.NodeNotReadyReason, "The kubelet runs, but its Node is not Ready. Look at the Node's conditions.")
	strayControlPlane = no(infrav1.ControlPlaneNodeReason, "The host was joined to the control plane, and its Machine has vanished. "+
		"It may still be an etcd member, so it is left as it is. Restore the Machine, or set the annotation "+infrav1.ResetAnnotation+".")
	observing = Verdict{metav1.ConditionUnknown, infrav1.ObservingReason, "Waiting for a heartbeat of the kubelet, or for its lease to run out."}
)

func (d *decision) report() {
	if fault, found := d.fault(); found {
		d.step.Ready = fault
		d.step.Ready.Message += d.howToFreePods()
	} else {
		d.step.Ready = d.activity()
	}
	d.step.Claimable, d.step.KubeletValid, d.step.NodeKept = d.claimable(), d.kubeletValid(), d.nodeKept()
}

func (d *decision) elsewhere() Verdict {
	if reading := d.reading(time.Time{}); reading == power.On || reading == power.Changing {
		return no(infrav1.InUseElsewhereReason, "The host has power, but no kubelet reports from it. It may be booting, "+
			"running another system or updating its firmware, so it is left alone. Start its kubelet, or switch it off.")
	}
	return no(infrav1.InUseElsewhereReason, fmt.Sprintf("The address %s answers, but no kubelet reports. The host may be booting or running another system, "+
		"or another machine has taken its address. Nothing is shut down there, and the host is sent the wake signal when it is wanted. "+
		"Start its kubelet, switch it off, or reserve its address in DHCP.", d.Address))
}

// standing is what keeps the provider from the host altogether.
func (d *decision) standing() (Verdict, bool) {
	switch {
	case d.Scope.Kind == Ending && d.Scope.Reason == infrav1.ReleasingReason:
		if d.record.Claim != nil {
			return no(infrav1.ReleasingReason, fmt.Sprintf("%s Waiting for Machine %s to go.", d.Scope.Message, d.record.Claim.MachineName)), true
		}
		if !d.reachable() && d.managed() {
			return no(infrav1.ReleasingReason, d.Scope.Message+" Waiting for the cluster to answer, to take the provider's marks off the Node."), true
		}
		if !d.unmarked() || d.managed() {
			return no(infrav1.ReleasingReason, d.Scope.Message+" Taking the provider's marks off the Node."), true
		}
		return no(infrav1.ReleasedReason, d.Scope.Message+" The host is left as it is."), true
	case d.Scope.Kind != Paused && d.Scope.Reason != "":
		return no(d.Scope.Reason, d.Scope.Message), true
	}
	return Verdict{}, false
}

// fault returns the most pressing thing that is wrong with the host, or that holds it up.
func (d *decision) fault() (Verdict, bool) {
	if d.claimAt(infrav1.ClaimReturning) && d.Node.Protection == Unprotectable {
		return no(infrav1.NodeNotProtectedReason, "The Node must stay, but Cluster API would delete it with its Machine: the cluster does not take or enforce "+
			"the ValidatingAdmissionPolicy that prevents that. Give the cluster's kubeconfig the rights in workload-rbac.yaml."), true
	}
	if verdict, found := d.standing(); found {
		return verdict, true
	}
	failure, call := d.record.Failure, d.callFault()
	switch {
	case !d.reachable():
		return unreachable, true
	case d.underRepair() && d.inCharge():
		return d.describeRepair(), true
	case d.record.Veto != nil:
		return d.describeVeto(), true
	case d.shutdownTimedOut():
		return no(infrav1.ShutdownTimedOutReason, d.describeShutdownTimeout(call)), true
	case call != nil:
		return no(call.Reason, call.Message), true
	case d.plugOverdue():
		return no(infrav1.WakeTimedOutReason, d.describeTimeout()), true
	case d.in(infrav1.StateWaking) && d.claimAt(infrav1.ClaimProvisioned):
		if d.overdue(d.record.StateSince.Time, d.Timeouts.Wake()) {
			return no(d.timeoutReason(), d.describeTimeout()), true
		}
		return no(infrav1.WentDarkReason, "The host stopped answering while it has a Machine. The wake signal is sent until it is back."), true
	case d.claimAt(infrav1.ClaimPending) && d.entersControlPlane() && d.at(infrav1.JoinDone) && d.overdue(d.wakeStart(), d.Timeouts.Wake()):
		return no(d.timeoutReason(), d.describeTimeout()+" The host may be an etcd member, so it keeps its Machine until that is deleted."), true
	case d.atWork() && d.record.Claim != nil && d.in(infrav1.StateAwake):
	case failure != nil && !d.in(infrav1.StateWaking) && (!d.claimJoins() || d.machineGoing()) && (!d.inUseElsewhere() || !failure.Time.Before(&d.record.StateSince)):
		return no(failure.Reason, failure.Message), true
	case d.fellSilent(), d.awaitsDevice():
		return no(infrav1.WentDarkReason, "The host stopped answering without being told to. Check its power and network."), true
	case d.holdsControlPlane() && d.record.Claim == nil:
		return strayControlPlane, true
	case d.in(infrav1.StateAwake) && d.expired():
		return no(infrav1.KubeletDidNotReturnReason, "The host answers, but its kubelet's certificate has expired. The next Machine joins it again."), true
	case !d.joined():
	case d.in(infrav1.StateAwake) && d.hung():
		return no(infrav1.InUseElsewhereReason, "The host has power, but its kubelet has stopped. It may be rebooting. "+
			"If its Machine is deleted first, it is shut down, and forced off if need be."), true
	case d.in(infrav1.StateAwake) && d.inUseElsewhere():
		return d.elsewhere(), true
	case d.in(infrav1.StateAwake) && d.alive() && !d.Node.Ready:
		return notReady, true
	case d.Join == nil && d.ResetRequest != "":
		return no(infrav1.ResetFailedReason, "A host with clusterName is never reset. Remove the annotation "+infrav1.ResetAnnotation+"."), true
	}
	return Verdict{}, false
}

// callFault returns the failure of a power method that still matters.
func (d *decision) callFault() *power.Fault {
	current := func(call power.Call) bool {
		return call.Fault != nil && !call.Started.Before(d.record.StateSince.Time)
	}
	switch {
	case d.ConfigurationFault != nil:
		return d.ConfigurationFault
	case d.in(infrav1.StateStopping) && current(d.Calls.Revoke):
		return d.Calls.Revoke.Fault
	case d.in(infrav1.StateStopping) && current(d.Calls.Sleep) && !d.wentDown():
		return d.Calls.Sleep.Fault
	case (d.at(infrav1.JoinRunning) || d.at(infrav1.JoinResetting)) && d.JoinCalls.Run.Fault != nil && d.JoinCalls.Run.Started.After(d.record.Membership.Since.Time):
		return d.JoinCalls.Run.Fault
	case !d.down() && !d.in(infrav1.StateWaking) && current(d.JoinCalls.Inspect) && (!d.joined() || d.alive()):
		return d.JoinCalls.Inspect.Fault
	case d.plugFault() != nil:
		return d.plugFault()
	case d.in(infrav1.StateWaking) && current(d.Calls.Wake):
		return d.Calls.Wake.Fault
	case d.in(infrav1.StateAwake) && d.alive() && current(d.Calls.Check):
		return d.Calls.Check.Fault
	case !d.vouchedFor() && d.unreadable():
		return d.Calls.Observe.Fault
	case !d.alive() && d.Calls.Probe.Fault != nil:
		return d.Calls.Probe.Fault
	}
	return nil
}

func (d *decision) describeShutdownTimeout(cause *power.Fault) string {
	message := fmt.Sprintf("The host is not off %s after its shutdown began. ", span(d.Timeouts.Shutdown()))
	switch {
	case cause != nil:
		return message + cause.Message
	case d.mayForce() && (!d.alive() || !d.record.Shutdown.SleepState.KeepsSystem()):
		return message + "Its power is cut once each way to shut it down has had that long."
	case d.dead():
		return message + fmt.Sprintf("Its kubelet has stopped, so it is left alone: it may hang, or be installing updates. "+
			"Look at its console, and check that no other machine has taken the address %s.", d.Address)
	}
	return message + "The request is sent again, by the next method if there is one. Look for what holds it up on the host, or raise spec.timeouts.shutdownSeconds."
}

// activity says what a healthy host is doing, or waiting for.
func (d *decision) activity() Verdict {
	switch {
	case d.in(infrav1.StateUnknown):
		return observing
	case d.Mode == infrav1.ModeUnmanaged:
		return yes(infrav1.UnmanagedReason, "The mode is Unmanaged, so the host is only observed.")
	case d.queued:
		return yes(infrav1.WakeQueuedReason, "Waiting for its turn to wake, under wakesPerMinute of the PowerCluster.")
	case d.in(infrav1.StateAsleep):
		return d.describeSleep()
	case d.in(infrav1.StateWaking):
		return d.describeWake()
	case d.in(infrav1.StateStopping):
		return yes(infrav1.StoppingReason, "Waiting for the host to finish its shutdown.")
	case d.in(infrav1.StateDraining):
		return yes(infrav1.DrainingReason, d.describeDrain())
	case d.atWork():
		return d.describeWork()
	case !d.joined():
		return d.describeVacancy()
	case d.holdsControlPlane() && (d.Mode == infrav1.ModeAlwaysOff || d.resetRequested()) && d.record.Claim != nil:
		return yes(infrav1.AwakeReason, fmt.Sprintf("The host runs the control plane, so it stays until you delete Machine %s.", d.record.Claim.MachineName))
	case d.claimAt(infrav1.ClaimPending) && d.Node.AwaitsCloudController:
		return yes(infrav1.WakingReason, "Waiting for a cloud controller to give the Node its provider ID. "+
			"cluster-api-k3s runs none unless the KThreesControlPlane has serverConfig.disableCloudController: false.")
	case d.claimAt(infrav1.ClaimPending):
		return yes(infrav1.WakingReason, "The host is awake. Waiting for the next heartbeat of its kubelet.")
	case d.claimAt(infrav1.ClaimProvisioned):
		return yes(infrav1.AwakeReason, fmt.Sprintf("The host is awake for Machine %s.", d.record.Claim.MachineName))
	}
	return d.describeStay()
}

func (d *decision) describeSleep() Verdict {
	switch shutdown := d.record.Shutdown; {
	case d.wantAwake() && d.Methods.Plug:
		return yes(infrav1.WakingReason, "The plug is switched off and on once the host is known to be down, which takes up to spec.timeouts.shutdownSeconds.")
	case d.resetRequested() && d.Mode == infrav1.ModeAlwaysOff:
		return yes(infrav1.AsleepReason, "The host is asleep. Its reset waits for another mode than AlwaysOff.")
	case !d.record.PlugCutTime.IsZero():
		return yes(infrav1.AsleepReason, "The host is asleep, and its plug is off.")
	case d.plugDue():
		return yes(infrav1.AsleepReason, "The host is asleep. Its plug is cut once it is known to be down, which takes up to spec.timeouts.shutdownSeconds.")
	case shutdown != nil && shutdown.Forced:
		return yes(infrav1.AsleepReason, "The host is asleep. It did not shut down, so it was forced off.")
	}
	return yes(infrav1.AsleepReason, "The host is asleep.")
}

func (d *decision) describeVacancy() Verdict {
	message := "The host is in no cluster. The first Machine that claims it joins it."
	if d.record.Membership != nil {
		message = "The host's membership is of no more use. The first Machine that claims it resets and joins it."
	}
	if end, ends := d.stayEnd(); ends && d.vacant() {
		message += fmt.Sprintf(" Unless one does, it is put to sleep at %s.", moment(end))
	} else if !d.vacant() {
		message += " Until then it is not put to sleep, since nothing tells what it runs."
	}
	return yes(infrav1.NotJoinedReason, message)
}

func (d *decision) describeWake() Verdict {
	message := "Waiting for the host to boot and its Node to be Ready."
	if d.staying(infrav1.StayMaintenance) {
		return yes(infrav1.MaintenanceReason, "Woken for maintenance. "+message)
	}
	if !d.wantAwake() {
		message += " Its Machine has gone meanwhile."
	}
	return yes(infrav1.WakingReason, message)
}

func (d *decision) describeDrain() string {
	switch {
	case d.Pods != nil && d.Pods.Blocking != "":
		return "The shutdown waits for " + d.Pods.Blocking + "."
	case d.claimAt(infrav1.ClaimProvisioned):
		return fmt.Sprintf("Cluster API is draining the Node. The Deleting condition of Machine %s says what it waits for.", d.record.Claim.MachineName)
	case d.vacant():
		return "Checking over SSH that the host is still in no cluster."
	case !d.alive():
		return "The shutdown waits for a heartbeat of the kubelet."
	}
	return "Draining the Node before the shutdown."
}

func (d *decision) describeStay() Verdict {
	end, ends := d.stayEnd()
	switch {
	case d.Mode == infrav1.ModeAlwaysOn:
		return yes(infrav1.AwakeReason, "The mode is AlwaysOn. The Node takes no new pods until a Machine claims the host.")
	case d.dueToSleep() && d.RunsManager:
		return yes(infrav1.ManagerRunsHereReason, "The host stays awake because the provider's manager runs on it. Move the manager to a node that never sleeps.")
	case d.dueToSleep() && d.LastRelayOf != "":
		return yes(infrav1.LastRelayReason, fmt.Sprintf("The host stays awake, because no other awake Node matches spec.power.wakeOnLAN.relay of host %s, "+
			"which could then not be woken.", d.LastRelayOf))
	case d.dueToSleep():
		return yes(infrav1.AwakeReason, "The host is due to sleep. Waiting for a heartbeat of its kubelet.")
	case !d.managed():
		return yes(infrav1.NeverClaimedReason, "The host was running when it was enrolled, and is left as it is until a Machine claims it.")
	case !ends:
		return yes(infrav1.IdleReason, "No Machine has claimed the host. Its Node takes no new pods.")
	case d.rebootPending():
		return yes(d.stayReason(), fmt.Sprintf("A reboot daemon may be at work on the Node. The host sleeps after it has finished, or at %s.", moment(end)))
	}
	return yes(d.stayReason(), fmt.Sprintf("The Node takes no new pods. Unless a Machine claims the host, it is drained and put to sleep at %s.", moment(end)))
}

func (d *decision) stayReason() string {
	if d.staying(infrav1.StayMaintenance) {
		return infrav1.MaintenanceReason
	}
	return infrav1.IdleReason
}

func (d *decision) claimable() Verdict {
	if verdict, found := d.standing(); found {
		return verdict
	}
	elsewhere := d.in(infrav1.StateAwake) && d.inUseElsewhere() && d.joined() && !d.expired()
	switch {
	case d.Scope.Kind == Paused:
		return no(clusterv1.PausedReason, d.Scope.Message)
	case d.claimAt(infrav1.ClaimReturned) && d.protecting:
		return no(infrav1.ClaimedReason, fmt.Sprintf("Machine %s goes once Cluster API has stopped trying to delete the Node, "+
			"after its nodeDeletionTimeoutSeconds. That must not be 0.", d.record.Claim.MachineName))
	case d.record.Claim != nil:
		return no(infrav1.ClaimedReason, fmt.Sprintf("Machine %s has the host.", d.record.Claim.MachineName))
	case d.Mode == infrav1.ModeUnmanaged:
		return no(infrav1.UnmanagedReason, "The mode is Unmanaged.")
	case d.Mode == infrav1.ModeAlwaysOff:
		return no(infrav1.AlwaysOffReason, "The mode is AlwaysOff.")
	case d.resetRequested():
		return no(infrav1.ResettingReason, "The annotation "+infrav1.ResetAnnotation+" asks for a reset.")
	case d.holdsControlPlane():
		return strayControlPlane
	case d.cordonedByOthers() && d.reachable() && !d.Node.Exists:
		return no(infrav1.CordonedReason, fmt.Sprintf("The Node was cordoned when the host went to sleep. "+
			"Wake the host with the annotation %s=AlwaysOn, uncordon the Node, and remove the annotation.", infrav1.OverrideAnnotation))
	case d.cordonedByOthers():
		return no(infrav1.CordonedReason, "Someone has cordoned the Node. Uncordon it to let Machines claim the host.")
	case elsewhere && !d.mayBeDisplaced():
		return d.elsewhere()
	case d.resting():
		return no(infrav1.RestingReason, fmt.Sprintf("After %s, the host is passed over until %s, or until its spec or Secrets change.",
			d.record.Failure.Reason, moment(d.restEnd())))
	case elsewhere:
		return yes(infrav1.InUseElsewhereReason, fmt.Sprintf("Another machine may have the address %s, so a Machine that finds no other host tries to wake this one.", d.Address))
	case d.down():
		// A wake is harmless, and by another method it may work.
	case d.in(infrav1.StateUnknown) && d.step.Ready.Status == metav1.ConditionFalse:
		return d.step.Ready
	case d.in(infrav1.StateUnknown):
		return no(observing.Reason, observing.Message)
	case d.in(infrav1.StateAwake) && d.alive() && !d.Node.Ready && d.joined():
		return notReady
	}
	return yes(infrav1.ClaimableReason, "")
}

func moment(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// span writes a duration as people do: 10m, not 10m0s.
func span(duration time.Duration) string {
	text := duration.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	return text
}
