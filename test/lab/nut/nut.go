// Package nut runs the real upsd and dummy-ups of Network UPS Tools for a test. It runs no upsmon, which alone shuts machines down.
package nut

import (
	"context"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab"
)

const (
	// Name is that of the UPS.
	Name = "ups"
	// requireVariable, set to 1, makes a missing program a failure.
	requireVariable = "POWERHOST_REQUIRE_NUT"
	// programs is where Debian has them. Its /sbin/upsd is a script that heeds the machine's own configuration.
	programs = "/lib/nut"
	patience = time.Minute
)

// Server is a running upsd with one UPS.
type Server struct {
	Address string
	// StopDriver leaves the server without news of its UPS.
	StopDriver func()

	t   testing.TB
	dir string
}

// Start runs a server on loopback until the test ends, with its UPS on mains. Without the programs it skips the test.
func Start(t testing.TB) *Server {
	t.Helper()
	if _, err := os.Stat(filepath.Join(programs, "dummy-ups")); err != nil {
		const message = "This needs upsd and dummy-ups. Install Debian's nut-server."
		if os.Getenv(requireVariable) == "1" {
			t.Fatal(message)
		}
		t.Skip(message)
	}
	g := gomega.NewWithT(t)
	// The driver's socket is in it, and a test's own folder can have too long a name for that.
	dir, err := os.MkdirTemp("", "nut") //nolint:usetesting // See above.
	g.Expect(err).NotTo(gomega.HaveOccurred())
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	address, release, err := lab.ReserveAddress(t.Context())
	g.Expect(err).NotTo(gomega.HaveOccurred())
	t.Cleanup(func() { _ = release() })
	s := &Server{Address: address, t: t, dir: dir}
	for name, text := range map[string]string{
		"ups.conf":   "pollinterval = 1\n[" + Name + "]\ndriver = dummy-ups\nport = ups.dev\n",
		"ups.dev":    "ups.status: OL\n",
		"upsd.conf":  "LISTEN " + strings.Replace(address, ":", " ", 1) + "\n",
		"upsd.users": "[test]\npassword = test\nactions = SET\n",
	} {
		g.Expect(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)).To(gomega.Succeed())
	}
	s.StopDriver = s.run("dummy-ups", "-a", Name)
	g.Eventually(func() ([]string, error) { return filepath.Glob(filepath.Join(dir, "dummy-ups-"+Name)) }, patience, 20*time.Millisecond).Should(gomega.HaveLen(1))
	s.run("upsd")
	s.await("OL")
	return s
}

func (s *Server) run(program string, args ...string) (stop func()) {
	s.t.Helper()
	g := gomega.NewWithT(s.t)
	self, err := user.Current()
	g.Expect(err).NotTo(gomega.HaveOccurred())
	running, kill := context.WithCancel(context.WithoutCancel(s.t.Context()))
	cmd := exec.CommandContext(running, filepath.Join(programs, program), append(args, "-F", "-u", self.Username)...)
	cmd.Env = []string{"NUT_CONFPATH=" + s.dir, "NUT_STATEPATH=" + s.dir, "NUT_ALTPIDPATH=" + s.dir}
	exited, err := lab.StartChild(cmd)
	stop = sync.OnceFunc(func() {
		if kill(); err == nil {
			<-exited //nolint:errcheck // It is killed.
		}
	})
	s.t.Cleanup(stop)
	g.Expect(err).NotTo(gomega.HaveOccurred())
	return stop
}

// Set gives the UPS a status such as "OB LB", and returns once the server tells it.
func (s *Server) Set(status string) {
	s.t.Helper()
	said, err := exec.CommandContext(s.t.Context(), "upsrw", "-u", "test", "-p", "test", "-s", "ups.status="+status, Name+"@"+s.Address).CombinedOutput()
	gomega.NewWithT(s.t).Expect(err).NotTo(gomega.HaveOccurred(), "%s", said)
	s.await(status)
}

func (s *Server) await(status string) {
	s.t.Helper()
	gomega.NewWithT(s.t).Eventually(func() ([]byte, error) {
		return exec.CommandContext(s.t.Context(), "upsc", Name+"@"+s.Address, "ups.status").Output()
	}, patience, 50*time.Millisecond).Should(gomega.BeEquivalentTo(status + "\n"))
}
