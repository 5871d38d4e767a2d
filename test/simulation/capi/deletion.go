package capi

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/core/reconcilers/machine/drain"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

const (
	drainRetry = 20 * time.Second
	// One reconcile tries to delete the Node for nodeRetryRound, whatever the Machine's own timeout.
	nodeRetry      = 2 * time.Second
	nodeRetryRound = 10 * time.Second
)

// deletion is one reconcile of a Machine that is being deleted. Each step returns the reason why it waits, if it does.
type deletion struct {
	*Model
	*progress
	machine      *clusterv1.Machine
	cluster      *clusterv1.Cluster
	powerMachine *infrav1.PowerMachine
	// status and node are written back to the Machine.
	status clusterv1.MachineDeletionStatus
	node   string
}

func (m *Model) deleteMachine(machine *clusterv1.Machine, cluster *clusterv1.Cluster, powerMachine *infrav1.PowerMachine, p *progress) {
	if m.waits(machine, p.nextDrain) || !controllerutil.ContainsFinalizer(machine, clusterv1.MachineFinalizer) {
		return
	}
	p.deletionSeen = cmp.Or(p.deletionSeen, time.Now())
	d := deletion{Model: m, progress: p, machine: machine, cluster: cluster, powerMachine: powerMachine, node: machine.Status.NodeRef.Name}
	d.status = ptr.Deref(machine.Status.Deletion, d.status)
	steps := []func() string{d.preTerminateHooks, d.deleteInfrastructure}
	if d.mayDeleteNode() {
		steps = []func() string{d.preDrainHooks, d.drain, d.preTerminateHooks, d.deleteInfrastructure, d.deleteNode}
	}
	for _, step := range steps {
		if reason := step(); reason != "" {
			kube.Edit(m.store, author, machine, func(machine *clusterv1.Machine) {
				machine.Status.Phase, machine.Status.Deletion, machine.Status.NodeRef.Name = string(clusterv1.MachinePhaseDeleting), new(d.status), d.node
				setCondition(&machine.Status.Conditions, clusterv1.MachineDeletingCondition, true, reason, "")
			})
			return
		}
	}
	m.release(machine, clusterv1.MachineFinalizer)
}

func (d *deletion) mayDeleteNode() bool {
	if deleting(d.cluster) {
		return false
	}
	if d.node == "" {
		providerID := d.machine.Spec.ProviderID
		if providerID == "" && d.powerMachine != nil {
			providerID = d.powerMachine.Spec.ProviderID
		}
		node := d.nodeWith(providerID)
		if node == nil {
			return false
		}
		d.node = node.Name
	}
	controlPlane := d.find(d.cluster.Namespace, d.cluster.Spec.ControlPlaneRef)
	if controlPlane != nil && deleting(controlPlane) {
		return false
	}
	_, external := describeControlPlane(controlPlane)
	return external || slices.ContainsFunc(kube.List[clusterv1.Machine](d.store, d.cluster.Namespace), func(other *clusterv1.Machine) bool {
		return other.Spec.ClusterName == d.cluster.Name && !deleting(other) && metav1.HasLabel(other.ObjectMeta, clusterv1.MachineControlPlaneLabel)
	})
}

func (d *deletion) preDrainHooks() string {
	if !annotations.HasWithPrefix(clusterv1.PreDrainDeleteHookAnnotationPrefix, d.machine.Annotations) {
		return ""
	}
	d.status.WaitForPreDrainHookStartTime = cmp.Or(d.status.WaitForPreDrainHookStartTime, metav1.Now())
	return clusterv1.MachineDeletingWaitingForPreDrainHookReason
}

func (d *deletion) preTerminateHooks() string {
	if !annotations.HasWithPrefix(clusterv1.PreTerminateDeleteHookAnnotationPrefix, d.machine.Annotations) {
		return ""
	}
	d.status.WaitForPreTerminateHookStartTime = cmp.Or(d.status.WaitForPreTerminateHookStartTime, metav1.Now())
	return clusterv1.MachineDeletingWaitingForPreTerminateHookReason
}

func (d *deletion) drain() string {
	timeout, began := seconds(d.machine.Spec.Deletion.NodeDrainTimeoutSeconds), d.status.NodeDrainStartTime
	switch {
	case metav1.HasAnnotation(d.machine.ObjectMeta, clusterv1.ExcludeNodeDrainingAnnotation), !d.status.WaitForPreTerminateHookStartTime.IsZero():
		return ""
	case d.powerMachine == nil || deleting(d.powerMachine):
		return ""
	case timeout > 0 && !began.IsZero() && time.Since(began.Time) >= timeout:
		return ""
	}
	d.status.NodeDrainStartTime = cmp.Or(began, metav1.Now())
	if !d.workloadDown && d.evict() {
		return ""
	}
	d.nextDrain = time.Now().Add(drainRetry)
	d.waits(d.machine, d.nextDrain)
	return clusterv1.MachineDeletingDrainingNodeReason
}

// evict runs Cluster API's own drain once.
func (d *deletion) evict() (completed bool) {
	node := kube.Get[corev1.Node](d.store, "", d.node)
	if node == nil {
		return true
	}
	if !node.Spec.Unschedulable {
		kube.Edit(d.store, author, node, func(node *corev1.Node) { node.Spec.Unschedulable = true })
	}
	if len(d.store.PodsOn(node.Name)) == 0 {
		return true
	}
	helper := &drain.Helper{Client: d.store.Client(author), RemoteClient: d.store.Client(author), GracePeriodSeconds: -1}
	if kube.NodeCondition(node, corev1.NodeReady).Status == corev1.ConditionUnknown {
		helper.SkipWaitForDeleteTimeoutSeconds, helper.GracePeriodSeconds = 1, 1
	}
	ctx := logr.NewContext(context.Background(), logr.Discard())
	pods, err := helper.GetPodsForEviction(ctx, d.cluster, d.machine, node.Name)
	return err == nil && (len(pods.Pods()) == 0 || helper.EvictPods(ctx, pods).DrainCompleted())
}

func (d *deletion) deleteInfrastructure() string {
	switch {
	case d.powerMachine == nil:
		return ""
	case d.waits(d.machine, d.deletionSeen.Add(settleTime)):
		return clusterv1.MachineDeletingReason
	}
	d.remove(d.powerMachine)
	return clusterv1.MachineDeletingWaitingForInfrastructureDeletionReason
}

func (d *deletion) deleteNode() string {
	if !d.workloadDown && client.IgnoreNotFound(d.store.Delete(author, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: d.node}})) == nil {
		return ""
	}
	d.nodeRefusedSince = cmp.Or(d.nodeRefusedSince, time.Now())
	if time.Since(d.nodeRefusedSince) >= nodeRetryRound {
		if timeout := seconds(d.machine.Spec.Deletion.NodeDeletionTimeoutSeconds); timeout > 0 && time.Since(d.machine.DeletionTimestamp.Time) >= timeout {
			return ""
		}
		d.nodeRefusedSince = time.Time{}
	}
	d.waits(d.machine, time.Now().Add(nodeRetry))
	return clusterv1.MachineDeletingDeletingNodeReason
}
