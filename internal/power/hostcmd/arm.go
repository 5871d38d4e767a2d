package hostcmd

import (
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// NotArmed starts every warning about a card.
const NotArmed = "Wake-on-LAN was not armed, so the host may not wake"

// mostCards keeps a condition short on a host with many virtual functions.
const mostCards = 8

// InterfaceFiles are the patterns of the files that tell a host's cards apart. A
// listing of them has "path:line" for each of their lines, as grep -H prints it.
const InterfaceFiles = "/sys/class/net/*/address /sys/class/net/*/bonding_slave/perm_hwaddr /sys/class/net/*/device/uevent /sys/class/net/*/addr_assign_type"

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

// LacksCard returns a veto if the listing shows that no card of the host would hear a packet for the address.
func LacksCard(listing string, mac net.HardwareAddr) *power.Fault {
	if len(physicalInterfaces(listing, mac)) > 0 {
		return nil
	}
	all := parseLinks(listing)
	var cards []string
	for _, name := range all.cards() {
		l := all[name]
		if l.readdressed && l.permanent == "" {
			// It has its own address again when the host is off, and that may be the one.
			return nil
		}
		cards = append(cards, fmt.Sprintf("%s of %s", l.own(), name))
	}
	if len(cards) == 0 {
		// A container has no card to show.
		return nil
	}
	return power.Vetof(infrav1.WakeNotArmedReason, "The host stays awake, since it could not be woken again: none of its network cards has the address %s. "+
		"Set spec.power.wakeOnLAN.macAddress to that of the card on the LAN: %s.", mac, strings.Join(cards[:min(len(cards), mostCards)], ", or "))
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
