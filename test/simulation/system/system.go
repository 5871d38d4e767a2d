// Package system models Kubernetes' controller manager and scheduler.
package system

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

const author = kube.ControllerManager

// Run starts the models that every cluster has. They do nothing until the store changes.
func Run(store *kube.Store) {
	runCollector(store)
	runNamespaces(store)
	runNodeLifecycle(store)
	runEvictions(store)
	runScheduler(store)
	runApps(store)
	runBudgets(store)
}

// nodeChange returns the Nodes of a change of one. Either may be nil.
func nodeChange(change kube.Change) (before, after *corev1.Node) {
	before, _ = change.Old.(*corev1.Node)
	after, _ = change.New.(*corev1.Node)
	return before, after
}

func ready(node *corev1.Node) corev1.ConditionStatus {
	return kube.NodeCondition(node, corev1.NodeReady).Status
}
