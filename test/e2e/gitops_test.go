//go:build e2e && linux

package e2e

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/rack"
)

func TestAdoptedPoolIsAllGreenAndApplyingItAgainSwitchesNothing(t *testing.T) {
	skipIfShort(t)
	onSite(t, func(s *site) {
		pool := s.adopt(workers, s.addHosts("host", 3, rack.HostOptions{}))
		s.step("clusterctl describe, with every host awake", s.awaitAllGreen)
		pool.scale(2)
		machines := pool.machineNames(s)

		s.step("applied as Argo CD and as Flux would", func() {
			s.switchesNothing(func() {
				// kubectl diff fails on any drift, which either tool would correct for ever.
				s.kubectl("diff -f %s", pool.manifests)
				s.kubectl("apply -f %s", pool.manifests)
				s.kubectl("apply --server-side --force-conflicts --field-manager=kustomize-controller -f %s", pool.manifests)
			})
		})

		s.kubectl("diff --server-side --force-conflicts --field-manager=kustomize-controller -f %s", pool.manifests)
		pool.expectSize(s, 2)
		s.Expect(pool.machineNames(s)).To(ConsistOf(machines))

		pool.scale(0)
		s.step("clusterctl describe, with every host asleep", s.awaitAllGreen)
	})
}
