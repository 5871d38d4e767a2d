package scenarios

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

func TestConditionIsAnnouncedOnceAlthoughItsWriteConflicts(t *testing.T) {
	const name = "contested"
	for kind, becomeReady := range map[string]func(poolSite) client.Object{
		"PowerPool": func(s poolSite) client.Object {
			powerPool := s.addPowerPool(name, "MachineDeployment", infrav1.PowerPoolSpec{})
			s.Eventually(s.poolReady).WithArguments(name).Should(HavePrefix("False/"))
			s.AddPool(0)
			return powerPool
		},
		"PowerLimit": func(s poolSite) client.Object { return s.AddLimit(name, mostHosts(1)) },
	} {
		t.Run(kind, func(t *testing.T) {
			runPoolSite(t, func(s poolSite) {
				s.SleepingHost("a")
				object := becomeReady(s)
				// Someone else is first at every write, for a while.
				until := time.Now().Add(5 * time.Second)
				s.Manager.OnCall = append(s.Manager.OnCall, func(call kube.Call) {
					if call.Write && call.Name == name && time.Now().Before(until) {
						s.Change(object, func() { object.SetLabels(map[string]string{"edit": s.Store.Suffix()}) })
					}
				})
				time.Sleep(time.Minute)
				var ready []kube.Event
				s.Expect(s.EventsOf(name)).To(ContainElement(HaveField("Reason", clusterv1.ReadyReason), &ready))
				s.Expect(ready).To(HaveExactElements(HaveField("Time", BeTemporally(">=", until))))
			})
		})
	}
}
