package host

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// This file is about the request to sleep, which the record keeps until the host is next awake.

// recordRequest notes an attempt that is about to be made.
func (f *facts) recordRequest(r *record) {
	if r.Shutdown == nil {
		r.Shutdown = &infrav1.Shutdown{BootID: f.bootID()}
	}
	// Once a request is out, the host may act on it whatever the spec says later.
	if r.Shutdown.SentTime.IsZero() || !r.Shutdown.SleepState.KeepsSystem() {
		r.Shutdown.SleepState = f.SleepState
	}
	r.Shutdown.AttemptTime, r.Shutdown.Answered = f.stamp(), r.Shutdown.Answered || f.Calls.Answered
}

// requestIsNew reports whether the attempt has been noted in this very step.
func (f *facts) requestIsNew() bool {
	attempt := f.record.Shutdown.AttemptTime
	return !attempt.IsZero() && (f.Stored.Shutdown == nil || !attempt.Equal(&f.Stored.Shutdown.AttemptTime))
}

// bootID is that of the boot that is to end.
func (f *facts) bootID() string {
	if f.member.Vacant {
		return f.record.Vacancy.BootID
	}
	return f.Node.BootID
}

func (f *facts) sleepOrder(bootID string) power.SleepOrder {
	state := f.SleepState
	if !f.alive {
		// There is no kubelet to resume.
		state = infrav1.SleepPowerOff
	}
	request := power.SleepRequest{BootID: bootID, State: state, EvenIfInUse: f.shedOverdue()}
	return power.SleepOrder{SleepRequest: request, NoKubelet: !f.alive, OnlySSH: f.member.Vacant, Gate: LastSecondObjection}
}

// noteRequest notes what came of an attempt. One that may have got out unseen counts as sent, once no pod of it is left.
func noteRequest(r *record, in *Snapshot, now time.Time) {
	shutdown, last := r.Shutdown, in.Calls.Sleep
	if shutdown == nil || shutdown.AttemptTime.IsZero() || last.Running {
		return
	}
	// Otherwise an earlier manager has made it.
	ours := !last.Started.Before(shutdown.AttemptTime.Time)
	shutdown.Answered = shutdown.Answered || in.Calls.Answered
	switch {
	case ours && last.Fault == nil:
		report := in.Calls.SleepReport
		shutdown.SentTime, shutdown.Method = stamp(now), report.Method
		shutdown.Warning, shutdown.Forced = report.Warning, report.Forced
		shutdown.OtherBoot, shutdown.Unheard = false, false
		if expiry := report.CertificateExpiry; !expiry.IsZero() {
			r.CertificateExpiry = metav1.NewTime(expiry)
		}
	case ours && last.Fault.Veto:
		r.Veto = &infrav1.Veto{Reason: last.Fault.Reason, Message: last.Fault.Message, Time: stamp(now)}
	case ours && !last.Fault.MaybeDelivered:
		shutdown.OtherBoot = shutdown.OtherBoot || (last.Fault.Reason == infrav1.WrongHostReason && !last.Fault.Untried)
	case in.Methods.Revokes && (in.Calls.Revoke.Fault != nil || !in.Calls.Revoke.Started.After(attemptEnd(shutdown, last))):
		return
	case ours:
		shutdown.Unheard = !last.Fault.Heard && (shutdown.Unheard || shutdown.SentTime.IsZero())
		shutdown.SentTime, shutdown.Method = stamp(now), last.Fault.Method
	default:
		shutdown.Unheard = shutdown.Unheard || shutdown.SentTime.IsZero()
		shutdown.SentTime = stamp(now)
	}
	shutdown.AttemptTime = metav1.MicroTime{}
}

func attemptEnd(shutdown *infrav1.Shutdown, last power.Call) time.Time {
	return power.Latest(shutdown.AttemptTime.Time, last.Finished)
}

// revokeSince returns the end of an attempt whose pod could act later, or zero.
func (f *facts) revokeSince() time.Time {
	switch shutdown, last := f.record.Shutdown, f.Calls.Sleep; {
	case !f.Methods.Revokes, last.Running:
	case shutdown != nil && !shutdown.AttemptTime.IsZero() && !f.requestIsNew():
		return attemptEnd(shutdown, last)
	case f.in(infrav1.StateAsleep):
		// A pod whose end was never reported would stay Terminating for the whole sleep.
		return last.Succeeded
	}
	return time.Time{}
}

// outdateShutdown notes that the host's silence no longer shows it to be down.
func outdateShutdown(r *record, now metav1.MicroTime) {
	if r.Shutdown != nil {
		r.Shutdown.WakeTime = cmp.Or(r.Shutdown.WakeTime, now)
	}
}

// requestSent reports whether a request has reached the host, or may have.
func (f *facts) requestSent() bool {
	return f.record.Shutdown != nil && !f.record.Shutdown.SentTime.IsZero()
}

// askedToSleep reports whether that request was for the last boot that the Node knows.
func (f *facts) askedToSleep() bool { return f.requestSent() && !f.rebooted() }

// rebooted reports whether the Node shows another boot than the one that was to end.
func (f *facts) rebooted() bool {
	shutdown := f.record.Shutdown
	return shutdown != nil && shutdown.BootID != "" && f.Node.BootID != "" && f.Node.BootID != shutdown.BootID
}

// runsFreeOfRequest reports whether the host is known to run, and no request to sleep hangs over it.
func (f *facts) runsFreeOfRequest() bool {
	switch shutdown := f.record.Shutdown; {
	case !f.aliveOrVacant():
		return false
	case shutdown == nil, f.rebooted():
		return true
	case !shutdown.AttemptTime.IsZero():
		return false
	case shutdown.SleepState.KeepsSystem() && (f.in(infrav1.StateAsleep) || f.in(infrav1.StateWaking)):
		// It has resumed, with the boot ID that it had.
		return true
	case f.member.Vacant:
		return f.answersPastShutdownTime()
	case !f.requestSent(), shutdown.BootID == "" && !f.in(infrav1.StateStopping):
		return true
	default:
		return f.Kubelet.LastHeartbeat.After(shutdown.SentTime.Add(f.Timeouts.Shutdown()))
	}
}

// answersPastShutdownTime reports whether a host without a kubelet answers although its shutdown has had its time.
func (f *facts) answersPastShutdownTime() bool {
	return !f.requestSent() || f.answerSince(f.record.Shutdown.SentTime.Add(f.Timeouts.Shutdown())) == power.Open
}
