package sim

import (
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

// oneOffs are the pods that one boot has given to Options.RunPod. Like a
// container runtime, they outlive the kubelet.
type oneOffs struct {
	host *Host
	// news tells the kubelet that a pod has ended.
	news chan struct{}

	mu sync.Mutex
	// ends holds nil for a pod that still runs.
	ends map[podKey]*podEnd
}

// podKey holds the name too, since a fake clientset gives no UID.
type podKey struct {
	namespace, name string
	uid             types.UID
}

type podEnd struct {
	exitCode int32
	message  string
}

func keyOf(pod *corev1.Pod) podKey { return podKey{pod.Namespace, pod.Name, pod.UID} }

func newOneOffs(host *Host) *oneOffs {
	return &oneOffs{host: host, news: make(chan struct{}, 1), ends: map[podKey]*podEnd{}}
}

func (o *oneOffs) start(pod *corev1.Pod) {
	run := o.host.options.RunPod
	if run == nil || pod.Spec.RestartPolicy != corev1.RestartPolicyNever {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	key := keyOf(pod)
	if _, started := o.ends[key]; started {
		return
	}
	o.ends[key] = nil
	pod = pod.DeepCopy()
	o.host.workers.Go(func() {
		handled, exitCode, message := run(o.host, pod)
		if !handled {
			return
		}
		o.mu.Lock()
		defer o.mu.Unlock()
		o.ends[key] = &podEnd{exitCode, message}
		select {
		case o.news <- struct{}{}:
		default:
		}
	})
}

func (o *oneOffs) endOf(pod *corev1.Pod) *podEnd {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.ends[keyOf(pod)]
}

func (e *podEnd) mark(status *corev1.PodStatus) {
	state := corev1.ContainerStateTerminated{ExitCode: e.exitCode, Message: e.message, Reason: "Completed", FinishedAt: metav1.Now()}
	status.Phase = corev1.PodSucceeded
	if e.exitCode != 0 {
		status.Phase, state.Reason = corev1.PodFailed, "Error"
	}
	for i := range status.ContainerStatuses {
		container := &status.ContainerStatuses[i]
		container.Ready, container.Started = false, ptr.To(false)
		container.State = corev1.ContainerState{Terminated: &state}
	}
	for i, condition := range status.Conditions {
		if condition.Type == corev1.PodReady || condition.Type == corev1.ContainersReady {
			status.Conditions[i].Status = corev1.ConditionFalse
		}
	}
}
