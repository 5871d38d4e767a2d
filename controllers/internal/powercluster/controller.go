// Package powercluster reconciles PowerClusters.
package powercluster

import (
	"context"
	"time"

	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/clusterpart"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/enqueue"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/reconciler"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
)

// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=powerclusters,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=powerclusters/status,verbs=patch

// domainsGoodFor is how often the failure domains are collected if nothing happens.
const domainsGoodFor = 5 * time.Minute

// Reconciler reconciles PowerClusters.
type Reconciler struct{ reconciler.Base }

// SetupWithManager adds the reconciler to mgr.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	sameNamespace := enqueue.SameNamespace(r.Client, &infrav1.PowerClusterList{})
	ofCluster := handler.EnqueueRequestsFromMapFunc(clusterpart.Of("PowerCluster", func(spec *clusterv1.ClusterSpec) clusterv1.ContractVersionedObjectReference {
		return spec.InfrastructureRef
	}))
	return ctrl.NewControllerManagedBy(mgr).
		WithOptions(r.Controller).
		For(&infrav1.PowerCluster{}).
		Watches(&clusterv1.Cluster{}, ofCluster, builder.WithPredicates(enqueue.IgnoreStatus)).
		// Its status changes with each Machine, and also when its control plane does.
		Watches(&clusterv1.Cluster{}, r.Debouncer.Debounce(ofCluster)).
		Watches(&infrav1.PowerHost{}, r.Debouncer.Debounce(sameNamespace), builder.WithPredicates(predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{}))).
		Watches(&infrav1.PowerHostRecord{}, r.Debouncer.Debounce(sameNamespace), builder.WithPredicates(predicate.Funcs{UpdateFunc: changesCluster})).
		Watches(&infrav1.PowerMachineTemplate{}, sameNamespace).
		Watches(&controlplanev1.AdoptedControlPlane{}, sameNamespace).
		Complete(r)
}

// changesCluster reports whether a record's host has joined a Cluster, or become free for any.
func changesCluster(e event.UpdateEvent) bool {
	clusterOf := func(object client.Object) string {
		record, _ := object.(*infrav1.PowerHostRecord)
		return fleet.Host{PowerHost: &infrav1.PowerHost{}, Record: record}.ClusterName()
	}
	return clusterOf(e.ObjectOld) != clusterOf(e.ObjectNew)
}

// Reconcile reports a PowerCluster provisioned, with the failure domains of its hosts.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	powerCluster := &infrav1.PowerCluster{}
	return clusterpart.Part{
		Object: powerCluster, Condition: clusterv1.ReadyCondition, MayBeExternal: true,
		Reconcile: func(ctx context.Context, cluster *clusterv1.Cluster) (time.Duration, error) {
			// Nothing announces a change to another provider's control plane.
			return domainsGoodFor, r.reconcileNormal(ctx, powerCluster, cluster)
		},
	}.Run(ctx, &r.Base, request)
}

func (r *Reconciler) reconcileNormal(ctx context.Context, powerCluster *infrav1.PowerCluster, cluster *clusterv1.Cluster) (err error) {
	if cluster == nil {
		return reconciler.Because(infrav1.WaitingForOwnerReason,
			"Waiting for Cluster API to make a Cluster the owner. Check that a Cluster has this PowerCluster as its infrastructureRef.")
	}
	if powerCluster.Status.FailureDomains, err = r.failureDomains(ctx, cluster); err != nil {
		return err
	}

	// Cluster API connects as soon as the infrastructure is provisioned, and if it
	// finds no kubeconfig it does not try again for half a minute.
	ref := cluster.Spec.ControlPlaneRef
	if ref.Kind == controlplanev1.AdoptedControlPlaneKind && powerCluster.Status.Initialization.Provisioned == nil {
		controlPlane, err := objects.Find[controlplanev1.AdoptedControlPlane](ctx, r.Client, cluster.Namespace, ref.Name)
		if err != nil {
			return err
		}
		// That annotation is written after the kubeconfig.
		if controlPlane == nil || controlPlane.Annotations[controlplanev1.ClusterUIDAnnotation] == "" {
			return reconciler.Because(infrav1.WaitingForKubeconfigReason,
				"Waiting for AdoptedControlPlane %s to reach the cluster. Look at its Available condition.", ref.Name)
		}
	}

	powerCluster.Status.Initialization.Provisioned = ptr.To(true)
	return nil
}
