package limit

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func watts(n int64) *resource.Quantity { return resource.NewQuantity(n, resource.DecimalSI) }

func awakeHost(name string, peak int64) fleet.Host {
	return fleet.Host{
		PowerHost: &infrav1.PowerHost{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: infrav1.PowerHostSpec{ClusterName: "home", Watts: infrav1.HostWatts{Peak: watts(peak)}}},
		Record:    &infrav1.PowerHostRecord{Spec: infrav1.PowerHostRecordSpec{State: infrav1.StateAwake, ManagedSince: metav1.NewMicroTime(noon)}},
	}
}

func setOf(specs ...infrav1.PowerLimitSpec) Set {
	var objects []infrav1.PowerLimit
	for i, spec := range specs {
		spec.ClusterName = "home"
		objects = append(objects, infrav1.PowerLimit{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("limit-", i)}, Spec: spec})
	}
	return ReadAll(objects, noon)
}

func TestSheddingMeetsEveryCeilingKeepsItsChoiceAndLeavesNoRoomToWakeAShedHost(t *testing.T) {
	g := NewWithT(t)
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		var hosts []fleet.Host
		for i := range 1 + random.IntN(8) {
			host := awakeHost(fmt.Sprint("host-", i), 10+random.Int64N(400))
			host.Labels, host.Spec.Priority = map[string]string{"rack": fmt.Sprint(random.IntN(2))}, new(random.Int32N(3))
			hosts = append(hosts, host)
		}
		specs := []infrav1.PowerLimitSpec{{MaxWatts: watts(random.Int64N(1200))}, {MaxAwakeHosts: new(random.Int32N(5))}, {MaxWatts: watts(random.Int64N(600))}}
		for i := range specs {
			if specs[i].DrainTimeoutSeconds = random.Int32N(3); random.IntN(2) == 0 {
				specs[i].HostSelector = &metav1.LabelSelector{MatchLabels: hosts[0].Labels}
			}
		}
		limits := setOf(specs...)
		shed := limits.Shed(hosts, noon)
		// A note can pass to a more urgent limit, and so to each at most once.
		notes := shed
		for range limits {
			for _, host := range hosts {
				if by := notes[host.Name]; by != "" {
					host.Record.Spec.Shed = &infrav1.Shed{Limit: by}
				}
			}
			notes = limits.Shed(hosts, noon)
			g.Expect(slices.Sorted(maps.Keys(notes))).To(Equal(slices.Sorted(maps.Keys(shed))), "seed %d", seed)
		}
		for _, host := range hosts {
			g.Expect(notedBy(host)).To(Equal(notes[host.Name]), "seed %d", seed)
		}

		// They fall asleep in any order, and no other is chosen meanwhile.
		for _, i := range random.Perm(len(hosts)) {
			if record := &hosts[i].Record.Spec; record.Shed != nil {
				record.State, record.Shed = infrav1.StateAsleep, nil
				g.Expect(slices.Collect(maps.Keys(shed))).To(ContainElements(slices.Collect(maps.Keys(limits.Shed(hosts, noon)))), "seed %d", seed)
			}
		}
		for _, l := range limits {
			g.Expect(l.Report(hosts, noon).Reason).To(Equal(infrav1.MetReason), "seed %d", seed)
		}
		for _, host := range hosts {
			if shed[host.Name] != "" {
				g.Expect(limits.AgainstWake(host, hosts)).NotTo(BeNil(), "seed %d", seed)
				g.Expect(limits.Room(hosts).Against(host)).NotTo(BeNil(), "seed %d", seed)
			}
		}
	}
}

func TestHostGoesUnderATimeoutOnlyIfThatLimitNeedsIt(t *testing.T) {
	small, big := awakeHost("small", 100), awakeHost("big", 500)
	big.Spec.Priority = new(int32(1))
	limits := setOf(infrav1.PowerLimitSpec{MaxAwakeHosts: new(int32(0))}, infrav1.PowerLimitSpec{MaxWatts: watts(200), DrainTimeoutSeconds: 60})
	NewWithT(t).Expect(limits.Shed([]fleet.Host{small, big}, noon)).To(Equal(map[string]string{"small": "limit-0", "big": "limit-1"}))
}

