package load

import (
	"context"
	"math"
	"slices"

	"github.com/prometheus/common/model"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// ReadTrigger reports whether any value of a PowerLimit's query is not 0. Its error is sentences.
func ReadTrigger(ctx context.Context, trigger *infrav1.PrometheusTrigger, secrets client.Reader, namespace string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	signal := &infrav1.PrometheusSignal{Address: trigger.Address, CredentialsRef: trigger.CredentialsRef, TLS: trigger.TLS}
	s, err := connect(ctx, Request{Signal: infrav1.Signal{Prometheus: signal}, Field: "spec.when", Secrets: secrets, Namespace: namespace})
	if err != nil {
		return false, err
	}
	vector, err := s.vector(ctx, trigger.Query)
	if err != nil {
		return false, err
	}
	old, err := s.oldSeries(ctx, trigger.Query, vector)
	unusable := func(sample *model.Sample) bool {
		return old[withoutName(sample)] || sample.Histogram != nil || math.IsNaN(float64(sample.Value))
	}
	switch {
	case err != nil:
		return false, err
	case len(vector) == 0:
		return false, faultf("The query has no result. Check that its series are scraped. A comparison needs bool to give 0, as in: price > bool 0.3.")
	case slices.ContainsFunc(vector, func(sample *model.Sample) bool { return !unusable(sample) && sample.Value != 0 }):
		return true, nil
	case slices.ContainsFunc(vector, unusable):
		return false, faultf("A value of the query is not a number, or is more than 3 minutes old. Run %s.query in %s.", s.field, s.name)
	case s.warned:
		return false, faultf("%s warns that the result may be incomplete. Run the query there to see why.", s.name)
	}
	return false, nil
}
