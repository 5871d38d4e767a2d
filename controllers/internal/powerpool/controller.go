// Package powerpool reconciles PowerPools. It keeps the replicas of their targets within bounds and in step with the
// hosts, maintains the autoscaler's annotations, and makes the temporary Machines that join hosts ahead of demand.
package powerpool

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/cluster-api/util/predicates"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/enqueue"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/reconciler"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/handover"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/planner"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/pool"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/workload"
)

// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=powerpools,verbs=get;list;watch;patch;delete
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=powerpools/status,verbs=patch

// Reconciler reconciles PowerPools.
type Reconciler struct {
	reconciler.Base
	Workloads *workload.Clusters

	unwritten unwritten
}

// scope is a PowerPool and the objects around it.
type scope struct {
	pool *infrav1.PowerPool
	// targets are all of the namespace. target is the pool's, or nil. The others, and cluster, may be the cache's own.
	targets      []target
	target       *target
	cluster      *clusterv1.Cluster
	requeueAfter time.Duration
	// news is the message of a true Ready condition.
	news string
	// beforeReset is set if the target has been replaced by a manifest without replicas.
	beforeReset *int32
	plan        pool.Plan
}

func (s *scope) replicas() int32 { return ptr.Deref(*s.target.replicas, 0) }

// requeueIn asks for another reconcile after this time, or sooner.
func (s *scope) requeueIn(wait time.Duration) {
	if s.requeueAfter == 0 || wait < s.requeueAfter {
		s.requeueAfter = wait
	}
}

// SetupWithManager adds the reconciler to mgr.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	// Pools can overlap, so whatever concerns one may concern all of its namespace.
	b := ctrl.NewControllerManagedBy(mgr).WithOptions(r.Controller).For(&infrav1.PowerPool{}, builder.WithPredicates(predicate.Or(enqueue.IgnoreStatus, pauseChanged)))
	sameNamespace := enqueue.SameNamespace(r.Client, &infrav1.PowerPoolList{})
	for _, kind := range []client.Object{&infrav1.PowerHostRecord{}, &infrav1.PowerMachine{}, &infrav1.PowerLimit{}} {
		b = b.Watches(kind, r.Debouncer.Debounce(sameNamespace))
	}
	for _, kind := range []client.Object{&infrav1.PowerHost{}, &clusterv1.MachineDeployment{}, &clusterv1.MachineSet{}} {
		b = b.Watches(kind, r.Debouncer.Debounce(sameNamespace), builder.WithPredicates(enqueue.IgnoreStatus))
	}
	// Cluster API is about to act on the replicas of a target that has been replaced.
	for _, kind := range []client.Object{&clusterv1.MachineDeployment{}, &clusterv1.MachineSet{}} {
		b = b.Watches(kind, sameNamespace, builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
			return e.ObjectOld.GetAnnotations()[infrav1.FollowedAnnotation] != "" && e.ObjectNew.GetAnnotations()[infrav1.FollowedAnnotation] == ""
		}}))
	}
	for _, kind := range []client.Object{&infrav1.PowerPool{}, &infrav1.PowerMachineTemplate{}, &clusterv1.Cluster{}} {
		b = b.Watches(kind, sameNamespace, builder.WithPredicates(predicate.GenerationChangedPredicate{}))
	}
	b = b.Watches(&clusterv1.Machine{}, r.Debouncer.Debounce(sameNamespace), builder.WithPredicates(predicate.GenerationChangedPredicate{}))
	b = b.Watches(&clusterv1.Cluster{}, sameNamespace, builder.WithPredicates(predicates.ClusterControlPlaneInitialized(mgr.GetScheme(), mgr.GetLogger())))
	// Only of a temporary Machine does the status matter.
	return b.Watches(&clusterv1.Machine{}, sameNamespace, builder.WithPredicates(predicate.NewPredicateFuncs(func(machine client.Object) bool {
		return machine.GetAnnotations()[infrav1.PrejoinAnnotation] != ""
	}))).Complete(r)
}

// Reconcile keeps a pool's target in step with its hosts.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	s := &scope{pool: &infrav1.PowerPool{}}
	return reconciler.Phases[*scope]{
		Object: s.pool, Scope: s, Gone: r.unwritten.forget,
		Prepare: r.findTarget, Paused: r.isPaused, Delete: r.reconcileDelete, Normal: r.reconcileNormal,
	}.Run(ctx, &r.Base, request)
}

