package ssh

import (
	"net"
	"strings"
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
		"no ethtool":              {faults: sim.Faults{NoEthtool: true}, warning: "not found.*Install ethtool"},
		"sudo echoes the command": {faults: sim.Faults{SudoForbidsEthtool: true}, warning: `sopass \[redacted\].*sudoers`},
		"no such card":            {mac: net.HardwareAddr{2, 0, 0, 0, 0, 0}, warning: "02:00:00:00:00:00.*macAddress"},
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

func TestOnlyPhysicalInterfacesWithPlainNamesAreArmed(t *testing.T) {
	const device = "/device/uevent:DRIVER=igb"
	mac := net.HardwareAddr{2, 0, 0, 0, 0, 0xab}
	own, other := ":"+mac.String(), ":02:00:00:00:00:ff"
	for name, tc := range map[string]struct{ lines, want []string }{
		"bridge and VLAN": {[]string{"br0/address" + own, "eno1.7/address" + own, "eno1/address" + own, "eno1" + device}, []string{"eno1"}},
		"address of a bond": {[]string{
			"bond0/address" + own, "eno1/address" + own, "eno2/address" + own,
			"eno1/bonding_slave/perm_hwaddr" + own, "eno2/bonding_slave/perm_hwaddr" + other, "eno1" + device, "eno2" + device,
		}, []string{"eno1", "eno2"}},
		"own address of a bond's port": {[]string{"eno2/address" + other, "eno2/bonding_slave/perm_hwaddr" + own, "eno2" + device}, []string{"eno2"}},
		"another card":                 {[]string{"eno1/address" + other, "eno1" + device}, nil},
		"shell syntax":                 {[]string{"a;b/address" + own, "a;b" + device, "$(a)/address" + own, "$(a)" + device}, nil},
		"an option":                    {[]string{"-a/address" + own, "-a" + device}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			list := "Welcome\n/sys/class/net/" + strings.Join(tc.lines, "\n/sys/class/net/") + "\n"
			NewWithT(t).Expect(physicalInterfaces(list, mac)).To(HaveExactElements(tc.want))
		})
	}
}
