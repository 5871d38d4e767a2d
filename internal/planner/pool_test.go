package planner

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/sets"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/load"
)

func TestItGrowsByWhatTheLoadCallsForAndCountsWakingHosts(t *testing.T) {
	for name, test := range map[string]struct {
		demand float64
		edit   func(*world)
		want   []int32
	}{
		"a little over":        {demand: 21, want: []int32{4, 5}},
		"well over":            {demand: 36, want: []int32{4, 8}},
		"exactly at the limit": {demand: 20, want: []int32{4}},
		"a large spare":        {demand: 36, edit: func(w *world) { w.hosts[4].CPU, w.hosts[4].pull = 40, 40 }, want: []int32{4, 5}},
		"maxReplicas":          {demand: 36, edit: func(w *world) { w.Spec.MaxReplicas = new(int32(6)) }, want: []int32{4, 6}},
		"saturated":            {demand: 200, edit: func(w *world) { w.Spec = cpuPolicy(30, 90) }, want: []int32{4, 8, 12}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, cpuPolicy(30, 50), 12, 4)
			if w.demand = test.demand; test.edit != nil {
				test.edit(w)
			}
			for _, h := range w.hosts {
				h.Wake = 5 * time.Minute
			}
			w.run(time.Minute)
			w.Expect(w.sizes).To(HaveLen(1))
			w.run(9 * time.Minute)
			w.Expect(w.sizes).To(Equal(test.want))
		})
	}
}

