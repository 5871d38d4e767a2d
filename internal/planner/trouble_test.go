package planner

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// stepDown runs until the next step down.
func (w *world) stepDown() {
	for before, end := w.Replicas, w.now.Add(time.Hour); w.Replicas >= before; w.step() {
		w.Expect(w.now).To(BeTemporally("<", end), w.last.Waits)
	}
}

// strand gives the workload three pods that each need a Node of their own.
func (w *world) strand() {
	w.edit = func(p *Placement) {
		p.Workloads["web"] = Workload{Pods: 3, Stranded: max(4-len(p.Rooms), 0), Example: "apps/web-1"}
	}
}

func TestADrainThatDoesNotEndKeepsNoOtherHostAsleep(t *testing.T) {
	for name, need := range map[string]func(*world){
		"load":         func(w *world) { w.demand = 18 },
		"stranded pod": (*world).strand,
		"window": func(w *world) {
			w.Spec.Schedules = []infrav1.Schedule{{Start: "0 0 * * *", End: "0 9 * * *", Replicas: 3}}
			w.Schedules = newWorld(t, w.Spec, 0, 0).Schedules
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, cpuPolicy(30, 75), 6, 3)
			w.drain = 24 * time.Hour
			w.stepDown()
			need(w)
			w.run(slowDrain + 2*time.Minute)
			w.Expect(w.names()).To(HaveLen(3))
			w.run(time.Hour)
			w.Expect(w.sizes).To(Equal([]int32{3, 2, 3, 4}))
			w.Expect(w.last.Waits).To(ContainSubstring("Machine h0"))
		})
	}
}

func TestAStepIsUndoneAsSoonAsThereIsAHostForThat(t *testing.T) {
	w := newWorld(t, cpuPolicy(30, 75), 3, 3)
	w.strand()
	w.stepDown()
	all := w.hosts
	w.hosts = all[:2]
	w.run(time.Hour)
	w.Expect(w.last).To(And(HaveField("Concern", ScaleUpLimited), HaveField("Waits", ContainSubstring("apps/web-1"))))
	w.hosts = all
	w.run(time.Hour)
	w.Expect(w.sizes).To(Equal([]int32{3, 2, 3}))
}

func TestABurstAfterAStepHoldsAnIdlePoolOnlyIfItComesAgain(t *testing.T) {
	for bursts, want := range map[int]int32{1: 1, 2: 4} {
		w := newWorld(t, cpuPolicy(30, 75), 4, 4)
		w.overhead = 0.3
		for range bursts {
			w.stepDown()
			w.demand = 25
			w.run(5 * time.Minute)
			w.Expect(w.Replicas).To(BeEquivalentTo(4))
			w.demand = 0
			w.restart()
		}
		w.run(3 * time.Hour)
		w.Expect(w.Replicas).To(Equal(want), w.last.Waits)
		if want == 1 {
			w.Expect(w.Steps).To(BeZero())
		} else {
			w.Expect(w.last).To(And(HaveField("Concern", ScaleDownBlocked), HaveField("Waits", HaveSuffix(trySooner))))
		}
	}
}

func TestACordonedNodeIsNoRoom(t *testing.T) {
	for name, test := range map[string]struct {
		awake  int32
		demand float64
		want   []int32
	}{
		"its idleness hides no overload": {awake: 2, demand: 10, want: []int32{2, 3}},
		"no load is projected onto it":   {awake: 3, demand: 8, want: []int32{3}},
		"it is not left on its own":      {awake: 3, demand: 1, want: []int32{3, 2}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, cpuPolicy(30, 75), 4, test.awake)
			w.demand, w.hosts[0].cordoned = test.demand, true
			w.edit = obstacleOn("h0", "It is cordoned.")
			w.run(time.Hour)
			w.Expect(w.sizes).To(Equal(test.want))
		})
	}
}

func TestAFloorWithoutTheHostsForItSaysSo(t *testing.T) {
	for _, scaling := range []infrav1.Scaling{infrav1.ScalingPolicy, infrav1.ScalingAutoscaler} {
		for hosts := range int32(3) {
			w := newWorld(t, infrav1.PowerPoolSpec{Scaling: scaling, Schedules: []infrav1.Schedule{{Start: "0 0 * * *", End: "0 9 * * *", Replicas: 3}}}, int(hosts), hosts)
			w.step()
			w.Expect(w.last).To(And(HaveField("Concern", ScaleUpLimited), HaveField("Waits", HaveSuffix("the pool has no other usable host. Add one, or see the hosts' Claimable conditions."))))
		}
	}
	w := newWorld(t, cpuPolicy(30, 75), 0, 0)
	w.step()
	w.Expect(w.last.Waits).To(ContainSubstring("no usable host"))
}
