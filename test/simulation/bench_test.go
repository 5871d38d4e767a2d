package simulation

import (
	"fmt"
	"runtime/debug"
	"testing"
)

// cycle puts a pool's hosts to sleep, and wakes so many.
func cycle(s *Site, hosts int32) {
	s.Scale(0)
	s.WaitRunning(0)
	s.WaitFor("all hosts to be off", func() bool { return len(s.Powered()) == 0 })
	s.Scale(hosts)
	s.WaitRunning(int(hosts))
}

// BenchmarkCycle reports the time for one wake and sleep of one host, the product's share included.
func BenchmarkCycle(b *testing.B) {
	const hosts = 4
	// The heap is so small that the default would collect all the time.
	defer debug.SetGCPercent(debug.SetGCPercent(1000))
	for _, method := range []string{"wakeOnLAN and ssh", "redfish", "nodePod"} {
		b.Run(method, func(b *testing.B) {
			// Only a test can have a bubble.
			passed := testing.RunTests(func(string, string) (bool, error) { return true, nil }, []testing.InternalTest{{Name: "Cycles", F: func(t *testing.T) {
				Run(t, Options{ControlPlane: Hosted, FastPatches: true}, func(s *Site) {
					for i := range hosts {
						s.SleepingHost(fmt.Sprint("host-", i), methods[method]...)
					}
					s.AddPool(0)
					for range (b.N + hosts - 1) / hosts {
						cycle(s, hosts)
					}
				})
			}}})
			if !passed {
				b.Fail()
			}
			b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N), "ms/cycle")
		})
	}
}
