package scenarios

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	. "github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/hardware"
)

func TestWhileTheClusterIsUnreachableWakesGoOutAndNothingSleeps(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		idle := s.RunningHost("idle", InPool("none"))
		h := s.SleepingHost("a")
		s.AddPool(0)
		s.Eventually(h.Ready).Should(Says("True/Asleep"))

		s.CutOff()
		s.Eventually(h.Ready).Should(Says("False/ClusterUnreachable"))
		idle.Annotate(infrav1.OverrideAnnotation, "AlwaysOff")
		s.Scale(1)
		s.Eventually(h.State).Should(Equal(hardware.Up))
		s.Eventually(h.MachineName).ShouldNot(BeEmpty())
		s.Consistently(h.MachineName).WithTimeout(Patience).Should(Equal(h.MachineName()), "the wake's deadline did not stand still")
		s.Expect(idle.Shutdowns()).To(BeZero())
		s.Expect(s.PowerMachines()).To(ConsistOf(HaveField("Spec.ProviderID", BeEmpty())))

		s.Reconnect()
		s.WaitRunning(1)
		s.Expect(h.Record().Failure).To(BeNil())
		idle.WaitAsleep()
	})
}

// The cache looks well until the health probe has failed, and the time for this wake runs out before that.
func TestWakeInTheFirstSecondsOfAnOutageGoesOutAndIsNoFailure(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.UsedHost()
		s.Eventually(h.Ready).Should(Says("True/Asleep"))
		h.Edit(func(h *infrav1.PowerHost) { h.Spec.Timeouts.WakeSeconds = 2 })

		s.CutOff()
		h.Annotate(infrav1.OverrideAnnotation, "AlwaysOn")
		s.Eventually(h.State).WithTimeout(time.Minute).Should(Equal(hardware.Up))
		s.Eventually(h.Ready).Should(Says("False/ClusterUnreachable"))
		s.Expect(h.Record().Failure).To(BeNil())
		s.Expect(s.Events(h.Name())).NotTo(ContainElement(infrav1.WakeTimedOutReason))
	})
}
