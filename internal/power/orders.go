package power

import (
	"context"
	"time"

	"k8s.io/utils/ptr"
)

const (
	// A packet that arrives during shutdown is lost, so the signal is repeated:
	// briskly at first, then for as long as it takes.
	resendAtFirst = 2 * time.Second
	resendLater   = 10 * time.Second
	briskFor      = time.Minute
)

// Orders are the calls that log in to a host or switch it.
type Orders struct {
	// Wake stands: the signal is repeated.
	Wake *WakeOrder
	// CheckSince stands, unless it is zero: each method is tried until it has worked once since then.
	CheckSince time.Time
	// Preflight stands: the host is asked again and again whether it may sleep.
	Preflight *PreflightOrder

	// Sleep and CutPlug are carried out once.
	Sleep   *SleepOrder
	CutPlug bool
	// OnItsWord is set if nothing but the plug says that the host is down.
	OnItsWord bool
}

// WakeOrder has a host signalled.
type WakeOrder struct {
	// Since is when the order began: no earlier signal counts.
	Since time.Time
	// From WaitingSince on, one more method signals after each WidenAfter.
	WaitingSince time.Time
	WidenAfter   time.Duration
}

// PreflightOrder has a host asked that has vetoed its sleep.
type PreflightOrder struct {
	SleepOrder
	VetoedAt time.Time
}

func (m *Monitor) wakeTask(methods Methods, order *WakeOrder) *Task[Report] {
	if order == nil {
		return nil
	}
	waited := func() time.Duration { return max(time.Since(order.WaitingSince), 0) }
	return &Task[Report]{
		Run: func(ctx context.Context) (Report, error) { return methods.Wake(ctx, 1+int(waited()/order.WidenAfter)) },
		Due: func(last Outcome[Report]) (time.Time, bool) {
			switch {
			case last.Started.Before(order.Since):
				return time.Time{}, true
			case waited() < briskFor:
				return last.Finished.Add(resendAtFirst), true
			}
			return last.Finished.Add(resendLater), true
		},
		IsNews: func(before, after Outcome[Report]) bool {
			return before.Started.Before(order.Since) || !ptr.Equal(before.Fault, after.Fault) || before.Result.Method != after.Result.Method
		},
	}
}

func (m *Monitor) checkTask(methods Methods, since time.Time) *Task[Report] {
	if since.IsZero() {
		return nil
	}
	return &Task[Report]{
		Run: m.learning(func(ctx context.Context) (Report, error) {
			return methods.Check(ctx, m.check.Last().Started.After(since))
		}),
		Due: func(last Outcome[Report]) (time.Time, bool) { return UntilItWorks(last.Call, since) },
	}
}

func (m *Monitor) preflightTask(methods Methods, order *PreflightOrder) *Task[Report] {
	if order == nil {
		return nil
	}
	return &Task[Report]{
		Run: func(ctx context.Context) (Report, error) { return Report{}, methods.Preflight(ctx, order.SleepOrder) },
		Due: func(last Outcome[Report]) (time.Time, bool) {
			return Latest(last.Finished, order.VetoedAt).Add(BackOff(5*time.Second, last.Failures+1, time.Minute)), true
		},
	}
}
