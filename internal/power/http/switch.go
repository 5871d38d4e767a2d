package http

import (
	"context"
	"net/http"
	"strings"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// Wake sends powerOn.
func (m *Method) Wake(ctx context.Context) (power.Report, error) {
	if !m.plug {
		return m.powerOn.report(m.ask(ctx, m.powerOn, power.On))
	}
	// Even a request that fails may have brought the mains back.
	m.meter.noteMains(true)
	return m.powerOn.report(m.setRelay(ctx, m.powerOn, power.On))
}

// Sleep sends shutdown.
func (m *Method) Sleep(ctx context.Context, request power.SleepRequest) (power.Report, error) {
	if m.shutdown == nil {
		return power.Report{}, undeclared("shutdown")
	}
	if request.State != "" && request.State != infrav1.SleepPowerOff {
		return power.Report{}, power.Faultf(infrav1.NotSupportedReason, "%s.shutdown can only power off. Use ssh or nodePod for sleepState %s.", field, request.State)
	}
	shutdown, fault := m.allowedShutdown(ctx)
	if fault != nil {
		return power.Report{}, fault
	}
	return shutdown.report(m.ask(ctx, shutdown, power.Off))
}

// Cut sends powerOff.
func (m *Method) Cut(ctx context.Context) (power.Report, error) {
	if m.powerOff == nil {
		return power.Report{}, undeclared("powerOff")
	}
	if !m.plug {
		return m.powerOff.report(m.ask(ctx, m.powerOff, power.Off))
	}
	fault := m.setRelay(ctx, m.powerOff, power.Off)
	if fault == nil || fault.MaybeDelivered {
		m.meter.noteMains(false)
	}
	return m.powerOff.report(fault)
}

// Relay returns what a plug says of its own switch, whatever its meter shows.
func (m *Method) Relay(ctx context.Context) (power.State, error) {
	if m.state == nil {
		return power.Untold, nil
	}
	state, fault := m.readState(ctx)
	if fault != nil {
		return "", fault
	}
	m.meter.noteMains(state == power.On)
	return state, nil
}

func (r *request) report(fault *power.Fault) (power.Report, error) {
	if fault != nil {
		return power.Report{}, fault
	}
	return power.Report{Detail: r.host}, nil
}

// ask sends r unless the device is in the wanted state, which many would refuse.
func (m *Method) ask(ctx context.Context, r *request, want power.State) *power.Fault {
	if m.state == nil {
		_, fault := m.send(ctx, r)
		return fault
	}
	state, fault := m.readState(ctx)
	// A machine that is changing may be starting already. If not, Wake is repeated anyway.
	if fault != nil || state == want || state == power.Changing && want == power.On {
		return fault
	}
	answer, fault := m.send(ctx, r)
	// After a refused login or a 429, another request would only make things worse.
	if fault == nil || answer.status < http.StatusBadRequest || fault.Reason != infrav1.DeviceFailedReason {
		return fault
	}
	if state, _ := m.readState(ctx); state == want {
		return nil
	}
	return fault
}

// setRelay always sends r, since a hub's state may be old, and then checks the
// state, since plugs and hubs answer 200 to requests that they do not carry out.
func (m *Method) setRelay(ctx context.Context, r *request, want power.State) *power.Fault {
	if _, fault := m.send(ctx, r); fault != nil || m.state == nil {
		return fault
	}
	fault := m.awaitRelay(ctx, r, want)
	if fault != nil {
		fault.MaybeDelivered = true
	}
	return fault
}

func (m *Method) awaitRelay(ctx context.Context, r *request, want power.State) *power.Fault {
	for deadline := time.Now().Add(m.lag); ; {
		if state, fault := m.readState(ctx); fault != nil || state == want {
			return fault
		}
		if time.Now().After(deadline) {
			return power.Faultf(infrav1.DeviceFailedReason, "The plug at %s took %s.%s and did not switch %s. Check that it and state name the same outlet.",
				r.host, field, r.name, strings.ToLower(string(want)))
		}
		if fault := m.state.pause(ctx, m.lag/8); fault != nil {
			return fault
		}
	}
}
