package planner

import (
	"slices"
	"strings"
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
		"the hungriest goes first": {cpu: low, query: low, replicas: 2, mark: "h2", edit: func(w *world) { w.hosts[2].Watts = 100 }},
		"but the lowest priority before it": {cpu: low, query: low, replicas: 2, mark: "h0",
			edit: func(w *world) { w.hosts[2].Watts, w.hosts[0].Priority = 100, -1 }},
		"a large host is needed": {cpu: byNode("", 21, 20, 22), query: low, replicas: 2, mark: "h0",
			edit: func(w *world) { w.hosts[1].CPU = 100 }},
		"no room for any": {cpu: byNode("", 55, 55, 55), query: low, replicas: 3, says: "cpu would not stay under 75%",
			edit: func(w *world) { w.Spec.Load.Signals[0].Resource.DownBelowPercent = 60 }},
		"a blocked host is passed over": {cpu: low, query: low, replicas: 2, mark: "h0",
			edit: func(w *world) { w.edit = obstacleOn("h1", "A budget.") }},
		"pods cannot be listed": {cpu: low, query: low, replicas: 3, says: "Forbidden.",
			edit: func(w *world) { w.edit = func(p *Placement) { p.Problem = "Forbidden." } }},
		"a rollout": {cpu: low, query: low, edit: func(w *world) { w.Hold = "Rolling." }, replicas: 3, says: "Rolling."},
		"the others are still waking": {cpu: low, query: low, replicas: 3, says: "minAwakeHosts",
			edit: func(w *world) {
				w.cluster.MinAwakeHosts, w.others = 4, append(slices.Repeat([]Member{{Stage: Waking}}, 4), Member{Stage: Serving})
			}},
		"a second mark comes off first": {cpu: low, query: low, replicas: 2, mark: "h1",
			edit: func(w *world) { w.hosts[1].marked, w.hosts[2].marked = true, true; w.readPods() }},
		"advice marks nothing": {cpu: low, query: low, edit: func(w *world) { w.Spec.Action = infrav1.PolicyRecommend }, replicas: 1, says: "hosts h0, h1"},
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
			w.Expect(strings.Join(w.last.Marks, ",")).To(Equal(test.mark))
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
		p.Workloads["web"] = Workload{Pods: pods, Stranded: max(pods+1-len(p.Rooms), 0), Example: "apps/web-1"}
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

func TestAnyPoolGoesToZeroAndASignalForTheWholePoolBringsItBack(t *testing.T) {
	spec := cpuPolicy(30, 75)
	spec.MinReplicas = nil
	w := newWorld(t, spec, 3, 2)
	w.run(time.Hour)
	w.Expect(w.sizes).To(Equal([]int32{2, 1, 0}))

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
		w.cluster.WakeGap = 30 * time.Second
		w.hosts[2].Wake, w.hosts[3].Wake = 5*time.Minute, 20*time.Minute
		w.run(53 * time.Minute)
		w.Expect(w.Replicas).To(BeZero())
		due := monday.Add(54*time.Minute - machineLatency)
		w.run(due.Sub(w.now) - 5*time.Second)
		w.Expect(w.Replicas).To(BeZero())
		w.Expect(w.again).To(Equal(due))
		w.run(monday.Add(56 * time.Minute).Sub(w.now))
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

func TestSignalWithoutALowerThresholdHoldsItsRecentPeak(t *testing.T) {
	w := newWorld(t, cpuPolicy(0, 75), 6, 6)
	w.demand = 28
	w.run(time.Hour)
	w.Expect(w.sizes).To(Equal([]int32{6, 5, 4}))
	w.demand = 5
	w.run(9 * time.Minute)
	w.Expect(w.last.Waits).To(ContainSubstring("at its recent peak"))
	w.run(10 * time.Minute)
	w.Expect(w.sizes).To(Equal([]int32{6, 5, 4, 3, 2, 1}))
}

func TestNotesOfAnEarlierReleaseOpenWhole(t *testing.T) {
	const stored = `{"last":{"from":3,"machine":"m","host":"h","node":"n","demands":{"cpu/1":2},"workloads":{"u":{"pods":2,"stranded":1}}},` +
		`"stranded":{"from":2,"host":"h","pod":"a/b","workload":"u","pods":2},"overloaded":{"from":2,"time":"2030-01-07T00:00:00Z","signal":"cpu/1","demand":3,"excused":true}}`
	steps, err := ParseSteps(map[string]string{infrav1.StepAnnotation: stored})
	g := NewWithT(t)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(steps.Annotation()).To(MatchJSON(stored))
}
