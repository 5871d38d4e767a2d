package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/redfishbmc"
)

const (
	// lanes is how many pools of one host of each kind take turns to change.
	lanes = 2
	// longestTurn lets another pool go on while one only waits for a heartbeat to be missed.
	longestTurn = 4500 * time.Millisecond
	// calm lets Cluster API finish with one change before the next: it looks at an object once a second.
	calm = 3 * time.Second
)

// cycles are the samples of the stage single.
type cycles struct{ up, down, signal, provision, shutdown samples }

// single scales pools of one host between 0 and 1.
func single(ctx context.Context, s settings, r *report) error {
	ours, base := map[kind]*cycles{wakeOnLAN: {}, redfish: {}}, &cycles{}
	err := inWorld(ctx, powerhost, func(w *world) error {
		run, err := w.addLanes(ctx, s.rounds, ours)
		if err != nil {
			return err
		}
		before, err := w.requestsSince(ctx, nil)
		if err != nil {
			return err
		}
		used, err := w.manager.during(ctx, s.profiles, "single", run)
		if err != nil {
			return err
		}
		done := len(ours[wakeOnLAN].up) + len(ours[redfish].up)
		asked, err := w.requestsSince(ctx, before)
		// A pool's status is written once a second at most, however many of its hosts change.
		ofPool := (asked["PATCH powerpools/status"] + asked["PATCH powerpools/status (conflict)"]) / float64(done)
		each := used.writes / float64(done)
		r.add("API writes for one wake and sleep, Events included", fmt.Sprintf("%.1f, of which %.1f are the pool's status", each, ofPool), "25", each <= 25)
		r.note("Requests of all programs for one wake and sleep: %s", asked.per(done))
		return err
	})
	if err != nil {
		return err
	}
	// Of the baseline only medians are needed.
	err = inWorld(ctx, baseline, func(w *world) error {
		run, err := w.addLanes(ctx, max(s.rounds/4, 1), map[kind]*cycles{wakeOnLAN: base})
		if err != nil {
			return err
		}
		return run()
	})
	if err != nil {
		return err
	}
	for _, k := range []kind{wakeOnLAN, redfish} {
		c := ours[k]
		r.latency(fmt.Sprintf("PowerMachine owned to wake signal, %s", k), c.signal)
		r.latency(fmt.Sprintf("Kubelet alive to provisioned, %s", k), c.provision)
		r.latency(fmt.Sprintf("PowerMachine deleted to shutdown sent, %s", k), c.shutdown)
		r.ratio(fmt.Sprintf("0 → 1, %s", k), "%.2f s", c.up.median().Seconds(), base.up.median().Seconds(), 1.2)
	}
	r.ratio(fmt.Sprintf("1 → 0, %s", redfish), "%.2f s", ours[redfish].down.median().Seconds(), base.down.median().Seconds(), 1.2)
	r.note("1 → 0, %s, which waits for a missed heartbeat: %.2f s", wakeOnLAN, ours[wakeOnLAN].down.median().Seconds())
	return nil
}

// addLanes adds the pools, and returns what cycles them.
func (w *world) addLanes(ctx context.Context, rounds int, into map[kind]*cycles) (func() error, error) {
	var mu sync.Mutex
	var runs []func(context.Context) error
	for k, c := range into {
		for range lanes {
			pool := fmt.Sprintf("lane%d", len(runs))
			hosts, err := w.addPool(ctx, pool, k)
			if err != nil {
				return nil, err
			}
			runs = append(runs, func(ctx context.Context) (err error) {
				for done := 0; done < rounds && err == nil; done += lanes {
					err = w.cycleOnce(ctx, pool, hosts[0], c, &mu)
				}
				return err
			})
		}
	}
	return func() error {
		group, ctx := errgroup.WithContext(ctx)
		for _, run := range runs {
			group.Go(func() error { return run(ctx) })
		}
		return group.Wait()
	}, nil
}

func (w *world) cycleOnce(ctx context.Context, pool string, h *host, c *cycles, mu sync.Locker) error {
	up, down, err := w.cycle(ctx, pool, 1)
	if err != nil {
		return err
	}
	mu.Lock()
	defer mu.Unlock()
	c.up, c.down = append(c.up, up.took), append(c.down, down.took)
	if w.provider == powerhost {
		l, alive := w.seen.lastLife(h)
		c.signal = append(c.signal, h.BootedAt().Sub(l.owned))
		c.provision = append(c.provision, l.provisioned.Sub(alive))
		c.shutdown = append(c.shutdown, h.shutDown.Load().Sub(l.deleted))
	}
	return nil
}

// leg is one change of a pool's size.
type leg struct {
	took time.Duration
	cpu  map[string]time.Duration
}

