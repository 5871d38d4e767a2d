package metrics

import (
	"errors"
	"os"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

type series = map[string]float64

func watts(text string) *resource.Quantity { return new(resource.MustParse(text)) }

func TestEveryMetricFollowsTheConventionsAndIsDocumented(t *testing.T) {
	f := newFixture(t)
	f.addFleet(2)
	families, err := f.registry.Gather()
	f.Expect(err).NotTo(HaveOccurred())
	f.Expect(families).To(HaveLen(len(stateMetrics) + len(f.all())))
	f.Expect(promlint.NewWithMetricFamilies(families).Lint()).To(BeEmpty())

	page, err := os.ReadFile("../../docs/monitoring.md")
	f.Expect(err).NotTo(HaveOccurred())
	for _, family := range families {
		f.Expect(string(page)).To(ContainSubstring("| `" + family.GetName() + "` |"))
	}
}

func TestHostsAreCountedOnceByPoolAndState(t *testing.T) {
	f := newFixture(t)
	f.addPool("gpu", 0)
	f.addPool("empty", 0)
	f.addHost("a", "gpu", infrav1.StateAsleep)
	f.addHost("b", "gpu", infrav1.StateAsleep)
	f.addHost("new", "gpu", "")
	f.addHost("stray", "none", infrav1.StateAwake)

	f.Expect(f.scrape("powerhost_hosts")).To(And(HaveLen(3*len(states)),
		HaveKeyWithValue("lab/gpu/Asleep", 2.0), HaveKeyWithValue("lab/gpu/Unknown", 1.0), HaveKeyWithValue("lab/gpu/Awake", 0.0),
		HaveKeyWithValue("lab/empty/Asleep", 0.0), HaveKeyWithValue("lab//Awake", 1.0)))
	f.Expect(f.scrape("powerhost_host_info")).To(HaveKeyWithValue("home/a/Auto/lab/a/gpu", 1.0))
	f.Expect(f.scrape("powerhost_host_state")).To(And(HaveLen(4), HaveKey("new/lab/Unknown")))
}

func TestCurrentSizeIsTheMachinesThatServe(t *testing.T) {
	f := newFixture(t)
	f.addPool("gpu", 2)
	f.addMachine("running", "gpu", "a")
	f.addMachine("waking", "gpu", "")
	f.addMachine("draining", "gpu", "b").DeletionTimestamp = new(metav1.NewTime(noon))
	f.addHost("stray", "none", infrav1.StateAwake)

	f.Expect(f.scrape("powerhost_pool_target_size")).To(Equal(series{"lab/gpu": 2}))
	f.Expect(f.scrape("powerhost_pool_current_size")).To(Equal(series{"lab/gpu": 1}))
}

func TestMachineSetWithTheNameOfAMachineDeploymentDoesNotFailTheScrape(t *testing.T) {
	f := newFixture(t)
	pool := f.addPool("gpu", 2)
	f.add(&clusterv1.MachineSet{ObjectMeta: named("gpu", nil), Spec: clusterv1.MachineSetSpec{Replicas: new(int32(1)), Template: pool.Spec.Template}})
	f.Expect(f.scrape("powerhost_pool_target_size")).To(Equal(series{"lab/gpu": 3}))
}

func TestConditionsAreOneOnlyWhileTrue(t *testing.T) {
	f := newFixture(t)
	host, _ := f.addHost("a", "gpu", infrav1.StateUnknown)
	host.Status.Conditions = []metav1.Condition{
		{Type: "Ready", Status: metav1.ConditionUnknown, Reason: "Observing"},
		{Type: "KubeletValid", Status: metav1.ConditionTrue, Reason: "KubeletValid"},
	}
	f.add(&infrav1.PowerPool{
		ObjectMeta: named("scaler", nil), Spec: infrav1.PowerPoolSpec{TargetRef: infrav1.TargetReference{Name: "gone"}},
		Status: infrav1.PowerPoolStatus{Conditions: []metav1.Condition{{Type: "Ready", Status: metav1.ConditionFalse, Reason: "TargetNotFound"}}},
	})

	f.Expect(f.scrape("powerhost_host_condition")).To(Equal(series{"Ready/a/lab/Observing": 0, "KubeletValid/a/lab/KubeletValid": 1}))
	f.Expect(f.scrape("powerhost_pool_condition")).To(Equal(series{"Ready/lab/gone/scaler/TargetNotFound": 0}))
}

func TestLimitReportsOnlyTheCeilingsThatItHas(t *testing.T) {
	f := newFixture(t)
	f.addFleet(0)
	f.add(&infrav1.PowerLimit{ObjectMeta: named("freeze", nil), Status: infrav1.PowerLimitStatus{AwakeHosts: 3}})

	f.Expect(f.scrape("powerhost_limit_condition")).To(Equal(series{"Met/ups/lab/Obstructed": 0}))
	f.Expect(f.scrape("powerhost_limit_awake_hosts")).To(Equal(series{"ups/lab": 1, "freeze/lab": 3}))
	f.Expect(f.scrape("powerhost_limit_max_awake_hosts")).To(Equal(series{"ups/lab": 0}))
	f.Expect(f.scrape("powerhost_limit_watts")).To(Equal(series{"ups/lab": 95}))
	f.Expect(f.scrape("powerhost_limit_max_watts")).To(Equal(series{"ups/lab": 1500}))
}

func TestPowerIsMeasuredOrDeclaredOrAbsent(t *testing.T) {
	declared := infrav1.HostWatts{Idle: watts("95"), Asleep: watts("4.5")}
	for name, test := range map[string]struct {
		state    infrav1.HostState
		reading  *resource.Quantity
		declared infrav1.HostWatts
		want     series
	}{
		"a reading wins":   {infrav1.StateAwake, watts("212"), declared, series{"a/lab/Measured": 212}},
		"awake":            {infrav1.StateAwake, nil, declared, series{"a/lab/Declared": 95}},
		"asleep":           {infrav1.StateAsleep, nil, declared, series{"a/lab/Declared": 4.5}},
		"state unknown":    {infrav1.StateUnknown, nil, declared, series{}},
		"only idle given":  {infrav1.StateAsleep, nil, infrav1.HostWatts{Idle: watts("95")}, series{}},
		"nothing is known": {infrav1.StateAwake, nil, infrav1.HostWatts{}, series{}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			host, _ := f.addHost("a", "gpu", test.state)
			host.Status.Power.Watts, host.Spec.Watts = test.reading, test.declared
			f.Expect(f.scrape("powerhost_host_power_watts")).To(Equal(test.want))
		})
	}
}

