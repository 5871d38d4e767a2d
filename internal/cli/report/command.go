// Package report is kubectl powerhost report.
package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/ledger"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

type options struct {
	month      string
	price      *float64
	everywhere bool
	output     *plugin.Output
}

// NewCommand returns the command.
func NewCommand(env *plugin.Env) *cobra.Command {
	var (
		o     options
		price float64
	)
	command := &cobra.Command{
		Use: "report", Short: "Show the hours asleep, cycles, energy and money saved, by host, pool and month",
		Long: `Show what each host and pool has saved, in all or in one month of UTC. Deleted hosts
are included. The last 25 months are kept, and all before them as one sum.

A host counts in the pool that it is in now, or was last in, and energy at the price that its
PowerCluster has now. The CSV has one row for each host and month, and no sums.`,
		Example: `  kubectl powerhost report
  kubectl powerhost report --month 2027-01 -o csv >january.csv`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if given := command.Flags().Changed; given("price") {
				o.price = &price
			}
			if err := o.check(command.Flags().Changed("month"), time.Now()); err != nil {
				return err
			}
			return plugin.Explain(run(command.Context(), env, o))
		},
	}
	flags := command.Flags()
	flags.StringVar(&o.month, "month", "", "Only this month, such as 2027-01.")
	flags.Float64Var(&price, "price", 0, "The price of a kilowatt-hour, in place of the PowerCluster's.")
	flags.BoolVarP(&o.everywhere, "all-namespaces", "A", false, "Show every namespace, whatever --namespace says.")
	o.output = plugin.AddOutputFlag(command, plugin.Text, plugin.CSV, plugin.JSON, plugin.YAML)
	return command
}

func (o options) check(hasMonth bool, now time.Time) error {
	switch start, err := time.Parse(ledger.MonthLayout, o.month); {
	case o.price != nil && !(*o.price >= 0 && *o.price <= 1e9):
		return errors.New("--price must be an amount such as 0.30")
	case !hasMonth:
	case err != nil:
		return fmt.Errorf("--month must be a year and a month such as %s, and is %q", now.UTC().Format(ledger.MonthLayout), o.month)
	case start.After(now):
		return fmt.Errorf("--month %s has not begun in UTC", o.month)
	}
	return nil
}

func run(ctx context.Context, env *plugin.Env, o options) error {
	c, err := env.Client()
	if err != nil {
		return err
	}
	var namespace string
	if !o.everywhere {
		if namespace, err = env.HostNamespace(ctx, c, &infrav1.PowerHostArchiveList{}); err != nil {
			return err
		}
	}
	all, err := survey.Take(ctx, c, namespace)
	if err != nil {
		return err
	}
	// A host's archive is made before its record goes, so in this order none is missed.
	archives, clusters := &infrav1.PowerHostArchiveList{}, &infrav1.PowerClusterList{}
	for _, list := range []client.ObjectList{archives, clusters} {
		if err := c.List(ctx, list, client.InNamespace(namespace)); err != nil {
			return err
		}
	}
	accounts := ledger.Accounts(all.Hosts, archives.Items, time.Now())
	if len(accounts) == 0 {
		return fmt.Errorf("there are no hosts in %s, and none was deleted there; -A shows every namespace", plugin.Where(namespace))
	}
	r := newReport(accounts, o.prices(accounts, clusters.Items), o.month)
	switch format := o.output.Format; format {
	case plugin.Text:
		_, err = io.WriteString(env.Out, r.text(plugin.PageFor(env.Out), o.everywhere))
		return err
	case plugin.CSV:
		for _, note := range r.Notes {
			fmt.Fprintln(env.ErrOut, "note:", plugin.Line(note))
		}
		return r.writeCSV(env.Out)
	default:
		return plugin.Encode(env.Out, format, r)
	}
}

// prices gives a host that is in no Cluster the price of the only one in its namespace.
func (o options) prices(accounts []ledger.Account, clusters []infrav1.PowerCluster) map[types.NamespacedName]*infrav1.Price {
	prices := map[types.NamespacedName]*infrav1.Price{}
	for i := range clusters {
		cluster, free := &clusters[i], types.NamespacedName{Namespace: clusters[i].Namespace}
		if _, several := prices[free]; several {
			prices[free] = nil
		} else {
			prices[free] = cluster.Spec.Price
		}
		prices[types.NamespacedName{Namespace: cluster.Namespace, Name: cmp.Or(cluster.Labels[clusterv1.ClusterNameLabel], cluster.Name)}] = cluster.Spec.Price
	}
	if o.price != nil {
		given := &infrav1.Price{PerKilowattHour: resource.MustParse(strconv.FormatFloat(*o.price, 'f', -1, 64))}
		for i := range accounts {
			prices[types.NamespacedName{Namespace: accounts[i].Namespace, Name: accounts[i].ClusterName}] = given
		}
	}
	return prices
}
