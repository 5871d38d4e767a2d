// Package objects reads API objects, and tells apart the errors of writing them.
package objects

import (
	"context"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	kerrors "k8s.io/apimachinery/pkg/util/errors"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// Find returns the object with this name, or nil if there is none.
func Find[T any, P interface {
	*T
	client.Object
}](ctx context.Context, reader client.Reader, namespace, name string, options ...client.GetOption) (*T, error) {
	object := new(T)
	switch err := reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, P(object), options...); {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading %s: %w", name, err)
	}
	return object, nil
}

// Deleting reports whether object is being deleted.
func Deleting(object client.Object) bool { return !object.GetDeletionTimestamp().IsZero() }

// Spared reports whether the provider, and not a person, has excluded a Machine from draining.
func Spared(machine *clusterv1.Machine) bool {
	return machine.Annotations[clusterv1.ExcludeNodeDrainingAnnotation] == infrav1.Ours
}

// LostRace reports whether err only says that a cache was behind.
func LostRace(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }

// IgnoreGone drops the errors of patching an object that has just gone, which
// Cluster API's helpers return in an aggregate.
func IgnoreGone(err error) error { return kerrors.FilterOut(err, apierrors.IsNotFound) }

// Equal reports whether a write of one value over the other would change nothing.
func Equal[T any](a, b T) bool {
	// The first comparison is much quicker, and nearly always enough.
	return reflect.DeepEqual(a, b) || equality.Semantic.DeepEqual(a, b)
}
