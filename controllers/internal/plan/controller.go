// Package plan runs the planner for each Cluster. It reads what that asks for, writes replicas, marks and stays, and reports.
package plan

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/source"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/enqueue"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/reconciler"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/load"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/planner"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/workload"
)

// idlePeriod is how often the hosts of a cluster that needs no planning are looked at, while they keep changing.
const idlePeriod = time.Minute

// Reconciler plans Clusters.
type Reconciler struct {
	reconciler.Base
	Workloads *workload.Clusters

	queue    workqueue.TypedRateLimitingInterface[ctrl.Request]
	trackers trackers
	loads    load.Reader
}

// SetupWithManager adds the reconciler to mgr.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	ignoreStatus, sameNamespace := builder.WithPredicates(enqueue.IgnoreStatus), enqueue.SameNamespace(r.Client, &clusterv1.ClusterList{})
	b := ctrl.NewControllerManagedBy(mgr).Named("plan").WithOptions(r.Controller).For(&clusterv1.Cluster{}, ignoreStatus).
		WatchesRawSource(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
			r.queue = queue
			return nil
		})).
		WatchesRawSource(r.Workloads.Changes("plan", func(_ context.Context, cluster client.Object) []ctrl.Request {
			return []ctrl.Request{{NamespacedName: client.ObjectKeyFromObject(cluster)}}
		}))
	for _, kind := range []client.Object{&infrav1.PowerPool{}, &infrav1.PowerCluster{}, &infrav1.PowerMachineTemplate{}} {
		b = b.Watches(kind, sameNamespace, ignoreStatus)
	}
	for _, kind := range []client.Object{&infrav1.PowerHost{}, &infrav1.PowerHostRecord{}, &clusterv1.MachineDeployment{}, &clusterv1.MachineSet{}, &clusterv1.Machine{}} {
		b = b.Watches(kind, r.Debouncer.Debounce(sameNamespace), ignoreStatus)
	}
	// The status of a limit tells of what only time has changed.
	return b.Watches(&infrav1.PowerLimit{}, sameNamespace).Complete(r)
}

// Reconcile makes a plan and carries it out.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	cluster := &clusterv1.Cluster{}
	return reconciler.Phases[*clusterv1.Cluster]{
		Object: cluster, Scope: cluster, Filtered: r.trackers.forget, Normal: r.reconcile,
		Gone: func(_ context.Context, key client.ObjectKey) error { r.trackers.forget(key); return nil },
	}.Run(ctx, &r.Base, request)
}

func (r *Reconciler) reconcile(ctx context.Context, cluster *clusterv1.Cluster) (again time.Duration, err error) {
	if annotations.IsPaused(cluster, cluster) || objects.Deleting(cluster) {
		reconciler.LogDecision(ctx, "skip", "the Cluster is paused, or being deleted")
		return 0, nil
	}
	s := &scope{cluster: cluster, tracker: r.trackers.of(cluster), now: r.Clock.Now()}
	if wait := s.idleSince.Add(idlePeriod).Sub(s.now); wait > 0 && r.staysIdle(ctx, s) {
		reconciler.LogDecision(ctx, "skip", "no pod waits, and no pool needs planning")
		return wait, nil
	}
	s.idleSince = time.Time{}
	if ours, err := r.observe(ctx, s); !ours || err != nil {
		return 0, err
	}

	s.plan, s.memory = planner.Next(s.observed, s.memory, s.now)
	for i, pool := range s.pools {
		err = errors.Join(err, r.apply(ctx, s, pool, &s.observed.Pools[i], &s.plan.Pools[i]))
	}
	err = errors.Join(err, r.writeStays(ctx, s), r.reportPlan(ctx, s))
	r.startReads(ctx, s)
	if err == nil && s.isIdle() {
		s.idleSince = s.now
	}
	if !s.plan.Again.IsZero() {
		again = max(s.plan.Again.Sub(r.Clock.Now()), time.Millisecond)
	}
	return again, err
}

func needsPlanning(spec *infrav1.PowerPoolSpec) bool {
	return spec.HasPolicy() || ptr.Deref(spec.SpareHosts, 0) > 0
}

// isIdle reports whether the plan has found nothing to do or to watch.
func (s *scope) isIdle() bool {
	return !s.observed.PodsWait && s.observed.Unreachable == "" && len(s.plan.Stays) == 0 && len(s.plan.Hosts) == 0 && !s.plan.NeedsRollouts &&
		!slices.ContainsFunc(s.observed.Pools, func(pool planner.Pool) bool { return needsPlanning(&pool.Spec) || !pool.Steps.IsZero() })
}

// staysIdle spares a cluster that is scaled by others a look at every host for each change of one.
func (r *Reconciler) staysIdle(ctx context.Context, s *scope) bool {
	pools := &infrav1.PowerPoolList{}
	if err := r.Client.List(ctx, pools, client.InNamespace(s.cluster.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return false
	}
	r.observePods(ctx, s)
	return len(s.waiting) == 0 && !slices.ContainsFunc(pools.Items, func(pool infrav1.PowerPool) bool { return needsPlanning(&pool.Spec) })
}
