package capi

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	capilabels "sigs.k8s.io/cluster-api/util/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

// settleTime is what the first two reconciles of a new Machine, or of one that is being deleted, take under the rate limit.
const settleTime = 2100 * time.Millisecond

// progress is what the controller has in memory of a Machine.
type progress struct {
	firstSeen, deletionSeen time.Time
	// nextDrain is set while a drain is unfinished.
	nextDrain time.Time
	// nodeRefusedSince is when the present round of tries to delete the Node began.
	nodeRefusedSince time.Time
}

func (m *Model) reconcileMachine(machine *clusterv1.Machine, cluster *clusterv1.Cluster) {
	if cluster == nil {
		return
	}
	p := m.progress[machine.UID]
	if p == nil {
		p = &progress{firstSeen: time.Now()}
		m.progress[machine.UID] = p
	}
	powerMachine, _ := m.find(machine.Namespace, machine.Spec.InfrastructureRef).(*infrav1.PowerMachine)
	if deleting(machine) {
		m.deleteMachine(machine, cluster, powerMachine, p)
		return
	}
	settled := !m.waits(machine, p.firstSeen.Add(settleTime))
	if settled && powerMachine != nil {
		m.adopt(powerMachine, machine, "Machine")
		machine = m.followBootstrap(machine)
	}
	machine = kube.Edit(m.store, author, machine, func(machine *clusterv1.Machine) {
		enrol(machine, cluster, clusterv1.MachineFinalizer)
		machine.Spec.Deletion.NodeDeletionTimeoutSeconds = cmp.Or(machine.Spec.Deletion.NodeDeletionTimeoutSeconds, new(int32(10)))
		if settled {
			followInfrastructure(machine, powerMachine)
			m.followNode(machine)
		}
		machine.Status.Phase = string(phase(machine))
	})
	if node := kube.Get[corev1.Node](m.store, "", machine.Status.NodeRef.Name); node != nil && !m.workloadDown && node.Spec.ProviderID == machine.Spec.ProviderID {
		m.markNode(node, machine)
	}
}

// waits reports whether a time is yet to come, and has the Machine reconciled then.
func (m *Model) waits(machine *clusterv1.Machine, until time.Time) bool {
	left := time.Until(until)
	if left > 0 {
		m.machines.AddAfter(client.ObjectKeyFromObject(machine), left)
	}
	return left > 0
}

func followInfrastructure(machine *clusterv1.Machine, powerMachine *infrav1.PowerMachine) {
	status := &machine.Status
	if machine.Spec.Bootstrap.DataSecretName != nil {
		status.Initialization.BootstrapDataSecretCreated = new(true)
	}
	if powerMachine == nil {
		return
	}
	if ready := meta.FindStatusCondition(powerMachine.Status.Conditions, clusterv1.ReadyCondition); ready != nil {
		setCondition(&status.Conditions, clusterv1.MachineInfrastructureReadyCondition, ready.Status == metav1.ConditionTrue, ready.Reason, ready.Message)
	}
	if !ptr.Deref(powerMachine.Status.Initialization.Provisioned, false) || powerMachine.Spec.ProviderID == "" {
		return
	}
	status.FailureDomain = powerMachine.Status.FailureDomain
	machine.Spec.ProviderID, machine.Spec.FailureDomain = powerMachine.Spec.ProviderID, cmp.Or(machine.Spec.FailureDomain, powerMachine.Status.FailureDomain)
	status.Initialization.InfrastructureProvisioned, status.Addresses = new(true), slices.Clone(powerMachine.Status.Addresses)
}

// nodeWith returns nil if there is no such Node, or it cannot be read.
func (m *Model) nodeWith(providerID string) *corev1.Node {
	if providerID == "" || m.workloadDown {
		return nil
	}
	for _, node := range kube.List[corev1.Node](m.store, "") {
		if node.Spec.ProviderID == providerID {
			return node
		}
	}
	return nil
}

func (m *Model) followNode(machine *clusterv1.Machine) {
	status := &machine.Status
	switch node := m.nodeWith(machine.Spec.ProviderID); {
	case node != nil:
		status.NodeRef.Name, status.NodeInfo = cmp.Or(status.NodeRef.Name, node.Name), node.Status.NodeInfo.DeepCopy()
		condition := metav1.Condition{
			Status: metav1.ConditionStatus(cmp.Or(kube.NodeCondition(node, corev1.NodeReady).Status, corev1.ConditionUnknown)), Reason: clusterv1.MachineNodeReadyReason,
		}
		if condition.Status != metav1.ConditionTrue {
			condition.Reason = clusterv1.MachineNodeNotReadyReason
		}
		for _, condition.Type = range []string{clusterv1.MachineNodeReadyCondition, clusterv1.MachineNodeHealthyCondition} {
			meta.SetStatusCondition(&status.Conditions, condition)
		}
	case status.NodeRef.IsDefined() && !m.workloadDown:
		setCondition(&status.Conditions, clusterv1.MachineNodeReadyCondition, false, clusterv1.MachineNodeDeletedReason, "")
		setCondition(&status.Conditions, clusterv1.MachineNodeHealthyCondition, false, clusterv1.MachineNodeDeletedReason, "")
	}
}

func phase(machine *clusterv1.Machine) clusterv1.MachinePhase {
	switch {
	case machine.Status.NodeRef.IsDefined():
		return clusterv1.MachinePhaseRunning
	case machine.Spec.ProviderID != "":
		return clusterv1.MachinePhaseProvisioned
	case ptr.Deref(machine.Status.Initialization.BootstrapDataSecretCreated, false):
		return clusterv1.MachinePhaseProvisioning
	default:
		return clusterv1.MachinePhasePending
	}
}

func (m *Model) markNode(node *corev1.Node, machine *clusterv1.Machine) {
	managed := capilabels.GetManagedLabels(machine.Labels)
	notes := map[string]string{
		clusterv1.ClusterNameAnnotation: machine.Spec.ClusterName, clusterv1.ClusterNamespaceAnnotation: machine.Namespace, clusterv1.MachineAnnotation: machine.Name,
		clusterv1.LabelsFromMachineAnnotation: strings.Join(slices.Sorted(maps.Keys(managed)), ","), clusterv1.AnnotationsFromMachineAnnotation: "",
	}
	if owner := metav1.GetControllerOfNoCopy(machine); owner != nil {
		notes[clusterv1.OwnerKindAnnotation], notes[clusterv1.OwnerNameAnnotation] = owner.Kind, owner.Name
	}
	kube.Edit(m.store, author, node, func(node *corev1.Node) {
		for key := range strings.SplitSeq(node.Annotations[clusterv1.LabelsFromMachineAnnotation], ",") {
			delete(node.Labels, key)
		}
		node.Labels, node.Annotations = labels.Merge(node.Labels, managed), labels.Merge(node.Annotations, notes)
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.MatchTaint(&clusterv1.NodeUninitializedTaint) })
	})
}
