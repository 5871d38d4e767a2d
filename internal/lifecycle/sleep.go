package lifecycle

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// drainPoll is how often a drain is pushed on. Pods are not watched, since that
// would mean caching every pod of the cluster.
const drainPoll = time.Second

// dueToSleep reports whether nothing needs the host any more.
func (d *decision) dueToSleep() bool {
	switch {
	case !d.inCharge() || d.Mode == infrav1.ModeAlwaysOn:
		return false
	case d.claimAt(infrav1.ClaimPending) || d.claimAt(infrav1.ClaimProvisioned):
		return false
	case d.holdsControlPlane(), d.atWork() && !d.in(infrav1.StateStopping):
		return false
	}
	return d.Mode == infrav1.ModeAlwaysOff || d.stayEnded()
}

// wantAsleep reports whether the host should sleep, and is ours to put to sleep.
func (d *decision) wantAsleep() bool {
	return d.dueToSleep() && !d.RunsManager && d.LastRelayOf == "" && !d.underRepair() && (d.in(infrav1.StateStopping) || !d.inUseElsewhere() || d.hung())
}

// sleep drains a host that is due, and shuts it down once it passes the gate.
func (d *decision) sleep() {
	if !d.wantAsleep() {
		clusterAPIDrains := d.machineGoing() && d.claimAt(infrav1.ClaimProvisioned)
		switch {
		case d.in(infrav1.StateStopping):
			d.callOffShutdown()
		case d.in(infrav1.StateAwake) && clusterAPIDrains && d.alive():
			d.enter(infrav1.StateDraining)
		case d.in(infrav1.StateDraining) && !clusterAPIDrains:
			d.enter(infrav1.StateAwake)
		}
		if d.dueToSleep() && d.LastRelayOf != "" {
			// Nothing announces that another relay is awake.
			d.reached(d.now.Add(probeAtRest))
		}
		return
	}
	if d.in(infrav1.StateAwake) && (d.vouched() || d.hung()) && d.confirmed() {
		d.manage()
		d.enter(infrav1.StateDraining)
	}
	if d.record.Veto != nil {
		d.askAgain()
	} else if (d.in(infrav1.StateDraining) || (d.in(infrav1.StateStopping) && d.dueAgain())) && d.gate() {
		d.requestSleep()
	}
}

// bootID is that of the boot that is to end.
func (d *decision) bootID() string {
	if d.vacant() {
		return d.record.Vacancy.BootID
	}
	return d.Node.BootID
}

func (d *decision) sleepOrder(bootID string) *power.SleepOrder {
	order := &power.SleepOrder{SleepRequest: power.SleepRequest{BootID: bootID, State: d.SleepState}, NoKubelet: !d.alive(), OnlySSH: d.vacant()}
	if !d.alive() {
		// There is no kubelet to resume.
		order.State = infrav1.SleepPowerOff
	}
	return order
}

func (d *decision) requestSleep() {
	force := d.in(infrav1.StateStopping) && d.forceDue()
	d.enter(infrav1.StateStopping)
	if d.record.Shutdown == nil {
		d.record.Shutdown = &infrav1.Shutdown{BootID: d.bootID()}
	}
	shutdown := d.record.Shutdown
	// Once a request is out, the host may act on it whatever the spec says later.
	if shutdown.SentTime.IsZero() || !shutdown.SleepState.KeepsSystem() {
		shutdown.SleepState = d.SleepState
	}
	shutdown.AttemptTime = d.stamp()
	shutdown.Answered = shutdown.Answered || d.Calls.Answered
	d.step.Sleep = d.sleepOrder(shutdown.BootID)
	d.step.Sleep.After, d.step.Sleep.Force = shutdown.Method, force
}

// gate is the one check that every shutdown passes, whatever its cause. Its
// caller has established wantAsleep, and on a live view that holds of live
// objects too: nothing is paused or being deleted, no Machine wants the host,
// it runs neither the control plane nor this manager, and it is no last relay.
func (d *decision) gate() bool {
	switch {
	case d.Calls.Sleep.Running:
		return false
	case d.vacant():
		// Someone may have joined it by hand since.
		return d.reachable() && d.answers() && d.justInspected() && d.confirmed()
	}
	return (d.alive() || d.hung()) && d.Node.Unschedulable && d.Node.Marks.Held && d.confirmed() && d.drained()
}

// drained reports whether no pod is in the way, and pushes the drain on if one is.
func (d *decision) drained() bool {
	if d.Pods == nil || (d.Pods.Blocking != "" && (!d.dead() || !d.Pods.Evicted)) {
		d.step.Evict = d.Pods != nil
		d.reached(d.now.Add(drainPoll))
		return false
	}
	return true
}

// dueAgain reports whether a host that is still running should be asked once more.
func (d *decision) dueAgain() bool {
	last, shutdown := d.Calls.Sleep, d.record.Shutdown
	asked := !last.Started.Before(d.record.StateSince.Time)
	switch {
	case last.Running, !shutdown.AttemptTime.IsZero():
		return false
	case asked && last.Fault != nil && !d.reached(retryTime(last)):
		return false
	case d.forceDue():
		return true
	case shutdown.SleepState.KeepsSystem() && !shutdown.SentTime.IsZero():
		// A second request would wait for the host, and undo its next wake.
		return d.staysUp()
	case !asked && shutdown.Method != "":
		// The host has taken the request, and a second press of its button might start it again.
		return d.staysUp()
	case !asked:
		// Another process made the attempt, and may have died before it got out.
		return d.aliveSince(d.record.StateSince) || d.staysUp() || (d.hung() && shutdown.SentTime.IsZero())
	}
	return last.Fault != nil || d.staysUp()
}

