package scenarios

import (
	"testing"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
	. "github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/hardware"
)

func TestHostWhoseAddressAnotherMachineTookIsWokenAndThatMachineIsLeftAlone(t *testing.T) {
	type way struct{ want, dismiss func(*Site, *Host) }
	byHand := way{
		want:    func(_ *Site, h *Host) { requestWake(h) },
		dismiss: func(_ *Site, h *Host) { h.Annotate(infrav1.OverrideAnnotation, "AlwaysOff") },
	}
	byMachine := way{
		want: func(s *Site, _ *Host) {
			s.Scale(1)
			s.WaitRunning(1)
		},
		dismiss: func(s *Site, _ *Host) { s.Scale(0) },
	}
	for name, c := range map[string]struct {
		way
		kinship sim.Kinship
		// refusal is how the condition says what stopped the shutdown.
		refusal string
	}{
		"by hand beside a stranger":      {byHand, sim.Stranger, "offered the host key"},
		"by hand beside a clone":         {byHand, sim.Clone, "boot ID"},
		"by a Machine beside a stranger": {byMachine, sim.Stranger, "offered the host key"},
		"by a Machine beside a clone":    {byMachine, sim.Clone, "boot ID"},
	} {
		t.Run(name, func(t *testing.T) {
			Run(t, Options{}, func(s *Site) {
				h := s.UsedHost()
				other, err := h.LoseAddress(c.kinship)
				s.Expect(err).NotTo(HaveOccurred())
				s.Eventually(h.Ready).Should(And(HavePrefix("False/"), ContainSubstring(h.Address())))
				s.Expect(h.State()).To(Equal(hardware.Off))
				s.Expect(s.Events(h.Name())).NotTo(ContainElement("NodeNotReady"), "a heartbeat from before the sleep passed for a kubelet that runs")

				c.want(s, h)
				s.Eventually(h.State).Should(Equal(hardware.Up))
				s.Eventually(h.NodeReady).Should(BeTrue())

				c.dismiss(s, h)
				s.Eventually(h.ReportedState).Should(Equal(infrav1.StateStopping))
				s.Eventually(h.Ready).Should(And(HavePrefix("False/"), ContainSubstring(h.Address()), ContainSubstring(c.refusal)))
				h.StaysUp()

				h.Edit(func(object *infrav1.PowerHost) { object.Spec.Address = h.CurrentAddress() })
				h.WaitAsleep()
				s.Expect(h.Stats()).To(And(HaveField("Boots", 2), HaveField("Shutdowns", 2)))
				s.Expect(other.State()).To(Equal(hardware.Up))
				s.Expect(other.Stats()).To(And(HaveField("Boots", 1), HaveField("Shutdowns", 0), HaveField("Arms", 0)))
				if c.kinship == sim.Stranger {
					s.Expect(other.Stats()).To(And(HaveField("Logins", 0), HaveField("FailedLogins", 0)), "a stranger was sent the credentials")
				}
			})
		})
	}
}
