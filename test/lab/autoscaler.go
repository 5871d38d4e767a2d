package lab

import "context"

// StartAutoscaler runs a cluster-autoscaler, with its default waits, on the pools of a namespace.
func (l *Lab) StartAutoscaler(ctx context.Context, program, namespace string) (*Process, error) {
	var health port
	if err := l.reservePorts(ctx, &health); err != nil {
		return nil, err
	}
	return l.run(ctx, command{name: "cluster-autoscaler", path: program, args: []string{
		"--kubeconfig=" + l.Kubeconfig, "--address=" + health.address(), "--leader-elect=false", "--kube-client-qps=50", "--kube-client-burst=100",
		"--cloud-provider=clusterapi", "--namespace=" + namespace, "--node-group-auto-discovery=clusterapi:namespace=" + namespace,
	}}, l.answers("http://"+health.address()+"/health-check"))
}
