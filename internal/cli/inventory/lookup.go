package inventory

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
)

const (
	// usualSSHSecret is the name in the templates and the docs.
	usualSSHSecret    = "ssh"
	completionTimeout = 5 * time.Second
)

// lookUp asks the cluster for what is needed and was not given. It touches no kubeconfig if that is nothing.
// It returns the hosts that it has found there.
func (i *inventory) lookUp(ctx context.Context, env *plugin.Env, needsSSH bool) ([]infrav1.PowerHost, error) {
	var missing []string
	if i.cluster == "" {
		missing = append(missing, "--cluster NAME")
	}
	if needsSSH {
		missing = append(missing, "--ssh-secret NAME")
	}
	if len(missing) == 0 {
		if i.namespace == "" {
			i.Note("The objects name no namespace. Apply them to that of the Cluster " + i.cluster + ", or pass --namespace.")
		}
		return nil, nil
	}
	reader, namespace, err := connect(env)
	if err != nil {
		return nil, fmt.Errorf("pass %s, or a cluster to look in: %w", strings.Join(missing, " and "), err)
	}
	cluster, err := i.findCluster(ctx, reader, namespace)
	if err != nil {
		return nil, fmt.Errorf("pass %s: %w", strings.Join(missing, " and "), err)
	}
	i.namespace, i.cluster = cluster.Namespace, cluster.Name
	i.Note(fmt.Sprintf("The hosts are members of the Cluster %s in the namespace %s.", i.cluster, i.namespace))
	var hosts infrav1.PowerHostList
	if err := reader.List(ctx, &hosts, client.InNamespace(i.namespace)); err != nil && !meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("looking for PowerHosts: %w", err)
	}
	if needsSSH {
		if i.foundSSHSecret, err = findSSHSecret(ctx, reader, hosts.Items, i.namespace, i.cluster); err != nil {
			return nil, fmt.Errorf("pass --ssh-secret NAME, since a host without a BMC is shut down over SSH: %w", err)
		}
		i.Note(fmt.Sprintf("Hosts without a BMC are logged in to with the Secret %s. Name another with --ssh-secret.", i.foundSSHSecret))
	}
	return hosts.Items, nil
}

func connect(env *plugin.Env) (reader client.Reader, namespace string, err error) {
	if reader, err = env.Client(); err != nil {
		return nil, "", err
	}
	namespace, _, err = env.Namespace()
	return reader, namespace, err
}

// findCluster looks in the namespace and, unless a flag named that, in all: adopt makes one of its own.
func (o options) findCluster(ctx context.Context, reader client.Reader, namespace string) (client.ObjectKey, error) {
	found, err := clusters(ctx, reader, namespace, o.cluster)
	where := "the namespace " + namespace
	if err == nil && len(found) == 0 && o.namespace == "" {
		if all, err := clusters(ctx, reader, metav1.NamespaceAll, o.cluster); err == nil {
			found, where = all, "the management cluster"
		}
	}
	switch {
	case err != nil && !meta.IsNoMatchError(err):
		return client.ObjectKey{}, fmt.Errorf("looking for Clusters: %w", err)
	case len(found) == 0:
		return client.ObjectKey{}, fmt.Errorf("%s has no %s of this provider; kubectl powerhost adopt makes one", where, strings.TrimSpace("Cluster "+o.cluster))
	case len(found) > 1:
		return client.ObjectKey{}, fmt.Errorf("%s has several Clusters, %v; choose with --namespace and --cluster", where, found)
	}
	return found[0], nil
}

func findSSHSecret(ctx context.Context, reader client.Reader, hosts []infrav1.PowerHost, namespace, cluster string) (string, error) {
	used := sets.New[string]()
	for _, host := range hosts {
		if ssh := host.Spec.Power.SSH; ssh != nil && host.Spec.ClusterName == cluster {
			used.Insert(ssh.CredentialsRef.Name)
		}
	}
	if names := sets.List(used); len(names) == 1 {
		return names[0], nil
	} else if len(names) > 1 {
		return "", fmt.Errorf("the hosts of %s use several: %s", cluster, strings.Join(names, ", "))
	}
	names, err := secretNames(ctx, reader, namespace)
	if err != nil {
		return "", fmt.Errorf("looking for Secrets: %w", err)
	}
	if !slices.Contains(names, usualSSHSecret) {
		return "", fmt.Errorf("no host of %s uses SSH yet, and the namespace %s has no Secret %s", cluster, namespace, usualSSHSecret)
	}
	return usualSSHSecret, nil
}

// clusters returns those of this provider that have the name, or all if that is empty.
func clusters(ctx context.Context, reader client.Reader, namespace, name string) ([]client.ObjectKey, error) {
	var list clusterv1.ClusterList
	err := reader.List(ctx, &list, client.InNamespace(namespace))
	var keys []client.ObjectKey
	for _, cluster := range list.Items {
		if cluster.Spec.InfrastructureRef.Kind == "PowerCluster" && cluster.DeletionTimestamp.IsZero() && (name == "" || name == cluster.Name) {
			keys = append(keys, client.ObjectKeyFromObject(&cluster))
		}
	}
	return keys, err
}

func clusterNames(ctx context.Context, reader client.Reader, namespace string) ([]string, error) {
	keys, err := clusters(ctx, reader, namespace, "")
	if err == nil && len(keys) == 0 {
		keys, err = clusters(ctx, reader, metav1.NamespaceAll, "")
	}
	names := sets.New[string]()
	for _, key := range keys {
		names.Insert(key.Name)
	}
	return sets.List(names), err
}

// secretNames reads only metadata.
func secretNames(ctx context.Context, reader client.Reader, namespace string) ([]string, error) {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	err := reader.List(ctx, &list, client.InNamespace(namespace))
	var names []string
	for _, secret := range list.Items {
		names = append(names, secret.Name)
	}
	return names, err
}

func completion(env *plugin.Env, list func(context.Context, client.Reader, string) ([]string, error)) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(command.Context(), completionTimeout)
		defer cancel()
		var names []string
		// A shell has no place for an error, so it is offered nothing.
		if reader, namespace, err := connect(env); err == nil {
			names, _ = list(ctx, reader, namespace)
		}
		return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) }), cobra.ShellCompDirectiveNoFileComp
	}
}
