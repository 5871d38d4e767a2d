// Package powerlimit reconciles the PowerLimits of a Cluster together. It reads their signals, notes in
// records which hosts a ceiling sheds, and reports. It switches nothing: each host follows its note through the gate.
package powerlimit

import (
	"context"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/enqueue"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/reconciler"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/limit"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/nut"
)

// Where OwnerReferencesPermissionEnforcement is on, only who may delete an object may give it an owner.
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=powerlimits,verbs=patch;delete
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=powerlimits/status,verbs=patch

// Reconciler reconciles PowerLimits. A request has the name of their Cluster, which need not exist.
type Reconciler struct {
	reconciler.Base
	ReadUPS nut.Reader

	sensors sensors
}

// scope is the limits of one Cluster, and all hosts of its namespace.
type scope struct {
	key client.ObjectKey
	now time.Time
	// cluster is nil if there is none.
	cluster *clusterv1.Cluster
	limits  limit.Set
	hosts   []fleet.Host
	// lost says of each limit whose signals cannot be read why that is.
	lost map[string]string
}

func (s *scope) clusterPaused() bool {
	return s.cluster != nil && annotations.IsPaused(s.cluster, s.cluster)
}

func (s *scope) paused(l *limit.Limit) bool { return annotations.HasPaused(l) || s.clusterPaused() }

// SetupWithManager adds the reconciler to mgr.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	via, ignoreStatus := handler.EnqueueRequestsFromMapFunc, builder.WithPredicates(enqueue.IgnoreStatus)
	limited := via(func(ctx context.Context, object client.Object) (requests []ctrl.Request) {
		list := &infrav1.PowerLimitList{}
		if err := r.Client.List(ctx, list, client.InNamespace(object.GetNamespace()), client.UnsafeDisableDeepCopy); err != nil {
			ctrl.LoggerFrom(ctx).Error(err, "Could not find the PowerLimits that an event concerns")
		}
		for i := range list.Items {
			requests = append(requests, clusterOf(ctx, &list.Items[i])...)
		}
		return requests
	})
	return ctrl.NewControllerManagedBy(mgr).Named("powerlimit").WithOptions(r.Controller).
		Watches(&infrav1.PowerLimit{}, via(clusterOf), ignoreStatus).
		Watches(&clusterv1.Cluster{}, limited, ignoreStatus).
		Watches(&infrav1.PowerHost{}, r.Debouncer.Debounce(limited)).
		Watches(&infrav1.PowerHostRecord{}, r.Debouncer.Debounce(limited)).
		WatchesRawSource(r.Secrets.Source(limited)).
		WatchesRawSource(source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
			r.sensors.start(ctx, queue)
			return nil
		})).
		Complete(r)
}

func clusterOf(_ context.Context, object client.Object) []ctrl.Request {
	powerLimit, _ := object.(*infrav1.PowerLimit)
	return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: powerLimit.Namespace, Name: powerLimit.Spec.ClusterName}}}
}

// Reconcile brings the limits of a Cluster up to date.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	return r.Run(ctx, request, func() (time.Duration, error) {
		s := &scope{key: request.NamespacedName, now: r.Clock.Now(), lost: map[string]string{}}
		err := r.reconcile(ctx, s)
		again := s.limits.Again()
		if err != nil || again.IsZero() {
			return 0, err
		}
		return max(again.Sub(r.Clock.Now()), time.Millisecond), nil
	})
}

func (r *Reconciler) reconcile(ctx context.Context, s *scope) error {
	all, err := r.Limits(ctx, r.Client, s.key.Namespace, s.now)
	if err != nil {
		return err
	}
	if s.cluster, err = objects.Find[clusterv1.Cluster](ctx, r.Client, s.key.Namespace, s.key.Name, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	s.limits = all.Of(s.key.Name)
	r.sensors.keep(s.key, slices.DeleteFunc(slices.Clone(s.limits), func(l *limit.Limit) bool { return l.Ended || s.paused(l) }))
	if len(s.limits) == 0 {
		return nil
	}
	// One limit's trouble must not keep another from shedding.
	for i, l := range s.limits {
		object := l.DeepCopy()
		if failure := r.update(ctx, s, l, object); failure != nil {
			err = errors.Join(err, client.IgnoreNotFound(failure))
		} else {
			s.limits[i] = limit.Read(object, s.now)
		}
	}
	var failure error
	if s.hosts, failure = r.Hosts(ctx, s.key.Namespace); failure != nil {
		return failure
	}
	err = errors.Join(err, r.shed(ctx, s))
	for _, l := range s.limits {
		err = errors.Join(err, r.report(ctx, s, l))
	}
	return err
}

// update stores the latest readings.
func (r *Reconciler) update(ctx context.Context, s *scope, l *limit.Limit, object *infrav1.PowerLimit) error {
	if s.paused(l) {
		return nil
	}
	signals, err := r.sense(ctx, s, l).Annotation()
	if err != nil {
		return err
	}
	return r.Change(ctx, object, func() {
		if metav1.SetMetaDataAnnotation(&object.ObjectMeta, infrav1.SignalsAnnotation, signals); signals == "" {
			delete(object.Annotations, infrav1.SignalsAnnotation)
		}
		if s.cluster != nil && !objects.Deleting(s.cluster) {
			reconciler.BelongTo(&object.ObjectMeta, s.cluster)
		}
	})
}