func (l leg) String() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(l.cpu)) {
		parts = append(parts, fmt.Sprintf("%s %.1f s", name, l.cpu[name].Seconds()))
	}
	return strings.Join(parts, ", ")
}

func (w *world) leg(ctx context.Context, pool string, replicas int) (l leg, err error) {
	if err := pause(ctx, calm); err != nil {
		return l, err
	}
	w.turn.Lock()
	giveWay := sync.OnceFunc(w.turn.Unlock)
	defer giveWay()
	defer time.AfterFunc(longestTurn, giveWay).Stop()

	before := w.lab.CPU()
	l.took, err = w.scale(ctx, pool, replicas)
	l.cpu = w.lab.CPU()
	for name := range l.cpu {
		l.cpu[name] -= before[name]
	}
	return l, err
}

func (w *world) cycle(ctx context.Context, pool string, replicas int) (up, down leg, err error) {
	if up, err = w.leg(ctx, pool, replicas); err == nil {
		down, err = w.leg(ctx, pool, 0)
	}
	return up, down, err
}

// burst scales one pool of hosts with BMCs from none to all and back, several times.
func burst(ctx context.Context, s settings, r *report) error {
	sizes := []int{s.burst, 0}
	took := map[provider][]samples{powerhost: make([]samples, len(sizes)), baseline: make([]samples, len(sizes))}
	for _, p := range []provider{powerhost, baseline} {
		err := inWorld(ctx, p, func(w *world) error {
			if _, err := w.addPool(ctx, "all", slices.Repeat([]kind{redfish}, s.burst)...); err != nil {
				return err
			}
			for run := range s.runs {
				for i, replicas := range sizes {
					l, asked, err := w.explainedLeg(ctx, s.profiles, replicas)
					if err != nil {
						return err
					}
					took[p][i] = append(took[p][i], l.took)
					progress("%d → %d, %s: %.1f s", s.burst-replicas, replicas, p, l.took.Seconds())
					if run == s.runs-1 {
						r.note("Processor time of the last %d → %d, %s: %s", s.burst-replicas, replicas, p, l)
						r.note("Requests for each host of the last %d → %d, %s: %s", s.burst-replicas, replicas, p, asked.per(s.burst))
					}
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for i, replicas := range sizes {
		r.ratio(fmt.Sprintf("%d → %d with BMCs, median of %d", s.burst-replicas, replicas, s.runs), "%.1f s",
			took[powerhost][i].median().Seconds(), took[baseline][i].median().Seconds(), 1.3)
	}
	return nil
}

// explainedLeg also returns the requests of a leg, and profiles it if there is a folder.
func (w *world) explainedLeg(ctx context.Context, profiles string, replicas int) (leg, requests, error) {
	name := fmt.Sprintf("burst-to-%d", replicas)
	defer w.apiServer.profile(ctx, profiles, fmt.Sprintf("%s-apiserver-%s", name, w.provider))()
	if w.provider == powerhost {
		defer w.manager.profiler.profile(ctx, profiles, name)()
	}
	before, err := w.requestsSince(ctx, nil)
	if err != nil {
		return leg{}, nil, err
	}
	l, err := w.leg(ctx, "all", replicas)
	if err != nil {
		return leg{}, nil, err
	}
	asked, err := w.requestsSince(ctx, before)
	return l, asked, err
}

// hanging wakes two pools of hosts with BMCs together, of which the small one's answer or hang.
func hanging(ctx context.Context, s settings, r *report) error {
	few, many := s.hanging/5, s.hanging-s.hanging/5
	took := map[bool]float64{}
	for _, hang := range []bool{false, true} {
		err := inWorld(ctx, powerhost, func(w *world) error {
			troubled, err := w.addPool(ctx, "few", slices.Repeat([]kind{redfish}, few)...)
			if err != nil {
				return err
			}
			others, err := w.addPool(ctx, "many", slices.Repeat([]kind{redfish}, many)...)
			if err != nil {
				return err
			}
			if err := pause(ctx, calm); err != nil {
				return err
			}
			for _, h := range troubled {
				// They wake in neither case, so that the others have as much of the processors.
				h.SetFaults(sim.Faults{IgnoreWake: true})
				h.bmc.SetFaults(redfishbmc.Faults{Hang: hang})
			}
			if err := w.setReplicas(ctx, "few", few); err != nil {
				return err
			}
			began := time.Now()
			if _, err := w.scale(ctx, "many", many); err != nil {
				return err
			}
			for _, h := range others {
				l, _ := w.seen.lastLife(h)
				took[hang] += l.provisioned.Sub(began).Seconds() / float64(many)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	r.ratio(fmt.Sprintf("Mean wake of %d hosts while %d BMCs hang", many, few), "%.2f s", took[true], took[false], 1.2)
	return nil
}
