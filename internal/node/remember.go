package node

import (
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
)

// passingAnnotations say nothing of the host. Kubernetes rewrites the last on every Node as the cluster grows and shrinks.
var passingAnnotations = []string{infrav1.CordonAnnotation, infrav1.LabelsAnnotation, rebootAnnotation, corev1.ObjectTTLAnnotationKey}

// Remember returns what is to be remembered of a host's Node, which is nil if
// there is none. It also reports whether the Node is bare: registered anew
// after a sleep, and still without what was remembered. machineGoing says that
// the host's Machine is being deleted.
func Remember(host *infrav1.PowerHost, node *corev1.Node, record *infrav1.PowerHostRecordSpec, machineGoing bool, now time.Time) (remembered *infrav1.RememberedNode, bare bool) {
	before, managed := record.Node, !record.ManagedSince.IsZero()
	if node == nil {
		return rememberAbsence(before, managed, now), false
	}
	// A Node gets our labels in one write with what was remembered. Any difference after that is an edit.
	if before != nil && before.UID != node.UID && (managed || !before.AbsentSince.IsZero()) && !marksOf(node).Labelled {
		filled := node.DeepCopy()
		giveRanges(filled, before.PodCIDRs)
		refill(filled, before)
		if !equality.Semantic.DeepEqual(filled, node) {
			return before.DeepCopy(), true
		}
	}

	fromMachine := func(ledger string) []string { return strings.Split(node.Annotations[ledger], ",") }
	remembered = &infrav1.RememberedNode{
		UID:           node.UID,
		Labels:        maps.Clone(node.Labels),
		Annotations:   maps.Clone(node.Annotations),
		Taints:        slices.Clone(node.Spec.Taints),
		Unschedulable: cordonedByPerson(node, before, machineGoing),
		ProviderID:    node.Spec.ProviderID,
		PodCIDRs:      slices.Clone(node.Spec.PodCIDRs),
	}
	labels := append(fromMachine(clusterv1.LabelsFromMachineAnnotation), labelsWeSet(node)...)
	maps.DeleteFunc(remembered.Labels, func(key, value string) bool {
		return key == infrav1.KeepLabel || (key == excludeDisruptionLabel && value == ours) || slices.Contains(labels, key)
	})
	annotations := slices.Concat(fromMachine(clusterv1.AnnotationsFromMachineAnnotation),
		machineAnnotations, ledgerAnnotations, passingAnnotations)
	if marksOf(node).Held {
		annotations = append(annotations, infrav1.HeldAnnotation, placement.ScaleDownDisabled)
	}
	maps.DeleteFunc(remembered.Annotations, func(key, _ string) bool { return slices.Contains(annotations, key) })
	taints := fromMachine(clusterv1.TaintsFromMachineAnnotation)
	remembered.Taints = slices.DeleteFunc(remembered.Taints, func(taint corev1.Taint) bool {
		// A cloud controller still has its work to do on a Node without a provider ID.
		if taint.Key == cloudControllerTaint {
			return node.Spec.ProviderID != ""
		}
		return Transient(taint.Key) || slices.Contains(taints, taint.Key+":"+string(taint.Effect))
	})
	// As they are stored, which makes the comparison with the record quick.
	if len(remembered.Taints) == 0 {
		remembered.Taints = nil
	}
	if len(remembered.Annotations) == 0 {
		remembered.Annotations = nil
	}
	serving := Serving(node) && !machineGoing
	remembered.Served = served(remembered, record, serving)
	rememberStatus(remembered, host, node, before, serving, now)
	return remembered, false
}

// Serving reports whether a Node is open for pods.
func Serving(node *corev1.Node) bool {
	return readyCondition(node).Status == corev1.ConditionTrue && !node.Spec.Unschedulable && !hasTaint(node, infrav1.UnclaimedTaint, toBeDeletedTaint)
}

// served returns the Node as it last took pods. One that was never seen to is
// still being labelled by its add-ons, so it is taken as it was before its first sleep.
func served(current *infrav1.RememberedNode, record *infrav1.PowerHostRecordSpec, serving bool) *infrav1.ServedNode {
	before := record.Node
	switch {
	case serving:
		return new(current.AsServed()).DeepCopy()
	case before == nil:
		return nil
	case before.Served != nil, record.State == infrav1.StateDraining, record.Shutdown != nil:
		return new(before.AsServed()).DeepCopy()
	}
	return nil
}

func rememberAbsence(before *infrav1.RememberedNode, managed bool, now time.Time) *infrav1.RememberedNode {
	if before == nil {
		return nil
	}
	remembered := before.DeepCopy()
	remembered.ShortSince = metav1.MicroTime{}
	if managed && remembered.AbsentSince.IsZero() {
		remembered.AbsentSince = metav1.NewMicroTime(now)
	}
	return remembered
}

// transientTaints are named one by one, since people put taints of their own under the same prefixes.
var transientTaints = []string{
	corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable, corev1.TaintNodeUnschedulable, corev1.TaintNodeNetworkUnavailable,
	corev1.TaintNodeMemoryPressure, corev1.TaintNodeDiskPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeOutOfService,
	cloudControllerTaint, "node.cloudprovider.kubernetes.io/shutdown",
	clusterv1.NodeUninitializedTaint.Key, clusterv1.NodeOutdatedRevisionTaint.Key,
	infrav1.UnclaimedTaint, toBeDeletedTaint, deletionCandidateTaint,
}

// Transient reports whether a taint describes one boot or one Machine, not the host.
func Transient(key string) bool {
	// CNI and CSI agents name their start-up taints like node.cilium.io/agent-not-ready.
	return slices.Contains(transientTaints, key) || strings.HasSuffix(key, "/agent-not-ready") || hasAnyPrefix(key,
		"startup-taint.cluster-autoscaler.kubernetes.io/", "ignore-taint.cluster-autoscaler.kubernetes.io/")
}

// UnexplainedCordon reports whether node has a cordon that is known neither as
// ours nor as a person's. Telling which takes an uncached view of Node and Machine.
func UnexplainedCordon(node *corev1.Node, remembered *infrav1.RememberedNode) bool {
	return node != nil && node.Spec.Unschedulable && !marksOf(node).Cordoned && (remembered == nil || !remembered.Unschedulable)
}

// cordonedByPerson reports whether node has a cordon that is no part of a scale-down.
func cordonedByPerson(node *corev1.Node, before *infrav1.RememberedNode, machineGoing bool) bool {
	marks := marksOf(node)
	switch {
	case !node.Spec.Unschedulable || marks.Cordoned:
		return false
	case before != nil && before.Unschedulable:
		return true
	// "kubectl cordon && kubectl scale" can be quicker than we are.
	case slices.ContainsFunc(node.ManagedFields, isKubectlCordon):
		return true
	}
	// On a held Node the autoscaler's taint is ours.
	return !machineGoing && (marks.Tainted || !hasTaint(node, toBeDeletedTaint))
}

func isKubectlCordon(entry metav1.ManagedFieldsEntry) bool {
	return strings.HasPrefix(entry.Manager, "kubectl") && owns(entry, "unschedulable")
}
