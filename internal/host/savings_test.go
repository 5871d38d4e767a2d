package host

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// asleepFor is an unclaimed host that went to sleep this long ago.
func asleepFor(since time.Duration) Snapshot {
	host := wakingFor(since)
	host.Claim, host.Stored.Claim, host.Stored.Stay = Unclaimed, nil, nil
	host.Stored.State, host.Stored.AsleepSince = infrav1.StateAsleep, ago(since)
	return host
}

// putToSleep is one that the provider shut down.
func putToSleep(since time.Duration) Snapshot {
	host := asleepFor(since)
	host.Stored.Shutdown = &infrav1.Shutdown{SentTime: ago(since)}
	return host
}

// serving is a host that has been awake for a Machine for an hour.
func serving() Snapshot {
	host, since := drained(), time.Hour
	host.Claim, host.Stored.Claim = Wanted, &infrav1.Claim{Stage: infrav1.ClaimProvisioned, Since: ago(since)}
	host.Stored.State, host.Stored.StateSince = infrav1.StateAwake, ago(since)
	return host
}

func watts(text string) *resource.Quantity {
	if text == "" {
		return nil
	}
	return new(resource.MustParse(text))
}

func readings(values ...string) []infrav1.WattsReading {
	var all []infrav1.WattsReading
	for _, value := range values {
		all = append(all, infrav1.WattsReading{Watts: *watts(value), Time: metav1.NewTime(ago(48 * time.Hour).Time)})
	}
	return all
}

func metered(host *Snapshot, reading float64, since time.Duration) {
	host.Methods.Meters, host.Calls.Watts = true, &reading
	host.Calls.Meter = power.Call{Started: ago(since).Time, Finished: ago(since).Time}
}

func TestSavingIsMeasuredWhereItCanBeAndAbsentWhereUnknown(t *testing.T) {
	for name, test := range map[string]struct {
		idle, asleep string
		draw         infrav1.Draw
		plug         bool
		want         float64
		source       infrav1.WattsSource
	}{
		"nothing":                   {},
		"only the idle draw":        {idle: "95"},
		"only a reading awake":      {draw: infrav1.Draw{Awake: readings("80")}},
		"declared":                  {idle: "95", asleep: "4.5", want: 90.5, source: infrav1.WattsDeclared},
		"measured over declared":    {idle: "95", asleep: "4", draw: infrav1.Draw{Awake: readings("300", "80", "120"), Asleep: &readings("10")[0]}, want: 70, source: infrav1.WattsMeasured},
		"half measured":             {asleep: "4", draw: infrav1.Draw{Awake: readings("80")}, want: 76, source: infrav1.WattsDeclared},
		"a BMC that shows zero":     {asleep: "8", draw: infrav1.Draw{Awake: readings("80"), Asleep: &readings("0")[0]}, want: 72, source: infrav1.WattsDeclared},
		"a plug that shows zero":    {asleep: "8", draw: infrav1.Draw{Awake: readings("80"), Asleep: &readings("0")[0]}, plug: true, want: 80, source: infrav1.WattsMeasured},
		"more asleep than declared": {idle: "5", draw: infrav1.Draw{Asleep: &readings("9")[0]}, want: 0, source: infrav1.WattsDeclared},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			host := putToSleep(time.Hour)
			host.Watts = infrav1.HostWatts{Idle: watts(test.idle), Asleep: watts(test.asleep)}
			host.Stored.Draw, host.Methods.Meters, host.Methods.Plug = test.draw, true, test.plug
			savings := Next(host, noon).Record.Savings.At(noon)
			g.Expect(savings.AsleepSeconds).To(BeEquivalentTo(3600))
			g.Expect(savings.Source).To(Equal(test.source))
			for source, total := range map[infrav1.WattsSource]*int64{infrav1.WattsMeasured: savings.MeasuredJoules, infrav1.WattsDeclared: savings.DeclaredJoules} {
				if source == test.source {
					g.Expect(total).To(HaveValue(BeEquivalentTo(3600 * test.want)))
				} else {
					g.Expect(total).To(BeNil())
				}
			}
		})
	}
}

func TestSavingsAreWrittenOnlyWhenASleepEndsOrItsWattsChange(t *testing.T) {
	g := NewWithT(t)
	host := putToSleep(time.Hour)
	host.Watts = infrav1.HostWatts{Idle: watts("100"), Asleep: watts("0")}
	host.Stored = Next(host, noon).Record
	g.Expect(Next(host, noon.Add(time.Hour)).Record.Savings).To(Equal(host.Stored.Savings))

	host.Watts.Idle = watts("10")
	host.Stored = Next(host, noon.Add(time.Hour)).Record
	host.Mode = infrav1.ModeAlwaysOn
	host.Stored = Next(host, noon.Add(2*time.Hour)).Record
	g.Expect(host.Stored.State).To(Equal(infrav1.StateWaking))

	savings := host.Stored.Savings.At(noon.Add(100 * time.Hour))
	g.Expect(savings.AsleepSeconds).To(BeEquivalentTo(3 * 3600))
	g.Expect(savings.DeclaredJoules).To(HaveValue(BeEquivalentTo(2*3600*100 + 3600*10)))
}

func TestOnlyASettledAndClearlyLowerReadingIsKept(t *testing.T) {
	g := NewWithT(t)
	host := serving()
	host.Stored.Draw.Awake = readings("1", "2", "3", "4", "5")
	read := func(reading float64, since time.Duration) []float64 {
		metered(&host, reading, since)
		host.Stored = Next(host, noon).Record
		var kept []float64
		for _, low := range host.Stored.Draw.Awake {
			kept = append(kept, low.Watts.AsApproximateFloat64())
		}
		return kept
	}
	g.Expect(read(6, time.Hour-30*time.Second)).To(HaveExactElements(1., 2., 3., 4., 5.), "the meter still averages the sleep in")
	g.Expect(read(6, 0)).To(HaveExactElements(1., 2., 3., 4., 5.), "no beat since")
	g.Expect(read(0, time.Minute)).To(HaveExactElements(1., 2., 3., 4., 5.), "it is not measuring")
	g.Expect(read(200, 50*time.Minute)).To(HaveExactElements(2., 3., 4., 5., 200.))
	g.Expect(read(300, 40*time.Minute)).To(HaveExactElements(2., 3., 4., 5., 200.))
	g.Expect(read(195, 30*time.Minute)).To(HaveExactElements(2., 3., 4., 5., 200.))
	g.Expect(read(80.52, 20*time.Minute)).To(HaveExactElements(2., 3., 4., 5., 80.5))
	g.Expect(host.Stored.Draw.Peak.Watts.AsApproximateFloat64()).To(Equal(300.), "the highest is kept beside them")

	host = asleepFor(time.Hour)
	host.Stored.Draw.Asleep = &readings("2")[0]
	for _, step := range [][2]float64{{9, 9}, {95, 9}, {0, 0}} {
		metered(&host, step[0], time.Minute)
		host.Stored = Next(host, noon).Record
		g.Expect(host.Stored.Draw.Asleep.Watts.AsApproximateFloat64()).To(Equal(step[1]))
	}
}
