package release

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab/prometheus"
)

var allMonitoring = []string{
	"--set=monitoring.serviceMonitor.enabled=true", "--set=monitoring.alerts.enabled=true", "--set=monitoring.dashboard.enabled=true",
}

// renderMonitoring returns what flags add to the chart.
func renderMonitoring(t *testing.T, flags ...string) objects {
	t.Helper()
	return renderChart(t, chartDir(), append(flags, "--show-only=templates/generated/monitoring.yaml")...)
}

func TestAlertsPassTheirTestsAndEachIsDocumented(t *testing.T) {
	t.Parallel()
	prometheus.Require(t)
	g := NewWithT(t)
	promtool := program{path: "promtool", dir: filepath.Join(checkout, "config", "monitoring")}
	promtool.must(t, "check", "rules", "--lint-fatal", releaseFile("monitoring-alerts.yaml"))
	promtool.must(t, "test", "rules", "alerts_test.yaml")

	tests, page := readFile(t, filepath.Join(promtool.dir, "alerts_test.yaml")), readFile(t, filepath.Join(checkout, "docs", "monitoring.md"))
	rules := strings.Split(readFile(t, releaseFile("monitoring-alerts.yaml")), "- alert: ")[1:]
	g.Expect(rules).NotTo(BeEmpty())
	for _, rule := range rules {
		name, _, _ := strings.Cut(rule, "\n")
		g.Expect(tests).To(ContainSubstring("- alertname: " + name + "\n"))
		g.Expect(page).To(ContainSubstring("| `" + name + "` |"))
	}
}

func TestChartAndReleaseShipTheSameMonitoring(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	rule := decode(t, readFile(t, releaseFile("monitoring-prometheusrule.yaml")))
	g.Expect(rule[0].Object["spec"]).To(Equal(decode(t, readFile(t, releaseFile("monitoring-alerts.yaml")))[0].Object))

	g.Expect(renderMonitoring(t, allMonitoring[0]).byName()).To(BeComparableTo(decode(t, readFile(t, releaseFile("monitoring-servicemonitor.yaml"))).byName()))
	g.Expect(renderMonitoring(t, allMonitoring[1]).byName()).To(BeComparableTo(rule.byName()))
	dashboard := only[corev1.ConfigMap](t, renderMonitoring(t, allMonitoring[2]), "ConfigMap")
	g.Expect(dashboard.Data).To(HaveKeyWithValue("powerhost.json", MatchJSON(readFile(t, releaseFile("monitoring-dashboard.json")))))
	g.Expect(dashboard.Labels).To(HaveKeyWithValue("grafana_dashboard", "1"))
}

func TestMonitoringTakesTheChartsNamespaceAndLabels(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	all := renderMonitoring(t, slices.Concat(allMonitoring, []string{"--namespace=elsewhere", "--set=monitoring.serviceMonitor.labels.release=a",
		"--set=monitoring.alerts.labels.release=b", "--set=monitoring.dashboard.labels.release=c"})...)

	for kind, label := range map[string]string{"ServiceMonitor": "a", "PrometheusRule": "b", "ConfigMap": "c"} {
		g.Expect(all.ofKind(kind)[0].GetLabels()).To(HaveKeyWithValue("release", label), kind)
	}
	for _, object := range all.without("ClusterRole").without("ClusterRoleBinding") {
		g.Expect(object.GetNamespace()).To(Equal("elsewhere"), object.GetKind())
	}
	g.Expect(all.ofKind("ClusterRoleBinding")[0].Object["subjects"]).To(ConsistOf(HaveKeyWithValue("namespace", "elsewhere")))
}

// The integration tests scrape a manager with the endpoint's settings and token.
func TestServiceMonitorLeadsToTheManagersPort(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	all := decode(t, readFile(t, releaseFile("monitoring-servicemonitor.yaml")))
	monitor, service := all.ofKind("ServiceMonitor")[0], only[corev1.Service](t, all, "Service")
	pod := only[appsv1.Deployment](t, kustomized(t), "Deployment").Spec.Template

	selector, _, err := unstructured.NestedStringMap(monitor.Object, "spec", "selector", "matchLabels")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(labels.SelectorFromSet(selector).Matches(labels.Set(service.Labels))).To(BeTrue())
	g.Expect(labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(pod.Labels))).To(BeTrue())
	port := service.Spec.Ports[0]
	g.Expect(monitor.Object["spec"]).To(HaveKeyWithValue("endpoints", ConsistOf(HaveKeyWithValue("port", port.Name))))
	g.Expect(pod.Spec.Containers[0].Ports).To(ContainElement(And(HaveField("Name", port.TargetPort.StrVal), HaveField("ContainerPort", port.Port))))
}
