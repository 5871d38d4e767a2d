package override

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
)

// stillPending tells whoever wakes a host for a pod that this is not enough.
func (v verb) stillPending(ctx context.Context, reader client.Reader, namespace string, hosts []fleet.Host) []string {
	clusters := &infrav1.PowerClusterList{}
	// Whoever may only switch hosts does without the hint.
	if v.state != infrav1.StateAwake || reader.List(ctx, clusters, client.InNamespace(namespace)) != nil {
		return nil
	}
	var warnings []string
	for i := range clusters.Items {
		cluster := clusters.Items[i].Labels[clusterv1.ClusterNameLabel]
		unclaimed := slices.DeleteFunc(slices.Clone(hosts), func(host fleet.Host) bool {
			// A host that has yet to join is free for any cluster.
			member := cmp.Or(host.Spec.ClusterName, host.Status.ClusterName, cluster)
			return member != cluster || host.Claimed() || NeverClaimed(host)
		})
		if plan := clusters.Items[i].Status.Plan; plan != nil && len(unclaimed) > 0 {
			warnings = append(warnings, pendingWarning(plan.PendingPods, unclaimed)...)
		}
	}
	return warnings
}

// pendingWarning is of a pod that waits for one of the hosts, or else of the first that waits in vain.
func pendingWarning(pods []infrav1.PendingPod, hosts []fleet.Host) []string {
	pods = slices.DeleteFunc(slices.Clone(pods), func(pod infrav1.PendingPod) bool { return pod.Outlook == infrav1.OutlookComing })
	if len(pods) == 0 {
		return nil
	}
	pod := pods[max(slices.IndexFunc(pods, func(pod infrav1.PendingPod) bool {
		return slices.ContainsFunc(hosts, func(host fleet.Host) bool { return host.Name == pod.Host })
	}), 0)]
	return []string{fmt.Sprintf("Pod %s is Pending, and this does not help it: a Node takes pods only once a Machine has claimed its host, which takes a replica of its pool. %s", pod.Pod, pod.Message)}
}
