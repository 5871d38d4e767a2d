// Package lifecycle decides what one host needs next. It does no I/O.
package lifecycle

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// steadyLook is how often a steady host is looked at, for what changes without an event.
const steadyLook = 5 * time.Minute

// Next returns what a host needs now.
func Next(host Observed, now time.Time) Step {
	d := &decision{Observed: host, now: now, step: Step{Record: *host.Record.DeepCopy()}}
	d.record = &d.step.Record
	if d.Join == nil {
		d.record.Membership, d.record.Vacancy = nil, nil
	}

	d.collectCalls()
	d.noteDraw()
	d.followDevice()
	d.followRepair()
	d.followClaim()
	d.followEvidence()
	d.followVeto()
	d.followHang()
	d.followTies()
	if d.inCharge() {
		d.followMembership()
		d.followStay()
		d.cutPlug()
		d.wake()
		d.provision()
		d.sleep()
		d.check()
	} else {
		d.standBack()
	}
	d.returnHost()
	d.planNode()
	d.probe()
	d.observe()
	d.meter()
	d.account()
	d.report()

	// A request by pod may never hear of its own success.
	d.step.AbortSleep = (d.Calls.Sleep.Running && (!d.wantAsleep() || d.wentDown())) || (d.Calls.CutPlug.Running && !d.mayCutPlug())
	d.step.AbortWake = d.Calls.Wake.Running && !d.wantAwake()
	if d.steady() {
		d.step.SteadyUntil = d.lapse
		d.reached(now.Add(steadyLook))
	} else {
		d.reached(d.lapse)
	}
	return d.step
}

// decision is the working state of one call of Next.
type decision struct {
	Observed
	now    time.Time
	step   Step
	record *infrav1.PowerHostRecordSpec

	// provisioning is set when the kubelet has proven itself to a pending claim.
	provisioning bool
	// protecting is set when the Node must outlive its Machine.
	protecting bool
	// queued is set when the host waits for its turn to start.
	queued bool
	// wantsNews is set when a decision waits for evidence of the last few seconds.
	wantsNews bool
	// wantsBeat is set when something is noted only after the next heartbeat.
	wantsBeat bool
	// lapse is the first time at which the lack of a heartbeat would change a decision, or zero.
	lapse time.Time
}

// steady reports whether the host runs, and is to go on as it is.
func (d *decision) steady() bool {
	return d.Scope.Kind == Active && d.in(infrav1.StateAwake) && d.alive() && d.joined() && !d.atWork() && !d.dueToSleep() && !d.wantsBeat &&
		(d.record.Claim == nil || (d.wanted() && d.claimAt(infrav1.ClaimProvisioned)))
}

// inCharge reports whether the provider may switch the host.
func (d *decision) inCharge() bool {
	return d.Scope.Kind == Active && d.Mode != infrav1.ModeUnmanaged
}

func (d *decision) managed() bool { return !d.record.ManagedSince.IsZero() }

func (d *decision) manage() {
	if !d.managed() {
		d.record.ManagedSince = d.stamp()
	}
}

// enter is the only place where the state changes.
func (d *decision) enter(state infrav1.HostState) {
	if d.record.State == state {
		return
	}
	switch {
	case state == infrav1.StateAwake && d.in(infrav1.StateWaking) && d.Join != nil && d.record.Membership == nil:
		d.record.Vacancy = &infrav1.Vacancy{}
	case state == infrav1.StateAsleep, state == infrav1.StateUnknown:
		d.record.Vacancy = nil
	}
	d.record.State, d.record.StateSince = state, d.stamp()
	d.record.PlugCutTime = metav1.MicroTime{}
	if state != infrav1.StateDraining && state != infrav1.StateStopping {
		d.record.Veto = nil
	}
	switch state {
	case infrav1.StateWaking:
		d.outdateShutdown()
	case infrav1.StateAsleep:
		if d.record.AsleepSince.IsZero() {
			d.record.AsleepSince = d.stamp()
		}
	case infrav1.StateAwake:
		d.record.Shutdown, d.record.Ties = nil, nil
	default:
	}
}

func (d *decision) outdateShutdown() {
	if shutdown := d.record.Shutdown; shutdown != nil && shutdown.WakeTime.IsZero() {
		shutdown.WakeTime = d.stamp()
	}
}

func (d *decision) in(state infrav1.HostState) bool { return d.record.State == state }

// standBack ends whatever was under way that can be ended without a signal.
func (d *decision) standBack() {
	if d.Scope.Kind == Paused {
		return
	}
	d.record.Stay, d.record.Vacancy = nil, nil
	if d.in(infrav1.StateAsleep) && d.Mode == infrav1.ModeUnmanaged {
		d.outdateShutdown()
	}
	switch {
	case d.in(infrav1.StateDraining):
		d.enter(infrav1.StateAwake)
	case d.in(infrav1.StateStopping):
		d.callOffShutdown()
	case d.in(infrav1.StateWaking):
		d.giveUpQuietly()
	}
	// If the host is enrolled again, it is a stranger.
	if d.Scope.Kind == Ending && d.managed() && d.record.Claim == nil && d.unmarked() && d.confirmed() {
		d.record.ManagedSince = metav1.MicroTime{}
	}
}

// confirmed reports whether the view is live, and asks for one if it is not.
// It guards everything that a stale cache could make harmful.
func (d *decision) confirmed() bool {
	if !d.Live {
		d.step.LookLive = true
	}
	return d.Live
}

// reached reports whether t has come, and has the host looked at again then if not.
func (d *decision) reached(t time.Time) bool {
	if !d.now.Before(t) {
		return true
	}
	if d.step.Again.IsZero() || t.Before(d.step.Again) {
		d.step.Again = t
	}
	return false
}

// overdue reports whether the host has been watched for limit since start.
// Time in which the cluster could not be seen proves nothing against a host.
func (d *decision) overdue(start time.Time, limit time.Duration) bool {
	return d.reachable() && d.reached(latest(start, d.WatchedSince).Add(limit))
}

// stamp returns now as it will be read back from the record.
func (d *decision) stamp() metav1.MicroTime {
	return metav1.NewMicroTime(d.now.Truncate(time.Microsecond))
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// doubled returns first, doubled for each failure after the first, up to limit.
func doubled(first time.Duration, failures int, limit time.Duration) time.Duration {
	return min(first<<min(max(failures-1, 0), 16), limit)
}
