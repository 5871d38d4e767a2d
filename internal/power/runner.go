package power

import (
	"context"
	"time"

	"k8s.io/utils/clock"
)

// Calls is what a Runner knows of a host.
type Calls struct {
	Wake, Sleep, Preflight, Revoke, CutPlug, Check, Probe, Observe, Meter Call
	// Answer, Reading and Watts are the results of the last Probe, Observe and
	// Meter, and empty if that failed.
	Answer  Answer
	Reading Reading
	Watts   *float64
	// HostKey is the SSH host key of the last login.
	HostKey string
	// Answered is set once the address has taken a connection. Until then its
	// silence may be a firewall's.
	Answered bool
	// Heard is when a probe last met anything but silence.
	Heard time.Time
}

// Runner makes the calls to one host in the background, one of each kind at a
// time, so that a slow device holds up neither its reconciler nor another host.
type Runner struct {
	*Background
	calls Calls
}

// NewRunner returns a Runner that calls notify whenever a call has ended.
func NewRunner(clock clock.PassiveClock, notify func()) *Runner {
	return &Runner{Background: NewBackground(clock, notify)}
}

// Calls returns the calls so far.
func (r *Runner) Calls() Calls {
	r.Lock()
	defer r.Unlock()
	return r.calls
}

// ForgetFaults has failed calls count as never made, once their cause may have
// been mended. What the devices have said is forgotten too: they may be others now.
func (r *Runner) ForgetFaults() {
	r.Lock()
	defer r.Unlock()
	c := &r.calls
	for _, call := range []*Call{&c.Preflight, &c.Check, &c.Observe, &c.Meter} {
		*call = Call{Running: call.Running}
	}
	for _, call := range []*Call{&c.Wake, &c.Sleep, &c.Revoke, &c.CutPlug, &c.Probe} {
		if call.Fault != nil {
			*call = Call{Running: call.Running}
		}
	}
	c.Reading, c.Watts, c.HostKey, c.Answered = Reading{}, nil, "", false
}

// Wake sends the wake signal.
func (r *Runner) Wake(ctx context.Context, methods Methods, breadth int) {
	r.report(ctx, &r.calls.Wake, func(ctx context.Context) (Report, error) { return methods.Wake(ctx, breadth) })
}

// Sleep sends the request to sleep.
func (r *Runner) Sleep(ctx context.Context, methods Methods, order SleepOrder) {
	r.report(ctx, &r.calls.Sleep, func(ctx context.Context) (Report, error) { return methods.Sleep(ctx, order) })
}

// Preflight asks the host whether it may sleep.
func (r *Runner) Preflight(ctx context.Context, methods Methods, order SleepOrder) {
	r.report(ctx, &r.calls.Preflight, func(ctx context.Context) (Report, error) { return Report{}, methods.Preflight(ctx, order) })
}

// Revoke withdraws earlier requests to sleep.
func (r *Runner) Revoke(ctx context.Context, methods Methods) {
	r.report(ctx, &r.calls.Revoke, func(ctx context.Context) (Report, error) { return Report{}, methods.Revoke(ctx) })
}

// CutPlug switches the plug off.
func (r *Runner) CutPlug(ctx context.Context, methods Methods) {
	r.report(ctx, &r.calls.CutPlug, methods.CutPlug)
}

// Check tries the methods.
func (r *Runner) Check(ctx context.Context, methods Methods, again bool) {
	r.report(ctx, &r.calls.Check, func(ctx context.Context) (Report, error) { return methods.Check(ctx, again) })
}

// Probe asks whether the address answers.
func (r *Runner) Probe(ctx context.Context, methods Methods) {
	Start(ctx, r.Background, &r.calls.Probe, methods.Prober.Probe, func(answer Answer, _ error) {
		r.calls.Answer, r.calls.Answered = answer, r.calls.Answered || answer == Open
		if answer != Silent {
			r.calls.Heard = r.calls.Probe.Finished
		}
	})
}

// Observe reads whether the host has power.
func (r *Runner) Observe(ctx context.Context, methods Methods) {
	Start(ctx, r.Background, &r.calls.Observe, methods.Observe, func(reading Reading, _ error) { r.calls.Reading = reading })
}

// Meter reads what the host draws.
func (r *Runner) Meter(ctx context.Context, methods Methods) {
	Start(ctx, r.Background, &r.calls.Meter, methods.Watts, func(watts *float64, _ error) { r.calls.Watts = watts })
}

// AbortSleep stops a request to sleep, or to cut the plug, that is still on its way.
func (r *Runner) AbortSleep() { r.abort(&r.calls.Sleep, &r.calls.CutPlug) }

// AbortWake stops a wake signal that is still on its way.
func (r *Runner) AbortWake() { r.abort(&r.calls.Wake) }

// LearnHostKey notes a login that was made outside the Runner.
func (r *Runner) LearnHostKey(key string) {
	r.Lock()
	defer r.Unlock()
	r.calls.HostKey, r.calls.Answered = key, true
}

func (r *Runner) report(ctx context.Context, call *Call, run func(context.Context) (Report, error)) {
	Start(ctx, r.Background, call, run, func(report Report, err error) {
		if err == nil {
			call.Report = report
		}
		if report.HostKey != "" {
			r.calls.HostKey = report.HostKey
		}
		r.calls.Answered = r.calls.Answered || report.Answered || report.HostKey != ""
	})
}
