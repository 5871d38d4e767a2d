package adopt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/agent"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/hostcmd"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/podrun"
)

// orOverSSH ends each message that says why a pod cannot be used.
const orOverSSH = "pass --inspect ssh with a login that has no forced command, since the inspection would run that"

// byPod runs the agent in the provider's own namespace, which has the right to
// the host network and the Secrets to pull the image, so that nothing else is created.
type byPod struct {
	client  kubernetes.Interface
	manager manager
	timeout time.Duration
}

func newByPod(env *plugin.Env, m manager, o options) (*byPod, error) {
	if m.image = cmp.Or(o.agentImage, m.image); m.image == "" {
		return nil, errors.New("no Deployment in this cluster runs the provider's manager for these hosts, so the image that inspects Nodes is unknown; pass --agent-image, or " + orOverSSH)
	}
	clientset, err := env.Clientset()
	return &byPod{client: clientset, manager: m, timeout: o.timeout}, err
}

func (b *byPod) findCard(ctx context.Context, c *candidate) (hostcmd.Card, error) {
	runner := podrun.Runner{
		Client: b.client, Namespace: b.manager.namespace, Host: types.NamespacedName{Name: c.node.Name}, Purpose: podrun.Inspect,
		Advice: "Allow pods on the host network there.",
	}
	task := runner.AgentTask(b.manager.image, c.node.Name, agent.InspectArgs(c.address), nil)
	task.Timeout, task.Pod.Spec.ImagePullSecrets = b.timeout, b.manager.pullSecrets
	// The kernel tells the setting only to NET_ADMIN, which takes effect only for root.
	security := task.Pod.Spec.Containers[0].SecurityContext
	security.RunAsUser, security.RunAsNonRoot = ptr.To[int64](0), nil
	security.Capabilities.Add = []corev1.Capability{"NET_ADMIN"}
	security.SeccompProfile = &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}

	outcome := runner.Run(ctx, task)
	result, _ := agent.ParseResult(outcome.Message)
	switch {
	case result.Card != nil:
		return *result.Card, nil
	case result.Fault() != nil:
		return hostcmd.Card{}, withoutCard(result.Fault())
	case outcome.Fault != nil:
		return hostcmd.Card{}, fmt.Errorf("%w Or %s", outcome.Fault, orOverSSH)
	}
	return hostcmd.Card{}, fmt.Errorf("its pod reported no card. Check that %s is the provider's image, of this plugin's version", b.manager.image)
}

// withoutCard adds the way round a host that answers, and whose card cannot be told.
func withoutCard(cause error) error {
	return fmt.Errorf("%w. Give its Node the annotation %s, with the MAC address of its card", cause, cbaMACOverride)
}
