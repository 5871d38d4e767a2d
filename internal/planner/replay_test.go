package planner

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

var weeks = flag.Uint64("weeks", 1, "how many synthetic weeks to replay")

const (
	week        = 7 * 24 * time.Hour
	replayHosts = 12
	// replayUpper is the upper threshold of every way of scaling, and replayOverhead what a Node uses itself.
	replayUpper    = 75
	replayOverhead = 0.03
	// replayLag is how old a reading is: metrics-server averages over a window, and scrapes at intervals.
	replayLag = 30 * time.Second
)

// moment is a sample of a trace. Its demand is in whole hosts.
type moment struct {
	demand float64
	outage bool
}

// syntheticWeek is a base of one host, a hump of about six from 06:00 to 22:00 (40% of that at
// the weekend), 5% noise, four sudden bursts a day, and two hours without metrics.
func syntheticWeek(r *rand.Rand) []moment {
	const perHour = int(time.Hour / SampleInterval)
	trace := make([]moment, week/SampleInterval)
	var noise, peak float64
	keep := math.Exp(-SampleInterval.Minutes() / 10)
	for i := range trace {
		if i%(24*perHour) == 0 {
			if peak = 6 * (0.85 + 0.3*r.Float64()); i/(24*perHour) >= 5 {
				peak *= 0.4
			}
		}
		hour := float64(i%(24*perHour)) / float64(perHour)
		hump := math.Pow(math.Sin(math.Pi*min(max(hour-6, 0), 16)/16), 2)
		noise = keep*noise + math.Sqrt(1-keep*keep)*0.05*r.NormFloat64()
		trace[i].demand = (1 + peak*hump) * (1 + noise)
	}
	for range 4 * 7 {
		start, length, height := r.IntN(len(trace)), (10+r.IntN(31))*perHour/60, 0.5+1.5*r.Float64()
		for i := start; i < min(start+length, len(trace)); i++ {
			trace[i].demand += height
		}
	}
	start := r.IntN(len(trace) - 2*perHour)
	for i := range 2 * perHour {
		trace[start+i].outage = true
	}
	return trace
}

// figures are of one week. The shares of its time are in percent.
type figures struct {
	hostHours, overloaded, aboveUpper float64
	cycles                            int
}

func (f *figures) add(powered int, use float64) {
	const share = 100 * float64(SampleInterval) / float64(week)
	f.hostHours += float64(powered) * SampleInterval.Hours()
	if use > 1 {
		f.overloaded += share
	}
	if use > replayUpper/100.0 {
		f.aboveUpper += share
	}
}

// foresee has at every moment the fewest hosts that stay under the upper threshold, and
// no fewer than least. Its hosts wake and sleep in no time, so nothing real can match it.
func foresee(trace []moment, least int) (f figures) {
	before := replayHosts
	for _, m := range trace {
		hosts := min(max(int(math.Ceil(m.demand/(replayUpper/100.0-replayOverhead))), least), replayHosts)
		f.add(hosts, m.demand/float64(hosts)+replayOverhead)
		f.cycles, before = f.cycles+max(hosts-before, 0), hosts
	}
	return f
}

// replay starts with every host awake, and counts a host while it wakes and stops.
func replay(t *testing.T, trace []moment, spec infrav1.PowerPoolSpec) (f figures) {
	w := newWorld(t, spec, replayHosts, replayHosts)
	w.overhead, w.lag = 10*replayOverhead, int(replayLag/SampleInterval)
	for i, h := range w.hosts {
		h.Wake = time.Duration(60+10*i) * time.Second
	}
	for _, m := range trace {
		w.demand, w.outage = 10*m.demand, m.outage
		w.step()
		powered := 0
		for _, h := range w.hosts {
			if h.claimed || w.now.Before(h.stopsAt) {
				powered++
			}
		}
		f.add(powered, w.use())
	}
	f.cycles = w.wakes
	return f
}

func TestReplayOfASyntheticWeek(t *testing.T) {
	tight := cpuPolicy(65, replayUpper)
	tight.Load.DownAfterSeconds, tight.Load.CooldownSeconds = new(int32(300)), new(int32(300))
	for seed := range *weeks {
		trace := syntheticWeek(rand.New(rand.NewPCG(seed, 12)))
		perfect := foresee(trace, 1)
		report := func(name string, f figures) figures {
			fmt.Fprintf(t.Output(), "week %d  %-18s %5.0f host-hours (%+6.1f%%)  %4d power cycles  overloaded %.2f%%  above %d%%: %.2f%%\n",
				seed, name, f.hostHours, 100*(f.hostHours/perfect.hostHours-1), f.cycles, f.overloaded, replayUpper, f.aboveUpper)
			return f
		}
		report("always on", foresee(trace, replayHosts))
		report("perfect foresight", perfect)
		report("30/75, 600 s", replay(t, trace, cpuPolicy(30, replayUpper)))
		got := report("65/75, 300 s", replay(t, trace, tight))

		t.Run(fmt.Sprint("week ", seed, " meets the target"), func(t *testing.T) {
			g := NewWithT(t)
			g.Expect(got.hostHours).To(BeNumerically("<=", 1.15*perfect.hostHours))
			g.Expect(got.overloaded).To(BeNumerically("<", 1))
		})
	}
}