func TestOneSampleDecides(t *testing.T) {
	byNode := func(problem string, values ...float64) load.Reading {
		reading := load.Reading{ByNode: map[string]float64{}, Problem: problem}
		for i, value := range values {
			reading.ByNode[[]string{"h0", "h1", "h2"}[i]] = value
		}
		return reading
	}
	low := byNode("", 10, 5, 20)
	for name, test := range map[string]struct {
		cpu, query load.Reading
		edit       func(*world)
		replicas   int32
		says, mark string
	}{
		"the least loaded goes":   {cpu: low, query: low, replicas: 2, says: "host h1", mark: "h1"},
		"any signal wakes":        {cpu: low, query: byNode("", 80, 80, 80), replicas: 4, says: "query 2 is 80, above 75"},
		"all must be below":       {cpu: low, query: byNode("", 40, 40, 40), replicas: 3, says: "query 2 is not below 30"},
		"one signal is missing":   {cpu: low, query: byNode("NaN."), replicas: 3, says: "without metrics. query 2: NaN."},
		"the other still wakes":   {cpu: byNode("", 80, 80, 80), query: byNode("NaN."), replicas: 4},
		"a Node is not measured":  {cpu: low, query: byNode("", 1, 1), replicas: 3, says: "Not every Node"},
		"a new Node is room":      {cpu: byNode("New.", 80, 80), query: low, replicas: 3, says: "on their way"},
		"but not room enough":     {cpu: byNode("New.", 100, 100), query: low, replicas: 4},
		"a pool-wide value leaps": {cpu: low, query: load.Reading{Pool: new(7500.0)}, replicas: 7},
		"a hot Node, by Max":      {cpu: byNode("", 1, 1, 90), query: low, edit: func(w *world) { w.Spec.Load.Aggregate = infrav1.AggregateMax }, replicas: 4},
		"a hot Node, by Median":   {cpu: byNode("", 1, 2, 99), query: low, edit: func(w *world) { w.Spec.Load.Aggregate = infrav1.AggregateMedian }, replicas: 2, mark: "h1"},
		"a dark host is no room": {cpu: byNode("", 80, 80), query: byNode("", 1, 1), replicas: 4,
			edit: func(w *world) { w.Sample.NotReady = sets.New("h2") }},
		"a dark host holds the pool": {cpu: byNode("", 1, 1), query: byNode("", 1, 1), replicas: 3, says: "h2 is not Ready",
			edit: func(w *world) { w.Sample.NotReady = sets.New("h2") }},
		"an old sample": {cpu: low, query: low, replicas: 3, says: "without metrics",
			edit: func(w *world) { w.now = w.now.Add(time.Minute) }},
		"a large host is needed": {cpu: byNode("", 21, 20, 22), query: low, replicas: 2, mark: "h0",
			edit: func(w *world) { w.hosts[1].CPU = 100 }},
		"no room for any": {cpu: byNode("", 55, 55, 55), query: low, replicas: 3, says: "cpu would not stay under 75%",
			edit: func(w *world) { w.Spec.Load.Signals[0].Resource.DownBelowPercent = 60 }},
		"a blocked host is passed over": {cpu: low, query: low, replicas: 2, mark: "h0",
			edit: func(w *world) { w.edit = func(p *Placement) { p.Nodes["h1"] = Tenancy{Obstacle: "A budget."} } }},
		"pods cannot be listed": {cpu: low, query: low, replicas: 3, says: "Forbidden.",
			edit: func(w *world) { w.edit = func(p *Placement) { p.Problem = "Forbidden." } }},
		"a rollout": {cpu: low, query: low, edit: func(w *world) { w.Hold = "Rolling." }, replicas: 3, says: "Rolling."},
		"the others are still waking": {cpu: low, query: low, replicas: 3, says: "minAwakeHosts",
			edit: func(w *world) { w.Cluster = Cluster{MinAwakeHosts: 4, OthersReplicas: 5, OthersAwake: 1} }},
		"a second mark comes off first": {cpu: low, query: low, replicas: 2, mark: "h1",
			edit: func(w *world) { w.hosts[1].marked, w.hosts[2].marked = true, true; w.readPods() }},
		"advice marks nothing": {cpu: low, query: low, edit: func(w *world) { w.Spec.Action = infrav1.PolicyRecommend }, replicas: 2, says: "host h1"},
	} {
		t.Run(name, func(t *testing.T) {
			spec := cpuPolicy(30, 75)
			spec.Load.Signals = append(spec.Load.Signals, querySignal("30", "75"))
			spec.Load.UpAfterSeconds, spec.Load.DownAfterSeconds, spec.Load.CooldownSeconds = new(int32), new(int32), new(int32)
			w := newWorld(t, spec, 12, 3)
			if w.Sample = (&Sample{Time: w.now, Readings: []load.Reading{test.cpu, test.query}}); test.edit != nil {
				test.edit(w)
			}
			for w.decide() {
				w.Expect(w.Replicas).To(BeEquivalentTo(3), "the mark comes first")
			}
			w.Expect(w.last.Replicas).To(Equal(test.replicas))
			w.Expect(w.last.Because + w.last.Waits).To(ContainSubstring(test.says))
			w.Expect(w.last.Mark).To(Equal(test.mark))
		})
	}
}

func TestACooldownFollowsAnyChangeAndDelaysOnlyTheWayDown(t *testing.T) {
	spec := cpuPolicy(30, 75)
	spec.Load.DownAfterSeconds = new(int32(60))
	w := newWorld(t, spec, 6, 3)
	w.run(9 * time.Minute)
	w.Replicas = 4
	w.run(10 * time.Minute)
	w.Expect(w.last.Waits).To(Equal("Cooling down until 00:19:10 UTC."))
	w.Expect(w.podReads).To(BeZero())
	w.run(time.Minute)
	w.Expect(w.Replicas).To(BeEquivalentTo(3))
	w.demand = 25
	w.run(70 * time.Second)
	w.Expect(w.Replicas).To(BeEquivalentTo(4))
}

