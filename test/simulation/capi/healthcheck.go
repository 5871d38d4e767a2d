package capi

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

const defaultNodeStartupTimeout = 10 * time.Minute

// verdict is a health check's of one Machine.
type verdict struct {
	// failure is the reason why it is unhealthy.
	failure string
	// A Machine that is doubted is not healthy, and not yet unhealthy.
	doubted bool
}

func (m *Model) reconcileHealthCheck(check *clusterv1.MachineHealthCheck, cluster *clusterv1.Cluster) {
	if cluster == nil || m.workloadDown || !meta.IsStatusConditionTrue(cluster.Status.Conditions, clusterv1.ClusterControlPlaneInitializedCondition) ||
		!meta.IsStatusConditionTrue(cluster.Status.Conditions, clusterv1.ClusterInfrastructureReadyCondition) {
		return
	}
	targets := slices.DeleteFunc(kube.List[clusterv1.Machine](m.store, check.Namespace), func(machine *clusterv1.Machine) bool {
		return machine.Spec.ClusterName != cluster.Name || !kube.Matches(&check.Spec.Selector, machine) ||
			annotations.HasPaused(machine) || annotations.HasSkipRemediation(machine)
	})
	verdicts := make([]verdict, len(targets))
	var healthy int32
	for i, machine := range targets {
		if verdicts[i] = m.judge(check, cluster, machine); verdicts[i] == (verdict{}) && !deleting(machine) && machine.Status.NodeRef.IsDefined() {
			healthy++
		}
	}
	allowed := remediationAllowed(check.Spec.Remediation.TriggerIf, len(targets)-int(healthy), len(targets))
	for i, machine := range targets {
		if !deleting(machine) && !verdicts[i].doubted && (verdicts[i].failure != "" || machine.Status.NodeRef.IsDefined()) {
			kube.Edit(m.store, author, machine, func(machine *clusterv1.Machine) { verdicts[i].record(machine, allowed) })
		}
	}
	kube.Edit(m.store, author, check, func(check *clusterv1.MachineHealthCheck) {
		enrol(check, cluster, "")
		reason := clusterv1.MachineHealthCheckRemediationAllowedReason
		if !allowed {
			reason = clusterv1.MachineHealthCheckTooManyUnhealthyReason
		}
		check.Status.ExpectedMachines, check.Status.CurrentHealthy = new(int32(len(targets))), &healthy //nolint:gosec // It is a number of Machines.
		setCondition(&check.Status.Conditions, clusterv1.MachineHealthCheckRemediationAllowedCondition, allowed, reason, "")
	})
}

func (v verdict) record(machine *clusterv1.Machine, remediate bool) {
	all := &machine.Status.Conditions
	setCondition(all, clusterv1.MachineHealthCheckSucceededCondition, v.failure == "", cmp.Or(v.failure, clusterv1.MachineHealthCheckSucceededReason), "")
	if v.failure != "" && remediate && !meta.IsStatusConditionFalse(*all, clusterv1.MachineOwnerRemediatedCondition) {
		setCondition(all, clusterv1.MachineOwnerRemediatedCondition, false, clusterv1.MachineOwnerRemediatedWaitingForRemediationReason, "Waiting for remediation")
	}
}

func (m *Model) judge(check *clusterv1.MachineHealthCheck, cluster *clusterv1.Cluster, machine *clusterv1.Machine) verdict {
	var v verdict
	failAt := func(deadline time.Time, reason string) {
		if left := time.Until(deadline); left >= 0 {
			v.doubted = v.failure == ""
			m.checks.AddAfter(client.ObjectKeyFromObject(check), left+time.Second)
		} else {
			v = verdict{failure: reason}
		}
	}
	switch node := kube.Get[corev1.Node](m.store, "", machine.Status.NodeRef.Name); {
	case annotations.HasRemediateMachine(machine):
		v.failure = clusterv1.MachineHealthCheckHasRemediateAnnotationReason
	case node != nil:
		for _, rule := range check.Spec.Checks.UnhealthyNodeConditions {
			if condition := kube.NodeCondition(node, rule.Type); condition.Status == rule.Status {
				failAt(condition.LastTransitionTime.Add(seconds(rule.TimeoutSeconds)), clusterv1.MachineHealthCheckUnhealthyNodeReason)
			}
		}
	case machine.Status.NodeRef.IsDefined():
		v.failure = clusterv1.MachineHealthCheckNodeDeletedReason
	case check.Spec.Checks.NodeStartupTimeoutSeconds == nil:
		failAt(startOf(machine, cluster).Add(defaultNodeStartupTimeout), clusterv1.MachineHealthCheckNodeStartupTimeoutReason)
	case *check.Spec.Checks.NodeStartupTimeoutSeconds > 0:
		failAt(startOf(machine, cluster).Add(seconds(check.Spec.Checks.NodeStartupTimeoutSeconds)), clusterv1.MachineHealthCheckNodeStartupTimeoutReason)
	}
	return v
}

// startOf returns from when a Machine's Node is waited for.
func startOf(machine *clusterv1.Machine, cluster *clusterv1.Cluster) time.Time {
	start := machine.CreationTimestamp.Time
	for _, condition := range []*metav1.Condition{
		meta.FindStatusCondition(cluster.Status.Conditions, clusterv1.ClusterControlPlaneInitializedCondition),
		meta.FindStatusCondition(cluster.Status.Conditions, clusterv1.ClusterInfrastructureReadyCondition),
		meta.FindStatusCondition(machine.Status.Conditions, clusterv1.MachineInfrastructureReadyCondition),
	} {
		if condition != nil && condition.Status == metav1.ConditionTrue && condition.LastTransitionTime.After(start) {
			start = condition.LastTransitionTime.Time
		}
	}
	return start
}

func remediationAllowed(trigger clusterv1.MachineHealthCheckRemediationTriggerIf, unhealthy, all int) bool {
	var least, most int
	if _, err := fmt.Sscanf(trigger.UnhealthyInRange, "[%d-%d]", &least, &most); err == nil {
		return least <= unhealthy && unhealthy <= most
	}
	most, _ = intstr.GetScaledValueFromIntOrPercent(cmp.Or(trigger.UnhealthyLessThanOrEqualTo, new(intstr.FromString("100%"))), all, false)
	return unhealthy <= most
}
