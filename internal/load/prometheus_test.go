package load_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/load"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab/prometheus"
)

// series has a sample every 15 seconds: its value, plus its rate for each second.
type series struct {
	name        string
	value, rate float64
	// stopped ends it just over StaleAfter ago, which is well within Prometheus's five minutes.
	stopped bool
}

var labelled = []series{
	{name: `named{case="node",node="w1",instance="192.0.2.2:8080"}`, value: 1},
	{name: `named{case="nodename",nodename="W1",instance="exporter:9100"}`, value: 1},
	{name: `named{case="name",instance="w1"}`, value: 1},
	{name: `named{case="name and port",instance="w1:9100"}`, value: 1},
	{name: `named{case="DNS name",instance="w1.lan:9100"}`, value: 1},
	{name: `named{case="address",instance="192.0.2.1"}`, value: 1},
	{name: `named{case="address and port",instance="192.0.2.1:9100"}`, value: 1},
	{name: `named{case="IPv6",instance="2001:db8:0::1"}`, value: 1},
	{name: `named{case="IPv6 and port",instance="[2001:db8::1]:9100"}`, value: 1},
	{name: `other{case="another Node",node="w9",instance="192.0.2.1:8080"}`},
	{name: `other{case="another domain",instance="w1.example.com"}`},
	{name: `other{case="shared address",instance="198.51.100.1:9100"}`},
	{name: `busy{instance="w1"}`, value: 1},
	{name: `busy{instance="w2"}`},
	{name: `busy{instance="w3"}`, value: 3, stopped: true},
	{name: `busy{instance="w9"}`, value: 9},
}

// startPrometheus gives a real one some minutes of history, in samples that carry their times.
func startPrometheus(t *testing.T, all []series) *prometheus.Server {
	history := sync.OnceValue(func() string {
		var text strings.Builder
		now := time.Now()
		for _, s := range all {
			// They reach into the future, so that they last as long as the test.
			for at := -6 * time.Minute; at < 5*time.Minute && (!s.stopped || at < -load.StaleAfter); at += 15 * time.Second {
				fmt.Fprintln(&text, s.name, s.value+s.rate*(at+time.Hour).Seconds(), now.Add(at).UnixMilli())
			}
		}
		return text.String()
	})
	exporter := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		_, _ = io.WriteString(w, history())
	})
	server := prometheus.Start(t, prometheus.Options{Scrape: []prometheus.ScrapeConfig{{
		JobName: "test", HonorLabels: true, StaticConfigs: []prometheus.StaticConfig{{Targets: []string{strings.TrimPrefix(exporter, "http://")}}},
	}}})
	NewWithT(t).Eventually(server.Value, time.Minute, 200*time.Millisecond).WithArguments(t.Context(), "up").Should(Equal(1.0))
	return server
}

func TestRealPrometheus(t *testing.T) {
	server := startPrometheus(t, append(recipeSeries(), labelled...))
	ask := func(query string, numbers ...int) load.Reading {
		return read(t, queryRequest(server.URL, query, numbers...))
	}

	t.Run("a series is matched by the usual labels", func(t *testing.T) {
		for _, s := range labelled {
			if strings.HasPrefix(s.name, "named{") {
				NewWithT(t).Expect(ask(s.name, 1)).To(Equal(load.Reading{ByNode: map[string]float64{"w1": 1}}), s.name)
			}
		}
	})

	t.Run("other machines are passed over", func(t *testing.T) {
		NewWithT(t).Expect(ask("busy # with a comment", 1, 2)).To(Equal(load.Reading{ByNode: map[string]float64{"w1": 1, "w2": 0}}))
	})

	t.Run("one value stands for the pool, also at zero", func(t *testing.T) {
		for _, query := range []string{"9", "max(busy)", "max by (job) (busy)"} {
			NewWithT(t).Expect([]load.Reading{ask(query, 1, 2), ask(query)}).To(HaveEach(load.Reading{Pool: new(9.0)}), query)
		}
		expectNothingBut(NewWithT(t), ask("busy"), "no Ready Node")
	})

	t.Run("a Node without a good value is named, and the rest are kept", func(t *testing.T) {
		for query, test := range map[string]struct {
			node  int
			words string
		}{
			"busy > 0":    {2, "no series for Node w2"},
			"busy / busy": {2, "NaN for Node w2"},
			"1 / busy":    {2, "infinite value for Node w2"},
			// A server that looks back only as far as it is asked to has no such series.
			"busy": {3, "sample for Node w3 is more than 3 minutes old|no series for Node w3"},
		} {
			NewWithT(t).Expect(ask(query, 1, test.node)).To(And(
				HaveField("ByNode", map[string]float64{"w1": 1}), HaveField("Problem", MatchRegexp(test.words))), query)
		}
	})

	t.Run("a result that cannot be used is explained", func(t *testing.T) {
		for query, words := range map[string]string{
			"nothing":                      "has no result",
			"0 / 0":                        "NaN for the pool",
			"vector(-1) / 0":               "infinite value for the pool",
			"busy[1m]":                     "a range of samples",
			`"hunter2"`:                    "not a number",
			"sum(\nbusy hunter2)":          "at line 2, column 6",
			"named + on (job) busy":        "cannot evaluate",
			"sum by (case) (other)":        "not all have the label",
			"busy or vector(0)":            "not all have the label",
			"named":                        "several series for Node w1",
			`other{case="shared address"}`: "fits each of Nodes w1, w2",
			`other{case="another Node"}`:   "no series for Nodes w1, w2",
			`other{case="another domain"}`: "no series for Nodes w1, w2",
		} {
			expectNothingBut(NewWithT(t), ask(query, 1, 2), words)
		}
	})

	t.Run("the recipes of the manual work", func(t *testing.T) { testRecipes(t, ask) })

	server.Stop()
	expectNothingBut(NewWithT(t), ask("busy", 1), "the connection was refused")
}
