//go:build e2e && linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	. "github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/rack"
)

// quietPeriod is several times what a replica change takes to reach a host, and longer than a brisk lease.
const quietPeriod = 20 * time.Second

var managerFault = regexp.MustCompile(`.*(is forbidden: User|Observed a panic|panic: ).*`)

// kubeadmServer matches the logs of a control plane that kubeadm starts. Its servers are forbidden all until RBAC is set up.
var kubeadmServer = regexp.MustCompile(`/kube-system_kube-(apiserver|controller-manager|scheduler)-`)

// expectPromisesKept ends every test.
func (s *site) expectPromisesKept() {
	s.t.Helper()
	for _, host := range s.hosts {
		s.Expect(host.History()).NotTo(ContainElement(rack.ShutDownBusy), "%s was not drained", host.Name)
	}
	s.expectNoFaultLogged()
}

// expectNoFaultLogged looks for panics and missing rights in the logs of the pods that still exist.
func (s *site) expectNoFaultLogged() {
	s.t.Helper()
	logs, err := filepath.Glob(filepath.Join(s.rack.LogDir, "*", "pods", "*", "*", "*.log"))
	s.Expect(err).NotTo(HaveOccurred())
	s.Expect(logs).NotTo(BeEmpty())
	for _, path := range logs {
		log, err := os.ReadFile(path)
		if os.IsNotExist(err) || kubeadmServer.MatchString(path) {
			continue
		}
		s.Expect(err).NotTo(HaveOccurred())
		s.Expect(managerFault.FindAllString(string(log), 3)).To(BeEmpty(), path)
	}
}

// hardware describes all that has happened to the hosts.
func (s *site) hardware() []string {
	var hosts []string
	for _, host := range s.hosts {
		hosts = append(hosts, fmt.Sprintf("%s: %q, %d magic packets", host.Name, host.History(), host.MagicPackets()))
	}
	return hosts
}

// switchesNothing fails if a host changes power, or is sent a magic packet, during the action or soon after it.
func (s *site) switchesNothing(action func()) {
	s.t.Helper()
	before := s.hardware()
	action()
	s.Consistently(s.hardware, quietPeriod).Should(Equal(before))
}
