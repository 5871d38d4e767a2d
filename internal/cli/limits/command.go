// Package limits is kubectl powerhost freeze and limit.
package limits

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
)

// options are the flags of both commands.
type options struct {
	// verb is the command, and name its argument, or empty.
	verb, name         string
	selector, cluster  string
	span, drainTimeout time.Duration
	hosts              int32
	watts              string
	end                bool
}

const aboutNames = `

Without NAME, each call makes a new PowerLimit, and --end ends all of those, or
with -l those with that selector. With NAME, a call replaces the one that it made
before, and only --end NAME ends it. Neither touches a PowerLimit from a manifest.`

// NewCommands returns the commands.
func NewCommands(env *plugin.Env) []*cobra.Command {
	freeze, ceiling := &options{verb: "freeze"}, &options{verb: "limit"}
	commands := []*cobra.Command{freeze.command(env, &cobra.Command{
		Use: "freeze [NAME] [--for TIME | --end]", Short: "Let hosts wake and serve, and put none to sleep",
		Long: `Make a PowerLimit under which no host is cordoned, drained or shut down, also by
cluster-autoscaler. Hosts still wake. Only a ceiling comes before it.` + aboutNames,
		Example: `  # A release weekend
  kubectl powerhost freeze --for 48h
  kubectl powerhost freeze --end`,
	}), ceiling.command(env, &cobra.Command{
		Use: "limit [NAME] (--hosts N | --watts W | --end)", Short: "Keep the hosts that are awake under a ceiling",
		Long: `Make a PowerLimit that sheds hosts down to a ceiling, and wakes none above it. Hosts
without a Machine go first, then the lowest priority, then the hungriest. All
returns by itself when the limit ends. Of several limits, the lowest counts.` + aboutNames,
		Example: `  # The cooling has failed
  kubectl powerhost limit --hosts 2

  # Work on a rack's feed
  kubectl powerhost limit feed-a --watts 1500 -l rack=a --for 4h
  kubectl powerhost limit feed-a --end`,
	})}
	flags := commands[1].Flags()
	flags.Int32Var(&ceiling.hosts, "hosts", 0, "The most hosts that may be awake.")
	flags.StringVar(&ceiling.watts, "watts", "", "The most that they may draw together, such as 600 or 1.5k.")
	flags.DurationVar(&ceiling.drainTimeout, "drain-timeout", 0, "How long a shed host waits for budgets, Jobs and logins. Without it there is no end.")
	for _, flag := range []string{"hosts", "watts", "drain-timeout"} {
		commands[1].MarkFlagsMutuallyExclusive("end", flag)
	}
	return commands
}

func (o *options) command(env *plugin.Env, command *cobra.Command) *cobra.Command {
	command.Args, command.ValidArgsFunction = cobra.MaximumNArgs(1), cobra.NoFileCompletions
	command.RunE = func(command *cobra.Command, args []string) error {
		o.name = strings.Join(args, "")
		spec, err := o.spec(command.Flags().Changed, time.Now())
		if err != nil {
			return err
		}
		c, err := env.Client()
		if err != nil {
			return err
		}
		namespace, err := env.HostNamespace(command.Context(), c)
		if err != nil {
			return err
		}
		r := run{options: o, Env: env, client: c, namespace: namespace}
		if o.end {
			return r.endLimits(command.Context(), spec.HostSelector)
		}
		return r.makeLimit(command.Context(), spec)
	}
	flags := command.Flags()
	flags.StringVarP(&o.selector, "selector", "l", "", "Only the hosts with these labels, such as rack=a.")
	flags.StringVar(&o.cluster, "cluster", "", "The Cluster, if the hosts are in several.")
	flags.DurationVar(&o.span, "for", 0, "How long it lasts, such as 30m or 48h. Without it there is no end.")
	flags.BoolVar(&o.end, "end", false, "End it.")
	command.MarkFlagsMutuallyExclusive("end", "for")
	return command
}

// spec lacks only the Cluster.
func (o *options) spec(given func(flag string) bool, now time.Time) (spec infrav1.PowerLimitSpec, err error) {
	switch {
	case given("for") && o.span < time.Second:
		return spec, errors.New("--for must be a time such as 30m or 48h; leave it out for no end")
	case given("drain-timeout") && (o.drainTimeout < time.Second || o.drainTimeout.Seconds() > math.MaxInt32):
		return spec, errors.New("--drain-timeout must be a time such as 60s; leave it out to wait for ever")
	case o.hosts < 0:
		return spec, errors.New("--hosts must be 0 or more")
	case given("selector") && strings.TrimSpace(o.selector) == "":
		return spec, errors.New("--selector is empty; leave it out for all hosts")
	case o.verb == "freeze":
		spec.Sleep = infrav1.SleepForbidden
	case !o.end && !given("hosts") && !given("watts"):
		return spec, errors.New("give --hosts, --watts or --end")
	}
	if given("hosts") {
		spec.MaxAwakeHosts = &o.hosts
	}
	if given("watts") {
		watts, err := resource.ParseQuantity(strings.TrimSpace(strings.TrimSuffix(o.watts, "W")))
		if err != nil || watts.Sign() < 0 {
			return spec, fmt.Errorf("--watts must be a number such as 600 or 1.5k, and is %q", o.watts)
		}
		spec.MaxWatts = &watts
	}
	if spec.DrainTimeoutSeconds = int32(o.drainTimeout.Seconds()); o.span > 0 {
		spec.When.Until = metav1.NewTime(now.Add(o.span)).Rfc3339Copy()
	}
	spec.HostSelector, err = parseSelector(o.selector)
	return spec, err
}

// parseSelector returns nil for none. The library's own parser knows no !=.
func parseSelector(text string) (*metav1.LabelSelector, error) {
	requirements, err := labels.ParseToRequirements(text)
	if err == nil && len(requirements) > 0 {
		var terms []string
		for _, requirement := range requirements {
			term := requirement.String()
			if requirement.Operator() == selection.NotEquals {
				term = strings.Replace(term, "!=", " notin (", 1) + ")"
			}
			terms = append(terms, term)
		}
		var selector *metav1.LabelSelector
		if selector, err = metav1.ParseToLabelSelector(strings.Join(terms, ",")); err == nil {
			return selector, nil
		}
	}
	if err != nil {
		return nil, fmt.Errorf("--selector cannot be read: %w", err)
	}
	return nil, nil //nolint:nilnil // That selects all.
}
