package load_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/load"
)

var recipeBlock = regexp.MustCompile("(?s)```yaml\n(- prometheus:.*?)```")

// recipeSeries are shaped like node-exporter's, of w1 with 2 cores, w2 with 4 and
// w3, which has fallen silent; and like those of a busy service, an idle one and a queue.
func recipeSeries() []series {
	all := []series{{name: "queue_jobs_waiting", value: 12}, {name: "queue_workers"}}
	for number, cores := range map[int]int{1: 2, 2: 4, 3: 2} {
		instance, stopped := fmt.Sprintf(`instance="192.0.2.%d:9100"`, number), number == 3
		all = append(all, series{name: "node_load1{" + instance + "}", value: 1, stopped: stopped})
		for core := range cores {
			for mode, rate := range map[string]float64{"idle": 0.5, "user": 0.2, "iowait": 0.1 * float64(core)} {
				all = append(all, series{name: fmt.Sprintf(`node_cpu_seconds_total{%s,cpu="%d",mode=%q}`, instance, core, mode), rate: rate, stopped: stopped})
			}
		}
	}
	for service, requests := range map[string]float64{"shop": 10, "idle": 0} {
		all = append(all, series{name: fmt.Sprintf("http_request_duration_seconds_count{service=%q}", service), rate: requests})
		for bound, share := range map[string]float64{"0.1": 0.9, "0.5": 1, "+Inf": 1} {
			all = append(all, series{name: fmt.Sprintf("http_request_duration_seconds_bucket{service=%q,le=%q}", service, bound), rate: share * requests})
		}
	}
	return all
}

// recipe returns the query of the manual's recipe that has some word.
func recipe(g Gomega, word string) string {
	page, err := os.ReadFile("../../docs/scaling.md")
	g.Expect(err).NotTo(HaveOccurred())
	var queries []string
	for _, block := range recipeBlock.FindAllSubmatch(page, -1) {
		var signals []infrav1.Signal
		g.Expect(yaml.UnmarshalStrict(block[1], &signals)).To(Succeed())
		if query := signals[0].Prometheus.Query; strings.Contains(query, word) {
			queries = append(queries, query)
		}
	}
	g.Expect(queries).To(HaveLen(1), "recipes with %s", word)
	return queries[0]
}

func testRecipes(t *testing.T, ask func(query string, nodes ...int) load.Reading) {
	g := NewWithT(t)
	about := func(value float64) OmegaMatcher { return HaveValue(BeNumerically("~", value, 1e-6)) }

	for word, want := range map[string][2]float64{"node_load1": {0.5, 0.25}, "iowait": {0.05, 0.15}} {
		reading := ask(recipe(g, word), 1, 2, 3)
		g.Expect(reading.ByNode).To(And(HaveLen(2), HaveKeyWithValue("w1", about(want[0])), HaveKeyWithValue("w2", about(want[1]))), word)
		g.Expect(reading.Problem).To(ContainSubstring("no series for Node w3."), word)
	}

	latency := recipe(g, "histogram_quantile")
	g.Expect(ask(latency, 1).Pool).To(about(0.3))
	g.Expect(ask(strings.ReplaceAll(latency, "shop", "idle"), 1)).To(Equal(load.Reading{Pool: new(0.0)}))
	expectNothingBut(g, ask(strings.ReplaceAll(latency, "shop", "unscraped"), 1), "has no result")

	g.Expect(ask(recipe(g, "queue_jobs_waiting"))).To(Equal(load.Reading{Pool: new(12.0)}))
}
