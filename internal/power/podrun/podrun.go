// Package podrun runs the one-off pods of the power methods: it creates one,
// follows it to its end, says what went wrong, and deletes it.
package podrun

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

const (
	// HostLabel holds a hash of the host's namespace and name, which may be too long for a label.
	HostLabel = "powerhost.cluster.x-k8s.io/for-host"
	// HostAnnotation holds them in full.
	HostAnnotation = HostLabel
	// PurposeLabel holds the Purpose.
	PurposeLabel = "powerhost.cluster.x-k8s.io/purpose"

	// cleanUpTimeout is how long a call can outlast its context.
	cleanUpTimeout = 3 * time.Second
	retryDelay     = 250 * time.Millisecond
)

// Busy is the failure of a call that has waited in vain for its turn. The calls of
// one method must take turns, since each run deletes the pod of any other.
func Busy() *power.Fault {
	return power.Faultf(infrav1.PodFailedReason, "An earlier pod for this host has not ended yet. Wait for it.")
}

// Purpose is what a pod is for. A host has one pod at a time for each.
type Purpose string

// The purposes.
const (
	NodeSleep Purpose = "sleep"
	Relay     Purpose = "relay"
	JobWake   Purpose = "job-wake"
	JobSleep  Purpose = "job-sleep"
	Inspect   Purpose = "inspect"
)

// Runner runs the pods of one host and purpose.
type Runner struct {
	Client    kubernetes.Interface
	Namespace string
	Host      types.NamespacedName
	Purpose   Purpose
	// Advice is the next step when the API server refuses.
	Advice string

	// ownsNamespace lets the Runner create its namespace, and keep a Secret there.
	ownsNamespace bool
}

// Task is one pod to run.
type Task struct {
	// Pod gets its name, namespace, restart policy and deadline from the Runner.
	Pod *corev1.Pod
	// Timeout bounds the whole run.
	Timeout time.Duration
	// Silence, if set, bounds the wait for the kubelet's first word.
	Silence time.Duration
	// Linger, if set, bounds the wait for the end of a pod that has started.
	// The pod is then deleted with its grace period, in which it can finish.
	Linger time.Duration
	// Patient waits for a pod that is stuck. Otherwise that is a failure at once.
	Patient bool

	// secret is the data of a Secret that lives as long as the pod.
	secret map[string][]byte
}

// Progress is how far a pod is known to have come.
type Progress int

const (
	// NotRun is a pod that has not started, and never will.
	NotRun Progress = iota
	// Unheard is a pod that may have started.
	Unheard
	// Started is a pod whose end was not reported.
	Started
	// Ended is a pod that has run.
	Ended
)

// Outcome is what became of a Task.
type Outcome struct {
	Progress Progress
	// Fault is nil if the pod succeeded. MaybeDelivered is left to the caller.
	Fault *power.Fault
	// Message is the termination message of the container that failed, or of the first.
	Message string
	// Heard is set for an Unheard pod if its kubelet had at least taken it up.
	Heard bool
	// NodeShutdown is set if the kubelet ended or refused the pod because its Node is shutting down.
	NodeShutdown bool
}

// Run replaces any earlier pod with the task's, and deletes that before it returns.
func (r Runner) Run(ctx context.Context, task Task) Outcome {
	ctx, cancel := context.WithTimeout(ctx, task.Timeout)
	defer cancel()
	if err := r.Sweep(ctx); err != nil {
		return Outcome{Fault: power.AsFault(err)}
	}
	pod := r.complete(task)
	exists, fault := r.create(ctx, pod, task.secret, nil)
	outcome := Outcome{Fault: fault}
	if fault == nil {
		outcome = r.follow(ctx, pod, task)
	} else if exists {
		outcome.Progress = Unheard
	}

	grace := ptr.To[int64](0)
	if outcome.Progress == Started && task.Linger > 0 && ctx.Err() == nil {
		grace = nil
	}
	ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
	defer cancel()
	err := r.Client.CoreV1().Pods(r.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: grace})
	if !gone(err) && outcome.Progress == NotRun && exists {
		// Whatever holds it up may yet end.
		outcome.Progress = Unheard
	}
	if task.secret != nil {
		// The next sweep makes up for a failure.
		_ = r.Client.CoreV1().Secrets(r.Namespace).Delete(ctx, r.name(), metav1.DeleteOptions{})
	}
	return outcome
}

