package join

import (
	"context"
	"time"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

const (
	// callTimeout bounds one call, and not the run that it starts.
	callTimeout = 45 * time.Second
	// runPoll is how often a host is asked how its run is going.
	runPoll = 2 * time.Second
)

// Calls is what a Monitor knows of a host.
type Calls struct {
	Run, Inspect power.Call
	// Progress and Inspection are those of the last call that succeeded.
	Progress   Progress
	Inspection Inspection
}

// Inspections has a host looked into once after Since, and then at each Interval, unless that is zero.
type Inspections struct {
	Since    time.Time
	Interval time.Duration
}

// Monitor makes the calls to one host in the background.
type Monitor struct {
	run     *power.Poller[Progress]
	inspect *power.Poller[Inspection]
}

// NewMonitor returns a Monitor that calls notify when it has news, until lifetime ends.
func NewMonitor(lifetime context.Context, notify func()) *Monitor {
	return &Monitor{run: power.NewPoller[Progress](lifetime, notify), inspect: power.NewPoller[Inspection](lifetime, notify)}
}

// Calls returns the calls so far.
func (m *Monitor) Calls() Calls {
	run, inspect := m.run.Last(), m.inspect.Last()
	return Calls{Run: run.Call, Progress: run.Result, Inspect: inspect.Call, Inspection: inspect.Result}
}

// ForgetFaults has failed calls count as never made, once their cause may have been mended.
func (m *Monitor) ForgetFaults() {
	m.run.ForgetFault()
	m.inspect.ForgetFault()
}

// Advance starts a run, or asks after it. Prepare completes the run first.
func (m *Monitor) Advance(shell Shell, prepare func(context.Context) (Run, error)) {
	m.run.Once(func(ctx context.Context) (Progress, error) {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		run, err := prepare(ctx)
		if err != nil {
			return Progress{}, err
		}
		return Advance(ctx, shell, run)
	}, runPoll)
}

// Inspect looks at the host's membership as order says, until the next call. With nil it does not.
func (m *Monitor) Inspect(shell Shell, order *Inspections) {
	if order == nil {
		m.inspect.Repeat(nil)
		return
	}
	m.inspect.Repeat(&power.Task[Inspection]{
		Run: func(ctx context.Context) (Inspection, error) {
			ctx, cancel := context.WithTimeout(ctx, callTimeout)
			defer cancel()
			return Inspect(ctx, shell)
		},
		Due: func(last power.Outcome[Inspection]) (time.Time, bool) {
			if due, again := power.UntilItWorks(last.Call, order.Since); again {
				return due, true
			}
			return last.Finished.Add(order.Interval), order.Interval > 0
		},
	})
}
