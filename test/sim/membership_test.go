package sim_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/ssh"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

func shell(g *WithT, host *sim.Host) join.Shell {
	credentials, err := ssh.ParseCredentials("login", map[string][]byte{"username": []byte("root"), "password": []byte(password)})
	g.Expect(err).NotTo(HaveOccurred())
	return ssh.New(ssh.Config{Address: host.Address(), Port: host.SSHPort(), Credentials: credentials})
}

// advance returns what polls a run, over a new connection each time.
func advance(t *testing.T, host *sim.Host, kind join.Kind, id string) func() (join.Progress, error) {
	t.Helper()
	g := NewWithT(t)
	data, err := join.Parse(map[string][]byte{"value": []byte("#cloud-config\nruncmd: [kubeadm join]")})
	g.Expect(err).NotTo(HaveOccurred())
	run := join.Run{Kind: kind, ID: id, Owner: "lab/host-1", NodeName: host.Name(), Address: host.Address(), Data: data}
	return func() (join.Progress, error) { return join.Advance(t.Context(), shell(g, host), run) }
}

func TestKubeletRunsFromAJoinToAReset(t *testing.T) {
	c := newCluster(t)
	options, resets := c.options(), make(chan struct{}, 1)
	options.Unjoined, options.OnReset = true, func() { resets <- struct{}{} }
	g, host := newHost(t, options)
	start(g, host)
	g.Expect(host.KubeletRunning()).To(BeFalse())
	g.Expect(join.Inspect(t.Context(), shell(g, host))).To(Equal(join.Inspection{BootID: host.BootID()}))

	host.SetNextRegistration(sim.Registration{KubeletVersion: "v1.35.0", Labels: map[string]string{"new": "yes"}})
	g.Eventually(advance(t, host, join.Bootstrap, "1")).Should(Equal(join.Progress{ID: "1", Phase: join.Succeeded, BootID: host.BootID()}))
	g.Eventually(c.node).Should(And(HaveField("Status.NodeInfo.KubeletVersion", "v1.35.0"), HaveField("Labels", HaveKey("new")), HaveField("Spec.Taints", BeEmpty())))

	host.SetCertificateExpiry(time.Now().Add(-time.Hour))
	host.Reboot()
	g.Eventually(host.State).Should(Equal(sim.Up))
	g.Expect(host.KubeletRunning()).To(BeFalse())
	g.Expect(join.Inspect(t.Context(), shell(g, host))).To(And(HaveField("Member", true),
		HaveField("CertificateExpiry", BeTemporally("~", time.Now().Add(-time.Hour), time.Minute))))

	g.Eventually(advance(t, host, join.Reset, "2")).Should(HaveField("Phase", join.Succeeded))
	g.Expect(resets).To(Receive())
	g.Expect(host.Joined()).To(BeFalse())
	g.Eventually(advance(t, host, join.Bootstrap, "3")).Should(HaveField("Phase", join.Succeeded))
	g.Expect(host.KubeletRunning()).To(BeTrue())
	g.Expect(host.Stats()).To(And(HaveField("Joins", 2), HaveField("Resets", 1)))
}

func TestJoinsAndResetsFailAsTold(t *testing.T) {
	g, host := newHost(t, sim.Options{Unjoined: true})
	start(g, host)
	host.SetFaults(sim.Faults{ForeignMembership: true})
	g.Expect(advance(t, host, join.Bootstrap, "1")()).To(HaveField("Phase", join.Refused))
	g.Expect(advance(t, host, join.Reset, "2")()).To(HaveField("Phase", join.Refused))

	host.SetFaults(sim.Faults{FailJoin: true, FailReset: true})
	g.Eventually(advance(t, host, join.Bootstrap, "3")).Should(HaveField("Message", MatchRegexp("kubeadm join.*simulated failure")))
	g.Eventually(advance(t, host, join.Reset, "4")).Should(HaveField("Message", ContainSubstring("default reset failed")))

	host.SetJoinTime(time.Hour)
	g.Expect(advance(t, host, join.Bootstrap, "5")()).To(HaveField("Phase", join.Running))
	host.Reboot()
	g.Eventually(advance(t, host, join.Bootstrap, "5")).Should(HaveField("Message", ContainSubstring("rebooted")))
	g.Expect(host.Stats().Joins).To(Equal(2))
}
