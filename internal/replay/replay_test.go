package replay

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
)

func equalHosts(n int) (hosts []*Host) {
	for i := range n {
		hosts = append(hosts, &Host{Name: fmt.Sprintf("host-%03d", i), Amounts: cores(16), Watts: 100})
		hosts[i].Memory = 64 << 30
	}
	return hosts
}

func cores(n float64) Amounts { return Amounts{Size: placement.Size{CPU: int64(1000 * n)}} }

func replayed(t testing.TB, site Site, history ...Point) Result {
	t.Helper()
	result, err := Run(t.Context(), site, history, func(Span) {})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return result
}

func TestHostsGoWhenUnneededAndComeForPods(t *testing.T) {
	g := NewWithT(t)
	result := replayed(t, Site{Hosts: equalHosts(3)}, Point{}, Point{At: time.Hour, Demand: cores(24)}, Point{At: 2 * time.Hour})
	g.Expect(result.Timeline).To(Equal([]Change{{0, 3, 3}, {600, 3, 1}, {640, 1, 1}, {3600, 2, 1}, {3720, 2, 2}}))
	g.Expect(result.Asleep).To(ConsistOf(0., 2960., 6560.))
	g.Expect(result).To(And(HaveField("Known", 2*time.Hour), HaveField("Perfect", 3*3600.), HaveField("Overloaded", WakeTime), HaveField("Wakes", 1)))
}

func TestGapSavesNothingAndPutsNothingToSleep(t *testing.T) {
	result := replayed(t, Site{Hosts: equalHosts(2)}, Point{Demand: cores(24)}, Point{At: time.Hour, Gap: true}, Point{At: 9 * time.Hour, Demand: cores(24)}, Point{At: 10 * time.Hour})
	NewWithT(t).Expect(result).To(Equal(Result{Known: 2 * time.Hour, Asleep: []float64{0, 0}, Timeline: []Change{{0, 2, 2}}}))
}

func TestHostWithGPUsWakesForThemAlone(t *testing.T) {
	g := NewWithT(t)
	hosts := equalHosts(3)
	hosts[2].GPUs, hosts[2].Watts = 2, 300
	result := replayed(t, Site{Hosts: hosts[1:], AlwaysOn: hosts[:1]},
		Point{Demand: cores(2)}, Point{At: time.Hour, Demand: Amounts{Size: cores(2).Size, GPUs: 1}}, Point{At: 2 * time.Hour, Demand: cores(2)}, Point{At: 4 * time.Hour})
	g.Expect(result.Wakes).To(Equal(1))
	g.Expect(result.Asleep[0]).To(BeNumerically(">", 3.7*3600))
	g.Expect(result.Asleep[1]).To(BeNumerically("~", 2.6*3600, 0.1*3600))
}

func BenchmarkMonthOfAHundredHosts(b *testing.B) {
	var history []Point
	var noise float64
	r := rand.New(rand.NewPCG(1, 19))
	for minute := range 30*24*60 + 1 {
		noise = 0.9*noise + 0.02*r.NormFloat64()
		share := (0.1 + 0.6*math.Pow(math.Sin(math.Pi*float64(minute)/(24*60)), 2)) * (1 + noise)
		history = append(history, Point{At: time.Duration(minute) * time.Minute, Demand: cores(share * 1200)})
	}
	for b.Loop() {
		result := replayed(b, Site{Hosts: equalHosts(100)}, history...)
		var asleep float64
		for _, seconds := range result.Asleep {
			asleep += seconds
		}
		b.ReportMetric(asleep/result.Perfect, "of-perfect")
		b.ReportMetric(float64(result.Wakes), "wakes")
	}
}
