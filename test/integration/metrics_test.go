package integration

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab/prometheus"
)

const monitoringDir = "../../config/monitoring"

// shippedScrape applies what comes with the ServiceMonitor, and does with that what the Prometheus Operator would.
func (s *site) shippedScrape(address string) prometheus.ScrapeConfig {
	monitor, err := prometheus.ReadServiceMonitor(filepath.Join(monitoringDir, "servicemonitor.yaml"))
	s.Expect(err).NotTo(HaveOccurred())
	s.Expect(theLab.Apply(s.ctx, monitor.Companions)).To(Succeed())

	credentials, secret := monitor.Endpoint.Authorization.Credentials, &corev1.Secret{}
	s.Eventually(func() ([]byte, error) {
		err := admin.Get(s.ctx, client.ObjectKey{Namespace: monitor.Namespace, Name: credentials.Name}, secret)
		return secret.Data[credentials.Key], err
	}).ShouldNot(BeEmpty())
	return monitor.Scrape(address, string(secret.Data[credentials.Key]))
}

func TestPrometheusSeesHostsCycleAndWhatTheySave(t *testing.T) {
	prometheus.Require(t)
	startEarly(t)
	s := newBareSite(t)
	address, err := theLab.ReserveAddress(s.ctx)
	s.Expect(err).NotTo(HaveOccurred())
	s.managerArgs = []string{"--diagnostics-address", address}
	s.restartManager()
	rules, err := filepath.Abs(filepath.Join(monitoringDir, "alerts.yaml"))
	s.Expect(err).NotTo(HaveOccurred())
	p := prometheus.Start(t, prometheus.Options{Scrape: []prometheus.ScrapeConfig{s.shippedScrape(address)}, RuleFiles: []string{rules}})
	// value returns a query for Eventually to repeat. HERE selects the site's namespace.
	value := func(query string, args ...any) func() (float64, error) {
		query = strings.ReplaceAll(fmt.Sprintf(query, args...), "HERE", fmt.Sprintf("namespace=%q", s.name))
		return func() (float64, error) { return p.Value(s.ctx, query) }
	}
	expect := func(want float64, query string, args ...any) {
		t.Helper()
		s.Eventually(value(query, args...)).WithPolling(prometheus.Interval).Should(Equal(want), query)
	}
	const energy = "powerhost_host_energy_saved_joules_total"

	s.addLocalCluster()
	metered, bmc := s.withRedfish("metered", only())
	bmc.SetWatts(8)
	metered.enrol()
	declared := s.sleepingHost("declared", spec(func(spec *infrav1.PowerHostSpec) {
		spec.Watts = infrav1.HostWatts{Idle: new(resource.MustParse("95")), Asleep: new(resource.MustParse("5"))}
	}))
	unknown := s.sleepingHost("unknown", mode(infrav1.ModeAlwaysOff))
	s.addPool(0)
	expect(3, `powerhost_hosts{HERE, pool="workers", state="Asleep"}`)
	expect(8, `powerhost_host_power_watts{HERE, source="Measured"}`)
	expect(0, `powerhost_wake_duration_seconds_count{HERE, pool="workers"}`)

	// A meter counts once it has settled, which takes a minute awake and a minute asleep.
	s.Eventually(metered.record).WithTimeout(2 * patience).Should(HaveField("Draw.Asleep", Not(BeNil())))
	bmc.SetWatts(208)
	s.scale(2)
	expect(2, `powerhost_pool_current_size{HERE, pool="workers"}`)
	expect(2, `powerhost_pool_target_size{HERE, pool="workers"}`)
	expect(208, `powerhost_host_power_watts{HERE, source="Measured"}`)
	expect(95, `powerhost_host_power_watts{HERE, source="Declared"}`)
	expect(2, `powerhost_wake_duration_seconds_count{HERE, pool="workers"}`)
	recorded := func() []int32 {
		return slices.Concat(metered.record().Timings.WakeSeconds, declared.record().Timings.WakeSeconds)
	}
	s.Eventually(recorded).Should(HaveLen(2))
	// A record rounds each wake up to the second.
	s.Expect(value(`powerhost_wake_duration_seconds_sum{HERE}`)()).To(BeNumerically("~", recorded()[0]+recorded()[1]-1, 1))
	slept := float64(declared.record().Savings.AsleepSeconds)
	s.Expect(slept).To(BeNumerically(">", 0))
	expect(slept, `powerhost_host_asleep_seconds_total{HERE, host=%q}`, declared.Name())
	expect(90*slept, energy+`{HERE, host=%q, source="Declared"}`, declared.Name())

	s.Eventually(metered.record).WithTimeout(2 * patience).Should(HaveField("Draw.Awake", Not(BeEmpty())))
	sleptUnpriced := metered.record().Savings.AsleepSeconds
	s.scale(0)
	s.Eventually(metered.state).Should(Equal(infrav1.StateAsleep))
	bmc.SetWatts(8)
	expect(2, `powerhost_sleep_duration_seconds_count{HERE, pool="workers"}`)
	expect(290, `sum(powerhost_host_power_saved_watts{HERE})`)
	expect(1, `powerhost_operations_total{method="ssh", operation="Sleep", result="Success"}`)
	expect(1, `powerhost_operations_total{method="redfish", operation="Sleep", result="Success"}`)
	expect(1, `powerhost_operations_total{method="wakeOnLAN", operation="Wake", result="Success"} > bool 0`)
	s.Eventually(p.CheckDashboard).WithArguments(s.ctx, filepath.Join(monitoringDir, "dashboard.json")).WithPolling(5 * time.Second).Should(Succeed())
	s.Expect(p.Query(s.ctx, `ALERTS`)).To(BeEmpty(), "all hosts sleep")

	measured := value(energy+`{HERE, host=%q, source="Measured"}`, metered.Name())
	s.Eventually(measured).Should(BeNumerically(">", 0))
	before, err := measured()
	s.Expect(err).NotTo(HaveOccurred())
	s.manager.Kill()
	expect(0, `up`)
	s.startManager()
	expect(0, `powerhost_wake_duration_seconds_count{HERE}`)
	s.Eventually(measured).Should(BeNumerically(">", before))
	expect(200, energy+`{HERE, host=%[1]q} / on (host) (powerhost_host_asleep_seconds_total{HERE, host=%[1]q} - %d)`, metered.Name(), sleptUnpriced)
	expect(90, energy+`{HERE, host=%[1]q} / on (host) powerhost_host_asleep_seconds_total{HERE, host=%[1]q}`, declared.Name())
	expect(0, `sum(resets(`+energy+`[1h])) + sum(resets(powerhost_host_asleep_seconds_total[1h]))`)

	expect(1, `powerhost_host_asleep_seconds_total{HERE, host=%q} > bool 60`, unknown.Name())
	expect(1, `absent_over_time(`+energy+`{host=%q}[1h])`, unknown.Name())
	s.delete(unknown.ref())
	expect(1, `absent({__name__=~"powerhost_.*", host=%q})`, unknown.Name())
}
