package capi

import (
	"cmp"
	"maps"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

// reconcileDeployment keeps one MachineSet. A new template applies to new Machines, and starts no rollout.
func (m *Model) reconcileDeployment(deployment *clusterv1.MachineDeployment, cluster *clusterv1.Cluster) {
	sets := controlledBy[clusterv1.MachineSet](m, deployment)
	switch {
	case deleting(deployment) && len(sets) == 0:
		m.release(deployment, clusterv1.MachineDeploymentFinalizer)
		return
	case deleting(deployment):
		m.remove(sets[0])
		return
	case cluster == nil:
		return
	}
	deployment = kube.Edit(m.store, author, deployment, func(deployment *clusterv1.MachineDeployment) {
		enrol(deployment, cluster, clusterv1.MachineDeploymentFinalizer)
		deployment.Spec.Replicas = cmp.Or(deployment.Spec.Replicas, defaultReplicas(deployment))
		deployment.Status.ObservedGeneration = deployment.Generation
		if len(sets) > 0 {
			status := sets[0].Status.DeepCopy()
			deployment.Status.Replicas, deployment.Status.ReadyReplicas, deployment.Status.AvailableReplicas = status.Replicas, status.ReadyReplicas, status.AvailableReplicas
			deployment.Status.UpToDateReplicas = status.Replicas
		}
	})
	follow := func(set *clusterv1.MachineSet) {
		spec := deployment.Spec.DeepCopy()
		set.Labels = labels.Merge(spec.Template.Labels, labels.Set{clusterv1.ClusterNameLabel: cluster.Name, clusterv1.MachineDeploymentNameLabel: deployment.Name})
		set.Spec.ClusterName, set.Spec.Replicas, set.Spec.Template, set.Spec.Deletion.Order = cluster.Name, spec.Replicas, spec.Template, spec.Deletion.Order
		set.Spec.Template.Labels = maps.Clone(set.Labels)
	}
	if len(sets) > 0 {
		kube.Edit(m.store, author, sets[0], follow)
		return
	}
	set := &clusterv1.MachineSet{ObjectMeta: metav1.ObjectMeta{
		Namespace: deployment.Namespace, GenerateName: deployment.Name + "-", Finalizers: []string{clusterv1.MachineSetFinalizer},
		OwnerReferences: []metav1.OwnerReference{controllerRef(deployment, "MachineDeployment")},
	}}
	follow(set)
	_ = m.store.Create(author, set)
}

func defaultReplicas(object client.Object) *int32 {
	if least, err := strconv.ParseInt(object.GetAnnotations()[clusterv1.AutoscalerMinSizeAnnotation], 10, 32); err == nil {
		return new(int32(least))
	}
	return new(int32(1))
}
