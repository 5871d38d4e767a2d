package simulation

import (
	"math/rand/v2"
	"time"
)

// driver plays the people and the faults of one history. Apart from its phases, it runs on the loop.
type driver struct {
	*Site
	*rand.Rand
	plan    plan
	pools   []*drivenPool
	members []*member
	tally   map[string]int

	// stormy is set while faults strike, and staffed while the operator works.
	stormy, staffed bool
	// strikes are the faults that have yet to be mended.
	strikes []*strike
	// holds counts those who need something to stay so, such as a frozen cache.
	holds map[string]int
	// ambushes wait for a host to reach a certain moment.
	ambushes []*ambush
	serial   int
}

func newDriver(s *Site, plan plan, tally map[string]int) *driver {
	d := &driver{Site: s, Rand: s.Store.Loop.Rand, plan: plan, tally: tally, holds: map[string]int{}, staffed: true}
	d.build()
	s.Store.Subscribe(d.watchForMoments)
	d.repeat(&d.staffed, 15*time.Second, 30*time.Second, d.operate)
	return d
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func (d *driver) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d *driver) between(least, most time.Duration) time.Duration {
	return d.Store.Loop.Between(least, most)
}

func (d *driver) after(wait time.Duration, run func()) { d.Store.Loop.After(wait, run) }

// repeat runs something again and again, while the flag is set.
func (d *driver) repeat(while *bool, least, most time.Duration, run func()) {
	d.after(d.between(least, most), func() {
		if *while {
			run()
			d.repeat(while, least, most, run)
		}
	})
}

// wait lets time pass until done, which it asks now and then. It reports whether that came before the limit and any violation.
func (d *driver) wait(limit, poll time.Duration, done func() bool) bool {
	for end := time.Now().Add(limit); !d.watcher.broken; {
		if done() {
			return true
		}
		if !time.Now().Before(end) {
			break
		}
		over := make(chan struct{})
		d.after(poll, func() { close(over) })
		<-over
	}
	return false
}

func (d *driver) pause(length time.Duration) { d.wait(length, length, func() bool { return false }) }
