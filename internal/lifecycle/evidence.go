package lifecycle

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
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

// beatAfter reports whether the kubelet has beaten after t, and has the host looked at after the next beat if not.
func (d *decision) beatAfter(t time.Time) bool {
	after := d.Kubelet.LastBeat.After(t)
	d.wantsBeat = d.wantsBeat || !after
	return after
}

// quietFor is overdue for a wait that a heartbeat starts again.
func (d *decision) quietFor(span time.Duration) bool {
	if !d.reachable() {
		return false
	}
	end := latest(d.Kubelet.LastBeat, d.WatchedSince).Add(span)
	if d.now.Before(end) && (d.lapse.IsZero() || end.Before(d.lapse)) {
		d.lapse = end
	}
	return !d.now.Before(end)
}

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

// reading returns what a device said of the host's power after t, or nothing if
// none has been read. It is Untold where the address must tell.
func (d *decision) reading(t time.Time) power.State {
	asked, state := d.Calls.Observe.Started, d.Calls.Reading.State
	switch {
	case !d.Methods.Observes:
		return power.Untold
	case !asked.After(latest(t, d.Kubelet.LastBeat)) || d.now.Sub(asked) > readingGoodFor:
		return ""
	case d.maySuspend() && (state == power.On || state == power.Changing):
		// To most BMCs and meters a suspended host is on.
		return power.Untold
	}
	return state
}

func (d *decision) maySuspend() bool {
	return d.SleepState == infrav1.SleepSuspend || (d.record.Shutdown != nil && d.record.Shutdown.SleepState == infrav1.SleepSuspend)
}

// powered reports whether the address or a device has shown, after t, that the host has power.
func (d *decision) powered(t time.Time) bool {
	reading := d.reading(t)
	return d.answer(t) == power.Open || reading == power.On || reading == power.Changing
}

// off reports whether neither kubelet, address nor device gives a sign of life.
func (d *decision) off() bool {
	reading := d.reading(time.Time{})
	return d.dead() && ((reading == power.Off && !d.answers()) || (reading == power.Untold && d.stoppedAnswering(time.Time{})))
}

// unreadable reports whether the devices that tell the state keep failing to.
func (d *decision) unreadable() bool {
	last := d.Calls.Observe
	// Our own cut takes a BMC's power too.
	return d.Methods.Observes && d.record.PlugCutTime.IsZero() && last.Failures > 1 && last.Started.After(d.Kubelet.LastBeat)
}

// dark reports whether the host gives no sign of life, and no device says that it is off.
func (d *decision) dark() bool { return d.dead() && d.unreadable() && d.stoppedAnswering(time.Time{}) }

// down reports whether the host is asleep, or as good as that for waking it.
func (d *decision) down() bool {
	return d.in(infrav1.StateAsleep) || (d.in(infrav1.StateUnknown) && d.dark())
}

// inUseElsewhere reports whether the host has power and no kubelet.
func (d *decision) inUseElsewhere() bool { return d.dead() && d.powered(time.Time{}) && !d.explained() }

// mayBeDisplaced reports whether what answers at the address may be another machine,
// which took it while the host slept: no kubelet has been seen since, and no device says that the host is on.
func (d *decision) mayBeDisplaced() bool {
	reading := d.reading(time.Time{})
	return !d.record.AsleepSince.IsZero() && (reading == power.Untold || reading == power.Off)
}

// vouched reports whether something vouches for what the host runs: its kubelet, or our own reset.
func (d *decision) vouched() bool { return d.alive() || (d.vacant() && d.answers()) }

// rebooted reports whether the Node shows another boot than the one that was shut down.
func (d *decision) rebooted() bool {
	return d.record.Shutdown != nil && d.record.Shutdown.BootID != "" &&
		d.Node.BootID != "" && d.Node.BootID != d.record.Shutdown.BootID
}

// staysUp reports whether the kubelet is alive and no shutdown hangs over it.
func (d *decision) staysUp() bool {
	shutdown := d.record.Shutdown
	switch {
	case !d.vouched():
		return false
	case shutdown == nil, d.rebooted():
		return true
	case !shutdown.AttemptTime.IsZero():
		return false
	case shutdown.SleepState.KeepsSystem() && (d.in(infrav1.StateAsleep) || d.in(infrav1.StateWaking)):
		// It has resumed, with the boot ID that it had.
		return true
	}
	if d.vacant() {
		return d.outlived()
	}
	// Either the request never got there, or the host has outlived it.
	return shutdown.SentTime.IsZero() || d.Kubelet.LastBeat.After(shutdown.SentTime.Add(d.Timeouts.Shutdown())) ||
		(shutdown.BootID == "" && !d.in(infrav1.StateStopping))
}

// outlived reports whether a host without a kubelet answers although its shutdown has had its time.
func (d *decision) outlived() bool {
	sent := d.record.Shutdown.SentTime
	return sent.IsZero() || d.answer(sent.Add(d.Timeouts.Shutdown())) == power.Open
}

// followEvidence moves the state to where the host has gone by itself.
func (d *decision) followEvidence() {
	since := d.record.StateSince
	switch d.record.State {
	case infrav1.StateAsleep:
		if d.staysUp() || (d.reachable() && !d.alive() && d.powered(since.Time)) {
			d.enter(infrav1.StateAwake)
		} else if d.reachable() && d.unreadable() {
			d.enter(infrav1.StateUnknown)
		}
	case infrav1.StateWaking:
		// A host that is to be joined or reset needs no kubelet to be awake.
		if (d.staysUp() && d.Node.Ready) || ((!d.joined() || d.atWork()) && d.answer(since.Time) == power.Open) {
			d.timeWake()
			d.enter(infrav1.StateAwake)
		}
	case infrav1.StateAwake, infrav1.StateDraining:
		switch {
		case d.off():
			d.enter(infrav1.StateAsleep)
		case d.dark():
			d.enter(infrav1.StateUnknown)
		case d.inUseElsewhere() && !d.hung():
			d.enter(infrav1.StateAwake)
		}
	case infrav1.StateStopping:
		d.followShutdown()
	default:
		switch {
		case d.alive(), d.reachable() && d.powered(time.Time{}):
			d.enter(infrav1.StateAwake)
		case d.off():
			d.enter(infrav1.StateAsleep)
		default:
			d.enter(infrav1.StateUnknown)
		}
	}

	if d.in(infrav1.StateAwake) && d.vouched() {
		d.timeLateWake()
		d.record.AsleepSince = metav1.MicroTime{}
		// The old kubelet of a host that could not be joined again is Ready too.
		rejoinFailed := d.resting() && d.record.Failure.Reason == infrav1.JoinFailedReason && !d.claimJoins()
		if d.Node.Ready && !d.Node.AwaitsCloudController && d.joined() && !d.atWork() && !rejoinFailed {
			d.record.Failure = nil
		}
	}
}
