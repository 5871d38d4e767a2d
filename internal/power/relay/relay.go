// Package relay has a Node on a host's LAN send the magic packets that wake it.
package relay

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/agent"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/podrun"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/wakeonlan"
)

const (
	// timeout bounds a call, and so the turn of the last Node.
	timeout = 80 * time.Second
	// turnTimeout bounds the turn of any other.
	turnTimeout = 35 * time.Second
	// failureMemory outlasts the time for which a dead Node stays Ready.
	failureMemory = 5 * time.Minute
)

// Config says whom to wake, and from where.
type Config struct {
	Workload podrun.Workload
	// Host is the PowerHost, and NodeName its Node, which is never chosen.
	Host     types.NamespacedName
	NodeName string
	// NodeSelector holds labels of the Nodes on the host's LAN.
	NodeSelector map[string]string
	// Packet is what the chosen Node sends.
	Packet wakeonlan.Config
}

// Method wakes one host. Every error it returns is a *power.Fault.
type Method struct {
	config   Config
	selector labels.Selector
	// silence is how long a kubelet may say nothing of its pod.
	silence time.Duration

	// turn guards failed, which says when each Node last failed.
	turn   *semaphore.Weighted
	failed map[string]time.Time
}

var (
	_ power.Waker   = (*Method)(nil)
	_ power.Checker = (*Method)(nil)
)

// New returns a Method. It does no I/O.
func New(config Config) (*Method, error) {
	if err := config.Workload.Validate("spec.power.wakeOnLAN.relay"); err != nil {
		return nil, err
	}
	selector, err := labels.ValidatedSelectorFromSet(config.NodeSelector)
	if err != nil || selector.Empty() {
		return nil, power.Faultf(infrav1.MethodInvalidReason, "spec.power.wakeOnLAN.relay.nodeSelector must hold valid label keys and values. Correct it.")
	}
	return &Method{config: config, selector: selector, silence: 10 * time.Second, turn: semaphore.NewWeighted(1), failed: map[string]time.Time{}}, nil
}

// Wake tries one Node after another, until one has sent its packets.
func (m *Method) Wake(ctx context.Context) (power.Report, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if m.turn.Acquire(ctx, 1) != nil {
		return power.Report{}, podrun.Busy()
	}
	defer m.turn.Release(1)
	runner, err := m.config.Workload.Runner(ctx, m.config.Host, podrun.Relay)
	if err != nil {
		return power.Report{}, err
	}
	nodes, err := m.candidates(ctx, runner)
	if err != nil {
		return power.Report{}, err
	}

	var (
		fault  *power.Fault
		blamed string
	)
	for i, node := range nodes {
		task := m.task(runner, node.Name)
		if i < len(nodes)-1 {
			task.Timeout = turnTimeout
		}
		outcome := runner.Run(ctx, task)
		result, _ := agent.ParseResult(outcome.Message)
		// The caller calls off a wake that has worked.
		if outcome.Fault == nil || outcome.Progress == podrun.Started && ctx.Err() != nil {
			delete(m.failed, node.Name)
			return power.Report{Detail: cmp.Or(result.Detail, "the host's LAN") + " on Node " + node.Name}, nil
		}
		// The order of the Nodes changes, and the message should not.
		if fault == nil || node.Name < blamed && ctx.Err() == nil {
			fault, blamed = cmp.Or(result.Fault(), outcome.Fault), node.Name
		}
		m.failed[node.Name] = time.Now()
		if ctx.Err() != nil {
			break
		}
	}
	return power.Report{}, power.Faultf(fault.Reason, "Relay %s: %s", blamed, fault.Message)
}

// Check asks the API server whether it would admit the pod. It needs no Node to be awake.
func (m *Method) Check(ctx context.Context) (power.Report, error) {
	runner, err := m.config.Workload.Runner(ctx, m.config.Host, podrun.Relay)
	if err != nil {
		return power.Report{}, err
	}
	return power.Report{}, runner.Check(ctx, m.task(runner, m.config.NodeName))
}

func (m *Method) task(runner podrun.Runner, node string) podrun.Task {
	task := runner.AgentTask(m.config.Workload.Image, node, agent.WakeArgs(m.config.Packet), m.config.Packet.SecureOn)
	task.Timeout, task.Silence = timeout, m.silence
	return task
}

// candidates returns at least one Node, the best first.
func (m *Method) candidates(ctx context.Context, runner podrun.Runner) ([]corev1.Node, error) {
	list, err := runner.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: m.selector.String()})
	if err != nil {
		return nil, podrun.Refusal("list Nodes", err, "Give the cluster's kubeconfig the rights of workload-rbac.yaml.")
	}
	nodes := slices.DeleteFunc(list.Items, func(node corev1.Node) bool { return node.Name == m.config.NodeName || !ready(node) })
	if len(nodes) == 0 {
		return nil, power.Faultf(infrav1.NoRelayReason,
			"No other Node with the labels %s is Ready to send the magic packet. Start one, or correct spec.power.wakeOnLAN.relay.nodeSelector.", m.selector)
	}
	for name, when := range m.failed {
		if time.Since(when) > failureMemory {
			delete(m.failed, name)
		}
	}
	slices.SortFunc(nodes, func(a, b corev1.Node) int {
		return cmp.Or(m.failed[a.Name].Compare(m.failed[b.Name]), cmp.Compare(leaving(a), leaving(b)), cmp.Compare(a.Name, b.Name))
	})
	return nodes, nil
}

func ready(node corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// leaving ranks how likely a Node is to be on its way to sleep.
func leaving(node corev1.Node) int {
	switch {
	case node.Spec.Unschedulable:
		return 2
	case slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == infrav1.UnclaimedTaint }):
		return 1
	}
	return 0
}
