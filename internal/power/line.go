package power

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// LineOptions say how a method may be called.
type LineOptions struct {
	// Timeout bounds each call, whatever the device does.
	Timeout time.Duration
	// Spacing, if set, allows one call at a time, with this pause between two.
	Spacing time.Duration
	// Lockout and Tally are optional.
	Lockout *Lockout
	Tally   Tally
}

// Line carries every call of one method to one host.
type Line struct {
	name    infrav1.PowerMethod
	options LineOptions
	turn    *semaphore.Weighted
	// failing is set while the last call failed, and suspect while the last check did.
	failing, suspect atomic.Bool
}

// NewLine returns a Line for the method of this name.
func NewLine(name infrav1.PowerMethod, options LineOptions) *Line {
	return &Line{name: name, options: options, turn: semaphore.NewWeighted(1)}
}

func (l *Line) call(ctx context.Context, operation Operation, run func(context.Context) error) *Fault {
	err := l.inTurn(ctx, run)
	if ctx.Err() == nil {
		l.failing.Store(err != nil)
	}
	if l.tallies(ctx, err) {
		l.options.Tally.Ended(l.name, operation, err == nil)
	}
	if err == nil {
		return nil
	}
	fault := *AsFault(err)
	fault.Method = l.name
	return &fault
}

func (l *Line) inTurn(ctx context.Context, run func(context.Context) error) error {
	if l.options.Spacing > 0 {
		if l.turn.Acquire(ctx, 1) != nil {
			return calledOff()
		}
		defer func() { time.AfterFunc(l.options.Spacing, func() { l.turn.Release(1) }) }()
	}
	if l.options.Lockout == nil {
		return l.bounded(ctx, run)
	}
	return l.options.Lockout.try(ctx, func() error { return l.bounded(ctx, run) })
}

func (l *Line) bounded(ctx context.Context, run func(context.Context) error) (err error) {
	if ctx.Err() != nil {
		return calledOff()
	}
	defer func(began time.Time) {
		if l.tallies(ctx, err) {
			l.options.Tally.Took(l.name, time.Since(began))
		}
	}(time.Now())
	limited, cancel := context.WithTimeout(ctx, l.options.Timeout)
	defer cancel()
	// A library that trips over one device's answer must not end the manager.
	defer func() {
		if cause := recover(); cause != nil {
			err = &Fault{Reason: infrav1.DeviceFailedReason, MaybeDelivered: true, Message: fmt.Sprintf(
				"The method %s could not handle its device's answer (%T). Report this, with the device's model.", l.name, cause)}
		}
	}()
	return run(limited)
}

// tallies leaves out a call that failed because it was called off, which says nothing of its device.
func (l *Line) tallies(ctx context.Context, err error) bool {
	return l.options.Tally != nil && (err == nil || ctx.Err() == nil)
}

func calledOff() *Fault {
	return Faultf(infrav1.DeviceUnreachableReason, "The request was called off before it was sent.")
}
