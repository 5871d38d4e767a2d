package integration

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

func TestPluginNamesANewCardAndALockAndEndsARepair(t *testing.T) {
	s := newSite(t)
	h := s.claimedHost()
	h.SetFaults(sim.Faults{OtherCard: true})
	s.Expect(s.adopt("--agent-image", agentImage).stderr).To(ContainSubstring("host %s has a new network card, %s on eth0", h.Name(), sim.NewMAC))

	h.SetFaults(sim.Faults{Inhibited: true})
	s.scale(0)
	s.Eventually(h.ready).Should(says("True/InUse", "backup", "Backup is running"))
	s.waitRunning(0)
	s.Expect(s.plugin("status")).To(ContainSubstring("Backup is running"))
	s.scale(1)
	s.waitRunning(1)
	h.SetFaults(sim.Faults{})

	s.plugin("wake", h.Name())
	s.kubectl("cordon", h.Name())
	s.Eventually(h.record).Should(HaveField("Node.Unschedulable", true))
	h.ShutDownByHand()
	s.Eventually(h.ready).Should(says("False/UnderRepair"))
	s.plugin("wake", h.Name())
	s.Eventually(h.ready).Should(says("True/Awake"))
	s.Expect(h.Stats()).To(And(HaveField("Boots", 2), HaveField("Shutdowns", 0)))
}
