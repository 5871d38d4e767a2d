package lab

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab/kubebin"
)

// controlPlane starts etcd and the Kubernetes servers.
type controlPlane struct {
	lab                   *Lab
	tokens                staticTokens
	controllerManagerArgs []string

	etcdPort, etcdPeerPort, apiServerPort, controllerManagerPort, schedulerPort port
}

// newControlPlane chooses ports and credentials, and points the lab's clients at them.
func newControlPlane(ctx context.Context, l *Lab, controllerManagerArgs []string) (*controlPlane, error) {
	c := &controlPlane{lab: l, controllerManagerArgs: controllerManagerArgs}
	err := l.reservePorts(ctx, &c.etcdPort, &c.etcdPeerPort, &c.apiServerPort, &c.controllerManagerPort, &c.schedulerPort)
	if err != nil {
		return nil, err
	}
	if c.tokens, err = l.writeCredentials(); err != nil {
		return nil, err
	}
	l.Config = &rest.Config{
		Host:            "https://" + c.apiServerPort.address(),
		BearerToken:     c.tokens.admin,
		TLSClientConfig: rest.TLSClientConfig{CAData: l.servingCert},
		QPS:             1000,
		Burst:           2000,
	}
	if l.client, err = kubernetes.NewForConfig(l.Config); err != nil {
		return nil, err
	}
	if l.Kubeconfig, err = l.writeKubeconfig("admin", c.tokens.admin); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *controlPlane) startEtcd(ctx context.Context) error {
	clientURL, peerURL := "http://"+c.etcdPort.address(), "http://"+c.etcdPeerPort.address()
	_, err := c.lab.run(ctx, command{name: "etcd", path: c.lab.programs.path(etcdProgram), args: []string{
		"--data-dir=" + c.lab.statePath("etcd"),
		"--listen-client-urls=" + clientURL,
		"--advertise-client-urls=" + clientURL,
		"--listen-peer-urls=" + peerURL,
		"--initial-advertise-peer-urls=" + peerURL,
		"--initial-cluster=default=" + peerURL,
		"--unsafe-no-fsync",
		"--log-level=warn",
	}}, c.lab.answers(clientURL+"/health"))
	return err
}

func (c *controlPlane) startAPIServer(ctx context.Context) error {
	return c.runAPIServer(ctx, c.lab.answers(c.lab.Config.Host+"/readyz"))
}

func (c *controlPlane) runAPIServer(ctx context.Context, ready probe) error {
	return c.startServer(ctx, kubebin.APIServer, c.apiServerPort, []string{
		"--etcd-servers=http://" + c.etcdPort.address(),
		"--authorization-mode=RBAC",
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
		"--token-auth-file=" + c.lab.statePath(tokenFile),
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + c.lab.statePath(serviceAccountKeyFile),
		"--service-account-signing-key-file=" + c.lab.statePath(serviceAccountKeyFile),
		"--service-cluster-ip-range=10.96.0.0/16",
		"--allow-privileged",
		"--advertise-address=" + loopback,
		// The endpoint of the "kubernetes" Service may not be a loopback address.
		"--endpoint-reconciler-type=none",
	}, ready)
}

func (c *controlPlane) startControllerManager(ctx context.Context) error {
	args, err := c.clientArgs(kubebin.ControllerManager, c.tokens.controllerManager)
	if err != nil {
		return err
	}
	args = append(args, c.controllerManagerArgs...)
	// Pods are refused until this ServiceAccount exists, which also shows that the controllers run.
	madeServiceAccount := func(ctx context.Context) error {
		_, err := c.lab.client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
		return err
	}
	return c.startServer(ctx, kubebin.ControllerManager, c.controllerManagerPort, append(args,
		"--use-service-account-credentials",
		"--service-account-private-key-file="+c.lab.statePath(serviceAccountKeyFile),
		"--root-ca-file="+c.lab.statePath(servingCertFile),
		// It creates this directory, by default under /usr.
		"--flex-volume-plugin-dir="+c.lab.statePath("volume-plugins"),
	), madeServiceAccount)
}

func (c *controlPlane) startScheduler(ctx context.Context) error {
	args, err := c.clientArgs(kubebin.Scheduler, c.tokens.scheduler)
	if err != nil {
		return err
	}
	return c.startServer(ctx, kubebin.Scheduler, c.schedulerPort, args,
		c.lab.answers("https://"+c.schedulerPort.address()+"/readyz"))
}

// clientArgs are the flags of a server that is also a client of the API server.
func (c *controlPlane) clientArgs(program kubebin.Program, token string) ([]string, error) {
	kubeconfig, err := c.lab.writeKubeconfig(string(program), token)
	if err != nil {
		return nil, err
	}
	return []string{"--kubeconfig=" + kubeconfig, "--kube-api-qps=500", "--kube-api-burst=1000", "--leader-elect=false"}, nil
}

func (c *controlPlane) startServer(ctx context.Context, program kubebin.Program, p port, args []string, ready probe) error {
	_, err := c.lab.run(ctx, command{name: string(program), path: c.lab.programs.kubernetes[program], args: append(args,
		"--bind-address="+loopback,
		"--secure-port="+p.String(),
		"--tls-cert-file="+c.lab.statePath(servingCertFile),
		"--tls-private-key-file="+c.lab.statePath(servingKeyFile),
	)}, ready)
	return err
}
