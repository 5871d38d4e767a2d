package integration

import (
	"testing"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

func TestHostInUseStaysOnAgainstItsBMCAndForceOffAndCanServeAgain(t *testing.T) {
	t.Parallel()
	for name, options := range map[string][]hostOption{"ssh": nil, "nodePod": {only(infrav1.MethodWakeOnLAN), nodePod}} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			h := s.newHost("a", append(options, shutdownSeconds(5), spec(func(s *infrav1.PowerHostSpec) { s.Power.ForceOff = infrav1.ForceOffAfterTimeout }))...)
			h.addRedfish(h.Host)
			h.enrol()
			s.addPool(1)
			s.waitRunning(1)
			node := h.node().UID

			h.SetFaults(sim.Faults{Inhibited: true})
			s.scale(0)
			s.Eventually(h.ready).Should(says("True/InUse", "backup", "Backup is running"))
			s.waitRunning(0)
			s.Expect(s.plugin("status")).To(ContainSubstring("Backup is running"))
			s.restartManager()
			h.staysUp()
			s.scale(1)
			s.waitRunning(1)
			s.Expect(h.node().UID).To(Equal(node))

			h.SetFaults(sim.Faults{LoggedIn: true})
			s.scale(0)
			s.Eventually(h.ready).Should(says("True/InUse", "alice is logged in"))
			s.Expect(h.Stats()).To(And(HaveField("Boots", 1), HaveField("Shutdowns", 0)))
			h.SetFaults(sim.Faults{})
			h.waitAsleep()
			s.Expect(h.record().Shutdown).To(And(HaveField("Method", BeEquivalentTo(name)), HaveField("Forced", false)))
		})
	}
}

func TestHostWithAnotherCardStaysOnAsAProblem(t *testing.T) {
	s := newSite(t)
	h := s.claimedHost()
	h.SetFaults(sim.Faults{OtherCard: true})
	s.Expect(s.adopt("--agent-image", agentImage).stderr).To(ContainSubstring("host %s has a new network card, %s on eth0", h.Name(), sim.NewMAC))

	s.scale(0)
	s.Eventually(h.ready).Should(says("False/WakeNotArmed", sim.NewMAC))
	s.waitRunning(0)
	h.staysUp()
	h.edit(func(object *infrav1.PowerHost) { object.Spec.Power.WakeOnLAN.MACAddress = sim.NewMAC })
	h.waitAsleep()
}

func TestHostThatIsShutDownUnderACordonIsWokenOnlyByAPerson(t *testing.T) {
	s := newSite(t)
	h := s.claimedHost()
	s.plugin("wake", h.Name())
	for _, end := range []func(){func() { s.plugin("wake", h.Name()) }, func() { s.kubectl("uncordon", h.Name()) }} {
		s.kubectl("cordon", h.Name())
		s.Eventually(h.record).Should(HaveField("Node.Unschedulable", true))
		packets := h.packets()
		h.ShutDownByHand()
		s.Eventually(h.ready).Should(says("False/UnderRepair", "kubectl uncordon "+h.Name()))
		s.Consistently(h.packets).Should(Equal(packets))
		end()
		s.Eventually(h.ready).Should(says("True/Awake"))
	}
	s.Expect(h.boots()).To(Equal(3))
}
