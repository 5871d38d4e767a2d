package limits

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/limit"
)

const (
	// madeByLabel has the name of the command that made a PowerLimit.
	madeByLabel = "powerhost.cluster.x-k8s.io/made-by"
	// unnamedLabel marks one that was given no name. clusterctl move drops generateName, which would say the same.
	unnamedLabel = "powerhost.cluster.x-k8s.io/unnamed"
)

type run struct {
	*options
	*plugin.Env
	client    client.Client
	namespace string
}

func (r run) limits(ctx context.Context) (limit.Set, error) {
	list := &infrav1.PowerLimitList{}
	err := r.client.List(ctx, list, client.InNamespace(r.namespace))
	return limit.ReadAll(list.Items, time.Now()), plugin.Explain(err)
}

// named returns the PowerLimit of the argument, or nil.
func (r run) named(all limit.Set) (*limit.Limit, error) {
	i := slices.IndexFunc(all, func(l *limit.Limit) bool { return l.Name == r.name })
	switch {
	case i < 0:
		return nil, nil //nolint:nilnil // There is none.
	case all[i].Labels[madeByLabel] != r.verb:
		return nil, fmt.Errorf("PowerLimit %[1]s was not made by kubectl powerhost %[2]s; change it at its source, or run: kubectl --namespace %[3]s delete powerlimit %[1]s", r.name, r.verb, r.namespace)
	}
	return all[i], nil
}

func (r run) unnamed(l *limit.Limit) bool {
	return l.Labels[madeByLabel] == r.verb && metav1.HasLabel(l.ObjectMeta, unnamedLabel)
}

func (r run) makeLimit(ctx context.Context, spec infrav1.PowerLimitSpec) error {
	hosts, err := plugin.ReadHosts(ctx, r.client, r.namespace)
	if err != nil {
		return err
	}
	if spec.ClusterName, err = r.findCluster(ctx, hosts); err != nil {
		return err
	}
	others, err := r.limits(ctx)
	if err != nil {
		return err
	}
	before, err := r.named(others)
	if err != nil {
		return err
	}
	object := &infrav1.PowerLimit{ObjectMeta: metav1.ObjectMeta{Namespace: r.namespace, Name: r.name, Labels: map[string]string{madeByLabel: r.verb}}, Spec: spec}
	if r.name == "" {
		object.GenerateName, object.Labels[unnamedLabel] = r.verb+"-", ""
	}
	made := limit.Read(object, time.Now())
	i := slices.IndexFunc(hosts, made.Selects)
	if i < 0 {
		return fmt.Errorf("no host of Cluster %s matches, so nothing was changed", spec.ClusterName)
	}
	// A manager with a watch filter sees only the limits that have its label.
	if filter, found := hosts[i].Labels[clusterv1.WatchLabel]; found {
		object.Labels[clusterv1.WatchLabel] = filter
	}
	if before == nil {
		err = r.client.Create(ctx, object)
	} else {
		object.ObjectMeta = before.ObjectMeta
		err = r.client.Patch(ctx, object, client.MergeFromWithOptions(&infrav1.PowerLimit{ObjectMeta: before.ObjectMeta, Spec: before.Spec}, client.MergeFromWithOptimisticLock{}))
	}
	if err != nil {
		return plugin.Explain(err)
	}
	others = slices.DeleteFunc(others.Of(spec.ClusterName), func(l *limit.Limit) bool { return l == before })
	r.describe(made, others, hosts)
	return r.remove(ctx, slices.DeleteFunc(others, func(l *limit.Limit) bool { return !l.Ended || !r.unnamed(l) }))
}

