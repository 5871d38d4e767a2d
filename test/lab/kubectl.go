package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab/kubebin"
)

// KubectlPath returns the path of the kubectl that matches the lab's servers.
func (l *Lab) KubectlPath() string {
	return l.programs.kubernetes[kubebin.Kubectl]
}

// Kubectl runs kubectl as an administrator and returns its standard output.
// If it fails, the error holds its standard error.
func (l *Lab) Kubectl(ctx context.Context, stdin string, args ...string) (string, error) {
	var stdout, stderr strings.Builder
	cmd := l.kubectl(ctx, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr

	wait, err := StartChild(cmd)
	if err == nil {
		err = <-wait
	}
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, strings.TrimSpace(stderr.String()))
	}
	return stdout.String(), err
}

// Plugin returns the command kubectl powerhost, as an administrator would run it.
func (l *Lab) Plugin(ctx context.Context, args ...string) *exec.Cmd {
	cmd := l.kubectl(ctx, append([]string{"powerhost"}, args...)...)
	cmd.Env = append(cmd.Env, "PATH="+filepath.Dir(l.PluginPath())+string(filepath.ListSeparator)+os.Getenv("PATH"))
	return cmd
}

// PluginPath returns where the built plugin is.
func (l *Lab) PluginPath() string { return l.programs.path(pluginProgram) }

func (l *Lab) kubectl(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, l.KubectlPath(), args...)
	// KUBERC=off: the user's aliases and default flags must not change what a test does.
	cmd.Env = append(childEnv(), "KUBECONFIG="+l.Kubeconfig, "KUBECACHEDIR="+l.statePath("kubectl"), "KUBERC=off")
	return cmd
}

// Apply passes manifests to kubectl apply.
func (l *Lab) Apply(ctx context.Context, manifests string) error {
	_, err := l.Kubectl(ctx, manifests, "apply", "--filename=-")
	return err
}
