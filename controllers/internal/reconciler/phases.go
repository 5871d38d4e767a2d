package reconciler

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/cluster-api/util/paused"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
)

// Phases are what differs between reconcilers, in the order in which they run. Only Normal is required.
type Phases[S any] struct {
	// Object is empty, and receives the object of the request. Scope, which leads to it, is handed from phase to phase.
	Object client.Object
	Scope  S

	// Gone runs for an object that does not exist, and Filtered for one that fails the watch filter.
	Gone     func(context.Context, client.ObjectKey) error
	Filtered func(client.ObjectKey)
	// Prepare finds the objects around it.
	Prepare func(context.Context, S) error
	// Paused ends the reconcile if it returns true.
	Paused func(context.Context, S) (bool, error)
	// Delete runs in place of Normal for an object that is being deleted.
	Delete, Normal func(context.Context, S) (requeueAfter time.Duration, err error)
}

// Run reconciles the object of a request.
func (p Phases[S]) Run(ctx context.Context, b *Base, request ctrl.Request) (ctrl.Result, error) {
	return b.Run(ctx, request, func() (time.Duration, error) { return p.run(ctx, b, request.NamespacedName) })
}

// Run runs a reconcile. A lost race is no error: it is how optimistic locks work.
func (b Base) Run(ctx context.Context, request ctrl.Request, reconcile func() (time.Duration, error)) (ctrl.Result, error) {
	b.began()
	requeueAfter, err := reconcile()
	if objects.LostRace(err) {
		LogDecision(ctx, "retry", "a cache was behind", "conflict", err)
		return ctrl.Result{RequeueAfter: b.conflicts.When(request)}, nil
	}
	b.conflicts.Forget(request)
	if err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: requeueAfter}, nil
}

func (p Phases[S]) run(ctx context.Context, b *Base, key client.ObjectKey) (requeueAfter time.Duration, err error) {
	switch err := b.Client.Get(ctx, key, p.Object); {
	case apierrors.IsNotFound(err) && p.Gone != nil:
		return 0, p.Gone(ctx, key)
	case err != nil:
		return 0, client.IgnoreNotFound(err)
	}
	if !b.Mine(p.Object) {
		LogDecision(ctx, "skip", "it fails the watch filter")
		if p.Filtered != nil {
			p.Filtered(key)
		}
		return 0, nil
	}
	if p.Prepare != nil {
		if err := p.Prepare(ctx, p.Scope); err != nil {
			return 0, err
		}
	}
	if p.Paused != nil {
		if isPaused, err := p.Paused(ctx, p.Scope); isPaused || err != nil {
			return 0, err
		}
	}
	if p.Delete != nil && objects.Deleting(p.Object) {
		return p.Delete(ctx, p.Scope)
	}
	return p.Normal(ctx, p.Scope)
}

// EnsurePaused writes the Paused condition. It returns true if the object is
// paused or has been written, which brings another reconcile. The Cluster may be nil.
func (b Base) EnsurePaused(ctx context.Context, cluster *clusterv1.Cluster, object paused.ConditionSetter) (bool, error) {
	isPaused, written, err := paused.EnsurePausedCondition(ctx, b.Client, cluster, object)
	if isPaused {
		LogDecision(ctx, "skip", clusterv1.PausedReason, "message", conditions.GetMessage(object, clusterv1.PausedCondition))
	}
	return isPaused || written || err != nil, objects.IgnoreGone(err)
}
