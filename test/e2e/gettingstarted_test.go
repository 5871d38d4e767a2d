//go:build e2e && linux

package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/status"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/rack"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab/prometheus"
)

const (
	adoptAndApply = "kubectl powerhost adopt | kubectl apply -f -"
	// savedWatts is the page's idle less its asleep watts.
	savedWatts = 60 - 2
)

func TestGettingStartedPageLeadsFromRunningPodsToSavedEnergy(t *testing.T) {
	prometheus.Require(t)
	onBareSite(t, rack.ClusterOptions{Timing: rack.DefaultTiming}, func(s *site) {
		// The workers run before the providers are installed, so either may get their pods.
		hosts := s.addHosts("worker", 2, rack.HostOptions{Images: []rack.Image{rack.ClusterAPIImage, rack.ProviderImage}})
		tested, other := hosts[0], hosts[1]
		s.shell().Run("kubectl label node " + strings.Join(names(hosts), " ") + " example.com/disk=ssd")
		web := s.deploy("web", 2, s.onePerHost())
		web.awaitOn(hosts)
		containers := s.containers()
		s.installPlugin()

		page, clusterAPI := s.read("getting-started.md"), s.home.MirrorClusterAPI()
		s.Expect(page.export("RELEASE="+s.rack.Artifacts.Release, "CLUSTER_API="+clusterAPI, "HOST_NAME="+tested.Name)).To(And(
			ContainSubstring("/out/infrastructure-powerhost/%s\n", filepath.Base(s.rack.Artifacts.Release)),
			ContainSubstring("/%s/core-components.yaml\n", filepath.Base(filepath.Dir(clusterAPI)))))
		page.run(page.next("clusterctl init"))

		s.step("inspected over SSH, which only prints", func() { s.expectCardsFoundOverSSH(hosts) })
		// A pod sees the card for the veth that it is. So adopt refuses, and the test takes its advice.
		adoption := page.next(adoptAndApply)
		s.Expect(page.shell.Try(adoption)).Error().To(MatchError(ContainSubstring(
			"Left out %s: its card eth0 reports no Wake-on-LAN, so it would not wake. Enable that in the firmware, or pass --include-unwakeable.", tested.Name)))
		page.run(strings.Replace(adoption, "adopt |", "adopt --include-unwakeable |", 1))
		p := &pool{site: s, name: s.kubectl("get machinedeployments --output=jsonpath='{.items[*].metadata.name}'"), hosts: hosts}
		// Cluster API writes a Machine's conditions before the rest of its status, so the page's wait can end before it names its Node.
		p.awaitSize(2)
		s.Expect(s.kubectl("get pods --all-namespaces --selector=powerhost.cluster.x-k8s.io/purpose --output=name")).To(BeEmpty())
		metrics := s.scrapeManager(p)

		page.run(page.next("kubectl powerhost doctor"))
		// --strict allows no warning, and no check that could not be made.
		s.shell().Run("kubectl powerhost doctor --strict")
		s.step("adopted again", func() { p.expectNothingToAdopt() })
		s.Expect(s.containers()).To(Equal(containers), "The adoption must restart and move no pod.")
		for _, host := range hosts {
			s.Expect(s.powerHost(s, host).Spec.Power.WakeOnLAN.MACAddress).To(Equal(host.MAC.String()))
			s.Expect(host.History()).To(HaveExactElements(rack.SwitchedOn))
			s.Expect(host.MagicPackets()).To(BeZero())
		}

		s.Expect(page.run("exec <<<yes\n" + page.next("kubectl powerhost test"))).To(ContainSubstring("%s passed", tested.Name))
		histories := map[*rack.Host][]rack.Event{tested: {rack.SwitchedOn, rack.ShutDown, rack.Woken}, other: {rack.SwitchedOn}}
		expectHistories := func() {
			t.Helper()
			for host, history := range histories {
				s.Expect(host.History()).To(Equal(history), host.Name)
			}
		}
		expectHistories()

		page.export("POOL=" + p.name)
		shown := page.run(page.next("--replicas=1"))
		s.Expect(p.asleep()).To(HaveLen(1))
		sleeper := p.asleep()[0]
		histories[sleeper] = append(histories[sleeper], rack.ShutDown)
		s.Expect(shown).To(MatchRegexp(`%s .*Asleep .* 2 W declared .*Wh declared`, sleeper.Name))
		p.awaitSize(1)
		s.step("adopted again while a host sleeps", func() {
			s.switchesNothing(func() {
				p.expectNothingToAdopt()
				// The application wants a host for each of its two pods, and nothing else is amiss.
				s.Eventually(s.shell().Try).WithArguments("kubectl powerhost doctor --strict 2>&1 || true").Should(And(
					ContainSubstring("Host %s could run it, but MachineDeployment %s is scaled by hand.", sleeper.Name, p.name),
					ContainSubstring("1 check did not pass, and --strict is set: pending-pods")))
			})
			p.expectSize(s, 1)
		})
		s.expectSavedEnergy(sleeper)
		s.step("every query of the dashboard", func() {
			s.Eventually(metrics.CheckDashboard).WithArguments(t.Context(), filepath.Join(s.rack.Artifacts.Release, "monitoring-dashboard.json")).
				WithPolling(5 * prometheus.Interval).Should(Succeed())
		})

		page.run(page.next("--replicas=2"))
		histories[sleeper] = append(histories[sleeper], rack.Woken)
		expectHistories()
		s.Expect(page.blocks).To(BeEmpty(), "blocks that were not run")
		p.awaitSize(2)
		web.awaitOn(hosts)
		for _, host := range hosts {
			s.Expect(s.node(s, host).Labels).To(HaveKeyWithValue("example.com/disk", "ssd"))
		}
	})
}

