package ssh

import (
	"net/netip"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/hostcmd"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

func TestFindCardReadsTheSettingAndChangesNothing(t *testing.T) {
	for name, tc := range map[string]struct {
		user   string
		faults sim.Faults
		want   hostcmd.WakeOn
		why    string
	}{
		"armed":          {want: hostcmd.Armed, why: "^$"},
		"through sudo":   {user: "ops", faults: sim.Faults{WakeDisarmsOnBoot: true}, want: hostcmd.Disarmed, why: "^$"},
		"no Wake-on-LAN": {faults: sim.Faults{NoWakeOnLAN: true}, want: hostcmd.Unable, why: "^$"},
		"no ethtool":     {faults: sim.Faults{NoEthtool: true}, want: hostcmd.Unread, why: "ethtool: not found"},
		"sudo refuses":   {user: "ops", faults: sim.Faults{SudoForbidsEthtool: true}, want: hostcmd.Unread, why: "sudo -n ethtool eth0.*not allowed"},
	} {
		t.Run(name, func(t *testing.T) {
			g, host, config := runningHost(t, sim.Options{User: tc.user}, tc.faults)
			g.Expect(New(config).FindCard(t.Context(), netip.MustParseAddr(host.Address()), host.BootID())).To(And(
				HaveField("Name", "eth0"), HaveField("MAC", host.MAC().String()), HaveField("WakeOn", tc.want), HaveField("Why", MatchRegexp(tc.why))))
			g.Expect(host.Stats().Commands).NotTo(ContainElement(ContainSubstring("ethtool -s")))
			g.Expect(host.State()).To(Equal(sim.Up))
		})
	}
}

func TestFindCardStopsAtAnotherMachineAndAtAForcedCommand(t *testing.T) {
	g, host, config := runningHost(t, sim.Options{}, sim.Faults{})
	g.Expect(New(config).FindCard(t.Context(), netip.MustParseAddr(host.Address()), "another")).Error().To(MatchError(ContainSubstring("another machine")))
	g.Expect(host.Stats().Commands).To(HaveLen(1))

	g, host, config = runningHost(t, sim.Options{ForcedCommand: "poweroff"}, sim.Faults{})
	g.Expect(New(config).FindCard(t.Context(), netip.MustParseAddr(host.Address()), host.BootID())).Error().To(MatchError(ErrNoBootID))
	g.Expect(host.Stats().Commands).To(HaveLen(1))
}
