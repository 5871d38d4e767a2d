package main

import (
	"context"
	"fmt"
	"time"
)

// fleets enrols a small fleet and a large one, wakes half of each and puts it
// back to sleep. The large one rests in between.
func fleets(ctx context.Context, s settings, r *report) error {
	var small, large, resting usage
	var peak uint64
	err := inWorld(ctx, powerhost, func(w *world) (err error) {
		small, err = w.work(ctx, s, s.small, func() error { return nil })
		return err
	})
	if err != nil {
		return err
	}
	err = inWorld(ctx, powerhost, func(w *world) (err error) {
		large, err = w.work(ctx, s, s.large, func() error {
			if err := pause(ctx, s.settle); err != nil {
				return err
			}
			progress("at rest")
			resting, err = w.manager.during(ctx, s.profiles, "rest", func() error { return pause(ctx, s.rest) })
			return err
		})
		if err != nil {
			return err
		}
		used, err := w.manager.Usage()
		peak = used.PeakMemory
		return err
	})
	if err != nil {
		return err
	}

	each := func(total float64, hosts int) float64 { return total / float64(hosts) }
	sizes := fmt.Sprintf("%d hosts against %d", s.large, s.small)
	r.ratio("Processor time per host, "+sizes, "%.0f ms", each(1000*large.cpu.Seconds(), s.large), each(1000*small.cpu.Seconds(), s.small), 1.3)
	r.ratio("API writes per host, "+sizes, "%.1f", each(large.writes, s.large), each(small.writes, s.small), 1.3)
	r.add(fmt.Sprintf("Peak RSS, %d hosts", s.large), fmt.Sprintf("%d MiB", peak>>20), "under 250 MiB", peak < 250<<20)
	allowed, share := float64(s.large)*float64(s.rest)/float64(10*time.Minute), 100*resting.cpu.Seconds()/s.rest.Seconds()
	r.add(fmt.Sprintf("API writes in %s at rest, besides leader election", s.rest), fmt.Sprintf("%.0f", resting.writes),
		fmt.Sprintf("at most %.0f", allowed), resting.writes <= allowed)
	r.add("Processor at rest", fmt.Sprintf("%.2f%% of a core", share), "under 2%", share < 2)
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
