package system

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

const (
	// podCollectorPeriod is how often Kubernetes looks for pods to delete by force.
	podCollectorPeriod = 20 * time.Second
	// quarantine is how long a Node must be missing before its pods are.
	quarantine = 40 * time.Second
)

// evictions deletes the pods that do not tolerate their Node, and those that no kubelet will finish.
type evictions struct {
	store           *kube.Store
	tainted, forced *kube.Worker
	// since is when each Node, by name, got a taint that evicts.
	since map[string]time.Time
}

func runEvictions(store *kube.Store) {
	e := &evictions{store: store, since: map[string]time.Time{}}
	e.tainted, e.forced = kube.NewWorker(store.Loop, 0, e.evict), kube.NewWorker(store.Loop, 0, e.force)
	store.Subscribe(e.hear)
}

func evicts(taint corev1.Taint) bool { return taint.Effect == corev1.TaintEffectNoExecute }

func (e *evictions) hear(change kube.Change) {
	if pod, exists := change.New.(*corev1.Pod); exists && !e.since[pod.Spec.NodeName].IsZero() {
		e.tainted.Add("", pod.Spec.NodeName)
	}
	switch before, node := nodeChange(change); {
	case node != nil && slices.ContainsFunc(node.Spec.Taints, evicts):
		e.since[node.Name] = cmp.Or(e.since[node.Name], time.Now())
		e.tainted.Add("", node.Name)
	case node != nil:
		delete(e.since, node.Name)
	case before != nil:
		delete(e.since, before.Name)
		e.store.Loop.After(quarantine+e.store.Loop.Between(0, podCollectorPeriod), func() { e.force(client.ObjectKeyFromObject(before)) })
	}
}

func (e *evictions) evict(key client.ObjectKey) {
	node := kube.Get[corev1.Node](e.store, "", key.Name)
	if node == nil {
		return
	}
	for _, pod := range e.store.PodsOn(node.Name) {
		patience, limited := tolerance(pod, node)
		switch left := patience - time.Since(e.since[node.Name]); {
		case pod.DeletionTimestamp != nil && outOfService(node):
			e.forced.AddAfter(key, e.store.Loop.Between(0, podCollectorPeriod))
		case pod.DeletionTimestamp != nil, !limited:
		case left > 0:
			e.tainted.AddAfter(key, left)
		default:
			_ = e.store.Delete(author, pod)
		}
	}
}

func tolerance(pod *corev1.Pod, node *corev1.Node) (patience time.Duration, limited bool) {
	for _, taint := range node.Spec.Taints {
		switch toleration := kube.Toleration(pod, taint); {
		case !evicts(taint):
		case toleration == nil:
			return 0, true
		case toleration.TolerationSeconds != nil:
			if seconds := time.Duration(*toleration.TolerationSeconds) * time.Second; !limited || seconds < patience {
				patience, limited = seconds, true
			}
		}
	}
	return patience, limited
}

func outOfService(node *corev1.Node) bool {
	return ready(node) != corev1.ConditionTrue && kube.HasTaint(node, corev1.TaintNodeOutOfService, corev1.TaintEffectNoExecute)
}

func (e *evictions) force(key client.ObjectKey) {
	node := kube.Get[corev1.Node](e.store, "", key.Name)
	for _, pod := range e.store.PodsOn(key.Name) {
		if node == nil || (outOfService(node) && pod.DeletionTimestamp != nil) {
			_ = e.store.Delete(author, pod, client.GracePeriodSeconds(0))
		}
	}
}
