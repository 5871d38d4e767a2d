//go:build e2e && linux

package e2e

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/rack"
)

func TestHealthCheckReplacesAHostThatDied(t *testing.T) {
	skipIfShort(t)
	onSite(t, func(s *site) {
		pool := s.adopt(workers, s.addHosts("host", 3, rack.HostOptions{}), "UNHEALTHY_TIMEOUT_SECONDS=20")
		pool.scale(2)
		victim, survivor, spare := pool.awake()[0], pool.awake()[1], pool.asleep()[0]
		web := s.deploy("web", 2, s.onePerHost())
		web.awaitOn(pool.awake())

		s.step("the spare takes over", func() {
			victim.Break()
			web.awaitOn([]*rack.Host{survivor, spare})
			pool.awaitSize(2)
		})

		s.Expect(victim.History()).To(HaveExactElements(rack.SwitchedOn, rack.LostPower))
		s.Expect(survivor.History()).To(HaveExactElements(rack.SwitchedOn))
		s.Expect(spare.History()).To(HaveExactElements(rack.SwitchedOn, rack.ShutDown, rack.Woken))
	})
}