func TestOnlyTheLeaderReportsState(t *testing.T) {
	f := newFixture(t)
	f.addFleet(2)
	f.elected = make(chan struct{})
	f.restart()
	f.Expect(f.scrape("powerhost_leader")).To(Equal(series{"": 0}))
	f.Expect(f.scrape("powerhost_hosts")).To(BeEmpty())
	f.Expect(f.scrape("powerhost_host_asleep_seconds_total")).To(BeEmpty())

	close(f.elected)
	f.Expect(f.scrape("powerhost_leader")).To(Equal(series{"": 1}))
	f.Expect(f.scrape("powerhost_host_asleep_seconds_total")).To(HaveLen(2))
}

func TestWhatTheWatchFilterLeavesOutIsNotReported(t *testing.T) {
	f := newFixture(t)
	others := map[string]string{clusterv1.WatchLabel: "other"}
	f.addPool("theirs", 1).Labels = others
	f.addPool("shared", 1).Labels = others
	f.add(&infrav1.PowerPool{ObjectMeta: named("theirs", others), Status: infrav1.PowerPoolStatus{Conditions: []metav1.Condition{{Type: "Ready"}}}})
	f.addHost("mine", "shared", infrav1.StateAwake)
	for _, pool := range []string{"theirs", "shared"} {
		host, _ := f.addHost("of-"+pool, pool, infrav1.StateAwake)
		host.Labels[clusterv1.WatchLabel] = "other"
	}

	f.Expect(f.scrape("powerhost_host_state")).To(Equal(series{"mine/lab/Awake": 1}))
	f.Expect(f.scrape("powerhost_hosts")).To(And(HaveLen(len(states)), HaveKeyWithValue("lab/shared/Awake", 1.0)))
	f.Expect(f.scrape("powerhost_pool_target_size")).To(Equal(series{"lab/shared": 1}))
	f.Expect(f.scrape("powerhost_pool_condition")).To(BeEmpty())
}

