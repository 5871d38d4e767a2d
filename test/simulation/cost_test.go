package simulation

import (
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

// These are the budgets for one wake and sleep of a host that takes its time for both.
const (
	// mostWrites includes Events.
	mostWrites = 25
	// mostPoolWrites are of a PowerPool's status, which all hosts that change together share.
	mostPoolWrites = 4
	// mostUncachedLooks release the Machine, begin the shutdown, give up the Node and end the claim.
	mostUncachedLooks = 4
)

func TestCycleStaysWithinItsRequests(t *testing.T) {
	for name, options := range map[string][]HostOption{"wakeOnLAN and ssh": nil, "a BMC and ssh": {Redfish, NoWakeOnLAN}} {
		t.Run(name, func(t *testing.T) {
			Run(t, Options{}, func(s *Site) {
				h := s.UsedHost(options...)
				s.Create(&infrav1.PowerPool{ObjectMeta: s.Meta(PoolName), Spec: infrav1.PowerPoolSpec{
					TargetRef: infrav1.TargetReference{Kind: infrav1.MachineDeploymentKind, Name: PoolName},
				}})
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
				ofPool, look := writes[kube.Request{Verb: "patch", Kind: "PowerPool"}], kube.Request{Verb: "get", Kind: "PowerHost"}
				s.Expect(total-ofPool).To(BeNumerically("<=", mostWrites), "%v", writes)
				s.Expect(ofPool).To(BeNumerically("<=", mostPoolWrites))
				s.Expect(s.Manager.Requests()[look] - before[look]).To(BeNumerically("<=", mostUncachedLooks))
				s.Expect(Get[infrav1.PowerPool](s, Namespace, PoolName).Status).To(And(HaveField("Replicas", HaveValue(BeZero())), HaveField("Hosts.Asleep", int32(1))))
				t.Log(total, "writes:", writes)
			})
		})
	}
}
