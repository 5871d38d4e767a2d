//go:build e2e && linux

package e2e

import (
	"os"

	. "github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/ssh"
)

// expectJoinToAwaitTheBoot runs bootstrap data as the manager would, while systemd has a job in the way of the network.
func (d *debian) expectJoinToAwaitTheBoot() {
	d.t.Helper()
	key, err := os.ReadFile(d.rack.SSHKeyFile)
	d.Expect(err).NotTo(HaveOccurred())
	credentials, err := ssh.ParseCredentials("ssh", map[string][]byte{"username": []byte("root"), "ssh-privatekey": key})
	d.Expect(err).NotTo(HaveOccurred())
	data, err := join.Parse(map[string][]byte{"value": []byte("#cloud-config\nruncmd:\n- touch /var/joined\n")})
	d.Expect(err).NotTo(HaveOccurred())
	shell := ssh.New(ssh.Config{Address: d.Address, Credentials: credentials, Kept: &ssh.KeptLogin{}})
	advance := func() (join.Progress, error) {
		return join.Advance(d.t.Context(), shell, join.Run{Kind: join.Bootstrap, ID: "1", Owner: "power/a", NodeName: d.Name, Address: d.Address, Data: data})
	}

	d.SSH(`systemctl stop network-online.target
		systemd-run --no-block --unit=dhcp -p Type=oneshot -p Before=network-online.target sh -c 'until [ -e /run/leased ]; do sleep 1; done'`)
	d.Eventually(advance).Should(And(HaveField("Phase", join.Running), HaveField("Message", ContainSubstring("dhcp.service"))))
	d.SSH("test ! -e /var/joined && touch /run/leased")
	d.Eventually(advance).Should(HaveField("Phase", Not(Equal(join.Running))))
	d.SSH("test -e /var/joined")
}
