package power

import (
	"context"
	"sync"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// Call is the history of one kind of call to a host.
type Call struct {
	// Running is true while a call is under way.
	Running bool
	// BackingOff is true after a single call, for as long as the next is to wait.
	BackingOff bool
	// Started and Finished are the times of the last call that has ended.
	Started, Finished time.Time
	// Fault is why that call failed, or nil.
	Fault *Fault
	// Failures counts the calls that failed in a row.
	Failures int
	// Succeeded is when a call last ended well.
	Succeeded time.Time
}

// FaultSince returns the Fault of a call that began at t or later, or nil.
func (c Call) FaultSince(t time.Time) *Fault {
	if c.Started.Before(t) {
		return nil
	}
	return c.Fault
}

// RetryTime is when a call that has failed is made again. Hosts block a client that makes many failed logins.
func (c Call) RetryTime() time.Time {
	limit := time.Minute
	if c.Fault.Reason == infrav1.AuthenticationFailedReason {
		limit = 10 * time.Minute
	}
	return c.Finished.Add(BackOff(5*time.Second, c.Failures, limit))
}

// BackOff returns first, doubled for each failure after the first, up to limit.
func BackOff(first time.Duration, failures int, limit time.Duration) time.Duration {
	return min(first<<min(max(failures-1, 0), 16), limit)
}

// Outcome is a Call, and the result of the last one that succeeded.
type Outcome[T any] struct {
	Call
	Result T
}

// Task is a call that a Poller repeats.
type Task[T any] struct {
	Run func(context.Context) (T, error)
	// Due returns when the next call is to be made, and false if there is to be none.
	Due func(last Outcome[T]) (time.Time, bool)
	// IsNews reports whether an outcome is worth a reconcile. Without it, each is.
	IsNews func(before, after Outcome[T]) bool
}

// Poller makes one kind of call in the background, one at a time, so that a slow
// device holds up neither its reconciler nor another host.
type Poller[T any] struct {
	lifetime context.Context //nolint:containedctx // Calls outlive the reconcile that asks for them.
	notify   func()

	mu    sync.Mutex
	last  Outcome[T]
	task  *Task[T]
	timer *time.Timer
	abort context.CancelFunc
	// disowned is set while a call runs that has been forgotten.
	disowned bool
}

// NewPoller returns a Poller that calls notify when it has news, until lifetime ends.
func NewPoller[T any](lifetime context.Context, notify func()) *Poller[T] {
	return &Poller[T]{lifetime: lifetime, notify: notify}
}

// Last returns the outcome so far.
func (p *Poller[T]) Last() Outcome[T] {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.last
}

// Repeat follows task from now on. With nil it starts no more calls.
func (p *Poller[T]) Repeat(task *Task[T]) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.task = task
	p.schedule()
}

// Once makes a single call, unless one is running. The Poller then backs off: for
// pause, or for longer after a failure. It notifies at the end of both.
func (p *Poller[T]) Once(run func(context.Context) (T, error), pause time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.last.Running {
		return
	}
	p.start(run, func(Outcome[T]) bool {
		if p.last.Fault != nil {
			pause = time.Until(p.last.RetryTime())
		}
		if p.last.BackingOff = pause > 0; p.last.BackingOff {
			p.after(pause, func() {
				p.last.BackingOff = false
				p.notify()
			})
		}
		return true
	})
}

// Abort stops a call that is still on its way.
func (p *Poller[T]) Abort() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.last.Running {
		p.abort()
	}
}

// Forget has the calls so far count as never made, also one that is still running.
func (p *Poller[T]) Forget() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.last, p.disowned = Outcome[T]{Call: Call{Running: p.last.Running}}, p.last.Running
}

// ForgetFault does the same if the last call failed.
func (p *Poller[T]) ForgetFault() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.last.Fault != nil {
		p.last.Call = Call{Running: p.last.Running}
	}
}

// The methods below need the lock, and so have their callbacks.

func (p *Poller[T]) schedule() {
	p.stopTimer()
	task := p.task
	if task == nil || p.last.Running || p.lifetime.Err() != nil {
		return
	}
	switch due, again := task.Due(p.last); {
	case !again:
	case time.Until(due) > 0:
		p.after(time.Until(due), p.schedule)
	default:
		p.start(task.Run, func(before Outcome[T]) bool {
			after, current := p.last, p.task
			p.schedule()
			return current == nil || current.IsNews == nil || current.IsNews(before, after)
		})
	}
}

func (p *Poller[T]) start(run func(context.Context) (T, error), ended func(before Outcome[T]) (news bool)) {
	p.stopTimer()
	ctx, abort := context.WithCancel(p.lifetime)
	started := time.Now()
	p.last.Running, p.last.BackingOff, p.abort = true, false, abort
	spawn(ctx, func() {
		defer abort()
		result, err := run(ctx)

		p.mu.Lock()
		defer p.mu.Unlock()
		before, last := p.last, &p.last
		last.Running, last.Started, last.Finished = false, started, time.Now()
		switch {
		case p.disowned:
			*last, p.disowned = Outcome[T]{}, false
		case err != nil:
			last.Fault = AsFault(err)
			last.Failures++
		default:
			last.Fault, last.Failures, last.Succeeded, last.Result = nil, 0, last.Finished, result
		}
		if ended(before) {
			p.notify()
		}
	})
}

func (p *Poller[T]) after(wait time.Duration, do func()) {
	var timer *time.Timer
	timer = time.AfterFunc(wait, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		// It may have been stopped too late.
		if p.timer == timer {
			do()
		}
	})
	p.timer = timer
}

func (p *Poller[T]) stopTimer() {
	if p.timer != nil {
		p.timer.Stop()
		p.timer = nil
	}
}
