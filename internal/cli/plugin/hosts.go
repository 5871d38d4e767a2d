package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
)

// completionLimit keeps a cluster that does not answer from hanging the shell.
const completionLimit = 5 * time.Second

// Selection is the hosts that a command names. The zero value is all of them.
type Selection struct {
	names    []string
	selector labels.Selector
}

// Select returns the Selection of a command's arguments and --selector.
func Select(names []string, selector string) (Selection, error) {
	parsed, err := labels.Parse(selector)
	switch {
	case err != nil:
		return Selection{}, fmt.Errorf("--selector cannot be read: %w", err)
	case parsed.Empty():
		return Selection{names: names}, nil
	case len(names) > 0:
		return Selection{}, errors.New("give either names or --selector, not both")
	}
	return Selection{selector: parsed}, nil
}

// All reports whether the selection leaves no host out.
func (s Selection) All() bool { return len(s.names) == 0 && s.selector == nil }

// ByName reports whether each selected host was named.
func (s Selection) ByName() bool { return len(s.names) > 0 }

// Has reports whether a host is selected.
func (s Selection) Has(host *infrav1.PowerHost) bool {
	if s.selector != nil {
		return s.selector.Matches(labels.Set(host.Labels))
	}
	return len(s.names) == 0 || slices.Contains(s.names, host.Name)
}

// From returns the selected hosts. It is an error if a name matches none, or if none is left.
func (s Selection) From(hosts []fleet.Host, namespace string) ([]fleet.Host, error) {
	chosen := slices.DeleteFunc(slices.Clone(hosts), func(host fleet.Host) bool { return !s.Has(host.PowerHost) })
	missing := slices.DeleteFunc(slices.Clone(s.names), func(name string) bool {
		return slices.ContainsFunc(chosen, func(host fleet.Host) bool { return host.Name == name })
	})
	switch {
	case len(missing) > 0:
		return nil, fmt.Errorf("there is no host %s in %s; kubectl powerhost status -A lists them", strings.Join(missing, " or "), Where(namespace))
	case len(chosen) > 0:
		return chosen, nil
	case s.selector != nil:
		return nil, fmt.Errorf("no host in %s has the labels %s", Where(namespace), s.selector)
	}
	return nil, fmt.Errorf("there are no hosts in %s; kubectl powerhost status -A lists them", Where(namespace))
}

// Where names a namespace in a sentence about what it lacks. "" is all of them.
func Where(namespace string) string {
	if namespace == "" {
		return "any namespace"
	}
	return "namespace " + namespace
}

// ReadHosts returns the hosts of a namespace in the order of their names. No record is older than its host's status.
func ReadHosts(ctx context.Context, reader client.Reader, namespace string, options ...client.ListOption) ([]fleet.Host, error) {
	var (
		list    infrav1.PowerHostList
		records infrav1.PowerHostRecordList
	)
	for _, kind := range []client.ObjectList{&list, &records} {
		if err := reader.List(ctx, kind, append(options, client.InNamespace(namespace))...); err != nil {
			return nil, Explain(err)
		}
	}
	recordOf := map[string]*infrav1.PowerHostRecord{}
	for i := range records.Items {
		recordOf[records.Items[i].Name] = &records.Items[i]
	}
	hosts := make([]fleet.Host, len(list.Items))
	for i := range list.Items {
		hosts[i] = fleet.Host{PowerHost: &list.Items[i], Record: recordOf[list.Items[i].Name]}
	}
	slices.SortFunc(hosts, func(a, b fleet.Host) int { return cmp.Compare(a.Name, b.Name) })
	return hosts, nil
}

// CompleteHosts completes the name of a host that has not been given yet.
func (e *Env) CompleteHosts(command *cobra.Command, given []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(command.Context(), completionLimit)
	defer cancel()
	quiet := *e
	quiet.ErrOut = io.Discard
	c, err := quiet.Client()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	hosts := &infrav1.PowerHostList{}
	namespace, err := quiet.HostNamespace(ctx, c)
	if err != nil || c.List(ctx, hosts, client.InNamespace(namespace)) != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	var names []cobra.Completion
	for i := range hosts.Items {
		if host := &hosts.Items[i]; strings.HasPrefix(host.Name, prefix) && !slices.Contains(given, host.Name) {
			names = append(names, cobra.CompletionWithDesc(host.Name, string(host.Status.State)))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
