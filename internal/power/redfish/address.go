package redfish

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

var (
	// metal3Scheme names Metal3's drivers that switch power by Redfish.
	metal3Scheme = regexp.MustCompile(`^(?:redfish(?:-virtualmedia|-uefihttp)?|(?:idrac|ilo5)-(?:redfish|virtualmedia))(?:\+(https?))?$`)
	hostName     = regexp.MustCompile(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*\.?$`)
	// servicePath admits no prefix: a BMC's links lack it, and behind a proxy
	// for several BMCs they would lead to another.
	servicePath = regexp.MustCompile(`^(?i)(?:/redfish(?:/v1(?:/Systems(?:/([^/]+))?)?)?)?/*$`)
)

// address is where a BMC is, in one spelling.
type address struct {
	scheme, host, port string
	// system is empty if it is to be discovered.
	system string
}

// Identity returns the BMC's host:port and the system's ID, each in one spelling
// however the spec has it. The ID is empty if the spec leaves it to discovery.
// The error is a *power.Fault.
func Identity(spec infrav1.Redfish) (endpoint, system string, err error) {
	at, err := parseAddress(spec)
	if err != nil {
		return "", "", err
	}
	return at.endpoint(), at.system, nil
}

func (a address) endpoint() string {
	return net.JoinHostPort(strings.TrimSuffix(a.host, "."), a.port)
}

func (a address) isName() bool {
	_, err := netip.ParseAddr(a.host)
	return err != nil
}

// origin leaves a default port out of the Host header, as a browser does.
func (a address) origin() string {
	host := strings.TrimSuffix(net.JoinHostPort(a.host, a.port), ":"+defaultPort(a.scheme))
	return (&url.URL{Scheme: a.scheme, Host: host}).String()
}

func defaultPort(scheme string) string {
	if scheme == "http" {
		return "80"
	}
	return "443"
}

func parseAddress(spec infrav1.Redfish) (address, error) {
	// The address is not quoted, since a wrong one may hold a password.
	invalid := func(problem string) (address, error) {
		return address{}, power.Faultf(infrav1.MethodInvalidReason, "%s.address %s. Write it like 192.0.2.5, [2001:db8::5]:8443 or https://bmc.example/redfish/v1/Systems/1.", field, problem)
	}
	parsed, err := url.Parse(asURL(strings.TrimSpace(spec.Address)))
	switch {
	case err != nil:
		return invalid("cannot be read")
	case parsed.User != nil:
		return invalid("holds credentials, which belong in the Secret")
	case parsed.RawQuery != "":
		return invalid("has a query")
	}

	at := address{scheme: parsed.Scheme, host: canonicalHost(parsed.Hostname())}
	if match := metal3Scheme.FindStringSubmatch(at.scheme); match != nil {
		at.scheme = cmp.Or(match[1], "https")
	}
	if at.scheme != "https" && at.scheme != "http" {
		return invalid("has a scheme that is not Redfish's")
	}
	if at.host == "" || strings.Contains(at.host, ":") && !strings.HasPrefix(parsed.Host, "[") {
		return invalid("has no valid host")
	}
	port, err := strconv.ParseUint(cmp.Or(parsed.Port(), defaultPort(at.scheme)), 10, 16)
	if err != nil || port == 0 {
		return invalid("has no valid port")
	}
	at.port = strconv.FormatUint(port, 10)

	match := servicePath.FindStringSubmatch(parsed.Path)
	if len(match) < 2 || isDots(match[1]) {
		return invalid("has a path that is not a system's")
	}
	if strings.Contains(spec.SystemID, "/") || isDots(spec.SystemID) {
		return address{}, power.Faultf(infrav1.MethodInvalidReason, "%s.systemID is not an ID. Give only the last part of %s/<id>.", field, systemsPath)
	}
	at.system = cmp.Or(match[1], spec.SystemID)
	if spec.SystemID != "" && spec.SystemID != at.system {
		return address{}, power.Faultf(infrav1.MethodInvalidReason, "%s.address names system %q, and systemID names %q. Remove the wrong one.", field, at.system, spec.SystemID)
	}
	return at, nil
}

// asURL supplies the scheme, and the brackets of a bare IPv6 address.
func asURL(text string) string {
	if strings.Contains(text, "://") {
		return text
	}
	host, path, _ := strings.Cut(text, "/")
	if ip, err := netip.ParseAddr(host); err == nil && ip.Is6() {
		host = "[" + host + "]"
	}
	if !strings.Contains(host, "%25") {
		host = strings.Replace(host, "%", "%25", 1)
	}
	return "https://" + host + "/" + path
}

// canonicalHost returns "" for what is neither an IP address nor a name.
func canonicalHost(host string) string {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.Unmap().String()
	}
	if host = strings.ToLower(host); hostName.MatchString(host) {
		return host
	}
	return ""
}

func isDots(segment string) bool { return segment == "." || segment == ".." }

// resolve turns a link in an answer into a path on this BMC. gofish appends
// that to the origin, where "@other.example" would name a host.
func (a address) resolve(link string) (path string, ok bool) {
	parsed, err := url.Parse(link)
	if err != nil || parsed.User != nil || !strings.HasPrefix(parsed.Path, "/") {
		return "", false
	}
	if parsed.Scheme != "" || parsed.Host != "" {
		port := cmp.Or(parsed.Port(), defaultPort(cmp.Or(parsed.Scheme, a.scheme)))
		if (address{host: canonicalHost(parsed.Hostname()), port: port}).endpoint() != a.endpoint() {
			return "", false
		}
	}
	path = parsed.RequestURI()
	return path, strings.HasPrefix(path, "/")
}