func (r *Reconciler) isPaused(ctx context.Context, s *scope) (bool, error) {
	return r.EnsurePaused(ctx, s.cluster, s.pool)
}

func (r *Reconciler) reconcileNormal(ctx context.Context, s *scope) (requeueAfter time.Duration, err error) {
	counted, err := r.reconcileTarget(ctx, s)
	// After any other error, an empty plan does not mean that the pool needs nothing.
	if _, explained := errors.AsType[*reconciler.Problem](err); explained || err == nil {
		err = cmp.Or(r.reconcileStandIns(ctx, s), err)
	}
	if objects.LostRace(err) {
		return 0, err
	}
	err = r.report(ctx, s, counted, err)
	return s.requeueAfter, err
}

func (r *Reconciler) findTarget(ctx context.Context, s *scope) (err error) {
	if s.targets, err = r.targets(ctx, s.pool.Namespace); err != nil {
		return err
	}
	if i := slices.IndexFunc(s.targets, func(t target) bool { return t.is(s.pool.Spec.TargetRef) }); i >= 0 {
		s.targets[i] = s.targets[i].deepCopy()
		s.target = &s.targets[i]
		if handover.WasReset(s.target, s.replicas()) && s.pool.Status.TargetUID == string(s.target.GetUID()) {
			s.beforeReset = r.unwritten.replicas(s.pool)
		}
		s.cluster, err = objects.Find[clusterv1.Cluster](ctx, r.Client, s.pool.Namespace, s.target.clusterName, client.UnsafeDisableDeepCopy)
	}
	return err
}

// reconcileDelete takes the pool's annotations off its target, since a max-size
// that nobody maintains goes wrong. The replicas stay.
func (r *Reconciler) reconcileDelete(ctx context.Context, s *scope) (requeueAfter time.Duration, err error) {
	if err := r.cancelPrejoin(ctx, s.pool); err != nil {
		return 0, err
	}
	if s.target != nil && !objects.Deleting(s.target) {
		if err := r.Change(ctx, s.target.Object, func() { s.target.unfollow(s.pool.Name) }); client.IgnoreNotFound(err) != nil {
			return 0, err
		}
	}
	if err := r.reconcileStandIns(ctx, s); (err != nil || hasStandIns(s.pool)) && r.Clock.Now().Before(r.TeardownDeadline(s.pool)) {
		reconciler.LogDecision(ctx, "keep the finalizer", "its stand-in Nodes are not yet deleted")
		return s.requeueAfter, err
	}
	reconciler.LogDecision(ctx, "remove the finalizer", clusterv1.DeletingReason)
	return 0, r.RemoveFinalizer(ctx, s.pool)
}

// reconcileTarget scales the target, and returns the numbers for the status.
func (r *Reconciler) reconcileTarget(ctx context.Context, s *scope) (status infrav1.PowerPoolStatus, err error) {
	need, err := r.admit(ctx, s)
	if _, refused := errors.AsType[*reconciler.Problem](err); refused {
		err = cmp.Or(r.cancelPrejoin(ctx, s.pool), err)
	}
	if err != nil {
		return status, err
	}
	hosts, err := r.Hosts(ctx, s.pool.Namespace)
	if err != nil {
		return status, err
	}
	machines, planned, err := r.machines(ctx, *s.target)
	if err != nil {
		return status, err
	}
	now := r.Clock.Now()
	limits, err := r.Limits(ctx, r.Client, s.pool.Namespace, now)
	if err != nil {
		return status, err
	}
	observed := pool.Pool{
		Spec: s.pool.Spec, New: !metav1.HasAnnotation(s.pool.ObjectMeta, infrav1.AdoptedAnnotation),
		Replicas: s.replicas(), BeforeReset: s.beforeReset, Need: need, Machines: planned, Hosts: hosts,
		HasBootstrapData: pool.HasBootstrapData(s.target.machine), Limits: pool.LimitsOf(need.ClusterName, limits, hosts),
	}
	// The planner reports notes that cannot be read.
	steps, _ := planner.ParseSteps(s.target.GetAnnotations())
	observed.Scheduled = steps.Scheduled
	plan := pool.Next(observed, now)
	s.plan = plan
	reconciler.LogDecision(ctx, "set the replicas", cmp.Or(plan.Why, "nothing asks for another number"), "from", observed.Replicas, "to", plan.Replicas, "delete", plan.Delete, "hosts", plan.Counts)
	if !plan.Again.IsZero() {
		s.requeueIn(plan.Again.Sub(now))
	}

	if !annotations.HasPaused(s.target) {
		if err = r.apply(ctx, s, machines); err == nil {
			status.TargetUID = string(s.target.GetUID())
		}
	}
	if err == nil {
		err = r.prejoin(ctx, s, observed, plan)
	}
	status.Replicas, status.Hosts = *s.target.replicas, &plan.Counts
	switch _, invalid := pool.ParseSchedules(&s.pool.Spec); {
	case err != nil:
		return status, err
	case invalid != nil:
		return status, reconciler.Because(infrav1.InvalidScheduleReason, "%v", invalid)
	case plan.Counts.Total == 0:
		return status, reconciler.Because(infrav1.NoHostsReason, "No PowerHost of Cluster %s matches the template of %s. Add or label one.", need.ClusterName, s.target)
	case plan.AboveMax != "":
		return status, reconciler.Because(infrav1.AboveMaxReplicasReason, "%s", plan.AboveMax)
	}
	return status, r.overlap(ctx, s, need, hosts)
}

