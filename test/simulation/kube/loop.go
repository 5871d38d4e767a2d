// Package kube is the engine of the simulation: an event loop in virtual time, an
// API server's store, and what a controller manager needs in order to run on them.
//
// Models are callbacks on the loop. The manager's goroutines reach the world only
// through Process.Call, which parks them on it, so one chain of work runs at a time.
package kube

import (
	"container/heap"
	"math"
	"math/rand/v2"
	"sync"
	"testing/synctest"
	"time"
)

// Loop runs callbacks one at a time, each when every other goroutine of the bubble is blocked.
type Loop struct {
	// Rand is for callbacks and for the test's goroutine, never for the manager's.
	Rand *rand.Rand
	seed uint64
	wake chan struct{}

	mu        sync.Mutex
	timers    timerHeap
	step, seq uint64
	// sleepsUntil is zero while the loop is awake.
	sleepsUntil int64
	stopped     bool
}

// Timer is a callback that is yet to run.
type Timer struct {
	loop *Loop
	at   int64
	// Goroutines that run in the same step arrive in any order, so key ranks before seq.
	step  uint64
	key   string
	seq   uint64
	index int
	run   func()
}

// NewLoop starts a loop. It needs a synctest bubble in which nothing else calls Wait.
func NewLoop(seed uint64) *Loop {
	l := &Loop{Rand: rand.New(rand.NewPCG(seed, 0)), seed: seed, wake: make(chan struct{}, 1)}
	go l.run()
	return l
}

// Stop ends the loop, and drops what has not run.
func (l *Loop) Stop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stopped = true
	l.rouse()
}

// After schedules a callback. It is for callbacks and for the test's goroutine.
func (l *Loop) After(wait time.Duration, run func()) *Timer { return l.afterKeyed(wait, "", run) }

// Between draws a duration in whole microseconds.
func (l *Loop) Between(least, most time.Duration) time.Duration {
	return (least + time.Duration(l.Rand.Int64N(int64(most-least)+1))).Truncate(time.Microsecond)
}

// around returns between half and one and a half of mean. Any goroutine may call it.
func (l *Loop) around(mean time.Duration, key string) time.Duration {
	sum := mix(mixString(l.seed, key), uint64(time.Now().UnixNano()))
	return (mean/2 + time.Duration(sum%uint64(mean+1))).Truncate(time.Microsecond) //nolint:gosec // It is less than mean.
}

func (l *Loop) afterKeyed(wait time.Duration, key string, run func()) *Timer {
	t := &Timer{loop: l, at: time.Now().UnixNano() + int64(max(wait, 0)), key: key, run: run}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.seq++
	t.step, t.seq = l.step, l.seq
	heap.Push(&l.timers, t)
	if t.at < l.sleepsUntil {
		l.rouse()
	}
	return t
}

// Stop drops the callback. The timer may be nil, or have run.
func (t *Timer) Stop() {
	if t == nil {
		return
	}
	t.loop.mu.Lock()
	defer t.loop.mu.Unlock()
	if t.index >= 0 {
		heap.Remove(&t.loop.timers, t.index)
	}
}

func (l *Loop) rouse() {
	l.sleepsUntil = 0
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *Loop) run() {
	alarm := time.NewTimer(time.Hour)
	defer alarm.Stop()
	for {
		synctest.Wait()
		due, wait, stopped := l.next()
		switch {
		case stopped:
			return
		case due != nil:
			due.run()
		case wait == 0:
			<-l.wake
		default:
			alarm.Reset(wait)
			select {
			case <-alarm.C:
			case <-l.wake:
			}
		}
	}
}

// next returns the timer that is due, or else how long to sleep, which is zero if there is none at all.
func (l *Loop) next() (due *Timer, wait time.Duration, stopped bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stopped || len(l.timers) == 0 {
		l.sleepsUntil = math.MaxInt64
		return nil, 0, l.stopped
	}
	due = l.timers[0]
	if wait = time.Duration(due.at - time.Now().UnixNano()); wait > 0 {
		l.sleepsUntil = due.at
		return nil, wait, false
	}
	heap.Pop(&l.timers)
	l.step++
	l.sleepsUntil = 0
	return due, 0, false
}

type timerHeap []*Timer

func (h *timerHeap) Len() int { return len(*h) }

func (h *timerHeap) Less(i, j int) bool {
	switch a, b := (*h)[i], (*h)[j]; {
	case a.at != b.at:
		return a.at < b.at
	case a.step != b.step:
		return a.step < b.step
	case a.key != b.key:
		return a.key < b.key
	default:
		return a.seq < b.seq
	}
}

func (h *timerHeap) Swap(i, j int) {
	all := *h
	all[i], all[j] = all[j], all[i]
	all[i].index, all[j].index = i, j
}

func (h *timerHeap) Push(item any) {
	t, _ := item.(*Timer)
	t.index = len(*h)
	*h = append(*h, t)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	t.index, (*h)[last], *h = -1, nil, (*h)[:last]
	return t
}