func TestHostCountsAtItsPeakOrItsHighestDrawOrItsIdleWattsAndNeverAtZero(t *testing.T) {
	g, host := NewWithT(t), awakeHost("a", 400)
	counted := func() int64 {
		return setOf(infrav1.PowerLimitSpec{MaxWatts: watts(1000)})[0].Report([]fleet.Host{host}, noon).Awake.Milliwatts / 1000
	}
	host.Spec.Watts.Idle = watts(50)
	host.Record.Spec.Draw = infrav1.Draw{Peak: &infrav1.WattsReading{Watts: *watts(300)}, Awake: []infrav1.WattsReading{{Watts: *watts(70)}, {Watts: *watts(60)}}}
	g.Expect(counted()).To(BeEquivalentTo(400))
	host.Spec.Watts.Peak = nil
	g.Expect(counted()).To(BeEquivalentTo(300))
	host.Record.Spec.Draw.Peak = nil
	g.Expect(counted()).To(BeEquivalentTo(70))
	host.Record.Spec.Draw.Awake = nil
	g.Expect(counted()).To(BeEquivalentTo(50))
	host.Spec.Watts.Idle = nil
	g.Expect(counted()).To(BeEquivalentTo(1000))
}

func TestLimitHoldsOnlyWhileAllItsTriggersDo(t *testing.T) {
	raised := `{"ups":{"raised":true}}`
	ups, open := &infrav1.UPS{Name: "ups"}, []infrav1.Window{{Start: "0 9 * * *", End: "0 17 * * *"}}
	for name, test := range map[string]struct {
		when          infrav1.LimitTriggers
		signals, says string
		holds         bool
	}{
		"none":                   {holds: true, says: "until it is deleted"},
		"both":                   {when: infrav1.LimitTriggers{UPS: ups, Windows: open}, signals: raised, holds: true, says: "open until Tue 17:00 UTC. UPS ups is on battery."},
		"one of two":             {when: infrav1.LimitTriggers{UPS: ups, Windows: []infrav1.Window{{Start: "0 22 * * *", End: "0 6 * * *"}}}, signals: raised, says: "opens Tue 22:00"},
		"an end that has come":   {when: infrav1.LimitTriggers{UPS: ups, Until: metav1.NewTime(noon)}, signals: raised, says: "ended at"},
		"a signal never read":    {when: infrav1.LimitTriggers{UPS: ups}, says: "not been read"},
		"a spoilt annotation":    {when: infrav1.LimitTriggers{UPS: ups}, signals: `{"ups":{"raised":true},"prometheus":3}`, says: "not been read"},
		"a day that never comes": {when: infrav1.LimitTriggers{Windows: []infrav1.Window{{Start: "0 0 31 2 *", End: "0 6 * * *"}}}, says: "can be read"},
	} {
		object := &infrav1.PowerLimit{Spec: infrav1.PowerLimitSpec{When: test.when}}
		object.Annotations = map[string]string{infrav1.SignalsAnnotation: test.signals}
		NewWithT(t).Expect(Read(object, noon)).To(And(HaveField("Holds", test.holds), HaveField("Why", ContainSubstring(test.says))), name)
	}
}

func TestReleaseTakesLongerWhileASignalKeepsReturningAndRecovers(t *testing.T) {
	var signal Signal
	var waits []time.Duration
	now := noon
	for _, calm := range []time.Duration{0, time.Minute, time.Minute, time.Minute, time.Minute, 2 * time.Hour} {
		now = now.Add(calm)
		signal = signal.Follow(true, 5*time.Minute, now).Follow(false, 5*time.Minute, now)
		waits, now = append(waits, signal.Release.Sub(now)/time.Minute), signal.Release
	}
	NewWithT(t).Expect(waits).To(Equal([]time.Duration{5, 10, 20, 40, 40, 5}))
}
