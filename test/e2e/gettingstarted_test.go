//go:build e2e && linux

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/rack"
)

func TestGettingStartedPageLeadsToASleepingHostAndBack(t *testing.T) {
	onBareSite(t, rack.ClusterOptions{Timing: rack.DefaultTiming}, func(s *site) {
		// The workers run before the providers are installed, so either may get their pods.
		hosts := s.addHosts("worker", 2, rack.HostOptions{Images: []rack.Image{rack.ClusterAPIImage, rack.ProviderImage}})
		host, bystander := hosts[0], hosts[1]
		s.home.Workstation.Run("kubectl label node " + host.Name + " example.com/disk=ssd")
		web := s.deploy("web", 2, s.onePerHost())
		web.awaitOn(hosts)

		clusterAPI := s.home.MirrorClusterAPI()
		values := []string{
			"RELEASE=" + s.rack.Artifacts.Release,
			"CLUSTER_API=" + clusterAPI,
			"HOST_NAME=" + host.Name,
			"HOST_ADDRESS=" + host.Address,
			"HOST_MAC=" + host.MAC.String(),
			"SSH_USER=root",
			"SSH_KEY=" + s.rack.SSHKeyFile,
		}
		blocks := shellBlocks(s.page("getting-started.md"))
		s.Expect(blocks).NotTo(BeEmpty())
		s.expectOnlyExports(blocks[0], values)
		s.Expect(blocks[0]).To(ContainSubstring("/out/infrastructure-powerhost/%s\n", filepath.Base(s.rack.Artifacts.Release)))
		s.Expect(blocks[0]).To(ContainSubstring("/%s/core-components.yaml\n", filepath.Base(filepath.Dir(clusterAPI))))

		asleep := false
		for _, block := range blocks[1:] {
			firstLine, _, _ := strings.Cut(block, "\n")
			s.step(firstLine, func() { s.t.Log(s.home.Workstation.With(values...).Run(block)) })
			if strings.Contains(block, "--replicas=") {
				asleep = strings.Contains(block, "--replicas=0")
			}
			s.Expect(host.IsOn()).To(Equal(!asleep), "the power of %s after:\n%s", host.Name, block)
		}

		s.Expect(host.History()).To(HaveExactElements(rack.SwitchedOn, rack.ShutDown, rack.Woken))
		s.Expect(bystander.History()).To(HaveExactElements(rack.SwitchedOn))
		s.Expect(s.node(s, host).Labels).To(HaveKeyWithValue("example.com/disk", "ssd"))
		web.awaitOn(hosts)
	})
}

// expectOnlyExports makes sure that the test replaces nothing of the page but the values of its variables.
func (s *site) expectOnlyExports(block string, values []string) {
	s.t.Helper()
	var exports []OmegaMatcher
	for _, value := range values {
		name, _, _ := strings.Cut(value, "=")
		exports = append(exports, MatchRegexp(`^export %s=\S+$`, name))
	}
	s.Expect(strings.Split(strings.TrimSpace(block), "\n")).To(ConsistOf(exports))
}
