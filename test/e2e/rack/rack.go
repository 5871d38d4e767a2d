//go:build e2e && linux

// Package rack builds two LANs of hosts out of Linux namespaces. Each host runs the real kubelet,
// containerd and sshd, and has a network card that listens for magic packets while it sleeps.
//
// The test itself is the router between the LANs, and the workstation from which kubectl and clusterctl run.
package rack

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/sandbox"
)

const (
	// patience allows for a small machine that runs several racks, and a compiler too.
	patience     = 3 * time.Minute
	pollInterval = 250 * time.Millisecond
)

// Rack is the LANs and their hosts. It ends with its sandbox.
type Rack struct {
	// SSHKeyFile holds a private key that logs in to every host as root.
	SSHKeyFile string
	// LogDir has a directory for each host, which is its /var/log. It outlives the sandbox.
	LogDir string
	// Artifacts are what the rack runs and installs.
	Artifacts Artifacts

	t                *testing.T
	g                *WithT
	sandbox          sandbox.Sandbox
	hosts, balancers int
}

// New returns a rack without hosts.
func New(t *testing.T, box sandbox.Sandbox) *Rack {
	t.Helper()
	r := &Rack{t: t, g: NewWithT(t), sandbox: box, SSHKeyFile: filepath.Join(box.Dir, "id_ed25519")}
	r.Artifacts = findArtifacts(r.g)
	r.LogDir = filepath.Join(r.Artifacts.Checkout, "bin", "e2e", "logs", t.Name())
	r.g.Expect(os.RemoveAll(r.LogDir)).To(Succeed())

	r.run("ip", "link", "set", "lo", "up")
	r.addLAN(NearLAN)
	r.addLAN(FarLAN)
	r.write("/proc/sys/net/ipv4/ip_forward", "1")
	r.generateSSHKey(r.SSHKeyFile)
	return r
}

func (r *Rack) run(program string, args ...string) {
	r.t.Helper()
	output, err := exec.CommandContext(r.t.Context(), program, args...).CombinedOutput()
	r.g.Expect(err).NotTo(HaveOccurred(), "%s %q: %s", program, args, output)
}

func (r *Rack) read(path string) string {
	r.t.Helper()
	content, err := os.ReadFile(path)
	r.g.Expect(err).NotTo(HaveOccurred())
	return string(content)
}

func (r *Rack) write(path, content string) {
	r.t.Helper()
	r.g.Expect(os.MkdirAll(filepath.Dir(path), 0o750)).To(Succeed())
	r.g.Expect(os.WriteFile(path, []byte(content), 0o755)).To(Succeed())
}

func (r *Rack) generateSSHKey(path string) {
	r.t.Helper()
	r.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", path)
}

// Logf adds a line to the test's output, with the time by which to find it in the hosts' logs.
func (r *Rack) Logf(format string, args ...any) {
	fmt.Fprintf(r.t.Output(), "%s %s\n", time.Now().UTC().Format("15:04:05.0"), fmt.Sprintf(format, args...))
}
