package power

import (
	"cmp"
	"context"
	"slices"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// Role is a method in one of the things that it does.
type Role[T any] struct {
	Line   *Line
	Method T
}

// Plug is the switch of a host's mains.
type Plug interface {
	Waker
	Cutter
	// Relay returns what the plug says of its own switch, or Untold.
	Relay(ctx context.Context) (State, error)
}

// Methods are the ways to switch one host, the best first in each list. Each
// call uses the best that works. Every error is a *Fault.
type Methods struct {
	// Plug is optional. It is not among the Wakers: a host that has mains may still be off.
	Plug      *Role[Plug]
	Wakers    []Role[Waker]
	Sleepers  []Role[Sleeper]
	Forcers   []Role[Cutter]
	Revokers  []Role[Revoker]
	Observers []Role[Observer]
	Meters    []Role[Meter]
	Checkers  []Role[Checker]
	Prober    Prober
	// Preflighters are those of the Sleepers that can ask the host first.
	Preflighters []Role[Preflighter]
	// CannotResume are the Wakers, and the Plug, that are of no use in the host's sleep state.
	CannotResume []*Line
	// Unwakeable is set if no way to wake can work as it is declared.
	Unwakeable *Fault
}

// Abilities is what a decision needs to know of a host's methods.
type Abilities struct {
	Observes, Meters, Revokes, Plug bool
	// Wakers and Sleepers count the methods, without a plug.
	Wakers, Sleepers int
}

// Abilities sums the methods up.
func (m Methods) Abilities() Abilities {
	return Abilities{
		Observes: len(m.Observers) > 0, Meters: len(m.Meters) > 0, Revokes: len(m.Revokers) > 0, Plug: m.Plug != nil,
		Wakers: len(m.Wakers), Sleepers: len(m.Sleepers),
	}
}

// Wake switches the plug on, and signals by breadth methods: one that reports
// success may still have woken nothing.
func (m Methods) Wake(ctx context.Context, breadth int) (Report, error) {
	var sent Report
	var first *Fault
	send := func(line *Line, waker Waker) bool {
		report, fault := reporting(ctx, line, OperationWake, waker.Wake)
		if fault == nil {
			sent = report
		}
		first = cmp.Or(first, fault)
		return fault == nil
	}
	if m.Plug != nil {
		send(m.Plug.Line, m.Plug.Method)
	}
	for _, waker := range workingFirst(m.Wakers) {
		if breadth > 0 && send(waker.Line, waker.Method) {
			breadth--
		}
	}
	if sent.Method == "" {
		return Report{}, first
	}
	sent.PassedOver = first
	return sent, nil
}

// CutPlug switches the plug off, after a last reading: the decision rests on
// evidence that is seconds old, and someone may have started the host since.
//
// With onItsWord, a plug that says that it is off is sent nothing: that could only have an effect if its word is wrong.
func (m Methods) CutPlug(ctx context.Context, onItsWord bool) (Report, error) {
	reading, err := m.Observe(ctx)
	if err != nil {
		return Report{}, err
	}
	// The probe is inside the call, which may have had to wait for its turn.
	report, fault := reporting(ctx, m.Plug.Line, OperationCut, func(ctx context.Context) (Report, error) {
		if onItsWord {
			if relay, err := m.Plug.Method.Relay(ctx); err != nil || relay == Off {
				return Report{}, err
			}
		}
		answer, _ := m.Prober.Probe(ctx)
		if (reading.State == Off && answer != Open) || (reading.State == Untold && answer == Silent) {
			return m.Plug.Method.Cut(ctx)
		}
		return Report{}, Faultf(infrav1.InUseElsewhereReason,
			"The plug was left on, because the host no longer seems to be down. Someone may have started it. If it is down, the plug is tried again.")
	})
	return report, fault.orNil()
}

// Reading is what a device said of a host's power.
type Reading struct {
	State  State
	Method infrav1.PowerMethod
}

// Observe returns the first reading that tells something. If one device cannot
// be read, the silence of the others does not make up for it.
func (m Methods) Observe(ctx context.Context) (Reading, error) {
	var first *Fault
	for _, observer := range workingFirst(m.Observers) {
		state, fault := observe(ctx, observer)
		if fault == nil && state != Untold {
			return Reading{State: state, Method: observer.Line.name}, nil
		}
		first = cmp.Or(first, fault)
	}
	if first != nil {
		return Reading{}, first
	}
	return Reading{State: Untold}, nil
}

func observe(ctx context.Context, observer Role[Observer]) (state State, fault *Fault) {
	fault = observer.Line.call(ctx, OperationObserve, func(ctx context.Context) (err error) {
		state, err = observer.Method.Observe(ctx)
		return err
	})
	if lockout := observer.Line.options.Lockout; lockout != nil && fault == nil && state != Untold {
		lockout.accepted()
	}
	return state, fault
}

// mostWatts is more than any host draws.
const mostWatts = 1e6

// Watts returns the first plausible reading, or nil.
func (m Methods) Watts(ctx context.Context) (*float64, error) {
	var first *Fault
	for _, meter := range workingFirst(m.Meters) {
		var watts *float64
		fault := meter.Line.call(ctx, OperationMeter, func(ctx context.Context) (err error) {
			watts, err = meter.Method.Watts(ctx)
			return err
		})
		if fault == nil && watts != nil && *watts >= 0 && *watts <= mostWatts {
			return watts, nil
		}
		first = cmp.Or(first, fault)
	}
	return nil, first.orNil()
}

// Check tries each method of a host whose kubelet runs, or again only those
// that failed. Its Report counts even with an error.
func (m Methods) Check(ctx context.Context, again bool) (Report, error) {
	var found Report
	var first *Fault
	suspects := map[*Line]bool{}
	note := func(line *Line, fault *Fault) {
		first, suspects[line] = cmp.Or(first, fault), suspects[line] || fault != nil
		// No other fault may hide a device that must not be believed.
		if fault != nil && fault.Reason == infrav1.WrongHostReason {
			first = fault
		}
	}
	for _, checker := range m.Checkers {
		if !again || checker.Line.suspect.Load() {
			report, fault := reporting(ctx, checker.Line, OperationCheck, checker.Method.Check)
			found.HostKey = cmp.Or(found.HostKey, report.HostKey)
			note(checker.Line, fault)
		}
	}
	for _, observer := range m.Observers {
		if !again || observer.Line.suspect.Load() {
			_, fault := seesRunning(ctx, observer)
			note(observer.Line, fault)
		}
	}
	for line, suspect := range suspects {
		line.suspect.Store(suspect)
	}
	if found.HostKey == "" && !again {
		answer, _ := m.Prober.Probe(ctx)
		found.Answered = answer == Open
	}
	return found, first.orNil()
}

// seesRunning checks that a device can be read, and is not that of another machine.
func seesRunning(ctx context.Context, observer Role[Observer]) (State, *Fault) {
	state, fault := observe(ctx, observer)
	if fault != nil || state != Off {
		return state, fault
	}
	return "", &Fault{Reason: infrav1.WrongHostReason, Method: observer.Line.name, Message: "The device in spec.power." + string(observer.Line.name) +
		" says that the host is off, while its kubelet runs. Unless the host has just lost power, that is the device of another machine: correct it."}
}

func reporting(ctx context.Context, line *Line, operation Operation, call func(context.Context) (Report, error)) (report Report, fault *Fault) {
	fault = line.call(ctx, operation, func(ctx context.Context) (err error) {
		report, err = call(ctx)
		return err
	})
	if fault != nil {
		return Report{}, fault
	}
	report.Method = line.name
	return report, nil
}

// workingFirst keeps a device that hangs from delaying every call.
func workingFirst[T any](roles []Role[T]) []Role[T] {
	var working, failing []Role[T]
	for _, role := range roles {
		if role.Line.failing.Load() {
			failing = append(failing, role)
		} else {
			working = append(working, role)
		}
	}
	return slices.Concat(working, failing)
}
