package join

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join/wire"
)

func TestOutputIsRedactedAndStaysUseful(t *testing.T) {
	secrets := newRedactor(read(t, runcmd("K3S_TOKEN=sesame install", "curl -u ops:letmein a")+`write_files:
- {path: /a, content: "a private line\npin\npassword: swordfish\n"}
- {path: /b, encoding: b64, content: `+b64("lonely\n")+`}`))
	for output, want := range map[string]string{
		"bad sesame, letmein, swordfish or lonely":               "bad [redacted], [redacted], [redacted] or [redacted]",
		"line 1: a private line: not found":                      "line 1: [redacted]: not found",
		"pin\nping failed":                                       "[redacted] | ping failed",
		"\x1b[31mno " + token + "\x1b[0m\r\n":                    "no [redacted]",
		"-----BEGIN PRIVATE KEY-----\nabc\n":                     "[redacted]",
		"Authorization: Bearer abc.def":                          "Authorization: Bearer [redacted]",
		"GET https://ops:other@example.com":                      "GET https://ops:[redacted]@example.com",
		"using " + strings.Repeat("0f", 32):                      "using [redacted]",
		strings.Repeat("x", hostTail) + "ame\nlast":              "last",
		"cannot load key: open /var/lib/kubelet/pki/some/longer": "cannot load key: open /var/lib/kubelet/pki/some/longer",
		"1\n2\n3\n4\n5\n6\n7\n8\n9\n":                            "2 | 3 | 4 | 5 | 6 | 7 | 8 | 9",
	} {
		NewWithT(t).Expect(secrets.tail(output)).To(Equal("`" + want + "`."))
	}
	NewWithT(t).Expect(secrets.command("'join' '--token' 'other' K3S_TOKEN=sesame")).To(Equal("'join' '--token' [redacted] K3S_TOKEN=[redacted]"))
}

func TestOutputIsWithheldWithoutTheDataToRedactIt(t *testing.T) {
	NewWithT(t).Expect(explainFailure(Run{Kind: Bootstrap}, wire.Reply{Cause: wire.RunCmd, Index: 2, Status: 1, Output: "sesame"})).To(
		And(HavePrefix("Entry 2 of runcmd failed"), Not(ContainSubstring("sesame"))))
}
