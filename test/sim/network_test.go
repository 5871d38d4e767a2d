package sim_test

import (
	"net"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

const readBootID = "cat /proc/sys/kernel/random/boot_id"

func TestHostBehindACutCableRunsItsPodsUnheardUntilItIsMended(t *testing.T) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "db"}, Spec: corev1.PodSpec{NodeName: "host-1"}}
	c := newCluster(t, pod)
	g, host := newHost(t, c.options())
	start(g, host)
	g.Eventually(host.Runs).WithArguments(pod).Should(BeTrue())

	host.SetFaults(sim.Faults{CableCut: true})
	g.Expect(c.CoreV1().Pods("default").Delete(t.Context(), pod.Name, metav1.DeleteOptions{})).To(Succeed())
	g.Expect(c.CoreV1().Nodes().Delete(t.Context(), "host-1", metav1.DeleteOptions{})).To(Succeed())
	c.ClearActions()
	conn, err := net.DialUDP("udp4", nil, &net.UDPAddr{IP: net.ParseIP(host.Address()), Port: host.WakePort()})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(conn.Write(magicPacket(host.MAC()))).Error().NotTo(HaveOccurred())
	g.Expect(conn.Close()).To(Succeed())
	g.Consistently(c.Actions, time.Second).Should(BeEmpty())
	g.Expect(run(host, "root", readBootID)).Error().To(HaveOccurred())
	g.Expect(host.Stats().MagicPackets).To(BeZero())
	g.Expect(host.KubeletRunning() && host.Runs(pod)).To(BeTrue())

	host.SetFaults(sim.Faults{})
	g.Eventually(host.Runs).WithArguments(pod).Should(BeFalse())
	g.Expect(run(host, "root", readBootID)).To(ContainSubstring(host.BootID()))
	_, err = c.node()
	g.Expect(err).To(MatchError(apierrors.IsNotFound, "IsNotFound"), "the kubelet registered twice")
}

func TestBMCSwitchesAHostBehindACutCable(t *testing.T) {
	c := newCluster(t)
	g, host := newHost(t, c.options())
	host.SetFaults(sim.Faults{CableCut: true})
	host.PowerOn()
	g.Eventually(host.State).Should(Equal(sim.Up))
	host.SoftOff()
	g.Eventually(host.State).Should(Equal(sim.Off))
	g.Expect(c.Actions()).To(BeEmpty())
}

func TestFirewalledHostTakesNoConnectionAndStillWakesAndReports(t *testing.T) {
	c := newCluster(t)
	g, host := newHost(t, c.options())
	host.SetFaults(sim.Faults{Firewalled: true})
	send(g, host, magicPacket(host.MAC()))
	g.Eventually(c.node).Should(beReady())
	g.Expect(run(host, "root", readBootID)).Error().To(HaveOccurred())

	host.SetFaults(sim.Faults{})
	g.Expect(run(host, "root", readBootID)).To(ContainSubstring(host.BootID()))
}

func TestAnotherMachineAnswersAtALostAddressAndTheHostWakesUnderANewOne(t *testing.T) {
	for name, kinship := range map[string]sim.Kinship{"stranger": sim.Stranger, "clone": sim.Clone} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			g, host := newHost(t, c.options())
			other, err := host.LoseAddress(kinship)
			g.Expect(err).NotTo(HaveOccurred())
			t.Cleanup(other.Close)
			g.Eventually(other.State).Should(Equal(sim.Up))

			send(g, host, magicPacket(host.MAC()))
			g.Eventually(c.node).Should(HaveField("Status.Addresses", ContainElement(HaveField("Address", host.CurrentAddress()))))
			g.Expect(host.CurrentAddress()).NotTo(Equal(host.Address()))
			if kinship == sim.Clone {
				g.Expect(run(host, "root", readBootID)).To(Equal(other.BootID() + "\n"))
			} else {
				g.Expect(run(host, "root", readBootID)).Error().To(MatchError(ContainSubstring("host key mismatch")))
			}
			g.Expect(host.LoseAddress(kinship)).Error().To(HaveOccurred())
		})
	}
}
