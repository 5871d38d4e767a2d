// Package override is kubectl powerhost wake, sleep, hold and auto.
package override

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
)

// DefaultTimeout is above the default wakeSeconds, so that a host that does not wake has said why.
const DefaultTimeout = 15 * time.Minute

// verb is one of the commands.
type verb struct {
	name, short, long, example string
	mode                       infrav1.HostMode
	// state is what --wait waits for, and waitHelp says so.
	state    infrav1.HostState
	waitHelp string
}

const untilSeen = "Wait until the provider has seen the new mode."

var verbs = []verb{{
	name: "wake", mode: infrav1.ModeAlwaysOn, state: infrav1.StateAwake,
	short: "Wake hosts, and keep them awake",
	long: `Wake hosts and keep them awake, by overriding their mode with AlwaysOn.

A host without a Machine takes no new pods, and no pool is scaled. The override
lasts until "kubectl powerhost auto", or as long as --for says.`,
	example: `  # Patch day
  kubectl powerhost wake --all --wait
  ansible-playbook update.yaml
  kubectl powerhost auto --all

  # Keep the GPU hosts awake for two hours
  kubectl powerhost wake -l pool=gpu --for 2h`,
	waitHelp: "Wait until each host is awake and its Node is Ready, or has failed.",
}, {
	name: "sleep", mode: infrav1.ModeAlwaysOff, state: infrav1.StateAsleep,
	short: "Drain hosts, put them to sleep, and keep them asleep",
	long: `Drain hosts, put them to sleep and keep them so, by overriding their mode with AlwaysOff.

A host's Machine is deleted, and its pool may wake another host for the
replacement. To have fewer hosts awake, use "kubectl powerhost limit".
Disruption budgets are respected. On a terminal, --all asks first.`,
	example: `  # Before opening the case
  kubectl powerhost sleep gpu-1 --wait

  # Move a rack's work elsewhere for the night
  kubectl powerhost sleep -l rack=a --for 10h --wait`,
	waitHelp: "Wait until each host is asleep, or has failed.",
}, {
	name: "hold", mode: infrav1.ModeUnmanaged,
	short: "Leave hosts as they are, awake or asleep",
	long: `Have the provider only observe hosts, by overriding their mode with Unmanaged.

A held host is neither woken, put to sleep nor claimed, so you can switch it
yourself. It keeps its Machine, unless the pool or a health check deletes that.`,
	example: `  # Update the firmware
  kubectl powerhost hold gpu-1 --for 1h --wait`,
	waitHelp: untilSeen,
}, {
	name: "auto", mode: infrav1.ModeAuto,
	short: "End the overrides of hosts",
	long: `Remove the override that wake, sleep or hold has set, so that spec.mode applies again.

In mode Auto, a host that no Machine claims goes to sleep after its
timeouts.idleSeconds. With --for, the mode is Auto for that long, whatever
spec.mode says.`,
	example:  `  kubectl powerhost auto --all`,
	waitHelp: untilSeen,
}}

// options are the flags.
type options struct {
	selector       string
	all, wait, yes bool
	span, timeout  time.Duration
	output         *plugin.Output
}

// NewCommands returns the commands.
func NewCommands(env *plugin.Env) []*cobra.Command {
	commands := make([]*cobra.Command, len(verbs))
	for i, v := range verbs {
		commands[i] = v.command(env)
	}
	return commands
}

func (v verb) command(env *plugin.Env) *cobra.Command {
	var o options
	command := &cobra.Command{
		Use: v.name + " (HOST... | -l SELECTOR | --all)", Short: v.short, Long: v.long, Example: v.example,
		ValidArgsFunction: env.CompleteHosts,
		RunE: func(command *cobra.Command, names []string) error {
			selection, err := plugin.Select(names, o.selector)
			switch given := command.Flags().Changed; {
			case err != nil:
				return err
			case o.all && !selection.All():
				return errors.New("give either --all, names or --selector")
			case !o.all && selection.All():
				return errors.New("say which hosts: give names, --selector or --all")
			case given("for") && o.span <= 0:
				return errors.New("--for must be a time such as 30m or 2h; leave it out for no end")
			case given("timeout") && !o.wait:
				return errors.New("--timeout needs --wait")
			case o.timeout <= 0:
				return errors.New("--timeout must be a time such as 15m")
			}
			return v.run(command.Context(), env, selection, o)
		},
	}
	flags := command.Flags()
	flags.StringVarP(&o.selector, "selector", "l", "", "The hosts with these labels, such as pool=gpu.")
	flags.BoolVar(&o.all, "all", false, "Every host of the namespace.")
	flags.DurationVar(&o.span, "for", 0, "How long the mode lasts, such as 30m or 2h. Without it there is no end.")
	flags.BoolVar(&o.wait, "wait", false, v.waitHelp)
	flags.DurationVar(&o.timeout, "timeout", DefaultTimeout, "How long --wait waits.")
	if v.mode == infrav1.ModeAlwaysOff {
		flags.BoolVarP(&o.yes, "yes", "y", false, "Do not ask before --all.")
	}
	o.output = plugin.AddOutputFlag(command, plugin.Text, plugin.JSON, plugin.YAML)
	return command
}
