package host

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/membership"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// facts is a Snapshot, assessed. Nothing changes it.
type facts struct {
	*Snapshot
	// record is the Snapshot's, with the changes that have been decided so far.
	record *record
	now    time.Time

	scope Scope
	// inCharge is set if the provider may switch the host.
	inCharge bool
	// seesCluster is set while the host's cluster can be seen.
	seesCluster bool
	// wanted is set if a Machine stands behind the claim, and machineGoing if that Machine is being deleted, or is gone.
	wanted, machineGoing bool
	// backingOff is set while the host is passed over because it failed.
	backingOff bool
	// shed is set if a ceiling has the host put to sleep, and frozen if a freeze forbids that.
	shed, frozen bool

	// alive is set if the kubelet has sent a heartbeat within its lease, and dead if it is known
	// not to run. Just after the watch began, it may be neither.
	alive, dead bool
	// answer and reading are what the address and a device have said since the last heartbeat, or empty.
	// Without a device, and for a host that may be suspended, the reading is Untold.
	answer  power.Answer
	reading power.State
	// off is set if neither kubelet, address nor device gives a sign of life.
	off bool
	// dark is the same, where the device that should say so cannot be read.
	dark bool
	// usedElsewhere is set if the host has power and no kubelet, and no join or reset of ours explains that.
	usedElsewhere bool

	member  membership.Facts
	joining membership.Snapshot
}

func assess(in *Snapshot, r *record, now time.Time) *facts {
	f := &facts{Snapshot: in, record: r, now: now, seesCluster: !in.WatchedSince.IsZero()}
	f.scope = in.Surroundings.Scope()
	f.inCharge = f.scope.Kind == Active && in.Mode != infrav1.ModeUnmanaged
	f.wanted, f.machineGoing = r.Claim != nil && in.Claim == Wanted, r.Claim != nil && in.Claim != Wanted
	// Whoever changes a host's spec or Secrets has probably mended it.
	f.backingOff = r.Failure != nil && r.Failure.Configuration == in.Configuration && !f.passed(f.backOffEnd())

	f.alive, f.dead = f.assessKubelet()
	f.answer, f.reading = f.answerSince(time.Time{}), f.readingSince(time.Time{})
	f.off = f.dead && ((f.reading == power.Off && f.answer != power.Open) || (f.reading == power.Untold && unanswered(f.answer)))
	f.dark = f.dead && f.deviceFailing() && unanswered(f.answer)

	f.joining = f.membershipSnapshot()
	f.member = membership.Assess(&f.joining)
	// A Node that takes no pods yet may be reset for its Machine, since hosts wake and serve in a freeze.
	if f.shed, f.frozen = f.assessLimits(); f.frozen && f.Node.Exists && (!f.claimAt(infrav1.ClaimPending) || !f.Node.Marks.Tainted) {
		f.joining.Frozen = true
		f.member = membership.Assess(&f.joining)
	}
	f.joining.Node, f.joining.ShutdownOverdue, f.joining.WaitingSince = f.membershipNode(), f.shutdownOverdue(), f.waitingSince()
	explained := f.member.Busy || f.member.Vacant || (f.claimAt(infrav1.ClaimPending) && f.member.JoinedForClaim)
	f.usedElsewhere = f.dead && f.hasPower() && !explained
	return f
}

func (f *facts) in(state infrav1.HostState) bool { return f.record.State == state }

// since is when the host entered its state.
func (f *facts) since() time.Time { return f.record.StateSince.Time }

// stamp returns now as it will be read back from the record.
func (f *facts) stamp() metav1.MicroTime { return stamp(f.now) }

func stamp(now time.Time) metav1.MicroTime {
	return metav1.NewMicroTime(now.Truncate(time.Microsecond))
}

// managed reports whether the provider has ever claimed or woken the host.
func (f *facts) managed() bool { return !f.record.ManagedSince.IsZero() }

// down reports whether the host is asleep, or as good as that for waking it.
func (f *facts) down() bool {
	return f.in(infrav1.StateAsleep) || (f.in(infrav1.StateUnknown) && f.dark)
}

func (f *facts) assessKubelet() (alive, dead bool) {
	last := f.Kubelet.LastHeartbeat
	switch lapsed := f.passed(f.quietFor(f.Kubelet.LeaseDuration)); {
	case !f.seesCluster:
		return false, false
	case last.IsZero():
		return false, lapsed || !f.Node.Exists || f.Node.Abandoned
	case lapsed:
		return false, true
	case (f.in(infrav1.StateAsleep) || f.in(infrav1.StateWaking)) && !last.After(f.since()), !last.After(f.record.AsleepSince.Time):
		// The host was found off after that heartbeat.
		return false, true
	}
	return f.Node.Exists, false
}

// aliveSince reports whether the kubelet is alive, and has sent a heartbeat after t.
func (f *facts) aliveSince(t time.Time) bool { return f.alive && f.Kubelet.LastHeartbeat.After(t) }

// answerSince is answer, if the address was tried after t.
func (f *facts) answerSince(t time.Time) power.Answer {
	if !f.Calls.Probe.Started.After(power.Latest(t, f.Kubelet.LastHeartbeat)) {
		return ""
	}
	return f.Calls.Answer
}

func unanswered(answer power.Answer) bool { return answer == power.Silent || answer == power.Refused }

// readingSince is reading, if the device was read after t.
func (f *facts) readingSince(t time.Time) power.State {
	switch state := f.Calls.Reading.State; {
	case !f.Methods.Observes:
		return power.Untold
	case !f.Calls.Observe.Started.After(power.Latest(t, f.Kubelet.LastHeartbeat)):
		return ""
	case f.maySuspend() && showsPower(state):
		// To most BMCs and meters a suspended host is on.
		return power.Untold
	default:
		return state
	}
}

func showsPower(reading power.State) bool { return reading == power.On || reading == power.Changing }

func (f *facts) maySuspend() bool {
	return f.SleepState == infrav1.SleepSuspend || (f.record.Shutdown != nil && f.record.Shutdown.SleepState == infrav1.SleepSuspend)
}

// hasPower reports whether the address or a device shows that the host has power.
func (f *facts) hasPower() bool { return f.answer == power.Open || showsPower(f.reading) }

// deviceFailing reports whether the devices that tell the state keep failing to.
func (f *facts) deviceFailing() bool {
	last := f.Calls.Observe
	// Our own cut takes a BMC's power too.
	return f.Methods.Observes && f.record.PlugCutTime.IsZero() && last.Failures > 1 && last.Started.After(f.Kubelet.LastHeartbeat)
}

// mayBeDisplaced reports whether what answers at the address may be another machine, which took
// it while the host slept: no kubelet has been seen since, and no device says that the host is on.
func (f *facts) mayBeDisplaced() bool {
	return !f.record.AsleepSince.IsZero() && (f.reading == power.Untold || f.reading == power.Off)
}

// aliveOrVacant reports whether something tells what the host runs: its kubelet, or a login that found it in no cluster.
func (f *facts) aliveOrVacant() bool { return f.alive || (f.member.Vacant && f.answer == power.Open) }
