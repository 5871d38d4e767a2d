package estimate

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab/prometheus"
)

// hoursKept is the length of a history that ends now. Its hours 4 to 8 are busy, and nothing was scraped from 10 to 12.
const hoursKept = 26

// exposition is the history of clusters of a control plane and three workers of 8 cores.
type exposition struct {
	strings.Builder
	start   time.Time
	cluster string
}

// add writes a series. Its value is by the hour. A counter grows by that each second.
func (x *exposition) add(name, labels string, value func(hour int) float64) {
	var total float64
	for minute := range hoursKept*60 + 1 {
		now := value(minute / 60)
		if minute/120 == 5 {
			continue
		}
		if total += 60 * now; strings.HasSuffix(name, "_total") {
			now = total
		}
		fmt.Fprintf(x, "%s{cluster=%q,%s} %g %d\n", name, x.cluster, labels, now, x.start.Unix()+60*int64(minute))
	}
}

func always(value float64) func(int) float64 { return func(int) float64 { return value } }

func whileBusy(busy, otherwise float64) func(int) float64 {
	return func(hour int) float64 {
		if hour/4 == 1 {
			return busy
		}
		return otherwise
	}
}

// addState is what kube-state-metrics tells. One pod asks for a core, and another has ended.
func (x *exposition) addState(cluster string) {
	x.cluster = cluster
	for i, node := range []string{"control", "a", "b", "c"} {
		x.add("kube_node_status_allocatable", `resource="cpu",node="`+node+`"`, always(8))
		x.add("kube_node_status_allocatable", `resource="memory",node="`+node+`"`, always(32<<30))
		x.add("kube_node_info", fmt.Sprintf(`node=%q,internal_ip="192.0.2.%d"`, node, i+1), always(1))
	}
	x.add("kube_node_role", `node="control",role="control-plane"`, always(1))
	x.add("kube_node_spec_taint", `node="control",effect="NoSchedule"`, always(1))
	x.add("kube_pod_container_resource_requests", `namespace="apps",pod="web",container="c",node="a",resource="cpu"`, always(1))
	x.add("kube_pod_status_phase", `namespace="apps",pod="web",phase="Running"`, always(1))
	x.add("kube_pod_container_resource_requests", `namespace="apps",pod="done",container="c",node="b",resource="cpu"`, always(8))
	x.add("kube_pod_status_phase", `namespace="apps",pod="done",phase="Succeeded"`, always(1))
}

func TestHistoryOfARealPrometheusIsReplayed(t *testing.T) {
	x := &exposition{start: time.Now().Truncate(time.Minute).Add(-hoursKept * time.Hour)}
	x.addState("unmeasured")
	x.addState("cadvisor")
	x.add("container_cpu_usage_seconds_total", `namespace="apps",pod="web",container="c"`, whileBusy(16, 0.1))
	// cAdvisor also gives each pod's sum, which must not count twice.
	x.add("container_cpu_usage_seconds_total", `namespace="apps",pod="web"`, always(16))
	x.addState("exporter")
	for i := range 3 {
		for cpu := range 8 {
			x.add("node_cpu_seconds_total", fmt.Sprintf(`instance="192.0.2.%d:9100",mode="idle",cpu="%d"`, i+2, cpu), whileBusy(1./3, 0.99))
		}
	}
	url := prometheus.Start(t, prometheus.Options{History: x.String() + "# EOF\n"}).URL

	for _, cluster := range []string{"cadvisor", "exporter"} {
		t.Run(cluster, func(t *testing.T) {
			// These are 20,160 steps, of which Prometheus gives 11,000 at once.
			g, e := NewWithT(t), estimated(t, "", "--prometheus", url, "--since", "14d", "--match", "cluster="+cluster)
			g.Expect(e.Gaps).To(HaveLen(2), "before the history, and within it")
			g.Expect(e.Gaps[1].To - e.Gaps[1].From).To(BeNumerically("~", 7200, 600))
			g.Expect(e.Seconds - e.GapSeconds).To(BeNumerically("~", 24*3600, 900))
			g.Expect(e.PerfectShare).To(BeNumerically("~", 2./3*20/24, 0.01))
			g.Expect(e.AsleepShare).To(And(BeNumerically("<", e.PerfectShare), BeNumerically(">", 0.9*e.PerfectShare)))
			g.Expect(e.Wakes).To(Equal(2))
			g.Expect(e.Hosts).To(And(HaveLen(4), ContainElement(And(HaveField("Name", "control"), HaveField("AsleepShare", 0.)))))
			g.Expect(e.Notes).To(ContainElement(ContainSubstring("the cluster itself could not be read")))
		})
	}
	for match, says := range map[string]string{
		"job=": "has several clusters", "cluster=unmeasured": "would pass for idle", "cluster=other": "needs kube-state-metrics", `cluster=a@}\`: "needs kube-state-metrics",
	} {
		NewWithT(t).Expect(execute(t, "", "--prometheus", url, "--since", "1h", "--match", match)).Error().To(MatchError(ContainSubstring(says)), match)
	}
}

func TestPasswordIsSentAndNeverShown(t *testing.T) {
	g, passwords := NewWithT(t), make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		passwords <- password
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	url := strings.Replace(server.URL, "//", "//me:hunter2@", 1)
	g.Expect(execute(t, "", "--prometheus", url)).Error().To(MatchError(And(ContainSubstring("401"), Not(ContainSubstring("hunter2")))))
	g.Expect(passwords).To(Receive(Equal("hunter2")))
	server.Close()
	g.Expect(execute(t, "", "--prometheus", url)).Error().To(MatchError(And(ContainSubstring("cannot be reached"), Not(ContainSubstring("hunter2")))))
}
