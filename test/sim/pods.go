package sim

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"
)

func (k *kubelet) runPods(ctx context.Context) {
	for {
		if news := k.followPods(ctx); !news && !pause(ctx) {
			return
		}
	}
}

// followPods returns at the first failure, since a fresh list mends them all,
// or with the news that a one-off pod has ended.
func (k *kubelet) followPods(ctx context.Context) (news bool) {
	pods := k.options.Client.CoreV1().Pods(metav1.NamespaceAll)
	// Version 0 is served from the API server's cache, which is indexed by Node.
	options := metav1.ListOptions{
		FieldSelector:   fields.OneTermEqualSelector("spec.nodeName", k.options.Name).String(),
		ResourceVersion: "0",
	}
	list, err := pods.List(ctx, options)
	if err != nil {
		return false
	}
	options.ResourceVersion = list.ResourceVersion
	watcher, err := pods.Watch(ctx, options)
	if err != nil {
		return false
	}
	defer watcher.Stop()

	k.containers.keepOnly(list.Items)
	for i := range list.Items {
		if !settled(k.syncPod(ctx, &list.Items[i])) {
			return false
		}
	}
	for {
		select {
		case <-ctx.Done():
			return false
		case <-k.oneOffs.news:
			return true
		case event := <-watcher.ResultChan():
			pod, ok := event.Object.(*corev1.Pod)
			switch {
			case ok && event.Type == watch.Deleted:
				k.containers.set(pod, false)
			case !ok || !settled(k.syncPod(ctx, pod.DeepCopy())):
				return false
			}
		}
	}
}

// settled reports whether nothing needs a retry: a conflict means that a newer event is on its way.
func settled(err error) bool {
	return err == nil || apierrors.IsNotFound(err) || apierrors.IsConflict(err)
}

func (k *kubelet) syncPod(ctx context.Context, pod *corev1.Pod) error {
	pods := k.options.Client.CoreV1().Pods(pod.Namespace)
	// A fake clientset ignores field selectors.
	if pod.Spec.NodeName != k.options.Name {
		return nil
	}
	ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	k.containers.set(pod, pod.DeletionTimestamp == nil && !ended)
	switch {
	case pod.DeletionTimestamp != nil:
		return pods.Delete(ctx, pod.Name, metav1.DeleteOptions{
			GracePeriodSeconds: ptr.To[int64](0),
			Preconditions:      metav1.NewUIDPreconditions(string(pod.UID)),
		})
	case ended:
		return nil
	case k.mute.Load():
		k.oneOffs.start(pod)
		return nil
	}
	end := k.oneOffs.endOf(pod)
	if end != nil || !k.runs(pod) {
		k.markRunning(pod)
		if end != nil {
			end.mark(&pod.Status)
		}
		if _, err := pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{}); err != nil {
			return err
		}
	}
	k.oneOffs.start(pod)
	return nil
}

func (k *kubelet) runs(pod *corev1.Pod) bool {
	ready := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	stale := slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
		return c.ContainerID != k.containerID(c.Name)
	})
	return pod.Status.Phase == corev1.PodRunning && ready && !stale
}

// containerID holds the boot ID, so that a boot counts as a restart and a new kubelet does not.
func (k *kubelet) containerID(name string) string { return "sim://" + k.bootID + "/" + name }

func (k *kubelet) markRunning(pod *corev1.Pod) {
	now, status := metav1.Now(), &pod.Status
	status.Phase = corev1.PodRunning
	status.HostIP, status.HostIPs = k.address, []corev1.HostIP{{IP: k.address}}
	if status.StartTime == nil {
		status.StartTime = &now
	}

	for _, kind := range []corev1.PodConditionType{corev1.PodScheduled, corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady} {
		want := corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: now}
		if i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind }); i < 0 {
			status.Conditions = append(status.Conditions, want)
		} else if status.Conditions[i].Status != corev1.ConditionTrue {
			status.Conditions[i] = want
		}
	}

	previous := status.ContainerStatuses
	status.ContainerStatuses = nil
	for _, container := range pod.Spec.Containers {
		current := corev1.ContainerStatus{
			Name:        container.Name,
			Image:       container.Image,
			ContainerID: k.containerID(container.Name),
			Ready:       true,
			Started:     ptr.To(true),
			State:       corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}},
		}
		if i := slices.IndexFunc(previous, func(c corev1.ContainerStatus) bool { return c.Name == container.Name }); i >= 0 {
			if previous[i].ContainerID == current.ContainerID {
				current = previous[i]
			} else {
				current.RestartCount = previous[i].RestartCount + 1
			}
		}
		status.ContainerStatuses = append(status.ContainerStatuses, current)
	}
}
