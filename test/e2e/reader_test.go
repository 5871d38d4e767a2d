//go:build e2e && linux

package e2e

import (
	"strings"

	. "github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/rack"
)

// reader goes through the shell blocks of a page in order, as a person would.
type reader struct {
	site *site
	// shell has only the variables that the page has set.
	shell rack.Workstation
	// blocks are those still to come.
	blocks []string
}

func (s *site) read(page string) *reader {
	s.t.Helper()
	return &reader{site: s, shell: s.home.Workstation, blocks: shellBlocks(s.page(page))}
}

func (s *site) readSection(page, heading string) *reader {
	s.t.Helper()
	return &reader{site: s, shell: s.home.Workstation, blocks: shellBlocks(section(s.page(page), heading))}
}

// next returns the next block, which must contain the text.
func (r *reader) next(text string) string {
	s := r.site
	s.t.Helper()
	s.Expect(r.blocks).NotTo(BeEmpty(), "no block is left for %q", text)
	block := r.blocks[0]
	r.blocks = r.blocks[1:]
	s.Expect(block).To(ContainSubstring(text))
	return block
}

// export takes the values, as NAME=value, in place of those of the next block, which must do nothing else.
// It returns that block.
func (r *reader) export(values ...string) string {
	r.site.t.Helper()
	var exports []OmegaMatcher
	for _, value := range values {
		name, _, _ := strings.Cut(value, "=")
		exports = append(exports, MatchRegexp(`^export %s=\S+$`, name))
	}
	block := r.next("export")
	r.site.Expect(strings.Split(strings.TrimSpace(block), "\n")).To(ConsistOf(exports))
	r.shell = r.shell.With(values...)
	return block
}

// run returns all that a terminal would show of a block, which must succeed.
func (r *reader) run(block string) (shown string) {
	s := r.site
	s.t.Helper()
	s.step(strings.TrimSpace(block), func() {
		shown = r.shell.Run("exec 2>&1\n" + block)
		s.t.Log(shown)
	})
	return shown
}
