// Package api_test holds the API to its documentation.
package api_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	. "github.com/onsi/gomega"
)

func TestEveryConditionReasonHasARowInTroubleshooting(t *testing.T) {
	g := NewWithT(t)
	page, err := os.ReadFile("../docs/troubleshooting.md")
	g.Expect(err).NotTo(HaveOccurred())
	for _, path := range []string{"infrastructure/v1alpha1/conditions.go", "controlplane/v1alpha1/conditions.go"} {
		source, err := os.ReadFile(filepath.Clean(path))
		g.Expect(err).NotTo(HaveOccurred())
		reasons := regexp.MustCompile(`Reason = "(\w+)"`).FindAllSubmatch(source, -1)
		g.Expect(reasons).NotTo(BeEmpty())
		for _, reason := range reasons {
			g.Expect(bytes.Contains(page, fmt.Appendf(nil, "\n| `%s` |", reason[1]))).To(BeTrue(), "%s has no row", reason[1])
		}
	}
}
