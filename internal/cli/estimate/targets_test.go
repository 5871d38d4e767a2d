package estimate

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

var (
	traces = flag.String("traces", "", "a folder of CSV files of seconds,demand")
	days   = flag.Int("days", 3, "how many days each made-up trace has")
)

func expectTargetsMet(t *testing.T, name, trace string) {
	t.Helper()
	e := estimated(t, trace, "--trace", "-", "--hosts", "12")
	fmt.Fprintf(t.Output(), "%-24s saved %4.1f%% of host-hours, which is %3.0f%% of the perfect saving; overloaded %.2f%%; %.2f cycles for each host and day\n",
		name, 100*e.AsleepShare, 100*e.AsleepShare/e.PerfectShare, 100*e.OverloadedShare, e.CyclesPerHostAndDay)
	g := NewWithT(t)
	g.Expect(e.AsleepShare).To(BeNumerically(">=", 0.85*e.PerfectShare))
	g.Expect(e.OverloadedShare).To(BeNumerically("<", 0.01))
	g.Expect(e.CyclesPerHostAndDay).To(BeNumerically("<=", 1.5))
}

func TestReplayOfRealTraces(t *testing.T) {
	if *traces == "" {
		t.Skip("No folder is named by -traces.")
	}
	files, err := filepath.Glob(filepath.Join(*traces, "*.csv"))
	NewWithT(t).Expect(files, err).NotTo(BeEmpty())
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			trace, err := os.ReadFile(file)
			NewWithT(t).Expect(err).NotTo(HaveOccurred())
			expectTargetsMet(t, filepath.Base(file), string(trace))
		})
	}
}

// madeUp has a row for each minute.
func madeUp(demand func(minute int) float64) string {
	var trace strings.Builder
	trace.WriteString("seconds,demand\n")
	for minute := range *days*24*60 + 1 {
		fmt.Fprintf(&trace, "%d,%f\n", 60*minute, min(max(demand(minute), 0), 1))
	}
	return trace.String()
}

// jobs returns the demand of those that arrive so often, at random, and last so long on average.
func jobs(r *rand.Rand, perHour func(hour float64) float64, minutes, size float64) func(int) float64 {
	ends, running := map[int]float64{}, 0.0
	return func(minute int) float64 {
		if r.Float64() < perHour(math.Mod(float64(minute)/60, 24))/60 {
			taken := size * (0.5 + r.Float64())
			running += taken
			ends[minute+1+int(minutes*r.ExpFloat64())] += taken
		}
		running -= ends[minute]
		return running
	}
}

func TestReplayOfMadeUpTraces(t *testing.T) {
	daytime := func(hour float64) float64 { return math.Pow(math.Sin(math.Pi*min(max(hour-6, 0), 16)/16), 2) }
	for name, demand := range map[string]func(*rand.Rand) func(int) float64{
		"a service by day": func(r *rand.Rand) func(int) float64 {
			var noise float64
			return func(minute int) float64 {
				noise = 0.9*noise + 0.02*r.NormFloat64()
				return (0.1 + 0.6*daytime(math.Mod(float64(minute)/60, 24))) * (1 + noise)
			}
		},
		"builds by day": func(r *rand.Rand) func(int) float64 {
			return jobs(r, func(hour float64) float64 { return 30 * daytime(hour) }, 15, 0.03)
		},
		"long jobs at any time": func(r *rand.Rand) func(int) float64 { return jobs(r, func(float64) float64 { return 0.4 }, 300, 0.15) },
		"a nightly batch": func(*rand.Rand) func(int) float64 {
			return func(minute int) float64 { return map[bool]float64{true: 0.9, false: 0.05}[minute/60%24 == 2] }
		},
	} {
		t.Run(name, func(t *testing.T) {
			expectTargetsMet(t, name, madeUp(demand(rand.New(rand.NewPCG(1, 12)))))
		})
	}
}
