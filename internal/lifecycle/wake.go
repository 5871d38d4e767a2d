package lifecycle

import (
	"fmt"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

const (
	// A packet that arrives during shutdown is lost, so the signal is repeated:
	// briskly at first, then for as long as it takes.
	resendAtFirst = 2 * time.Second
	resendLater   = 10 * time.Second
	briskFor      = time.Minute

	// widenAfter is how long a method has before the next one signals too.
	widenAfter = 30 * time.Second

	// unsendableFor is how long a Machine waits for a host whose signal cannot even be sent.
	unsendableFor = 10 * time.Second

	firstRest   = time.Minute
	longestRest = 30 * time.Minute
)

// wantAwake reports whether the host should be running.
func (d *decision) wantAwake() bool {
	switch {
	case !d.inCharge() || d.Mode == infrav1.ModeAlwaysOff || d.underRepair():
		return false
	case d.wanted():
		return true
	case d.Claim == Leaving && d.claimAt(infrav1.ClaimProvisioned):
		// Cluster API's drain may wait on a budget that needs this very host's pods.
		return true
	case d.resetRequested() && d.record.Claim == nil && !d.in(infrav1.StateStopping):
		return !d.down() || !d.resting()
	case d.Mode == infrav1.ModeAlwaysOn:
		return !d.down() || !d.resting()
	}
	return d.staying(infrav1.StayMaintenance) && !d.stayEnded()
}

// wake starts a host that should run, and gives up on one that does not come.
func (d *decision) wake() {
	if !d.wantAwake() {
		if d.in(infrav1.StateWaking) {
			d.giveUpQuietly()
		}
		return
	}
	d.manage()
	switch {
	case d.down():
		if !d.awaitsPlug() && d.takeTurn() {
			d.enter(infrav1.StateWaking)
		}
	case d.in(infrav1.StateStopping):
		d.callOffShutdown()
	case d.in(infrav1.StateWaking) && d.claimAt(infrav1.ClaimProvisioned) && d.needsAnotherCycle():
		d.enter(infrav1.StateAsleep)
	}

	// A Machine whose provider ID is published, or that has an etcd member, has no other host to go to.
	if !d.claimAt(infrav1.ClaimProvisioned) && !d.entersControlPlane() {
		if reason, message := d.wakeFailure(); reason != "" {
			d.giveUp(reason, message)
			return
		}
	}
	// Without the cluster there is no telling a sleeping host from a cut-off one,
	// nor does an address tell one machine from another. The signal harms none.
	switch last := d.Calls.Wake; {
	case d.in(infrav1.StateWaking) && !d.alive() && d.reading(d.record.StateSince.Time) != power.On:
		d.signal()
	case !d.reachable() && !d.down() && (d.stoppedAnswering(time.Time{}) || (d.answers() && !d.record.AsleepSince.IsZero())),
		d.inUseElsewhere() && d.reading(time.Time{}) != power.On && (d.in(infrav1.StateAwake) || d.shutdownTimedOut()):
		if last.Running || d.now.Sub(last.Finished) < briskFor || d.takeTurn() {
			d.signal()
		}
	}
}

// takeTurn reports whether wakesPerMinute lets the host start.
func (d *decision) takeTurn() bool {
	d.step.TakesTurn = d.reached(d.WakeTurn)
	d.queued = !d.step.TakesTurn
	return d.step.TakesTurn
}

func (d *decision) signal() {
	last, waited := d.Calls.Wake, max(d.now.Sub(d.wakeStart()), 0)
	interval := resendLater
	if waited < briskFor {
		interval = resendAtFirst
	}
	if !last.Running && (last.Started.Before(d.record.StateSince.Time) || d.reached(last.Finished.Add(interval))) {
		d.step.Wake = 1 + int(waited/min(widenAfter, d.wakeLimit()/4))
	}
}

// wakeStart is when the wait for the kubelet began.
func (d *decision) wakeStart() time.Time {
	start := d.record.StateSince.Time
	if d.in(infrav1.StateStopping) || d.plugDue() {
		start = start.Add(d.Timeouts.Shutdown())
	}
	if d.claimAt(infrav1.ClaimPending) {
		start = latest(start, d.record.Claim.Since.Time)
	}
	if membership := d.record.Membership; membership != nil {
		start = latest(start, membership.Since.Time)
	}
	// An ended reset leaves no time in the record.
	if d.Join != nil {
		start = latest(start, d.JoinCalls.Run.Succeeded)
	}
	return start
}

// deafUntil is how long a host that has only fallen silent may still be shutting down, and so hear no signal.
func (d *decision) deafUntil() time.Time {
	shutdown, told := d.record.Shutdown, d.Methods.Observes && d.Calls.Reading.State != power.Untold
	if shutdown == nil || shutdown.SentTime.IsZero() || shutdown.Forced || shutdown.SleepState == infrav1.SleepSuspend || told {
		return time.Time{}
	}
	return shutdown.SentTime.Add(d.Timeouts.Shutdown())
}

// wakeFailure says why the wait for the kubelet has failed, if it has.
func (d *decision) wakeFailure() (reason, message string) {
	if fault := d.plugFault(); fault != nil && d.claimAt(infrav1.ClaimPending) && d.overdue(d.wakeStart(), unsendableFor) {
		return fault.Reason, fault.Message
	}
	// The time runs from the first signal, unless the plug holds that up for good.
	if d.queued || d.at(infrav1.JoinRunning) || d.at(infrav1.JoinResetting) || (!d.in(infrav1.StateWaking) && !d.claimAt(infrav1.ClaimPending)) {
		return "", ""
	}
	signal := d.Calls.Wake
	if d.in(infrav1.StateWaking) && signal.Fault != nil && signal.Succeeded.Before(d.record.StateSince.Time) &&
		(d.off() || d.dark()) && d.overdue(d.wakeStart(), unsendableFor) {
		return signal.Fault.Reason, signal.Fault.Message
	}
	// A limit that was learned from earlier wakes has no room for the rest of a shutdown.
	if !d.overdue(latest(d.wakeStart(), d.deafUntil()), d.wakeLimit()) && !d.overdue(d.wakeStart(), max(d.wakeLimit(), d.Timeouts.Wake())) {
		return "", ""
	}
	return d.timeoutReason(), d.describeTimeout()
}

func (d *decision) timeoutReason() string {
	switch {
	case d.atWork() && d.in(infrav1.StateAwake):
		return infrav1.JoinFailedReason
	case d.answers() && !d.alive() && !d.in(infrav1.StateStopping):
		return infrav1.KubeletDidNotReturnReason
	}
	return infrav1.WakeTimedOutReason
}

func (d *decision) describeTimeout() string {
	limit, orWait := span(d.wakeLimit()), "or raise spec.timeouts.wakeSeconds."
	if d.wakeLimit() != d.Timeouts.Wake() {
		orWait = fmt.Sprintf("or set spec.timeouts.wakeSeconds. Its last wakes took at most %s.", span(d.record.Timings.SlowestWake()))
	}
	switch {
	case d.in(infrav1.StateStopping):
		return fmt.Sprintf("The host neither finished its shutdown nor came back within %s. Look at its console.", limit)
	case d.atWork() && d.in(infrav1.StateAwake):
		return fmt.Sprintf("The join could not begin within %s. %s", limit, d.describeWork().Message)
	case d.alive() && d.Node.AwaitsCloudController:
		return fmt.Sprintf("No cloud controller gave the Node a provider ID within %s. "+
			"With cluster-api-k3s, set serverConfig.disableCloudController: false in the KThreesControlPlane. Otherwise check that one runs, %s", limit, orWait)
	case d.alive():
		return fmt.Sprintf("The kubelet runs, but its Node was not Ready within %s. Look at the Node's conditions, %s", limit, orWait)
	case d.answers():
		return fmt.Sprintf("The address %s answers, but the kubelet did not report within %s. Check that no other machine has taken the address, "+
			"the host's KubeletValid condition, and that the kubelet starts at boot and registers under spec.nodeName, %s", d.Address, limit, orWait)
	case d.powered(time.Time{}):
		return fmt.Sprintf("The host has power, but neither answered nor reported within %s. Look at its console, %s", limit, orWait)
	case d.plugDue():
		return "The plug was not switched off and on, because something still turns connections to the host's address down. Check that the host is off."
	case d.Calls.Wake.Started.Before(d.record.StateSince.Time):
		return fmt.Sprintf("No wake signal went out within %s, because the Node could not be put back first. The host's Events say why.", limit)
	}
	message := fmt.Sprintf("No answer %s after the first wake signal", limit)
	sent := d.Calls.Wake.Report
	if sent.Method != "" {
		message += ", by " + string(sent.Method)
	}
	if sent.Detail != "" {
		message += " to " + sent.Detail
	}
	switch {
	case sent.Method == infrav1.MethodWakeOnLAN, sent.Method == infrav1.MethodHetznerRobot:
		message += ". Check that the host has power and that Wake-on-LAN is enabled in its firmware, " + orWait
	case d.Methods.Plug:
		message += ". A plug is cycled only when its host is known to be down, so start the host by hand this once. " +
			"Check that its firmware starts it when mains returns, " + orWait
	default:
		message += ". Look at the host's console, " + orWait
	}
	if sent.PassedOver != nil {
		message += fmt.Sprintf(" Also, %s failed: %s", sent.PassedOver.Method, sent.PassedOver.Message)
	}
	if d.record.Shutdown != nil && d.record.Shutdown.Warning != "" {
		message += " At the last shutdown: " + d.record.Shutdown.Warning
	}
	return message
}

// giveUp rests the host, and frees its Machine to take another.
func (d *decision) giveUp(reason, message string) {
	d.fail(reason, message)
	if d.claimAt(infrav1.ClaimPending) {
		// A join whose kubelet never came would be taken for good by the next Machine.
		if d.claimJoins() && d.at(infrav1.JoinDone) && d.record.Claim.ProviderID == "" {
			d.advanceMembership(infrav1.JoinSpoiled)
		}
		d.release()
	} else if d.record.Stay != nil {
		d.record.Stay = &infrav1.Stay{Reason: infrav1.StayOver}
	}
	if d.in(infrav1.StateWaking) {
		d.stopWaiting()
	}
}

// giveUpQuietly ends a wake that nobody wants any more. The host may well be
// booting, so it has its full time, and no failure is held against it.
func (d *decision) giveUpQuietly() {
	if d.overdue(d.record.StateSince.Time, d.Timeouts.Wake()) {
		d.stopWaiting()
	}
}

func (d *decision) stopWaiting() {
	switch {
	case d.alive(), d.powered(time.Time{}):
		d.enter(infrav1.StateAwake)
	case d.off():
		d.enter(infrav1.StateAsleep)
	default:
		d.enter(infrav1.StateUnknown)
	}
}

func (d *decision) fail(reason, message string) {
	failure := &infrav1.Failure{Reason: reason, Message: message, Count: 1, Time: d.stamp(), Configuration: d.Configuration}
	if d.record.Failure != nil {
		failure.Count += d.record.Failure.Count
	}
	d.record.Failure = failure
}

func (d *decision) restEnd() time.Time {
	return d.record.Failure.Time.Add(doubled(firstRest, int(d.record.Failure.Count), longestRest))
}

// resting reports whether the host is passed over because it failed. Whoever
// changes its spec or Secrets has probably mended it.
func (d *decision) resting() bool {
	return d.record.Failure != nil && d.record.Failure.Configuration == d.Configuration && !d.reached(d.restEnd())
}
