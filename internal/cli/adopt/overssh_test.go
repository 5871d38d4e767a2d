package adopt

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/ssh"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

const password = "open sesame"

func running(t *testing.T, options sim.Options) (*sim.Host, *candidate) {
	t.Helper()
	g := NewWithT(t)
	options.Password = password
	host, err := sim.New(options)
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(host.Close)
	host.PressPowerButton()
	g.Eventually(host.State, "10s").Should(Equal(sim.Up))
	n := worker("a")
	n.Status.NodeInfo.BootID = host.BootID()
	return host, &candidate{node: &n, address: netip.MustParseAddr(host.Address())}
}

func sshTo(t *testing.T, host *sim.Host, known string) *overSSH {
	t.Helper()
	g, file := NewWithT(t), filepath.Join(t.TempDir(), "known_hosts")
	g.Expect(os.WriteFile(file, []byte(known), 0o600)).To(Succeed())
	credentials, err := ssh.ParseCredentials("ssh", map[string][]byte{"username": []byte("root"), "password": []byte(password)})
	g.Expect(err).NotTo(HaveOccurred())
	s, err := newOverSSH(options{ssh: &sshOptions{port: uint16(host.SSHPort())}, knownHosts: file, timeout: time.Minute}, credentials) //nolint:gosec // A port fits.
	g.Expect(err).NotTo(HaveOccurred())
	return s
}

func TestHostKeyIsCheckedWhereItIsKnownAndPinnedEitherWay(t *testing.T) {
	g := NewWithT(t)
	host, c := running(t, sim.Options{})
	stranger, _ := running(t, sim.Options{})
	line := func(name, key string) string { return fmt.Sprintf("[%s]:%d %s\n", name, host.SSHPort(), key) }

	for _, name := range []string{host.Address(), c.node.Name} {
		g.Expect(sshTo(t, host, line(name, stranger.HostKey())).findCard(t.Context(), c)).Error().To(MatchError(ContainSubstring("host key is not the one")))
	}
	g.Expect(host.Stats()).To(Equal(sim.Stats{Boots: 1}))
	g.Expect(sshTo(t, host, "@revoked * "+host.HostKey()).findCard(t.Context(), c)).Error().To(MatchError(ContainSubstring("revoked")))

	second := host.HostKeys()[1]
	g.Expect(sshTo(t, host, line(host.Address(), second)).findCard(t.Context(), c)).To(HaveField("MAC", host.MAC().String()))
	g.Expect(c.hostKey).To(Equal(second))
	g.Expect(c.remarks).To(BeEmpty())

	g.Expect(sshTo(t, host, "@cert-authority "+line("*", stranger.HostKey())).findCard(t.Context(), c)).To(HaveField("MAC", host.MAC().String()))
	g.Expect(c.hostKey).To(Equal(host.HostKey()))
	g.Expect(c.remarks).To(ConsistOf(ContainSubstring("SHA256:")))
}

func TestForcedShutdownReachesOnlyOneHost(t *testing.T) {
	g := NewWithT(t)
	first, c := running(t, sim.Options{ForcedCommand: "poweroff"})
	hosts, candidates := []*sim.Host{first}, []*candidate{c}
	for range 3 {
		host, c := running(t, sim.Options{ForcedCommand: "poweroff", SSHPort: first.SSHPort()})
		hosts, candidates = append(hosts, host), append(candidates, c)
	}
	s, failures := sshTo(t, first, ""), make([]error, len(hosts))
	var inspections sync.WaitGroup
	for i, c := range candidates {
		inspections.Go(func() { _, failures[i] = s.findCard(t.Context(), c) })
	}
	inspections.Wait()
	g.Expect(failures).To(HaveEach(MatchError(ContainSubstring("--inspect pod"))))
	sessions := 0
	for _, host := range hosts {
		sessions += host.Stats().Sessions
	}
	g.Expect(sessions).To(Equal(1))
}
