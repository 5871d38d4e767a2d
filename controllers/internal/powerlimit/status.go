package powerlimit

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/reconciler"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/limit"
)

// mostShed is the limit of status.shedHosts.
const mostShed = 100

func (r *Reconciler) report(ctx context.Context, s *scope, l *limit.Limit) error {
	object := l.DeepCopy()
	if s.paused(l) {
		_, err := r.EnsurePaused(ctx, s.cluster, object)
		return err
	}
	status, found := &object.Status, l.Report(s.hosts, s.now)
	status.Hosts, status.AwakeHosts, status.Watts = found.Selected, found.Awake.Hosts, nil
	if l.Spec.MaxWatts != nil {
		status.Watts = resource.NewQuantity(found.Awake.Milliwatts/1000, resource.DecimalSI)
	}
	began := l.Holds && !conditions.IsTrue(l, infrav1.ActiveCondition)
	if began {
		status.ShedHosts = nil
	}
	for _, host := range s.hosts {
		if host.IsShed() && host.Shed().Limit == l.Name && !slices.Contains(status.ShedHosts, host.Name) && len(status.ShedHosts) < mostShed {
			status.ShedHosts = append(status.ShedHosts, host.Name)
		}
	}
	slices.Sort(status.ShedHosts)

	reconciler.SetCondition(object, clusterv1.PausedCondition, false, clusterv1.NotPausedReason, "")
	reconciler.SetCondition(object, infrav1.ActiveCondition, l.Holds, activeReason(l), l.Why)
	if found.Reason == "" {
		conditions.Delete(object, infrav1.MetCondition)
	} else {
		reconciler.SetCondition(object, infrav1.MetCondition, found.Reason == infrav1.MetReason, found.Reason, found.Message)
	}
	announce, err := r.Conclude(ctx, object, clusterv1.ReadyCondition, s.problem(l, &found))
	if err != nil || objects.Equal(l.Status, *status) {
		return err
	}
	if err := r.Client.Status().Patch(ctx, object, client.MergeFromWithOptions(l.PowerLimit, client.MergeFromWithOptimisticLock{})); err != nil {
		return client.IgnoreNotFound(err)
	}

	announce()
	switch {
	case began:
		r.Notice(ctx, object, infrav1.ActiveReason, l.String()+" "+l.Why)
	case !l.Holds && conditions.IsTrue(l, infrav1.ActiveCondition):
		r.Notice(ctx, object, activeReason(l), "The limit no longer holds. "+l.Why)
	}
	if found.Reason == infrav1.ObstructedReason && conditions.GetReason(l, infrav1.MetCondition) != found.Reason {
		r.Warn(ctx, object, found.Reason, found.Message)
	}
	return nil
}

func activeReason(l *limit.Limit) string {
	switch {
	case l.Holds:
		return infrav1.ActiveReason
	case l.Ended:
		return infrav1.EndedReason
	}
	return infrav1.InactiveReason
}

func (s *scope) problem(l *limit.Limit, found *limit.Report) error {
	switch {
	case l.Ended:
	case s.cluster == nil:
		return reconciler.Because(infrav1.ClusterNotFoundReason, "Cluster %s does not exist in this namespace. Create it, or delete this PowerLimit.", s.key.Name)
	case l.BadSelector != nil:
		return reconciler.Because(infrav1.InvalidHostSelectorReason, "The %v. The limit has no effect until that is corrected.", l.BadSelector)
	case l.BadWindows != nil:
		return reconciler.Because(infrav1.InvalidScheduleReason, "%v", l.BadWindows)
	case s.lost[l.Name] != "":
		return reconciler.Because(infrav1.SignalLostReason, "%s Until then the last value counts: %s", s.lost[l.Name], l.Why)
	case found.Selected == 0:
		return reconciler.Because(infrav1.NoHostsReason, "No PowerHost of Cluster %s matches spec.hostSelector. Label one, or correct that.", s.key.Name)
	case found.UnknownWatts != "":
		return reconciler.Because(infrav1.WattsUnknownReason, "%s", found.UnknownWatts)
	}
	return nil
}
