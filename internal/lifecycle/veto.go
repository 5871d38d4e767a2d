package lifecycle

import (
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// followVeto keeps what the host has said against its sleep, until it says otherwise.
// That it can no longer be asked lifts nothing.
func (d *decision) followVeto() {
	veto, last := d.record.Veto, d.Calls.Preflight
	if veto == nil {
		return
	}
	// The shutdown begins anew afterwards, so that each method has its time again.
	if d.in(infrav1.StateStopping) && (d.record.Shutdown.SentTime.IsZero() || d.staysUp()) {
		d.enter(infrav1.StateDraining)
		d.record.Shutdown = nil
	}
	switch {
	case !last.Started.After(veto.Time.Time):
	case last.Fault == nil:
		d.record.Veto = nil
	case last.Fault.Reason == infrav1.WrongHostReason && d.vacant():
		// Whoever restarted it may be using it.
		d.record.Vacancy = nil
		d.enter(infrav1.StateAwake)
	case last.Fault.Veto:
		veto.Reason, veto.Message = last.Fault.Reason, last.Fault.Message
	}
}

// askAgain polls a host that has vetoed its sleep.
func (d *decision) askAgain() {
	last := d.Calls.Preflight
	if !last.Running && d.reached(latest(last.Finished, d.record.Veto.Time.Time).Add(doubled(5*time.Second, last.Failures+1, time.Minute))) {
		d.step.Preflight = d.sleepOrder(d.bootID())
	}
}

func (d *decision) describeVeto() Verdict {
	veto, last := d.record.Veto, d.Calls.Preflight
	switch {
	case last.Started.After(veto.Time.Time) && last.Fault != nil && !last.Fault.Veto:
		return no(last.Fault.Reason, last.Fault.Message+" Nothing is switched until the host can be asked again. Its last answer: "+veto.Message)
	case veto.Reason == infrav1.InUseReason:
		return yes(veto.Reason, veto.Message)
	}
	return no(veto.Reason, veto.Message)
}