// admit returns what the pool's Machines ask of a host, if the pool may scale its target.
func (r *Reconciler) admit(ctx context.Context, s *scope) (fleet.Need, error) {
	ref := s.pool.Spec.TargetRef
	switch {
	case s.target == nil || objects.Deleting(s.target):
		return fleet.Need{}, reconciler.Because(infrav1.TargetNotFoundReason, "%s %s does not exist in this namespace. Create it, or delete this PowerPool.", ref.Kind, ref.Name)
	case s.cluster == nil || objects.Deleting(s.cluster):
		return fleet.Need{}, reconciler.Because(infrav1.TargetNotFoundReason, "Cluster %s, which %s belongs to, does not exist or is being deleted.", s.target.clusterName, s.target)
	}
	err := r.Change(ctx, s.pool, func() {
		controllerutil.AddFinalizer(s.pool, infrav1.Finalizer)
		reconciler.BelongTo(&s.pool.ObjectMeta, s.cluster)
	})
	if err != nil {
		return fleet.Need{}, err
	}

	pools := &infrav1.PowerPoolList{}
	if err := r.Client.List(ctx, pools, client.InNamespace(s.pool.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return fleet.Need{}, err
	}
	for _, other := range pools.Items {
		if other.Spec.TargetRef == ref && cmp.Or(other.CreationTimestamp.Compare(s.pool.CreationTimestamp.Time), cmp.Compare(other.Name, s.pool.Name)) < 0 {
			return fleet.Need{}, reconciler.Because(infrav1.DuplicatePoolReason, "PowerPool %s already scales %s, so this one does nothing. Delete one of the two.", other.Name, s.target)
		}
	}
	if pool.ReplicasSetBy(s.cluster, s.target) {
		return fleet.Need{}, reconciler.Because(infrav1.TargetNotSupportedReason,
			"The topology of Cluster %s sets the replicas of %s, and would undo any change. Remove them there.", s.cluster.Name, s.target)
	}
	return r.need(ctx, *s.target)
}

// overlap names another pool that selects one of this pool's hosts.
func (r *Reconciler) overlap(ctx context.Context, s *scope, need fleet.Need, hosts []fleet.Host) error {
	for _, other := range s.targets {
		if other.GetUID() == s.target.GetUID() {
			continue
		}
		otherNeed, err := r.need(ctx, other)
		if err != nil {
			continue
		}
		var shared []string
		for _, host := range hosts {
			if need.Selects(host) && otherNeed.Selects(host) {
				shared = append(shared, host.Name)
			}
		}
		if len(shared) > 0 {
			return reconciler.Because(infrav1.PoolsOverlapReason, "%s also selects %d of this pool's hosts, such as %s. Both count a free host as theirs, "+
				"so a Machine may find none. Give each host to one pool.", other, len(shared), slices.Min(shared))
		}
	}
	return nil
}
