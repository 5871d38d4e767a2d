//go:build e2e && linux

package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/report"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/rack"
)

func TestManualLeadsFromAnEstimateThroughAReportToAnUninstall(t *testing.T) {
	skipIfShort(t)
	onBareSite(t, rack.ClusterOptions{Timing: rack.BriskTiming}, func(s *site) {
		hosts := s.addHosts("worker", 3, rack.HostOptions{Images: []rack.Image{rack.ClusterAPIImage, rack.ProviderImage}})
		retired, spare, busy := hosts[0], hosts[1], hosts[2]
		s.deploy("web", 1, on(busy)).awaitOn([]*rack.Host{busy})
		containers := s.containers()
		s.installPlugin()

		before := s.readSection("savings.md", "Estimate before you install")
		s.Expect(before.run(before.next("kubectl powerhost estimate"))).To(And(
			MatchRegexp(`worker-1 +60 W +sleep`), MatchRegexp(`worker-2 +60 W +sleep`), MatchRegexp(`worker-3: .*default/web-.*node selector`),
			ContainSubstring("saves 120 W on average, or 1051 kWh and 315 in money a year.\nWorth it.")))

		// This keeps Cluster API and the provider off the hosts that are to sleep.
		s.shell().Run("kubectl cordon worker-1 worker-2")
		start := s.read("getting-started.md")
		start.export("RELEASE="+s.rack.Artifacts.Release, "CLUSTER_API="+s.home.MirrorClusterAPI(), "HOST_NAME="+retired.Name)
		start.run(start.next("clusterctl init"))
		s.shell().Run("kubectl uncordon worker-1 worker-2")

		adopting := s.readSection("adopting.md", "Adopt the running workers")
		adopting.next("no SSH")
		// A pod sees the card for the veth that it is.
		adopting.run(strings.Replace(adopting.next("--scaling Policy"), "adopt ", "adopt --include-unwakeable ", 1))
		p := &pool{site: s, name: s.kubectl("get machinedeployments --output=jsonpath='{.items[*].metadata.name}'"), hosts: hosts}
		p.awaitSize(3)

		after := s.readSection("savings.md", "Report what was saved")
		after.run(after.next("perKilowattHour"))
		s.step("the hosts sleep that the estimate named", func() {
			s.kubectl(`patch powerpool/%s --type=merge --patch='{"spec":{"unneededSeconds":10}}'`, p.name)
			p.awaitSize(1)
			s.Expect(p.awake()).To(ConsistOf(busy))
		})
		s.Eventually(s.report).Should(HaveField("Total", And(HaveField("Cycles", int64(2)), HaveField("Money", HaveValue(BeNumerically(">", 0))))))
		s.Expect(after.run(after.next("kubectl powerhost report"))).To(MatchRegexp(`worker-1 +%s +0.0 +1 +0.00 declared +0.00 EUR`, p.name))
		s.Expect(s.shell().Run("cat savings.csv")).To(MatchRegexp(`\n20..-..,power,home,%s,worker-1,false,`, p.name))

		saved := s.report().Total
		retiring := s.readSection("operating.md", "Retire a host")
		retiring.run("exec <<<yes\n" + retiring.next("kubectl powerhost retire worker-1"))
		s.Expect(s.kubectl("get nodes,powerhosts,powerhostrecords --output=name")).NotTo(ContainSubstring(retired.Name))
		s.Expect(s.report()).To(And(
			HaveField("Hosts", ContainElement(And(HaveField("Host", retired.Name), HaveField("Deleted", true), HaveField("Cycles", int64(1))))),
			HaveField("Total.KilowattHours", HaveValue(BeNumerically(">=", *saved.KilowattHours)))))

		s.readSection("install.md", "Uninstall").uninstall("")
		s.expectNothingOfOursLeft()
		s.Expect(retired.History()).To(HaveExactElements(rack.SwitchedOn, rack.ShutDown))
		s.Expect(spare.History()).To(HaveExactElements(rack.SwitchedOn, rack.ShutDown, rack.Woken))
		s.Expect(busy.History()).To(HaveExactElements(rack.SwitchedOn))
		s.Expect(s.containers()).To(Equal(containers))
		s.Expect(strings.Fields(s.kubectl("get nodes --output=name"))).To(ConsistOf(ContainSubstring("control-plane"), "node/worker-2", "node/worker-3"))
		s.Expect(s.kubectl("get nodes --output=jsonpath='{..labels}{..annotations}{..taints}'")).NotTo(ContainSubstring("cluster.x-k8s.io"))
	})
}

func (s *site) report() (r report.Report) {
	s.t.Helper()
	s.Expect(json.Unmarshal([]byte(s.plugin("report --output=json")), &r)).To(Succeed())
	return r
}
