package ssh

import (
	"net"
	"strings"
	"unicode"
)

const (
	maxQuote = 300
	redacted = "[redacted]"
)

// quote makes text from a host fit for a condition: one short line with no secret.
func (c Config) quote(text string) string {
	// sudo repeats a command line that it refuses, with the SecureOn password in it.
	for _, secret := range []string{net.HardwareAddr(c.SecureOn).String(), c.Credentials.password} {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, redacted)
		}
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	text = strings.TrimSuffix(strings.Join(words, " "), ".")
	if len(text) > maxQuote {
		text = text[:maxQuote] + "..."
	}
	return strings.ToValidUTF8(text, "")
}
