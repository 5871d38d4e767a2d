// Package powermachine reconciles PowerMachines. It claims hosts and reports on
// them, and leaves everything else to the PowerHost reconciler.
package powermachine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/cluster-api/util/predicates"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/enqueue"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/index"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/reconciler"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
)

// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=powermachines,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=powermachines/status,verbs=patch

// Reconciler reconciles PowerMachines.
type Reconciler struct {
	reconciler.Base

	reservations reservations
	superseded   superseded
}

// scope is a PowerMachine and the objects around it, each nil if it does not exist.
type scope struct {
	powerMachine *infrav1.PowerMachine
	machine      *clusterv1.Machine
	// cluster and claimed may be the cache's own. claimed is the host whose record names the PowerMachine.
	cluster *clusterv1.Cluster
	claimed *fleet.Host
	old     oldVersions

	// reason and message say why the PowerMachine is not Ready. No reason is Ready.
	reason, message string
	requeueAfter    time.Duration
}

// SetupWithManager adds the reconciler to mgr.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	via := handler.EnqueueRequestsFromMapFunc
	// A record has the name of its host.
	chooser := via(func(ctx context.Context, host client.Object) []ctrl.Request {
		return enqueue.Requests(ctx, r.Client, &infrav1.PowerMachineList{}, index.In(host.GetNamespace(), index.PowerMachinesByHost, host.GetName()))
	})
	waiting := func(ctx context.Context, object client.Object) []ctrl.Request {
		return enqueue.Requests(ctx, r.Client, &infrav1.PowerMachineList{}, index.In(object.GetNamespace(), index.PowerMachinesByHost, ""))
	}
	return ctrl.NewControllerManagedBy(mgr).
		WithOptions(r.Controller).
		For(&infrav1.PowerMachine{}).
		Watches(&clusterv1.Machine{}, via(util.MachineToInfrastructureMapFunc(infrav1.GroupVersion.WithKind("PowerMachine"))), builder.WithPredicates(enqueue.IgnoreStatus)).
		Watches(&infrav1.PowerHost{}, chooser, builder.WithPredicates(predicate.Or(enqueue.IgnoreStatus, predicate.Predicate(predicate.Funcs{UpdateFunc: hasNews})))).
		Watches(&infrav1.PowerHostRecord{}, chooser).
		// A host that may have become free concerns all who wait at once. Any other changes at most their message.
		Watches(&infrav1.PowerHostRecord{}, via(waiting), builder.WithPredicates(predicate.NewPredicateFuncs(isFree))).
		Watches(&infrav1.PowerHost{}, via(waiting), builder.WithPredicates(enqueue.IgnoreStatus, predicate.Funcs{CreateFunc: func(event.CreateEvent) bool { return false }})).
		Watches(&infrav1.PowerHostRecord{}, r.Debouncer.Debounce(via(waiting))).
		Watches(&infrav1.PowerHost{}, r.Debouncer.Debounce(via(waiting)), builder.WithPredicates(enqueue.IgnoreStatus)).
		// The status of a limit tells of what only time has changed.
		Watches(&infrav1.PowerLimit{}, via(waiting)).
		// Any Secret may be the bootstrap data that is awaited, or was refused.
		WatchesRawSource(r.Secrets.Source(via(waiting))).
		Watches(&clusterv1.Cluster{}, via(func(ctx context.Context, cluster client.Object) []ctrl.Request {
			return enqueue.Requests(ctx, r.Client, &infrav1.PowerMachineList{},
				client.InNamespace(cluster.GetNamespace()), client.MatchingLabels{clusterv1.ClusterNameLabel: cluster.GetName()})
		}), builder.WithPredicates(predicates.ClusterPausedTransitionsOrInfrastructureProvisioned(mgr.GetScheme(), mgr.GetLogger()))).
		Complete(r)
}

func isFree(object client.Object) bool {
	record, ok := object.(*infrav1.PowerHostRecord)
	return ok && record.Spec.Claim == nil && record.Spec.Availability != nil && record.Spec.Availability.Obstacle == ""
}

// Reconcile finds a PowerMachine a host, or sees it off.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	s := &scope{powerMachine: &infrav1.PowerMachine{}}
	return reconciler.Phases[*scope]{
		Object: s.powerMachine, Scope: s, Gone: r.superseded.forget,
		Prepare: r.findOwners, Paused: r.isPaused, Delete: r.withClaim(r.reconcileDelete), Normal: r.withClaim(r.reconcileNormal),
	}.Run(ctx, &r.Base, request)
}

