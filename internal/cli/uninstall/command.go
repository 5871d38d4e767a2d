// Package uninstall is kubectl powerhost uninstall. It finds all that is the provider's (site.go), and takes that away in order (steps.go).
package uninstall

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/deployed"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/override"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
)

type options struct {
	dryRun, yes, keepSecrets bool
	leave                    []string
	timeout                  time.Duration
}

// NewCommand returns the command.
func NewCommand(env *plugin.Env) *cobra.Command {
	var o options
	command := &cobra.Command{
		Use: "uninstall", Short: "Wake every host, and take the provider's objects, marks and credentials away",
		Long: `Undo adopt in every namespace. This wakes what sleeps, and only then deletes the adopted Clusters,
the hosts, the Secrets that they name and the rights that were granted. Nothing is switched off,
and no pod is restarted. It shows its steps and asks first, and can be run again if it is interrupted.

The manager must run. The command that removes that is printed last.`,
		Example: `  kubectl powerhost uninstall --dry-run
  kubectl powerhost uninstall --leave broken-1`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			switch {
			case command.Flags().Changed("namespace"):
				return errors.New("uninstall is of every namespace, so leave out --namespace; to let go of one Cluster's hosts, wake them and delete it")
			case o.timeout <= 0:
				return errors.New("--timeout must be a time such as 15m")
			}
			return plugin.Explain(run(command.Context(), env, o))
		},
	}
	flags := command.Flags()
	flags.BoolVar(&o.dryRun, "dry-run", false, "Show the steps, and change nothing.")
	flags.BoolVarP(&o.yes, "yes", "y", false, "Do not ask.")
	flags.StringSliceVar(&o.leave, "leave", nil, "Hosts that are not to be woken, such as one that is broken or being worked on.")
	flags.BoolVar(&o.keepSecrets, "keep-secrets", false, "Keep the Secrets that hosts, pools, limits and control planes name.")
	flags.DurationVar(&o.timeout, "timeout", override.DefaultTimeout, "How long each step may take.")
	return command
}

func run(ctx context.Context, env *plugin.Env, o options) (err error) {
	s := &site{Env: env, options: o}
	if s.client, err = env.Client(); err != nil {
		return err
	}
	if err := s.read(ctx); err != nil {
		return err
	}
	page, steps := plugin.PageFor(env.Out), s.steps()
	for i, step := range steps {
		fmt.Fprint(env.Out, page.Wrap("", fmt.Sprintf("%d. %s", i+1, step.says)))
	}
	left := s.whatIsLeft(page)
	if len(steps) == 0 {
		fmt.Fprintln(env.Out, "Nothing is left but the provider itself.")
	} else if !o.dryRun {
		if !o.yes {
			if err := s.Confirm(ctx, "Uninstall?"); err != nil {
				return err
			}
		}
		err = s.carryOut(ctx, steps)
	}
	if err == nil {
		left = append(left, commands(page, "Last, remove the provider:", lastCommands(deployed.Managers("", s.deployments.Items))))
	}
	fmt.Fprint(env.Out, "\n", plugin.Blocks(left...))
	return err
}

func (s *site) carryOut(ctx context.Context, steps []step) error {
	s.progress = plugin.NewProgress(s.ErrOut)
	if err := s.markSecrets(ctx); err != nil {
		return err
	}
	for i, step := range steps {
		limited, cancel := context.WithTimeoutCause(ctx, s.timeout, fmt.Errorf("timed out after %s", plugin.Span(s.timeout)))
		err := step.do(limited)
		if cancel(); err != nil {
			return fmt.Errorf("step %d: %w\nNothing was switched off. Run this again to carry on", i+1, err)
		}
		s.progress.Say(fmt.Sprint("step ", i+1), "Done.")
	}
	return nil
}
