package release

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

// This builds what is committed, so it fails on a file that exists only in the working tree.
func TestManagerOfAFreshCloneRunsOutsideIt(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat(filepath.Join(checkout, ".git")); err != nil {
		t.Skip("There is no git repository to clone:", err)
	}
	g := NewWithT(t)
	clone, bin := filepath.Join(t.TempDir(), "clone"), t.TempDir()
	program{path: "git", env: os.Environ()}.must(t, "clone", "--quiet", checkout, clone)
	g.Expect(readFile(t, filepath.Join(clone, "go.mod"))).NotTo(MatchRegexp(`(?m)^(replace|exclude)\b`),
		"go install of a version refuses a module that has these")

	program{path: "go", dir: clone, env: os.Environ()}.with("GOBIN="+bin, "GOWORK=off").must(t, "install", "-buildvcs=true", "./cmd/manager")
	g.Expect(os.RemoveAll(clone)).To(Succeed())

	manager := isolated(t, filepath.Join(bin, "manager"))
	g.Expect(manager.must(t, "--version")).To(MatchRegexp(`^v\d+\.\d+\.\d+\S*\n$`))
	g.Expect(manager.run(t.Context())).Error().To(MatchError(ContainSubstring("pass --kubeconfig")))
}
