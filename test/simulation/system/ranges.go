package system

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

// RunPodRanges gives each Node without one the next free /24, as Kubernetes does: not the one that it had.
func RunPodRanges(store *kube.Store) {
	const ranges = 1 << 12
	next, users := 0, map[string]int{}
	allocator := kube.NewWorker(store.Loop, 0, func(key client.ObjectKey) {
		node := kube.Get[corev1.Node](store, "", key.Name)
		if node == nil || len(node.Spec.PodCIDRs) > 0 {
			return
		}
		for range ranges {
			candidate := fmt.Sprintf("10.%d.%d.0/24", 224+next/256, next%256)
			if next = (next + 1) % ranges; users[candidate] == 0 {
				kube.Edit(store, author, node, func(node *corev1.Node) { node.Spec.PodCIDR, node.Spec.PodCIDRs = candidate, []string{candidate} })
				return
			}
		}
	})
	store.Subscribe(func(change kube.Change) {
		before, node := nodeChange(change)
		if before != nil {
			users[before.Spec.PodCIDR]--
		}
		if node != nil {
			users[node.Spec.PodCIDR]++
		}
		if node != nil && before == nil {
			allocator.Add("", node.Name)
		}
	})
}
