package host

import (
	"cmp"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/ledger"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/membership"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// stopping handles a host that has been asked to sleep. The request is put in the record first and sent
// second, so that a successor of this manager knows of it. It is repeated, through the gate, for as long
// as the host is known to run, and replaced by a cut of power only where forceOff says so (force.go).
// The state has no time limit, and a request that may have got out cannot be taken back: only a host that still
// runs shutdownSeconds after it, or has rebooted, is free of it (request.go). Until then neither a new goal nor a veto ends the state.
func stopping(f *facts, g goal) move {
	shutdown := f.record.Shutdown
	switch {
	case shutdown == nil:
		return leave(requestLost)
	case f.requestIsNew():
		return order(orders{sleep: true})
	case f.Calls.Sleep.Running, !shutdown.AttemptTime.IsZero():
		// What came of the request is not known yet: see noteRequest.
	case f.rebooted() && f.alive, f.loginFoundOtherBoot():
		// It gets the time of any idle host.
		return move{cause: restarted, edit: func(r *record) { r.Stay = nil }}
	case f.Join != nil && f.record.Membership == nil && (shutdown.OtherBoot || (!f.member.Vacant && f.answersPastShutdownTime())):
		// Whoever restarted it, or has had it meanwhile, may be using it.
		return move{cause: restarted, edit: func(r *record) { r.Vacancy = nil }}
	case f.off, f.requestSent() && f.wentDown():
		return f.confirmOff()
	case f.dark:
		return leave(foundDark)
	case f.record.Veto != nil && (!f.requestSent() || f.runsFreeOfRequest()):
		// The shutdown begins anew afterwards, so that each method has its time again.
		return move{cause: vetoed, edit: func(r *record) { r.Shutdown = nil }}
	case f.scope.Kind == Paused:
	case g.aim != beAsleep && f.runsFreeOfRequest():
		return leave(calledOff)
	case g.aim != beAsleep:
	case f.record.Veto != nil:
		return f.askAgainAfterVeto()
	case !f.dueAgain():
	case f.objection(beforeRequest) != nil:
		return order(f.objection(beforeRequest).needs)
	default:
		return change("it still runs, and is asked again", f.recordRequest)
	}
	return f.signalInDoubt(g)
}

func (f *facts) confirmOff() move {
	took := f.timeInState()
	if !f.requestSent() {
		return leave(confirmedOff)
	}
	return move{cause: confirmedOff, slept: took, edit: func(r *record) {
		r.Cycles, r.Timings.SleepSeconds = r.Cycles.With(f.now), cmp.Or(wholeSeconds(took), r.Timings.SleepSeconds)
		r.Ledger = ledger.Book(r.Ledger, f.now, infrav1.Saved{Cycles: 1})
	}}
}

// wentDown is the quick confirmation of a request: a device says off, or an address that used to
// answer fell silent and the kubelet has missed a heartbeat. With any less evidence it takes a whole lease.
func (f *facts) wentDown() bool {
	answer, missed := f.answerSince(f.since()), f.passed(f.heartbeatMissed())
	switch f.readingSince(f.since()) {
	case power.Off:
		return unanswered(answer) && (f.Calls.Answered || missed)
	case power.Untold:
		return f.off || (f.Calls.Answered && answer == power.Silent && missed)
	default:
		return false
	}
}

// dueAgain reports whether a host that is still running should be asked once more.
func (f *facts) dueAgain() bool {
	last, shutdown := f.Calls.Sleep, f.record.Shutdown
	askedByUs := !last.Started.Before(f.since())
	switch {
	case askedByUs && last.BackingOff:
		return false
	case f.forceDue():
		return true
	case shutdown.SleepState.KeepsSystem() && f.requestSent():
		// A second request would wait for the host, and undo its next wake.
		return f.runsFreeOfRequest()
	case askedByUs:
		return last.Fault != nil || f.runsFreeOfRequest()
	case shutdown.Method != "":
		// The host has taken an earlier manager's request, and a second press of its button might start it again.
		return f.runsFreeOfRequest()
	}
	// That manager may have died before its request got out.
	return f.aliveSince(f.since()) || f.runsFreeOfRequest() || (f.hung() && !f.requestSent())
}

// loginFoundOtherBoot reports whether the host has booted since its shutdown, though no kubelet says so.
func (f *facts) loginFoundOtherBoot() bool {
	boot := membership.BootID(&f.joining)
	return boot != "" && boot != f.record.Shutdown.BootID && f.answer == power.Open
}

// shutdownOverdue reports whether the host has had its time, and shows signs of life. Its Machine then goes all the same.
func (f *facts) shutdownOverdue() bool {
	if !f.in(infrav1.StateStopping) {
		return false
	}
	// A host that no longer answers is about to be confirmed, one way or the other.
	if unanswered(f.answerSince(f.since())) {
		return f.passed(f.shutdownDeadline(f.Kubelet.LeaseDuration))
	}
	return f.passed(f.shutdownDeadline(0))
}

func (f *facts) shutdownDeadline(grace time.Duration) time.Time {
	return f.watchedFor(f.since(), f.Timeouts.Shutdown()+grace)
}

var awaitingShutdown = yes(infrav1.StoppingReason, "Waiting for the host to finish its shutdown.")
