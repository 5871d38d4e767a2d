package metrics

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

const (
	asleep = "powerhost_host_asleep_seconds_total"
	energy = "powerhost_host_energy_saved_joules_total"
	saving = "powerhost_host_power_saved_watts"
)

// addSleeper adds a host that has saved 90 declared watts since noon.
func (f *fixture) addSleeper() (*infrav1.PowerHost, *infrav1.PowerHostRecord) {
	host, record := f.addHost("a", "gpu", infrav1.StateAsleep)
	record.Spec.Savings = infrav1.Savings{Since: metav1.NewTime(noon), Watts: watts("90"), Source: infrav1.WattsDeclared}
	return host, record
}

func endSleep(record *infrav1.PowerHostRecord, after time.Duration) {
	record.Spec.Savings = record.Spec.Savings.At(noon.Add(after))
	record.Spec.Savings.Since = metav1.Time{}
}

func TestSavingsGrowWhileAHostSleepsWhateverItsPool(t *testing.T) {
	f := newFixture(t)
	f.addPool("gpu", 0)
	f.addPool("cpu", 0)
	host, record := f.addSleeper()
	record.Spec.Savings.AsleepSeconds, record.Spec.Savings.MeasuredJoules = 7, new(int64(500))
	f.Expect(f.scrape(energy)).To(Equal(series{"a/lab/Declared": 0, "a/lab/Measured": 500}))

	host.Labels["pool"] = "cpu"
	f.clock.SetTime(noon.Add(time.Minute + trail))
	f.Expect(f.scrape(asleep)).To(Equal(series{"a/lab": 67}))
	f.Expect(f.scrape(energy)).To(Equal(series{"a/lab/Declared": 5400, "a/lab/Measured": 500}))
	f.Expect(f.scrape(saving)).To(Equal(series{"a/lab/Declared": 90}))

	endSleep(record, time.Minute+trail)
	f.Expect(f.scrape(asleep)).To(Equal(series{"a/lab": 77}))
	f.Expect(f.scrape(saving)).To(Equal(series{"a/lab/Declared": 0}))
}

func TestSavingsThatAreUnknownAreAbsent(t *testing.T) {
	f := newFixture(t)
	_, record := f.addSleeper()
	record.Spec.Savings.Watts, record.Spec.Savings.Source = nil, ""
	f.add(&infrav1.PowerHost{ObjectMeta: named("unrecorded", nil)})
	f.clock.SetTime(noon.Add(time.Minute + trail))

	f.Expect(f.scrape(asleep)).To(Equal(series{"a/lab": 60}))
	f.Expect(f.scrape(energy)).To(BeEmpty())
	f.Expect(f.scrape(saving)).To(BeEmpty())
}

func TestCountersDoNotFallWhenTheCacheLearnsLateOfAWake(t *testing.T) {
	for name, test := range map[string]struct {
		late    time.Duration
		restart bool
	}{
		"a little late, and the manager restarts": {trail - time.Second, true},
		"very late": {time.Minute, false},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			_, record := f.addSleeper()
			f.clock.SetTime(noon.Add(time.Hour + test.late))
			seconds, joules := f.scrape(asleep)["a/lab"], f.scrape(energy)["a/lab/Declared"]

			endSleep(record, time.Hour)
			if test.restart {
				f.restart()
			}
			f.Expect(f.scrape(asleep)).To(Equal(series{"a/lab": max(seconds, 3600)}))
			f.Expect(f.scrape(energy)).To(Equal(series{"a/lab/Declared": max(joules, 3600*90)}))
		})
	}
}

func TestHostThatIsEnrolledAgainStartsAtZero(t *testing.T) {
	f := newFixture(t)
	_, record := f.addSleeper()
	f.clock.SetTime(noon.Add(time.Hour + trail))
	f.Expect(f.scrape(asleep)).To(Equal(series{"a/lab": 3600}))

	record.UID, record.Spec.Savings = "another", infrav1.Savings{}
	f.Expect(f.scrape(asleep)).To(Equal(series{"a/lab": 0}))
}
