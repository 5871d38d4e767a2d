package power

import (
	"cmp"
	"context"
	"sync"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// bench notes the calls to its fakes, in order.
type bench struct {
	mu    sync.Mutex
	calls []string
}

func (b *bench) take() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	calls := b.calls
	b.calls = nil
	return calls
}

// answering is an address that always gives one answer.
type answering Answer

func (a answering) Probe(context.Context) (Answer, error) { return Answer(a), nil }

// fake is a method in every role.
type fake struct {
	bench *bench
	line  *Line
	state State
	// act is the outcome of a command, and unreadable that of Observe.
	act        func(context.Context) error
	unreadable error
	// asked is the last request to sleep.
	asked SleepRequest
}

func (b *bench) add(name infrav1.PowerMethod, act func(context.Context) error) *fake {
	return &fake{bench: b, line: NewLine(name, LineOptions{Timeout: time.Minute}), state: On, act: act}
}

func failing(reason string) func(context.Context) error {
	return func(context.Context) error { return Faultf(reason, "It failed.") }
}

func (f *fake) do(ctx context.Context, what string) (Report, error) {
	f.bench.mu.Lock()
	f.bench.calls = append(f.bench.calls, string(f.line.name)+" "+what)
	f.bench.mu.Unlock()
	if f.act == nil {
		return Report{}, nil
	}
	return Report{}, f.act(ctx)
}

func (f *fake) Wake(ctx context.Context) (Report, error)  { return f.do(ctx, "wake") }
func (f *fake) Cut(ctx context.Context) (Report, error)   { return f.do(ctx, "cut") }
func (f *fake) Check(ctx context.Context) (Report, error) { return f.do(ctx, "check") }
func (f *fake) Observe(context.Context) (State, error)    { return f.state, f.unreadable }
func (f *fake) Relay(context.Context) (State, error)      { return f.state, f.unreadable }
func (f *fake) Probe(context.Context) (Answer, error)     { return Open, nil }

func (f *fake) Sleep(ctx context.Context, request SleepRequest) (Report, error) {
	f.asked = request
	return f.do(ctx, "sleep")
}

func (f *fake) Preflight(ctx context.Context, _ SleepRequest) error {
	_, err := f.do(ctx, "preflight")
	return err
}

func rolesOf[T any](fakes []*fake, as func(*fake) T) (roles []Role[T]) {
	for _, f := range fakes {
		roles = append(roles, Role[T]{Line: f.line, Method: as(f)})
	}
	return roles
}

func wakers(fakes ...*fake) []Role[Waker] { return rolesOf(fakes, func(f *fake) Waker { return f }) }
func sleepers(fakes ...*fake) []Role[Sleeper] {
	return rolesOf(fakes, func(f *fake) Sleeper { return f })
}
func forcers(fakes ...*fake) []Role[Cutter] { return rolesOf(fakes, func(f *fake) Cutter { return f }) }
func checkers(fakes ...*fake) []Role[Checker] {
	return rolesOf(fakes, func(f *fake) Checker { return f })
}
func observers(fakes ...*fake) []Role[Observer] {
	return rolesOf(fakes, func(f *fake) Observer { return f })
}

// gated has an order stopped by any finding.
func gated(order SleepOrder) SleepOrder {
	order.Gate = func(found Findings) *Fault {
		return cmp.Or(found.ForeignDevice, found.Hypervisor, found.Unwakeable, found.InUse)
	}
	return order
}
