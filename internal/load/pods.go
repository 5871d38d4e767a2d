package load

import (
	"context"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	metricsv1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"
	metricsclient "k8s.io/metrics/pkg/client/clientset/versioned/typed/metrics/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
)

// PodUsage is what metrics.k8s.io says of a cluster's pods.
type PodUsage struct {
	ByPod map[types.NamespacedName]placement.Size
	// Problem says in sentences why there is nothing. Fails is set unless that is because the cluster has no such API.
	Problem string
	Fails   bool
}

// ReadPods reads the use of every pod.
func ReadPods(ctx context.Context, workload *rest.Config) PodUsage {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	var list *metricsv1.PodMetricsList
	metrics, err := metricsclient.NewForConfig(workload)
	if err == nil {
		list, err = metrics.PodMetricses(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	}
	if err != nil {
		log.FromContext(ctx).V(1).Info("Cannot read metrics.k8s.io", "error", err)
		return PodUsage{Problem: strings.ReplaceAll(explainMetricsAPI(err), "nodes", "pods"), Fails: !apierrors.IsNotFound(err)}
	}
	usage := PodUsage{ByPod: make(map[types.NamespacedName]placement.Size, len(list.Items))}
	for i := range list.Items {
		var size placement.Size
		for _, container := range list.Items[i].Containers {
			size.CPU, size.Memory = size.CPU+container.Usage.Cpu().MilliValue(), size.Memory+container.Usage.Memory().Value()
		}
		usage.ByPod[types.NamespacedName{Namespace: list.Items[i].Namespace, Name: list.Items[i].Name}] = size
	}
	return usage
}
