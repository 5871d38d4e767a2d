package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

var (
	fencedBlock = regexp.MustCompile("(?s)```.*?```")
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	headingLine = regexp.MustCompile(`(?m)^#+ (.*)`)
	linkTarget  = regexp.MustCompile(`\]\(([^)\s]+)\)`)
)

// readPage returns a page without its fenced blocks, in which nothing is a heading or a link.
func readPage(g Gomega, path string) string {
	text, err := os.ReadFile(filepath.Clean(path))
	g.Expect(err).NotTo(HaveOccurred())
	return fencedBlock.ReplaceAllString(string(text), "")
}

func TestAFieldHasItsTypeLimitsAndDescription(t *testing.T) {
	g := NewWithT(t)
	api := readPage(g, "../../docs/api.md")
	for _, text := range []string{
		"| `port` | integer | Minimum: 1; Maximum: 65535 | port is the UDP port",
		"| `address` | string | **required**; MinLength: 1; MaxLength: 253; must be an IP address or a DNS name",
		"| `actions` | list of string | one of `Wake`, `Sleep`; MinItems: 1; MaxItems: 2 |",
		"| `allocatable` | map of Quantity |",
		"- `join`: needs power.ssh",
		"/redfish/v1/Systems/&lt;id>",
	} {
		g.Expect(strings.Contains(api, text)).To(BeTrue(), text)
	}
}

func TestEveryRelativeLinkLeadsToAFileAndOneHeading(t *testing.T) {
	g := NewWithT(t)
	var broken []string
	for _, pattern := range []string{"../../*.md", "../../docs/*.md"} {
		pages, err := filepath.Glob(pattern)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(pages).NotTo(BeEmpty())
		for _, from := range pages {
			for _, match := range linkTarget.FindAllStringSubmatch(codeSpan.ReplaceAllString(readPage(g, from), ""), -1) {
				if !strings.Contains(match[1], "://") && !resolves(g, from, match[1]) {
					broken = append(broken, from+": "+match[1])
				}
			}
		}
	}
	g.Expect(broken).To(BeEmpty())
}

func resolves(g Gomega, from, target string) bool {
	file, fragment, _ := strings.Cut(target, "#")
	path := from
	if file != "" {
		path = filepath.Join(filepath.Dir(from), file)
	}
	if _, err := os.Stat(path); err != nil || fragment == "" {
		return err == nil
	}
	found := 0
	for _, heading := range headingLine.FindAllStringSubmatch(readPage(g, path), -1) {
		if anchor(heading[1]) == fragment {
			found++
		}
	}
	return found == 1
}

func TestTheCLIReferenceIsTheSameForEveryUser(t *testing.T) {
	before := cliReference()
	for _, name := range []string{"HOME", "USER", "KUBECACHEDIR", "KUBECONFIG"} {
		t.Setenv(name, t.TempDir())
	}
	NewWithT(t).Expect(cliReference()).To(And(Equal(before), ContainSubstring("| `--bmc-secret string` | `bmc` |")))
}
