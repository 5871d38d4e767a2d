package powerhost

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/workqueue"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/enqueue"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/index"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// SetupWithManager adds the reconciler to mgr.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) (err error) {
	r.lockouts = power.NewLockouts(r.Clock)
	if r.management, err = kubernetes.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient()); err != nil {
		return err
	}
	via := handler.EnqueueRequestsFromMapFunc
	return ctrl.NewControllerManagedBy(mgr).
		WithOptions(r.Controller).
		For(&infrav1.PowerHost{}, builder.WithPredicates(enqueue.IgnoreStatus)).
		Watches(&infrav1.PowerHostRecord{}, &handler.EnqueueRequestForObject{},
			builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool { return !r.trackers.isEcho(e) }})).
		Watches(&infrav1.PowerHost{}, via(r.twins), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&clusterv1.Machine{}, via(r.hostsBy(&infrav1.PowerHostRecordList{}, index.RecordsByMachine)),
			builder.WithPredicates(predicate.Or(enqueue.IgnoreStatus, predicate.NewPredicateFuncs(isRemediated)))).
		Watches(&infrav1.PowerMachine{}, via(r.hostsBy(&infrav1.PowerHostRecordList{}, index.RecordsByPowerMachine)), builder.WithPredicates(enqueue.IgnoreStatus)).
		Watches(&clusterv1.MachineDeployment{}, via(r.departingHosts), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&clusterv1.MachineSet{}, via(r.departingHosts), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&infrav1.PowerLimit{}, via(r.hostsOfLimit), builder.WithPredicates(enqueue.IgnoreStatus)).
		WatchesRawSource(r.Secrets.Source(via(r.hostsBy(&infrav1.PowerHostList{}, index.HostsBySecret)))).
		Watches(&clusterv1.Cluster{}, via(r.hostsOfCluster), builder.WithPredicates(enqueue.IgnoreStatus)).
		Watches(&controlplanev1.AdoptedControlPlane{}, enqueue.SameNamespace(r.Client, &infrav1.PowerHostList{}), builder.WithPredicates(enqueue.IgnoreStatus)).
		Watches(&corev1.Namespace{}, enqueue.InsideNamespace(r.Client, &infrav1.PowerHostList{}), builder.WithPredicates(predicate.NewPredicateFuncs(objects.Deleting))).
		WatchesRawSource(r.Workloads.Changes("powerhost", r.hostsOfCluster)).
		WatchesRawSource(source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
			r.trackers.start(ctx, queue)
			return nil
		})).
		Complete(r)
}

// isRemediated reports whether a health check has given up a Machine.
func isRemediated(object client.Object) bool {
	machine, ok := object.(*clusterv1.Machine)
	return ok && conditions.IsFalse(machine, clusterv1.MachineOwnerRemediatedCondition)
}

// hostsBy maps an object to the hosts that an index has under its name. A
// record has the name of its host, so list may be of either kind.
func (r *Reconciler) hostsBy(list client.ObjectList, field string) handler.MapFunc {
	return func(ctx context.Context, object client.Object) []ctrl.Request {
		empty, _ := list.DeepCopyObject().(client.ObjectList)
		return enqueue.Requests(ctx, r.Client, empty, index.In(object.GetNamespace(), field, object.GetName()))
	}
}

// hostsOfCluster maps a Cluster to its members, and to every host that it may have joined.
func (r *Reconciler) hostsOfCluster(ctx context.Context, cluster client.Object) []ctrl.Request {
	return r.hostsOfClusterNamed(ctx, cluster.GetNamespace(), cluster.GetName())
}

func (r *Reconciler) hostsOfClusterNamed(ctx context.Context, namespace, name string) []ctrl.Request {
	return append(enqueue.Requests(ctx, r.Client, &infrav1.PowerHostList{}, index.In(namespace, index.HostsByCluster, name)),
		enqueue.Requests(ctx, r.Client, &infrav1.PowerHostList{}, index.In(namespace, index.HostsByCluster, ""))...)
}

// hostsOfNode returns the hosts that a Node may belong to.
func (r *Reconciler) hostsOfNode(ctx context.Context, cluster client.ObjectKey, node string) []ctrl.Request {
	var requests []ctrl.Request
	for _, name := range []string{cluster.Name, ""} {
		requests = append(requests, enqueue.Requests(ctx, r.Client, &infrav1.PowerHostList{},
			client.MatchingFields{index.HostsByIdentity: fleet.NodeKey(cluster.Namespace, name, node)})...)
	}
	return requests
}
