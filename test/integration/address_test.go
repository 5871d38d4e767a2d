package integration

import (
	"testing"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

func TestHostWhoseAddressAnotherMachineTookIsWokenAndThatMachineIsLeftAlone(t *testing.T) {
	t.Parallel()
	type way struct{ want, dismiss func(*host) }
	byHand := way{
		want:    func(h *host) { h.site.plugin("wake", h.Name()) },
		dismiss: func(h *host) { h.annotate(infrav1.OverrideAnnotation, "AlwaysOff") },
	}
	byMachine := way{
		want: func(h *host) {
			h.site.scale(1)
			h.site.waitRunning(1)
		},
		dismiss: func(h *host) { h.site.scale(0) },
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
			s := newSite(t)
			h := s.usedHost()
			other, err := h.LoseAddress(c.kinship)
			s.Expect(err).NotTo(HaveOccurred())
			s.atEnd(other.Close)
			s.Eventually(h.ready).Should(And(HavePrefix("False/"), ContainSubstring(h.Address())))
			s.Expect(h.State()).To(Equal(sim.Off))

			c.want(h)
			s.Eventually(h.State).Should(Equal(sim.Up))
			s.Eventually(h.nodeReady).Should(BeTrue())

			c.dismiss(h)
			s.Eventually(h.state).Should(Equal(infrav1.StateStopping))
			s.Eventually(h.ready).Should(And(HavePrefix("False/"), ContainSubstring(h.Address()), ContainSubstring(c.refusal)))
			h.staysUp()

			t.Log("With its new address in its spec, the host sleeps.")
			h.edit(func(object *infrav1.PowerHost) { object.Spec.Address = h.CurrentAddress() })
			h.waitAsleep()
			s.Expect(h.Stats()).To(And(HaveField("Boots", 2), HaveField("Shutdowns", 2)))
			s.Expect(other.State()).To(Equal(sim.Up))
			s.Expect(other.Stats()).To(And(HaveField("Boots", 1), HaveField("Shutdowns", 0), HaveField("Commands", Not(ContainElement(ContainSubstring("ethtool -s"))))))
			if c.kinship == sim.Stranger {
				s.Expect(other.Stats()).To(And(HaveField("Logins", 0), HaveField("FailedLogins", 0)), "a stranger was sent the credentials")
			}
		})
	}
}
