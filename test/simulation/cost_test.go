package simulation

import (
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

// mostWrites is the budget for one wake and sleep of one host, Events included.
const mostWrites = 25

func TestCycleStaysWithinItsWrites(t *testing.T) {
	for name, options := range map[string][]HostOption{"wakeOnLAN and ssh": nil, "a BMC and ssh": {Redfish, NoWakeOnLAN}} {
		t.Run(name, func(t *testing.T) {
			Run(t, Options{}, func(s *Site) {
				h := s.UsedHost(options...)
				time.Sleep(5 * time.Minute)
				before := s.Manager.Requests()
				s.Scale(1)
				s.WaitRunning(1)
				time.Sleep(20 * time.Second)
				s.Scale(0)
				s.WaitRunning(0)
				h.WaitAsleep()
				time.Sleep(20 * time.Second)

				writes, total := map[kube.Request]int{}, 0
				for request, n := range s.Manager.Requests() {
					if n -= before[request]; n > 0 && !slices.Contains([]string{"get", "list", "watch"}, request.Verb) {
						writes[request], total = n, total+n
					}
				}
				s.Expect(total).To(BeNumerically("<=", mostWrites), "%v", writes)
				t.Log(total, "writes:", writes)
			})
		})
	}
}
