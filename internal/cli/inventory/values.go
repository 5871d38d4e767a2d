package inventory

import (
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/api/validate/content"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/sheet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/ipmi"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/redfish"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/web"
)

// Each clean function returns a value in the one spelling that is printed, and accepts no more
// than the CRD does. Its error continues a sentence that starts with the field's name.

const maxBMCAddress = 1024

var (
	dnsName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9_]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9_]*[a-z0-9])?)*\.?$`)
	// number is what spreadsheets of any locale make of digits.
	number = regexp.MustCompile(`^[0-9][0-9.,' ]*([eE][-+]?[0-9]+)?$`)
	// placeholders would pass for DNS names.
	placeholders = []string{"na", "none", "null", "nil", "nan", "tbd", "todo", "unknown", "dhcp", "yes", "no", "true", "false", "ipmi", "redfish"}
)

// cleanName lowers the case, as a kubelet does with the name that it registers.
func cleanName(text string) (string, error) {
	name := strings.ToLower(text)
	if len(content.IsDNS1123Subdomain(name)) > 0 {
		return "", fmt.Errorf("%s cannot be a Kubernetes name: use at most 253 letters, digits, hyphens and dots, with a letter or digit at each end", sheet.Quote(text))
	}
	return name, nil
}

func cleanLabel(text string) (string, error) {
	if len(content.IsLabelValue(text)) > 0 {
		return "", fmt.Errorf("%s cannot be a label's value: use at most 63 letters, digits, hyphens, underscores and dots, with a letter or digit at each end", sheet.Quote(text))
	}
	return text, nil
}

func cleanIP(text string) (string, error) {
	ip, err := netip.ParseAddr(text)
	if err != nil || ip.Zone() != "" {
		return "", fmt.Errorf("%s is not an IP address; write it without leading zeros, a port or a prefix length", sheet.Quote(text))
	}
	return ip.Unmap().String(), nil
}

// withoutPrefix drops the length that NetBox and its like write after each address, unless that is the network's own.
func withoutPrefix(text string) string {
	if prefix, err := netip.ParsePrefix(text); err == nil && (prefix != prefix.Masked() || prefix.Bits() >= prefix.Addr().BitLen()-1) {
		return prefix.Addr().String()
	}
	return text
}

func cleanAddress(text string) (string, error) {
	text = withoutPrefix(text)
	if ip, err := netip.ParseAddr(text); err == nil && ip.Zone() == "" {
		if ip = ip.Unmap(); ip.IsUnspecified() || ip.IsMulticast() || ip == netip.AddrFrom4([4]byte{255, 255, 255, 255}) {
			return "", fmt.Errorf("%s is not the address of one host", sheet.Quote(text))
		}
		return ip.String(), nil
	}
	name := strings.ToLower(text)
	if number.MatchString(name) {
		return "", fmt.Errorf("%s is not an IP address; write four numbers up to 255 without leading zeros, in a column formatted as text", sheet.Quote(text))
	}
	if err := refuseImpostor(name); err != nil {
		return "", err
	}
	if len(name) > 253 || !dnsName.MatchString(name) {
		return "", fmt.Errorf("%s is neither an IP address nor a DNS name; give that of one host, without a port", sheet.Quote(text))
	}
	return name, nil
}

func refuseImpostor(name string) error {
	if slices.Contains(placeholders, name) {
		return fmt.Errorf("%s is a word and no address; give the address, or nothing if there is none", sheet.Quote(name))
	}
	if macDigits(name) != "" {
		return fmt.Errorf("%s looks like a MAC address; check the order of the columns", sheet.Quote(name))
	}
	return nil
}

func cleanPort(text string) (string, error) {
	if _, err := strconv.ParseUint(text, 10, 16); err != nil || (len(text) > 1 && text[0] == '0') {
		return "", fmt.Errorf("%s is not a port: a number up to 65535, without leading zeros", sheet.Quote(text))
	}
	return text, nil
}

// macDigits returns the twelve digits of a MAC address that is cut into equal groups by one separator, or "".
func macDigits(text string) string {
	groups := []string{text}
	if at := strings.IndexAny(text, ":-. "); at >= 0 {
		groups = strings.SplitN(text, text[at:at+1], 7)
	}
	if !slices.Contains([]int{1, 2, 3, 6}, len(groups)) {
		return ""
	}
	for n, group := range groups {
		// The arp of macOS and BSD leaves out a byte's leading zero.
		if len(groups) == 6 && len(group) == 1 && strings.Contains(text, ":") {
			groups[n] = "0" + group
		}
		if len(groups[n]) != 12/len(groups) || strings.Trim(group, "0123456789abcdefABCDEF") != "" {
			return ""
		}
	}
	return strings.Join(groups, "")
}

