package plan

import (
	"context"
	"math"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
)

// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=powerclusters/status;powerpools/status,verbs=patch

// The limits of a PlanStatus.
const mostHosts, mostPods = 2000, 50

// reportPlan writes the PowerCluster's status.plan, which nothing else does.
func (r *Reconciler) reportPlan(ctx context.Context, s *scope) error {
	if s.powerCluster == nil {
		return nil
	}
	plan, before := &s.plan, ptr.Deref(s.powerCluster.Status.Plan, infrav1.PlanStatus{})
	status := infrav1.PlanStatus{
		Hosts: plan.Hosts[:min(len(plan.Hosts), mostHosts)], Problem: plan.PodsProblem,
		PendingPods: plan.Pods[:min(len(plan.Pods), mostPods)], PendingPodCount: int32(min(len(plan.Pods), math.MaxInt32)),
	}
	if plan.Unsure {
		status.PendingPods, status.PendingPodCount = before.PendingPods, before.PendingPodCount
	}
	if s.cutOff {
		// The hosts and the control plane say why.
		status.Problem = ""
	}
	if w := plan.Watts; w != nil {
		whole := func(watts float64) resource.Quantity {
			return *resource.NewQuantity(int64(math.Round(watts)), resource.DecimalSI)
		}
		status.IdleWatts = &infrav1.PlannedWatts{Now: whole(w.Now), Planned: whole(w.Planned)}
	}
	if objects.Equal(before, status) {
		return nil
	}
	after := s.powerCluster.DeepCopy()
	if after.Status.Plan = &status; objects.Equal(status, infrav1.PlanStatus{}) {
		after.Status.Plan = nil
	}
	return client.IgnoreNotFound(r.Client.Status().Patch(ctx, after, client.MergeFromWithOptions(s.powerCluster, client.MergeFromWithOptimisticLock{})))
}
