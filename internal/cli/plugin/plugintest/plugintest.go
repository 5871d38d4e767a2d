// Package plugintest runs a command of the plugin for its tests.
package plugintest

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
)

// Execute runs a command with a kubeconfig that fails whatever reads it.
func Execute(t *testing.T, newCommand func(*plugin.Env) *cobra.Command, stdin string, args ...string) (stdout, stderr string, err error) {
	t.Helper()
	var out, errOut strings.Builder
	env := plugin.NewEnv(genericiooptions.IOStreams{In: strings.NewReader(stdin), Out: &out, ErrOut: &errOut})
	command := newCommand(env)
	env.Flags.AddFlags(command.Flags())
	command.SilenceErrors, command.SilenceUsage = true, true
	command.SetArgs(append([]string{"--kubeconfig", filepath.Join("testdata", "absent")}, args...))
	err = command.ExecuteContext(t.Context())
	return out.String(), errOut.String(), err
}
