package parity

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// milestone is something that comes to be true of a pool's first Machine, PowerMachine, Node or pod.
type milestone string

const (
	powerMachineCreated       milestone = "the PowerMachine is created"
	powerMachineOwned         milestone = "the Machine owns the PowerMachine"
	powerMachineHasProviderID milestone = "the PowerMachine has a provider ID"
	powerMachineDeleting      milestone = "the PowerMachine is being deleted"
	powerMachineGone          milestone = "the PowerMachine is gone"
	machineCreated            milestone = "the Machine is created"
	machineHasProviderID      milestone = "the Machine has a provider ID"
	machineHasNodeRef         milestone = "the Machine has a nodeRef"
	machineUnhealthy          milestone = "the Machine fails its health check"
	machineDeleting           milestone = "the Machine is being deleted"
	machineGone               milestone = "the Machine is gone"
	machineReplaced           milestone = "another Machine is created"
	nodeCordoned              milestone = "the Node is cordoned"
	nodeGone                  milestone = "the Node is gone"
	nodeLeftProtected         milestone = "the Node is left, under the admission policy"
	podGone                   milestone = "the pod is gone"
	clusterGone               milestone = "the Cluster is gone"
)

// milestones returns those that have been reached, in order.
func (p *pool) milestones() []milestone {
	var (
		reached                     []milestone
		machine, powerMachine, node types.UID
		protected                   bool
	)
	reach := func(m milestone, holds bool) {
		if holds && !slices.Contains(reached, m) {
			reached = append(reached, m)
		}
	}
	for _, change := range p.History() {
		namespace, uid, deleting := change.Object.GetNamespace(), change.Object.GetUID(), change.Object.GetDeletionTimestamp() != nil
		inPool := namespace == p.Cluster().Namespace && change.Object.GetLabels()[clusterv1.MachineDeploymentNameLabel] == p.name
		isFirst := func(first *types.UID) bool {
			*first = cmp.Or(*first, uid)
			return *first == uid
		}
		switch object := change.Object.(type) {
		case *infrav1.PowerMachine:
			if inPool && isFirst(&powerMachine) {
				owner := metav1.GetControllerOf(object)
				reach(powerMachineCreated, true)
				reach(powerMachineOwned, owner != nil && owner.UID == machine)
				reach(powerMachineHasProviderID, object.Spec.ProviderID != "")
				reach(powerMachineDeleting, deleting)
				reach(powerMachineGone, change.Deleted)
			}
		case *clusterv1.Machine:
			if inPool && isFirst(&machine) {
				reach(machineCreated, true)
				reach(machineHasProviderID, object.Spec.ProviderID != "")
				reach(machineHasNodeRef, object.Status.NodeRef.IsDefined())
				reach(machineUnhealthy, conditions.IsFalse(object, clusterv1.MachineHealthCheckSucceededCondition))
				reach(machineDeleting, deleting)
				reach(machineGone, change.Deleted)
				reach(nodeLeftProtected, change.Deleted && protected)
			} else {
				reach(machineReplaced, inPool)
			}
		case *corev1.Node:
			if object.Name == p.host.NodeName && isFirst(&node) {
				protected = !change.Deleted && metav1.HasLabel(object.ObjectMeta, infrav1.KeepLabel)
				reach(nodeCordoned, object.Spec.Unschedulable)
				reach(nodeGone, change.Deleted)
			}
		case *corev1.Pod:
			reach(podGone, change.Deleted && namespace == p.PodNamespace() && object.Name == p.name)
		case *clusterv1.Cluster:
			reach(clusterGone, change.Deleted && namespace == p.Cluster().Namespace)
		}
	}
	return reached
}
