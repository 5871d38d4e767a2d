package lifecycle

import (
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

const (
	// probeAtRest is how often the address of a host without a kubelet is tried.
	probeAtRest = 15 * time.Second
	// probeAsleep is what that grows to while a host sleeps. One that starts is announced by its kubelet.
	probeAsleep = 5 * time.Minute
	// probeInChange is how often while the answer is about to change. OpenSSH
	// penalises a client that connects more than once a second without logging in.
	probeInChange = 1500 * time.Millisecond
	// probeGoodFor is how long an answer counts.
	probeGoodFor = 3 * probeAtRest

	// A device is read ever less often while nothing changes: each login fills its audit log.
	readInChange = 3 * time.Second
	readAtRest   = 5 * time.Minute
	// firstRead is how soon after a request to sleep. The wait doubles up to readInChange.
	firstRead = 300 * time.Millisecond
	// readingGoodFor is how long a reading counts.
	readingGoodFor = 3 * readAtRest

	// A meter averages, so it is read again once a change has settled.
	meterSettles = time.Minute
	meterAtRest  = 10 * time.Minute
)

// probe asks the address whenever the kubelet does not vouch for the host.
func (d *decision) probe() {
	last := d.Calls.Probe
	// Without the cluster, an answer decides nothing but whether to signal.
	if last.Running || d.vouchedFor() || (!d.reachable() && !d.wantAwake()) {
		return
	}
	stale := !last.Started.After(d.lastChange())
	interval := probeAtRest
	if d.in(infrav1.StateStopping) {
		// All that is missing to confirm what a device has just said.
		stale = d.reading(latest(d.record.StateSince.Time, last.Started)) == power.Off
	}
	if d.in(infrav1.StateAsleep) && !d.Methods.Plug && (!d.Node.Exists || d.keepsNode() || !d.managed()) {
		interval = min(max(last.Finished.Sub(d.lastChange())/2, probeAtRest), probeAsleep)
	}
	if d.inChange() || (d.atWork() && d.in(infrav1.StateWaking)) {
		interval = probeInChange
		// A firewall that limits SSH turns the sixth connection in 30 s away, be it a probe or a login.
		if d.Calls.Answer != power.Silent {
			interval = max(interval, d.Kubelet.LeaseDuration/5)
		}
	}
	// While the kubelet beats, no silence would confirm a shutdown. All that is of use is one answer.
	if d.in(infrav1.StateStopping) && !stale && (d.Calls.Answered || last.Started.After(d.Record.StateSince.Time)) && d.alive() && !d.quietFor(d.Kubelet.LeaseDuration/4) {
		return
	}
	d.step.Probe = stale || d.reached(last.Finished.Add(interval))
}

// observe reads a device whenever the kubelet does not vouch for the host.
func (d *decision) observe() {
	last := d.Calls.Observe
	if !d.Methods.Observes || last.Running || d.vouchedFor() || !d.reachable() {
		return
	}
	next := last.Finished.Add(min(max(last.Finished.Sub(d.lastChange())/2, readInChange), readAtRest))
	switch {
	case last.Fault != nil:
		next = last.Finished.Add(doubled(readInChange, last.Failures, time.Minute))
	case d.inChange() && d.in(infrav1.StateStopping):
		since := d.record.StateSince.Time
		next = latest(last.Finished, since).Add(min(max(last.Finished.Sub(since), firstRead), readInChange))
	case d.inChange():
		next = last.Finished.Add(readInChange)
	case d.in(infrav1.StateWaking), d.hung():
		next = last.Finished.Add(probeAtRest)
	case !last.Started.After(d.lastChange()):
		next = d.now
	}
	d.step.Observe = d.reached(next)
}

func (d *decision) vouchedFor() bool { return d.alive() && !d.in(infrav1.StateStopping) }

// lastChange is the last beat or change of state: an answer from before it says
// nothing of now. It is the stored state that counts, since one that is never
// written is new each time.
func (d *decision) lastChange() time.Time {
	return latest(d.Kubelet.LastBeat, d.Record.StateSince.Time)
}

// inChange reports whether a decision hangs on the next answer.
func (d *decision) inChange() bool {
	return d.wantsNews ||
		(d.in(infrav1.StateStopping) && (!d.shutdownTimedOut() || (!d.alive() && d.now.Sub(d.Kubelet.LastBeat) < probeGoodFor)))
}

// meter reads the draw of a host that has come to rest.
func (d *decision) meter() {
	last, since := d.Calls.Meter, d.Record.StateSince.Time
	if !d.Methods.Meters || last.Running || (!d.in(infrav1.StateAwake) && !d.in(infrav1.StateAsleep)) {
		return
	}
	next := last.Finished.Add(meterAtRest)
	if settled := since.Add(meterSettles); last.Started.Before(settled) {
		next = settled
	}
	d.step.Meter = last.Started.Before(since) || last.Started.IsZero() || d.reached(next)
}

// check tries the methods once per boot, so that a wrong password shows long
// before it holds up a shutdown.
func (d *decision) check() {
	last := d.Calls.Check
	if !d.in(infrav1.StateAwake) || !d.alive() || last.Running || d.ConfigurationFault != nil || d.atWork() {
		return
	}
	d.step.CheckAgain = !last.Started.Before(d.record.StateSince.Time)
	d.step.Check = !d.step.CheckAgain || (last.Fault != nil && d.reached(retryTime(last)))
}

// retryTime spaces failed logins out, since hosts block a client that makes many.
func retryTime(call power.Call) time.Time {
	limit := time.Minute
	if call.Fault.Reason == infrav1.AuthenticationFailedReason {
		limit = 10 * time.Minute
	}
	return call.Finished.Add(doubled(5*time.Second, call.Failures, limit))
}