func cleanMAC(text string) (string, error) {
	if ip, err := netip.ParseAddr(text); err == nil && ip.Is4() {
		return "", fmt.Errorf("%s is an IP address; check the order of the columns", sheet.Quote(text))
	}
	digits := macDigits(text)
	// A spreadsheet shows twelve digits as 1.12233E+11, and a second save makes 112233000000 of that.
	rounded := digits == text && text[0] != '0' && strings.HasSuffix(text, "00000")
	if (digits == "" || rounded) && number.MatchString(text) {
		return "", fmt.Errorf("%s is a number, so a spreadsheet may have dropped or rounded digits; format the column as text, and enter it again like 00:11:22:aa:bb:cc", sheet.Quote(text))
	}
	mac, err := (&infrav1.WakeOnLAN{MACAddress: digits}).MAC()
	if err != nil {
		return "", fmt.Errorf("%s is not one MAC address of six bytes, such as 00:11:22:aa:bb:cc", sheet.Quote(text))
	}
	if slices.Equal(mac, make(net.HardwareAddr, 6)) || strings.EqualFold(digits, "ffffffffffff") {
		return "", fmt.Errorf("%s is not the MAC address of a card", sheet.Quote(text))
	}
	return mac.String(), nil
}

// isRedfish tells a URL from an IPMI address.
func isRedfish(bmc string) bool {
	bmc = strings.ToLower(bmc)
	return !strings.HasPrefix(bmc, "ipmi://") && (strings.Contains(bmc, "://") || strings.Contains(bmc, "/redfish"))
}

func cleanBMC(text string) (string, error) {
	if text = withoutPrefix(text); isRedfish(text) {
		_, _, err := redfish.Identity(infrav1.Redfish{Address: text})
		return text, bmcFault(text, err)
	}
	for _, port := range []string{"80", "443", "8000", "8443"} {
		if _, given, err := net.SplitHostPort(text); err == nil && given == port {
			return "", fmt.Errorf("has the port %s of a web server and no scheme; start it with https:// for Redfish, or ipmi:// for IPMI", port)
		}
	}
	return cleanIPMI(text)
}

func cleanIPMI(text string) (string, error) {
	if err := refuseImpostor(strings.ToLower(text)); err != nil {
		return "", err
	}
	_, err := ipmi.Identity(infrav1.IPMI{Address: text})
	return text, bmcFault(text, err)
}

// bmcFault never quotes the address, which may hold a password.
func bmcFault(address string, err error) error {
	switch {
	case strings.Contains(address, "@"):
		return errors.New("holds credentials; remove them, and keep them in a Secret")
	case len(address) > maxBMCAddress:
		return fmt.Errorf("is longer than %d bytes", maxBMCAddress)
	case err == nil:
		return nil
	}
	// The method's message starts with the PowerHost's field, which the file does not have.
	_, cause, _ := strings.Cut(err.Error(), ".address ")
	return errors.New(cause)
}

// cleanCredential never quotes its text.
func cleanCredential(text string) (string, error) {
	if strings.ContainsAny(text, "\x00\r\n\ufffd") {
		return "", errors.New("is not one line of UTF-8 text; correct it, and save the file as UTF-8")
	}
	return text, nil
}

func cleanFingerprint(text string) (string, error) {
	sum := web.ParseFingerprint(text)
	if sum == nil {
		return "", fmt.Errorf("%s is not a SHA-256: 64 hexadecimal digits, with or without colons", sheet.Quote(text))
	}
	return hex.EncodeToString(sum), nil
}

// cleanRack joins the words of a name such as "Row 1 / A" by hyphens.
func cleanRack(text string) (string, error) {
	return cleanLabel(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("/:#(),", r) }), "-"))
}

func cleanWatts(text string) (string, error) {
	var readings []float64
	for _, notation := range sheet.Notations {
		if watts, ok := notation.Read(strings.TrimSpace(strings.TrimRight(text, "Ww"))); ok && !slices.Contains(readings, watts) {
			readings = append(readings, watts)
		}
	}
	switch {
	case len(readings) > 1:
		return "", fmt.Errorf("%s could be %v or %v; write it without a separator of thousands, and with two decimals at most", sheet.Quote(text), readings[0], readings[1])
	case len(readings) == 0, readings[0] < 0, readings[0] > 1e6:
		return "", fmt.Errorf("%s is not a number of watts, such as 95 or 7.5", sheet.Quote(text))
	}
	return strconv.FormatFloat(readings[0], 'f', -1, 64), nil
}
