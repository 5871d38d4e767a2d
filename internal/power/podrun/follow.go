package podrun

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"
)

// follow waits for the pod's end, or for one of the task's limits.
func (r Runner) follow(ctx context.Context, pod *corev1.Pod, task Task) Outcome {
	ctx, cancel := context.WithCancel(ctx)
	name, updates := pod.Name, make(chan *corev1.Pod)
	go func() {
		defer close(updates)
		for {
			if gone := r.stream(ctx, name, updates); gone || !pause(ctx) {
				return
			}
		}
	}()
	defer func() {
		cancel()
		for range updates {
			// The goroutine may be sending.
			continue
		}
	}()

	var (
		started bool
		// limit is Silence, then none while the pod starts, then Linger.
		limit = timeout(task.Silence)
	)
	for {
		select {
		case <-limit:
			return r.unfinished(pod, started)
		case update, open := <-updates:
			switch {
			case !open && ctx.Err() != nil:
				return r.unfinished(pod, started)
			case !open:
				return r.deleted(started)
			}
			pod = update
		}
		if outcome, ended := r.ended(pod); ended {
			return outcome
		}
		switch {
		case started:
		case hasStarted(pod):
			started, limit = true, timeout(task.Linger)
		case !task.Patient && r.obstacle(pod) != "":
			return r.unfinished(pod, false)
		case len(pod.Status.ContainerStatuses) > 0:
			limit = nil
		}
	}
}

// stream sends the pod's states until the watch breaks. It reports whether the pod is gone.
func (r Runner) stream(ctx context.Context, name string, updates chan<- *corev1.Pod) bool {
	pods := r.Client.CoreV1().Pods(r.Namespace)
	options := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", name).String()}
	list, err := pods.List(ctx, options)
	if err != nil {
		return false
	}
	found := false
	for i := range list.Items {
		if pod := &list.Items[i]; pod.Name == name {
			found = true
			updates <- pod
		}
	}
	if !found {
		return true
	}

	options.ResourceVersion = list.ResourceVersion
	watcher, err := pods.Watch(ctx, options)
	if err != nil {
		return false
	}
	defer watcher.Stop()
	for {
		select {
		case <-ctx.Done():
			return false
		case event := <-watcher.ResultChan():
			pod, ok := event.Object.(*corev1.Pod)
			if !ok {
				return false
			}
			if pod.Name != name {
				continue
			}
			updates <- pod
			if event.Type == watch.Deleted {
				return true
			}
		}
	}
}

// timeout never fires for zero.
func timeout(d time.Duration) <-chan time.Time {
	if d == 0 {
		return nil
	}
	return time.After(d)
}

// pause waits before a retry, and reports whether there is time for one.
func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(retryDelay):
		return true
	}
}
