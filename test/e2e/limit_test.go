//go:build e2e && linux

package e2e

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/rack"
)

func TestAutoscalerFollowsACeilingAndAFreeze(t *testing.T) {
	onAutoscaledSite(t, func(s *site) {
		hosts := s.addHosts("host", 3, rack.HostOptions{})
		pool := s.adopt(workers, hosts, autoscaled)
		web := s.deploy("web", 3, s.onePerHost())
		web.awaitOn(hosts)
		s.startAutoscaler()

		s.step("a ceiling takes the replicas down, and they stay there", func() {
			s.plugin("limit --hosts 1")
			pool.awaitSize(1)
			s.Consistently(func(g Gomega) { pool.expectSize(g, 1) }, quietPeriod).Should(Succeed())
		})
		s.Expect(pool.wakes()).To(BeZero())
		s.Expect(s.kubectl("get configmap/cluster-autoscaler-status --output=jsonpath='{.data.status}'")).NotTo(ContainSubstring("Backoff"))

		s.step("the autoscaler scales up within a minute of its end", func() {
			s.plugin("limit --end")
			s.Eventually(pool.wakes, time.Minute).Should(Equal(2))
		})
		web.awaitOn(hosts)

		s.step("in a freeze it takes no idle host", func() {
			s.plugin("freeze --for 1h")
			s.home.Workstation.Run(`kubectl wait nodes host-1 host-2 host-3 --for=jsonpath='{.metadata.annotations.cluster-autoscaler\.kubernetes\.io/scale-down-disabled}'=true`)
			web.scale(0)
			s.Consistently(func(g Gomega) { pool.expectSize(g, 3) }, 45*time.Second).Should(Succeed())
		})
		s.step("and afterwards all", func() {
			s.plugin("freeze --end")
			pool.awaitSize(0)
		})
	})
}
