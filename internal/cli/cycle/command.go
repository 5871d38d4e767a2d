// Package cycle is kubectl powerhost test.
package cycle

import (
	"context"
	"errors"
	"fmt"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
)

// options are the flags.
type options struct {
	yes     bool
	timeout time.Duration
	output  *plugin.Output
}

// NewCommand returns the command.
func NewCommand(env *plugin.Env) *cobra.Command {
	var o options
	command := &cobra.Command{
		Use:   "test HOST",
		Short: "Drain, sleep and wake one host, and time it",
		Long: `Drain a host, put it to sleep and wake it, and report how long each step took,
or which one failed and why. A host that sleeps is woken first.

The provider does the switching, by the same methods and checks as when a pool
is scaled. The command says what will happen to the host and its pool, and asks.
Afterwards it puts the host back as it found it, also after Ctrl-C. Its
overrides run out by themselves if it is killed.

A host that does not wake has to be started by hand, so test one within reach first.`,
		Example: `  kubectl powerhost test worker-1
  kubectl powerhost test worker-1 --yes -o json`,
		Args: func(_ *cobra.Command, names []string) error {
			if len(names) != 1 {
				return errors.New("name one host; kubectl powerhost status lists them")
			}
			return nil
		},
		ValidArgsFunction: func(command *cobra.Command, given []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(given) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return env.CompleteHosts(command, given, prefix)
		},
		RunE: func(command *cobra.Command, names []string) error {
			if command.Flags().Changed("timeout") && o.timeout <= 0 {
				return errors.New("--timeout must be a time such as 15m")
			}
			return run(command.Context(), env, names[0], o)
		},
	}
	command.Flags().BoolVarP(&o.yes, "yes", "y", false, "Do not ask.")
	command.Flags().DurationVar(&o.timeout, "timeout", 0,
		"How long to wait for the drain and the sleep, and again for the wake. The default is 5 minutes more than the host's longer timeout, and at least 15.")
	o.output = plugin.AddOutputFlag(command, plugin.Text, plugin.JSON, plugin.YAML)
	return command
}

func run(ctx context.Context, env *plugin.Env, name string, o options) error {
	c, err := env.Client()
	if err != nil {
		return err
	}
	namespace, err := env.HostNamespace(ctx, c)
	if err != nil {
		return err
	}
	p, err := prepare(ctx, c, namespace, name, o.timeout)
	if err != nil {
		return err
	}
	fmt.Fprintln(env.ErrOut, p.describe(time.Now()))
	if !o.yes {
		if err := env.Confirm(ctx, "Test "+name+"?"); err != nil {
			return err
		}
		// The question may have stood for long.
		agreed := p
		if p, err = prepare(ctx, c, namespace, name, o.timeout); err != nil {
			return err
		}
		if !p.sameStart(agreed) {
			return fmt.Errorf("%s has changed since the question, so nothing was done; run the test again", name)
		}
	}

	// Ctrl-C also ends whatever reads our output, and a terminal can be closed. Neither must leave the host off.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP)
	defer stop()
	result := newTest(c, p, plugin.NewProgress(env.ErrOut)).run(ctx)
	if o.output.Format.Structured() {
		return errors.Join(plugin.Encode(env.Out, o.output.Format, result), result.err())
	}
	result.print(env.Out, plugin.PaletteFor(env.Out))
	return result.err()
}
