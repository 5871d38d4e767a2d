package host

import infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"

type aim int

const (
	// leaveAlone neither wakes the host nor puts it to sleep.
	leaveAlone aim = iota
	beAwake
	beAsleep
)

// goal is what a host is to be, and why.
type goal struct {
	aim aim
	why string
}

func (g goal) String() string {
	return [...]string{leaveAlone: "left alone", beAwake: "awake", beAsleep: "asleep"}[g.aim] + ", because " + g.why
}

// limited is the goal of a host that would be awake but for a ceiling.
var limited = goal{leaveAlone, "a ceiling forbids its wake"}

func want(f *facts) goal {
	g := wantUnlimited(f)
	if g.aim == beAwake && f.Limits.NoWake != "" {
		return limited
	}
	return g
}

func wantUnlimited(f *facts) goal {
	switch {
	case !f.inCharge:
		return goal{leaveAlone, "the provider may not switch it"}
	case f.underRepair():
		return goal{leaveAlone, "it is under repair"}
	case f.dueToSleep():
		return wantAsleep(f)
	case f.mustSleep():
		return goal{leaveAlone, "its Machine, join or reset must end before it sleeps"}
	case f.wanted:
		return goal{beAwake, "a Machine has claimed it"}
	case f.Claim == Leaving && f.claimAt(infrav1.ClaimProvisioned):
		return goal{beAwake, "its Machine's drain may wait on a budget that needs this very host's pods"}
	case f.down() && f.backingOff:
		return goal{leaveAlone, "it has failed to come up"}
	case f.member.ResetRequested && f.record.Claim == nil && !f.in(infrav1.StateStopping) && !f.frozen:
		return goal{beAwake, "it is to be reset"}
	case f.Mode == infrav1.ModeAlwaysOn:
		return goal{beAwake, "its mode is AlwaysOn"}
	case f.onErrand():
		return goal{beAwake, "it is wanted " + errands[f.record.Stay.Reason].purpose}
	}
	return goal{leaveAlone, "nothing calls for it, and its time is not up"}
}

func wantAsleep(f *facts) goal {
	if objection := f.objection(beforeDrain); objection != nil {
		return goal{leaveAlone, "the gate says " + objection.Reason}
	}
	if f.usedElsewhere && !f.hung() && !f.in(infrav1.StateStopping) {
		return goal{leaveAlone, "it has power and no kubelet, so someone else may be using it"}
	}
	return goal{beAsleep, "nothing needs it any more"}
}

// dueToSleep reports whether nothing needs the host any more.
func (f *facts) dueToSleep() bool {
	switch {
	case !f.inCharge, f.Mode == infrav1.ModeAlwaysOn && !f.shed, f.record.HandOver != nil:
		return false
	case f.claimAt(infrav1.ClaimPending), f.claimAt(infrav1.ClaimProvisioned):
		return false
	case f.member.Busy && !f.in(infrav1.StateStopping):
		return false
	}
	return f.mustSleep() || f.stayEnded()
}
