package http

import (
	"context"
	"time"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/web"
)

// Observe reads whether the host has power. A Plug that is on is Untold, unless
// its meter can tell.
func (m *Method) Observe(ctx context.Context) (power.State, error) {
	state, fault := m.observe(ctx)
	if fault != nil {
		return "", fault
	}
	return state, nil
}

func (m *Method) observe(ctx context.Context) (power.State, *power.Fault) {
	if !m.plug {
		if m.state == nil {
			return "", undeclared("state")
		}
		return m.readState(ctx)
	}
	if m.state != nil {
		relay, fault := m.readState(ctx)
		if fault != nil {
			return "", fault
		}
		m.meter.noteMains(relay == power.On)
		switch relay {
		case power.Off:
			return power.Off, nil
		case power.Changing:
			return power.Untold, nil
		}
	}
	if m.meter == nil {
		return power.Untold, nil
	}
	state, fault := m.readDraw(ctx)
	if _, settled := m.meter.history(); state != power.Off || settled {
		return state, fault
	}
	// The plug is cut on the strength of Off, and one low sample may be a glitch.
	if fault := m.watts.pause(ctx, m.lag/4); fault != nil {
		return "", fault
	}
	if state, fault = m.readDraw(ctx); state == power.Off {
		m.meter.settle()
	}
	return state, fault
}

func (m *Method) readDraw(ctx context.Context) (power.State, *power.Fault) {
	watts, fault := m.readWatts(ctx)
	switch sawRunning, _ := m.meter.history(); {
	case fault != nil:
		return "", fault
	case watts == nil:
		return power.Untold, nil
	case *watts >= m.meter.offBelow:
		return power.On, nil
	case sawRunning:
		return power.Off, nil
	}
	return power.Untold, nil
}

// Watts reads what the host draws. It returns nil for no reading, and for 0 W
// from a device that says that it is on.
func (m *Method) Watts(ctx context.Context) (*float64, error) {
	if m.watts == nil {
		return nil, undeclared("watts")
	}
	watts, fault := m.readWatts(ctx)
	if fault != nil {
		return nil, fault
	}
	if watts == nil || *watts > 0 || m.state == nil {
		return watts, nil
	}
	state, fault := m.readState(ctx)
	if fault != nil {
		return nil, fault
	}
	if state != power.Off {
		return nil, nil
	}
	return watts, nil
}

// pause waits before r is sent again.
func (r *request) pause(ctx context.Context, duration time.Duration) *power.Fault {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		fault := web.Explain(ctx.Err(), r.host, field)
		fault.MaybeDelivered = false
		return fault
	}
}
