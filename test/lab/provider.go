package lab

import (
	"cmp"
	"context"
)

// The ServiceAccount that config/default ships.
const (
	managerNamespace      = "powerhost-system"
	managerServiceAccount = "powerhost-manager"
)

// ManagerOptions configure one run of this provider's manager.
type ManagerOptions struct {
	// Name is that of the log, which a later manager of the same name appends to. The default is "manager".
	Name string
	// Program is the path of another build than bin/manager.
	Program string
	// Args follow the lab's own flags, and so override them. Leave --health-addr to the lab.
	Args []string
	// Env holds NAME=value pairs. Little else of the caller's environment is passed on.
	Env []string
}

func (l *Lab) installProvider(ctx context.Context) error {
	objects, err := l.render(ctx, l.programs.path("config/default"))
	if err != nil {
		return err
	}
	return l.install(ctx, objects)
}

// StartManager runs bin/manager under its shipped RBAC and returns when it is ready.
// The context bounds the start only. Managers that run together need a --namespace each.
func (l *Lab) StartManager(ctx context.Context, opts ManagerOptions) (*Process, error) {
	if err := l.programs.require(managerProgram); err != nil {
		return nil, err
	}
	var health port
	if err := l.reservePorts(ctx, &health); err != nil {
		return nil, err
	}
	kubeconfig, err := l.serviceAccountKubeconfig(ctx, managerNamespace, managerServiceAccount)
	if err != nil {
		return nil, err
	}
	return l.run(ctx, command{
		name: cmp.Or(opts.Name, "manager"),
		path: cmp.Or(opts.Program, l.programs.path(managerProgram)),
		args: append([]string{"--kubeconfig=" + kubeconfig, "--health-addr=" + health.address(), "--diagnostics-address=0"}, opts.Args...),
		env:  opts.Env,
	}, l.answers("http://"+health.address()+"/readyz"))
}
