package integration

import (
	"crypto/ed25519"
	"encoding/pem"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/webdevice"
)

// hostWithSudoAndSecureOn logs in with a key that an editor saved, and wakes only if it was armed with its password.
func (s *site) hostWithSudoAndSecureOn(secureOn string) *host {
	public, private, err := ed25519.GenerateKey(nil)
	s.Expect(err).NotTo(HaveOccurred())
	authorized, err := ssh.NewPublicKey(public)
	s.Expect(err).NotTo(HaveOccurred())
	block, err := ssh.MarshalPrivateKey(private, "")
	s.Expect(err).NotTo(HaveOccurred())
	octets, err := net.ParseMAC(secureOn)
	s.Expect(err).NotTo(HaveOccurred())
	s.setSecret("ops", map[string]string{"username": "ops", "ssh-privatekey": strings.ReplaceAll(string(pem.EncodeToMemory(block)), "\n", "\r\n")})
	s.setSecret("secure-on", map[string]string{"password": secureOn + "\n"})
	h := s.newHost("ssh", hardware(func(o *sim.Options) { o.User, o.Password, o.AuthorizedKey, o.SecureOn = "ops", "", authorized, octets }))
	h.object.Spec.Power.SSH.CredentialsRef.Name, h.object.Spec.Power.WakeOnLAN.SecureOnRef.Name = "ops", "secure-on"
	// Without a broadcast address, it is worked out from the host's own.
	h.object.Spec.Power.WakeOnLAN.BroadcastAddress = ""
	h.SetFaults(sim.Faults{WakeDisarmsOnBoot: true})
	return h
}

func TestBuiltManagerCyclesAHostWithEachDriver(t *testing.T) {
	const secureOn = "c0:ff:ee:15:60:0d"
	s := newSite(t)
	direct := s.hostWithSudoAndSecureOn(secureOn)
	relay := s.newHost("relay").boot()
	relayed := s.newHost("pod", only(infrav1.MethodWakeOnLAN), nodePod, relayedBy(map[string]string{corev1.LabelHostname: relay.Name()}))
	redfish, bmc := s.withRedfish("redfish", only())
	bmc.SetWatts(212.4)
	ipmi := s.newHost("ipmi", only(), keepNode)
	ipmi.addIPMI(ipmi.Host)
	rented := s.newHost("robot", only(infrav1.MethodSSH))
	robot := rented.addRobot(rented.Host)
	plugged := s.newHost("plug", only(infrav1.MethodSSH))
	plug := webdevice.NewShelly(plugged.Host)
	plugged.addWebDevice(plug)
	plugged.object.Spec.Power.HTTP.Watts.OffBelow = offBelow
	plug.SetRelay(true)
	scripted := s.newHost("job", only())
	scripted.addJob(s.jobWorker(&atomic.Int64{}))
	hosts := map[*host]struct{ wake, sleep infrav1.PowerMethod }{
		direct:   {infrav1.MethodWakeOnLAN, infrav1.MethodSSH},
		relayed:  {infrav1.MethodWakeOnLAN, infrav1.MethodNodePod},
		redfish:  {infrav1.MethodRedfish, infrav1.MethodRedfish},
		ipmi:     {infrav1.MethodIPMI, infrav1.MethodIPMI},
		rented:   {infrav1.MethodHetznerRobot, infrav1.MethodSSH},
		plugged:  {infrav1.MethodHTTP, infrav1.MethodSSH},
		scripted: {infrav1.MethodJob, infrav1.MethodJob},
	}
	const size = 7
	for h := range hosts {
		h.PressPowerButton()
	}
	for h := range hosts {
		s.Eventually(h.nodeReady).Should(BeTrue())
		h.enrol()
	}
	s.addPool(size)
	s.waitRunning(size)
	s.Eventually(redfish.status).Should(HaveField("Power.Watts", HaveValue(BeComparableTo(resource.MustParse("212")))))
	s.Eventually(plugged.status).Should(HaveField("Power.Watts", Not(BeNil())))

	s.scale(0)
	s.waitRunning(0)
	for h, by := range hosts {
		h.waitAsleep()
		s.Eventually(h.status).Should(HaveField("Power.SleepMethod", by.sleep), h.Name())
	}
	s.Eventually(redfish.node).Should(BeNil())
	s.Eventually(ipmi.marks).Should(ContainElement("Suspended"))
	s.Eventually(plug.Relay).Should(BeFalse())

	s.scale(size)
	s.waitRunning(size)
	for h, by := range hosts {
		s.Eventually(h.status).Should(HaveField("Power.WakeMethod", by.wake), h.Name())
		s.Expect(h.Stats()).To(And(HaveField("Boots", 2), HaveField("Shutdowns", 1)), h.Name())
	}
	s.Expect(bmc.Resets()).To(HaveExactElements(HaveField("Type", "GracefulShutdown"), HaveField("Type", "On")))
	s.Expect(bmc.OpenSessions()).To(BeZero())
	s.Expect(robot.OverLimit()).To(BeZero())
	s.Expect(robot.Resets()).To(BeEmpty())
	s.Expect(s.everythingSaid()).NotTo(ContainSubstring(secureOn))
}
