package host

import (
	"time"

	"k8s.io/utils/ptr"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/membership"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

const (
	// widenAfter is how long a method has before the next one signals too.
	widenAfter = 30 * time.Second
	// unsendableTimeout is how long a Machine waits for a host whose signal cannot even be sent.
	unsendableTimeout = 10 * time.Second
	// turnCountsFor is how long after a signal the next is its repetition, and waits for no turn under wakesPerMinute.
	turnCountsFor = time.Minute
	// wakesKept is how many wakes count as recent.
	wakesKept = 5
)

// waking handles a host whose kubelet is awaited. Its Node is put back first (node.go), and the signal is then repeated.
// If it does not come in time, giveUpWake records a failure, which ends the wait.
func waking(f *facts, g goal) move {
	switch failure := f.record.Failure; {
	case f.runsFreeOfRequest() && f.Node.Ready, !f.member.Settled && f.answerSince(f.since()) == power.Open:
		// A host that is to be joined or reset needs no kubelet to be awake.
		return f.arrive(cameUp, f.wakeTime())
	case f.scope.Kind == Paused:
		return move{}
	case failure != nil && !failure.Time.Before(&f.record.StateSince):
		return f.stopWaiting()
	case g.aim != beAwake && f.passed(f.fullWakeDeadline()):
		// Nobody wants the host any more. It may well have been booting, so it has had its full time, and is not blamed.
		return f.stopWaiting()
	case g.aim != beAwake:
		return move{}
	case f.claimAt(infrav1.ClaimProvisioned) && f.Methods.Plug && f.Methods.Wakers == 0 && f.off && f.plugSaysOff() && f.passed(f.fullWakeDeadline()):
		return leave(needsAnotherCycle)
	case !f.alive && f.readingSince(f.since()) != power.On:
		return order(orders{signal: true})
	}
	return f.signalInDoubt(g)
}

func (f *facts) stopWaiting() move {
	switch {
	case f.alive, f.hasPower():
		return f.arrive(endedWithPower, 0)
	case f.off:
		return leave(endedOff)
	}
	return leave(endedUnknown)
}

// arrive ends a wake with a host that runs. If that is in no cluster, a login may show that it can sleep again.
func (f *facts) arrive(because cause, took time.Duration) move {
	return move{cause: because, woke: took, edit: func(r *record) {
		noteWake(r, took)
		if f.Join != nil && r.Membership == nil {
			r.Vacancy = &infrav1.Vacancy{}
		}
	}}
}

// wakeTime is how long the wake has taken, or 0 if that is no measure. That
// of a host that went dark under its Machine may be a reboot or a power cut.
func (f *facts) wakeTime() time.Duration {
	if !f.member.Settled || f.claimAt(infrav1.ClaimProvisioned) {
		return 0
	}
	return f.timeInState()
}

func noteWake(r *record, took time.Duration) {
	if took > 0 {
		r.Timings.WakeSeconds = appendRecent(r.Timings.WakeSeconds, wholeSeconds(took), wakesKept)
	}
}

// signalInDoubt signals a wanted host that is not known to be off, and may be. Without the cluster there is no
// telling a sleeping host from a cut-off one, nor does an address tell one machine from another. The signal harms none.
func (f *facts) signalInDoubt(g goal) move {
	cutOff := !f.seesCluster && (unanswered(f.answer) || (f.answer == power.Open && !f.record.AsleepSince.IsZero()))
	displaced := f.usedElsewhere && f.reading != power.On && (f.in(infrav1.StateAwake) || f.shutdownOverdue())
	switch last := f.Calls.Wake; {
	case g.aim != beAwake, !cutOff && !displaced:
		return move{}
	case last.Running, f.now.Sub(last.Finished) < turnCountsFor:
		// It has had its turn.
		return order(orders{signal: true})
	case f.now.Before(f.WakeTurn):
		return order(orders{queued: true, retryAt: f.WakeTurn})
	}
	return order(orders{signal: true, takesTurn: true})
}

// giveUpWake gives up on a host that does not come. That holds in any state, for as long as a Machine waits.
func giveUpWake(f *facts, g goal) move {
	switch {
	case g.aim != beAwake, !f.in(infrav1.StateWaking) && !f.claimAt(infrav1.ClaimPending):
	case f.claimAt(infrav1.ClaimProvisioned), f.member.BoundToClaim:
		// A Machine whose provider ID is published, or that has an etcd member, has no other host to go to.
	case f.unsendable() != nil && f.passed(f.watchedFor(f.waitingSince(), unsendableTimeout)):
		return f.giveUp(f.unsendable())
	case f.member.Running, followState(f, g).queued:
		// A join has its own limit, and the time for a wake runs from the first signal.
	case f.passed(f.wakeDeadline()):
		return f.giveUp(f.wakeTimeout())
	}
	return move{}
}

// unsendable returns why a host that is off has not had a single signal, or nil.
func (f *facts) unsendable() *power.Fault {
	if signal := f.Calls.Wake; f.in(infrav1.StateWaking) && signal.Succeeded.Before(f.since()) && (f.off || f.dark) {
		return signal.Fault
	}
	return f.plugFault()
}

// giveUp has the host passed over for a while, and frees its Machine to take another.
func (f *facts) giveUp(fault *power.Fault) move {
	return change("it has failed: "+fault.Reason, func(r *record) {
		f.fail(r, fault.Reason, fault.Message)
		switch {
		case f.claimAt(infrav1.ClaimPending):
			// A join whose kubelet never came would be taken for good by the next Machine.
			if f.member.JoinedForClaim && stage(r) == infrav1.JoinDone && r.Claim.ProviderID == "" {
				membership.Spoil(r, f.now)
			}
			f.release(r)
		case r.Stay != nil:
			r.Stay = &infrav1.Stay{Reason: infrav1.StayOver}
		}
	})
}

func (f *facts) fail(r *record, reason, message string) {
	count := ptr.Deref(r.Failure, infrav1.Failure{}).Count + 1
	r.Failure = &infrav1.Failure{Reason: reason, Message: message, Count: count, Time: f.stamp(), Configuration: f.Configuration}
}

// waitingSince is when the wait for the kubelet began.
func (f *facts) waitingSince() time.Time {
	start := f.since()
	if f.in(infrav1.StateStopping) || f.plugDue() {
		start = start.Add(f.Timeouts.Shutdown())
	}
	if f.claimAt(infrav1.ClaimPending) {
		start = power.Latest(start, f.record.Claim.Since.Time)
	}
	return power.Latest(start, f.member.Since)
}

// wakeLimit is how long the kubelet is waited for. What the host usually needs
// counts only where a Machine waits for a plain wake, and could take another host.
func (f *facts) wakeLimit() time.Duration {
	plain := f.member.Settled && !f.member.JoinedForClaim
	if plain && f.in(infrav1.StateWaking) && f.claimAt(infrav1.ClaimPending) {
		return f.Timeouts.WakeAfter(f.record.Timings)
	}
	return f.Timeouts.Wake()
}

// wakeDeadline is when wakeLimit ends. A host that has only fallen silent may still be shutting down, and so
// hear no signal. A limit that was learned from earlier wakes has no room for that, so it starts later.
func (f *facts) wakeDeadline() time.Time {
	start, limit := f.waitingSince(), f.wakeLimit()
	shutdown, told := f.record.Shutdown, f.Methods.Observes && f.Calls.Reading.State != power.Untold
	if !f.requestSent() || shutdown.Forced || shutdown.SleepState == infrav1.SleepSuspend || told {
		return f.watchedFor(start, limit)
	}
	hears := shutdown.SentTime.Add(f.Timeouts.Shutdown())
	return earlier(f.watchedFor(power.Latest(start, hears), limit), f.watchedFor(start, max(limit, f.Timeouts.Wake())))
}

// fullWakeDeadline is when the host has been in its state for all of wakeSeconds.
func (f *facts) fullWakeDeadline() time.Time { return f.watchedFor(f.since(), f.Timeouts.Wake()) }

func (f *facts) describeWaking(g goal) *Verdict {
	const message = "Waiting for the host to boot and its Node to be Ready."
	switch {
	case f.hasErrand():
		errand := errands[f.record.Stay.Reason]
		return yes(errand.reason, "Woken "+errand.purpose+". "+message)
	case g.aim != beAwake:
		return yes(infrav1.WakingReason, message+" Its Machine has gone meanwhile.")
	}
	return yes(infrav1.WakingReason, message)
}
