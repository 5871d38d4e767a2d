package podrun

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/hostcmd"
)

const suffixLength = 8

var (
	// These are new each time, and would make each message a new one.
	podSuffix = regexp.MustCompile(fmt.Sprintf(`(powerhost-[a-z-]+-[0-9a-f]{20})-[a-z0-9]{%d}`, suffixLength))
	ephemeral = regexp.MustCompile(`\S+:\d+->|\b[0-9a-f]{64}\b`)
)

func quote(text string) string {
	return hostcmd.Quote(ephemeral.ReplaceAllString(podSuffix.ReplaceAllString(text, "$1"), ""))
}

func (r Runner) refusal(action string, err error) *power.Fault {
	return Refusal(action+" in namespace "+r.Namespace, err, r.Advice)
}

// Refusal explains a failed request to an API server. advice applies if that turned it down.
func Refusal(action string, err error, advice string) *power.Fault {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	switch {
	case answered && status.ErrStatus.Code < 500:
		return power.Faultf(infrav1.PodFailedReason, "Cannot %s: %s. %s", action, quote(status.Error()), advice)
	case answered:
		return power.Faultf(infrav1.PodFailedReason, "Cannot %s: %s. Check the API server and its admission webhooks.", action, quote(status.Error()))
	case errors.Is(err, context.Canceled):
		return power.Faultf(infrav1.PodFailedReason, "The request to %s was called off.", action)
	}
	return power.Faultf(infrav1.ClusterUnreachableReason, "Cannot %s: the API server does not answer. Check that the manager can reach it.", action)
}

func (r Runner) faultf(format string, args ...any) *power.Fault {
	return power.Faultf(infrav1.PodFailedReason, "The %s pod in namespace %s %s", r.Purpose, r.Namespace, fmt.Sprintf(format, args...))
}

func containers(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

func hasStarted(pod *corev1.Pod) bool {
	return slices.ContainsFunc(containers(pod), func(c corev1.ContainerStatus) bool {
		return c.State.Running != nil || c.State.Terminated != nil
	})
}

// ended does not wait for the phase of a pod that has failed, which follows its container by seconds.
func (r Runner) ended(pod *corev1.Pod) (Outcome, bool) {
	status := pod.Status
	outcome := Outcome{Progress: Ended, NodeShutdown: status.Reason == "Terminated" || status.Reason == "NodeShutdown"}
	succeeded := 0
	var failed *corev1.ContainerStatus
	for _, c := range containers(pod) {
		isMain := slices.ContainsFunc(pod.Spec.Containers, func(main corev1.Container) bool { return main.Name == c.Name })
		switch end := c.State.Terminated; {
		case end == nil:
		// A sidecar is killed at the end, so only the phase tells an init container's failure.
		case end.ExitCode != 0 && failed == nil && (isMain || status.Phase == corev1.PodFailed):
			failed, outcome.Message = &c, end.Message
		case end.ExitCode == 0 && isMain:
			if succeeded++; succeeded == 1 && failed == nil {
				outcome.Message = end.Message
			}
		}
	}

	switch {
	case status.Phase == corev1.PodSucceeded, succeeded == len(pod.Spec.Containers):
	case status.Phase == corev1.PodFailed && status.Reason != "":
		outcome.Fault = r.faultf("was stopped by the kubelet (%s: %s). Check its Node.", quote(status.Reason), quote(status.Message))
		if len(containers(pod)) == 0 {
			outcome.Progress = NotRun
		}
	case failed != nil:
		end := failed.State.Terminated
		cause := fmt.Sprintf("exit code %d", end.ExitCode)
		if end.Reason != "" && end.Reason != "Error" {
			cause += ", " + quote(end.Reason)
		}
		if said := quote(end.Message); said != "" {
			cause += ": " + said
		}
		outcome.Fault = r.faultf("failed in container %s (%s). Check its image and command.", failed.Name, cause)
	case status.Phase == corev1.PodFailed:
		outcome.Fault = r.faultf("failed without a reason. See the events of that namespace.")
	default:
		return Outcome{}, false
	}
	return outcome, true
}

// obstacle says what keeps a pod from starting, if anything is known to.
func (r Runner) obstacle(pod *corev1.Pod) string {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			return fmt.Sprintf("cannot be scheduled (%s). Let it run on a Node that stays awake.", quote(c.Message))
		}
	}
	for _, c := range containers(pod) {
		if c.State.Waiting == nil {
			continue
		}
		switch c.State.Waiting.Reason {
		case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "RegistryUnavailable", "ImageInspectError":
			// The kubelet's own words alternate between the first two.
			return fmt.Sprintf("cannot pull the image %s. Check its name, and the Node's access to the registry.", quote(c.Image))
		case "CreateContainerConfigError", "CreateContainerError":
			return fmt.Sprintf("cannot create container %s (%s). Correct that, or check the Node's container runtime.", c.Name, quote(c.State.Waiting.Message))
		}
	}
	return ""
}

func (r Runner) unfinished(pod *corev1.Pod, started bool) Outcome {
	switch obstacle := r.obstacle(pod); {
	case obstacle != "" && started:
		return Outcome{Progress: Started, Fault: r.faultf("%s", obstacle)}
	case obstacle != "":
		return Outcome{Progress: NotRun, Fault: r.faultf("%s", obstacle)}
	case started:
		return Outcome{Progress: Started, Fault: r.faultf("did not end in time. Check what it waits for.")}
	case pod.Spec.NodeName == "":
		return Outcome{Progress: Unheard, Fault: r.faultf("was not scheduled in time. Check that the scheduler runs.")}
	case len(containers(pod)) == 0:
		return Outcome{Progress: Unheard, Fault: r.faultf("got no word from its kubelet. Unless the Node has gone down, check that its kubelet runs.")}
	}
	return Outcome{Progress: Unheard, Heard: true, Fault: r.faultf("did not start in time. See the events of that namespace for a slow image pull or a missing volume.")}
}

func (r Runner) deleted(started bool) Outcome {
	outcome := Outcome{Progress: Unheard, Fault: r.faultf("was deleted before its end. Check what deletes pods there.")}
	if started {
		outcome.Progress = Started
	}
	return outcome
}
