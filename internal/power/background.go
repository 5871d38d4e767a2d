package power

import (
	"context"
	"sync"
	"time"

	"k8s.io/utils/clock"
)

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

// Background runs calls outside a reconcile. Its lock guards their Calls and results.
type Background struct {
	sync.Mutex
	clock  clock.PassiveClock
	notify func()
	aborts map[*Call]context.CancelFunc
}

// NewBackground returns a Background that calls notify whenever a call has ended.
func NewBackground(clock clock.PassiveClock, notify func()) *Background {
	return &Background{clock: clock, notify: notify, aborts: map[*Call]context.CancelFunc{}}
}

// Start runs a call, unless one of its kind is running, and has keep store the result under the lock.
func Start[T any](ctx context.Context, b *Background, call *Call, run func(context.Context) (T, error), keep func(T, error)) {
	b.Lock()
	defer b.Unlock()
	if call.Running {
		return
	}
	call.Running = true
	started := b.clock.Now()
	ctx, cancel := context.WithCancel(ctx)
	b.aborts[call] = cancel
	spawn(ctx, func() {
		defer b.notify()
		defer cancel()
		result, err := run(ctx)

		b.Lock()
		defer b.Unlock()
		delete(b.aborts, call)
		call.Running, call.Started, call.Finished = false, started, b.clock.Now()
		if err != nil {
			call.Fault = AsFault(err)
			call.Failures++
		} else {
			call.Fault, call.Failures, call.Succeeded = nil, 0, call.Finished
		}
		keep(result, err)
	})
}

type spawnerKey struct{}

// WithSpawner has the calls under ctx started by spawner, and not by a go statement.
// Calls that start together race for their Line, and a simulation must decide that race.
func WithSpawner(ctx context.Context, spawner func(call func())) context.Context {
	return context.WithValue(ctx, spawnerKey{}, spawner)
}

func spawn(ctx context.Context, call func()) {
	if spawner, found := ctx.Value(spawnerKey{}).(func(func())); found {
		spawner(call)
	} else {
		go call()
	}
}

func (b *Background) abort(calls ...*Call) {
	b.Lock()
	defer b.Unlock()
	for _, call := range calls {
		if cancel := b.aborts[call]; cancel != nil {
			cancel()
		}
	}
}
