// Package host decides what one host needs next. It does no I/O, and a question changes nothing.
//
// Start here, and then read the file of the host's state. Next assesses the facts
// (facts.go), derives the goal (goal.go), and lets the state's handler move. A
// shutdown must pass the gate (gate.go). Conditions then say why (conditions.go).
//
// The handlers share these words:
//
//   - The goal aims to beAwake, to beAsleep, or to leaveAlone: under a freeze or a repair, say,
//     or while an idle host's time is not up. A host can be dueToSleep and still be left alone.
//   - inCharge: the host is not Unmanaged, and nothing around it is paused, missing or being deleted.
//   - alive and dead speak of its kubelet. Just after a watch began, it is neither.
//   - off: dead, and no sign of life. dark: the same, but the device that should say so cannot be read.
//   - hung: its kubelet died while it was ours, and forceOff applies.
//   - Vacant: a login has found it in no cluster. Settled: it is a member, with no join or reset due.
//   - f.Stored is the record as it was read, and f.record has the changes decided since.
package host

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// cause is why a host leaves its state.
type cause string

const (
	firstSeen         cause = "it has just been enrolled"
	showsLife         cause = "its kubelet, its address or a device shows that it runs"
	foundOff          cause = "its kubelet is gone, and its device or its address says that it is off"
	foundDark         cause = "its kubelet is gone, its address is silent, and its device cannot be read"
	deviceFails       cause = "its device cannot be read"
	wanted            cause = "it is wanted"
	cameUp            cause = "its Node is Ready, or it answers and is to be joined or reset"
	endedWithPower    cause = "the wait for it has ended, and it has power"
	endedOff          cause = "the wait for it has ended, and it is off"
	endedUnknown      cause = "the wait for it has ended, and nothing tells whether it has power"
	needsAnotherCycle cause = "only its plug can start it, and that is to be cycled again"
	unneeded          cause = "nothing needs it any more"
	machineDrains     cause = "it is being drained for its deleted Machine"
	calledOff         cause = "it is no longer to sleep"
	usedElsewhere     cause = "it has power, and its kubelet is gone"
	gateIsOpen        cause = "it has passed the gate"
	vetoed            cause = "it has refused to sleep"
	restarted         cause = "someone has restarted it"
	confirmedOff      cause = "its shutdown is confirmed"
	requestLost       cause = "its record has lost the request to sleep"
)

// state is how a host in one state behaves, and all the ways out of it.
type state struct {
	handle      func(*facts, goal) move
	transitions map[cause]infrav1.HostState
}

var states = map[infrav1.HostState]state{
	"": {enrolled, map[cause]infrav1.HostState{
		firstSeen: infrav1.StateUnknown,
	}},
	infrav1.StateUnknown: {unknown, map[cause]infrav1.HostState{
		showsLife: infrav1.StateAwake,
		foundOff:  infrav1.StateAsleep,
		wanted:    infrav1.StateWaking,
	}},
	infrav1.StateAsleep: {asleep, map[cause]infrav1.HostState{
		showsLife:   infrav1.StateAwake,
		deviceFails: infrav1.StateUnknown,
		wanted:      infrav1.StateWaking,
	}},
	infrav1.StateWaking: {waking, map[cause]infrav1.HostState{
		cameUp:            infrav1.StateAwake,
		endedWithPower:    infrav1.StateAwake,
		endedOff:          infrav1.StateAsleep,
		endedUnknown:      infrav1.StateUnknown,
		needsAnotherCycle: infrav1.StateAsleep,
	}},
	infrav1.StateAwake: {awake, map[cause]infrav1.HostState{
		foundOff:      infrav1.StateAsleep,
		foundDark:     infrav1.StateUnknown,
		unneeded:      infrav1.StateDraining,
		machineDrains: infrav1.StateDraining,
	}},
	infrav1.StateDraining: {draining, map[cause]infrav1.HostState{
		foundOff:      infrav1.StateAsleep,
		foundDark:     infrav1.StateUnknown,
		usedElsewhere: infrav1.StateAwake,
		restarted:     infrav1.StateAwake,
		calledOff:     infrav1.StateAwake,
		gateIsOpen:    infrav1.StateStopping,
	}},
	infrav1.StateStopping: {stopping, map[cause]infrav1.HostState{
		confirmedOff: infrav1.StateAsleep,
		foundDark:    infrav1.StateUnknown,
		restarted:    infrav1.StateAwake,
		vetoed:       infrav1.StateDraining,
		calledOff:    infrav1.StateAwake,
		requestLost:  infrav1.StateUnknown,
	}},
}

