// Package adopt is kubectl powerhost adopt. It reads a cluster (site.go), chooses
// Nodes (choose.go), finds their cards (inspect.go), sorts them into pools
// (plan.go) and prints the objects (objects.go), those that exist as they are (live.go).
package adopt

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
)

const long = `Read the Nodes of the cluster that the provider runs in, and print all that it takes to
switch them: a Namespace, the Cluster, a PowerHost for each worker, and pools.

Applying the output, once or on every sync, changes nothing that runs, and Flux and Argo CD
will not prune it. What exists already is printed as it is, so running this again only adds
new Nodes. The objects go into the namespace "power", unless the cluster is adopted already
or --namespace names another.

Hosts are woken by Wake-on-LAN. They are put to sleep over SSH with --ssh-key or --ssh-secret,
and otherwise by a privileged pod, which the output allows, or on Talos by a job. A short-lived
pod finds each network card, unless cluster-bare-autoscaler has left its MAC address on the Node.

Control-plane Nodes, Nodes that hold local volumes or Longhorn replicas, and Nodes that could
not be woken again are left out. The reasons go to standard error, and into a comment.

With --inventory, only the Nodes that the file names are adopted, each with the BMC, rack and watts of
its row. The columns are those of import, and only the name is needed. A host with a BMC or a MAC address
is not inspected. A host that exists gets these too, but stays in its pool.

With --refresh, the named hosts follow their new card, address, SSH host key or operating system. They
must be running. Each change goes to standard error.

Only --inspect ssh makes this command log in to the hosts. Never pass it with a key that has a
forced command, such as poweroff: the inspection would run that, with no drain.`

const example = `  # Every worker, with no SSH
  kubectl powerhost adopt | kubectl apply -f -

  # The same, with hosts that wake for pending pods and sleep when no pod needs them
  kubectl powerhost adopt --scaling Policy | kubectl apply -f -

  # Put to sleep over SSH, with the key in the output
  kubectl powerhost adopt --ssh-key ~/.ssh/powerhost --include-secret | kubectl apply -f -

  # For git: without the key, and with the command that creates its Secret
  kubectl powerhost adopt --ssh-key ~/.ssh/powerhost --ssh-user ops > power.yaml

  # A rack with BMCs
  kubectl powerhost adopt --inventory rack-a.csv | kubectl apply -f -

  # After a repair or a new installation
  kubectl powerhost adopt worker-1 --refresh | kubectl apply -f -

  # Some Nodes, a pool for each rack, scaled by cluster-autoscaler
  kubectl powerhost adopt -l tier=batch --pool-by example.com/rack --scaling Autoscaler`

// The values of --inspect. SSH is never a default or a fallback: a key's forced command may be a shutdown.
const (
	inspectSSH = "ssh"
	inspectPod = "pod"
)

var scalings = []string{string(infrav1.ScalingManual), string(infrav1.ScalingAutoscaler), string(infrav1.ScalingAllHosts), string(infrav1.ScalingPolicy)}

type options struct {
	names                             []string
	selector                          labels.Selector
	cluster, poolBy, scaling          string
	providerNamespace                 string
	inventory, bmcSecret              string
	includeStorage, includeUnwakeable bool
	refresh                           bool
	// knownHosts is the file of --ssh-known-hosts.
	knownHosts string

	inspect, agentImage string
	timeout             time.Duration
	// ssh is nil if pods put the hosts to sleep.
	ssh *sshOptions
}

type sshOptions struct {
	keyFile, user, secret string
	port                  uint16
	includeSecret         bool
}

