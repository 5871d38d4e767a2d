package lifecycle

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

func (d *decision) mayForce() bool { return d.ForceOff == infrav1.ForceOffAfterTimeout && d.inCharge() }

// followHang notes a kubelet that died, on a host with power, while the host was
// ours. A host that is found like that may be anyone's.
func (d *decision) followHang() {
	onItsWay := d.in(infrav1.StateDraining) || d.in(infrav1.StateStopping)
	claimed := d.claimAt(infrav1.ClaimProvisioned) || d.claimAt(infrav1.ClaimReturning)
	switch {
	case d.Scope.Kind == Paused:
	case !d.mayForce(), d.alive(), d.underRepair(), d.mayBeDisplaced(), !d.joined(), d.expired(), d.atWork() && !d.in(infrav1.StateStopping),
		!onItsWay && !d.in(infrav1.StateAwake), !onItsWay && !claimed && !d.dueToSleep():
		d.record.HungSince = metav1.MicroTime{}
	case d.record.HungSince.IsZero() && (onItsWay || claimed) && d.inUseElsewhere():
		d.record.HungSince = d.stamp()
	}
}

// hung reports whether forceOff waives the need for a living kubelet.
func (d *decision) hung() bool {
	return d.mayForce() && !d.record.HungSince.IsZero() && d.inUseElsewhere()
}

// forceDue reports whether asking has been tried for long enough.
func (d *decision) forceDue() bool {
	shutdown, last, limit := d.record.Shutdown, d.Calls.Sleep, d.Timeouts.Shutdown()
	since, sent := d.record.StateSince.Time, shutdown.SentTime.Time
	if !d.mayForce() || shutdown.OtherBoot || d.rebooted() || d.record.Vacancy != nil || !d.overdue(latest(since, sent), limit) {
		return false
	}
	// A host whose kubelet runs is not stuck unless it took a request to power off, and ignored it.
	if d.alive() && (sent.IsZero() || shutdown.Unheard || shutdown.SleepState.KeepsSystem()) {
		return false
	}
	if asked := !last.Started.Before(since); asked && last.Fault != nil {
		return !last.Fault.Untried && !last.Fault.Veto
	}
	// While the kubelet runs, each method has its time.
	return !sent.IsZero() && (d.hung() || sent.Sub(since) >= time.Duration(d.Methods.Sleepers-1)*limit)
}
