package power

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/utils/clock"
	"k8s.io/utils/lru"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

const (
	// quietFor is the pause after the last try. It ends so that no failure is final.
	quietFor = 24 * time.Hour
	// forgiveAfter is how long a refusal that stayed alone is counted.
	forgiveAfter = time.Hour
	// lockoutsKept bounds what rotated Secrets leave behind.
	lockoutsKept = 1 << 14
)

// LoginPolicy is how a device may be approached with credentials that it has refused.
type LoginPolicy struct {
	// Pauses are the waits before each further try.
	Pauses []time.Duration
	// Serial allows one call at a time even while the credentials work.
	Serial bool
}

// Lockouts holds the Lockout of each login to each device. Hosts that share
// both share one, since the device counts their failures together.
type Lockouts struct {
	clock clock.PassiveClock
	mu    sync.Mutex
	known *lru.Cache
}

// NewLockouts returns Lockouts that know of no refusal.
func NewLockouts(clock clock.PassiveClock) *Lockouts {
	return &Lockouts{clock: clock, known: lru.New(lockoutsKept)}
}

// Of returns the Lockout for a key that stands for a device and a Secret's content.
func (ls *Lockouts) Of(key string, policy LoginPolicy) *Lockout {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	known, _ := ls.known.Get(key)
	lockout, found := known.(*Lockout)
	if !found {
		lockout = &Lockout{clock: ls.clock, policy: policy, turn: semaphore.NewWeighted(1)}
		ls.known.Add(key, lockout)
	}
	return lockout
}

// Lockout keeps wrong credentials from getting anyone blocked by a device.
type Lockout struct {
	clock  clock.PassiveClock
	policy LoginPolicy
	turn   *semaphore.Weighted

	mu        sync.Mutex
	working   bool
	refusals  int
	refusedAt time.Time
	refusal   Fault
}

// Login is for a call that succeeds only if the credentials were accepted.
func (l *Lockout) Login(ctx context.Context, login func() error) error {
	err := l.try(ctx, login)
	if err == nil {
		l.accepted()
	}
	return err
}

// try makes a call, unless the device is being left alone.
func (l *Lockout) try(ctx context.Context, call func() error) error {
	if !l.parallel() {
		if l.turn.Acquire(ctx, 1) != nil {
			return calledOff()
		}
		defer l.turn.Release(1)
	}
	if fault := l.pause(); fault != nil {
		return fault
	}
	err := call()

	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		l.working = true
	} else if fault := AsFault(err); fault.Reason == infrav1.AuthenticationFailedReason {
		l.working, l.refusal, l.refusedAt = false, *fault, l.clock.Now()
		l.refusals++
		return l.explain()
	}
	return err
}

func (l *Lockout) parallel() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.working && !l.policy.Serial
}

func (l *Lockout) pause() *Fault {
	l.mu.Lock()
	defer l.mu.Unlock()
	since := l.clock.Since(l.refusedAt)
	switch {
	case l.refusals == 0:
	case l.exhausted():
		if since < quietFor {
			return l.explain()
		}
	case since < l.policy.Pauses[l.refusals-1]:
		return l.explain()
	case since > forgiveAfter:
		l.refusals = 0
	}
	return nil
}

func (l *Lockout) exhausted() bool { return l.refusals > len(l.policy.Pauses) }

func (l *Lockout) explain() *Fault {
	fault := l.refusal
	fault.MaybeDelivered = false
	if l.exhausted() {
		fault.Message += " So that the account is not blocked, it is tried only once a day until the Secret changes. " +
			"If the device was corrected instead, annotate the Secret."
	}
	return &fault
}

// accepted forgets the refusals. A call that merely succeeds does not: a method
// that paces itself may have sent nothing.
func (l *Lockout) accepted() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refusals = 0
}
