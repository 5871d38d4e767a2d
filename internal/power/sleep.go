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
	// Gate judges what is found just before the request, and returns why it must not go out, or nil.
	Gate func(Findings) *Fault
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

// allows reports whether a method is of use for the order.
func (o SleepOrder) allows(method infrav1.PowerMethod) bool {
	return method == infrav1.MethodSSH || (!o.OnlySSH && (!o.NoKubelet || method != infrav1.MethodNodePod))
}

// stopsAt reports whether a fault rules every other method out. Only some can ask
// the host, or tell one boot or machine from another, so none overrules them.
func (o SleepOrder) stopsAt(fault *Fault) bool {
	// With no kubelet to vouch for the host, another key is another system.
	if o.NoKubelet && fault.Reason == infrav1.HostKeyMismatchReason {
		fault.Reason = infrav1.WrongHostReason
	}
	return fault.Veto || fault.Reason == infrav1.WrongHostReason
}

// Sleep hands the request to the first method that takes it, or may have.
func (m Methods) Sleep(ctx context.Context, order SleepOrder) (Report, error) {
	found := m.survey(ctx)
	if fault := order.Gate(found.Findings); fault != nil {
		untried := *fault
		untried.MaybeDelivered, untried.Untried = false, true
		return Report{}, &untried
	}
	order.NeedsCard = found.onlyByCard

	var first *Fault
	asked := false
	for _, way := range m.waysToSleep(order) {
		if !asked && !m.asksHost(way.line) {
			asked = true
			if fault := order.Gate(Findings{InUse: m.objection(ctx, order, first)}); fault != nil {
				return Report{}, fault
			}
		}
		if order.Address.forbids(way.line.name) {
			first = cmp.Or(first, &Fault{Reason: infrav1.WrongHostReason, Method: way.line.name, Untried: true,
				Message: order.Address.Why + ", so nothing was shut down there. Correct spec.address, and reserve it in DHCP."})
			continue
		}
		report, fault := Report{}, found.unfit[way.line]
		if fault == nil {
			report, fault = reporting(ctx, way.line, way.operation, way.call)
		}
		switch {
		case fault == nil:
			report.Forced, report.PassedOver, report.Answered = way.operation == OperationCut, first, found.answered
			return report, nil
		case fault.MaybeDelivered, order.stopsAt(fault):
			return Report{Answered: found.answered}, fault
		}
		first = cmp.Or(first, fault)
	}
	return Report{}, cmp.Or(first, Faultf(infrav1.NotSupportedReason, "No method can put a host without a kubelet to sleep."))
}

// objection asks the host before a method is used that cannot. Only a host without a kubelet, which may
// hang, or one whose users do not count, is switched although it does not answer. first is the failure of a better method.
func (m Methods) objection(ctx context.Context, order SleepOrder, first *Fault) *Fault {
	fault := m.askHost(ctx, order)
	switch {
	case fault == nil || order.stopsAt(fault):
		return fault
	case order.NoKubelet, order.EvenIfInUse:
		return nil
	}
	unasked := *cmp.Or(first, fault)
	unasked.MaybeDelivered, unasked.Untried = false, true
	unasked.Message += " No other method is used until the host has said that it is not in use."
	return &unasked
}

func (m Methods) asksHost(line *Line) bool {
	return slices.ContainsFunc(m.Preflighters, func(asker Role[Preflighter]) bool { return asker.Line == line })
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
		if order.allows(sleeper.Line.name) {
			ways = append(ways, wayToSleep{line: sleeper.Line, operation: OperationSleep, call: func(ctx context.Context) (Report, error) {
				return sleeper.Method.Sleep(ctx, order.SleepRequest)
			}})
		}
	}
	return ways
}

// Revoke withdraws the requests that could still put the host to sleep.
func (m Methods) Revoke(ctx context.Context) error {
	var first *Fault
	for _, revoker := range m.Revokers {
		first = cmp.Or(first, revoker.Line.call(ctx, OperationRevoke, revoker.Method.Revoke))
	}
	return first.orNil()
}
