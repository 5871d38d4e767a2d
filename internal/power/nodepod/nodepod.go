// Package nodepod puts a host to sleep through a privileged pod on its Node.
package nodepod

import (
	"cmp"
	"context"
	"net"
	"time"

	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/utils/ptr"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/agent"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/podrun"
)

const (
	// timeout has room for the first pull of the image.
	timeout = 80 * time.Second
	// leaseAge is the most by which a Lease lags behind its kubelet's clock, by default.
	leaseAge = 10 * time.Second
)

// Config says which Node to put to sleep.
type Config struct {
	Workload podrun.Workload
	// Host is the PowerHost, and NodeName its Node.
	Host     types.NamespacedName
	NodeName string
	// ArmMAC is the card to arm for Wake-on-LAN, or nil.
	ArmMAC net.HardwareAddr
	// SecureOn is the optional password to arm the card with.
	SecureOn []byte
}

// Method puts one host to sleep. Every error it returns is a *power.Fault.
type Method struct {
	config Config
	turn   *semaphore.Weighted
	// silence and linger are the limits of podrun.Task.
	silence, linger time.Duration
}

var (
	_ power.Sleeper     = (*Method)(nil)
	_ power.Preflighter = (*Method)(nil)
	_ power.Revoker     = (*Method)(nil)
	_ power.Checker     = (*Method)(nil)
)

// New returns a Method. It does no I/O.
func New(config Config) (*Method, error) {
	if err := config.Workload.Validate("spec.power.nodePod"); err != nil {
		return nil, err
	}
	if config.NodeName == "" {
		// The scheduler would choose a Node.
		return nil, power.Faultf(infrav1.MethodInvalidReason, "spec.power.nodePod needs the name of the host's Node. Set spec.nodeName.")
	}
	return &Method{config: config, turn: semaphore.NewWeighted(1), silence: 20 * time.Second, linger: agent.SleepTime}, nil
}

// Sleep runs the agent on the Node. The host may go down before its kubelet has
// reported the pod's end, so one that has started and not failed counts as taken.
func (m *Method) Sleep(ctx context.Context, request power.SleepRequest) (power.Report, error) {
	outcome, err := m.run(ctx, request, agent.SleepOrder.Args)
	if err != nil {
		return power.Report{}, err
	}
	result, said := agent.ParseResult(outcome.Message)
	switch {
	case said && result.Fault() != nil:
		return power.Report{}, result.Fault()
	case outcome.Fault == nil, outcome.NodeShutdown, outcome.Progress == podrun.Started:
		return power.Report{Detail: "a pod on Node " + m.config.NodeName, Warning: result.Warning}, nil
	}
	outcome.Fault.MaybeDelivered, outcome.Fault.Heard = outcome.Progress != podrun.NotRun, outcome.Heard || outcome.Progress == podrun.Ended
	return power.Report{}, outcome.Fault
}

// Preflight runs the agent too, which only asks. Nothing but its word counts as an answer.
func (m *Method) Preflight(ctx context.Context, request power.SleepRequest) error {
	outcome, err := m.run(ctx, request, agent.SleepOrder.PreflightArgs)
	if err != nil {
		return err
	}
	result, said := agent.ParseResult(outcome.Message)
	switch {
	case !said:
		return cmp.Or(outcome.Fault, power.Faultf(infrav1.PodFailedReason, "The pod on Node %s ended without an answer. Check --agent-image.", m.config.NodeName))
	case result.Fault() != nil:
		return result.Fault()
	}
	return nil
}

func (m *Method) run(ctx context.Context, request power.SleepRequest, args func(agent.SleepOrder) []string) (podrun.Outcome, error) {
	if request.BootID == "" {
		return podrun.Outcome{}, power.Faultf(infrav1.WrongHostReason,
			"Node %s reports no boot ID, so a pod could not tell this boot from a later one. Check its kubelet.", m.config.NodeName)
	}
	if m.turn.Acquire(ctx, 1) != nil {
		return podrun.Outcome{}, podrun.Busy()
	}
	defer m.turn.Release(1)
	runner, err := m.runner(ctx)
	if err != nil {
		return podrun.Outcome{}, err
	}
	return runner.Run(ctx, m.task(runner, args(m.order(request, m.hostTime(ctx, runner))))), nil
}

// Revoke deletes the host's pods. An agent that is already running may still act.
func (m *Method) Revoke(ctx context.Context) error {
	runner, err := m.runner(ctx)
	if err != nil {
		return err
	}
	return runner.Sweep(ctx)
}

// Check asks the API server whether it would admit the pod.
func (m *Method) Check(ctx context.Context) (power.Report, error) {
	runner, err := m.runner(ctx)
	if err != nil {
		return power.Report{}, err
	}
	// Without a boot ID, the pod would do nothing even if it ran.
	return power.Report{}, runner.Check(ctx, m.task(runner, m.order(power.SleepRequest{}, time.Now()).Args()))
}

func (m *Method) runner(ctx context.Context) (podrun.Runner, error) {
	return m.config.Workload.Runner(ctx, m.config.Host, podrun.NodeSleep)
}

// hostTime is a recent reading of the host's clock, by which the agent judges
// the age of its order. Failing that, our own has to do.
func (m *Method) hostTime(ctx context.Context, runner podrun.Runner) time.Time {
	lease, err := runner.Client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(ctx, m.config.NodeName, metav1.GetOptions{})
	if err != nil || lease.Spec.RenewTime == nil {
		return time.Now()
	}
	return lease.Spec.RenewTime.Time
}

func (m *Method) order(request power.SleepRequest, issued time.Time) agent.SleepOrder {
	return agent.SleepOrder{
		BootID: request.BootID, Attempt: string(uuid.NewUUID()), State: cmp.Or(request.State, infrav1.SleepPowerOff),
		Issued: issued, Expires: issued.Add(leaseAge + timeout), ArmMAC: m.config.ArmMAC, NeedsCard: request.NeedsCard, EvenIfInUse: request.EvenIfInUse,
	}
}

func (m *Method) task(runner podrun.Runner, args []string) podrun.Task {
	task := runner.AgentTask(m.config.Workload.Image, m.config.NodeName, args, m.config.SecureOn)
	task.Timeout, task.Silence, task.Linger = timeout, m.silence, m.linger
	spec := &task.Pod.Spec
	spec.HostPID = true
	spec.TerminationGracePeriodSeconds = ptr.To(int64(agent.SleepTime.Seconds()))
	spec.Containers[0].SecurityContext = &corev1.SecurityContext{
		Privileged: ptr.To(true), RunAsUser: ptr.To[int64](0), RunAsGroup: ptr.To[int64](0), ReadOnlyRootFilesystem: ptr.To(true),
	}
	return task
}
