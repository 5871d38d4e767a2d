// Package deployed tells from a cluster's Deployments which programs run there, and with which flags.
package deployed

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// ManagerContainer is the name of the container that runs this provider's manager.
const ManagerContainer = "manager"

// Of returns a provider's Deployments. It goes by clusterctl's label, which the chart sets too: names and namespaces vary.
func Of(provider string, all []appsv1.Deployment) []*appsv1.Deployment {
	var found []*appsv1.Deployment
	for i := range all {
		d := &all[i]
		if d.Labels[clusterv1.ProviderNameLabel] == provider || d.Spec.Template.Labels[clusterv1.ProviderNameLabel] == provider {
			found = append(found, d)
		}
	}
	return found
}

// Managers returns this provider's managers that reconcile a namespace, or with "" any.
// One whose flags cannot be read may do so, and is among them.
func Managers(namespace string, all []appsv1.Deployment) []*appsv1.Deployment {
	return slices.DeleteFunc(Of("infrastructure-powerhost", all), func(d *appsv1.Deployment) bool {
		return namespace != "" && slices.ContainsFunc(d.Spec.Template.Spec.Containers, func(container corev1.Container) bool {
			flags := NewFlagSet()
			only := flags.String("namespace", "", "")
			return container.Name == ManagerContainer && ParseFlags(flags, container) == nil && *only != "" && *only != namespace
		})
	})
}
