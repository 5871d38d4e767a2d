package host

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestDevelopmentPageListsExactlyTheTransitions(t *testing.T) {
	g := NewWithT(t)
	page, err := os.ReadFile("../../docs/development.md")
	g.Expect(err).NotTo(HaveOccurred())
	_, rest, found := strings.Cut(string(page), "| From | To | Cause |\n|---|---|---|\n")
	g.Expect(found).To(BeTrue(), "the page has no table of transitions")
	table, _, _ := strings.Cut(rest, "\n\n")

	var rows []string
	for from, in := range states {
		for why, to := range in.transitions {
			rows = append(rows, fmt.Sprintf("| %s | %s | %s |", cmp.Or(from, "none"), to, why))
		}
	}
	g.Expect(strings.Split(table, "\n")).To(ConsistOf(rows))
}
