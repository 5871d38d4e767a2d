package hostcmd

import (
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
)

// NotArmed starts every warning about a card.
const NotArmed = "Wake-on-LAN was not armed, so the host may not wake"

// InterfaceFiles are the patterns of the files that tell a host's cards apart. A
// listing of them has "path:line" for each of their lines, as grep -H prints it.
const InterfaceFiles = "/sys/class/net/*/address /sys/class/net/*/bonding_slave/perm_hwaddr /sys/class/net/*/device/uevent"

// The name goes into a command, so it may hold nothing that a shell or ethtool would interpret.
var interfaceLine = regexp.MustCompile(`(?m)^/sys/class/net/(\w[\w.-]{0,14})/([\w/]+):(.*)$`)

// ListsInterfaces reports whether text holds a listing of InterfaceFiles.
func ListsInterfaces(text string) bool { return interfaceLine.MatchString(text) }

// Arm enables Wake-on-LAN, which many drivers turn off at each boot, on each card
// of the listing that has the address. run is given ethtool's arguments, and
// returns why it failed, if it did. Arm returns a warning, or nothing.
func Arm(listing string, mac net.HardwareAddr, secureOn []byte, advice string, run func(args []string) (failure string)) string {
	cards := physicalInterfaces(listing, mac)
	if len(cards) == 0 {
		return fmt.Sprintf("%s: no physical interface has the address %s. Set spec.power.wakeOnLAN.macAddress to that of the network card.", NotArmed, mac)
	}
	var warning string
	for _, card := range cards {
		if failure := run(append([]string{"-s", card}, wakeSettings(secureOn)...)); failure != "" && warning == "" {
			warning = fmt.Sprintf("%s: ethtool failed on %s (%s). %s", NotArmed, card, failure, advice)
		}
	}
	return warning
}

func wakeSettings(secureOn []byte) []string {
	switch len(secureOn) {
	case 0:
		return []string{"wol", "g"}
	case 6:
		return []string{"wol", "gs", "sopass", net.HardwareAddr(secureOn).String()}
	default:
		// ethtool can set only six bytes, so the card keeps the password that it has.
		return []string{"wol", "gs"}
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
