package reconciler

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/annotate"
)

// Change writes what edit does to an object's metadata or spec, if anything, under an optimistic lock.
func (b Base) Change(ctx context.Context, object client.Object, edit func()) error {
	before, _ := object.DeepCopyObject().(client.Object)
	edit()
	if objects.Equal(before, object) {
		return nil
	}
	return b.Client.Patch(ctx, object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

// Annotate sets the annotations of a Machine, and removes those that are nil. It takes no
// lock: Cluster API writes a Machine many times while it comes and goes.
func (b Base) Annotate(ctx context.Context, machine *clusterv1.Machine, changes annotate.Changes) error {
	if !changes.Alter(machine) {
		return nil
	}
	return client.IgnoreNotFound(changes.Write(ctx, b.Client, machine.DeepCopy(), ""))
}

// AddFinalizer puts the provider's finalizer on object, unless it is being deleted.
func (b Base) AddFinalizer(ctx context.Context, object client.Object) error {
	if objects.Deleting(object) || controllerutil.ContainsFinalizer(object, infrav1.Finalizer) {
		return nil
	}
	return b.Change(ctx, object, func() { controllerutil.AddFinalizer(object, infrav1.Finalizer) })
}

// RemoveFinalizer takes the provider's finalizer off object.
func (b Base) RemoveFinalizer(ctx context.Context, object client.Object) error {
	return client.IgnoreNotFound(b.Change(ctx, object, func() { controllerutil.RemoveFinalizer(object, infrav1.Finalizer) }))
}

// BelongTo labels an object with its Cluster and makes that an owner, which has clusterctl move carry it along.
func BelongTo(object *metav1.ObjectMeta, cluster *clusterv1.Cluster) {
	metav1.SetMetaDataLabel(object, clusterv1.ClusterNameLabel, cluster.Name)
	object.OwnerReferences = util.EnsureOwnerRef(object.OwnerReferences, metav1.OwnerReference{
		APIVersion: clusterv1.GroupVersion.String(), Kind: clusterv1.ClusterKind, Name: cluster.Name, UID: cluster.UID,
	})
}
