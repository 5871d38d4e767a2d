// Package clusterpart reconciles what a Cluster's infrastructure and its control plane have in common.
package clusterpart

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/cluster-api/util/patch"
	"sigs.k8s.io/cluster-api/util/paused"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/reconciler"
)

// Part is a part of a Cluster that leads to its Nodes.
type Part struct {
	// Object is empty, and receives the object of the request.
	Object paused.ConditionSetter
	// Condition is the type of the condition that says whether the part works.
	Condition string
	// EndsHosts says whether deleting the part alone has the hosts let go of.
	EndsHosts bool
	// MayBeExternal says whether Cluster API's managed-by annotation leaves the part to another controller.
	MayBeExternal bool
	// Reconcile changes Object, which is then patched, and its error sets Condition.
	// The Cluster is nil until it owns the part.
	Reconcile func(ctx context.Context, cluster *clusterv1.Cluster) (requeueAfter time.Duration, err error)
}

type scope struct {
	*reconciler.Base
	Part
	cluster *clusterv1.Cluster
}

// Run reconciles the part of a request.
func (p Part) Run(ctx context.Context, base *reconciler.Base, request ctrl.Request) (ctrl.Result, error) {
	return reconciler.Phases[*scope]{
		Object: p.Object, Scope: &scope{Base: base, Part: p},
		Prepare: findCluster, Paused: isPaused, Delete: reconcileDelete, Normal: reconcileNormal,
	}.Run(ctx, base, request)
}

func findCluster(ctx context.Context, s *scope) (err error) {
	s.cluster, err = util.GetOwnerCluster(ctx, s.Client, metav1.ObjectMeta{Namespace: s.Object.GetNamespace(), OwnerReferences: s.Object.GetOwnerReferences()})
	return client.IgnoreNotFound(err)
}

func isPaused(ctx context.Context, s *scope) (bool, error) {
	if s.MayBeExternal && annotations.IsExternallyManaged(s.Object) {
		reconciler.LogDecision(ctx, "skip", "it is externally managed")
		return true, nil
	}
	// Cluster API has even a paused object get its finalizer.
	if err := s.AddFinalizer(ctx, s.Object); err != nil {
		return false, err
	}
	return s.EnsurePaused(ctx, s.cluster, s.Object)
}

func reconcileNormal(ctx context.Context, s *scope) (requeueAfter time.Duration, err error) {
	var announce func()
	patchErr := s.patch(ctx, func() {
		requeueAfter, err = s.Reconcile(ctx, s.cluster)
		announce, err = s.Conclude(ctx, s.Object, s.Condition, err)
	})
	if patchErr == nil {
		announce()
	}
	return requeueAfter, errors.Join(err, patchErr)
}

// patch writes what edit does to the part.
func (s *scope) patch(ctx context.Context, edit func()) error {
	helper, err := patch.NewHelper(s.Object, s.Client)
	if err != nil {
		return err
	}
	edit()
	return objects.IgnoreGone(helper.Patch(ctx, s.Object, patch.WithOwnedConditions{Conditions: []string{s.Condition, clusterv1.PausedCondition}}))
}

// Of maps a Cluster to the part that ref picks, if that is of this kind.
func Of(kind string, ref func(*clusterv1.ClusterSpec) clusterv1.ContractVersionedObjectReference) handler.MapFunc {
	return func(_ context.Context, object client.Object) []ctrl.Request {
		cluster, ok := object.(*clusterv1.Cluster)
		if !ok || ref(&cluster.Spec).Kind != kind {
			return nil
		}
		return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: cluster.Namespace, Name: ref(&cluster.Spec).Name}}}
	}
}
