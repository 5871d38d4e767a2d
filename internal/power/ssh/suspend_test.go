package ssh

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

var suspend = power.SleepRequest{State: infrav1.SleepSuspend}

func TestSleepStateChoosesTheCommand(t *testing.T) {
	for state, want := range map[infrav1.SleepState]sim.State{infrav1.SleepSuspend: sim.Suspended, infrav1.SleepHibernate: sim.Hibernated} {
		t.Run(string(state), func(t *testing.T) {
			g, host, config := runningHost(t, sim.Options{User: "ops"}, sim.Faults{})
			g.Expect(New(config).Sleep(t.Context(), power.SleepRequest{State: state})).Error().NotTo(HaveOccurred())
			g.Eventually(host.State, "10s").Should(Equal(want))
			g.Expect(host.Stats().Commands).To(HaveExactElements(readBootID, askLogind, "sudo -n systemctl "+strings.ToLower(string(state))))
		})
	}
}

func TestHostThatCannotSuspendSaysSoAndStaysUp(t *testing.T) {
	for name, tc := range map[string]struct {
		faults          sim.Faults
		reason, message string
	}{
		"not in the kernel":     {sim.Faults{CannotSuspend: true}, infrav1.NotSupportedReason, "Sleep verb 'suspend' is not configured.*sleepState"},
		"no systemd":            {sim.Faults{NoSystemctl: true}, infrav1.NotSupportedReason, "no systemctl"},
		"a refusal":             {sim.Faults{RefuseShutdown: true}, infrav1.ShutdownFailedReason, "Transaction is destructive"},
		"sudo wants a password": {sim.Faults{SudoNeedsPassword: true}, infrav1.SudoFailedReason, "systemctl suspend"},
	} {
		t.Run(name, func(t *testing.T) {
			g, host, config := runningHost(t, sim.Options{User: "ops"}, tc.faults)
			g.Expect(New(config).Sleep(t.Context(), suspend)).Error().To(And(beFault(tc.reason, tc.message), notDelivered()))
			g.Expect(host.Stats().Commands).NotTo(ContainElement(ContainSubstring("poweroff")))
			g.Expect(host.State()).To(Equal(sim.Up))
		})
	}
}

func TestConnectionThatHangsAsTheHostSuspendsCountsAsTaken(t *testing.T) {
	t.Parallel()
	g, host, config := runningHost(t, sim.Options{}, sim.Faults{DropOnShutdown: true})
	began := time.Now()
	g.Expect(New(config).Sleep(t.Context(), suspend)).Error().NotTo(HaveOccurred())
	g.Expect(time.Since(began)).To(BeNumerically("<", 2*silenceLimit))
	g.Expect(host.State()).To(Equal(sim.Suspended))

	host.PressPowerButton()
	g.Eventually(host.State, "10s").Should(Equal(sim.Up))
	g.Consistently(host.Stats, "300ms").Should(And(HaveField("Suspends", 1), HaveField("Sessions", 4)))
}

func TestNothingSentToASuspendedHostArrivesAfterItsResume(t *testing.T) {
	t.Parallel()
	g, host, config := runningHost(t, sim.Options{}, sim.Faults{DropOnShutdown: true})
	c, err := connect(t.Context(), config)
	g.Expect(err).NotTo(HaveOccurred())
	c.discardOnClose()
	channel, _, err := c.openSession(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(New(config).Sleep(t.Context(), suspend)).Error().NotTo(HaveOccurred())

	g.Expect(channel.SendRequest("exec", false, append([]byte{0, 0, 0, 8}, "poweroff"...))).Error().NotTo(HaveOccurred())
	c.close()
	host.PressPowerButton()
	g.Eventually(host.State, "10s").Should(Equal(sim.Up))
	g.Consistently(host.Stats, "300ms").Should(HaveField("Commands", Not(ContainElement("poweroff"))))
}

func TestSlowRefusalIsNotTakenForASuspension(t *testing.T) {
	t.Parallel()
	g, _, config := runningHost(t, sim.Options{OnCommand: func(command string) {
		if command == "systemctl suspend" {
			time.Sleep(silenceLimit + 2*keepAliveInterval)
		}
	}}, sim.Faults{CannotSuspend: true})
	g.Expect(New(config).Sleep(t.Context(), suspend)).Error().To(HaveField("Reason", infrav1.NotSupportedReason))
}
