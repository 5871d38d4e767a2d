package kit

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/cluster-api/util/patch"
	"sigs.k8s.io/cluster-api/util/paused"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
)

// teardownPoll is how often a deleted part of a Cluster looks at the hosts it waits for.
const teardownPoll = time.Second

// Part is a part of a Cluster that leads to its Nodes: its infrastructure or
// its control plane. The two are reconciled alike.
type Part struct {
	Object paused.ConditionSetter
	// Condition is the type of the condition that says whether the part works.
	Condition string
	// EndsHosts says whether deleting the part alone has the hosts let go of.
	EndsHosts bool
	// Reconcile changes Object, which is then patched, and its error sets Condition.
	// The Cluster is nil until it owns the part.
	Reconcile func(ctx context.Context, cluster *clusterv1.Cluster) (again time.Duration, err error)
}

// ReconcilePart runs part.Reconcile, unless the part is paused or being deleted.
func (b Base) ReconcilePart(ctx context.Context, part Part) (ctrl.Result, error) {
	object := part.Object
	cluster, err := util.GetOwnerCluster(ctx, b.Client, metav1.ObjectMeta{Namespace: object.GetNamespace(), OwnerReferences: object.GetOwnerReferences()})
	if client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, err
	}
	if err := b.AddFinalizer(ctx, object); err != nil {
		return Result(0, err)
	}
	if isPaused, requeue, err := paused.EnsurePausedCondition(ctx, b.Client, cluster, object); err != nil || isPaused || requeue {
		return Result(0, IgnoreGone(err))
	}
	helper, err := patch.NewHelper(object, b.Client)
	if err != nil {
		return ctrl.Result{}, err
	}

	var again time.Duration
	if Deleting(object) {
		if cluster != nil && !part.EndsHosts && !Deleting(cluster) {
			cluster = nil
		}
		waitingFor, err := b.awaitHosts(ctx, object, cluster)
		if waitingFor == "" {
			return Result(0, err)
		}
		SetCondition(object, part.Condition, false, clusterv1.DeletingReason, waitingFor)
		again = teardownPoll
	} else {
		again, err = part.Reconcile(ctx, cluster)
		err = b.Conclude(ctx, object, part.Condition, err)
	}
	patchErr := helper.Patch(ctx, object, patch.WithOwnedConditions{Conditions: []string{part.Condition, clusterv1.PausedCondition}})
	return Result(again, errors.Join(err, IgnoreGone(patchErr)))
}

// PartOf maps a Cluster to the part that ref picks, if that is of this kind.
func PartOf(kind string, ref func(*clusterv1.ClusterSpec) clusterv1.ContractVersionedObjectReference) handler.MapFunc {
	return func(_ context.Context, object client.Object) []ctrl.Request {
		cluster, ok := object.(*clusterv1.Cluster)
		if !ok || ref(&cluster.Spec).Kind != kind {
			return nil
		}
		return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: cluster.Namespace, Name: ref(&cluster.Spec).Name}}}
	}
}
