package simulation

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/hardware"
)

func TestHostFaultsReachTheProvidersStatus(t *testing.T) {
	for reason, faults := range map[string]hardware.Faults{
		infrav1.InUseReason:            {Inhibited: true},
		infrav1.WakeNotArmedReason:     {OtherCard: true},
		infrav1.ShutdownFailedReason:   {RefuseShutdown: true},
		infrav1.ShutdownTimedOutReason: {IgnoreShutdown: true},
	} {
		for _, options := range [][]HostOption{nil, {NodePod, NoSSH}} {
			Run(t, Options{}, func(s *Site) {
				h := s.ClaimedHost(options...)
				h.SetFaults(faults)
				s.Scale(0)
				s.Eventually(h.Ready).Should(ContainSubstring("/" + reason + ":"))
				s.Expect(h.State()).To(Equal(hardware.Up))
				h.SetFaults(hardware.Faults{})
				h.WaitAsleep()
			})
		}
	}
}

func TestHungHostIsForcedOffByItsBMC(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.ClaimedHost(Redfish, Spec(func(spec *infrav1.PowerHostSpec) { spec.Power.ForceOff = infrav1.ForceOffAfterTimeout }))
		h.SetFaults(hardware.Faults{HangOnShutdown: true})
		s.Scale(0)
		h.WaitAsleep()
		s.Expect(h.Stats().PowerCuts).To(Equal(1))
	})
}

func TestWrongPasswordsAreTriedOnlyThreeTimes(t *testing.T) {
	Run(t, Options{Verbose: true}, func(s *Site) {
		h := s.NewHost("a", IPMI)
		h.BMC.Password = "another"
		h.Enrol()
		time.Sleep(time.Hour)
		s.Expect(h.Ready()).To(Says("False/AuthenticationFailed"))
		s.Expect(h.BMC.FailedLogins).To(Equal(3))
		s.Expect(s.Manager.Log()).To(ContainElement(ContainSubstring("turned down the login")))
	})
}

func TestStrangerAtTheAddressIsNotShutDown(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.UsedHost()
		stranger, err := h.LoseAddress(sim.Clone)
		s.Expect(err).NotTo(HaveOccurred())
		s.Scale(1)
		s.WaitRunning(1)
		s.Scale(0)
		s.Eventually(h.Ready).Should(Says("False/WrongHost"))
		s.Expect(stranger.State()).To(Equal(hardware.Up))
	})
}

func TestNodeComesBackWholeAndAPersonsCordonIsRemembered(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.ClaimedHost()
		h.EditNode(func(node *corev1.Node) { node.Labels["mine"] = "yes" })
		before := h.Node()
		cycle(s, 1)
		s.Expect(h.Node().UID).NotTo(Equal(before.UID))
		s.Expect(h.Node().Labels).To(HaveKey("mine"))
		s.Expect(h.Node().Spec).To(And(HaveField("Unschedulable", false), HaveField("PodCIDR", before.Spec.PodCIDR)))

		h.EditNode(func(node *corev1.Node) { node.Spec.Unschedulable = true })
		s.Scale(0)
		s.WaitRunning(0)
		s.Expect(h.Record().Node.Unschedulable).To(BeTrue())
		s.Eventually(h.Claimable).Should(Says("False/Cordoned"))
	})
}

func TestDeletingTheClusterSwitchesNothingOff(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.ClaimedHost()
		pod := h.RunPod("app", nil)
		cluster := &clusterv1.Cluster{ObjectMeta: s.Meta(ClusterName)}
		s.Delete(cluster)
		s.WaitGone(cluster)
		h.StaysUp()
		s.Expect(s.PodRuns(pod)).To(BeTrue())
		s.Expect(h.Marks()).To(BeEmpty())
	})
}

func TestManagerSparesItsOwnHost(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.ClaimedHost()
		s.ManagerOptions.BootID = h.BootID()
		s.RestartManager()
		s.Scale(0)
		s.WaitRunning(0)
		h.StaysUp()
	})
}
