package scenarios

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation"
)

func (s poolSite) freeze() *infrav1.PowerLimit {
	s.T.Helper()
	return s.AddLimit("release", infrav1.PowerLimitSpec{Sleep: infrav1.SleepForbidden})
}

func TestNothingIsClosedDrainedOrShutDownUntilAFreezeEnds(t *testing.T) {
	for name, test := range map[string]struct {
		cause func(poolSite, *simulation.Host)
		says  string
	}{
		"a scale-down":      {func(s poolSite, _ *simulation.Host) { s.Scale(0) }, "True/HandingOver"},
		"a deleted Machine": {func(s poolSite, h *simulation.Host) { s.Delete(s.machineOf(h)) }, "True/Frozen"},
		"AlwaysOff": {func(_ poolSite, h *simulation.Host) {
			h.Annotate(infrav1.OverrideAnnotation, string(infrav1.ModeAlwaysOff))
		}, "True/Frozen"},
		"a planner with nothing to run": {func(s poolSite, h *simulation.Host) {
			s.RunningHost("control", simulation.InPool("none"))
			withPowerPool(plainPolicy)(s, h)
		}, "True/Awake"},
	} {
		t.Run(name, func(t *testing.T) {
			runPoolSite(t, func(s poolSite) {
				h := s.fullPool(1)[0]
				app := s.AddApp("web", 1, "100m")
				s.Eventually(func() int { return len(s.Store.PodsOn(h.Name())) }).Should(Equal(1))
				pod := s.Store.PodsOn(h.Name())[0]
				freeze := s.freeze()
				s.Eventually(h.Node).WithTimeout(time.Second).Should(HaveField("Annotations", HaveKey(placement.ScaleDownDisabled)))
				test.cause(s, h)
				time.Sleep(time.Minute)
				s.RestartManager()
				s.Consistently(h.Marks).WithTimeout(2 * time.Hour).WithPolling(10 * time.Second).ShouldNot(ContainElement(BeElementOf("cordon", infrav1.UnclaimedTaint)))
				s.Expect(s.PodRuns(pod)).To(BeTrue())
				s.Expect(h.Ready()).To(simulation.Says(test.says))

				s.Delete(app)
				s.Delete(freeze)
				s.Eventually(h.Shutdowns).Should(Equal(1))
				s.Expect(h.Record().Node.Annotations).NotTo(HaveKey(placement.ScaleDownDisabled))
			})
		})
	}
}

func TestHostsWakeAndServeInAFreezeAndOnlyACeilingShedsThem(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		s.SleepingHost("a", simulation.Priority(1))
		s.SleepingHost("b")
		s.SleepingHost("unwanted", simulation.InPool("none"), simulation.Spec(func(spec *infrav1.PowerHostSpec) { spec.Maintenance.AfterSeconds = new(int32(600)) }))
		s.freeze()
		s.AddPool(2)
		s.WaitRunning(2)
		s.Scale(0)
		s.WaitRunning(0)
		time.Sleep(time.Hour)
		s.Scale(2)
		s.WaitRunning(2)
		s.Expect(s.boots()).To(Equal(2))

		s.AddLimit("heat", mostHosts(1))
		s.Eventually(s.Powered).Should(ConsistOf("a"))
	})
}

func TestFreezeCallsADrainOffAndItsTimeDoesNotCountAgainstThat(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		h := s.fullPool(1, func(machine *clusterv1.MachineSpec) { machine.Deletion.NodeDrainTimeoutSeconds = new(int32(300)) })[0]
		pod, _ := h.RunGuardedPod()
		s.Delete(s.machineOf(h))
		s.Eventually(h.Marks).Should(ContainElement("cordon"))
		freeze := s.freeze()
		s.Eventually(h.Marks).WithTimeout(2 * time.Second).Should(BeEmpty())
		time.Sleep(time.Hour)
		s.Expect(s.MachineReadiness()).To(ConsistOf(simulation.Says("False/Deleting", "PowerLimit release forbids sleep.")))

		s.Delete(freeze)
		s.Consistently(h.Shutdowns).WithTimeout(295 * time.Second).Should(BeZero())
		s.Expect(s.PodRuns(pod)).To(BeTrue())
		s.Eventually(h.Shutdowns).WithTimeout(time.Minute).Should(Equal(1))
	})
}

func TestResetWaitsForTheEndOfAFreeze(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		h := s.JoinedHost()
		freeze := s.freeze()
		s.Scale(0)
		s.WaitRunning(0)
		h.Annotate(infrav1.ResetAnnotation, "now")
		s.Consistently(h.Joined).WithTimeout(time.Hour).WithPolling(time.Minute).Should(BeTrue())
		s.Expect(h.Marks()).NotTo(ContainElement("cordon"))
		s.Delete(freeze)
		s.Eventually(h.Joined).Should(BeFalse())
	})
}

func TestMachineThatWouldRejoinARunningHostWaitsForTheEndOfAFreeze(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		h := s.JoinedHost()
		pod := h.RunPod("web", nil)
		freeze := s.freeze()
		s.Scale(0)
		s.WaitRunning(0)
		s.SetBootstrap("q7w2e9.r4t6y8u1i3o5p7a9", "join-otherwise")
		s.Scale(1)
		s.Eventually(s.MachineReadiness).Should(ConsistOf(simulation.Says("False/PowerLimited", "PowerLimit release forbids sleep.")))
		s.Consistently(h.Marks).WithTimeout(time.Hour).WithPolling(10 * time.Second).ShouldNot(ContainElement(BeElementOf("cordon", infrav1.UnclaimedTaint)))
		s.Expect(s.PodRuns(pod)).To(BeTrue())
		s.Delete(freeze)
		s.WaitRunning(1)
		s.Expect(h.Stats().Joins).To(Equal(2))
	})
}
