package wakeonlan

import (
	"net"
	"net/netip"
)

// link is a local network interface that is up.
type link struct {
	name    string
	index   int
	flags   net.Flags
	subnets []netip.Prefix
}

func localLinks() ([]link, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	var links []link
	for _, iface := range interfaces {
		if iface.Flags&net.FlagUp == 0 {
			continue
		}
		addresses, err := iface.Addrs()
		if err != nil {
			// Interfaces of pods come and go meanwhile.
			continue
		}
		l := link{name: iface.Name, index: iface.Index, flags: iface.Flags}
		for _, address := range addresses {
			if subnet, err := netip.ParsePrefix(address.String()); err == nil {
				l.subnets = append(l.subnets, subnet)
			}
		}
		links = append(links, l)
	}
	return links, nil
}
