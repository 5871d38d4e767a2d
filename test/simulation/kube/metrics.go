package kube

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metricsv1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"
)

func (h *ManagerHost) nodeMetrics() (any, error) {
	const resolution = 15 * time.Second
	if h.NodeUsage == nil {
		return nil, apierrors.NewNotFound(metricsv1.Resource("nodes"), "")
	}
	list := &metricsv1.NodeMetricsList{TypeMeta: metav1.TypeMeta{APIVersion: metricsv1.SchemeGroupVersion.String(), Kind: "NodeMetricsList"}}
	for _, node := range List[corev1.Node](h.Store, "") {
		if usage, sampled := h.NodeUsage[node.Name]; sampled && NodeCondition(node, corev1.NodeReady).Status == corev1.ConditionTrue {
			list.Items = append(list.Items, metricsv1.NodeMetrics{
				ObjectMeta: metav1.ObjectMeta{Name: node.Name}, Timestamp: metav1.NewTime(time.Now().Truncate(resolution)), Usage: usage.DeepCopy(),
			})
		}
	}
	return list, nil
}

func (h *ManagerHost) podMetrics() (any, error) {
	if h.PodUsage == nil {
		return nil, apierrors.NewNotFound(metricsv1.Resource("pods"), "")
	}
	list := &metricsv1.PodMetricsList{TypeMeta: metav1.TypeMeta{APIVersion: metricsv1.SchemeGroupVersion.String(), Kind: "PodMetricsList"}}
	for _, pod := range List[corev1.Pod](h.Store, "") {
		if pod.Status.Phase == corev1.PodRunning {
			list.Items = append(list.Items, metricsv1.PodMetrics{
				ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}, Containers: []metricsv1.ContainerMetrics{{Usage: h.PodUsage(pod)}},
			})
		}
	}
	return list, nil
}
