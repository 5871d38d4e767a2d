package power

import (
	"cmp"
	"context"
	"slices"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// SleepOrder is one attempt to put a drained host to sleep.
type SleepOrder struct {
	SleepRequest
	// After is the method of the last request that came to nothing. The next one goes first.
	After infrav1.PowerMethod
	// Force cuts the power, and asks nicely only if no method can.
	Force bool
	// NoKubelet is set for a host that could not run a pod.
	NoKubelet bool
	// OnlySSH is set when nothing but the boot ID says that the host is not in use.
	OnlySSH bool
	// Address is what speaks against the host's address.
	Address AddressDoubt
}

// AddressDoubt is why a host's address may be another machine's. The zero value is no doubt.
type AddressDoubt struct {
	Why string
	// Certain is set when that machine is known.
	Certain bool
}

// forbids reports whether a method must not be used. A job cannot tell one machine from
// another. SSH can, but a forced command would run on its question for the boot ID.
func (d AddressDoubt) forbids(method infrav1.PowerMethod) bool {
	return (d.Why != "" && method == infrav1.MethodJob) || (d.Certain && method == infrav1.MethodSSH)
}

// Sleep hands the request to the first method that takes it, or may have.
func (m Methods) Sleep(ctx context.Context, order SleepOrder) (Report, error) {
	unfit, fault := m.vet(ctx)
	if fault != nil {
		untried := *fault
		untried.MaybeDelivered, untried.Untried = false, true
		return Report{}, &untried
	}
	var first *Fault
	for _, way := range m.waysToSleep(order) {
		if order.Address.forbids(way.line.name) {
			first = cmp.Or(first, &Fault{Reason: infrav1.WrongHostReason, Method: way.line.name, Untried: true,
				Message: order.Address.Why + ", so nothing was shut down there. Correct spec.address, and reserve it in DHCP."})
			continue
		}
		report, fault := Report{}, unfit[way.line]
		if fault == nil {
			report, fault = reporting(ctx, way.line, way.operation, way.call)
		}
		switch {
		case fault == nil:
			report.Forced, report.PassedOver = way.operation == OperationCut, first
			return report, nil
		// Only some methods can tell one boot or machine from another, so none overrules them.
		case fault.MaybeDelivered, fault.Reason == infrav1.WrongHostReason:
			return Report{}, fault
		// With no kubelet to vouch for the host, another key is another system.
		case order.NoKubelet && fault.Reason == infrav1.HostKeyMismatchReason:
			fault.Reason = infrav1.WrongHostReason
			return Report{}, fault
		}
		first = cmp.Or(first, fault)
	}
	return Report{}, cmp.Or(first, Faultf(infrav1.NotSupportedReason, "No method can put a host without a kubelet to sleep."))
}

type wayToSleep struct {
	line      *Line
	operation Operation
	call      func(context.Context) (Report, error)
}

func (m Methods) waysToSleep(order SleepOrder) []wayToSleep {
	var ways []wayToSleep
	if order.Force {
		for _, forcer := range m.Forcers {
			ways = append(ways, wayToSleep{line: forcer.Line, operation: OperationCut, call: forcer.Method.Cut})
		}
	}
	next := slices.IndexFunc(m.Sleepers, func(sleeper Role[Sleeper]) bool { return sleeper.Line.name == order.After }) + 1
	for _, sleeper := range slices.Concat(m.Sleepers[next:], m.Sleepers[:next]) {
		if name := sleeper.Line.name; name == infrav1.MethodSSH || (!order.OnlySSH && (!order.NoKubelet || name != infrav1.MethodNodePod)) {
			ways = append(ways, wayToSleep{line: sleeper.Line, operation: OperationSleep, call: func(ctx context.Context) (Report, error) {
				return sleeper.Method.Sleep(ctx, order.SleepRequest)
			}})
		}
	}
	return ways
}

// vet reads each device before a running host is put to sleep. It returns those
// that cannot be read, and a Fault if the host could not be woken again without
// them. One of another machine is a Fault too: it would confirm the shutdown.
func (m Methods) vet(ctx context.Context) (map[*Line]*Fault, *Fault) {
	if m.Unwakeable != nil {
		return nil, m.Unwakeable
	}
	unfit := map[*Line]*Fault{}
	for _, observer := range m.Observers {
		switch fault := seesRunning(ctx, observer); {
		case fault == nil:
		case fault.Reason == infrav1.WrongHostReason:
			fault.Message += " The host stays awake until then."
			return nil, fault
		default:
			fault.MaybeDelivered = false
			unfit[observer.Line] = fault
		}
	}
	var lines []*Line
	if m.Plug != nil {
		lines = append(lines, m.Plug.Line)
	}
	for _, waker := range m.Wakers {
		lines = append(lines, waker.Line)
	}
	lines = slices.DeleteFunc(lines, func(line *Line) bool { return slices.Contains(m.CannotResume, line) })
	// A relay or a job shows by its check whether its pod would be admitted.
	for _, checker := range m.Checkers {
		if slices.Contains(lines, checker.Line) && !slices.ContainsFunc(m.Observers, func(o Role[Observer]) bool { return o.Line == checker.Line }) {
			if _, fault := reporting(ctx, checker.Line, OperationCheck, checker.Method.Check); fault != nil {
				fault.MaybeDelivered = false
				unfit[checker.Line] = fault
			}
		}
	}
	if slices.ContainsFunc(lines, func(line *Line) bool { return unfit[line] == nil }) {
		return unfit, nil
	}
	fault := *unfit[lines[0]]
	fault.Message += " The host stays awake, since it could not be woken again."
	return nil, &fault
}

// Revoke withdraws the requests that could still put the host to sleep.
func (m Methods) Revoke(ctx context.Context) error {
	var first *Fault
	for _, revoker := range m.Revokers {
		first = cmp.Or(first, revoker.Line.call(ctx, OperationRevoke, revoker.Method.Revoke))
	}
	return first.orNil()
}