// containers describes the workloads so that a restart or a move shows.
func (s *site) containers() []string {
	s.t.Helper()
	pods := &corev1.PodList{}
	s.Expect(s.home.Client.List(s.t.Context(), pods, client.InNamespace(metav1.NamespaceDefault))).To(Succeed())
	var containers []string
	for _, pod := range pods.Items {
		s.Expect(pod.DeletionTimestamp).To(BeNil(), pod.Name)
		s.Expect(pod.Status.ContainerStatuses).To(ConsistOf(HaveField("State.Running", Not(BeNil()))), pod.Name)
		containers = append(containers, fmt.Sprintf("%s on %s: %s", pod.Name, pod.Spec.NodeName, pod.Status.ContainerStatuses[0].ContainerID))
	}
	return containers
}

func (s *site) expectCardsFoundOverSSH(hosts []*rack.Host) {
	s.t.Helper()
	output := s.shell().With("KEY=" + s.rack.SSHKeyFile).Run(`kubectl powerhost adopt --ssh-key "$KEY" --inspect ssh`)
	for _, host := range hosts {
		s.Expect(output).To(And(
			ContainSubstring("%s, on eth0. Wake-on-LAN is not armed.", host.MAC),
			ContainSubstring(strings.Fields(host.SSH("cat /etc/ssh/host_key.pub"))[1])))
	}
}

// expectNothingToAdopt applies adopt's output again. A generation counts every change to a spec.
func (p *pool) expectNothingToAdopt() {
	s := p.site
	s.t.Helper()
	const generations = `get cluster-api --output=jsonpath='{range .items[*]}{.kind}/{.metadata.name} {.metadata.uid} {.metadata.generation}{"\n"}{end}'`
	before := s.kubectl(generations)
	s.Expect(before).To(And(ContainSubstring("PowerHost/"), ContainSubstring("MachineDeployment/"+p.name), ContainSubstring("\nMachine/")))
	s.t.Log(s.shell().Run(adoptAndApply))
	s.Expect(s.kubectl(generations)).To(Equal(before))
	s.shell().Run("kubectl powerhost adopt | kubectl diff -f -")
}

func (s *site) expectSavedEnergy(sleeper *rack.Host) {
	s.t.Helper()
	var report status.Report
	s.Expect(json.Unmarshal([]byte(s.shell().Run("kubectl powerhost status --output=json")), &report)).To(Succeed())
	s.Expect(report.Problems).To(BeEmpty())
	var row status.Host
	s.Expect(report.Hosts).To(ContainElement(HaveField("Name", sleeper.Name), &row))
	// The sleep of the host's test came before the watts, and does not count.
	slept := report.Time.Sub(row.Since.Time)
	s.Expect(slept).To(BeNumerically(">=", quietPeriod))
	s.Expect(row.Saved).To(And(
		HaveField("Source", status.Declared), HaveField("Value", BeNumerically("~", savedWatts*slept.Hours(), savedWatts*2.0/3600))))
	s.Expect(report.Total.Saved).To(HaveField("Figure", *row.Saved))
}
