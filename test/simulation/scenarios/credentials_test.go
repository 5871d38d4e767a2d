package scenarios

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	. "github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/hardware"
)

func TestBadCredentialsAreNamedAndClearOnceMended(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.ClaimedHost()
		s.Eventually(h.Record).Should(HaveField("SSHHostKey", h.HostKey()))

		s.Delete(&corev1.Secret{ObjectMeta: s.Meta("ssh")})
		s.Eventually(h.Ready).Should(Says("False/SecretNotFound", "Secret ssh", "spec.power.ssh.credentialsRef"))
		s.SetSecret("ssh", map[string]string{"password": Password})
		s.Eventually(h.Ready).Should(Says("False/SecretInvalid", "username"))
		s.SetSecret("ssh", map[string]string{"username": "root", "password": Password + "-not"})
		s.Eventually(h.Ready).Should(Says("False/AuthenticationFailed", "ssh"))
		s.Expect(s.MachineReadiness()).To(ConsistOf(Says("True/Ready")), "the Machine's pods are none the worse")

		s.Scale(0)
		s.Eventually(s.MachineReadiness).Should(ConsistOf(Says("False/Deleting", `turned down the login of Secret "ssh"`)))
		s.SetSecret("ssh", map[string]string{"username": "root", "password": Password + "\n"})
		s.Eventually(h.Shutdowns).WithTimeout(time.Minute).Should(Equal(1))
		h.WaitAsleep()
		s.Eventually(h.Ready).Should(Says("True/Asleep"))
		s.Expect(h.Stats().FailedLogins).To(BeNumerically("<=", 2))
	})
}

func TestChangedHostKeyIsRefusedUntilItIsPinned(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.ClaimedHost()
		s.Eventually(h.Record).Should(HaveField("SSHHostKey", h.HostKey()))
		h.ChangeHostKey()
		logins := h.Stats().Logins
		s.RestartManager()

		s.Scale(0)
		s.Eventually(h.ReportedState).Should(Equal(infrav1.StateStopping))
		s.Eventually(h.Ready).Should(Says("False/HostKeyMismatch", h.HostKey(), "spec.power.ssh.hostKey"))
		s.Expect(h.Stats()).To(And(HaveField("Logins", logins), HaveField("FailedLogins", 0)))

		h.Edit(func(object *infrav1.PowerHost) { object.Spec.Power.SSH.HostKey = h.HostKey() })
		s.Eventually(h.Shutdowns).WithTimeout(time.Minute).Should(Equal(1))
		h.WaitAsleep()
		s.WaitRunning(0)
	})
}

func TestSudoThatWantsAPasswordIsNamedAndTriedAgain(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.ClaimedHost()
		h.SetFaults(hardware.Faults{SudoNeedsPassword: true})

		s.Scale(0)
		s.Eventually(h.Ready).Should(Says("False/SudoFailed", "password"))
		h.SetFaults(hardware.Faults{})
		h.WaitAsleep()
		s.Eventually(h.Ready).Should(Says("True/Asleep"))
	})
}

func TestAddressOfAnotherMachineShutsNothingDown(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		bystander := s.NewHost("bystander").Boot()
		h := s.NewHost("a")
		h.Object.Spec.Address = bystander.Address()
		h.Boot().Enrol().Annotate(infrav1.OverrideAnnotation, "AlwaysOff")

		s.Eventually(h.Ready).Should(Says("False/WrongHost"))
		h.StaysUp()
		s.Expect(bystander.Shutdowns() + h.Shutdowns()).To(BeZero())
	})
}

func TestSecureOnHostIsArmedAndWokenWithItsPassword(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		const secureOn = "c0:ff:ee:15:60:0d"
		h := s.SleepingHost("a",
			Hardware(func(o *hardware.Options) { o.SecureOn = []byte{0xc0, 0xff, 0xee, 0x15, 0x60, 0x0d} }),
			Spec(func(s *infrav1.PowerHostSpec) { s.Power.WakeOnLAN.SecureOnRef.Name = "secure-on" }))
		s.AddPool(1)
		// The Machine does not wait ten minutes for a packet that cannot be sent.
		s.Eventually(h.Claimable).WithTimeout(90 * time.Second).Should(Says("False/Resting", "SecretNotFound"))
		s.Expect(h.Ready()).To(Says("False/SecretNotFound", "secure-on"))

		s.SetSecret("secure-on", map[string]string{"password": secureOn + "\n"})
		s.Eventually(h.Boots).WithTimeout(20 * time.Second).Should(Equal(1))
		s.WaitRunning(1)
		h.SetFaults(hardware.Faults{WakeDisarmsOnBoot: true})
		s.Scale(0)
		s.WaitRunning(0)
		s.Scale(1)
		s.WaitRunning(1)
		s.Expect(h.Boots()).To(Equal(2))
		said, err := json.Marshal([]any{s.Manager.Log(), s.Manager.Events(), h.Status(), h.Record(), s.PowerMachines()})
		s.Expect(err).NotTo(HaveOccurred())
		s.Expect(string(said)).NotTo(ContainSubstring(secureOn))
	})
}

func TestCardThatCouldNotBeArmedIsBlamedForTheFailedWake(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.ClaimedHost()
		h.SetFaults(hardware.Faults{WakeDisarmsOnBoot: true, NoEthtool: true})
		s.Scale(0)
		s.WaitRunning(0)
		h.WaitAsleep()
		s.Expect(s.Events(h.Name())).To(ContainElement("WakeNotArmed"))

		s.Scale(1)
		s.Eventually(h.Ready).Should(Says("False/WakeTimedOut", "ethtool"))
	})
}

func TestEverySpellingOfAMACAddressWakesItsHost(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		for i, spell := range []func(hex string) string{
			func(hex string) string { return hex },
			strings.ToUpper,
			func(hex string) string { return hex[:4] + "." + hex[4:8] + "." + hex[8:] },
			func(hex string) string {
				return strings.ToUpper(strings.Join(regexp.MustCompile("..").FindAllString(hex, -1), "-"))
			},
		} {
			h := s.NewHost(strconv.Itoa(i))
			h.Object.Spec.Power.WakeOnLAN.MACAddress = spell(strings.ReplaceAll(h.MAC(), ":", ""))
			h.Enrol()
		}
		s.AddPool(4)
		s.WaitRunning(4)
		s.Expect(s.Powered()).To(HaveLen(4))
	})
}
