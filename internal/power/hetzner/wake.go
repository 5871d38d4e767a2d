package hetzner

import (
	"context"
	"fmt"
	"net/http"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/web"
)

const (
	// startPause is the time that a server gets to react to a packet or a press.
	// It is also the gap between calls that ends a wake.
	startPause = 2 * time.Minute
	// readInterval spaces the calls that only read.
	readInterval = 30 * time.Second
	// pressPause outlasts any boot, since a second press would shut the server down.
	pressPause = 10 * time.Minute
	// freshReading is the oldest that a reading may be when the button is pressed.
	freshReading = 10 * time.Second

	// A packet that repeats one of the same wake must leave keptFromRepeats in the
	// budget. The first of a wake must leave keptFromRewakes if the server has had one within the hour.
	keptFromRepeats = 5
	keptFromRewakes = 2
)

// Wake sends a Wake-on-LAN packet, or presses the power button of a server that
// is off and that no packet starts. Too soon after the last, it sends nothing.
func (m *Method) Wake(ctx context.Context) (power.Report, error) {
	s := m.server
	if err := s.waking.Acquire(ctx, 1); err != nil {
		return power.Report{}, copyOf(web.Explain(err, "Robot at "+m.base.Host, field))
	}
	defer s.waking.Release(1)
	var due bool
	m.account.locked(func(now time.Time) {
		if now.Sub(s.calledAt) > startPause {
			s.packets = 0
		}
		s.calledAt, due = now, !now.Before(s.nextWake)
	})
	if due {
		pause, failed := m.wake(ctx)
		m.account.locked(func(now time.Time) { s.nextWake, s.wakeFailure = now.Add(pause), failed })
	}
	var last *failure
	m.account.locked(func(time.Time) { last = s.wakeFailure })
	report := power.Report{Detail: fmt.Sprintf("server %d through Robot", m.number)}
	switch {
	case last == nil:
	case last.code == codeWithheld:
		report.Warning = "The Wake-on-LAN packet is not repeated, to keep the Robot account's last few of this hour for other servers."
	default:
		return power.Report{}, copyOf(last.Fault)
	}
	return report, nil
}

// wake takes the next step, and returns how long to wait before another.
func (m *Method) wake(ctx context.Context) (time.Duration, *failure) {
	s := m.server
	var readAt time.Time
	m.account.locked(func(now time.Time) { readAt = now })
	got, failed := m.read(ctx, 0)
	// A packet is harmless, so it goes without a reading as long as Robot itself is there.
	if failed != nil && failed.Reason != infrav1.RateLimitedReason && failed.code != codeOddStatus && failed.status != http.StatusInternalServerError {
		return pauseAfter(failed), failed
	}
	if got.state == power.On {
		return readInterval, nil
	}
	var ignored bool
	m.account.locked(func(time.Time) { ignored = s.packets > 0 })
	if ignored && m.mayPress(got, readAt) {
		return m.press(ctx)
	}
	pause, failed := m.packet(ctx)
	if failed == nil || failed.Reason != infrav1.RateLimitedReason && failed.Reason != infrav1.NotSupportedReason {
		return pause, failed
	}
	if m.mayPress(got, readAt) {
		return m.press(ctx)
	}
	return pause, failed
}

func (m *Method) packet(ctx context.Context) (time.Duration, *failure) {
	s := m.server
	var keep int
	var lacksWOL, wait, someLeft bool
	var last *failure
	m.account.locked(func(now time.Time) {
		lacksWOL, someLeft, last = now.Before(s.noWOLUntil), m.account.packets.left(now) > 0, s.packetFailure
		switch {
		case s.packets > 0:
			keep = keptFromRepeats
			// 2, 4, 8, 16 and then 32 minutes: a server that cannot be read may just boot slowly.
			wait = now.Sub(s.packetAt) < startPause<<min(s.packets-1, 4)
		case now.Sub(s.packetAt) < window:
			keep = keptFromRewakes
		}
	})
	noWOL := &failure{Fault: power.Faultf(infrav1.NotSupportedReason,
		"Robot has no Wake-on-LAN for server %d, and its button is pressed only while it reads as shut off, once in 10 minutes. Start it in Robot.", m.number)}
	switch {
	case lacksWOL:
		return readInterval, noWOL
	case wait:
		return readInterval, last
	}
	_, failed := m.send(ctx, sendPacket, &m.account.packets, keep)
	switch {
	case failed != nil && failed.code == codeNoWOL:
		m.account.locked(func(now time.Time) { s.noWOLUntil = now.Add(window) })
		return readInterval, noWOL
	case failed != nil && failed.code == codeNoBudget && keep == keptFromRepeats && someLeft && last == nil:
		// This wake has had its packet, so it has not failed.
		failed.code = codeWithheld
		return readInterval, failed
	case failed != nil && failed.free:
		return pauseAfter(failed), failed
	}
	m.account.locked(func(now time.Time) {
		s.packets, s.packetAt, s.packetFailure, s.seenRunning = s.packets+1, now, failed, false
	})
	return startPause, failed
}

// mayPress is strict, since the button shuts down a server that has just started.
func (m *Method) mayPress(got reading, readAt time.Time) (may bool) {
	s := m.server
	m.account.locked(func(now time.Time) {
		may = got.state == power.Off && got.hasButton && now.Sub(readAt) <= freshReading &&
			readAt.Sub(s.packetAt) >= startPause && readAt.Sub(s.pressAt) >= pressPause && m.account.presses.left(now) > 0
	})
	return may
}

func (m *Method) press(ctx context.Context) (time.Duration, *failure) {
	_, failed := m.send(ctx, pressButton, &m.account.presses, 0)
	if failed != nil && failed.free {
		return pauseAfter(failed), failed
	}
	// A press that failed may have happened all the same.
	m.account.locked(func(now time.Time) { m.server.pressAt = now })
	return startPause, failed
}

// pauseAfter is 0 after a failure that cost nothing, so that a corrected login or address works at once.
func pauseAfter(f *failure) time.Duration {
	if f.free && f.Reason != infrav1.RateLimitedReason {
		return 0
	}
	return readInterval
}
