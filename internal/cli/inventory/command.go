// Package inventory is kubectl powerhost import. It also reads the file of adopt --inventory.
package inventory

import (
	"context"
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/manifest"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/sheet"
)

// options are what the file does not say.
type options struct {
	namespace, cluster, sshSecret, bmcSecret, pool string
	// foundSSHSecret is for the hosts that need one, if no flag names it.
	foundSSHSecret string
	// nodeOf is set for adopt. It returns the Node that a name stands for, or nothing.
	nodeOf func(name string) string
}

const memoryLimit = 200 << 20

// NewCommand returns the command.
func NewCommand(env *plugin.Env) *cobra.Command {
	var o options
	command := &cobra.Command{
		Use:   "import FILE",
		Short: "Print PowerHosts for a CSV inventory, or for the Servers of bare-metal-controller",
		Long: `Print a PowerHost for each host in FILE, or in standard input if FILE is "-". Nothing is applied.
For hosts that are running, adopt --inventory does the same, and makes their pools too.

FILE is a CSV inventory, or YAML or JSON with the Server objects of bare-metal-controller, of at
most 16 MiB. An inventory has these columns, in any order:

  name         The name of the host's Node
  address      The IP address or DNS name of its operating system
  mac          The MAC address that wakes it
  bmc          An IPMI address, or a Redfish URL
  fingerprint  The SHA-256 of that BMC's certificate, which makes it Redfish
  pool, rack   The values of these labels
  watts        What it draws when idle; also "asleep watts" and "peak watts"

Each host needs a name, an address, and a mac or a bmc. Save the sheet with commas, semicolons
or tabs, as UTF-8 or UTF-16. Passwords in Servers become Secrets.

Anything ambiguous or duplicated is refused with its line and cause, and nothing is printed.
With --cluster and --ssh-secret, no cluster is contacted and no kubeconfig is read.`,
		Example: `  # Without a cluster
  kubectl powerhost import hosts.csv -n power --cluster home --ssh-secret ssh >hosts.yaml

  # Add hosts to the Cluster that adopt has made
  kubectl powerhost import hosts.csv | kubectl apply -f -

  # Move from bare-metal-controller
  kubectl get servers.bare-metal-controller.bare-metal.io -o yaml |
    kubectl powerhost import - --pool workers`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf(`import takes one FILE, or "-" for standard input, and was given %d`, len(args))
			}
			return nil
		},
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return []cobra.Completion{"csv", "tsv", "txt", "yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt
		},
	}
	flags := command.Flags()
	flags.StringVar(&o.cluster, "cluster", "", "The Cluster that the hosts are members of. By default, the only one of this provider in the namespace, or else in any.")
	flags.StringVar(&o.sshSecret, "ssh-secret", "", `The Secret with the SSH login of hosts that name none. By default, the one that the Cluster's hosts use, or else "ssh" if it exists.`)
	flags.StringVar(&o.bmcSecret, "bmc-secret", "bmc", "The Secret with the login of BMCs whose password is not in the file.")
	flags.StringVar(&o.pool, "pool", "", "The pool of hosts that name none. By default they are in no pool.")
	output := plugin.AddOutputFlag(command, plugin.YAML, plugin.JSON)
	for flag, complete := range map[string]cobra.CompletionFunc{
		"cluster": completion(env, clusterNames), "ssh-secret": completion(env, secretNames), "bmc-secret": completion(env, secretNames), "pool": cobra.NoFileCompletions,
	} {
		cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, complete))
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		o.namespace = *env.Flags.Namespace
		return run(command.Context(), env, o, args[0], output.Format)
	}
	return command
}

func run(ctx context.Context, env *plugin.Env, o options, path string, format plugin.Format) error {
	if err := o.check(); err != nil {
		return err
	}
	// Left to itself, the collector lets the heap grow to twice what is in use.
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(memoryLimit))
	source, text, err := sheet.Read(path, env.In)
	if err != nil {
		return err
	}
	refused, needsSSH := "nothing was imported from "+source, false
	found := parse(text, o, func(i *inventory, e *entry) {
		i.refuseDuplicates(e)
		needsSSH = needsSSH || (e.host.Spec.Power.SSH != nil && e.host.Spec.Power.SSH.CredentialsRef.Name == "")
	})
	if err := found.Err(refused); err != nil {
		return err
	}
	existing, err := found.lookUp(ctx, env, needsSSH)
	if err != nil {
		return plugin.Explain(err)
	}
	if len(existing) > 0 {
		if err := parse(text, o, refuseReplacing(existing)).Err(refused); err != nil {
			return err
		}
	}
	for _, note := range found.Notes {
		fmt.Fprintln(env.ErrOut, "note:", note)
	}
	return manifest.Print(env.Out, format, documents(text, found.options))
}

func (o options) check() error {
	for _, flag := range []struct {
		name, value string
		problems    []string
	}{
		{"namespace", o.namespace, content.IsDNS1123Label(o.namespace)},
		// Cluster API puts a Cluster's name in labels.
		{"cluster", o.cluster, append(content.IsDNS1123Subdomain(o.cluster), content.IsLabelValue(o.cluster)...)},
		{"ssh-secret", o.sshSecret, content.IsDNS1123Subdomain(o.sshSecret)},
		{"bmc-secret", o.bmcSecret, content.IsDNS1123Subdomain(o.bmcSecret)},
		{"pool", o.pool, content.IsLabelValue(o.pool)},
	} {
		if len(flag.problems) > 0 && (flag.value != "" || flag.name == "bmc-secret") {
			rule, _, _ := strings.Cut(flag.problems[0], " (e.g.")
			return fmt.Errorf("--%s %s is not valid: %s", flag.name, sheet.Quote(flag.value), rule)
		}
	}
	return nil
}
