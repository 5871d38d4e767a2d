package plugin

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// ElsewhereError says that the context's namespace has no hosts, and that only
// the user can choose among those that have. A command that only reads may
// show them all instead.
type ElsewhereError struct {
	Namespace string
	Others    []string
}

func (e *ElsewhereError) Error() string {
	return fmt.Sprintf("there are no hosts in namespace %s, but there are in %s; choose one with --namespace", e.Namespace, strings.Join(e.Others, ", "))
}

// HostNamespace returns the namespace whose hosts a command is about: that of
// --namespace, or else the context's. If that is "default" and has no hosts,
// and just one namespace has, it returns that one and says so on stderr. If the
// hosts are elsewhere in any other way, the error is an *ElsewhereError.
// Objects of the other kinds count as hosts.
func (e *Env) HostNamespace(ctx context.Context, reader client.Reader, others ...client.ObjectList) (string, error) {
	own, explicit, err := e.Namespace()
	if err != nil || explicit {
		return own, err
	}
	found, err := findHosts(ctx, reader, own, append(others, &infrav1.PowerHostList{}))
	if err == nil && found != own {
		fmt.Fprintf(e.ErrOut, "Using namespace %s, the only one with hosts.\n", found)
	}
	return found, err
}

func findHosts(ctx context.Context, reader client.Reader, own string, kinds []client.ObjectList) (string, error) {
	others := sets.New[string]()
	for _, hosts := range kinds {
		if err := reader.List(ctx, hosts, client.InNamespace(own), client.Limit(1)); err != nil || meta.LenList(hosts) > 0 {
			return own, Explain(err)
		}
		// Whoever may read only one namespace means that one.
		if err := reader.List(ctx, hosts); err != nil && !apierrors.IsForbidden(err) {
			return own, Explain(err)
		}
		for _, host := range Items(hosts) {
			others.Insert(host.GetNamespace())
		}
	}
	switch {
	case others.Len() == 0:
		return own, nil
	// A context that names a namespace was meant to stay in it: "sleep --all" in staging must not find production.
	case others.Len() == 1 && own == metav1.NamespaceDefault:
		return sets.List(others)[0], nil
	}
	return own, &ElsewhereError{Namespace: own, Others: sets.List(others)}
}

// Items returns those of a list.
func Items(list client.ObjectList) (items []client.Object) {
	_ = meta.EachListItem(list, func(item runtime.Object) error {
		if object, is := item.(client.Object); is {
			items = append(items, object)
		}
		return nil
	})
	return items
}
