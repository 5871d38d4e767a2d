package main

import (
	"context"
	"fmt"
	"math"
	"sync"
)

// loneRounds is how often one host is cycled in the large fleet.
const loneRounds = 3

// fleets enrols a small fleet and a large one, wakes half of each and puts it
// back to sleep. The large one rests in between.
func fleets(ctx context.Context, s settings, r *report) error {
	var small, large usage
	err := inWorld(ctx, powerhost, func(w *world) (err error) {
		if _, err := w.warmUp(ctx); err != nil {
			return err
		}
		small, err = w.work(ctx, s, s.small, func() error { return nil })
		return err
	})
	if err != nil {
		return err
	}
	err = inWorld(ctx, powerhost, func(w *world) error {
		lone, err := w.warmUp(ctx)
		if err != nil {
			return err
		}
		large, err = w.work(ctx, s, s.large, func() error {
			if err := w.rest(ctx, s, r); err != nil {
				return err
			}
			return w.cycleInFleet(ctx, lone, s, r)
		})
		if err != nil {
			return err
		}
		used, err := w.manager.Usage()
		r.add(fmt.Sprintf("Peak RSS, %d hosts", s.large), fmt.Sprintf("%d MiB", used.PeakMemory>>20), "180 MiB", used.PeakMemory>>20 <= 180)
		return err
	})
	if err != nil {
		return err
	}

	each := func(total float64, hosts int) float64 { return total / float64(hosts) }
	sizes := fmt.Sprintf("%d hosts against %d", s.large, s.small)
	r.ratio("Processor time per host, "+sizes, "%.0f ms", each(1000*large.cpu.Seconds(), s.large), each(1000*small.cpu.Seconds(), s.small), 1.3)
	r.ratio("API writes per host, "+sizes, "%.1f", each(large.writes, s.large), each(small.writes, s.small), 1.3)
	return nil
}

// warmUp cycles a host in a pool of its own, so that what the manager does only once is charged to no fleet.
func (w *world) warmUp(ctx context.Context) (*host, error) {
	hosts, err := w.addPool(ctx, "lone", redfish)
	if err != nil {
		return nil, err
	}
	_, _, err = w.cycle(ctx, "lone", 1)
	return hosts[0], err
}

func (w *world) rest(ctx context.Context, s settings, r *report) error {
	if err := pause(ctx, s.settle); err != nil {
		return err
	}
	progress("at rest")
	before, err := w.requestsSince(ctx, nil)
	if err != nil {
		return err
	}
	w.seen.takeChanges()
	used, err := w.manager.during(ctx, s.profiles, "rest", func() error { return pause(ctx, s.rest) })
	if err != nil {
		return err
	}
	refreshes, most := w.seen.takeChanges()
	others, share := max(int(used.writes)-refreshes, 0), 100*used.cpu.Seconds()/s.rest.Seconds()
	r.add(fmt.Sprintf("API writes in %s at rest, besides leader election", s.rest),
		fmt.Sprintf("%d of a host's status, at most %d for one; %d others", refreshes, most, others),
		"one status for each host in 10 minutes", others == 0 && float64(most) <= math.Ceil(s.rest.Minutes()/10))
	r.add("Processor at rest", fmt.Sprintf("%.2f%% of a core", share), "under 2%", share < 2)
	asked, err := w.requestsSince(ctx, before)
	r.note("Requests of all programs at rest: %s", asked.per(1))
	return err
}

func (w *world) cycleInFleet(ctx context.Context, lone *host, s settings, r *report) error {
	c := &cycles{}
	for range loneRounds {
		if err := w.cycleOnce(ctx, "lone", lone, c, &sync.Mutex{}); err != nil {
			return err
		}
	}
	r.note("One more host among %d, medians: 0 → 1 takes %.2f s and 1 → 0 %.2f s; owned to signal %d ms, alive to provisioned %d ms, deleted to shutdown %d ms",
		s.large, c.up.median().Seconds(), c.down.median().Seconds(),
		c.signal.median().Milliseconds(), c.provision.median().Milliseconds(), c.shutdown.median().Milliseconds())
	return nil
}

// work returns what the manager uses to enrol n hosts and cycle half, without the time in between.
func (w *world) work(ctx context.Context, s settings, n int, between func() error) (usage, error) {
	up, err := w.manager.during(ctx, s.profiles, fmt.Sprintf("up%d", n), func() error {
		if _, err := w.addPool(ctx, "all", mixed(n)...); err != nil {
			return err
		}
		took, err := w.scale(ctx, "all", n/2)
		progress("0 → %d of %d hosts took %.0f s", n/2, n, took.Seconds())
		return err
	})
	if err != nil {
		return usage{}, err
	}
	if err := between(); err != nil {
		return usage{}, err
	}
	down, err := w.manager.during(ctx, s.profiles, fmt.Sprintf("down%d", n), func() error {
		took, err := w.scale(ctx, "all", 0)
		progress("%d → 0 of %d hosts took %.0f s", n/2, n, took.Seconds())
		if err != nil {
			return err
		}
		return w.seen.awaitFree(ctx, "all", n)
	})
	return usage{cpu: up.cpu + down.cpu, writes: up.writes + down.writes}, err
}
