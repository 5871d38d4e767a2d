// Package doctor is kubectl powerhost doctor. It reads a snapshot once, and runs
// checks on it that do no I/O.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
)

// requestTimeout applies unless --request-timeout is given.
const requestTimeout = 20 * time.Second

// NewCommand returns the command.
func NewCommand(env *plugin.Env) *cobra.Command {
	var all, strict bool
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check the whole chain, and give the remedy for each fault",
		Long: `Check Cluster API, the provider, each cluster's kubeconfig, the hosts and their
credentials, the pools, cluster-autoscaler, storage on hosts that sleep, and
whether the cluster could put to sleep what it needs in order to wake.

It changes nothing, and contacts no host or BMC. It reads the Secrets that hosts
and clusters name, and prints nothing of them. A cluster other than the
context's is read with its kubeconfig Secret.

A finding is an Error, a Warning, or Unchecked if what it needs could not be
read. The exit status is 1 if there is an Error, or the hosts cannot be read.`,
		Example: `  # Check the hosts of one namespace, and all that they depend on
  kubectl powerhost doctor

  # Fail unless every check ran and found nothing
  kubectl powerhost doctor --all-namespaces --strict

  # List the checks that found an error
  kubectl powerhost doctor -o json | jq -r '.checks[] | select(.result == "Error").name'`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	output := plugin.AddOutputFlag(command, plugin.Text, plugin.JSON, plugin.YAML)
	command.Flags().BoolVarP(&all, "all-namespaces", "A", false, "Check the hosts and pools of every namespace.")
	command.Flags().BoolVar(&strict, "strict", false, "Also exit with 1 for a warning, or for what could not be checked.")
	command.RunE = func(command *cobra.Command, _ []string) error {
		s, err := look(command.Context(), env, all)
		if err != nil {
			return err
		}
		r := examine(s)
		if output.Format.Structured() {
			err = plugin.Encode(env.Out, output.Format, r)
		} else {
			err = r.print(env.Out, plugin.PaletteFor(env.Out))
		}
		return cmp.Or(err, r.verdict(strict))
	}
	return command
}

func look(ctx context.Context, env *plugin.Env, allNamespaces bool) (*snapshot, error) {
	config, err := env.Config()
	if err != nil {
		return nil, err
	}
	config.Timeout = cmp.Or(config.Timeout, requestTimeout)
	g := gatherer{
		config: config,
		connect: func(config *rest.Config) (client.Client, error) {
			return client.New(config, client.Options{Scheme: plugin.Scheme})
		},
		discover: func(config *rest.Config) (discovery.ServerVersionInterface, error) {
			return discovery.NewDiscoveryClientForConfig(config)
		},
	}
	if g.client, err = g.connect(config); err != nil {
		return nil, err
	}
	s, err := g.installation(ctx, time.Now())
	if err != nil {
		return nil, plugin.Explain(err)
	}
	if !allNamespaces {
		// Any other failure comes again when the hosts are listed, and is reported then.
		s.namespace, err = env.HostNamespace(ctx, g.client)
		if _, several := errors.AsType[*plugin.ElsewhereError](err); several {
			s.namespace = ""
		}
	}
	g.site(ctx, s)
	// An interruption would pass for so many things that could not be read.
	return s, ctx.Err()
}
