package power

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/utils/clock"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// callTimeout bounds every call, whatever the device does.
const callTimeout = 45 * time.Second

// Methods are the ways to switch one host.
type Methods struct {
	Waker   Waker
	Sleeper Sleeper
	Checker Checker
	Prober  Prober
}

// Call is the history of one kind of call to a host.
type Call struct {
	// Running is true while a call is under way.
	Running bool
	// Started and Finished are the times of the last call that has ended.
	Started, Finished time.Time
	// Fault is why that call failed, or nil.
	Fault *Fault
	// Failures counts the calls that failed in a row.
	Failures int
	// Succeeded is when a call last ended well, and Report is what it said.
	Succeeded time.Time
	Report    Report
}

// Calls is what a Runner knows of a host.
type Calls struct {
	Wake, Sleep, Check, Probe Call
	// Answer is the result of the last probe, and empty if that failed.
	Answer Answer
}

// Runner makes the calls to one host in the background, one of each kind at a
// time, so that a slow device holds up neither its reconciler nor another host.
type Runner struct {
	clock  clock.PassiveClock
	notify func()

	mu         sync.Mutex
	calls      Calls
	abortSleep context.CancelFunc
}

// NewRunner returns a Runner that calls notify whenever a call has ended.
func NewRunner(clock clock.PassiveClock, notify func()) *Runner {
	return &Runner{clock: clock, notify: notify}
}

// Calls returns the calls so far.
func (r *Runner) Calls() Calls {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.calls
}

// ForgetFaults has failed calls count as never made, once their cause may have
// been mended. The last login is forgotten too: it vouched for other credentials.
func (r *Runner) ForgetFaults() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls.Check = Call{Running: r.calls.Check.Running}
	for _, call := range []*Call{&r.calls.Wake, &r.calls.Sleep, &r.calls.Probe} {
		if call.Fault != nil {
			*call = Call{Running: call.Running}
		}
	}
}

// Wake sends the wake signal.
func (r *Runner) Wake(ctx context.Context, waker Waker) {
	r.start(ctx, &r.calls.Wake, func(ctx context.Context) outcome {
		report, err := waker.Wake(ctx)
		return outcome{report: report, err: err}
	})
}

// Sleep sends the shutdown request.
func (r *Runner) Sleep(ctx context.Context, sleeper Sleeper, request SleepRequest) {
	r.start(ctx, &r.calls.Sleep, func(ctx context.Context) outcome {
		report, err := sleeper.Sleep(ctx, request)
		return outcome{report: report, err: err}
	})
}

// AbortSleep stops a shutdown request that has not reached the host yet.
func (r *Runner) AbortSleep() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.abortSleep != nil {
		r.abortSleep()
	}
}

// Check tries the credentials.
func (r *Runner) Check(ctx context.Context, checker Checker) {
	r.start(ctx, &r.calls.Check, func(ctx context.Context) outcome {
		report, err := checker.Check(ctx)
		return outcome{report: report, err: err}
	})
}

// Probe asks whether the address answers.
func (r *Runner) Probe(ctx context.Context, prober Prober) {
	r.start(ctx, &r.calls.Probe, func(ctx context.Context) outcome {
		answer, err := prober.Probe(ctx)
		return outcome{answer: answer, err: err}
	})
}

type outcome struct {
	report Report
	answer Answer
	err    error
}

func (r *Runner) start(ctx context.Context, call *Call, run func(context.Context) outcome) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if call.Running {
		return
	}
	call.Running = true
	started := r.clock.Now()
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	if call == &r.calls.Sleep {
		r.abortSleep = cancel
	}
	go func() {
		defer cancel()
		r.finish(call, started, run(ctx))
		r.notify()
	}()
}

func (r *Runner) finish(call *Call, started time.Time, result outcome) {
	r.mu.Lock()
	defer r.mu.Unlock()
	call.Running, call.Started, call.Finished = false, started, r.clock.Now()
	if call == &r.calls.Probe {
		r.calls.Answer = result.answer
	}
	if result.err != nil {
		call.Fault = AsFault(result.err)
		call.Failures++
		return
	}
	call.Fault, call.Failures = nil, 0
	call.Succeeded, call.Report = call.Finished, result.report
}

// AsFault returns the Fault in err. Of any other error nothing is known, so it
// assumes the worst: that the request got through.
func AsFault(err error) *Fault {
	if fault, ok := errors.AsType[*Fault](err); ok {
		return fault
	}
	return &Fault{Reason: infrav1.HostUnreachableReason, Message: err.Error(), MaybeDelivered: true}
}
