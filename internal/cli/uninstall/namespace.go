package uninstall

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
)

// vacate deletes a namespace only if it is certain that nothing goes with it.
func (s *site) vacate(ctx context.Context, namespace *corev1.Namespace) error {
	other, err := s.otherObject(ctx, namespace.Name)
	switch {
	case err != nil:
		s.progress.Say(plugin.Name(namespace), "It stays, because what is in it could not be read: "+err.Error())
	case other != "":
		s.progress.Say(plugin.Name(namespace), "It stays, because it holds "+other+".")
	case namespace.Name != metav1.NamespaceDefault:
		return plugin.Remove(ctx, s.client, s.progress, namespace)
	}
	unlabelled := namespace.DeepCopy()
	delete(unlabelled.Labels, controlplanev1.AdoptLocalClusterLabel)
	return s.client.Patch(ctx, unlabelled, client.MergeFrom(namespace))
}

// otherObject names one that is not the provider's, or nothing.
func (s *site) otherObject(ctx context.Context, namespace string) (string, error) {
	clientset, err := s.Clientset()
	if err != nil {
		return "", err
	}
	served, err := clientset.Discovery().ServerPreferredNamespacedResources()
	if err != nil {
		return "", err
	}
	for _, group := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, served) {
		for _, resource := range group.APIResources {
			// Listing Endpoints brings a warning, and each has a Service.
			if resource.Kind == "Event" || resource.Kind == "Endpoints" || (group.GroupVersion == infrav1.GroupVersion.String() && strings.HasPrefix(resource.Kind, "Power")) {
				continue
			}
			list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: group.GroupVersion, Kind: resource.Kind + "List"}}
			if err := s.client.List(ctx, list, client.InNamespace(namespace)); err != nil {
				return "", err
			}
			for i := range list.Items {
				if object := &list.Items[i]; !dispensable(resource.Kind, object) {
					return fmt.Sprint(resource.Kind, " ", object.Name), nil
				}
			}
		}
	}
	return "", nil
}

// dispensable is true of what every namespace has, and of what goes or stays with an owner that is judged by itself.
func dispensable(kind string, object *metav1.PartialObjectMetadata) bool {
	return (kind == "ServiceAccount" && object.Name == "default") || (kind == "ConfigMap" && object.Name == "kube-root-ca.crt") || object.DeletionTimestamp != nil ||
		slices.ContainsFunc(object.OwnerReferences, func(owner metav1.OwnerReference) bool {
			return strings.HasPrefix(owner.APIVersion, "apps/") || strings.Contains(owner.APIVersion, "cluster.x-k8s.io/")
		})
}
