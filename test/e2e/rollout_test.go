//go:build e2e && linux

package e2e

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/rack"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/sandbox"
)

// The two share a rack to spare the processors.
func TestRollingUpdateCompletesAndThePoolThenFollowsLoad(t *testing.T) {
	skipIfShort(t)
	sandbox.StartEarly(t)
	onSite(t, func(s *site) {
		hosts := s.addHosts("host", 3, rack.HostOptions{Memory: hostMemory})
		pool := s.adopt(workers, hosts)
		web := s.deploy("web", 3, s.onePerHost())
		web.awaitOn(hosts)
		old := pool.machineNames(s)

		s.step("every Machine is replaced, one host at a time", func() {
			s.shell().With("POOL=" + pool.name).Run(`
				kubectl -n "$NAMESPACE" create -f - <<-END
				apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
				kind: PowerMachineTemplate
				metadata: {name: second}
				spec: {template: {spec: {hostSelector: {matchLabels: {pool: workers}}}}}
				END
				kubectl -n "$NAMESPACE" patch "machinedeployment/$POOL" --type=merge \
					--patch='{"spec":{"template":{"spec":{"infrastructureRef":{"name":"second"}}}}}'`)
			s.Eventually(func(g Gomega) {
				s.Expect(len(pool.asleep())).To(BeNumerically("<=", 1), "hosts without power")
				g.Expect(pool.machineNames(g)).NotTo(ContainElement(BeElementOf(old)))
				pool.expectSize(g, len(hosts))
			}, 2*patience).Should(Succeed())
		})

		for _, host := range hosts {
			s.Expect(host.History()).To(HaveExactElements(rack.SwitchedOn, rack.ShutDown, rack.Woken), host.Name)
		}
		web.awaitOn(hosts)

		s.followLoad(pool, web)
	}, rack.MetricsServerImage)
}