// isPaused leaves a false condition to be written with the rest of the status.
func (r *Reconciler) isPaused(ctx context.Context, s *scope) (bool, error) {
	if annotations.HasPaused(s.powerMachine) || (s.cluster != nil && ptr.Deref(s.cluster.Spec.Paused, false)) {
		return r.EnsurePaused(ctx, s.cluster, s.powerMachine)
	}
	return false, nil
}

// withClaim finds the claim, runs a phase and reports what has come of it.
func (r *Reconciler) withClaim(phase func(context.Context, *scope) error) func(context.Context, *scope) (time.Duration, error) {
	return func(ctx context.Context, s *scope) (time.Duration, error) {
		if s.old = r.superseded.of(s.powerMachine); slices.Contains(s.old.powerMachine, s.powerMachine.ResourceVersion) {
			reconciler.LogDecision(ctx, "skip", "the cache lacks the last write")
			return 0, nil
		}
		s.old.powerMachine = []string{s.powerMachine.ResourceVersion}
		defer func() { r.superseded.note(s.powerMachine, s.old) }()
		if err := r.findClaim(ctx, s); err != nil {
			return 0, err
		}
		err := phase(ctx, s)
		s.old.powerMachine = append(s.old.powerMachine, s.powerMachine.ResourceVersion)
		switch {
		case objects.LostRace(err):
			return 0, err
		case err != nil:
			s.notReady(clusterv1.InternalErrorReason, reconciler.Retrying(err))
		case objects.Deleting(s.powerMachine) && len(s.powerMachine.Finalizers) == 0:
			return 0, nil
		}
		err = errors.Join(err, r.report(ctx, s))
		return s.requeueAfter, err
	}
}

func (s *scope) notReady(reason, message string) { s.reason, s.message = reason, message }

func (s *scope) requeueIn(wait time.Duration) {
	s.requeueAfter = min(cmp.Or(s.requeueAfter, wait), wait)
}

func (r *Reconciler) findOwners(ctx context.Context, s *scope) (err error) {
	namespace, clusterName := s.powerMachine.Namespace, s.powerMachine.Labels[clusterv1.ClusterNameLabel]
	if s.machine, err = util.GetOwnerMachine(ctx, r.Client, s.powerMachine.ObjectMeta); client.IgnoreNotFound(err) != nil {
		return err
	}
	if s.machine != nil {
		clusterName = s.machine.Spec.ClusterName
	}
	s.cluster, err = objects.Find[clusterv1.Cluster](ctx, r.Client, namespace, clusterName, client.UnsafeDisableDeepCopy)
	return err
}

func (r *Reconciler) reconcileNormal(ctx context.Context, s *scope) error {
	switch {
	case s.machine == nil:
		s.notReady(infrav1.WaitingForOwnerReason, "Waiting for Cluster API to make a Machine the owner. Check that a Machine refers to this PowerMachine.")
		return nil
	case s.claimed != nil:
		return r.publish(ctx, s)
	case objects.Deleting(s.machine):
		s.notReady(clusterv1.DeletingReason, "The Machine is being deleted.")
		return r.dropHook(ctx, s)
	case s.cluster == nil || objects.Deleting(s.cluster) || !ptr.Deref(s.cluster.Status.Initialization.InfrastructureProvisioned, false):
		s.notReady(infrav1.WaitingForClusterReason, fmt.Sprintf("Waiting for the infrastructure of Cluster %s. Look at its conditions.", s.machine.Spec.ClusterName))
		return nil
	}
	return r.claim(ctx, s)
}

// reconcileDelete waits until the host sleeps, or is known not to.
func (r *Reconciler) reconcileDelete(ctx context.Context, s *scope) error {
	// A Machine cannot live on without its infrastructure.
	if s.machine != nil && !objects.Deleting(s.machine) {
		err := r.Client.Delete(ctx, s.machine, client.Preconditions{UID: &s.machine.UID})
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting Machine %s: %w", s.machine.Name, err)
		}
	}
	if s.claimed != nil && s.claimed.Record.Spec.Claim.Stage != infrav1.ClaimReturned {
		doing := "is being put to sleep"
		if s.claimed.HandOver() != nil {
			doing = "is being handed over"
		}
		s.notReady(clusterv1.DeletingReason, s.progress(r.Clock.Now(), doing))
		return nil
	}
	s.notReady(clusterv1.DeletingReason, "")
	if err := r.dropHook(ctx, s); err != nil {
		return err
	}
	reconciler.LogDecision(ctx, "remove the finalizer", "it holds no host")
	return r.RemoveFinalizer(ctx, s.powerMachine)
}
