package hostcmd

import (
	"net"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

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
