package integration

import (
	"crypto/ed25519"
	"encoding/pem"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

func TestBadCredentialsAreNamedAndClearOnceMended(t *testing.T) {
	s := newSite(t)
	h := s.claimedHost()
	s.Eventually(h.record).Should(HaveField("SSHHostKey", h.HostKey()))

	s.delete(&corev1.Secret{ObjectMeta: s.meta("ssh")})
	s.Eventually(h.ready).Should(says("False/SecretNotFound", "Secret ssh", "spec.power.ssh.credentialsRef"))
	s.setSecret("ssh", map[string]string{"password": password})
	s.Eventually(h.ready).Should(says("False/SecretInvalid", "username"))
	s.setSecret("ssh", map[string]string{"username": "root", "password": password + "-not"})
	s.Eventually(h.ready).Should(says("False/AuthenticationFailed", "ssh"))
	s.Expect(s.machineReadiness()).To(ConsistOf(says("True/Ready")), "the Machine's pods are none the worse")

	s.scale(0)
	s.Eventually(s.machineReadiness).Should(ConsistOf(says("False/Deleting", `turned down the login of Secret "ssh"`)))
	s.setSecret("ssh", map[string]string{"username": "root", "password": password + "\n"})
	h.waitAsleep()
	s.Eventually(h.ready).Should(says("True/Asleep"))
	s.Expect(h.Stats().FailedLogins).To(BeNumerically("<=", 6))
}

func TestChangedHostKeyIsRefusedUntilItIsPinned(t *testing.T) {
	s := newSite(t)
	h := s.claimedHost()
	s.Eventually(h.record).Should(HaveField("SSHHostKey", h.HostKey()))
	h.RotateHostKey()
	logins := h.Stats().Logins
	s.restartManager()

	s.scale(0)
	s.Eventually(h.state).Should(Equal(infrav1.StateStopping))
	s.Eventually(h.ready).Should(says("False/HostKeyMismatch", h.HostKey(), "spec.power.ssh.hostKey"))
	s.Expect(h.Stats()).To(And(HaveField("Logins", logins), HaveField("FailedLogins", 0)))

	h.edit(func(object *infrav1.PowerHost) { object.Spec.Power.SSH.HostKey = h.HostKey() })
	h.waitAsleep()
	s.waitRunning(0)
}

func TestSudoThatWantsAPasswordIsNamedAndTriedAgain(t *testing.T) {
	s := newSite(t)
	public, private, err := ed25519.GenerateKey(nil)
	s.Expect(err).NotTo(HaveOccurred())
	authorized, err := ssh.NewPublicKey(public)
	s.Expect(err).NotTo(HaveOccurred())
	block, err := ssh.MarshalPrivateKey(private, "")
	s.Expect(err).NotTo(HaveOccurred())
	s.setSecret("ssh", map[string]string{"username": "ops", "ssh-privatekey": strings.ReplaceAll(string(pem.EncodeToMemory(block)), "\n", "\r\n")})
	h := s.claimedHost(hardware(func(o *sim.Options) { o.User, o.Password, o.AuthorizedKey = "ops", "", authorized }))
	h.SetFaults(sim.Faults{SudoNeedsPassword: true})

	s.scale(0)
	s.Eventually(h.ready).Should(says("False/SudoFailed", "password"))
	h.SetFaults(sim.Faults{})
	h.waitAsleep()
	s.Eventually(h.ready).Should(says("True/Asleep"))
}

func TestAddressOfAnotherMachineShutsNothingDown(t *testing.T) {
	s := newSite(t)
	bystander := s.newHost("bystander").boot()
	h := s.newHost("a")
	h.object.Spec.Address, h.object.Spec.Power.SSH.Port = bystander.Address(), port(bystander.SSHPort())
	h.boot().enrol().annotate(infrav1.OverrideAnnotation, "AlwaysOff")

	s.Eventually(h.ready).Should(says("False/WrongHost"))
	s.Expect(bystander.shutdowns() + h.shutdowns()).To(BeZero())
}

func TestSecureOnHostIsArmedAndWokenWithItsPassword(t *testing.T) {
	s := newSite(t)
	const secureOn = "c0:ff:ee:15:60:0d"
	h := s.sleepingHost("a",
		hardware(func(o *sim.Options) { o.SecureOn = []byte{0xc0, 0xff, 0xee, 0x15, 0x60, 0x0d} }),
		spec(func(s *infrav1.PowerHostSpec) { s.Power.WakeOnLAN.SecureOnRef.Name = "secure-on" }))
	s.addPool(1)
	// The Machine does not wait ten minutes for a packet that cannot be sent.
	s.Eventually(h.claimable).Should(says("False/Resting", "SecretNotFound"))
	s.Expect(h.ready()).To(says("False/SecretNotFound", "secure-on"))

	s.setSecret("secure-on", map[string]string{"password": secureOn + "\n"})
	s.Eventually(h.boots).WithTimeout(20 * time.Second).Should(Equal(1))
	s.waitRunning(1)
	h.SetFaults(sim.Faults{WakeDisarmsOnBoot: true})
	s.scale(0)
	s.waitRunning(0)
	s.scale(1)
	s.waitRunning(1)
	s.Expect(s.everythingSaid()).NotTo(ContainSubstring(secureOn))
}

func TestCardThatCouldNotBeArmedIsBlamedForTheFailedWake(t *testing.T) {
	s := newSite(t)
	h := s.claimedHost()
	h.SetFaults(sim.Faults{WakeDisarmsOnBoot: true, NoEthtool: true, DropOnShutdown: true})
	s.scale(0)
	s.waitRunning(0)
	h.waitAsleep()
	s.Eventually(s.events).WithArguments(h.Name()).Should(ContainElement("WakeNotArmed"))

	h.edit(func(h *infrav1.PowerHost) { h.Spec.Timeouts.WakeSeconds = 3 })
	s.scale(1)
	s.Eventually(h.ready).Should(says("False/WakeTimedOut", "ethtool"))
}

func TestEverySpellingOfAMACAddressWakesItsHost(t *testing.T) {
	s := newSite(t)
	for i, spell := range []func(hex string) string{
		func(hex string) string { return hex },
		strings.ToUpper,
		func(hex string) string { return hex[:4] + "." + hex[4:8] + "." + hex[8:] },
		func(hex string) string {
			return strings.ToUpper(strings.Join(regexp.MustCompile("..").FindAllString(hex, -1), "-"))
		},
	} {
		h := s.newHost(strconv.Itoa(i))
		// Without a broadcast address, it is worked out from the host's own.
		h.object.Spec.Power.WakeOnLAN.BroadcastAddress = ""
		h.object.Spec.Power.WakeOnLAN.MACAddress = spell(strings.ReplaceAll(h.MAC().String(), ":", ""))
		h.enrol()
	}
	s.addPool(4)
	s.waitRunning(4)
	s.Expect(s.powered()).To(HaveLen(4))
}
