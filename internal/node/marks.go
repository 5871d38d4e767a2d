// Package node reads and writes the Nodes of hosts. Nothing else writes them.
package node

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/host"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
)

const (
	// Without this label, Kubernetes takes a zone of sleeping Nodes for an outage
	// and stops evicting from Nodes that have really failed.
	excludeDisruptionLabel = "node.kubernetes.io/exclude-disruption"
	// ours is the value that tells our use of that label, and of the taint out-of-service, from another's.
	ours = infrav1.Ours

	// The autoscaler halts when many Nodes are not Ready, unless they have this
	// taint or, from 1.36, this condition.
	toBeDeletedTaint   = "ToBeDeletedByClusterAutoscaler"
	suspendedCondition = corev1.NodeConditionType("Suspended")
	suspendedReason    = "PowerHostAsleep"

	// The autoscaler lists Nodes first and Machines seconds later. Without this
	// taint it can find a new Machine whose Node takes no pods, and wake another host.
	startingTaint = "startup-taint.cluster-autoscaler.kubernetes.io/powerhost"

	deletionCandidateTaint = "DeletionCandidateOfClusterAutoscaler"
	cloudControllerTaint   = "node.cloudprovider.kubernetes.io/uninitialized"
	rebootAnnotation       = "weave.works/kured-reboot-in-progress"
)

// machineAnnotations are how Cluster API ties a Node to its Machine.
var machineAnnotations = []string{
	clusterv1.ClusterNameAnnotation, clusterv1.ClusterNamespaceAnnotation,
	clusterv1.MachineAnnotation, clusterv1.OwnerKindAnnotation, clusterv1.OwnerNameAnnotation,
}

// ledgerAnnotations list what Cluster API has copied from a Machine to its Node.
var ledgerAnnotations = []string{
	clusterv1.LabelsFromMachineAnnotation, clusterv1.AnnotationsFromMachineAnnotation, clusterv1.TaintsFromMachineAnnotation,
}

func marksOf(node *corev1.Node) host.Marks {
	return host.Marks{
		Labelled:  metav1.HasAnnotation(node.ObjectMeta, infrav1.LabelsAnnotation),
		Tainted:   hasTaint(node, infrav1.UnclaimedTaint),
		Starting:  hasTaint(node, startingTaint),
		Asleep:    node.Labels[excludeDisruptionLabel] == ours || suspended(node),
		Cordoned:  metav1.HasAnnotation(node.ObjectMeta, infrav1.CordonAnnotation),
		Protected: metav1.HasLabel(node.ObjectMeta, infrav1.KeepLabel),
		Held:      metav1.HasAnnotation(node.ObjectMeta, infrav1.HeldAnnotation),

		OutOfService: slices.ContainsFunc(node.Spec.Taints, isOurOutOfService),
	}
}

// setMarks gives node exactly these marks, but for the labels of setLabels and the condition in its status.
func setMarks(node *corev1.Node, want host.Marks, now time.Time) {
	had := marksOf(node)

	if want.Tainted {
		addTaint(node, corev1.Taint{Key: infrav1.UnclaimedTaint, Effect: corev1.TaintEffectNoSchedule})
	} else {
		removeTaints(node, infrav1.UnclaimedTaint)
	}

	if want.Starting {
		addTaint(node, corev1.Taint{Key: startingTaint, Effect: corev1.TaintEffectPreferNoSchedule})
	} else {
		removeTaints(node, startingTaint)
	}

	switch {
	case want.Asleep:
		taint := corev1.Taint{Key: toBeDeletedTaint, Value: strconv.FormatInt(now.Unix(), 10), Effect: corev1.TaintEffectNoSchedule}
		if !want.Tainted {
			// Nobody may be there to take it off when the host starts, and the autoscaler reads only its key.
			node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(other corev1.Taint) bool { return other.MatchTaint(&taint) })
			taint.Effect = corev1.TaintEffectPreferNoSchedule
		}
		addTaint(node, taint)
		if !metav1.HasLabel(node.ObjectMeta, excludeDisruptionLabel) {
			metav1.SetMetaDataLabel(&node.ObjectMeta, excludeDisruptionLabel, ours)
		}
	case had.Asleep:
		removeTaints(node, toBeDeletedTaint)
		maps.DeleteFunc(node.Labels, func(key, value string) bool { return key == excludeDisruptionLabel && value == ours })
	}

	switch {
	case want.Cordoned:
		node.Spec.Unschedulable = true
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, infrav1.CordonAnnotation, "true")
	case had.Cordoned:
		node.Spec.Unschedulable = false
		delete(node.Annotations, infrav1.CordonAnnotation)
	}

	switch {
	case want.Held && !metav1.HasAnnotation(node.ObjectMeta, placement.ScaleDownDisabled):
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, placement.ScaleDownDisabled, "true")
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, infrav1.HeldAnnotation, "true")
	case !want.Held && had.Held:
		delete(node.Annotations, placement.ScaleDownDisabled)
		delete(node.Annotations, infrav1.HeldAnnotation)
	}

	if want.OutOfService {
		addTaint(node, corev1.Taint{Key: corev1.TaintNodeOutOfService, Value: ours, Effect: corev1.TaintEffectNoExecute})
	} else {
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isOurOutOfService)
	}

	if want.Protected {
		metav1.SetMetaDataLabel(&node.ObjectMeta, infrav1.KeepLabel, "true")
	} else {
		delete(node.Labels, infrav1.KeepLabel)
	}
}

