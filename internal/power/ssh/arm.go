package ssh

import (
	"context"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
)

// listInterfaces goes through sh because zsh and fish refuse a pattern that matches nothing.
const listInterfaces = "sh -c 'grep -sH . /sys/class/net/*/address /sys/class/net/*/bonding_slave/perm_hwaddr /sys/class/net/*/device/uevent'"

// The name goes into a command, so it may hold nothing that a shell or ethtool would interpret.
var interfaceLine = regexp.MustCompile(`(?m)^/sys/class/net/(\w[\w.-]{0,14})/([\w/]+):(.*)$`)

// arm enables Wake-on-LAN, which many drivers turn off at each boot. It returns a warning if it could not.
func (c *connection) arm(ctx context.Context) string {
	const consequence = "Wake-on-LAN was not armed, so the host may not wake"
	// The exit status says nothing: grep reports an error on every host without a bond.
	list := c.run(ctx, listInterfaces)
	if !interfaceLine.MatchString(list.stdout) {
		return fmt.Sprintf("%s: cannot list its interfaces (%s). Let the user read /sys/class/net, or arm the card at boot.", consequence, c.describe(list))
	}
	cards := physicalInterfaces(list.stdout, c.config.ArmMAC)
	if len(cards) == 0 {
		return fmt.Sprintf("%s: no physical interface has the address %s. Set spec.power.wakeOnLAN.macAddress to that of the network card.", consequence, c.config.ArmMAC)
	}

	var warning string
	for _, card := range cards {
		o := c.run(ctx, c.privileged("ethtool -s "+card+" "+wakeSettings(c.config.SecureOn)))
		if !o.succeeded() && warning == "" {
			warning = fmt.Sprintf("%s: ethtool failed on %s (%s). Install ethtool, allow it in sudoers unless the user is root, "+
				"and enable Wake-on-LAN in the firmware.", consequence, card, c.describe(o))
		}
	}
	return warning
}

func wakeSettings(secureOn []byte) string {
	switch len(secureOn) {
	case 0:
		return "wol g"
	case 6:
		return "wol gs sopass " + net.HardwareAddr(secureOn).String()
	default:
		// ethtool can set only six bytes, so the card keeps the password that it has.
		return "wol gs"
	}
}

// physicalInterfaces leaves out bridges, bonds and VLANs, which share a card's
// address and have no device. The ports of a bond all take its address, and any
// of them may be the one that hears the packet.
func physicalInterfaces(list string, mac net.HardwareAddr) []string {
	var names []string
	physical := map[string]bool{}
	for _, match := range interfaceLine.FindAllStringSubmatch(list, -1) {
		name, file, value := match[1], match[2], match[3]
		if file == "device/uevent" {
			physical[name] = true
		} else if strings.EqualFold(value, mac.String()) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return !physical[name] })
}