// collectCalls moves what the device calls found into the record.
func (d *decision) collectCalls() {
	d.record.SSHHostKey = cmp.Or(d.Calls.HostKey, d.record.SSHHostKey)

	shutdown, last := d.record.Shutdown, d.Calls.Sleep
	// A pod whose end was never reported would stay Terminating for the whole sleep.
	if revoke := d.Calls.Revoke; d.Methods.Revokes && d.in(infrav1.StateAsleep) && last.Succeeded.After(revoke.Started) {
		d.step.Revoke = !revoke.Running
	}
	if shutdown == nil || shutdown.AttemptTime.IsZero() || last.Running {
		return
	}
	known := !last.Started.Before(shutdown.AttemptTime.Time)
	shutdown.Answered = shutdown.Answered || d.Calls.Answered
	switch {
	case known && last.Fault != nil && last.Fault.Veto:
		d.record.Veto = &infrav1.Veto{Reason: last.Fault.Reason, Message: last.Fault.Message, Time: d.stamp()}
	case known && last.Fault == nil:
		shutdown.SentTime, shutdown.Method = d.stamp(), last.Report.Method
		shutdown.Warning, shutdown.Forced = last.Report.Warning, last.Report.Forced
		shutdown.OtherBoot, shutdown.Unheard = false, false
		if expiry := last.Report.CertificateExpiry; !expiry.IsZero() {
			d.record.CertificateExpiry = metav1.NewTime(expiry)
		}
	case known && !last.Fault.MaybeDelivered:
		shutdown.OtherBoot = shutdown.OtherBoot || (last.Fault.Reason == infrav1.WrongHostReason && !last.Fault.Untried)
	case !d.revoked():
		return
	case known:
		shutdown.Unheard = !last.Fault.Heard && (shutdown.Unheard || shutdown.SentTime.IsZero())
		shutdown.SentTime, shutdown.Method = d.stamp(), last.Fault.Method
	default:
		shutdown.Unheard = shutdown.Unheard || shutdown.SentTime.IsZero()
		shutdown.SentTime = d.stamp()
	}
	shutdown.AttemptTime = metav1.MicroTime{}
}

// revoked reports whether no pod of an attempt is left that could act later, and sees to that if not.
func (d *decision) revoked() bool {
	last := d.Calls.Revoke
	tried := last.Started.After(latest(d.record.Shutdown.AttemptTime.Time, d.Calls.Sleep.Finished))
	if !d.Methods.Revokes || (tried && last.Fault == nil) {
		return true
	}
	d.step.Revoke = !last.Running && (!tried || d.reached(retryTime(last)))
	return false
}

// followShutdown confirms a shutdown, or finds that the host has booted again.
func (d *decision) followShutdown() {
	shutdown := d.record.Shutdown
	switch {
	case d.Calls.Sleep.Running:
	case shutdown == nil:
		d.enter(infrav1.StateUnknown)
	case !shutdown.AttemptTime.IsZero():
	case d.rebooted() && d.alive(), d.showsOtherBoot():
		// Someone or something started it. It gets the time of any idle host.
		d.record.Stay = nil
		d.enter(infrav1.StateAwake)
	case d.Join != nil && d.record.Membership == nil && (shutdown.OtherBoot || (!d.vacant() && d.outlived())):
		// Whoever restarted it, or has had it meanwhile, may be using it.
		d.record.Vacancy = nil
		d.enter(infrav1.StateAwake)
	case d.off(), !shutdown.SentTime.IsZero() && d.wentDown():
		d.timeSleep()
		d.enter(infrav1.StateAsleep)
	case d.dark():
		d.enter(infrav1.StateUnknown)
	}
}

// wentDown is the quick confirmation of a request: a device says off, or an
// address that used to answer fell silent and the kubelet has missed a beat.
// With any less evidence it takes a whole lease.
func (d *decision) wentDown() bool {
	since := d.record.StateSince.Time
	switch d.reading(since) {
	case power.Off:
		return d.stoppedAnswering(since) && (d.Calls.Answered || d.missedBeat())
	case power.Untold:
		return d.off() || (d.Calls.Answered && d.answer(since) == power.Silent && d.missedBeat())
	default:
		return false
	}
}

// missedBeat allows for a kubelet that beats every quarter of its lease, give or take a little.
func (d *decision) missedBeat() bool { return d.quietFor(d.Kubelet.LeaseDuration * 5 / 16) }

// callOffShutdown takes a host back whose shutdown is known to have come to nothing.
func (d *decision) callOffShutdown() {
	if !d.Calls.Sleep.Running && d.staysUp() {
		d.enter(infrav1.StateAwake)
	}
}

// shutdownTimedOut reports whether the host has had its time and shows signs of life.
func (d *decision) shutdownTimedOut() bool {
	if !d.in(infrav1.StateStopping) || !d.overdue(d.record.StateSince.Time, d.Timeouts.Shutdown()) {
		return false
	}
	// A host that no longer answers is about to be confirmed, one way or the other.
	return !d.stoppedAnswering(d.record.StateSince.Time) ||
		d.overdue(d.record.StateSince.Time, d.Timeouts.Shutdown()+d.Kubelet.LeaseDuration)
}