// clearMachine removes what would tie node to a Machine that is gone. What was
// copied from the Machine stays, with its ledger, for the next one to correct.
func clearMachine(node *corev1.Node, asleep bool) {
	maps.DeleteFunc(node.Annotations, func(key, value string) bool {
		return slices.Contains(machineAnnotations, key) || (slices.Contains(ledgerAnnotations, key) && value == "")
	})
	removeTaints(node, deletionCandidateTaint, clusterv1.NodeOutdatedRevisionTaint.Key)
	if !asleep {
		removeTaints(node, toBeDeletedTaint)
	}
}

func suspended(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, isOurCondition)
}

func isOurCondition(condition corev1.NodeCondition) bool {
	return condition.Type == suspendedCondition && condition.Reason == suspendedReason
}

func setSuspended(node *corev1.Node, marks host.Marks, now time.Time) {
	message := "The host is asleep until a Machine claims it."
	if !marks.Tainted {
		message = "The host was asleep when its power was last managed. " + LeftBehindAdvice(node.Name)
	}
	i := slices.IndexFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == suspendedCondition })
	switch {
	case !marks.Asleep:
		node.Status.Conditions = slices.DeleteFunc(node.Status.Conditions, isOurCondition)
	case i < 0:
		node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{
			Type: suspendedCondition, Status: corev1.ConditionTrue, Reason: suspendedReason, Message: message,
			LastHeartbeatTime: metav1.NewTime(now), LastTransitionTime: metav1.NewTime(now),
		})
	case isOurCondition(node.Status.Conditions[i]):
		node.Status.Conditions[i].Message = message
	}
}

// LeftBehindAdvice says what to do with the Node of a host that the provider let go of while it slept.
func LeftBehindAdvice(name string) string {
	return fmt.Sprintf("If the host is gone for good, run: kubectl delete node %[1]s. If you start it and do not enrol it again, take off the marks of its sleep: "+
		"kubectl taint node %[1]s %[2]s-; kubectl label node %[1]s %[3]s-; "+
		`kubectl patch node %[1]s --subresource=status -p '{"status":{"conditions":[{"type":"%[4]s","$patch":"delete"}]}}'`,
		name, toBeDeletedTaint, excludeDisruptionLabel, suspendedCondition)
}

func isOurOutOfService(taint corev1.Taint) bool {
	return taint.Key == corev1.TaintNodeOutOfService && taint.Value == ours
}

func hasTaint(node *corev1.Node, keys ...string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return slices.Contains(keys, taint.Key) })
}

func addTaint(node *corev1.Node, taint corev1.Taint) {
	if !slices.ContainsFunc(node.Spec.Taints, func(other corev1.Taint) bool { return other.MatchTaint(&taint) }) {
		node.Spec.Taints = append(node.Spec.Taints, taint)
	}
}

func removeTaints(node *corev1.Node, keys ...string) {
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return slices.Contains(keys, taint.Key) })
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
