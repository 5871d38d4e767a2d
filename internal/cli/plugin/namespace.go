package plugin

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
func (e *Env) HostNamespace(ctx context.Context, reader client.Reader) (string, error) {
	own, explicit, err := e.Namespace()
	if err != nil || explicit {
		return own, err
	}
	found, err := findHosts(ctx, reader, own)
	if err == nil && found != own {
		fmt.Fprintf(e.ErrOut, "Using namespace %s, the only one with hosts.\n", found)
	}
	return found, err
}

func findHosts(ctx context.Context, reader client.Reader, own string) (string, error) {
	hosts := &infrav1.PowerHostList{}
	if err := reader.List(ctx, hosts, client.InNamespace(own), client.Limit(1)); err != nil || len(hosts.Items) > 0 {
		return own, Explain(err)
	}
	// Whoever may read only one namespace means that one.
	if err := reader.List(ctx, hosts); err != nil && !apierrors.IsForbidden(err) {
		return own, Explain(err)
	}
	others := sets.New[string]()
	for i := range hosts.Items {
		others.Insert(hosts.Items[i].Namespace)
	}
	switch {
	case others.Len() == 0:
		return own, nil
	// A context that names a namespace was meant to stay in it: "sleep --all" in staging must not find production.
	case others.Len() == 1 && own == metav1.NamespaceDefault:
		return hosts.Items[0].Namespace, nil
	}
	return own, &ElsewhereError{Namespace: own, Others: sets.List(others)}
}
