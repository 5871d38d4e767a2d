package placement

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// These annotations mean what they mean to cluster-autoscaler.
const (
	ScaleDownDisabled  = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	SafeToEvict        = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	safeToEvictVolumes = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
	daemonSetPod       = "cluster-autoscaler.kubernetes.io/daemonset-pod"
)

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// moves is false for a pod that is over, or that exists only because its Node does.
func moves(pod *corev1.Pod) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	return !mirror && !ofDaemonSet(pod) && pod.Annotations[daemonSetPod] != "true" && !finished(pod) && pod.DeletionTimestamp.IsZero()
}

func ofDaemonSet(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == "DaemonSet"
}

// pinned says why a pod must not be evicted, and is empty if it may be.
func pinned(pod *corev1.Pod) string {
	if cause := Work(pod); cause != "" {
		return fmt.Sprintf("Pod %s %s. If it may be lost, annotate it with %s=true.", nameOf(pod), cause, SafeToEvict)
	}
	if pod.Annotations[SafeToEvict] == "true" {
		return ""
	}
	dispensable := strings.Split(strings.ReplaceAll(pod.Annotations[safeToEvictVolumes], " ", ""), ",")
	for _, volume := range pod.Spec.Volumes {
		local := volume.HostPath != nil || volume.EmptyDir != nil && volume.EmptyDir.Medium != corev1.StorageMediumMemory && !isMetricsServer(pod)
		if local && !slices.Contains(dispensable, volume.Name) {
			return fmt.Sprintf("Pod %s keeps data on its Node, in volume %s. If that may be lost, name the volume in the pod's annotation %s.",
				nameOf(pod), volume.Name, safeToEvictVolumes)
		}
	}
	return ""
}

// isMetricsServer knows its manifests and its chart. Its emptyDir holds only a certificate that it makes at each start.
func isMetricsServer(pod *corev1.Pod) bool {
	return pod.Labels["k8s-app"] == "metrics-server" || pod.Labels["app.kubernetes.io/name"] == "metrics-server"
}
