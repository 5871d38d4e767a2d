package load

import (
	"context"
	"math"
	"slices"

	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
)

const (
	noSeries   gap = "The query has no series for %s. Check that it is scraped, and that the label node, nodename or instance has the Node's name or address; or sum the query to one value for the pool."
	oldSeries  gap = "The query's sample for %s is more than 3 minutes old. Check that it still reaches Prometheus."
	notANumber gap = "The query gives NaN for %s. Check it for a division of zero by zero."
	infinite   gap = "The query gives an infinite value for %s. Check it for a division by zero."
	histogram  gap = "The query gives a histogram for %s. Take a quantile or a sum of it."
)

func readPrometheus(ctx context.Context, request Request) Reading {
	server, err := connect(ctx, request)
	if err != nil {
		return failed("%v", err)
	}
	reading, err := server.read(ctx, request.Signal.Prometheus.Query, request.Nodes)
	if err != nil {
		return failed("%v", err)
	}
	if server.warned {
		reading.add(server.name + " warns that the result may be incomplete. Run the query there to see why.")
	}
	return reading
}

func (s *server) read(ctx context.Context, query string, nodes []corev1.Node) (Reading, error) {
	vector, err := s.vector(ctx, query)
	if err != nil {
		return Reading{}, err
	}
	if len(vector) == 0 {
		return failed("The query has no result. Run %s.query in %s, and check that its series are scraped.", s.field, s.name), nil
	}
	found, err := match(vector, nodes)
	if err != nil {
		return Reading{}, err
	}
	old, err := s.oldSeries(ctx, query, vector)
	if err != nil {
		return Reading{}, err
	}
	valueOf := func(sample *model.Sample) (float64, gap) {
		switch {
		case sample == nil:
			return 0, noSeries
		case old[withoutName(sample)]:
			return 0, oldSeries
		case sample.Histogram != nil:
			return 0, histogram
		case math.IsNaN(float64(sample.Value)):
			return 0, notANumber
		case math.IsInf(float64(sample.Value), 0):
			return 0, infinite
		}
		return float64(sample.Value), ""
	}
	switch {
	case found.pool != nil:
		value, why := valueOf(found.pool)
		if why != "" {
			return failed(string(why), "the pool"), nil
		}
		return Reading{Pool: &value}, nil
	case len(nodes) == 0:
		return noNodes(), nil
	default:
		return byNode(nodes, func(node *corev1.Node) (float64, gap) { return valueOf(found.byNode[node.Name]) }), nil
	}
}

// vector returns a scalar as one series without labels.
func (s *server) vector(ctx context.Context, query string) (model.Vector, error) {
	value, err := s.query(ctx, query)
	if err != nil {
		return nil, err
	}
	var vector model.Vector
	switch value := value.(type) {
	case *model.Scalar:
		vector = model.Vector{{Value: value.Value, Timestamp: value.Timestamp}}
	case model.Vector:
		vector = value
	default:
		return nil, faultf("The query gives a range of samples, not one value for each series. Put %s.query inside a function such as avg_over_time.", s.field)
	}
	// The library reads an entry without a sample as 0, which would pass for idle.
	return slices.DeleteFunc(vector, func(sample *model.Sample) bool { return sample == nil || sample.Timestamp == 0 }), nil
}

// oldSeries finds those whose last sample is stale.
//
// Prometheus repeats a sample for five minutes under the time of the query, and
// older versions ignore a request to look back less. They do tell the true time
// of a series that is selected as it is, and such a series still has its name.
func (s *server) oldSeries(ctx context.Context, query string, vector model.Vector) (map[model.Fingerprint]bool, error) {
	if !slices.ContainsFunc(vector, func(sample *model.Sample) bool { return sample.Metric[model.MetricNameLabel] != "" }) {
		return nil, nil
	}
	// The query may end in a comment.
	ages, err := s.vector(ctx, "time() - timestamp("+query+"\n)")
	old := map[model.Fingerprint]bool{}
	for _, age := range ages {
		old[withoutName(age)] = float64(age.Value) > StaleAfter.Seconds()
	}
	return old, err
}

func withoutName(sample *model.Sample) model.Fingerprint {
	labels := sample.Metric.Clone()
	delete(labels, model.MetricNameLabel)
	return labels.Fingerprint()
}
