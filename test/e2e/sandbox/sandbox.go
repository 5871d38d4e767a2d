//go:build e2e && linux

// Package sandbox runs a test in namespaces of its own, which have no route out and end with it.
package sandbox

import (
	"bufio"
	_ "embed"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

// nameVariable is set by keeper.sh.
const nameVariable = "POWERHOST_E2E_SANDBOX"

//go:embed keeper.sh
var keeper string

// Sandbox is the proof that the caller runs inside one.
type Sandbox struct {
	// Dir is an empty directory in memory.
	Dir string
	// CgroupPrefix starts the name of every cgroup that is to be removed with the sandbox.
	CgroupPrefix string
}

// Run starts the test binary again inside a new sandbox, and calls test there. It must be all that
// a top-level test does. Sandboxes share nothing, so they run in parallel.
func Run(t *testing.T, test func(Sandbox)) {
	t.Helper()
	if name := os.Getenv(nameVariable); name != "" {
		test(enter(t, name))
		return
	}
	if os.Geteuid() != 0 {
		t.Fatal("The end-to-end tests create namespaces and mounts. Run them as root.")
	}
	t.Parallel()
	defer takeTurn(t)()
	launch(t)
}

func enter(t *testing.T, name string) Sandbox {
	t.Helper()
	g := NewWithT(t)
	const misuse = "%s is set outside a sandbox. Unset it."
	g.Expect(os.Getpid()).To(Equal(1), misuse, nameVariable)
	g.Expect(net.InterfaceAddrs()).To(BeEmpty(), misuse, nameVariable)

	// The sockets of the real machine's init are in /run.
	g.Expect(syscall.Mount("run", "/run", "tmpfs", 0, "mode=755")).To(Succeed())
	const dir = "/run/sandbox"
	g.Expect(os.Mkdir(dir, 0o700)).To(Succeed())
	return Sandbox{Dir: dir, CgroupPrefix: name + "-"}
}

func launch(t *testing.T) {
	t.Helper()
	g := NewWithT(t)
	self, err := os.Executable()
	g.Expect(err).NotTo(HaveOccurred())

	pattern := "^" + regexp.QuoteMeta(t.Name()) + "$"
	if _, subtests, ok := strings.Cut(flag.Lookup("test.run").Value.String(), "/"); ok {
		pattern += "/" + subtests
	}
	args := []string{"-c", keeper, "keeper", self, "-test.v", "-test.run=" + pattern}
	if deadline, ok := t.Deadline(); ok {
		// The inner test times out first, since its stacks are the ones that tell where it hung.
		args = append(args, fmt.Sprint("-test.timeout=", time.Until(deadline)*19/20))
	}
	cmd := exec.Command("bash", args...) //nolint:noctx // A context would kill the keeper before it has cleaned up.
	// Its own process group spares the keeper from Ctrl-C.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM, Setpgid: true}
	output, err := cmd.StdoutPipe()
	g.Expect(err).NotTo(HaveOccurred())
	cmd.Stderr = cmd.Stdout

	// The parent-death signal fires when the thread that forked ends, so hold that thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	g.Expect(cmd.Start()).To(Succeed())
	var said strings.Builder
	for lines := bufio.NewReader(io.TeeReader(output, &said)); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			break
		}
		// The bar keeps go test from taking the inner verdicts for its own.
		fmt.Fprint(t.Output(), "| ", line)
	}
	if err := cmd.Wait(); err != nil {
		t.Errorf("The test failed in its sandbox: %v\n%s", err, firstFailure(said.String()))
	}
}
