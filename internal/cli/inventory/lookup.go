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
func (i *inventory) lookUp(ctx context.Context, env *plugin.Env) error {
	needsSSH := slices.ContainsFunc(i.entries, func(e *entry) bool {
		return e.host.Spec.Power.SSH != nil && e.host.Spec.Power.SSH.CredentialsRef.Name == ""
	})
	var missing []string
	if i.cluster == "" {
		missing = append(missing, "--cluster NAME")
	}
	if needsSSH {
		missing = append(missing, "--ssh-secret NAME")
	}
	if len(missing) == 0 {
		return nil
	}
	reader, namespace, err := connect(env)
	if err != nil {
		return fmt.Errorf("pass %s, or a cluster to look in: %w", strings.Join(missing, " and "), err)
	}
	// What is found holds only for this namespace, whichever context applies the output.
	i.namespace = namespace
	if i.cluster == "" {
		if i.cluster, err = findCluster(ctx, reader, namespace); err != nil {
			return fmt.Errorf("pass --cluster NAME: %w", err)
		}
		i.note(fmt.Sprintf("The hosts are members of %s, the only Cluster of this provider in the namespace %s.", i.cluster, namespace))
	}
	if needsSSH {
		if i.sshSecret, err = findSSHSecret(ctx, reader, namespace, i.cluster); err != nil {
			return fmt.Errorf("pass --ssh-secret NAME, since a host without a BMC is shut down over SSH: %w", err)
		}
		i.note(fmt.Sprintf("Hosts without a BMC are logged in to with the Secret %s. Name another with --ssh-secret.", i.sshSecret))
	}
	return nil
}

func connect(env *plugin.Env) (reader client.Reader, namespace string, err error) {
	if reader, err = env.Client(); err != nil {
		return nil, "", err
	}
	namespace, _, err = env.Namespace()
	return reader, namespace, err
}

func findCluster(ctx context.Context, reader client.Reader, namespace string) (string, error) {
	names, err := clusterNames(ctx, reader, namespace)
	switch {
	case err != nil && !meta.IsNoMatchError(err):
		return "", fmt.Errorf("looking for Clusters: %w", err)
	case len(names) == 0:
		return "", fmt.Errorf("the namespace %s has no Cluster of this provider; kubectl powerhost adopt makes one, and --namespace looks elsewhere", namespace)
	case len(names) > 1:
		return "", fmt.Errorf("the namespace %s has several: %s", namespace, strings.Join(names, ", "))
	}
	return names[0], nil
}

func findSSHSecret(ctx context.Context, reader client.Reader, namespace, cluster string) (string, error) {
	var hosts infrav1.PowerHostList
	if err := reader.List(ctx, &hosts, client.InNamespace(namespace)); err != nil && !meta.IsNoMatchError(err) {
		return "", fmt.Errorf("looking for PowerHosts: %w", err)
	}
	used := sets.New[string]()
	for _, host := range hosts.Items {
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

func clusterNames(ctx context.Context, reader client.Reader, namespace string) ([]string, error) {
	var list clusterv1.ClusterList
	err := reader.List(ctx, &list, client.InNamespace(namespace))
	var names []string
	for _, cluster := range list.Items {
		if cluster.Spec.InfrastructureRef.Kind == "PowerCluster" && cluster.DeletionTimestamp.IsZero() {
			names = append(names, cluster.Name)
		}
	}
	return names, err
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
