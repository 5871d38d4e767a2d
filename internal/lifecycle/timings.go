package lifecycle

import (
	"math"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// wakesKept is how many wakes count as recent.
const wakesKept = 5

// timeInState returns how long the host has been in its state, or 0 if it was
// not watched for all that time.
func (d *decision) timeInState() time.Duration {
	if !d.reachable() || d.WatchedSince.After(d.record.StateSince.Time) {
		return 0
	}
	return d.now.Sub(d.record.StateSince.Time)
}

// timeWake notes a wake that has led to a Ready Node. That of a host that went
// dark under its Machine may be a reboot or a power cut, and is no measure.
func (d *decision) timeWake() {
	if d.joined() && !d.atWork() && !d.claimAt(infrav1.ClaimProvisioned) {
		d.noteWake(d.timeInState())
	}
}

// timeLateWake notes the wake of a host that came after its Machine had moved
// on. Otherwise one that has become slower would never be waited for again.
func (d *decision) timeLateWake() {
	failure, timings := d.record.Failure, d.record.Timings
	if failure == nil || (failure.Reason != infrav1.WakeTimedOutReason && failure.Reason != infrav1.KubeletDidNotReturnReason) ||
		d.Record.State == infrav1.StateWaking || d.record.AsleepSince.IsZero() {
		return
	}
	limit := d.Timeouts.WakeAfter(timings)
	if took := limit + d.now.Sub(failure.Time.Time); took < d.Timeouts.Wake() {
		// It may have been mended meanwhile, and be as quick as ever.
		d.noteWake(min(took, 2*limit))
	}
}

func (d *decision) noteWake(took time.Duration) {
	if took > 0 {
		d.step.Woke = took
		d.record.Timings.WakeSeconds = appendRecent(d.record.Timings.WakeSeconds, wholeSeconds(took), wakesKept)
	}
}

// timeSleep notes a shutdown that has been confirmed.
func (d *decision) timeSleep() {
	if took := d.timeInState(); took > 0 && !d.record.Shutdown.SentTime.IsZero() {
		d.step.Slept, d.record.Timings.SleepSeconds = took, wholeSeconds(took)
	}
}

// wakeLimit is how long the kubelet is waited for. What the host usually needs
// counts only where a Machine waits for a plain wake, and could take another host.
func (d *decision) wakeLimit() time.Duration {
	if d.in(infrav1.StateWaking) && d.claimAt(infrav1.ClaimPending) && d.joined() && !d.atWork() && !d.claimJoins() {
		return d.Timeouts.WakeAfter(d.record.Timings)
	}
	return d.Timeouts.Wake()
}

func wholeSeconds(took time.Duration) int32 {
	return int32(min(math.Ceil(took.Seconds()), math.MaxInt32))
}
