package host

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

func (f *facts) mayForce() bool { return f.ForceOff == infrav1.ForceOffAfterTimeout && f.inCharge }

// followHang notes a kubelet that died, on a host with power, while the host was
// ours. A host that is found like that may be anyone's.
func followHang(f *facts, _ goal) move {
	onItsWay := f.in(infrav1.StateDraining) || f.in(infrav1.StateStopping)
	claimed := f.claimAt(infrav1.ClaimProvisioned) || (f.claimAt(infrav1.ClaimReturning) && f.record.Claim.ProviderID != "")
	ours := onItsWay || (f.in(infrav1.StateAwake) && (claimed || f.dueToSleep()))
	switch noted := !f.record.HungSince.IsZero(); {
	case f.scope.Kind == Paused:
	case ours && f.mayBeHung():
		if !noted && (onItsWay || claimed) && f.usedElsewhere {
			return change("its kubelet has died while it was ours", func(r *record) { r.HungSince = f.stamp() })
		}
	case noted:
		return change("it is no longer taken to hang", func(r *record) { r.HungSince = metav1.MicroTime{} })
	}
	return move{}
}

// mayBeHung is false where anything else explains a host without a kubelet.
func (f *facts) mayBeHung() bool {
	switch {
	case !f.mayForce(), f.alive, f.underRepair(), f.mayBeDisplaced(), !f.member.Member, f.member.Expired:
		return false
	}
	return !f.member.Busy || f.in(infrav1.StateStopping)
}

// hung reports whether forceOff waives the need for a living kubelet.
func (f *facts) hung() bool { return f.mayForce() && !f.record.HungSince.IsZero() && f.usedElsewhere }

// forceDue reports whether asking has been tried for long enough.
func (f *facts) forceDue() bool {
	shutdown, fault := f.record.Shutdown, f.Calls.Sleep.FaultSince(f.since())
	switch {
	case !f.mayForce(), shutdown.OtherBoot, f.rebooted(), f.record.Vacancy != nil, !f.passed(f.forceDeadline()):
		return false
	case f.alive && (!f.requestSent() || shutdown.Unheard || shutdown.SleepState.KeepsSystem()):
		// A host whose kubelet runs is not stuck unless it took a request to power off, and ignored it.
		return false
	case fault != nil:
		return !fault.Untried && !fault.Veto
	}
	// While the kubelet runs, each method has its time.
	eachHadItsTime := shutdown.SentTime.Sub(f.since()) >= time.Duration(f.Methods.Sleepers-1)*f.Timeouts.Shutdown()
	return f.requestSent() && (f.hung() || eachHadItsTime)
}

func (f *facts) forceDeadline() time.Time {
	return f.watchedFor(power.Latest(f.since(), f.record.Shutdown.SentTime.Time), f.Timeouts.Shutdown())
}
