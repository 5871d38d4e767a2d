package wakeonlan

import (
	"cmp"
	"encoding/binary"
	"math"
	"net"
	"net/netip"
	"slices"
	"strings"
)

var limitedBroadcast = netip.AddrFrom4([4]byte{255, 255, 255, 255})

// request is what is known of the way to a host. Any part may be missing.
type request struct {
	to    netip.Addr
	iface string
	// hosts are what names resolved to, best first.
	hosts []netip.Addr
	names []string
	from  sender
}

// sender is true for a relay, and false for the manager.
type sender bool

func (s sender) String() string {
	if s {
		return "the relay"
	}
	return "the manager"
}

// placed says where the sender has to be.
func (s sender) placed() string {
	if s {
		return "relay.nodeSelector selects only Nodes on the host's LAN"
	}
	return "the manager runs on the host network of a machine on the host's LAN"
}

// route is where a packet goes. A zero via leaves the interface to the routing table.
type route struct {
	to  netip.Addr
	via link
}

func (r request) needsHosts() bool {
	return !r.to.IsValid() || onEveryLink(r.to) && r.iface == "" && r.to.Zone() == ""
}

// onEveryLink reports whether an address says nothing about the interface to use.
func onEveryLink(address netip.Addr) bool {
	return address == limitedBroadcast || address.IsMulticast() || address.Is6() && address.IsLinkLocalUnicast()
}

// chooseRoute fills in what the request leaves open. It does no I/O.
func chooseRoute(links []link, want request) (route, error) {
	if name := cmp.Or(want.iface, want.to.Zone()); name != "" {
		i := slices.IndexFunc(links, func(l link) bool { return l.name == name })
		if i < 0 {
			return route{}, faultf("No interface %q is up on %s. Correct spec.power.wakeOnLAN.interface, and check that %s.", name, want.from, want.from.placed())
		}
		if want.to.IsValid() {
			return route{to: want.to.WithZone(""), via: links[i]}, nil
		}
		if r, ok := routeToHost(links[i:i+1], want.hosts); ok {
			return r, nil
		}
		return route{to: everyoneOn(links[i]), via: links[i]}, nil
	}

	if !want.needsHosts() {
		via, _, _ := narrowestSubnet(links, want.to)
		return route{to: want.to, via: via}, nil
	}
	r, ok := routeToHost(links, want.hosts)
	if !ok {
		return route{}, noSubnetFault(want)
	}
	r.to = cmp.Or(want.to, r.to)
	return r, nil
}

func routeToHost(links []link, hosts []netip.Addr) (route, bool) {
	for _, host := range hosts {
		via, subnet, ok := narrowestSubnet(links, host)
		switch {
		case !ok:
		case via.flags&net.FlagLoopback != 0:
			// Loopback needs no ARP, and its listeners miss a broadcast.
			return route{to: host, via: via}, true
		case via.flags&net.FlagBroadcast != 0:
			return route{to: broadcastOf(subnet), via: via}, true
		}
	}
	return route{}, false
}

func narrowestSubnet(links []link, address netip.Addr) (via link, best netip.Prefix, found bool) {
	for _, l := range links {
		// Every interface has fe80::/64, so only a zone tells them apart.
		if address.Is6() && address.IsLinkLocalUnicast() && address.Zone() != l.name {
			continue
		}
		for _, subnet := range l.subnets {
			// A /32 or /128 is an address of our own, such as a virtual IP, and no network.
			if subnet.IsSingleIP() && !address.IsLoopback() {
				continue
			}
			if subnet.Contains(address.WithZone("")) && (!found || subnet.Bits() > best.Bits()) {
				via, best, found = l, subnet, true
			}
		}
	}
	return via, best, found
}

func broadcastOf(subnet netip.Prefix) netip.Addr {
	switch {
	case subnet.Addr().Is6():
		return netip.IPv6LinkLocalAllNodes()
	case subnet.Bits() == 31:
		// Both addresses of a /31 are hosts (RFC 3021).
		return limitedBroadcast
	}
	address := subnet.Addr().As4()
	binary.BigEndian.PutUint32(address[:], binary.BigEndian.Uint32(address[:])|math.MaxUint32>>subnet.Bits())
	return netip.AddrFrom4(address)
}

func everyoneOn(l link) netip.Addr {
	if len(l.subnets) > 0 && !slices.ContainsFunc(l.subnets, func(p netip.Prefix) bool { return p.Addr().Is4() }) {
		return netip.IPv6LinkLocalAllNodes()
	}
	return limitedBroadcast
}

func noSubnetFault(want request) error {
	names := strings.Join(want.names, " or ")
	cause := "No broadcast network of " + want.from.String() + " holds " + names
	switch {
	case names == "":
		cause = "The host has no address"
	case len(want.hosts) == 0:
		cause = "Cannot resolve " + names
	}
	field := "broadcastAddress"
	if want.to.IsValid() {
		field = "interface"
	}
	return faultf("%s, so the way for a magic packet is unknown. Set spec.power.wakeOnLAN.%s, "+
		"and check that %s.", cause, field, want.from.placed())
}