// Check has the API server try, without effect, what Run would ask of it.
func (r Runner) Check(ctx context.Context, task Task) error {
	dryRun := []string{metav1.DryRunAll}
	pod, pods := r.complete(task), r.Client.CoreV1().Pods(r.Namespace)
	if _, fault := r.create(ctx, pod, task.secret, dryRun); fault != nil {
		return fault
	}
	if _, err := pods.List(ctx, r.selection()); err != nil {
		return r.refusal("list pods", err)
	}
	watcher, err := pods.Watch(ctx, r.selection())
	if err != nil {
		return r.refusal("watch pods", err)
	}
	watcher.Stop()
	if err := pods.Delete(ctx, pod.Name, metav1.DeleteOptions{DryRun: dryRun}); !gone(err) {
		return r.refusal("delete pods", err)
	}
	return nil
}

// Sweep deletes what earlier runs have left, whichever manager made them. It
// waits for no kubelet, since that of a sleeping host would never answer.
func (r Runner) Sweep(ctx context.Context) error {
	pods := r.Client.CoreV1().Pods(r.Namespace)
	list, err := pods.List(ctx, r.selection())
	if err != nil {
		return r.refusal("list pods", err)
	}
	for _, pod := range list.Items {
		if err := pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: ptr.To[int64](0)}); !gone(err) {
			return r.refusal("delete pods", err)
		}
	}
	if r.ownsNamespace {
		if err := r.Client.CoreV1().Secrets(r.Namespace).Delete(ctx, r.name(), metav1.DeleteOptions{}); !gone(err) {
			return r.refusal("delete Secrets", err)
		}
	}
	return nil
}

// create also reports whether a pod may exist, as it can after a failure.
func (r Runner) create(ctx context.Context, pod *corev1.Pod, secret map[string][]byte, dryRun []string) (bool, *power.Fault) {
	options := metav1.CreateOptions{DryRun: dryRun}
	if secret != nil {
		err := r.inNamespace(ctx, func() error {
			_, err := r.Client.CoreV1().Secrets(r.Namespace).Create(ctx,
				&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: r.name(), Labels: r.labels()}, Data: secret}, options)
			return err
		})
		// A check can meet the Secret of a run.
		if err != nil && (dryRun == nil || !apierrors.IsAlreadyExists(err)) {
			return false, r.refusal("create a Secret", err)
		}
	}
	if ctx.Err() != nil {
		return false, r.refusal("create a pod", ctx.Err())
	}
	err := r.inNamespace(ctx, func() error {
		_, err := r.Client.CoreV1().Pods(r.Namespace).Create(ctx, pod, options)
		return err
	})
	if err == nil {
		return true, nil
	}
	status, answered := errors.AsType[*apierrors.StatusError](err)
	return !answered || status.ErrStatus.Code >= 500, r.refusal("create a pod", err)
}

func (r Runner) complete(task Task) *corev1.Pod {
	pod := task.Pod.DeepCopy()
	// The name is ours, so that a pod whose creation went unanswered can be deleted.
	pod.Name, pod.Namespace = r.name()+"-"+rand.String(suffixLength), r.Namespace
	pod.Labels = labels.Merge(labels.Merge(pod.Labels, r.labels()), labels.Set{clusterv1.PodDrainLabel: "skip"})
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, HostAnnotation, r.Host.String())
	pod.Spec.RestartPolicy = corev1.RestartPolicyNever
	pod.Spec.ActiveDeadlineSeconds = ptr.To(int64(math.Ceil(task.Timeout.Seconds())))
	return pod
}

func (r Runner) hash() string {
	sum := sha256.Sum256([]byte(r.Host.String()))
	return fmt.Sprintf("%x", sum[:10])
}

// name is that of the Secret, and starts that of each pod.
func (r Runner) name() string { return "powerhost-" + string(r.Purpose) + "-" + r.hash() }

func (r Runner) labels() labels.Set {
	return labels.Set{HostLabel: r.hash(), PurposeLabel: string(r.Purpose)}
}

func (r Runner) selection() metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: r.labels().String()}
}

func gone(err error) bool { return err == nil || apierrors.IsNotFound(err) }

// Literal keeps the kubelet from expanding $(NAME) in an argument or a variable.
func Literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }
