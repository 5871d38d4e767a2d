package scenarios

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
	. "github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/hardware"
)

// requestWake writes what "kubectl powerhost wake" does.
func requestWake(h *Host) {
	h.Edit(func(object *infrav1.PowerHost) {
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, infrav1.OverrideAnnotation, string(infrav1.ModeAlwaysOn))
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, infrav1.WakeRequestAnnotation, time.Now().Format(time.RFC3339Nano))
	})
}

func TestHostInUseStaysOnAgainstItsBMCAndForceOffAndCanServeAgain(t *testing.T) {
	for name, options := range map[string][]HostOption{"ssh": nil, "nodePod": {NoSSH, NodePod}} {
		t.Run(name, func(t *testing.T) {
			Run(t, Options{}, func(s *Site) {
				h := s.ClaimedHost(append(options, Redfish, mayBeForcedOff)...)
				node := h.Node().UID

				h.SetFaults(hardware.Faults{Inhibited: true})
				s.Scale(0)
				s.Eventually(h.Ready).Should(Says("True/InUse", "backup", "Backup is running"))
				s.WaitRunning(0)
				s.RestartManager()
				time.Sleep(15 * time.Minute)
				s.Expect(h.State()).To(Equal(hardware.Up))
				s.Scale(1)
				s.WaitRunning(1)
				s.Expect(h.Node().UID).To(Equal(node))

				h.SetFaults(hardware.Faults{LoggedIn: true})
				s.Scale(0)
				s.Eventually(h.Ready).Should(Says("True/InUse", "alice is logged in"))
				s.Expect(h.Stats()).To(And(HaveField("Boots", 1), HaveField("Shutdowns", 0)))
				h.SetFaults(hardware.Faults{})
				h.WaitAsleep()
				s.Expect(h.Record().Shutdown).To(And(HaveField("Method", BeEquivalentTo(name)), HaveField("Forced", false)))
			})
		})
	}
}

func TestHostWithAnotherCardStaysOnAsAProblem(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.ClaimedHost()
		h.SetFaults(hardware.Faults{OtherCard: true})

		s.Scale(0)
		s.Eventually(h.Ready).Should(Says("False/WakeNotArmed", sim.NewMAC))
		s.WaitRunning(0)
		h.StaysUp()
		h.Edit(func(object *infrav1.PowerHost) { object.Spec.Power.WakeOnLAN.MACAddress = sim.NewMAC })
		s.Eventually(h.Shutdowns).WithTimeout(time.Minute).Should(Equal(1))
		h.WaitAsleep()
	})
}

func TestHostThatIsShutDownUnderACordonIsWokenOnlyByAPerson(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.ClaimedHost()
		requestWake(h)
		for _, end := range []func(){func() { requestWake(h) }, func() { h.EditNode(func(node *corev1.Node) { node.Spec.Unschedulable = false }) }} {
			h.EditNode(func(node *corev1.Node) { node.Spec.Unschedulable = true })
			s.Eventually(h.Record).Should(HaveField("Node.Unschedulable", true))
			packets := h.Packets()
			h.ShutDownByHand()
			s.Eventually(h.Ready).Should(Says("False/UnderRepair", "kubectl uncordon "+h.Name()))
			s.Consistently(h.Packets).Should(Equal(packets))
			end()
			s.Eventually(h.Ready).WithTimeout(time.Minute).Should(Says("True/Awake"))
		}
		s.Expect(h.Boots()).To(Equal(3))
	})
}
