// Package kit holds what all reconcilers are built from.
package kit

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/cluster-api/util/labels"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=clusters,verbs=get;list;watch

const (
	// maxNote is the longest text that the API server takes in an Event.
	maxNote = 1024
	// conflictRetry is how soon to try again after losing a race.
	conflictRetry = 50 * time.Millisecond
)

// Base is what every reconciler needs.
type Base struct {
	*Gatherer
	// Client reads from the cache, and Live from the API server.
	Client      client.Client
	Live        client.Reader
	Secrets     *Secrets
	Recorder    events.EventRecorder
	Clock       clock.PassiveClock
	WatchFilter string
	Controller  controller.Options
}

// ControllerOptions cap the back-off after errors: no failure is final.
func (b Base) ControllerOptions() controller.Options {
	options := b.Controller
	options.RateLimiter = workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](50*time.Millisecond, 15*time.Second)
	return options
}

// Mine reports whether object passes the watch filter.
func (b Base) Mine(object client.Object) bool {
	return b.WatchFilter == "" || labels.HasWatchLabel(object, b.WatchFilter)
}

// Notice records and logs something that happened as it should.
func (b Base) Notice(ctx context.Context, object client.Object, reason, note string) {
	b.event(ctx, object, corev1.EventTypeNormal, reason, note)
}

// Warn records and logs something that needs a person's attention.
func (b Base) Warn(ctx context.Context, object client.Object, reason, note string) {
	b.event(ctx, object, corev1.EventTypeWarning, reason, note)
}

func (b Base) event(ctx context.Context, object client.Object, kind, reason, note string) {
	ctrl.LoggerFrom(ctx).Info(note, "reason", reason)
	// The API server would refuse it.
	if namespace, _ := Find[corev1.Namespace](ctx, b.Client, "", object.GetNamespace()); namespace != nil && Deleting(namespace) {
		return
	}
	if len(note) > maxNote {
		note = strings.ToValidUTF8(note[:maxNote-3], "") + "..."
	}
	b.Recorder.Eventf(object, nil, kind, reason, reason, "%s", note)
}

// RemoveFinalizer takes the provider's finalizer off object.
func (b Base) RemoveFinalizer(ctx context.Context, object client.Object) error {
	return client.IgnoreNotFound(b.Change(ctx, object, func() { controllerutil.RemoveFinalizer(object, infrav1.Finalizer) }))
}

// AddFinalizer puts the provider's finalizer on object, unless it is being deleted.
func (b Base) AddFinalizer(ctx context.Context, object client.Object) error {
	if Deleting(object) || controllerutil.ContainsFinalizer(object, infrav1.Finalizer) {
		return nil
	}
	return b.Change(ctx, object, func() { controllerutil.AddFinalizer(object, infrav1.Finalizer) })
}

// Deleting reports whether object is being deleted.
func Deleting(object client.Object) bool { return !object.GetDeletionTimestamp().IsZero() }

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

// LostRace reports whether err only says that a cache was behind.
func LostRace(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }

// Result returns what a reconcile that ended with err asks for. A lost race is
// no error: it is how optimistic locks work.
func Result(again time.Duration, err error) (ctrl.Result, error) {
	switch {
	case LostRace(err):
		return ctrl.Result{RequeueAfter: conflictRetry}, nil
	case err != nil:
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: again}, nil
}

// SetCondition sets a condition that is true or false, and reports whether that or its reason is news.
func SetCondition(object conditions.Setter, conditionType string, holds bool, reason, message string) bool {
	condition := metav1.Condition{Type: conditionType, Status: metav1.ConditionFalse, Reason: reason, Message: message}
	if holds {
		condition.Status = metav1.ConditionTrue
	}
	before := conditions.Get(object, conditionType)
	news := before == nil || before.Status != condition.Status || before.Reason != reason
	conditions.Set(object, condition)
	return news
}

// IgnoreGone drops the errors of patching an object that has just gone, which
// Cluster API's helpers return in an aggregate.
func IgnoreGone(err error) error { return kerrors.FilterOut(err, apierrors.IsNotFound) }

// Change writes what edit does to an object's metadata or spec, if anything, under an optimistic lock.
func (b Base) Change(ctx context.Context, object client.Object, edit func()) error {
	before, _ := object.DeepCopyObject().(client.Object)
	edit()
	if equality.Semantic.DeepEqual(before, object) {
		return nil
	}
	return b.Client.Patch(ctx, object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

// Retrying is the message of a condition whose cause is an unexpected error.
func Retrying(err error) string { return fmt.Sprintf("Trying again after an error in %.2000v", err) }
