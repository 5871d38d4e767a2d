package kube

import (
	"cmp"
	"context"
	"time"
)

const (
	apiLatency = 2 * time.Millisecond
	// requestLimit is how long a request over a cut link hangs.
	requestLimit = 10 * time.Second
)

// Call is a request to an API server, a host or a device.
type Call struct {
	Verb, Kind, Name string
	// Device is set if it does not go to an API server.
	Device bool
	// Write is set if it can change something.
	Write bool
	// Latency is the mean time of each way.
	Latency time.Duration

	link *Link
	// patient makes it outwait a cut.
	patient bool
}

func apiCall(link *Link, verb, kind, name string) Call {
	return Call{Verb: verb, Kind: kind, Name: name, Write: verb != "get" && verb != "list" && verb != "watch", Latency: apiLatency, link: link}
}

// Do parks a goroutine of the manager while effect runs on the loop. A call that has been
// sent has its effect even if ctx ends, but not once the process has been killed.
func Do[T any](ctx context.Context, p *Process, call Call, effect func() (T, error)) (T, error) {
	var (
		result, none T
		err          error
	)
	if err := cmp.Or(ctx.Err(), p.ctx.Err()); err != nil {
		return none, err
	}
	loop, key, answered := p.host.Store.Loop, call.Verb+call.Kind+call.Name, make(chan struct{})
	// A name may have a random suffix, so it has no part in the latency.
	latency := loop.around(call.Latency, call.Kind)
	answer := func() { close(answered) }
	lose := func() {
		result, err = none, context.DeadlineExceeded
		loop.After(requestLimit, answer)
	}
	lost := func() bool { return call.link != nil && !call.patient && call.link.IsCut() }
	arrive := func() {
		if lost() {
			lose()
			return
		}
		p.perform(call, func() { result, err = effect() })
		loop.After(latency, func() {
			if lost() {
				lose()
			} else {
				answer()
			}
		})
	}
	if call.patient {
		loop.afterKeyed(latency, key, func() { call.link.whenUp(arrive) })
	} else {
		loop.afterKeyed(latency, key, arrive)
	}
	if ended := p.await(ctx, key, answered); ended != nil {
		return none, ended
	}
	return result, err
}

// Pause parks a goroutine of the manager for a while. The key tells it from others that pause at the same instant.
func (p *Process) Pause(ctx context.Context, key string, wait time.Duration) error {
	if p.Dead() {
		return context.Canceled
	}
	over := make(chan struct{})
	timer := p.host.Store.Loop.afterKeyed(wait, key, func() { close(over) })
	err := p.await(ctx, key, over)
	timer.Stop()
	return err
}

// Go starts a goroutine of the manager in a step of its own, so that it races with no other.
func (p *Process) Go(run func()) {
	if !p.Dead() {
		p.host.Store.Loop.afterKeyed(0, "go", func() { go run() })
	}
}

func (p *Process) await(ctx context.Context, key string, done <-chan struct{}) error {
	select {
	case <-done:
		return p.ctx.Err()
	case <-p.ctx.Done():
		return context.Canceled
	case <-ctx.Done():
	}
	// Whoever ended ctx is still running, so this goroutine waits for a step of its own.
	if !p.Dead() {
		turn := make(chan struct{})
		p.host.Store.Loop.afterKeyed(0, key, func() { close(turn) })
		select {
		case <-turn:
		case <-p.ctx.Done():
		}
	}
	return ctx.Err()
}

func (p *Process) perform(call Call, effect func()) {
	host := p.host
	if p.Dead() {
		return
	}
	fatal := false
	if call.Write && p.killAt > 0 {
		p.killAt--
		fatal = p.killAt == 0
	}
	if !fatal || p.killMoment == AfterEffect {
		host.count(call)
		effect()
	}
	if fatal {
		p.Kill()
	}
}
