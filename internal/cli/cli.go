// Package cli is the command kubectl powerhost. Each subcommand has a package of its own.
package cli

import (
	"context"
	"fmt"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/adopt"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/cycle"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/doctor"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/estimate"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/inventory"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/limits"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/override"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/report"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/retire"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/status"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/uninstall"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/version"
)

// Run runs the plugin with args, and returns its exit status.
func Run(ctx context.Context, args []string, streams genericiooptions.IOStreams) int {
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	root := NewCommand(streams)
	root.SetArgs(args)
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(streams.ErrOut, "error:", err)
		return 1
	}
	return 0
}

// NewCommand returns the root command.
func NewCommand(streams genericiooptions.IOStreams) *cobra.Command {
	env := plugin.NewEnv(streams)
	root := &cobra.Command{
		Use:           "kubectl-powerhost",
		Short:         "Adopt, watch and switch the hosts of the Cluster API provider powerhost",
		Version:       version.Get(),
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl powerhost"},
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)
	env.Flags.AddFlags(root.PersistentFlags())
	root.AddCommand(adopt.NewCommand(env), inventory.NewCommand(env), status.NewCommand(env), cycle.NewCommand(env), doctor.NewCommand(env))
	root.AddCommand(estimate.NewCommand(env), report.NewCommand(env), retire.NewCommand(env), uninstall.NewCommand(env))
	root.AddCommand(override.NewCommands(env)...)
	root.AddCommand(limits.NewCommands(env)...)
	return root
}
