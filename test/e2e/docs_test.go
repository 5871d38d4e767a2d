//go:build e2e && linux

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/gomega"
)

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?) *```")

// page returns a file under docs.
func (s *site) page(name string) string {
	s.t.Helper()
	content, err := os.ReadFile(filepath.Join(s.rack.Artifacts.Checkout, "docs", name))
	s.Expect(err).NotTo(HaveOccurred())
	return string(content)
}

// section returns the text under a second-level heading, or nothing.
func section(page, heading string) string {
	_, rest, _ := strings.Cut(page, "\n## "+heading+"\n")
	text, _, _ := strings.Cut(rest, "\n## ")
	return text
}

func shellBlocks(markdown string) []string {
	var blocks []string
	for _, match := range shellBlock.FindAllStringSubmatch(markdown, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}
