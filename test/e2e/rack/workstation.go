//go:build e2e && linux

package rack

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab/kubebin"
)

const scriptTimeout = 10 * time.Minute

// Workstation is a person's shell: an empty home directory, kubectl and clusterctl on PATH, and a
// kubeconfig for one cluster. Nothing of the real environment reaches it.
type Workstation struct {
	rack *Rack
	home string
	env  []string
}

func (c *Cluster) newWorkstation(home string) Workstation {
	r := c.rack
	bin := filepath.Join(home, "bin")
	r.g.Expect(os.MkdirAll(bin, 0o750)).To(Succeed())
	r.g.Expect(os.Symlink(r.Artifacts.kubernetes[kubebin.Kubectl], filepath.Join(bin, "kubectl"))).To(Succeed())
	r.g.Expect(os.Symlink(r.Artifacts.built("clusterctl"), filepath.Join(bin, "clusterctl"))).To(Succeed())
	return Workstation{rack: r, home: home, env: []string{
		"HOME=" + home,
		"PATH=" + bin + ":/usr/bin",
		"KUBECONFIG=" + c.Kubeconfig,
		"CLUSTERCTL_DISABLE_VERSIONCHECK=true",
	}}
}

// With returns the same shell with more variables, each given as NAME=value.
func (w Workstation) With(variables ...string) Workstation {
	w.env = slices.Concat(w.env, variables)
	return w
}

// Try runs a script, which stops at the first command that fails, and returns its standard output.
// An error holds its standard error too.
func (w Workstation) Try(script string) (string, error) {
	ctx, cancel := context.WithTimeout(w.rack.t.Context(), scriptTimeout)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, "bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = w.home, w.env, &stdout, &stderr, time.Second
	if err := cmd.Run(); err != nil {
		return stdout.String(), fmt.Errorf("%w from:\n%s\n%s%s", err, script, &stdout, &stderr)
	}
	return stdout.String(), nil
}

// Run is Try for a script that must succeed.
func (w Workstation) Run(script string) string {
	w.rack.t.Helper()
	output, err := w.Try(script)
	if err != nil {
		// Gomega would cut a long error short.
		w.rack.g.Fail(err.Error())
	}
	return output
}

// Start leaves a script running, with its input open, until what it returns is called.
func (w Workstation) Start(script string) (stop func()) {
	ctx, cancel := context.WithCancel(w.rack.t.Context())
	cmd := exec.CommandContext(ctx, "bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env = w.home, w.env
	w.rack.g.Expect(cmd.StdinPipe()).Error().NotTo(HaveOccurred())
	w.rack.g.Expect(cmd.Start()).To(Succeed())
	return func() {
		cancel()
		_ = cmd.Wait() // It was killed.
	}
}

// Write puts a file in the home directory.
func (w Workstation) Write(name, content string) {
	w.rack.t.Helper()
	w.rack.write(filepath.Join(w.home, name), content)
}
