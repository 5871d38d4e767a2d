package ssh

import (
	"net"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/wakeonlan"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

func TestCardThatDisarmsOnBootWakesAfterSleep(t *testing.T) {
	for name, secret := range map[string][]byte{"plain": nil, "SecureOn": secureOn, "short SecureOn": secureOn[:4]} {
		t.Run(name, func(t *testing.T) {
			g, host, config := runningHost(t, sim.Options{SecureOn: secret}, sim.Faults{WakeDisarmsOnBoot: true})
			host.SetShutdownTime(0)
			config.ArmMAC, config.SecureOn = host.MAC(), secret
			g.Expect(New(config).Sleep(t.Context(), power.SleepRequest{})).To(HaveField("Warning", ""))
			g.Eventually(host.State, "10s").Should(Equal(sim.Off))

			waker := wakeonlan.New(wakeonlan.Config{MAC: host.MAC(), BroadcastAddress: host.Address(), Port: host.WakePort(), SecureOn: secret})
			g.Expect(waker.Wake(t.Context())).Error().NotTo(HaveOccurred())
			g.Eventually(host.State, "10s").Should(Equal(sim.Up))
		})
	}
}

func TestFailureToArmWarnsAndTheHostStillSleeps(t *testing.T) {
	for name, tc := range map[string]struct {
		faults  sim.Faults
		mac     net.HardwareAddr
		warning string
	}{
		"no ethtool":                {faults: sim.Faults{NoEthtool: true}, warning: "not found.*Install ethtool"},
		"sudo echoes the command":   {faults: sim.Faults{SudoForbidsEthtool: true}, warning: `sopass \[redacted\].*sudoers`},
		"no ethtool, and no answer": {faults: sim.Faults{NoEthtool: true, DropOnShutdown: true}, warning: "not found.*Install ethtool"},
		"no such card":              {mac: net.HardwareAddr{2, 0, 0, 0, 0, 0}, warning: "02:00:00:00:00:00.*macAddress"},
	} {
		t.Run(name, func(t *testing.T) {
			g, host, config := runningHost(t, sim.Options{User: "ops"}, tc.faults)
			config.ArmMAC, config.SecureOn = host.MAC(), secureOn
			if tc.mac != nil {
				config.ArmMAC = tc.mac
			}
			g.Expect(New(config).Sleep(t.Context(), power.SleepRequest{})).To(
				HaveField("Warning", And(MatchRegexp(tc.warning), Not(ContainSubstring("de:ad")))))
			g.Expect(host.State()).To(Equal(sim.ShuttingDown))
		})
	}
}