func (r run) findCluster(ctx context.Context, all []fleet.Host) (string, error) {
	selection, err := plugin.Select(nil, r.selector)
	if err != nil {
		return "", err
	}
	hosts, err := selection.From(all, r.namespace)
	if err != nil {
		return "", err
	}
	clusters := &clusterv1.ClusterList{}
	if err := r.client.List(ctx, clusters, client.InNamespace(r.namespace)); err != nil {
		return "", plugin.Explain(err)
	}
	names := sets.New[string]()
	for i := range clusters.Items {
		if name := clusters.Items[i].Name; name == r.cluster || (r.cluster == "" && slices.ContainsFunc(hosts, func(host fleet.Host) bool {
			return host.ClusterName() == name || host.ClusterName() == ""
		})) {
			names.Insert(name)
		}
	}
	switch {
	case names.Len() > 1:
		return "", fmt.Errorf("the hosts are in the Clusters %s; choose one with --cluster", strings.Join(sets.List(names), ", "))
	case names.Len() == 0 && r.cluster != "":
		return "", fmt.Errorf("there is no Cluster %s in namespace %s", r.cluster, r.namespace)
	case names.Len() == 0:
		return "", fmt.Errorf("the Cluster of these hosts does not exist in namespace %s", r.namespace)
	}
	return sets.List(names)[0], nil
}

func (r run) describe(made *limit.Limit, others limit.Set, hosts []fleet.Host) {
	now := time.Now()
	report, end := made.Report(hosts, now), made.Why
	if made.Spec.When.Until.IsZero() {
		end = fmt.Sprintf("It holds until: kubectl powerhost %s %s --end", r.verb, made.Name)
	}
	fmt.Fprintf(r.Out, "%s It selects %s, with %d awake. %s\n", made, plugin.Count(int(report.Selected), "host"), report.Awake.Hosts, end)
	if shed := (limit.Set{made}).Shed(hosts, now); len(shed) > 0 {
		fmt.Fprintf(r.Out, "To be shed: %s. Follow that with: kubectl powerhost status -w\n", strings.Join(slices.Sorted(maps.Keys(shed)), ", "))
	}
	warn := func(text string) { fmt.Fprintln(r.ErrOut, "Warning:", plugin.Line(text)) }
	if report.Reason == infrav1.ObstructedReason {
		warn(report.Message)
	}
	if report.UnknownWatts != "" {
		warn(report.UnknownWatts)
	}
	for _, other := range others.Ceilings() {
		if slices.ContainsFunc(hosts, func(host fleet.Host) bool { return made.Selects(host) && other.Selects(host) }) {
			warn(other.String() + " That holds too.")
		}
	}
}

func (r run) endLimits(ctx context.Context, selector *metav1.LabelSelector) error {
	all, err := r.limits(ctx)
	if err != nil {
		return err
	}
	named, err := r.named(all)
	if err != nil {
		return err
	}
	var ending, staying limit.Set
	for _, l := range all {
		sameHosts := (r.cluster == "" || r.cluster == l.Spec.ClusterName) &&
			(selector == nil || metav1.FormatLabelSelector(selector) == metav1.FormatLabelSelector(l.Spec.HostSelector))
		if l == named || (r.name == "" && r.unnamed(l) && sameHosts) {
			ending = append(ending, l)
		} else if l.Holds && l.IsFreeze() == (r.verb == "freeze") {
			staying = append(staying, l)
		}
	}
	if err := r.remove(ctx, ending); err != nil {
		return err
	}
	for _, l := range ending {
		fmt.Fprintf(r.Out, "PowerLimit %s has ended.\n", l.Name)
	}
	for _, l := range staying {
		fmt.Fprintln(r.ErrOut, "Warning:", l, "That still holds.")
	}
	if len(ending) == 0 {
		return fmt.Errorf("there is no such PowerLimit from kubectl powerhost %s in namespace %s; kubectl powerhost status lists all", r.verb, r.namespace)
	}
	return nil
}

func (r run) remove(ctx context.Context, limits limit.Set) error {
	for _, l := range limits {
		if err := r.client.Delete(ctx, l.PowerLimit, client.Preconditions{UID: &l.UID}); client.IgnoreNotFound(err) != nil {
			return plugin.Explain(err)
		}
	}
	return nil
}
