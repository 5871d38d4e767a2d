package hostcmd

import (
	"cmp"
	"errors"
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
		"plain": {listing: card("eno1", two, "up") + card("top", one, "up"), want: Card{"top", one, Disarmed, ""}},
		"VLAN on a bridge with an address of its own": {
			listing: stacked("top", other, "br-lan.1") + stacked("br-lan.1", other, "veth1", "eno2") + stacked("veth1", other) + card("eno1", one, "up") + card("eno2", two, "up"),
			want:    Card{"eno2", two, Disarmed, ""},
		},
		"bond: the port that lent its address":  {listing: bond(two, "up"), want: Card{"eno2", two, Disarmed, ""}},
		"bond: not a port without a cable":      {listing: bond(one, "down"), want: Card{"eno2", two, Disarmed, ""}},
		"bond: not a port that cannot wake":     {listing: bond(one, "up"), settings: map[string]WakeOn{"eno1": Unable}, want: Card{"eno2", two, Disarmed, ""}},
		"bond: the port that someone has armed": {listing: bond(one, "up"), settings: map[string]WakeOn{"eno2": Armed}, want: Card{"eno2", two, Armed, ""}},
		"Open vSwitch":                          {listing: stacked("top", two) + card("eno1", one, "up") + card("eno2", two, "up"), want: Card{"eno2", two, Disarmed, ""}},
		"a container's veth":                    {listing: stacked("top", other) + card("eno1", one, "up"), want: Card{"top", other, Unable, ""}},
		"shell syntax in a name":                {listing: stacked("top", other, "a;b") + card("a;b", one, "up"), want: Card{"top", other, Unable, ""}},
		"setting cannot be read":                {listing: card("top", one, "up"), settings: map[string]WakeOn{"top": Unread}, want: Card{"top", one, Unread, "not found"}},
	} {
		t.Run(name, func(t *testing.T) {
			listing := "Welcome\n/sys/class/net/" + strings.Join(strings.Fields(tc.listing), "\n/sys/class/net/") + "\n"
			NewWithT(t).Expect(FindCard(listing, []string{"top"}, func(name string) (WakeOn, error) {
				if tc.settings[name] == Unread {
					return "", errors.New("not\nfound")
				}
				return cmp.Or(tc.settings[name], Disarmed), nil
			})).To(Equal(tc.want))
		})
	}
}

func TestAnAddressOnATunnelLeadsToNoCard(t *testing.T) {
	const listing = "/sys/class/net/wg0/operstate:unknown\n/sys/class/net/lo/address:00:00:00:00:00:00\n"
	for _, holders := range [][]string{{"wg0"}, {"lo"}, nil} {
		NewWithT(t).Expect(FindCard(listing, holders, nil)).Error().To(MatchError(ContainSubstring("tunnel")))
	}
}
