// Package job switches a host by running a pod from the user's PodTemplate.
package job

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/semaphore"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/clock"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/podrun"
)

// wakeSpacing keeps a wake, which is repeated until the host answers, from running pod after pod.
const wakeSpacing = time.Minute

// Config says which host to switch.
type Config struct {
	// Client talks to the management cluster.
	Client kubernetes.Interface
	// Host has spec.power.job.
	Host *infrav1.PowerHost
}

// Method switches one host. Every error it returns is a *power.Fault.
type Method struct {
	client kubernetes.Interface
	host   *infrav1.PowerHost
	job    *infrav1.Job
	clock  clock.PassiveClock

	// turn guards the rest: when the last pod to wake ended, and how.
	turn      *semaphore.Weighted
	woken     time.Time
	wakeFault *power.Fault
}

var (
	_ power.Waker   = (*Method)(nil)
	_ power.Sleeper = (*Method)(nil)
	_ power.Revoker = (*Method)(nil)
	_ power.Checker = (*Method)(nil)
)

// New returns a Method. It does no I/O.
func New(config Config) (*Method, error) {
	host := config.Host.DeepCopy()
	job := host.Spec.Power.Job
	if job == nil || job.PodTemplateRef.Name == "" {
		return nil, power.Faultf(infrav1.MethodInvalidReason, "spec.power.job.podTemplateRef.name is empty. Name a PodTemplate.")
	}
	return &Method{client: config.Client, host: host, job: job, clock: clock.RealClock{}, turn: semaphore.NewWeighted(1)}, nil
}

// Wake runs the pod, or repeats the answer of one that ended less than a minute ago.
func (m *Method) Wake(ctx context.Context) (power.Report, error) {
	if m.turn.Acquire(ctx, 1) != nil {
		return power.Report{}, podrun.Busy()
	}
	defer m.turn.Release(1)
	if !m.woken.IsZero() && m.clock.Since(m.woken) < wakeSpacing {
		return m.answer(m.wakeFault)
	}
	task, err := m.task(ctx, infrav1.JobWake, power.SleepRequest{State: m.host.Spec.SleepState})
	if err != nil {
		return power.Report{}, err
	}
	fault := m.runner(podrun.JobWake).Run(ctx, task).Fault
	// Being called off is no failure of the pod's.
	if fault == nil || !errors.Is(ctx.Err(), context.Canceled) {
		m.woken, m.wakeFault = m.clock.Now(), fault
	}
	return m.answer(fault)
}

// Sleep runs the pod. Whatever one that started has done, it may have reached the host.
func (m *Method) Sleep(ctx context.Context, request power.SleepRequest) (power.Report, error) {
	if m.turn.Acquire(ctx, 1) != nil {
		return power.Report{}, podrun.Busy()
	}
	defer m.turn.Release(1)
	task, err := m.task(ctx, infrav1.JobSleep, request)
	if err != nil {
		return power.Report{}, err
	}
	// The next wake is a new one.
	m.woken = time.Time{}
	outcome := m.runner(podrun.JobSleep).Run(ctx, task)
	if outcome.Fault != nil {
		outcome.Fault.MaybeDelivered = outcome.Progress != podrun.NotRun
	}
	return m.answer(outcome.Fault)
}

// Revoke deletes the host's pods that would put it to sleep.
func (m *Method) Revoke(ctx context.Context) error { return m.runner(podrun.JobSleep).Sweep(ctx) }

// Check reads the template, and asks the API server whether it would admit the pod.
func (m *Method) Check(ctx context.Context) (power.Report, error) {
	action, purpose := infrav1.JobWake, podrun.JobWake
	if !m.job.Does(action) {
		action, purpose = infrav1.JobSleep, podrun.JobSleep
	}
	task, err := m.task(ctx, action, power.SleepRequest{State: m.host.Spec.SleepState})
	if err != nil {
		return power.Report{}, err
	}
	return power.Report{}, m.runner(purpose).Check(ctx, task)
}

func (m *Method) answer(fault *power.Fault) (power.Report, error) {
	if fault != nil {
		return power.Report{}, new(*fault)
	}
	return power.Report{Detail: "a pod of PodTemplate " + m.job.PodTemplateRef.Name}, nil
}

func (m *Method) runner(purpose podrun.Purpose) podrun.Runner {
	return podrun.Runner{
		Client: m.client, Namespace: m.host.Namespace, Purpose: purpose,
		Host:   types.NamespacedName{Namespace: m.host.Namespace, Name: m.host.Name},
		Advice: "Check PodTemplate " + m.job.PodTemplateRef.Name + " against the namespace's policies and quotas.",
	}
}

func (m *Method) task(ctx context.Context, action infrav1.JobAction, request power.SleepRequest) (podrun.Task, error) {
	if !m.job.Does(action) {
		return podrun.Task{}, power.Faultf(infrav1.NotSupportedReason, "spec.power.job.actions does not hold %s. Add it, or use another method.", action)
	}
	name := m.job.PodTemplateRef.Name
	template, err := m.client.CoreV1().PodTemplates(m.host.Namespace).Get(ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return podrun.Task{}, power.Faultf(infrav1.MethodInvalidReason,
			"PodTemplate %s, which spec.power.job.podTemplateRef names, does not exist in this namespace. Create it.", name)
	case err != nil:
		return podrun.Task{}, podrun.Refusal("read PodTemplate "+name, err, "Check the manager's ClusterRole.")
	case template.Template.Spec.NodeName == m.host.NodeName():
		return podrun.Task{}, power.Faultf(infrav1.MethodInvalidReason,
			"PodTemplate %s binds its pod to the host's own Node, which it is to switch. Remove its nodeName.", name)
	}
	return podrun.Task{Pod: podFrom(template.Template, m.host, environment(m.host, action, request)), Timeout: m.job.Timeout(), Patient: true}, nil
}
