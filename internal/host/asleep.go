package host

import (
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

const (
	// plugPause lets a power supply run empty, so that the host notices when mains returns.
	plugPause = 5 * time.Second
	// shutdownCountsFor is how long past its time our shutdown explains a silence. Later, someone may have started the host.
	shutdownCountsFor = time.Hour
	// justNow is how old the evidence may be on which a plug is cut.
	justNow = 10 * time.Second
)

// asleep handles a host that is taken to be off, or suspended. It is started when it is wanted, and its plug
// is cut once it is known to be down. node.go says what becomes of its Node, and stay.go when it is due for maintenance.
func asleep(f *facts, g goal) move {
	switch {
	case f.startedByOthers():
		return leave(showsLife)
	case f.seesCluster && f.deviceFailing():
		return leave(deviceFails)
	case f.mayCutPlug() && f.record.PlugCutTime.IsZero() && f.Calls.CutPlug.Succeeded.After(f.since()):
		return change("its plug has been cut", func(r *record) { r.PlugCutTime = f.stamp() })
	case g.aim == beAwake && !f.awaitsPlug():
		return f.start()
	case f.plugDue() && (g.aim != beAwake || f.Methods.Wakers == 0):
		return f.cutPlug()
	}
	return move{}
}

// startedByOthers reports whether a kubelet runs, or the address or a device has shown power since the host fell asleep.
func (f *facts) startedByOthers() bool {
	powered := f.answerSince(f.since()) == power.Open || showsPower(f.readingSince(f.since()))
	return f.runsFreeOfRequest() || (f.seesCluster && !f.alive && powered)
}

// start wakes a host as soon as wakesPerMinute lets it.
func (f *facts) start() move {
	if f.now.Before(f.WakeTurn) {
		return order(orders{queued: true, retryAt: f.WakeTurn})
	}
	return leave(wanted)
}

// awaitsPlug reports whether a wake must wait for the plug to have been off.
func (f *facts) awaitsPlug() bool {
	if cut := f.record.PlugCutTime; !cut.IsZero() {
		return !f.passed(cut.Add(plugPause))
	}
	return f.Calls.CutPlug.Running || (f.plugDue() && f.Methods.Wakers == 0 && f.seesCluster)
}

// mayCutPlug reports whether the host sleeps, and can do so without mains.
func (f *facts) mayCutPlug() bool {
	switch {
	case !f.Methods.Plug, !f.inCharge, !f.managed(), !f.in(infrav1.StateAsleep):
		return false
	case f.record.ForeignDevice != nil:
		// It called the running host off, so it shows nothing of this one, and may be the plug of another.
		return false
	}
	return !f.maySuspend() && !f.alive && !f.underRepair()
}

// plugDue reports whether the plug is to be cut, now or once the host has had its time.
func (f *facts) plugDue() bool {
	return f.mayCutPlug() && f.record.PlugCutTime.IsZero() && (f.silenceIsOurs() || f.plugSaysOff())
}

// silenceIsOurs reports whether the host's silence follows our request, and no wake since.
// That of a port which never answered says nothing, and nor does one that may have begun before the request.
func (f *facts) silenceIsOurs() bool {
	shutdown := f.record.Shutdown
	if !f.requestSent() || !shutdown.WakeTime.IsZero() || f.passed(f.since().Add(f.Timeouts.Shutdown()+shutdownCountsFor)) {
		return false
	}
	return f.reading == power.Off || (!shutdown.Unheard && (shutdown.Answered || shutdown.Method == infrav1.MethodSSH))
}

// plugSaysOff does not count a BMC, which is only known to be this host's just before our shutdown.
func (f *facts) plugSaysOff() bool {
	return f.reading == power.Off && f.Calls.Reading.Method == infrav1.MethodHTTP
}

// cutPlug takes the mains from a host that is known to be down. Silence alone is not
// enough at once: the network goes before the disks are written.
func (f *facts) cutPlug() move {
	last := f.Calls.CutPlug
	// Evidence from before the last wake signal says nothing of a host that may be booting.
	lately := power.Latest(f.now.Add(-justNow), f.Calls.Wake.Finished)
	switch {
	case !f.off, last.Running, f.Calls.Wake.Running, last.BackingOff && f.plugFault() != nil:
		return move{}
	case f.readingSince(lately) == power.Off:
		return order(orders{cutPlug: true})
	case f.reading == power.Off:
		return order(orders{urgent: true})
	case f.answer != power.Silent, !f.passed(f.silenceDeadline()):
		return move{}
	case f.answerSince(lately) == power.Silent && f.readingSince(lately) == power.Untold:
		return order(orders{cutPlug: true})
	}
	return order(orders{urgent: true})
}

// silenceDeadline is when the host has been silent for as long as a shutdown may take.
func (f *facts) silenceDeadline() time.Time {
	return f.watchedFor(power.Latest(f.since(), f.Calls.Heard), f.Timeouts.Shutdown())
}

// plugDeadline is when a host that only its plug can start has waited for that in vain.
func (f *facts) plugDeadline() time.Time {
	return f.watchedFor(f.since(), 2*f.Timeouts.Shutdown()+settleTime)
}

func (f *facts) plugFault() *power.Fault {
	if !f.plugDue() {
		return nil
	}
	return f.Calls.CutPlug.FaultSince(f.since())
}

func (f *facts) describeAsleep(g goal) *Verdict {
	switch shutdown := f.record.Shutdown; {
	case f.alive:
		return yes(infrav1.StoppingReason, "The kubelet is back, but the request to sleep may still take effect. The host counts as awake once spec.timeouts.shutdownSeconds has passed since.")
	case g.aim == beAwake && f.Methods.Plug:
		return yes(infrav1.WakingReason, "The plug is switched off and on once the host is known to be down, which takes up to spec.timeouts.shutdownSeconds.")
	case f.member.ResetRequested && f.Mode == infrav1.ModeAlwaysOff:
		return yes(infrav1.AsleepReason, "The host is asleep. Its reset waits for another mode than AlwaysOff.")
	case !f.record.PlugCutTime.IsZero():
		return yes(infrav1.AsleepReason, "The host is asleep, and its plug is off.")
	case f.plugDue():
		return yes(infrav1.AsleepReason, "The host is asleep. Its plug is cut once it is known to be down, which takes up to spec.timeouts.shutdownSeconds.")
	case shutdown != nil && shutdown.Forced:
		return yes(infrav1.AsleepReason, "The host is asleep. It did not shut down, so it was forced off.")
	case f.sleepUnproven() && f.requestSent():
		return yes(infrav1.AsleepReason, "The host was drained, and fell silent after a request to sleep that it never confirmed. "+
			"It is woken like any other, but it may be running behind a broken link, so its Node stays and no saving is counted.")
	}
	return yes(infrav1.AsleepReason, "The host is asleep.")
}
