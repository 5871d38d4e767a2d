package system

import (
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

const (
	monitorGrace = 50 * time.Second
	startupGrace = time.Minute
)

// nodeLifecycle marks the Nodes whose kubelets have fallen silent, and keeps taints in step with conditions.
type nodeLifecycle struct {
	store           *kube.Store
	monitor, taints *kube.Worker
	// expiry is when each Node that is being watched turns Unknown.
	expiry map[string]time.Time
}

func runNodeLifecycle(store *kube.Store) {
	n := &nodeLifecycle{store: store, expiry: map[string]time.Time{}}
	n.monitor, n.taints = kube.NewWorker(store.Loop, 0, n.checkHeartbeat), kube.NewWorker(store.Loop, 0, n.syncTaints)
	store.Subscribe(n.hear)
}

func (n *nodeLifecycle) hear(change kube.Change) {
	if lease, renewed := change.New.(*coordinationv1.Lease); renewed && lease.Namespace == corev1.NamespaceNodeLease {
		n.expect(lease.Name, monitorGrace)
	}
	before, node := nodeChange(change)
	switch {
	case node == nil:
		return
	case before == nil && ready(node) == "":
		n.expect(node.Name, startupGrace)
	case before == nil || change.Author == kube.Kubelet:
		n.expect(node.Name, monitorGrace)
	}
	if !slices.Equal(wantedTaints(node), ownTaints(node)) {
		n.taints.Add("", node.Name)
	}
}

func (n *nodeLifecycle) expect(node string, within time.Duration) {
	n.expiry[node] = time.Now().Add(within)
	n.monitor.AddAfter(client.ObjectKey{Name: node}, within)
}

func (n *nodeLifecycle) checkHeartbeat(key client.ObjectKey) {
	if left := time.Until(n.expiry[key.Name]); left > 0 {
		n.monitor.AddAfter(key, left)
		return
	}
	delete(n.expiry, key.Name)
	node := kube.Get[corev1.Node](n.store, "", key.Name)
	if node == nil || ready(node) == corev1.ConditionUnknown {
		return
	}
	kube.Edit(n.store, author, node, func(node *corev1.Node) {
		for _, conditionType := range []corev1.NodeConditionType{corev1.NodeReady, corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure} {
			condition := kube.NodeCondition(node, conditionType)
			condition.Reason, condition.Message = "NodeStatusUnknown", "Kubelet stopped posting node status."
			if condition.Type == "" {
				condition.Reason, condition.Message, condition.LastHeartbeatTime = "NodeStatusNeverUpdated", "Kubelet never posted node status.", node.CreationTimestamp
			}
			condition.Type, condition.Status, condition.LastTransitionTime = conditionType, corev1.ConditionUnknown, metav1.Now()
			kube.SetNodeCondition(node, condition)
		}
	})
	for _, pod := range n.store.PodsOn(node.Name) {
		kube.Edit(n.store, author, pod, func(pod *corev1.Pod) {
			for i, condition := range pod.Status.Conditions {
				if condition.Type == corev1.PodReady {
					pod.Status.Conditions[i].Status = corev1.ConditionFalse
				}
			}
		})
	}
}

var conditionTaints = []corev1.Taint{
	{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule},
	{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoExecute},
	{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoSchedule},
	{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute},
	{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule},
}

// wantedTaints and ownTaints say of each of conditionTaints whether the Node should have it, and has it.
func wantedTaints(node *corev1.Node) []bool {
	notReady, unreachable := ready(node) == corev1.ConditionFalse, ready(node) == corev1.ConditionUnknown
	return []bool{notReady, notReady, unreachable, unreachable, node.Spec.Unschedulable}
}

func ownTaints(node *corev1.Node) []bool {
	has := make([]bool, len(conditionTaints))
	for i, taint := range conditionTaints {
		has[i] = kube.HasTaint(node, taint.Key, taint.Effect)
	}
	return has
}

func (n *nodeLifecycle) syncTaints(key client.ObjectKey) {
	node := kube.Get[corev1.Node](n.store, "", key.Name)
	if node == nil {
		return
	}
	wanted, has := wantedTaints(node), ownTaints(node)
	kube.Edit(n.store, author, node, func(node *corev1.Node) {
		for i, taint := range conditionTaints {
			if taint.Effect == corev1.TaintEffectNoExecute {
				taint.TimeAdded = new(metav1.Now())
			}
			if !wanted[i] {
				node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(other corev1.Taint) bool { return other.MatchTaint(&taint) })
			} else if !has[i] {
				node.Spec.Taints = append(node.Spec.Taints, taint)
			}
		}
	})
}