// rules are all that decide. The first that has a change makes it, and the facts are then assessed anew, until none has.
// Besides, note copies into the record what was read, and complete what follows from the result, such as the savings.
var rules = []func(*facts, goal) move{
	followRepair,     // repair.go: a person may be working on the host
	followHang,       // force.go: its kubelet has died while it was ours
	followCharge,     // scope.go: the provider takes it on, or lets go of it
	followShed,       // limits.go: a ceiling needs it to sleep
	followFreeze,     // limits.go: a freeze holds its drain back
	followHandOver,   // handover.go: it no longer waits for the next Machine
	followMachine,    // claim.go: its Machine has come or gone
	followDeletion,   // scaledown.go: it is drained for its deleted Machine, or handed over
	followMembership, // membership.go: it is joined or reset
	followStay,       // stay.go: how long it stays without a Machine
	followState,      // the handler of its state
	giveUpWake,       // waking.go: it has not come in time
	answerMachine,    // claim.go: its Machine gets it, does without it, or may go
}

// mostRounds is more changes than can follow from one snapshot.
const mostRounds = 32

// Next returns what a host needs now.
func Next(in Snapshot, now time.Time) Step {
	step := &Step{}
	in.followRetirement()
	note(&step.Record, &in, now)
	for range mostRounds {
		f := assess(&in, &step.Record, now)
		g := want(f)
		m := firstChange(f, g)
		if !m.changes() {
			step.complete(f, g, m.orders)
			return guard(f, step)
		}
		step.apply(f, m)
	}
	panic(fmt.Sprintf("the decision does not settle: %q", step.Why))
}

// firstChange returns the move of the first rule that has a change, or else the orders of all.
func firstChange(f *facts, g goal) move {
	var all orders
	for _, rule := range rules {
		m := rule(f, g)
		if m.changes() {
			return m
		}
		all = all.and(m.orders)
	}
	return move{orders: all}
}

func followState(f *facts, g goal) move { return states[f.record.State].handle(f, g) }

// apply is the only place where the state changes. f is outdated afterwards.
func (s *Step) apply(f *facts, m move) {
	record, from := &s.Record, s.Record.State
	s.Woke, s.Slept = cmp.Or(m.woke, s.Woke), cmp.Or(m.slept, s.Slept)
	if m.cause == "" {
		s.Why = append(s.Why, m.why)
		m.edit(record)
		return
	}
	to, listed := states[from].transitions[m.cause]
	if !listed {
		panic(fmt.Sprintf("there is no way out of %q because %s", from, m.cause))
	}
	s.Why = append(s.Why, fmt.Sprintf("%s to %s: %s", from, to, m.cause))

	record.State, record.StateSince, record.PlugCutTime = to, f.stamp(), metav1.MicroTime{}
	switch to {
	case infrav1.StateUnknown:
		record.Veto, record.Vacancy = nil, nil
	case infrav1.StateAsleep:
		record.Veto, record.Vacancy, record.AsleepSince = nil, nil, cmp.Or(record.AsleepSince, f.stamp())
	case infrav1.StateWaking:
		outdateShutdown(record, f.stamp())
	case infrav1.StateAwake:
		record.Veto, record.Shutdown, record.Ties = nil, nil, nil
	case infrav1.StateDraining, infrav1.StateStopping:
	}
	if m.edit != nil {
		m.edit(record)
	}
}
