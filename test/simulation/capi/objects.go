package capi

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

func deleting(object client.Object) bool { return object.GetDeletionTimestamp() != nil }

// find returns nil if there is no such object.
func (m *Model) find(namespace string, ref clusterv1.ContractVersionedObjectReference) client.Object {
	if kind := kube.KindNamed(ref.GroupKind()); kind != nil {
		return m.store.Find(kind, namespace, ref.Name)
	}
	return nil
}

// remove deletes an object that exists and is not being deleted yet.
func (m *Model) remove(object client.Object) {
	if !deleting(object) {
		_ = m.store.Delete(author, object)
	}
}

func (m *Model) release(object client.Object, finalizer string) {
	kube.Edit(m.store, author, object, func(object client.Object) { controllerutil.RemoveFinalizer(object, finalizer) })
}

func controllerRef(owner client.Object, kind string) metav1.OwnerReference {
	return *metav1.NewControllerRef(owner, clusterv1.GroupVersion.WithKind(kind))
}

// adopt makes owner the controller of a provider's object, in place of a MachineSet.
func (m *Model) adopt(object, owner client.Object, kind string) {
	if metav1.IsControlledBy(object, owner) {
		return
	}
	kube.Edit(m.store, author, object, func(object client.Object) {
		others := slices.DeleteFunc(object.GetOwnerReferences(), func(other metav1.OwnerReference) bool {
			return other.Kind == "MachineSet" || other.Kind == kind || ptr.Deref(other.Controller, false)
		})
		object.SetOwnerReferences(append(others, controllerRef(owner, kind)))
		object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{clusterv1.ClusterNameLabel: clusterName(owner)}))
	})
}

// enrol gives one of Cluster API's own objects its finalizer, if any, its Cluster's label and an owner.
func enrol(object client.Object, cluster *clusterv1.Cluster, finalizer string) {
	if finalizer != "" && !deleting(object) {
		controllerutil.AddFinalizer(object, finalizer)
	}
	if object.GetLabels()[clusterv1.ClusterNameLabel] != cluster.Name {
		object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{clusterv1.ClusterNameLabel: cluster.Name}))
	}
	if len(object.GetOwnerReferences()) == 0 {
		object.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: clusterv1.GroupVersion.String(), Kind: clusterv1.ClusterKind, Name: cluster.Name, UID: cluster.UID}})
	}
}

func controlledBy[T any, P interface {
	*T
	client.Object
}](m *Model, owner client.Object) []*T {
	return slices.DeleteFunc(kube.List[T](m.store, owner.GetNamespace()), func(object *T) bool { return !metav1.IsControlledBy(P(object), owner) })
}

func setCondition(all *[]metav1.Condition, conditionType string, holds bool, reason, message string) {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(all, metav1.Condition{Type: conditionType, Status: status, Reason: reason, Message: message})
}

func seconds(n *int32) time.Duration { return time.Duration(ptr.Deref(n, 0)) * time.Second }

func count[T any](all []T, counts func(T) bool) (n int32) {
	for _, item := range all {
		if counts(item) {
			n++
		}
	}
	return n
}
