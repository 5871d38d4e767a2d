package hetzner

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

const (
	// A server is read every readPause, or every slowReadPause once half of the budget is gone.
	readPause     = 10 * time.Second
	slowReadPause = time.Minute
	// readsKeptForWakes are not spent by Observe.
	readsKeptForWakes = 100
	// runningStandsFor bounds the wait of a shutdown for a budget that others have spent.
	runningStandsFor = 10 * time.Minute
	// noStateMemory is long, and not for ever: Hetzner may swap the hardware.
	noStateMemory = 24 * time.Hour
)

// reading is what Robot has just said of a server.
type reading struct {
	state     power.State
	hasButton bool
}

// Observe reads whether the server has power. It is Untold if Robot cannot tell.
// While Robot may not be asked, a recent On stands, and never an earlier Off.
func (m *Method) Observe(ctx context.Context) (power.State, error) {
	s := m.server
	var due bool
	var last *power.Fault
	m.account.locked(func(now time.Time) {
		if due, last = !now.Before(s.nextRead), s.readFault; !due {
			return
		}
		s.nextRead = now.Add(readPause)
		if m.account.reads.left(now) < readsPerHour/2 {
			s.nextRead = now.Add(slowReadPause)
		}
	})
	if !due && last != nil {
		return "", copyOf(last)
	}
	if !due {
		return m.unread(), nil
	}
	got, failed := m.read(ctx, readsKeptForWakes)
	m.account.locked(func(time.Time) {
		s.readFault = nil
		switch {
		case failed == nil:
		case failed.free:
			s.nextRead = time.Time{}
		default:
			s.readFault = copyOf(failed.Fault)
		}
	})
	switch {
	case failed == nil:
		return got.state, nil
	case failed.Reason == infrav1.RateLimitedReason:
		return m.unread(), nil
	}
	return "", failed.Fault
}

// unread keeps a silent server from passing for off between two readings of On.
func (m *Method) unread() power.State {
	state := power.Untold
	m.account.locked(func(now time.Time) {
		if m.server.seenRunning && now.Sub(m.server.readAt) < runningStandsFor {
			state = power.On
		}
	})
	return state
}

func (m *Method) read(ctx context.Context, keep int) (reading, *failure) {
	s, untold := m.server, reading{state: power.Untold}
	var pointless bool
	m.account.locked(func(now time.Time) { pointless = now.Before(s.noStateUntil) })
	if pointless {
		return untold, nil
	}
	got, failed := m.send(ctx, readState, &m.account.reads, keep)
	switch {
	case failed != nil && failed.code == codeNoReset, failed == nil && got.Reset.OperatingStatus == "not supported":
		m.account.locked(func(now time.Time) { s.noStateUntil = now.Add(noStateMemory) })
		return untold, nil
	case failed != nil:
		if failed.Reason != infrav1.RateLimitedReason {
			m.account.locked(func(time.Time) { s.readAt = time.Time{} })
		}
		return untold, failed
	}
	state, known := map[string]power.State{"running": power.On, "shut off": power.Off}[got.Reset.OperatingStatus]
	if !known {
		return untold, &failure{code: codeOddStatus, Fault: power.Faultf(infrav1.DeviceFailedReason,
			"Robot's operating status of server %d is neither running nor shut off. Look at the server in Robot.", m.number)}
	}
	m.account.locked(func(now time.Time) {
		if state == power.Off && s.seenRunning {
			// The last wake worked, so the next is a new one and need not wait.
			s.packets, s.nextWake = 0, time.Time{}
		}
		s.seenRunning, s.readAt = state == power.On, now
	})
	var types []string
	return reading{state: state, hasButton: json.Unmarshal(got.Reset.Type, &types) == nil && slices.Contains(types, "power")}, nil
}

// copyOf keeps a caller from changing a Fault that is remembered.
func copyOf(fault *power.Fault) *power.Fault {
	return &power.Fault{Reason: fault.Reason, Message: fault.Message}
}
