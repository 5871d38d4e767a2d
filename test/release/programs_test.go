package release

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab/kubebin"
)

// program is a command with its whole environment.
type program struct {
	path string
	dir  string
	env  []string
	args []string
}

// with returns the program with more NAME=value pairs in its environment.
func (p program) with(env ...string) program {
	p.env = slices.Concat(p.env, env)
	return p
}

// run returns the standard output. If the program fails, the error holds its standard error.
func (p program) run(ctx context.Context, args ...string) (string, error) {
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, p.path, slices.Concat(p.args, args)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = p.dir, append([]string{}, p.env...), &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return stdout.String(), fmt.Errorf("%s: %w: %s", cmd, err, stderr.String())
	}
	return stdout.String(), nil
}

func (p program) must(t *testing.T, args ...string) string {
	t.Helper()
	stdout, err := p.run(t.Context(), args...)
	NewWithT(t).Expect(err).NotTo(HaveOccurred(), stdout)
	return stdout
}

// runMake passes on nothing that the make above it was told about a release.
func runMake(ctx context.Context, args ...string) (string, error) {
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains([]string{"MAKEFLAGS", "MAKELEVEL", "VERSION", "IMAGE", "ARCH", "PUSH_ARCHS", "PROJECT_URL"}, name)
	})
	// A build for another platform takes minutes, so a test that wants the plugin asks for it.
	return program{path: "make", dir: checkout, env: env}.with("PLUGIN_PLATFORMS=").run(ctx, args...)
}

// isolated runs a program outside the checkout, where it finds neither the user's clusters nor their settings.
func isolated(t *testing.T, path string) program {
	t.Helper()
	NewWithT(t).Expect(path).To(BeARegularFile(), "run make test-release")
	home := t.TempDir()
	return program{path: path, dir: home, env: []string{"HOME=" + home}}
}

func helm(t *testing.T) program {
	t.Helper()
	return isolated(t, filepath.Join(checkout, "bin", "helm"))
}

// kustomized returns config/default as kubectl builds it.
func kustomized(t *testing.T) objects {
	t.Helper()
	paths, err := kubebin.Find()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return decode(t, isolated(t, paths[kubebin.Kubectl]).must(t, "kustomize", filepath.Join(checkout, "config", "default")))
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return string(content)
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	g := NewWithT(t)
	g.Expect(os.MkdirAll(filepath.Dir(path), 0o750)).To(Succeed())
	g.Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
}
