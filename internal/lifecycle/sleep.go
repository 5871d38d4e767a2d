package lifecycle

import (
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
	}
	return d.Mode == infrav1.ModeAlwaysOff || d.stayEnded()
}

// wantAsleep reports whether the host should sleep, and is ours to put to sleep.
func (d *decision) wantAsleep() bool {
	return d.dueToSleep() && !d.RunsManager && (d.in(infrav1.StateStopping) || !d.inUseElsewhere())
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
		return
	}
	if d.in(infrav1.StateAwake) && d.alive() && d.confirmed() {
		d.manage()
		d.enter(infrav1.StateDraining)
	}
	if (d.in(infrav1.StateDraining) || (d.in(infrav1.StateStopping) && d.dueAgain())) && d.gate() {
		d.enter(infrav1.StateStopping)
		if d.record.Shutdown == nil {
			d.record.Shutdown = &infrav1.Shutdown{BootID: d.Node.BootID}
		}
		d.record.Shutdown.AttemptTime = d.stamp()
		d.step.Sleep = true
	}
}

// gate is the one check that every shutdown passes, whatever its cause. Its
// caller has established wantAsleep, and on a live view that holds of live
// objects too: nothing is paused or being deleted, no Machine wants the host,
// and it runs neither the control plane nor this manager.
func (d *decision) gate() bool {
	if !d.alive() || d.Calls.Sleep.Running || !d.Node.Unschedulable || !d.Node.Marks.Held || !d.confirmed() {
		return false
	}
	if d.Pods == nil || d.Pods.Blocking != "" {
		d.step.Evict = d.Pods != nil
		d.reached(d.now.Add(drainPoll))
		return false
	}
	return true
}

// dueAgain reports whether a host that is still running should be asked once more.
func (d *decision) dueAgain() bool {
	last := d.Calls.Sleep
	switch {
	case last.Running:
		return false
	case last.Started.Before(d.record.StateSince.Time):
		// Another process made the attempt, and may have died before it got out.
		return d.aliveSince(d.record.StateSince)
	case last.Fault != nil:
		return d.reached(retryTime(last))
	}
	return d.staysUp()
}

// collectCalls moves what the device calls found into the record.
func (d *decision) collectCalls() {
	login := d.Calls.Check
	if d.Calls.Sleep.Succeeded.After(login.Succeeded) {
		login = d.Calls.Sleep
	}
	if login.Report.HostKey != "" {
		d.record.SSHHostKey = login.Report.HostKey
	}

	shutdown, last := d.record.Shutdown, d.Calls.Sleep
	if shutdown == nil || shutdown.AttemptTime.IsZero() || last.Running {
		return
	}
	known := !last.Started.Before(shutdown.AttemptTime.Time)
	if !known || last.Fault == nil || last.Fault.MaybeDelivered {
		shutdown.SentTime = d.stamp()
	}
	if known && last.Fault == nil {
		shutdown.Warning = last.Report.Warning
	}
	shutdown.AttemptTime = metav1.MicroTime{}
}

// followShutdown confirms a shutdown, or finds that the host has booted again.
func (d *decision) followShutdown() {
	shutdown := d.record.Shutdown
	switch {
	case d.Calls.Sleep.Running:
	case shutdown == nil:
		d.enter(infrav1.StateUnknown)
	case d.rebooted() && d.alive():
		// Someone or something started it. It gets the time of any idle host.
		d.record.Stay = nil
		d.enter(infrav1.StateAwake)
	case d.off() || d.wentDownAsTold():
		d.enter(infrav1.StateAsleep)
	}
}

// wentDownAsTold is the quick confirmation: the host took the request, its
// address fell silent, and its kubelet has missed a beat. With any less
// evidence it takes a whole lease.
func (d *decision) wentDownAsTold() bool {
	sent := d.record.Shutdown.SentTime
	// A kubelet beats every quarter of its lease, give or take a little.
	return !sent.IsZero() && d.answer(d.record.StateSince.Time) == power.Silent && d.quietFor(d.Kubelet.LeaseDuration*5/16)
}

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
