//go:build e2e && linux

package e2e

import (
	"fmt"
	"net"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/e2e/rack"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab/prometheus"
)

// The load is memory: each host has a cgroup that counts its own, and holding it costs no processor time.
// Ballast takes a host from about 3% of its memory to 45%.
const hostMemory, ballast = 2 << 30, 850 << 20

const (
	resourceSignal   = `{resource: {name: memory, downBelowPercent: 25, upAbovePercent: 40}}`
	prometheusSignal = `{prometheus: {address: %q, query: node_memory_working_set_bytes, downBelow: 512Mi, upAbove: 820Mi}}`
)

// followLoad takes a full pool of three, with a pod on each host that fits on no other,
// down and up by metrics-server and again by Prometheus.
func (s *site) followLoad(p *pool, web workload) {
	wakes := p.wakes()

	s.step("without metrics-server the pool says so", func() {
		p.follow(resourceSignal)
		s.Eventually(p.metricsAvailable).Should(And(
			HaveField("Status", metav1.ConditionFalse), HaveField("Message", ContainSubstring("Install metrics-server"))))
	})
	s.step("idle hosts stay while their pods have nowhere to go", func() {
		s.home.InstallMetricsServer()
		s.Eventually(p.policy).Should(HaveField("Decision", ContainSubstring("has nowhere to go")))
		s.Expect(p.metricsAvailable(s).Status).To(Equal(metav1.ConditionTrue))
		p.expectSize(s, 3)
	})
	s.step("down by metrics-server", func() {
		web.scale(2)
		p.awaitSizeAt(2, infrav1.LevelBelow)
		web.awaitOn(p.awake())
	})
	loaded := p.awake()
	s.step("up by metrics-server", func() {
		holdMemory(loaded, ballast)
		p.awaitSizeAt(3, infrav1.LevelAbove)
	})

	s.step("down by Prometheus", func() {
		p.follow(fmt.Sprintf(prometheusSignal, s.scrapeKubelets(p.hosts).URL))
		s.Eventually(p.policy).Should(HaveField("Readings", HaveExactElements(And(
			HaveField("Signal", "query 1"), HaveField("Level", infrav1.LevelBetween)))))
		p.expectSize(s, 3)
		holdMemory(loaded, 0)
		p.awaitSizeAt(2, infrav1.LevelBelow)
		web.awaitOn(p.awake())
	})
	s.step("up by Prometheus", func() {
		holdMemory(p.awake(), ballast)
		p.awaitSizeAt(3, infrav1.LevelAbove)
	})
	s.Expect(p.wakes()).To(Equal(wakes + 2))
}

// follow scales the pool by one signal, with no delay and down to two hosts.
func (p *pool) follow(signal string) {
	p.site.t.Helper()
	p.site.kubectl(`patch powerpool/%s --type=merge --patch='spec: {scaling: Policy, minReplicas: 2, `+
		`load: {signals: [%s], upAfterSeconds: 0, downAfterSeconds: 0, cooldownSeconds: 0}}'`, p.name, signal)
}

func (p *pool) status(g Gomega) infrav1.PowerPoolStatus {
	object := &infrav1.PowerPool{}
	g.Expect(p.site.get(p.name, object)).To(Succeed())
	return object.Status
}

func (p *pool) policy(g Gomega) infrav1.PolicyStatus {
	policy := p.status(g).Policy
	g.Expect(policy).NotTo(BeNil())
	return *policy
}

func (p *pool) metricsAvailable(g Gomega) metav1.Condition {
	condition := meta.FindStatusCondition(p.status(g).Conditions, infrav1.MetricsAvailableCondition)
	g.Expect(condition).NotTo(BeNil())
	return *condition
}

// awaitSizeAt waits for the policy to ask for a size with its reading at a level, and for the hosts to follow.
func (p *pool) awaitSizeAt(size int, level infrav1.Level) {
	s := p.site
	s.t.Helper()
	s.Eventually(func(g Gomega) {
		policy := p.policy(g)
		g.Expect(policy).To(And(HaveField("Replicas", BeEquivalentTo(size)), HaveField("Readings", HaveExactElements(HaveField("Level", level)))))
		s.rack.Logf("%s %s", policy.Readings[0].Message, policy.Decision)
	}).Should(Succeed())
	p.awaitSize(size)
}

func holdMemory(hosts []*rack.Host, bytes int) {
	for _, host := range hosts {
		host.SSH(fmt.Sprintf("head -c %d /dev/zero >/run/ballast", bytes))
	}
}

func (s *site) scrapeKubelets(hosts []*rack.Host) *prometheus.Server {
	s.t.Helper()
	var targets []string
	for _, host := range hosts {
		targets = append(targets, net.JoinHostPort(host.Address, "10250"))
	}
	return prometheus.Start(s.t, prometheus.Options{
		Listen: net.JoinHostPort(rack.NearLAN.Router(), "9090"),
		Scrape: []prometheus.ScrapeConfig{{
			JobName: "kubelet", Scheme: "https", MetricsPath: "/metrics/resource", TLSConfig: prometheus.TLSConfig{InsecureSkipVerify: true},
			StaticConfigs: []prometheus.StaticConfig{{Targets: targets}},
		}},
	})
}
