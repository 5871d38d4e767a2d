// Package wakeonlan wakes a host with a magic packet. It needs no privileges.
package wakeonlan

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/mdlayher/wol"
	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

const (
	defaultPort = 9
	// lookupTimeout leaves time for the fall-backs when DNS does not answer.
	lookupTimeout = 2 * time.Second
)

// Config says whom to wake, and how the packet gets there.
type Config struct {
	// MAC is the address of the card that listens.
	MAC net.HardwareAddr
	// Addresses are the host's IP address or DNS name, then fall-backs: a name
	// given by DHCP may not resolve while the host is off.
	Addresses []string
	// BroadcastAddress is an optional IPv4 or IPv6 literal. It may be unicast.
	BroadcastAddress string
	// Port is the UDP port, 9 if zero.
	Port int
	// Interface optionally names the local interface to send from.
	Interface string
	// SecureOn is the card's optional password, as ParseSecureOn returns it.
	SecureOn []byte
	// Relayed has messages speak of the relay, not of the manager.
	Relayed bool
}

// Method wakes one host.
type Method struct {
	config Config
	links  func() ([]link, error)
	lookup func(ctx context.Context, network, name string) ([]netip.Addr, error)
}

var _ power.Waker = (*Method)(nil)

// New returns a Method. It does no I/O.
func New(config Config) *Method {
	if config.Port == 0 {
		config.Port = defaultPort
	}
	return &Method{config: config, links: localLinks, lookup: net.DefaultResolver.LookupNetIP}
}

// Wake sends one magic packet, which nothing acknowledges. Every error is a *power.Fault.
func (m *Method) Wake(ctx context.Context) (power.Report, error) {
	packet, err := (&wol.MagicPacket{Target: m.config.MAC, Password: m.config.SecureOn}).MarshalBinary()
	if err != nil {
		return power.Report{}, faultf("Cannot build a magic packet: %v. Check spec.power.wakeOnLAN.macAddress and secureOnRef.", err)
	}
	r, err := m.route(ctx)
	if err != nil {
		return power.Report{}, err
	}
	detail := net.JoinHostPort(r.to.String(), strconv.Itoa(m.config.Port))
	if r.via.name != "" {
		detail += " from " + r.via.name
	}
	if err := send(ctx, packet, r, m.config.Port); err != nil {
		if op, ok := errors.AsType[*net.OpError](err); ok {
			// Our own port is new each time, and would make each message a new one.
			err = op.Err
		}
		return power.Report{}, faultf("Cannot send a magic packet to %s: %v. Check spec.power.wakeOnLAN.broadcastAddress and interface, "+
			"and that %s.", detail, err, sender(m.config.Relayed).placed())
	}
	return power.Report{Detail: detail}, nil
}

// route is worked out for each packet, since interfaces and names change.
func (m *Method) route(ctx context.Context) (route, error) {
	want := request{iface: m.config.Interface, names: m.config.Addresses, from: sender(m.config.Relayed)}
	if m.config.BroadcastAddress != "" {
		to, err := netip.ParseAddr(m.config.BroadcastAddress)
		if err != nil {
			return route{}, faultf("%q is not an IP address. Correct spec.power.wakeOnLAN.broadcastAddress.", m.config.BroadcastAddress)
		}
		want.to = to.Unmap()
	}
	links, err := m.links()
	if err != nil {
		return route{}, faultf("Cannot list %s's network interfaces: %v. Check that its sandbox allows netlink sockets.", want.from, err)
	}
	if want.needsHosts() {
		for _, name := range m.config.Addresses {
			want.hosts = append(want.hosts, m.resolve(ctx, name)...)
		}
	}
	return chooseRoute(links, want)
}

func (m *Method) resolve(ctx context.Context, name string) []netip.Addr {
	if address, err := netip.ParseAddr(name); err == nil {
		return []netip.Addr{address.Unmap()}
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	addresses, err := m.lookup(ctx, "ip", name)
	if err != nil {
		return nil
	}
	for i := range addresses {
		addresses[i] = addresses[i].Unmap()
	}
	// This puts IPv4 first. Switches flood a broadcast, but may prune IPv6 multicast.
	slices.SortFunc(addresses, netip.Addr.Compare)
	return addresses
}

// send picks the interface by packet info, since SO_BINDTODEVICE can need a capability.
func send(ctx context.Context, packet []byte, r route, port int) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	network, control := "udp4", (&ipv4.ControlMessage{IfIndex: r.via.index}).Marshal()
	if r.to.Is6() {
		network, control = "udp6", (&ipv6.ControlMessage{IfIndex: r.via.index}).Marshal()
	}
	conn, err := net.ListenUDP(network, nil)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_, _, err = conn.WriteMsgUDP(packet, control, &net.UDPAddr{IP: r.to.AsSlice(), Port: port})
	return err
}

func faultf(format string, args ...any) *power.Fault {
	return power.Faultf(infrav1.WakeFailedReason, format, args...)
}
