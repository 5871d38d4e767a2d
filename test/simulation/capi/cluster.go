package capi

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

func (m *Model) reconcileCluster(cluster, _ *clusterv1.Cluster) {
	infrastructure, controlPlane := m.find(cluster.Namespace, cluster.Spec.InfrastructureRef), m.find(cluster.Namespace, cluster.Spec.ControlPlaneRef)
	if deleting(cluster) {
		m.deleteCluster(cluster, controlPlane, infrastructure)
		return
	}
	for _, part := range []client.Object{infrastructure, controlPlane} {
		if part != nil {
			m.adopt(part, cluster, clusterv1.ClusterKind)
		}
	}
	kube.Edit(m.store, author, cluster, func(cluster *clusterv1.Cluster) {
		controllerutil.AddFinalizer(cluster, clusterv1.ClusterFinalizer)
		status := &cluster.Status
		status.Phase = string(clusterv1.ClusterPhaseProvisioning)
		if own, ok := infrastructure.(*infrav1.PowerCluster); ok && ptr.Deref(own.Status.Initialization.Provisioned, false) {
			status.Initialization.InfrastructureProvisioned, status.FailureDomains = new(true), own.DeepCopy().Status.FailureDomains
			status.Phase = string(clusterv1.ClusterPhaseProvisioned)
			setCondition(&status.Conditions, clusterv1.ClusterInfrastructureReadyCondition, true, clusterv1.ReadyReason, "")
		}
		if adopted, ok := controlPlane.(*controlplanev1.AdoptedControlPlane); ok && !cluster.Spec.ControlPlaneEndpoint.IsValid() {
			cluster.Spec.ControlPlaneEndpoint = adopted.Spec.ControlPlaneEndpoint
		}
		if initialized, _ := describeControlPlane(controlPlane); initialized {
			status.Initialization.ControlPlaneInitialized = new(true)
			setCondition(&status.Conditions, clusterv1.ClusterControlPlaneInitializedCondition, true, clusterv1.ClusterControlPlaneInitializedReason, "")
		}
	})
}

// describeControlPlane takes that of another provider for a hosted one that runs.
func describeControlPlane(controlPlane client.Object) (initialized, externallyManaged bool) {
	if adopted, ok := controlPlane.(*controlplanev1.AdoptedControlPlane); ok {
		return ptr.Deref(adopted.Status.Initialization.ControlPlaneInitialized, false), ptr.Deref(adopted.Status.ExternalManagedControlPlane, false)
	}
	return controlPlane != nil, controlPlane != nil
}

// deleteCluster deletes the workers, then the control plane, then the infrastructure.
func (m *Model) deleteCluster(cluster *clusterv1.Cluster, parts ...client.Object) {
	waiting := false
	for _, kind := range []string{"MachineDeployment", "MachineSet", "Machine"} {
		for _, object := range m.store.All(kube.KindNamed(clusterv1.GroupVersion.WithKind(kind).GroupKind()), cluster.Namespace) {
			if clusterName(object) != cluster.Name {
				continue
			}
			waiting = true
			if owner := metav1.GetControllerOfNoCopy(object); owner == nil {
				m.remove(object)
			}
		}
	}
	if waiting {
		return
	}
	for _, part := range parts {
		if part != nil {
			m.remove(part)
			return
		}
	}
	m.release(cluster, clusterv1.ClusterFinalizer)
}
