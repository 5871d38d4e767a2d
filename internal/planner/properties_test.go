package planner

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

var seeds = flag.Uint64("seeds", 100, "how many generated pools each property is tried on")

func forEachSeed(t *testing.T, try func(*testing.T, *rand.Rand)) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { try(t, rand.New(rand.NewPCG(seed, 7))) })
	}
}

// anyWorld has unequal and slow hosts, any thresholds however close, and any aggregate.
func anyWorld(t *testing.T, r *rand.Rand) (w *world, cores float64) {
	up := 20 + r.Int32N(80)
	spec := cpuPolicy(1+r.Int32N(up-1), up)
	if r.IntN(2) == 0 {
		spec = cpuPolicy(up-1-r.Int32N(5), up)
	}
	spec.Load.Aggregate = []infrav1.Aggregate{infrav1.AggregateAverage, infrav1.AggregateMedian, infrav1.AggregateP90, infrav1.AggregateMax}[r.IntN(4)]
	spec.Load.UpAfterSeconds, spec.Load.DownAfterSeconds, spec.Load.CooldownSeconds = new(r.Int32N(3)*60), new(r.Int32N(3)*150), new(r.Int32N(3)*150)
	hosts := 2 + r.Int32N(11)
	w = newWorld(t, spec, int(hosts), 1+r.Int32N(hosts))
	w.tick, w.overhead = 30*time.Second, r.Float64()*0.4
	for _, h := range w.hosts {
		h.CPU, h.Wake = float64(int(4)<<r.IntN(4)), time.Duration(10+r.IntN(600))*time.Second
		h.pull, cores = h.CPU, cores+h.CPU
	}
	w.demand = r.Float64() * r.Float64() * cores
	return w, cores
}

// reversals counts the steps down that were followed by one up.
func reversals(sizes []int32) (n int) {
	for i := 2; i < len(sizes); i++ {
		if sizes[i-1] < sizes[i-2] && sizes[i] > sizes[i-1] {
			n++
		}
	}
	return n
}

func TestAConstantLoadThatSpreadsBySizeNeverTakesBackAStep(t *testing.T) {
	forEachSeed(t, func(t *testing.T, r *rand.Rand) {
		w, _ := anyWorld(t, r)
		w.run(4 * time.Hour)
		w.Expect(reversals(w.sizes)).To(BeZero(), "%v", w.sizes)
		if int(w.Replicas) < len(w.hosts) {
			w.Expect(w.last.Readings[0].Level).NotTo(Equal(infrav1.LevelAbove))
		}
	})
}

func TestAConstantLoadThatDefeatsTheProjectionStillComesToRest(t *testing.T) {
	forEachSeed(t, func(t *testing.T, r *rand.Rand) {
		w, _ := anyWorld(t, r)
		if w.latency = r.IntN(3) == 0; w.latency {
			w.Spec.Load.Signals[0] = querySignal(fmt.Sprintf("%.2f", 1+2.9*r.Float64()), "4")
		}
		for _, h := range w.hosts {
			h.pull = 1 + 3*r.Float64()
		}
		for range 3 {
			w.run(2 * time.Hour)
			w.restart()
		}
		before := len(w.sizes)
		w.run(3 * time.Hour)
		w.Expect(w.sizes).To(HaveLen(before))
		w.Expect(reversals(w.sizes)).To(BeNumerically("<", len(w.hosts)), "%v", w.sizes)
	})
}

func TestBoundsHoldWhateverHappens(t *testing.T) {
	forEachSeed(t, func(t *testing.T, r *rand.Rand) {
		w, cores := anyWorld(t, r)
		hosts := count(w.hosts)
		least := r.Int32N(w.Replicas + 1)
		most := w.Replicas + r.Int32N(hosts)
		w.Spec.MinReplicas, w.Spec.MaxReplicas = &least, &most
		w.Spec.Schedules = []infrav1.Schedule{{Start: "0 1,3 * * *", End: "40 1,3 * * *", Replicas: 1 + r.Int32N(most)}}
		w.Schedules = newWorld(t, w.Spec, 0, 0).Schedules
		others := r.Int32N(3)
		w.cluster.MinAwakeHosts, w.others = r.Int32N(5), slices.Repeat([]Member{{Stage: Serving}}, int(others))
		ceiling := min(most, hosts)

		var changed time.Time
		for range 500 {
			switch r.IntN(60) {
			case 0, 1:
				w.demand = r.Float64() * r.Float64() * 1.2 * cores
			case 2:
				w.outage = r.IntN(3) == 0
			case 3:
				w.restart()
			case 4:
				if byHand := least + r.Int32N(ceiling-least+1); byHand != w.Replicas {
					w.Replicas, changed = byHand, w.now
					w.follow()
				}
			}
			before := w.Replicas
			w.step()
			floor := max(least, w.cluster.MinAwakeHosts-others)
			if w.now.Hour()%2 == 1 && w.now.Minute() < 40 {
				floor = max(floor, w.Spec.Schedules[0].Replicas)
			}
			w.Expect(w.Replicas).To(And(BeNumerically(">=", min(floor, ceiling)), BeNumerically("<=", ceiling), BeNumerically(">=", before-1)))
			w.Expect([]string{w.last.Because, w.last.Waits}).To(ConsistOf(BeEmpty(), Not(BeEmpty())), "every decision has one reason")
			if w.Replicas < before {
				w.Expect(w.outage).To(BeFalse())
				w.Expect(w.last.Readings[0].Level).To(Equal(infrav1.LevelBelow))
				w.Expect(w.now.Sub(changed)).To(BeNumerically(">=", w.Spec.Load.Cooldown()))
			}
			if w.Replicas != before {
				changed = w.now
			}
		}
	})
}
