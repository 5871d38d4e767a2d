package powercluster

import (
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/index"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
)

// maxFailureDomains is the most that a Cluster's status holds.
const maxFailureDomains = 100

// failureDomains offers the control plane only those in which it would find a
// host: it spreads its Machines over all that it is offered.
func (r *Reconciler) failureDomains(ctx context.Context, cluster *clusterv1.Cluster) ([]clusterv1.FailureDomain, error) {
	hosts, err := r.HostsOf(ctx, index.HostsByCluster, cluster)
	if err != nil {
		return nil, err
	}
	selector, err := r.controlPlaneSelector(ctx, cluster)
	if err != nil {
		return nil, err
	}
	suits := map[string]bool{}
	for _, host := range hosts {
		if name := host.Spec.FailureDomain; name != "" {
			suits[name] = suits[name] || (host.Spec.Join != nil && selector.Matches(labels.Set(host.Labels)))
		}
	}
	var domains []clusterv1.FailureDomain
	for _, name := range slices.Sorted(maps.Keys(suits))[:min(len(suits), maxFailureDomains)] {
		domains = append(domains, clusterv1.FailureDomain{Name: name, ControlPlane: new(suits[name])})
	}
	return domains, nil
}

// controlPlaneSelector returns the hosts that the control plane's Machines may claim, or none if that is not known.
func (r *Reconciler) controlPlaneSelector(ctx context.Context, cluster *clusterv1.Cluster) (labels.Selector, error) {
	ref := cluster.Spec.ControlPlaneRef
	if !ref.IsDefined() || ref.Kind == controlplanev1.AdoptedControlPlaneKind {
		return labels.Nothing(), nil
	}
	mapping, err := r.Client.RESTMapper().RESTMapping(ref.GroupKind())
	if err != nil {
		return nil, fmt.Errorf("finding the kind %s: %w", ref.Kind, err)
	}
	controlPlane := &unstructured.Unstructured{}
	controlPlane.SetGroupVersionKind(mapping.GroupVersionKind)
	if err := r.Uncached.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: ref.Name}, controlPlane); apierrors.IsNotFound(err) {
		return labels.Nothing(), nil
	} else if err != nil {
		return nil, fmt.Errorf("reading %s %s: %w", ref.Kind, ref.Name, err)
	}

	// The contracts v1beta2 and v1beta1 have it in different places.
	name, found, _ := unstructured.NestedString(controlPlane.Object, "spec", "machineTemplate", "spec", "infrastructureRef", "name")
	if !found {
		name, _, _ = unstructured.NestedString(controlPlane.Object, "spec", "machineTemplate", "infrastructureRef", "name")
	}
	template, err := objects.Find[infrav1.PowerMachineTemplate](ctx, r.Client, cluster.Namespace, name)
	if template == nil {
		return labels.Nothing(), err
	}
	// The template's own condition tells of a selector that cannot be read.
	if selector, err := fleet.Selector(template.Spec.Template.Spec); err == nil {
		return selector, nil
	}
	return labels.Nothing(), nil
}