// NewCommand returns the command.
func NewCommand(env *plugin.Env) *cobra.Command {
	var (
		o        = options{ssh: &sshOptions{}}
		selector string
	)
	command := &cobra.Command{
		Use: "adopt [NODE...]", Short: "Print the objects that turn a running cluster's workers into hosts", Long: long, Example: example,
		ValidArgsFunction: completeNodes(env),
	}
	output := plugin.AddOutputFlag(command, plugin.YAML, plugin.JSON)
	flags := command.Flags()
	flags.StringVarP(&selector, "selector", "l", "", "Adopt only the Nodes with these labels.")
	flags.StringVar(&o.inventory, "inventory", "", `A CSV file of the Nodes to adopt, with their BMCs, racks and watts, or "-" for standard input.`)
	flags.StringVar(&o.bmcSecret, "bmc-secret", "bmc", "The Secret with the login of the inventory's BMCs.")
	flags.BoolVar(&o.refresh, "refresh", false, "Bring the named hosts up to date with their card, address, host key and operating system.")
	flags.StringVar(&o.cluster, "cluster", "", `The name of the Cluster. The default is the one that it has already, or "`+defaultCluster+`".`)
	flags.StringVar(&o.poolBy, "pool-by", "", "Make a pool for each value of this Node label. The default is one for each hardware shape.")
	flags.StringVar(&o.scaling, "scaling", "", "Who sets the size of new pools: "+strings.Join(scalings, ", ")+". The default is Manual.")
	flags.BoolVar(&o.includeStorage, "include-storage", false, "Also adopt Nodes that hold local volumes or Longhorn replicas, with nodePolicy Keep. Their data is out of reach while they sleep.")
	flags.BoolVar(&o.includeUnwakeable, "include-unwakeable", false, "Also adopt Nodes whose card reports no Wake-on-LAN, such as virtual machines that a hypervisor wakes.")
	flags.StringVar(&o.inspect, "inspect", inspectPod, "How to find the network cards: pod or ssh. With ssh, the host keys are pinned, and a key's forced command would run.")
	flags.DurationVar(&o.timeout, "timeout", 90*time.Second, "How long the inspection of one Node may take.")
	flags.StringVar(&o.agentImage, "agent-image", "", "The image of the pods that inspect Nodes. The default is the manager's.")
	flags.StringVar(&o.providerNamespace, "provider-namespace", "", "Where the provider is installed. The default is the namespace of the manager's Deployment, if there is just one.")
	flags.StringVar(&o.ssh.keyFile, "ssh-key", "", "The file of a private key, without a passphrase, that logs in to the hosts.")
	flags.StringVar(&o.ssh.user, "ssh-user", "root", "The user of --ssh-key: root, or one with sudo.")
	flags.Uint16Var(&o.ssh.port, "ssh-port", 22, "The port of the hosts' SSH servers.")
	flags.StringVar(&o.ssh.secret, "ssh-secret", "ssh", "The Secret that holds the login. Without --ssh-key, the login is read from it.")
	flags.StringVar(&o.knownHosts, "ssh-known-hosts", "", "The file that --inspect ssh and --refresh check host keys against. The default is ~/.ssh/known_hosts.")
	flags.BoolVar(&o.ssh.includeSecret, "include-secret", false, "Print the Secret too, with the private key of --ssh-key. Keep such output out of git.")
	for flag, values := range map[string][]string{"scaling": scalings, "inspect": {inspectSSH, inspectPod}} {
		cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
	}

	command.RunE = func(command *cobra.Command, names []string) error {
		if err := o.complete(flags, names, selector); err != nil {
			return err
		}
		return plugin.Explain(run(command.Context(), env, o, output.Format))
	}
	return command
}

// complete checks the flags, and fills in what follows from them.
func (o *options) complete(flags *pflag.FlagSet, names []string, selector string) (err error) {
	o.names = names
	if o.selector, err = labels.Parse(selector); err != nil {
		return fmt.Errorf("--selector cannot be read: %w", err)
	}
	for _, flag := range []string{"ssh-key", "ssh-secret", "cluster", "pool-by", "selector", "provider-namespace", "inventory", "bmc-secret"} {
		// An unset shell variable must not choose other Nodes, or another way to switch them.
		if flags.Changed(flag) && flags.Lookup(flag).Value.String() == "" {
			return fmt.Errorf("--%s is empty; give it a value, or leave it out", flag)
		}
	}
	for _, check := range []struct {
		flag     string
		problems func(string) []string
	}{
		{"cluster", validation.IsDNS1123Label},
		{"provider-namespace", validation.IsDNS1123Label},
		{"ssh-secret", validation.IsDNS1123Subdomain},
		{"bmc-secret", validation.IsDNS1123Subdomain},
		{"pool-by", validation.IsQualifiedName},
	} {
		if value := flags.Lookup(check.flag).Value.String(); value != "" && len(check.problems(value)) > 0 {
			return fmt.Errorf("--%s %q is not valid: %s", check.flag, value, strings.Join(check.problems(value), "; "))
		}
	}
	switch {
	case len(names) > 0 && selector != "":
		return errors.New("give either the names of Nodes or --selector")
	case o.scaling != "" && !slices.Contains(scalings, o.scaling):
		return fmt.Errorf("--scaling must be one of %s", strings.Join(scalings, ", "))
	case o.inspect != inspectSSH && o.inspect != inspectPod:
		return errors.New("--inspect must be ssh or pod")
	case o.timeout <= 0:
		return errors.New("--timeout must be more than 0")
	case o.ssh.port == 0:
		return errors.New("--ssh-port must be between 1 and 65535")
	}

	hasKey := o.ssh.keyFile != ""
	if !hasKey && !flags.Changed("ssh-secret") {
		o.ssh = nil
	}
	for _, rule := range []struct {
		flag, needs string
		met         bool
	}{
		{"ssh-user", "--ssh-key", hasKey},
		{"include-secret", "--ssh-key", hasKey},
		{"ssh-port", "--ssh-key or --ssh-secret", o.ssh != nil},
		{"inspect", "--ssh-key or --ssh-secret to use SSH", o.ssh != nil || o.inspect == inspectPod},
		{"ssh-known-hosts", "--inspect ssh or --refresh", o.inspect == inspectSSH || o.refresh},
		{"bmc-secret", "--inventory", o.inventory != ""},
		{"refresh", "the names of hosts", len(names) > 0},
		{"agent-image", "--inspect pod", o.inspect == inspectPod},
	} {
		if flags.Changed(rule.flag) && !rule.met {
			return fmt.Errorf("--%s needs %s", rule.flag, rule.needs)
		}
	}
	return nil
}

func completeNodes(env *plugin.Env) cobra.CompletionFunc {
	return func(command *cobra.Command, given []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		reader, err := env.Client()
		nodes := &corev1.NodeList{}
		if err != nil || reader.List(command.Context(), nodes) != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		var names []cobra.Completion
		for _, node := range nodes.Items {
			if strings.HasPrefix(node.Name, prefix) && !slices.Contains(given, node.Name) {
				names = append(names, node.Name)
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}
