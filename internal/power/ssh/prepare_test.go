package ssh

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	clocktesting "k8s.io/utils/clock/testing"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/ssh/kubeletcert"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

func TestHostVetoesEverySleepStateUntilItsReasonEnds(t *testing.T) {
	for name, test := range map[string]struct {
		faults       sim.Faults
		reason, says string
	}{
		"a lock":                    {sim.Faults{Inhibited: true}, infrav1.InUseReason, "Backup is running"},
		"a lock, without a boot ID": {sim.Faults{Inhibited: true, NoBootID: true}, infrav1.InUseReason, "Backup is running"},
		"a login":                   {sim.Faults{LoggedIn: true}, infrav1.InUseReason, "alice is logged in"},
		"another card":              {sim.Faults{OtherCard: true}, infrav1.WakeNotArmedReason, sim.NewMAC + " of eth0"},
	} {
		for _, state := range []infrav1.SleepState{infrav1.SleepPowerOff, infrav1.SleepSuspend, infrav1.SleepHibernate} {
			t.Run(name+"/"+string(state), func(t *testing.T) {
				g, host, config := runningHost(t, sim.Options{User: "powerhost"}, test.faults)
				config.ArmMAC = host.MAC()
				method, request := New(config), power.SleepRequest{BootID: host.BootID(), State: state, NeedsCard: true}
				beVeto := And(beFault(test.reason, test.says), HaveField("Veto", true), notDelivered())
				g.Expect(method.Preflight(t.Context(), request)).To(beVeto)
				g.Expect(host.Stats().Commands).NotTo(ContainElement(HavePrefix("sudo")))
				g.Expect(method.Sleep(t.Context(), request)).Error().To(beVeto)

				host.SetFaults(sim.Faults{})
				g.Expect(method.Preflight(t.Context(), request)).To(Succeed())
				g.Expect(host.Stats()).To(And(HaveField("Shutdowns", 0), HaveField("Suspends", 0)))
				g.Expect(method.Sleep(t.Context(), request)).Error().NotTo(HaveOccurred())
			})
		}
	}
}

func TestOverrulingALoginStillNeedsTheCard(t *testing.T) {
	g, host, config := runningHost(t, sim.Options{}, sim.Faults{LoggedIn: true, OtherCard: true})
	config.ArmMAC = host.MAC()
	method, request := New(config), power.SleepRequest{BootID: host.BootID(), NeedsCard: true, EvenIfInUse: true}
	g.Expect(method.Sleep(t.Context(), request)).Error().To(beFault(infrav1.WakeNotArmedReason, sim.NewMAC))

	host.SetFaults(sim.Faults{LoggedIn: true})
	g.Expect(method.Sleep(t.Context(), request)).Error().NotTo(HaveOccurred())
	g.Eventually(host.Stats).Should(HaveField("Shutdowns", 1))
}

func TestMaskedTargetIsNotSupported(t *testing.T) {
	g, _, config := runningHost(t, sim.Options{}, sim.Faults{SleepMasked: true})
	g.Expect(New(config).Sleep(t.Context(), power.SleepRequest{State: infrav1.SleepSuspend})).Error().To(beFault(infrav1.NotSupportedReason, "masked"))
}

func TestScriptsShareOneLoginUntilItBreaks(t *testing.T) {
	g, host, config := runningHost(t, sim.Options{}, sim.Faults{})
	config.Kept = &KeptLogin{}
	run := func() error {
		_, err := New(config).RunAsRoot(t.Context(), []byte(kubeletcert.Script))
		return err
	}
	for range 10 {
		g.Expect(run()).To(Succeed())
	}
	g.Expect(host.Stats()).To(And(HaveField("Scripts", 10), HaveField("Logins", 1)))

	host.PullPlug()
	host.PressPowerButton()
	g.Eventually(host.State, "10s").Should(Equal(sim.Up))
	g.Expect(run()).To(Succeed())
	g.Expect(New(config).Preflight(t.Context(), power.SleepRequest{})).To(Succeed())
	g.Expect(config.Kept.swap(nil)).To(BeNil(), "logind would count it as a login")
}

func TestWrongPasswordIsTriedTooSeldomForABan(t *testing.T) {
	g, host, config := runningHost(t, sim.Options{}, sim.Faults{})
	clock := clocktesting.NewFakePassiveClock(time.Now())
	config.Credentials = credentials(g, "root", passwordKey, "wrong")
	config.Lockout = power.NewLockouts(clock).Of("host", power.LoginPolicy{Pauses: []time.Duration{15 * time.Second, 75 * time.Second}})
	for range 60 {
		method, beRefused := New(config), HaveField("Reason", infrav1.AuthenticationFailedReason)
		g.Expect(method.Check(t.Context())).Error().To(beRefused)
		g.Expect(method.Sleep(t.Context(), power.SleepRequest{})).Error().To(beRefused)
		g.Expect(method.RunAsRoot(t.Context(), nil)).Error().To(beRefused)
		clock.SetTime(clock.Now().Add(10 * time.Second))
	}
	g.Expect(host.Stats().FailedLogins).To(Equal(3))
}

func TestDocumentedSudoersHaveNoWildcardThatSudoRSRefuses(t *testing.T) {
	g := NewWithT(t)
	page, err := os.ReadFile("../../../docs/power.md")
	g.Expect(err).NotTo(HaveOccurred())
	var commands []string
	for _, line := range regexp.MustCompile(`NOPASSWD: (.*)`).FindAllStringSubmatch(string(page), -1) {
		commands = append(commands, strings.Split(line[1], ", ")...)
	}
	g.Expect(commands).To(And(ContainElement(HaveSuffix("wol gs *")), HaveEach(MatchRegexp(`^[^*]+( \*)?$`))))
}
