package load_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/load"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab/prometheus"
)

func TestTriggerOfARealPrometheusIsRaisedByAnyValueButZero(t *testing.T) {
	server := prometheus.Start(t, prometheus.Options{})
	read := func(query string) (bool, error) {
		return load.ReadTrigger(t.Context(), &infrav1.PrometheusTrigger{Address: server.URL, Query: query}, nil, "")
	}
	const other = `label_replace(vector(%s), "phase", "b", "", "")`
	g := NewWithT(t)
	for query, raised := range map[string]bool{
		"vector(0.4) > bool 0.3": true, "vector(0.2) > bool 0.3": false, "-1": true, "0": false,
		"vector(0) or " + fmt.Sprintf(other, "2"): true, "vector(1) or " + fmt.Sprintf(other, "NaN"): true,
	} {
		g.Expect(read(query)).To(Equal(raised), query)
	}
	for query, says := range map[string]string{
		"vector(0.2) > 0.3": "needs bool", "0/0": "not a number", "vector(0) or " + fmt.Sprintf(other, "NaN"): "not a number",
		"price >": "Correct spec.when.prometheus.query",
	} {
		g.Expect(read(query)).Error().To(MatchError(ContainSubstring(says)), query)
	}
}