func TestAStepThatStrandsPodsIsUndoneAndNotRepeatedUntilTheirWorkloadShrinks(t *testing.T) {
	w := newWorld(t, cpuPolicy(30, 75), 3, 3)
	pods := 3
	w.edit = func(p *Placement) {
		p.Workloads["web"] = Workload{Pods: pods, Stranded: max(pods-len(p.Nodes), 0), Example: "apps/web-1"}
		p.Workloads["other"] = Workload{Pods: 9, Stranded: w.podReads}
	}
	w.run(10*time.Minute + 20*time.Second)
	w.Expect(w.Replicas).To(BeEquivalentTo(2))
	for range 3 {
		w.restart()
		w.run(2 * time.Hour)
	}
	w.Expect(w.sizes).To(Equal([]int32{3, 2, 3}))
	w.Expect(w.last.Waits).To(ContainSubstring("left pod apps/web-1 unschedulable"))

	pods = 1
	w.run(time.Hour)
	w.Expect(w.sizes).To(Equal([]int32{3, 2, 3, 2, 1}))
	w.Expect(w.Steps).To(BeZero())
}

func TestAStepThatOverloadsIsTriedAgainOnlyUnderLessLoad(t *testing.T) {
	spec := cpuPolicy(1, 2)
	spec.Load.Signals[0] = querySignal("2", "4")
	w := newWorld(t, spec, 3, 3)
	w.latency, w.demand = true, 18
	w.run(12 * time.Hour)
	w.Expect(w.sizes).To(Equal([]int32{3, 2, 3}))
	w.demand = 14
	w.run(time.Hour)
	w.Expect(w.sizes).To(Equal([]int32{3, 2, 3, 2}))
}

func TestOnlyAPoolThatCanComeBackGoesToZero(t *testing.T) {
	spec := cpuPolicy(30, 75)
	spec.MinReplicas = nil
	w := newWorld(t, spec, 3, 2)
	w.run(time.Hour)
	w.Expect(w.sizes).To(Equal([]int32{2, 1}))
	w.Expect(w.last.WakesFromZero).To(BeFalse())

	w.Spec.Load.Signals[0], w.latency = querySignal("1", "4"), true
	w.restart()
	w.run(time.Hour)
	w.Expect(w.Replicas).To(BeZero())
	w.demand = 1
	w.run(2 * time.Hour)
	w.Expect(w.sizes).To(Equal([]int32{2, 1, 0, 1}))
}

func TestMachinesBeyondTheHostsGoFirst(t *testing.T) {
	w := newWorld(t, cpuPolicy(30, 75), 2, 2)
	w.Replicas = 3
	w.run(11 * time.Minute)
	w.Expect(w.Replicas).To(BeEquivalentTo(2))
	w.Expect(w.names()).To(HaveLen(2))
}

func TestHostsAreReadyWhenAWindowOpensAndNotLongBefore(t *testing.T) {
	for _, scaling := range []infrav1.Scaling{infrav1.ScalingPolicy, infrav1.ScalingAutoscaler} {
		w := newWorld(t, infrav1.PowerPoolSpec{Scaling: scaling, Schedules: []infrav1.Schedule{{Start: "0 1 * * *", End: "0 2 * * *", Replicas: 3}}}, 4, 0)
		w.Cluster.WakeGap = 30 * time.Second
		w.hosts[2].Wake, w.hosts[3].Wake = 5*time.Minute, 20*time.Minute
		w.run(53 * time.Minute)
		w.Expect(w.Replicas).To(BeZero())
		w.Expect(w.last.Again).To(Equal(monday.Add(54*time.Minute - machineLatency)))
		w.run(3 * time.Minute)
		w.restart()
		w.run(4 * time.Minute)
		w.Expect(w.names()).To(HaveLen(3))
		w.Expect(w.last.Scheduled).To(BeEquivalentTo(3))
		w.run(59 * time.Minute)
		w.Expect(w.sizes).To(Equal([]int32{0, 3}))
		w.run(10 * time.Minute)
		w.Expect(w.last.Scheduled).To(BeZero())
		w.Expect(w.sizes).To(Equal(map[infrav1.Scaling][]int32{infrav1.ScalingPolicy: {0, 3, 2, 1, 0}, infrav1.ScalingAutoscaler: {0, 3}}[scaling]))
	}
}
