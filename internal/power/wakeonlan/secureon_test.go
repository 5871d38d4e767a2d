package wakeonlan

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestSecureOnIsReadInEveryUsualSpelling(t *testing.T) {
	six, four := []byte{0x01, 0x23, 0x45, 0xab, 0xcd, 0xef}, []byte{10, 20, 30, 40}
	for text, want := range map[string][]byte{
		"01:23:45:ab:cd:ef":     six,
		"01-23-45-AB-CD-EF\r\n": six,
		"01 23 45 ab cd ef":     six,
		"1:23:45:ab:cd:ef":      six,
		"0123.45ab.cdef":        six,
		"012345abcdef\n":        six,
		"0a:14:1e:28":           four,
		"0A141E28":              four,
		"10.20.30.40\n":         four,
	} {
		t.Run(text, func(t *testing.T) {
			NewWithT(t).Expect(ParseSecureOn([]byte(text))).To(Equal(want))
		})
	}
}

func TestBadSecureOnIsRefusedWithoutEchoingIt(t *testing.T) {
	for _, text := range []string{"", "secret", "01:23:45:ab:cd", "01:23:45:ab:cd:ef:01", "01::23:45:ab", "012345abcde", "10.20.30.400", "10.02.03.04"} {
		t.Run(text, func(t *testing.T) {
			NewWithT(t).Expect(ParseSecureOn([]byte(text))).Error().To(MatchError(errSecureOn.Error()))
		})
	}
}
