// Package status is kubectl powerhost status.
package status

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

// options are the flags.
type options struct {
	watch, everywhere bool
	selector          string
	output            *plugin.Output
}

// NewCommand returns the command.
func NewCommand(env *plugin.Env) *cobra.Command {
	var o options
	command := &cobra.Command{
		Use:   "status [HOST...]",
		Short: "Show pools and hosts, the energy saved, and any problem",
		Long: `Show pools and hosts at a glance: each host's state and for how long, its Machine,
how long it takes to wake, what it draws and what it has saved. In words
follow any problems, each limit, each pending pod with the host that is coming or
the reason that none is, why each host is on, and what the planner reads and decides.

Power and energy are "measured" by a device or "declared" in spec.watts, and
"-" if unknown. Without --namespace the command looks for the hosts. A problem
that it shows is no failure of the command.`,
		Example: `  kubectl powerhost status
  kubectl powerhost status -w -l pool=gpu
  kubectl powerhost status -o json | jq .problems`,
		ValidArgsFunction: env.CompleteHosts,
		RunE: func(command *cobra.Command, names []string) error {
			selection, err := plugin.Select(names, o.selector)
			if err != nil {
				return err
			}
			return run(command.Context(), env, selection, o)
		},
	}
	command.Flags().BoolVarP(&o.watch, "watch", "w", false, "Follow changes until Ctrl-C. A terminal is redrawn, and a pipe is appended to.")
	command.Flags().BoolVarP(&o.everywhere, "all-namespaces", "A", false, "Show every namespace, whatever --namespace says.")
	command.Flags().StringVarP(&o.selector, "selector", "l", "", "Show only the hosts with these labels, such as pool=gpu, and their pools.")
	o.output = plugin.AddOutputFlag(command, plugin.Text, plugin.Wide, plugin.JSON, plugin.YAML)
	return command
}

func run(ctx context.Context, env *plugin.Env, selection plugin.Selection, o options) error {
	c, err := env.Client()
	if err != nil {
		return err
	}
	l := layout{Page: plugin.PageFor(env.Out), wide: o.output.Format == plugin.Wide}
	if !o.everywhere {
		l.namespace, err = env.HostNamespace(ctx, c)
		if elsewhere, found := errors.AsType[*plugin.ElsewhereError](err); found {
			fmt.Fprintf(env.ErrOut, "There are no hosts in namespace %s, so all namespaces are shown.\n", elsewhere.Namespace)
			l.namespace = ""
		} else if err != nil {
			return err
		}
	}
	view, err := read(ctx, c, l.namespace)
	if err != nil {
		return err
	}
	if !selection.All() {
		hosts := make([]fleet.Host, len(view.Hosts))
		for i, host := range view.Hosts {
			hosts[i] = host.Host
		}
		if _, err := selection.From(hosts, l.namespace); err != nil {
			return err
		}
	}
	report := newReport(view, selection, time.Now())
	if !o.watch {
		return l.write(env.Out, o.output.Format, report)
	}

	var d display = &log{out: env.Out, errOut: env.ErrOut, format: o.output.Format, layout: l}
	if !o.output.Format.Structured() && plugin.Redraws(env.Out) {
		d = &screen{out: env.Out, layout: l, size: func() (int, int) { return plugin.TerminalSize(env.Out) }}
	}
	if err := d.show(report); err != nil {
		return err
	}
	return follow(ctx, c, l.namespace, selection, d)
}

// follow shows each change until ctx ends, which is no failure.
func follow(ctx context.Context, c client.WithWatch, namespace string, selection plugin.Selection, d display) error {
	follower := plugin.Follower{Client: c, Namespace: namespace, Gap: 500 * time.Millisecond, Lost: d.lost, Kinds: []client.ObjectList{
		&infrav1.PowerHostList{}, &infrav1.PowerPoolList{}, &infrav1.PowerMachineList{}, &infrav1.PowerClusterList{}, &infrav1.PowerLimitList{},
		&clusterv1.MachineDeploymentList{}, &clusterv1.MachineSetList{}, &clusterv1.MachineList{},
	}}
	var writeErr error
	_ = follower.Until(ctx, func(ctx context.Context) (bool, error) {
		view, err := read(ctx, c, namespace)
		if err == nil {
			writeErr = d.show(newReport(view, selection, time.Now()))
		}
		return writeErr != nil, err
	})
	return writeErr
}

func read(ctx context.Context, reader client.Reader, namespace string) (fleetView, error) {
	s, err := survey.Take(ctx, reader, namespace)
	if err != nil {
		return fleetView{}, plugin.Explain(err)
	}
	var (
		powerPools    infrav1.PowerPoolList
		powerMachines infrav1.PowerMachineList
		powerClusters infrav1.PowerClusterList
		powerLimits   infrav1.PowerLimitList
		archives      infrav1.PowerHostArchiveList
	)
	for _, list := range []client.ObjectList{&powerPools, &powerMachines, &powerClusters, &powerLimits, &archives} {
		if err := reader.List(ctx, list, client.InNamespace(namespace)); err != nil {
			return fleetView{}, plugin.Explain(err)
		}
	}
	return fleetView{
		Survey: s, powerPools: powerPools.Items, powerMachines: powerMachines.Items, powerClusters: powerClusters.Items, powerLimits: powerLimits.Items, archives: archives.Items,
	}, nil
}

func (l layout) write(out io.Writer, format plugin.Format, r Report) error {
	if format.Structured() {
		return plugin.Encode(out, format, r)
	}
	_, err := io.WriteString(out, l.text(r))
	return err
}
