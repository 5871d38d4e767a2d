package capi

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

func (m *Model) reconcileSet(set *clusterv1.MachineSet, cluster *clusterv1.Cluster) {
	machines := controlledBy[clusterv1.Machine](m, set)
	if deleting(set) {
		for _, machine := range machines {
			m.remove(machine)
		}
		if len(machines) == 0 {
			m.release(set, clusterv1.MachineSetFinalizer)
		}
		return
	}
	if cluster == nil {
		return
	}
	set = kube.Edit(m.store, author, set, func(set *clusterv1.MachineSet) {
		enrol(set, cluster, clusterv1.MachineSetFinalizer)
		set.Spec.Replicas = cmp.Or(set.Spec.Replicas, defaultReplicas(set))
		ready := count(machines, func(machine *clusterv1.Machine) bool { return healthy(machine) && !deleting(machine) })
		set.Status.Replicas = new(count(machines, func(*clusterv1.Machine) bool { return true }))
		setCondition(&set.Status.Conditions, clusterv1.MachineSetScalingDownCondition, len(machines) > int(*set.Spec.Replicas), clusterv1.MachineSetScalingDownReason, "")
		set.Status.ReadyReplicas, set.Status.AvailableReplicas, set.Status.ObservedGeneration = &ready, &ready, set.Generation
	})
	m.remediate(set, machines)

	// A Machine that is being deleted counts, and nothing is made in its place.
	machines = controlledBy[clusterv1.Machine](m, set)
	surplus := len(machines) - int(*set.Spec.Replicas)
	for range -surplus {
		m.createMachine(set)
	}
	sortForDeletion(machines, set.Spec.Deletion.Order)
	for _, machine := range machines[:max(surplus, 0)] {
		m.remove(machine)
	}
}

func (m *Model) createMachine(set *clusterv1.MachineSet) {
	infrastructure, found := m.find(set.Namespace, set.Spec.Template.Spec.InfrastructureRef).(*infrav1.PowerMachineTemplate)
	if !found {
		return
	}
	template := set.Spec.Template.DeepCopy()
	metadata := metav1.ObjectMeta{
		Namespace: set.Namespace, Name: set.Name + "-" + m.store.Suffix(), Annotations: template.Annotations,
		Labels:          labels.Merge(template.Labels, labels.Set{clusterv1.ClusterNameLabel: set.Spec.ClusterName, clusterv1.MachineSetNameLabel: set.Name}),
		OwnerReferences: []metav1.OwnerReference{controllerRef(set, "MachineSet")},
	}
	powerMachine := &infrav1.PowerMachine{ObjectMeta: *metadata.DeepCopy(), Spec: *infrastructure.Spec.Template.Spec.DeepCopy()}
	powerMachine.OwnerReferences[0].Controller, powerMachine.OwnerReferences[0].BlockOwnerDeletion = nil, nil
	metav1.SetMetaDataAnnotation(&powerMachine.ObjectMeta, clusterv1.TemplateClonedFromNameAnnotation, infrastructure.Name)
	if m.store.Create(author, powerMachine) != nil {
		return
	}
	machine := &clusterv1.Machine{ObjectMeta: metadata, Spec: template.Spec}
	machine.Finalizers = []string{clusterv1.MachineFinalizer}
	machine.Spec.ClusterName, machine.Spec.InfrastructureRef.Kind, machine.Spec.InfrastructureRef.Name = set.Spec.ClusterName, "PowerMachine", machine.Name
	if !m.cloneBootstrap(machine, powerMachine.OwnerReferences) || m.store.Create(author, machine) != nil {
		m.remove(powerMachine)
	}
}

func healthy(machine *clusterv1.Machine) bool {
	return machine.Status.NodeRef.IsDefined() && !meta.IsStatusConditionFalse(machine.Status.Conditions, clusterv1.MachineNodeHealthyCondition) &&
		!meta.IsStatusConditionFalse(machine.Status.Conditions, clusterv1.MachineHealthCheckSucceededCondition)
}

// sortForDeletion keeps the order of names among equals, which is all that the order Random does.
func sortForDeletion(machines []*clusterv1.Machine, order clusterv1.MachineSetDeletionOrder) {
	const ordinary = 3
	rank := func(machine *clusterv1.Machine) int {
		return slices.Index([]bool{deleting(machine), metav1.HasAnnotation(machine.ObjectMeta, clusterv1.DeleteMachineAnnotation), !healthy(machine), true}, true)
	}
	slices.SortStableFunc(machines, func(a, b *clusterv1.Machine) int {
		switch {
		case rank(a) != ordinary || rank(b) != ordinary:
		case order == clusterv1.OldestMachineSetDeletionOrder:
			return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
		case order == clusterv1.NewestMachineSetDeletionOrder:
			return b.CreationTimestamp.Compare(a.CreationTimestamp.Time)
		}
		return cmp.Compare(rank(a), rank(b))
	})
}

// remediate deletes the Machines that a health check has given up, newest first, as many at a time as the deployment allows.
func (m *Model) remediate(set *clusterv1.MachineSet, machines []*clusterv1.Machine) {
	const remediated = clusterv1.MachineOwnerRemediatedCondition
	allowed := len(machines)
	if deployment := kube.Get[clusterv1.MachineDeployment](m.store, set.Namespace, set.Labels[clusterv1.MachineDeploymentNameLabel]); deployment != nil &&
		deployment.Spec.Remediation.MaxInFlight != nil {
		allowed, _ = intstr.GetScaledValueFromIntOrPercent(deployment.Spec.Remediation.MaxInFlight, int(ptr.Deref(deployment.Spec.Replicas, 1)), true)
	}
	var unhealthy []*clusterv1.Machine
	for _, machine := range machines {
		switch {
		case !meta.IsStatusConditionFalse(machine.Status.Conditions, remediated):
		case deleting(machine):
			allowed--
		case meta.IsStatusConditionTrue(machine.Status.Conditions, clusterv1.MachineHealthCheckSucceededCondition):
			kube.Edit(m.store, author, machine, func(machine *clusterv1.Machine) { meta.RemoveStatusCondition(&machine.Status.Conditions, remediated) })
		default:
			unhealthy = append(unhealthy, machine)
		}
	}
	slices.SortStableFunc(unhealthy, func(a, b *clusterv1.Machine) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	for i, machine := range unhealthy {
		reason := clusterv1.MachineSetMachineRemediationMachineDeletingReason
		if i >= allowed {
			reason = clusterv1.MachineSetMachineRemediationDeferredReason
		}
		kube.Edit(m.store, author, machine, func(machine *clusterv1.Machine) {
			setCondition(&machine.Status.Conditions, remediated, false, reason, "")
		})
		if i < allowed {
			m.remove(machine)
		}
	}
}
