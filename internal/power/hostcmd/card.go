package hostcmd

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"regexp"
	"slices"
	"strings"
)

// LinkFiles are InterfaceFiles, and those that say which interfaces are up and what each is stacked on.
const LinkFiles = InterfaceFiles + " /sys/class/net/*/operstate /sys/class/net/*/lower_*/ifindex"

// mostOthers keeps a Card within the 4 KiB of a pod's termination message.
const mostOthers = 128

// openVSwitch is the interface on which the cards of its bridges are stacked.
const openVSwitch = "ovs-system"

// Only names that are safe in a command, as with interfaceLine.
var lowerLine = regexp.MustCompile(`(?m)^/sys/class/net/(\w[\w.-]{0,14})/lower_(\w[\w.-]{0,14})/ifindex:`)

// WakeOn is what a card does about magic packets.
type WakeOn string

// The settings, of which FindCard prefers the earlier.
const (
	Armed    WakeOn = "Armed"
	Disarmed WakeOn = "Disarmed"
	Unread   WakeOn = "Unread"
	Unable   WakeOn = "Unable"
)

// WakeOnOf returns the setting of a card that could be read.
func WakeOnOf(supported, armed bool) WakeOn {
	switch {
	case !supported:
		return Unable
	case armed:
		return Armed
	}
	return Disarmed
}

// Card is the network card that would have to wake a host.
type Card struct {
	Name   string `json:"name"`
	MAC    string `json:"mac"`
	WakeOn WakeOn `json:"wakeOn"`
	// Why says what kept an Unread setting from being read.
	Why string `json:"why,omitempty"`
	// Others are the addresses of the host's other cards that have a link.
	Others []string `json:"others,omitempty"`
}

type link struct {
	// address is the one in use. A bond's port has its own, permanent, again when the host is off.
	address, permanent string
	physical, up       bool
	// readdressed is set if software has replaced the address.
	readdressed bool
	lower       []string
}

type links map[string]link

// FindCard returns the card beneath holders, the interfaces that have the host's
// address, given a listing of LinkFiles. read returns the setting of a card.
func FindCard(listing string, holders []string, read func(name string) (WakeOn, error)) (Card, error) {
	all := parseLinks(listing)
	holders = slices.DeleteFunc(slices.Clone(holders), func(name string) bool { return !isEthernet(all[name].address) })
	if len(holders) == 0 {
		return Card{}, errors.New("no Ethernet interface has its address, which may belong to a tunnel or a router")
	}
	names := all.cardsUnder(holders)
	if len(names) == 0 && len(all[openVSwitch].lower) > 0 {
		// All bridges share one datapath, so its ports do not tell which card is this bridge's.
		return Card{}, fmt.Errorf("no card was found beneath %s, which may be a bridge of Open vSwitch", holders[0])
	}
	if len(names) == 0 {
		return Card{Name: holders[0], MAC: all[holders[0]].address, WakeOn: Unable}, nil
	}
	var cards []Card
	for _, name := range names {
		card := Card{Name: name, MAC: all[name].own()}
		var err error
		if card.WakeOn, err = read(name); err != nil {
			card.WakeOn, card.Why = Unread, Quote(err.Error())
		}
		cards = append(cards, card)
	}
	order := []WakeOn{Armed, Disarmed, Unread, Unable}
	best := slices.MinFunc(cards, func(a, b Card) int { return slices.Index(order, a.WakeOn) - slices.Index(order, b.WakeOn) })
	for _, name := range all.cards() {
		if name != best.Name && all[name].up && len(best.Others) < mostOthers {
			best.Others = append(best.Others, all[name].own())
		}
	}
	return best, nil
}

// cards returns the names of the physical Ethernet interfaces, in order.
func (all links) cards() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool { return !all[name].physical || !isEthernet(all[name].own()) })
}

func parseLinks(listing string) links {
	all := links{}
	for _, match := range interfaceLine.FindAllStringSubmatch(listing, -1) {
		l, value := all[match[1]], strings.TrimSpace(match[3])
		switch match[2] {
		case "address":
			l.address = value
		case "bonding_slave/perm_hwaddr":
			l.permanent = value
		case "device/uevent":
			l.physical = true
		case "addr_assign_type":
			l.readdressed = value == "3"
		case "operstate":
			l.up = value == "up"
		}
		all[match[1]] = l
	}
	for _, match := range lowerLine.FindAllStringSubmatch(listing, -1) {
		l := all[match[1]]
		l.lower = append(l.lower, match[2])
		all[match[1]] = l
	}
	return all
}

func (l link) own() string { return cmp.Or(l.permanent, l.address) }

// cardsUnder returns the cards that may hear a packet for the holders, the likeliest first.
func (all links) cardsUnder(holders []string) []string {
	beneath := map[string]bool{}
	var descend func(name string)
	descend = func(name string) {
		if beneath[name] {
			return
		}
		beneath[name] = true
		if !all[name].physical {
			for _, lower := range all[name].lower {
				descend(lower)
			}
		}
	}
	var addresses []string
	for _, holder := range holders {
		descend(holder)
		addresses = append(addresses, all[holder].address)
	}

	// An Open vSwitch bridge names no lower interface, but takes the address of its card.
	cards := slices.DeleteFunc(all.cards(), func(name string) bool { return !beneath[name] && !slices.Contains(addresses, all[name].address) })
	if slices.ContainsFunc(cards, func(name string) bool { return all[name].up }) {
		cards = slices.DeleteFunc(cards, func(name string) bool { return !all[name].up })
	}
	if i := slices.IndexFunc(cards, func(name string) bool { return slices.Contains(addresses, all[name].own()) }); i > 0 {
		cards = slices.Concat(cards[i:i+1], cards[:i], cards[i+1:])
	}
	return cards
}

func isEthernet(address string) bool {
	mac, err := net.ParseMAC(address)
	return err == nil && len(mac) == 6 && slices.Max(mac) > 0
}
