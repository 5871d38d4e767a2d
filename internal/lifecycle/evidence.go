package lifecycle

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

const (
	// probeAtRest is how often the address of a host without a kubelet is tried.
	probeAtRest = 15 * time.Second
	// probeInChange is how often while the answer is about to change. OpenSSH
	// penalises a client that connects more than once a second without logging in.
	probeInChange = 1500 * time.Millisecond
	// probeGoodFor is how long an answer counts.
	probeGoodFor = 3 * probeAtRest
)

func (d *decision) reachable() bool { return !d.WatchedSince.IsZero() }

// alive reports whether the kubelet has been seen to beat within its lease.
func (d *decision) alive() bool {
	return d.Node.Exists && !d.Kubelet.LastBeat.IsZero() && !d.seenToStop() && !d.quietFor(d.Kubelet.LeaseDuration)
}

// seenToStop reports whether the kubelet's last beat came before the host was found off.
func (d *decision) seenToStop() bool {
	return (d.in(infrav1.StateAsleep) || d.in(infrav1.StateWaking)) &&
		!d.Kubelet.LastBeat.IsZero() && !d.Kubelet.LastBeat.After(d.record.StateSince.Time)
}

// aliveSince reports whether the kubelet is alive, and has beaten after t.
func (d *decision) aliveSince(t metav1.MicroTime) bool {
	return d.alive() && d.Kubelet.LastBeat.After(t.Time)
}

func (d *decision) quietFor(span time.Duration) bool { return d.overdue(d.Kubelet.LastBeat, span) }

// dead reports whether the kubelet is known not to run. Just after the watch
// began it may be neither dead nor alive.
func (d *decision) dead() bool {
	if !d.reachable() || d.alive() {
		return false
	}
	neverSeen := d.Kubelet.LastBeat.IsZero() && (!d.Node.Exists || d.Node.Abandoned)
	return neverSeen || d.seenToStop() || d.quietFor(d.Kubelet.LeaseDuration)
}

// answer returns how the address answered lately and after t, or nothing.
func (d *decision) answer(t time.Time) power.Answer {
	asked := d.Calls.Probe.Started
	if !asked.After(latest(t, d.Kubelet.LastBeat)) || d.now.Sub(asked) > probeGoodFor {
		return ""
	}
	return d.Calls.Answer
}

func (d *decision) answers() bool { return d.answer(time.Time{}) == power.Open }

func (d *decision) stoppedAnswering(t time.Time) bool {
	answer := d.answer(t)
	return answer == power.Silent || answer == power.Refused
}

// off reports whether neither kubelet nor address gives a sign of life.
func (d *decision) off() bool { return d.dead() && d.stoppedAnswering(time.Time{}) }

// inUseElsewhere reports whether the host has power and no kubelet.
func (d *decision) inUseElsewhere() bool { return d.dead() && d.answers() }

// rebooted reports whether the Node shows another boot than the one that was shut down.
func (d *decision) rebooted() bool {
	return d.record.Shutdown != nil && d.record.Shutdown.BootID != "" &&
		d.Node.BootID != "" && d.Node.BootID != d.record.Shutdown.BootID
}

// staysUp reports whether the kubelet is alive and no shutdown hangs over it.
func (d *decision) staysUp() bool {
	shutdown := d.record.Shutdown
	switch {
	case !d.alive():
		return false
	case shutdown == nil, d.rebooted():
		return true
	case !shutdown.AttemptTime.IsZero():
		return false
	}
	// Either the request never got there, or the host has outlived it.
	return shutdown.SentTime.IsZero() || d.Kubelet.LastBeat.After(shutdown.SentTime.Add(d.Timeouts.Shutdown())) ||
		(shutdown.BootID == "" && !d.in(infrav1.StateStopping))
}

// followEvidence moves the state to where the host has gone by itself.
func (d *decision) followEvidence() {
	since := d.record.StateSince
	switch d.record.State {
	case infrav1.StateAsleep:
		if d.staysUp() || (d.reachable() && !d.alive() && d.answer(since.Time) == power.Open) {
			d.enter(infrav1.StateAwake)
		}
	case infrav1.StateWaking:
		if d.staysUp() && d.Node.Ready {
			d.enter(infrav1.StateAwake)
		}
	case infrav1.StateAwake, infrav1.StateDraining:
		if d.off() {
			d.enter(infrav1.StateAsleep)
		} else if d.inUseElsewhere() {
			d.enter(infrav1.StateAwake)
		}
	case infrav1.StateStopping:
		d.followShutdown()
	default:
		switch {
		case d.alive(), d.reachable() && d.answers():
			d.enter(infrav1.StateAwake)
		case d.off():
			d.enter(infrav1.StateAsleep)
		default:
			d.enter(infrav1.StateUnknown)
		}
	}

	if d.in(infrav1.StateAwake) && d.alive() {
		d.record.AsleepSince = metav1.MicroTime{}
		if d.Node.Ready && !d.Node.AwaitsCloudController {
			d.record.Failure = nil
		}
	}
}

// probe asks the address whenever the kubelet does not vouch for the host.
func (d *decision) probe() {
	last := d.Calls.Probe
	// Without the cluster, an answer decides nothing but whether to signal.
	if last.Running || (d.alive() && !d.in(infrav1.StateStopping)) || (!d.reachable() && !d.wantAwake()) {
		return
	}
	// An answer from before the last beat or change of state says nothing of now.
	// It is the stored state that counts: one that is never written is new each time.
	stale := !last.Started.After(latest(d.Kubelet.LastBeat, d.Record.StateSince.Time))
	interval := probeAtRest
	if d.in(infrav1.StateStopping) {
		stale = false
		if !d.shutdownTimedOut() || (!d.alive() && d.now.Sub(d.Kubelet.LastBeat) < probeGoodFor) {
			interval = probeInChange
		}
	}
	d.step.Probe = stale || d.reached(last.Finished.Add(interval))
}

// check tries the credentials once per boot, so that a wrong password shows
// long before it holds up a shutdown.
func (d *decision) check() {
	last := d.Calls.Check
	if !d.in(infrav1.StateAwake) || !d.alive() || last.Running || d.ConfigurationFault != nil {
		return
	}
	d.step.Check = last.Started.Before(d.record.StateSince.Time) || (last.Fault != nil && d.reached(retryTime(last)))
}

// retryTime spaces failed logins out, since hosts block a client that makes many.
func retryTime(call power.Call) time.Time {
	limit := time.Minute
	if call.Fault.Reason == infrav1.AuthenticationFailedReason {
		limit = 10 * time.Minute
	}
	return call.Finished.Add(doubled(5*time.Second, call.Failures, limit))
}
