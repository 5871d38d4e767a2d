package wakeonlan

import (
	"encoding/hex"
	"errors"
	"net/netip"
	"regexp"
	"strings"
)

var (
	errSecureOn = errors.New("a SecureOn password must be 6 or 4 bytes, written like 00:11:22:aa:bb:cc, 001122aabbcc or 192.0.2.1")

	separator = regexp.MustCompile(`[-:. ]`)
)

// ParseSecureOn reads 6 or 4 hexadecimal bytes, with or without separators, or
// a dotted quad. Its error never holds the value.
func ParseSecureOn(value []byte) ([]byte, error) {
	text := strings.TrimSpace(string(value))
	// Four dotted groups are always decimal, so that a slip is not taken for hexadecimal.
	if strings.Count(text, ".") == 3 {
		quad, err := netip.ParseAddr(text)
		if err != nil || !quad.Is4() {
			return nil, errSecureOn
		}
		return quad.AsSlice(), nil
	}

	var password []byte
	for _, group := range separator.Split(text, -1) {
		if len(group) == 1 {
			group = "0" + group
		}
		decoded, err := hex.DecodeString(group)
		if err != nil || group == "" {
			return nil, errSecureOn
		}
		password = append(password, decoded...)
	}
	if len(password) != 4 && len(password) != 6 {
		return nil, errSecureOn
	}
	return password, nil
}
