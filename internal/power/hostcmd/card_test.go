package hostcmd

import (
	"cmp"
	"errors"
	"net"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestTheCardIsFoundBeneathWhateverHasTheAddress(t *testing.T) {
	const one, two, other = "02:00:00:00:00:01", "02:00:00:00:00:02", "02:00:00:00:00:ff"
	card := func(name, mac, state string) string {
		return name + "/address:" + mac + " " + name + "/device/uevent:DRIVER=igb " + name + "/operstate:" + state + " "
	}
	stacked := func(name, mac string, lower ...string) string {
		text := name + "/address:" + mac + " "
		for _, l := range lower {
			text += name + "/lower_" + l + "/ifindex:2 "
		}
		return text
	}
	bond := func(mac, firstState string) string {
		return stacked("top", mac, "eno1", "eno2") + card("eno1", mac, firstState) + card("eno2", mac, "up") +
			"eno1/bonding_slave/perm_hwaddr:" + one + " eno2/bonding_slave/perm_hwaddr:" + two
	}
	for name, tc := range map[string]struct {
		listing  string
		settings map[string]WakeOn
		want     Card
	}{
		"plain": {listing: card("eno1", two, "up") + card("top", one, "up"), want: Card{Name: "top", MAC: one, WakeOn: Disarmed}},
		"VLAN on a bridge with an address of its own": {
			listing: stacked("top", other, "br-lan.1") + stacked("br-lan.1", other, "veth1", "eno2") + stacked("veth1", other) + card("eno1", one, "up") + card("eno2", two, "up"),
			want:    Card{Name: "eno2", MAC: two, WakeOn: Disarmed},
		},
		"bond: the port that lent its address":  {listing: bond(two, "up"), want: Card{Name: "eno2", MAC: two, WakeOn: Disarmed}},
		"bond: not a port without a cable":      {listing: bond(one, "down"), want: Card{Name: "eno2", MAC: two, WakeOn: Disarmed}},
		"bond: not a port that cannot wake":     {listing: bond(one, "up"), settings: map[string]WakeOn{"eno1": Unable}, want: Card{Name: "eno2", MAC: two, WakeOn: Disarmed}},
		"bond: the port that someone has armed": {listing: bond(one, "up"), settings: map[string]WakeOn{"eno2": Armed}, want: Card{Name: "eno2", MAC: two, WakeOn: Armed}},
		"Open vSwitch":                          {listing: stacked("top", two) + card("eno1", one, "up") + card("eno2", two, "up"), want: Card{Name: "eno2", MAC: two, WakeOn: Disarmed}},
		"a container's veth":                    {listing: stacked("top", other) + card("eno1", one, "up"), want: Card{Name: "top", MAC: other, WakeOn: Unable}},
		"shell syntax in a name":                {listing: stacked("top", other, "a;b") + card("a;b", one, "up"), want: Card{Name: "top", MAC: other, WakeOn: Unable}},
		"setting cannot be read":                {listing: card("top", one, "up"), settings: map[string]WakeOn{"top": Unread}, want: Card{Name: "top", MAC: one, WakeOn: Unread, Why: "not found"}},
	} {
		t.Run(name, func(t *testing.T) {
			listing := "Welcome\n/sys/class/net/" + strings.Join(strings.Fields(tc.listing), "\n/sys/class/net/") + "\n"
			NewWithT(t).Expect(FindCard(listing, []string{"top"}, func(name string) (WakeOn, error) {
				if tc.settings[name] == Unread {
					return "", errors.New("not\nfound")
				}
				return cmp.Or(tc.settings[name], Disarmed), nil
			})).To(WithTransform(withoutOthers, Equal(tc.want)))
		})
	}
}

func TestAnAddressOnATunnelLeadsToNoCard(t *testing.T) {
	const listing = "/sys/class/net/wg0/operstate:unknown\n/sys/class/net/lo/address:00:00:00:00:00:00\n"
	for _, holders := range [][]string{{"wg0"}, {"lo"}, nil} {
		NewWithT(t).Expect(FindCard(listing, holders, nil)).Error().To(MatchError(ContainSubstring("tunnel")))
	}
}

func withoutOthers(card Card) Card {
	card.Others = nil
	return card
}

// twoCards has a bridge of Open vSwitch with an address of its own.
const twoCards = `/sys/class/net/eno1/address:02:00:00:00:00:01
/sys/class/net/eno1/device/uevent:DRIVER=igb
/sys/class/net/eno2/address:02:00:00:00:00:02
/sys/class/net/eno2/device/uevent:DRIVER=igb
/sys/class/net/eno2/operstate:up
/sys/class/net/ovs-system/address:02:00:00:00:00:03
/sys/class/net/ovs-system/lower_eno2/ifindex:3
/sys/class/net/br-ex/address:02:00:00:00:00:04
`

func TestBridgeOfOpenVSwitchIsNotTakenForACardThatCannotWake(t *testing.T) {
	NewWithT(t).Expect(FindCard(twoCards, []string{"br-ex"}, nil)).Error().To(MatchError(ContainSubstring("no card was found beneath br-ex")))
}

func TestCardComesWithTheAddressesOfTheOthers(t *testing.T) {
	armed := func(string) (WakeOn, error) { return Armed, nil }
	NewWithT(t).Expect(FindCard(twoCards, []string{"eno1"}, armed)).To(HaveField("Others", ConsistOf("02:00:00:00:00:02")))
	NewWithT(t).Expect(FindCard(twoCards, []string{"eno2"}, armed)).To(HaveField("Others", BeEmpty()), "eno1 has no link")
}

func TestHostLacksItsCardOnlyIfNoneCouldHaveTheAddress(t *testing.T) {
	g, mac := NewWithT(t), func(last byte) net.HardwareAddr { return net.HardwareAddr{2, 0, 0, 0, 0, last} }
	g.Expect(LacksCard(twoCards, mac(2))).To(Succeed())
	g.Expect(LacksCard(twoCards, mac(9))).To(HaveField("Message", HaveSuffix("02:00:00:00:00:01 of eno1, or 02:00:00:00:00:02 of eno2.")))
	g.Expect(LacksCard(twoCards, mac(4))).To(HaveField("Veto", true), "a bridge hears nothing while the host is off")
	g.Expect(LacksCard(twoCards+"/sys/class/net/eno1/addr_assign_type:3\n", mac(9))).To(Succeed(), "software has hidden that card's own address")
	g.Expect(LacksCard("", mac(9))).To(Succeed())
}