func TestDeletedObjectsLeaveNoSeries(t *testing.T) {
	f := newFixture(t)
	empty, err := f.registry.Gather()
	f.Expect(err).NotTo(HaveOccurred())
	f.addFleet(2)
	f.Expect(f.scrape("powerhost_wake_duration_seconds")).NotTo(BeEmpty())

	f.Woke(client.ObjectKey{Namespace: "lab", Name: "host-0"}, time.Minute)
	f.cache.objects = nil
	f.Expect(f.registry.Gather()).To(HaveLen(len(empty)))
	f.Expect(f.totals.current).To(BeEmpty())
}

func TestCacheThatCannotBeReadFailsTheScrape(t *testing.T) {
	f := newFixture(t)
	f.cache.err = errors.New("not synced")
	_, err := f.registry.Gather()
	f.Expect(err).To(MatchError(ContainSubstring("not synced")))
}

func TestDurationsStartAtZeroAndGoToTheHostsPool(t *testing.T) {
	f := newFixture(t)
	f.addPool("gpu", 0)
	host, _ := f.addHost("a", "gpu", infrav1.StateAsleep)
	f.Expect(f.scrape("powerhost_wake_duration_seconds")).To(Equal(series{"lab/gpu count": 0, "lab/gpu sum": 0}))

	f.Woke(client.ObjectKeyFromObject(host), 41500*time.Millisecond)
	f.Slept(client.ObjectKeyFromObject(host), 12*time.Second)
	f.Expect(f.scrape("powerhost_wake_duration_seconds")).To(Equal(series{"lab/gpu count": 1, "lab/gpu sum": 41.5}))
	f.Expect(f.scrape("powerhost_sleep_duration_seconds")).To(Equal(series{"lab/gpu count": 1, "lab/gpu sum": 12}))

	for range 2 * timingsKept {
		f.Woke(client.ObjectKeyFromObject(host), time.Second)
	}
	f.Expect(f.timings.waiting).To(HaveLen(timingsKept), "a manager that nobody scrapes would grow for ever")
}

func TestOperationsStartAtZero(t *testing.T) {
	f := newFixture(t)
	before := f.scrape("powerhost_operations_total")
	f.Expect(before).To(And(HaveKey("ipmi/Wake/Failure"), HaveEach(0.0)))

	f.Ended(infrav1.MethodIPMI, power.OperationWake, false)
	f.Ended(infrav1.MethodSSH, power.OperationSleep, true)
	f.Took(infrav1.MethodIPMI, 2*time.Second)
	before["ipmi/Wake/Failure"], before["ssh/Sleep/Success"] = 1, 1
	f.Expect(f.scrape("powerhost_operations_total")).To(Equal(before))
	f.Expect(f.scrape("powerhost_operation_duration_seconds")).To(And(HaveKeyWithValue("ipmi sum", 2.0), HaveKeyWithValue("ssh count", 0.0)))
}

func BenchmarkScrapeOf1000Hosts(b *testing.B) {
	f := newFixture(b)
	f.addFleet(1000)
	registry := prometheus.NewRegistry()
	f.Expect(registry.Register(f.Collector)).To(Succeed())
	for b.Loop() {
		f.Expect(registry.Gather()).NotTo(BeEmpty())
	}
}
