// Package powermachinetemplate reconciles PowerMachineTemplates: it publishes
// what their hosts offer, so that the autoscaler can scale from zero.
package powermachinetemplate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/enqueue"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/reconciler"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/pool"
)

// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=powermachinetemplates,verbs=get;list;watch
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=powermachinetemplates/status,verbs=patch

// differencesNamed is how many differences a message names.
const differencesNamed = 5

// Reconciler reconciles PowerMachineTemplates.
type Reconciler struct{ reconciler.Base }

// SetupWithManager adds the reconciler to mgr.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	sameNamespace := r.Debouncer.Debounce(enqueue.SameNamespace(r.Client, &infrav1.PowerMachineTemplateList{}))
	return ctrl.NewControllerManagedBy(mgr).
		WithOptions(r.Controller).
		For(&infrav1.PowerMachineTemplate{}).
		Watches(&infrav1.PowerHost{}, sameNamespace, builder.WithPredicates(enqueue.IgnoreStatus)).
		Watches(&infrav1.PowerHostRecord{}, sameNamespace, builder.WithPredicates(predicate.Funcs{UpdateFunc: changesOffer})).
		Complete(r)
}

// changesOffer drops the many changes of a record that bear neither on whether its host counts, nor on its size.
func changesOffer(e event.UpdateEvent) bool {
	before, _ := e.ObjectOld.(*infrav1.PowerHostRecord)
	after, _ := e.ObjectNew.(*infrav1.PowerHostRecord)
	return !pool.SameOffer(before, after)
}

// Reconcile publishes the smallest of a template's hosts.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	template := &infrav1.PowerMachineTemplate{}
	return reconciler.Phases[*infrav1.PowerMachineTemplate]{Object: template, Scope: template, Paused: isPaused, Normal: r.reconcileNormal}.Run(ctx, &r.Base, request)
}

func isPaused(ctx context.Context, template *infrav1.PowerMachineTemplate) (bool, error) {
	if !annotations.HasPaused(template) {
		return false, nil
	}
	reconciler.LogDecision(ctx, "skip", clusterv1.PausedReason)
	return true, nil
}

func (r *Reconciler) reconcileNormal(ctx context.Context, template *infrav1.PowerMachineTemplate) (requeueAfter time.Duration, err error) {
	hosts, err := r.Hosts(ctx, template.Namespace)
	if err != nil {
		return 0, err
	}
	selector, selectorErr := fleet.Selector(template.Spec.Template.Spec)
	need, now := fleet.Need{ClusterName: clusterOf(template), Selector: selector}, r.Clock.Now()
	shape := pool.Shape(slices.DeleteFunc(hosts, func(host fleet.Host) bool {
		return selectorErr != nil || !need.Selects(host) || !pool.Serves(host, now)
	}))

	before := template.DeepCopy()
	template.Status.Capacity, template.Status.NodeInfo = shape.Capacity, shape.NodeInfo
	switch {
	case selectorErr != nil:
		reconciler.SetCondition(template, infrav1.CapacityKnownCondition, false, infrav1.InvalidHostSelectorReason, fmt.Sprintf("The %v.", selectorErr))
	case len(shape.Capacity) == 0:
		reconciler.SetCondition(template, infrav1.CapacityKnownCondition, false, infrav1.CapacityUnknownReason,
			"The Node of no selected host has been seen, so the autoscaler cannot scale the pool from zero. Scale it to one once, or set spec.allocatable on a host.")
	default:
		reconciler.SetCondition(template, infrav1.CapacityKnownCondition, true, infrav1.CapacityKnownReason, "")
	}
	var warning string
	if len(shape.Differences) == 0 {
		reconciler.SetCondition(template, infrav1.HostsAlikeCondition, true, infrav1.HostsAlikeReason, "")
	} else {
		message := fmt.Sprintf("The hosts differ widely: %s. The autoscaler plans with the smallest, and cannot choose which one wakes. If it scales this pool, split the pool.",
			strings.Join(shape.Differences[:min(len(shape.Differences), differencesNamed)], "; "))
		if reconciler.SetCondition(template, infrav1.HostsAlikeCondition, false, infrav1.HostsDifferReason, message) {
			warning = message
		}
	}

	reconciler.LogDecision(ctx, "publish the capacity", conditions.GetReason(template, infrav1.CapacityKnownCondition), "capacity", shape.Capacity, "differences", shape.Differences)
	if objects.Equal(before.Status, template.Status) {
		return 0, nil
	}
	err = r.Client.Status().Patch(ctx, template, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	if err == nil && warning != "" {
		r.Warn(ctx, template, infrav1.HostsDifferReason, warning)
	}
	return 0, client.IgnoreNotFound(err)
}

// clusterOf returns the Cluster that uses a template, or nothing if it is not just one.
func clusterOf(template *infrav1.PowerMachineTemplate) string {
	owners := slices.DeleteFunc(slices.Clone(template.OwnerReferences), func(owner metav1.OwnerReference) bool { return owner.Kind != clusterv1.ClusterKind })
	if len(owners) != 1 {
		return ""
	}
	return owners[0].Name
}
