package hostcmd

import (
	"strings"
	"unicode"
)

const (
	maxQuote = 300
	redacted = "[redacted]"
)

// Quote makes text from a host fit for a condition: one short line with none of the secrets.
func Quote(text string, secrets ...string) string {
	for _, secret := range secrets {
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
