package hardware

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/agent"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

const podStartTime = time.Second

// container is what one boot runs for a pod. Like a container runtime, it outlives the kubelet.
type container struct {
	pod               *corev1.Pod
	started, stopping bool
	// end is set once it has ended.
	end *corev1.ContainerStateTerminated
}

// Runs reports whether a pod's containers run on the host, whatever the API server says of it.
func (h *Host) Runs(pod *corev1.Pod) bool {
	c := h.containers[pod.UID]
	return c != nil && c.started && c.end == nil
}

func (h *Host) syncPods() {
	pods := h.fleet.store.PodsOn(h.Name())
	maps.DeleteFunc(h.containers, func(uid types.UID, _ *container) bool {
		return !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.UID == uid })
	})
	for _, pod := range pods {
		h.syncPod(pod)
	}
}

func (h *Host) syncPod(pod *corev1.Pod) {
	store, c := h.fleet.store, h.containers[pod.UID]
	switch {
	case pod.DeletionTimestamp != nil && !h.Runs(pod):
		delete(h.containers, pod.UID)
		_ = store.Delete(kube.Kubelet, pod, client.GracePeriodSeconds(0))
	case pod.DeletionTimestamp != nil && !c.stopping:
		c.stopping = true
		h.inContainer(c, min(h.options.PodStopTime, time.Until(pod.DeletionTimestamp.Time)), func() { c.end = &corev1.ContainerStateTerminated{} })
	case pod.DeletionTimestamp != nil, kube.Finished(pod):
	case c == nil:
		c = &container{pod: pod}
		h.containers[pod.UID] = c
		h.inContainer(c, h.fleet.loop.Between(podStartTime/2, podStartTime), func() {
			c.started = true
			if command := pod.Spec.Containers; len(command) > 0 && slices.Contains(command[0].Command, agent.Program) {
				h.inContainer(c, agentRunTime, func() { h.runAgent(c) })
			}
		})
	case !c.started || h.faults.NoPodStatus:
	case c.end != nil || !kube.PodReady(pod) || !h.reportedRunning(pod):
		kube.Edit(store, kube.Kubelet, pod, func(pod *corev1.Pod) { writePodStatus(pod, h.bootID, c.end) })
	}
}

// inContainer does something later, unless the container has gone by then. A frozen system does it when it thaws.
func (h *Host) inContainer(c *container, wait time.Duration, do func()) {
	h.fleet.loop.After(wait, func() {
		switch {
		case h.containers[c.pod.UID] != c, h.state == ShuttingDown:
		case h.state != Up:
			h.onResume = append(h.onResume, func() { h.inContainer(c, wait, do) })
		default:
			do()
			h.fleet.pods.Add("", h.Name())
		}
	})
}

func (h *Host) reportedRunning(pod *corev1.Pod) bool {
	return !slices.ContainsFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool { return status.ContainerID != h.bootID })
}

// writePodStatus takes the boot ID for that of the containers, so that a boot counts as a restart and a new kubelet does not.
func writePodStatus(pod *corev1.Pod, bootID string, end *corev1.ContainerStateTerminated) {
	now, status := metav1.Now(), &pod.Status
	state, ready := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}}, corev1.ConditionTrue
	status.Phase, status.StartTime = corev1.PodRunning, cmp.Or(status.StartTime, &now)
	if end != nil {
		status.Phase, state, ready = corev1.PodSucceeded, corev1.ContainerState{Terminated: end.DeepCopy()}, corev1.ConditionFalse
		if end.ExitCode != 0 {
			status.Phase = corev1.PodFailed
		}
	}
	status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionTrue}, {Type: corev1.PodReady, Status: ready, LastTransitionTime: now}}
	var restarts int32
	if before := status.ContainerStatuses; len(before) > 0 {
		if restarts = before[0].RestartCount; before[0].ContainerID != bootID {
			restarts++
		}
	}
	status.ContainerStatuses = nil
	for _, spec := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, corev1.ContainerStatus{
			Name: spec.Name, ContainerID: bootID, Ready: end == nil, Started: new(end == nil), State: state, RestartCount: restarts,
		})
	}
}

func exit(failed bool, message string) *corev1.ContainerStateTerminated {
	if failed {
		return &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error", Message: message, FinishedAt: metav1.Now()}
	}
	return &corev1.ContainerStateTerminated{Reason: "Completed", Message: message, FinishedAt: metav1.Now()}
}
