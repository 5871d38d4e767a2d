package adopt

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/deployed"
)

const defaultProviderNamespace = "powerhost-system"

// manager is the provider's installation. It has no image if it runs outside the cluster.
type manager struct {
	namespace, image string
	pullSecrets      []corev1.LocalObjectReference
}

// findManager returns the installation that reconciles a namespace, or the one in chosen if that is not empty.
// It never picks one of several: the output can give that namespace the right to run privileged pods.
func findManager(ctx context.Context, reader client.Reader, namespace, chosen string) (manager, error) {
	deployments := &appsv1.DeploymentList{}
	if err := reader.List(ctx, deployments); err != nil {
		return manager{}, fmt.Errorf("looking for the provider's manager: %w", err)
	}
	found := map[string]manager{}
	for _, deployment := range deployed.Managers(namespace, deployments.Items) {
		pod := deployment.Spec.Template.Spec
		for _, container := range pod.Containers {
			if container.Name == deployed.ManagerContainer {
				found[deployment.Namespace] = manager{namespace: deployment.Namespace, image: container.Image, pullSecrets: pod.ImagePullSecrets}
			}
		}
	}

	switch homes := slices.Sorted(maps.Keys(found)); {
	case chosen != "" && len(homes) > 0 && !slices.Contains(homes, chosen):
		return manager{}, fmt.Errorf("--provider-namespace is %s, but the provider's manager for namespace %s is in %s", chosen, namespace, strings.Join(homes, ", "))
	case chosen != "":
		if err := reader.Get(ctx, client.ObjectKey{Name: chosen}, &corev1.Namespace{}); err != nil {
			return manager{}, fmt.Errorf("reading the namespace of --provider-namespace: %w", err)
		}
	case len(homes) == 1:
		chosen = homes[0]
	case len(homes) > 1:
		return manager{}, fmt.Errorf("the namespaces %s each have a Deployment of the provider's manager for namespace %s; "+
			"delete those that are not in use, or choose one with --provider-namespace", strings.Join(homes, ", "), namespace)
	}
	m := found[chosen]
	m.namespace = cmp.Or(chosen, defaultProviderNamespace)
	return m, nil
}
