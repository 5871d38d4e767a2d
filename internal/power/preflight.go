package power

import (
	"cmp"
	"context"
	"maps"
	"slices"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// Preflight asks the host whether it may sleep, and changes nothing. A host
// with no method that can ask has nothing against it.
func (m Methods) Preflight(ctx context.Context, order SleepOrder) error {
	found := m.survey(ctx)
	if fault := order.Gate(found.Findings); fault != nil {
		return fault
	}
	order.NeedsCard = found.onlyByCard
	return m.askHost(ctx, order).orNil()
}

func (m Methods) askHost(ctx context.Context, order SleepOrder) *Fault {
	var first *Fault
	for _, asker := range m.Preflighters {
		if !order.allows(asker.Line.name) || order.Address.forbids(asker.Line.name) {
			first = cmp.Or(first, Faultf(infrav1.HostUnreachableReason, "The method %s cannot ask the host whether it is in use. Check its kubelet and spec.address.", asker.Line.name))
			continue
		}
		fault := asker.Line.call(ctx, OperationCheck, func(ctx context.Context) error { return asker.Method.Preflight(ctx, order.SleepRequest) })
		if fault == nil || order.stopsAt(fault) {
			return fault
		}
		first = cmp.Or(first, fault)
	}
	return first
}

// Findings are what speaks against a sleep, and shows only when the host and its devices are asked. Each is nil if nothing does.
type Findings struct {
	// ForeignDevice calls the running host off. It would confirm the shutdown too.
	ForeignDevice *Fault
	// Hypervisor would cut its guest, or start it again.
	Hypervisor *Fault
	// Unwakeable says why no method could wake the host again.
	Unwakeable *Fault
	// InUse is the host's own veto, or its failure to give an answer.
	InUse *Fault
}

// surveyed is what was found of a running host's devices and ways to wake.
type surveyed struct {
	Findings
	// unfit has the methods that do not work, and why.
	unfit map[*Line]*Fault
	// onlyByCard is set if nothing but a magic packet could wake the host.
	onlyByCard bool
	// answered is set if its address was tried, and took the connection.
	answered bool
}

// survey reads each device before a running host is put to sleep.
func (m Methods) survey(ctx context.Context) surveyed {
	if m.Unwakeable != nil {
		return surveyed{Findings: Findings{Unwakeable: m.Unwakeable}}
	}
	found, tellsPower := surveyed{unfit: map[*Line]*Fault{}}, false
	for _, observer := range m.Observers {
		switch state, fault := seesRunning(ctx, observer); {
		case fault == nil:
			tellsPower = tellsPower || state != Untold
		case fault.Reason == infrav1.WrongHostReason:
			fault.Message += " The host stays awake until then."
			found.ForeignDevice = cmp.Or(found.ForeignDevice, fault)
		default:
			fault.MaybeDelivered = false
			found.unfit[observer.Line] = fault
		}
	}
	lines := m.wakeLines()
	for _, checker := range m.Checkers {
		if !slices.Contains(lines, checker.Line) || found.unfit[checker.Line] != nil {
			continue
		}
		switch _, fault := reporting(ctx, checker.Line, OperationCheck, checker.Method.Check); {
		case fault == nil:
		case fault.Reason == infrav1.NotSupportedReason && checker.Line.name == infrav1.MethodHTTP:
			found.Hypervisor = fault
		// A relay or a job shows only by its check whether its pod would be admitted.
		case !slices.ContainsFunc(m.Observers, func(o Role[Observer]) bool { return o.Line == checker.Line }):
			fault.MaybeDelivered = false
			found.unfit[checker.Line] = fault
		}
	}
	cannotWake := maps.Clone(found.unfit)
	// A plug starts its host only if it has been cut, and the silence of a port that never answers allows no cut.
	if m.Plug != nil && !tellsPower && found.unfit[m.Plug.Line] == nil {
		answer, _ := m.Prober.Probe(ctx)
		if found.answered = answer == Open; !found.answered {
			cannotWake[m.Plug.Line] = Faultf(infrav1.HostUnreachableReason, "The running host takes no connection on the port of its sshd, or without ssh its kubelet, "+
				"so nothing would show when its plug may be cut. Open that port to the manager, or set spec.power.http.watts.offBelow.")
		}
	}

	fit := slices.DeleteFunc(slices.Clone(lines), func(line *Line) bool { return cannotWake[line] != nil })
	if len(fit) == 0 {
		fault := *cannotWake[lines[0]]
		fault.Message += " The host stays awake, since it could not be woken again."
		found.Unwakeable = &fault
	}
	found.onlyByCard = len(fit) == 1 && fit[0].name == infrav1.MethodWakeOnLAN
	return found
}

// wakeLines returns the methods that can end the host's sleep state.
func (m Methods) wakeLines() []*Line {
	var lines []*Line
	if m.Plug != nil {
		lines = append(lines, m.Plug.Line)
	}
	for _, waker := range m.Wakers {
		lines = append(lines, waker.Line)
	}
	return slices.DeleteFunc(lines, func(line *Line) bool { return slices.Contains(m.CannotResume, line) })
}
