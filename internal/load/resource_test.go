package load_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	metricsv1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/load"
)

// nodes returns w<number> with the addresses 192.0.2.<number> and 2001:db8::<number>, 4 processors and 8Gi.
func nodes(numbers ...int) []corev1.Node {
	var list []corev1.Node
	for _, number := range numbers {
		name := fmt.Sprint("w", number)
		list = append(list, corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)},
			Status: corev1.NodeStatus{
				Allocatable: corev1.ResourceList{"cpu": resource.MustParse("4"), "memory": resource.MustParse("8Gi")},
				Addresses: []corev1.NodeAddress{
					{Address: fmt.Sprint("192.0.2.", number)}, {Address: fmt.Sprint("2001:db8::", number)}, {Address: name + ".lan"}, {Address: "198.51.100.1"},
				},
			},
		})
	}
	return list
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// metricsAPI stands in for metrics-server, whose real self the end-to-end tests run.
type metricsAPI struct {
	t       *testing.T
	reader  load.Reader
	request load.Request

	mutex  sync.Mutex
	stamps map[string]time.Time
}

// newMetricsAPI has w1, whose clock is years behind, and w2, whose clock is years ahead.
func newMetricsAPI(t *testing.T, name corev1.ResourceName) *metricsAPI {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	m := &metricsAPI{t: t, stamps: map[string]time.Time{"w1": now.AddDate(-9, 0, 0), "w2": now.AddDate(9, 0, 0)}}
	mux := http.NewServeMux()
	mux.HandleFunc("/apis/metrics.k8s.io/v1beta1/nodes", func(w http.ResponseWriter, _ *http.Request) {
		m.mutex.Lock()
		defer m.mutex.Unlock()
		var list metricsv1.NodeMetricsList
		for name, stamp := range m.stamps {
			list.Items = append(list.Items, metricsv1.NodeMetrics{
				ObjectMeta: metav1.ObjectMeta{Name: name}, Timestamp: metav1.NewTime(stamp),
				Usage: corev1.ResourceList{"cpu": resource.MustParse("1000000000n"), "memory": resource.MustParse("6291456Ki")},
			})
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(list)
	})
	m.request = resourceRequest(serve(t, mux.ServeHTTP), name)
	m.request.Now = now
	return m
}

func resourceRequest(url string, name corev1.ResourceName) load.Request {
	return load.Request{Signal: infrav1.Signal{Resource: &infrav1.ResourceSignal{Name: name}}, Nodes: nodes(1, 2), Workload: &rest.Config{Host: url}}
}

// after reads when some time has passed, in which the named Nodes were sampled.
func (m *metricsAPI) after(passed time.Duration, sampled ...string) load.Reading {
	m.mutex.Lock()
	for _, name := range sampled {
		m.stamps[name] = m.stamps[name].Add(passed)
	}
	m.mutex.Unlock()
	m.request.Now = m.request.Now.Add(passed)
	return m.reader.Read(m.t.Context(), m.request)
}

func TestResourceIsInPercentOfAllocatableWhateverTheHostsClocksSay(t *testing.T) {
	for name, percent := range map[corev1.ResourceName]float64{"cpu": 25, "memory": 75} {
		g, m := NewWithT(t), newMetricsAPI(t, name)
		g.Expect(m.after(0)).To(And(HaveField("ByNode", BeEmpty()), HaveField("Problem", ContainSubstring("second sample of Nodes w1, w2"))))
		reading := m.after(time.Minute, "w1", "w2")
		g.Expect(reading.Problem).To(BeEmpty())
		g.Expect(reading.ByNode).To(And(HaveLen(2), HaveEach(BeNumerically("~", percent, 1e-9))))
	}
}

func TestSampleThatStopsChangingGoesStale(t *testing.T) {
	g, m := NewWithT(t), newMetricsAPI(t, "cpu")
	m.after(0)
	m.after(time.Minute, "w1", "w2")
	g.Expect(m.after(2*time.Minute, "w1").Problem).To(BeEmpty())
	reading := m.after(time.Second)
	g.Expect(reading.Problem).To(ContainSubstring("no new sample of Node w2"))
	g.Expect(reading.ByNode).To(And(HaveLen(1), HaveKey("w1")))
	g.Expect(m.after(time.Minute, "w1", "w2").Problem).To(BeEmpty())
}

func TestChangeDuringALongPauseProvesNothing(t *testing.T) {
	g, m := NewWithT(t), newMetricsAPI(t, "cpu")
	m.after(0)
	g.Expect(m.after(time.Hour, "w1", "w2").ByNode).To(BeEmpty())
	g.Expect(m.after(time.Minute, "w1", "w2").ByNode).To(HaveLen(2))
}

func TestNodesWithoutAShareAreNamed(t *testing.T) {
	g, m := NewWithT(t), newMetricsAPI(t, "cpu")
	m.request.Nodes = nodes(1, 2, 3, 4, 5, 6, 7)
	m.request.Nodes[1].Status.Allocatable = nil
	m.after(0)
	reading := m.after(time.Minute, "w1", "w2")
	g.Expect(reading.ByNode).To(And(HaveLen(1), HaveKey("w1")))
	g.Expect(reading.Problem).To(And(ContainSubstring("no sample of Nodes w3, w4, w5 and 2 more"), ContainSubstring("allocatable on Node w2")))

	m.request.Nodes = nil
	g.Expect(m.after(time.Minute).Problem).To(ContainSubstring("no Ready Node"))
}

func TestUnavailableMetricsAPIGetsItsRemedy(t *testing.T) {
	for status, words := range map[int]string{404: "Install metrics-server", 403: "workload-rbac.yaml", 503: "Check the pod", 500: "kubectl top nodes"} {
		url := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
		NewWithT(t).Expect(new(load.Reader).Read(t.Context(), resourceRequest(url, "cpu")).Problem).To(ContainSubstring(words))
	}
}
