package main

import (
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func references(t *testing.T) (api, cli string) {
	t.Helper()
	crds, err := readCRDs("../../config/crd/bases")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return apiReference(crds), cliReference()
}

func TestAFieldHasItsTypeLimitsAndDescription(t *testing.T) {
	api, _ := references(t)
	for _, text := range []string{
		"| `port` | int32 | 1 to 65535 | port is the UDP port",
		"| `address` | string | **required**; length 1 to 253; must be an IP address or a DNS name",
		"| `actions` | list of string | items: 1 to 2; no item twice; each: one of `Wake`, `Sleep` |",
		"| `allocatable` | map of quantity |",
		"- `join`: needs power.ssh",
		"/redfish/v1/Systems/&lt;id>",
	} {
		NewWithT(t).Expect(strings.Contains(api, text)).To(BeTrue(), text)
	}
}

func TestEveryLinkWithinAPageLeadsToOneHeading(t *testing.T) {
	g := NewWithT(t)
	api, cli := references(t)
	for _, text := range []string{api, cli} {
		headings := map[string]int{}
		for _, match := range regexp.MustCompile(`(?m)^##+ (.*)`).FindAllStringSubmatch(text, -1) {
			headings[strings.NewReplacer(".", "", " ", "-").Replace(strings.ToLower(match[1]))]++
		}
		links := regexp.MustCompile(`\]\(#(.*?)\)`).FindAllStringSubmatch(text, -1)
		g.Expect(links).NotTo(BeEmpty())
		for _, match := range links {
			g.Expect(headings[match[1]]).To(Equal(1), match[1])
		}
	}
}

func TestTheCLIReferenceIsTheSameForEveryUser(t *testing.T) {
	before := cliReference()
	for _, name := range []string{"HOME", "USER", "KUBECACHEDIR", "KUBECONFIG"} {
		t.Setenv(name, t.TempDir())
	}
	NewWithT(t).Expect(cliReference()).To(And(Equal(before), ContainSubstring("| `--bmc-secret string` | `bmc` |")))
}
