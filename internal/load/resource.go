package load

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metricsv1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"
	metricsclient "k8s.io/metrics/pkg/client/clientset/versioned/typed/metrics/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	noSample      gap = "metrics.k8s.io has no sample of %s. If that lasts, read the log of metrics-server."
	noAllocatable gap = "Nothing is allocatable on %s, so there is no share to measure. Check the kubelet."
	firstSample   gap = "Waiting for a second sample of %s, to know that metrics.k8s.io is up to date."
	frozenSample  gap = "metrics.k8s.io has had no new sample of %s for 3 minutes. Read the log of metrics-server."
)

func (r *Reader) readResource(ctx context.Context, request Request) Reading {
	if len(request.Nodes) == 0 {
		return noNodes()
	}
	samples, err := listSamples(ctx, request)
	if err != nil {
		log.FromContext(ctx).V(1).Info("Cannot read metrics.k8s.io", "error", err)
		return failed("%s", explainMetricsAPI(err))
	}
	name := request.Signal.Resource.Name
	return byNode(request.Nodes, func(node *corev1.Node) (float64, gap) {
		sample, allocatable := samples[node.Name], node.Status.Allocatable[name]
		used, found := sample.Usage[name]
		switch {
		case !found:
			return 0, noSample
		case allocatable.Sign() <= 0:
			return 0, noAllocatable
		}
		return 100 * used.AsApproximateFloat64() / allocatable.AsApproximateFloat64(), r.sightings.see(node, sample.Timestamp.Time, request.Now)
	})
}

func listSamples(ctx context.Context, request Request) (map[string]metricsv1.NodeMetrics, error) {
	if request.Workload == nil {
		return nil, errors.New("no connection to the cluster")
	}
	metrics, err := metricsclient.NewForConfig(request.Workload)
	if err != nil {
		return nil, err
	}
	list, err := metrics.NodeMetricses().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	samples := make(map[string]metricsv1.NodeMetrics, len(list.Items))
	for _, sample := range list.Items {
		samples[sample.Name] = sample
	}
	return samples, nil
}

func explainMetricsAPI(err error) string {
	switch {
	case apierrors.IsNotFound(err):
		return "The cluster does not serve metrics.k8s.io. Install metrics-server."
	case apierrors.IsForbidden(err):
		return "The cluster's kubeconfig may not list nodes.metrics.k8s.io. Give it the rights of workload-rbac.yaml."
	case apierrors.IsServiceUnavailable(err):
		return "metrics.k8s.io is registered, and its server does not answer. Check the pod of metrics-server."
	default:
		return "metrics.k8s.io cannot be read. Check that kubectl top nodes works in the cluster."
	}
}
