// Package estimate is kubectl powerhost estimate. It runs the planner on a cluster as it is (now.go),
// or on a history (history.go) from a file (trace.go) or from Prometheus (prometheus.go).
package estimate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/prometheus/common/model"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/utils/ptr"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
)

const (
	mostHosts = 5000
	longest   = 2 * 366 * 24 * time.Hour
)

type options struct {
	*plugin.Env
	// price and idleWatts are nil if they are to be guessed.
	price, idleWatts *float64
	asleepWatts      float64
	includeStorage   bool

	trace string
	hosts int

	prometheus string
	since      model.Duration
	match      map[string]string
}

// NewCommand returns the command.
func NewCommand(env *plugin.Env) *cobra.Command {
	o := &options{Env: env, since: model.Duration(14 * 24 * time.Hour)}
	command := &cobra.Command{
		Use: "estimate", Short: "Tell what switching hosts off would save, before anything is installed",
		Long: `Run the provider's planner on a cluster that has nothing of it. This only reads.

By itself it looks at the pods as they are now: which workers could sleep, what keeps each of the
others on and how to free it, and what that would save in a year.

With --prometheus it replays the cluster's history. That needs kube-state-metrics, and cAdvisor or
node-exporter. With --trace it replays a CSV file with the columns seconds and demand, where a demand
of 1 fills all hosts to 75%, and holds until the next row. Gaps are shown, and count for nothing.

A figure that rests on a guess is marked with ~.`,
		Example: `  kubectl powerhost estimate --idle-watts 60 --price 0.30

  kubectl -n monitoring port-forward service/prometheus-operated 9090 &
  kubectl powerhost estimate --prometheus http://localhost:9090 --since 14d

  kubectl powerhost estimate --trace load.csv --hosts 12 -o json`,
		Args: cobra.NoArgs,
	}
	flags := command.Flags()
	o.price = flags.Float64("price", 0, fmt.Sprintf("The price of a kilowatt-hour. The default is a guess of %v.", guessedPrice))
	o.idleWatts = flags.Float64("idle-watts", 0, "What each host draws when idle. The default is a guess from its size.")
	flags.Float64Var(&o.asleepWatts, "asleep-watts", 0, "What each host draws when off. A BMC takes several watts.")
	flags.BoolVar(&o.includeStorage, "include-storage", false, "Let Nodes that hold local volumes or Longhorn replicas sleep too.")
	flags.StringVar(&o.prometheus, "prometheus", "", "Replay the history in the Prometheus at this URL, which may have a user and a password.")
	flags.Var(durationFlag{&o.since}, "since", "How far back that history goes.")
	flags.StringToStringVar(&o.match, "match", nil, "Only the series with these labels, such as cluster=home.")
	flags.StringVar(&o.trace, "trace", "", `Replay this CSV file, or "-" for standard input. No cluster is contacted.`)
	flags.IntVar(&o.hosts, "hosts", 0, "How many equal hosts the trace is replayed on.")
	command.MarkFlagsMutuallyExclusive("trace", "prometheus")
	command.MarkFlagsMutuallyExclusive("trace", "include-storage")
	output := plugin.AddOutputFlag(command, plugin.Text, plugin.JSON, plugin.YAML)

	command.RunE = func(command *cobra.Command, _ []string) error {
		if err := o.complete(flags); err != nil {
			return err
		}
		e, err := o.estimate(command.Context())
		if err != nil {
			return err
		}
		if output.Format.Structured() {
			return plugin.Encode(env.Out, output.Format, e)
		}
		_, err = io.WriteString(env.Out, e.text(plugin.PageFor(env.Out)))
		return err
	}
	return command
}

// durationFlag knows days and weeks.
type durationFlag struct{ *model.Duration }

func (durationFlag) Type() string { return "duration" }

func (o *options) complete(flags *pflag.FlagSet) error {
	given := flags.Changed
	if !given("price") {
		o.price = nil
	}
	if !given("idle-watts") {
		o.idleWatts = nil
	}
	within := func(value, least, most float64) bool { return value >= least && value <= most }
	switch {
	case given("price") && !within(*o.price, 0, 1e9):
		return errors.New("--price must be an amount such as 0.30")
	case given("idle-watts") && !within(*o.idleWatts, 0.1, 1e6):
		return errors.New("--idle-watts must be a number of watts, such as 60")
	case !within(o.asleepWatts, 0, ptr.Deref(o.idleWatts, 1e6)):
		return errors.New("--asleep-watts must be from 0 to --idle-watts")
	case (given("trace") && o.trace == "") || (given("prometheus") && o.prometheus == ""):
		return errors.New("--trace or --prometheus is empty; give it a value, or leave it out")
	case given("trace") && (o.hosts < 1 || o.hosts > mostHosts):
		return fmt.Errorf("--trace needs --hosts, from 1 to %d", mostHosts)
	case given("hosts") && !given("trace"):
		return errors.New("--hosts needs --trace; a cluster tells its own")
	case (given("since") || given("match")) && !given("prometheus"):
		return errors.New("--since and --match need --prometheus")
	case time.Duration(o.since) < 10*time.Second || time.Duration(o.since) > longest:
		return errors.New("--since must be a time such as 14d, of up to two years")
	}
	return nil
}

func (o *options) estimate(ctx context.Context) (*Estimate, error) {
	read := o.readPrometheus
	switch {
	case o.trace != "":
		read = o.readTrace
	case o.prometheus == "":
		return o.now(ctx)
	}
	h, err := read(ctx)
	if err != nil {
		return nil, err
	}
	return o.replay(ctx, h)
}
