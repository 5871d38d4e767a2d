package join

import (
	"context"
	"time"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// callTimeout bounds one call, and not the run that it starts.
const callTimeout = 45 * time.Second

// Calls is what a Runner knows of a host.
type Calls struct {
	Run, Inspect power.Call
	// Progress and Inspection are those of the last call that succeeded.
	Progress   Progress
	Inspection Inspection
}

// Runner makes the calls to one host in the background, one of each kind at a time.
type Runner struct {
	background *power.Background
	calls      Calls
}

// NewRunner returns a Runner that has made no call.
func NewRunner(background *power.Background) *Runner { return &Runner{background: background} }

// Calls returns the calls so far.
func (r *Runner) Calls() Calls {
	r.background.Lock()
	defer r.background.Unlock()
	return r.calls
}

// ForgetFaults has failed calls count as never made, once their cause may have been mended.
func (r *Runner) ForgetFaults() {
	r.background.Lock()
	defer r.background.Unlock()
	for _, call := range []*power.Call{&r.calls.Run, &r.calls.Inspect} {
		if call.Fault != nil {
			*call = power.Call{Running: call.Running}
		}
	}
}

// Advance starts a run, or asks after it. Prepare completes the run first.
func (r *Runner) Advance(ctx context.Context, shell Shell, prepare func(context.Context) (Run, error)) {
	call(ctx, r, &r.calls.Run, &r.calls.Progress, func(ctx context.Context) (Progress, error) {
		run, err := prepare(ctx)
		if err != nil {
			return Progress{}, err
		}
		return Advance(ctx, shell, run)
	})
}

// Inspect looks at the host's membership.
func (r *Runner) Inspect(ctx context.Context, shell Shell) {
	call(ctx, r, &r.calls.Inspect, &r.calls.Inspection, func(ctx context.Context) (Inspection, error) { return Inspect(ctx, shell) })
}

func call[T any](ctx context.Context, r *Runner, history *power.Call, result *T, run func(context.Context) (T, error)) {
	power.Start(ctx, r.background, history, func(ctx context.Context) (T, error) {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		return run(ctx)
	}, func(got T, err error) {
		if err == nil {
			*result = got
		}
	})
}
