package wakeonlan

import (
	"context"
	"net"
	"net/netip"
	"testing"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

func newLink(name string, flags net.Flags, subnets ...string) link {
	l := link{name: name, flags: flags}
	for _, subnet := range subnets {
		l.subnets = append(l.subnets, netip.MustParsePrefix(subnet))
	}
	return l
}

// routeFor works on a made-up network and sends nothing.
func routeFor(ctx context.Context, config Config) (route, error) {
	method := New(config)
	method.links = func() ([]link, error) {
		return []link{
			newLink("lo", net.FlagLoopback, "127.0.0.1/8", "::1/128"),
			newLink("eth0", net.FlagBroadcast, "192.0.2.1/24", "2001:db8::1/64", "fe80::1/64"),
			newLink("eth1", net.FlagBroadcast, "192.0.2.65/26", "10.1.4.1/22", "fe80::2/64"),
			newLink("direct", net.FlagBroadcast, "198.51.100.0/31"),
			newLink("vip", net.FlagBroadcast, "192.0.2.200/32", "203.0.113.9/32"),
			newLink("v6only", net.FlagBroadcast, "2001:db8:1::1/64"),
			newLink("wg0", net.FlagPointToPoint, "10.9.0.1/24"),
		}, nil
	}
	method.lookup = func(_ context.Context, _, name string) ([]netip.Addr, error) {
		if name != "dual.example" {
			return nil, &net.DNSError{IsNotFound: true}
		}
		return []netip.Addr{netip.MustParseAddr("2001:db8::11"), netip.MustParseAddr("::ffff:192.0.2.11")}, nil
	}
	return method.route(ctx)
}

func TestRouteFillsInWhatIsNotGiven(t *testing.T) {
	for name, tc := range map[string]struct {
		addresses        []string
		broadcast, iface string
		to, via          string
	}{
		"subnet of the host":           {[]string{"192.0.2.11"}, "", "", "192.0.2.255", "eth0"},
		"most specific subnet":         {[]string{"192.0.2.70"}, "", "", "192.0.2.127", "eth1"},
		"second subnet of a link":      {[]string{"10.1.5.9"}, "", "", "10.1.7.255", "eth1"},
		"a /31 has no broadcast":       {[]string{"198.51.100.1"}, "", "", "255.255.255.255", "direct"},
		"a /32 is passed over":         {[]string{"192.0.2.200"}, "", "", "192.0.2.255", "eth0"},
		"IPv6":                         {[]string{"2001:db8:1::11"}, "", "", "ff02::1", "v6only"},
		"link-local with a zone":       {[]string{"fe80::11%eth1"}, "", "", "ff02::1", "eth1"},
		"loopback is unicast":          {[]string{"127.1.2.3"}, "", "", "127.1.2.3", "lo"},
		"name prefers IPv4":            {[]string{"dual.example"}, "", "", "192.0.2.255", "eth0"},
		"name is gone":                 {[]string{"gone.example", "10.1.5.9"}, "", "", "10.1.7.255", "eth1"},
		"first address is on a tunnel": {[]string{"10.9.0.2", "192.0.2.11"}, "", "", "192.0.2.255", "eth0"},
		"given address":                {nil, "10.1.7.255", "", "10.1.7.255", "eth1"},
		"given address is routed":      {[]string{"192.0.2.11"}, "172.16.0.255", "", "172.16.0.255", ""},
		"given limited broadcast":      {[]string{"10.1.5.9"}, "255.255.255.255", "", "255.255.255.255", "eth1"},
		"given multicast with a zone":  {nil, "ff02::1%eth1", "", "ff02::1", "eth1"},
		"given interface":              {[]string{"192.0.2.70"}, "", "eth0", "192.0.2.255", "eth0"},
		"given interface, other net":   {[]string{"172.16.0.5"}, "", "eth0", "255.255.255.255", "eth0"},
		"given interface without IPv4": {nil, "", "v6only", "ff02::1", "v6only"},
		"both given":                   {nil, "192.0.2.255", "eth1", "192.0.2.255", "eth1"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			r, err := routeFor(t.Context(), Config{Addresses: tc.addresses, BroadcastAddress: tc.broadcast, Interface: tc.iface})
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect([]string{r.to.String(), r.via.name}).To(Equal([]string{tc.to, tc.via}))
		})
	}
}

func TestMissingRouteSaysWhatToSet(t *testing.T) {
	for name, tc := range map[string]struct {
		config Config
		want   string
	}{
		"pod network or other VLAN": {Config{Addresses: []string{"172.16.0.5"}}, `holds 172.16.0.5.*wakeOnLAN.broadcastAddress.*host network`},
		"only a /32":                {Config{Addresses: []string{"203.0.113.9"}}, `wakeOnLAN.broadcastAddress`},
		"only a tunnel":             {Config{Addresses: []string{"10.9.0.2"}}, `wakeOnLAN.broadcastAddress`},
		"link-local without a zone": {Config{Addresses: []string{"fe80::11"}}, `wakeOnLAN.broadcastAddress`},
		"name is gone":              {Config{Addresses: []string{"gone.example"}}, `Cannot resolve gone.example.*wakeOnLAN.broadcastAddress`},
		"no address":                {Config{}, `no address.*wakeOnLAN.broadcastAddress`},
		"limited broadcast":         {Config{Addresses: []string{"172.16.0.5"}, BroadcastAddress: "255.255.255.255"}, `wakeOnLAN.interface`},
		"unknown interface":         {Config{Interface: "eth9"}, `"eth9".*wakeOnLAN.interface`},
		"malformed address":         {Config{BroadcastAddress: "192.0.2.255:9"}, `wakeOnLAN.broadcastAddress`},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(routeFor(t.Context(), tc.config)).Error().To(And(
				HaveField("Reason", infrav1.WakeFailedReason), HaveField("Message", MatchRegexp(tc.want))))
		})
	}
}
