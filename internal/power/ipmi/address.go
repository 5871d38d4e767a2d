package ipmi

import (
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

const defaultPort = "623"

var (
	dnsName = regexp.MustCompile(`^([a-z0-9_][-a-z0-9_]{0,62}\.)*[a-z0-9_][-a-z0-9_]{0,62}\.?$`)
	// A name that ends in a number is a mistyped IPv4 address, which some resolvers read as octal.
	numeric  = regexp.MustCompile(`(^|\.)[0-9]+\.?$`)
	zoneName = regexp.MustCompile(`^[-\w.]{0,15}$`)
)

// Identity returns the BMC's host:port, the same for every way to write it. Its error is a *power.Fault.
func Identity(spec infrav1.IPMI) (endpoint string, err error) {
	host, port, err := parseAddress(spec.Address)
	if err != nil {
		return "", err
	}
	return net.JoinHostPort(strings.TrimSuffix(host, "."), port), nil
}

// parseAddress never quotes the address in its error: it may hold a password.
func parseAddress(address string) (host, port string, err error) {
	address = strings.TrimSpace(address)
	if scheme, rest, found := strings.Cut(address, "://"); found {
		if !strings.EqualFold(scheme, "ipmi") {
			return "", "", invalidAddress("has a scheme other than ipmi://")
		}
		// A URL escapes the sign before an IPv6 zone.
		address = strings.Replace(strings.TrimSuffix(rest, "/"), "%25", "%", 1)
	}
	if strings.ContainsAny(address, "/?#@") {
		return "", "", invalidAddress("has a path, a query or credentials")
	}

	host, port = address, defaultPort
	if h, p, err := net.SplitHostPort(address); err == nil {
		number, err := strconv.ParseUint(p, 10, 16)
		if err != nil || number == 0 {
			return "", "", invalidAddress("has a port that is not a number from 1 to 65535")
		}
		host, port = h, strconv.FormatUint(number, 10)
	} else if strings.HasPrefix(address, "[") && strings.HasSuffix(address, "]") {
		host = address[1 : len(address)-1]
	}

	if ip, err := netip.ParseAddr(host); err == nil && zoneName.MatchString(ip.Zone()) {
		ip = ip.Unmap()
		if ip.WithZone("").IsUnspecified() || ip.IsMulticast() || ip == netip.AddrFrom4([4]byte{255, 255, 255, 255}) {
			return "", "", invalidAddress("is not the address of one device")
		}
		return ip.String(), port, nil
	}
	host = strings.ToLower(host)
	if len(host) > 254 || !dnsName.MatchString(host) || numeric.MatchString(host) {
		return "", "", invalidAddress("holds neither an IP address nor a DNS name")
	}
	return host, port, nil
}

func invalidAddress(problem string) *power.Fault {
	return power.Faultf(infrav1.MethodInvalidReason,
		"spec.power.ipmi.address %s. Write it as 192.0.2.1, bmc.example:623, [2001:db8::1]:623 or ipmi://bmc.example.", problem)
}
