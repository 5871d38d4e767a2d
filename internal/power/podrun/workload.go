package podrun

import (
	"context"
	"encoding/hex"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/agent"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

const (
	// NodeNamespace holds the agent's pods, in the cluster of the Nodes.
	NodeNamespace = "powerhost-node-pods"

	secureOnKey = "secure-on"
	// accountRetries wait for the default ServiceAccount of a new namespace.
	accountRetries = 20
)

// Workload is how to run the agent on the Nodes of a host's cluster.
type Workload struct {
	// Connect returns a client of that cluster. It is called for each use.
	Connect func(context.Context) (kubernetes.Interface, error)
	// Image is the manager's own.
	Image string
}

// Validate returns a *power.Fault if the method that field declares could run no pod.
func (w Workload) Validate(field string) error {
	if strings.TrimSpace(w.Image) == "" {
		return power.Faultf(infrav1.MethodInvalidReason, "%s runs the manager's image on a Node, and the manager does not know it. Pass it the flag --agent-image.", field)
	}
	return nil
}

// Runner connects to the cluster. Its error is a *power.Fault.
func (w Workload) Runner(ctx context.Context, host types.NamespacedName, purpose Purpose) (Runner, error) {
	client, err := w.Connect(ctx)
	if err != nil {
		return Runner{}, power.Faultf(infrav1.ClusterUnreachableReason, "Cannot connect to the host's cluster: %s. Check the Cluster's conditions.", quote(err.Error()))
	}
	return Runner{
		Client: client, Namespace: NodeNamespace, Host: host, Purpose: purpose, ownsNamespace: true,
		Advice: "Apply node-pods.yaml of the release to the host's cluster, and exempt that namespace from admission policies.",
	}, nil
}

// AgentTask returns a Task, without limits, that runs the agent on a Node's own
// network and with no privilege. secureOn reaches it through a Secret.
func (r Runner) AgentTask(image, node string, args []string, secureOn []byte) Task {
	container := corev1.Container{
		Name: "agent", Image: image, Command: []string{agent.Program},
		TerminationMessagePolicy: corev1.TerminationMessageReadFile,
		SecurityContext: &corev1.SecurityContext{
			RunAsUser: ptr.To[int64](65532), RunAsNonRoot: ptr.To(true),
			AllowPrivilegeEscalation: ptr.To(false), ReadOnlyRootFilesystem: ptr.To(true),
			Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
	for _, arg := range args {
		container.Args = append(container.Args, Literal(arg))
	}
	var task Task
	if len(secureOn) > 0 {
		task.secret = map[string][]byte{secureOnKey: hex.AppendEncode(nil, secureOn)}
		container.Env = []corev1.EnvVar{{Name: agent.SecureOnVariable, ValueFrom: &corev1.EnvVarSource{
			SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: r.name()}, Key: secureOnKey},
		}}}
	}
	task.Pod = &corev1.Pod{Spec: corev1.PodSpec{
		NodeName: node, HostNetwork: true, DNSPolicy: corev1.DNSDefault,
		Tolerations:                  []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
		AutomountServiceAccountToken: ptr.To(false), EnableServiceLinks: ptr.To(false),
		Containers: []corev1.Container{container},
	}}
	return task
}

// inNamespace repeats create once it has made the missing namespace, which only an administrator's kubeconfig can.
func (r Runner) inNamespace(ctx context.Context, create func() error) error {
	err := create()
	if !r.ownsNamespace {
		return err
	}
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsNotFound(err) &&
		status.ErrStatus.Details != nil && status.ErrStatus.Details.Kind == "namespaces" {
		_, err = r.Client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
			Name: r.Namespace,
			Labels: map[string]string{
				"pod-security.kubernetes.io/enforce": "privileged",
				"pod-security.kubernetes.io/audit":   "privileged",
				"pod-security.kubernetes.io/warn":    "privileged",
			},
		}}, metav1.CreateOptions{})
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return err
		}
		err = create()
	}
	for range accountRetries {
		if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), "error looking up service account") || !pause(ctx) {
			break
		}
		err = create()
	}
	return err
}
