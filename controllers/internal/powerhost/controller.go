// Package powerhost reconciles PowerHosts. It alone touches hardware and Nodes,
// and it alone ends a claim. What to do is decided by the package host.
package powerhost

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"k8s.io/client-go/kubernetes"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/clusterlock"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/reconciler"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/host"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/metrics"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/node"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/hetzner"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/methods"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/workload"
)

// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=powerhosts,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=powerhosts/status,verbs=patch
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=powerhostrecords,verbs=get;list;watch;create;update;patch;delete
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machines,verbs=get;list;watch;patch;delete
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machinedeployments;machinesets,verbs=list;watch
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machinedrainrules,verbs=list
// +kubebuilder:rbac:groups=controlplane.cluster.x-k8s.io,resources=*,verbs=get
// +kubebuilder:rbac:groups="",resources=namespaces;secrets,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=podtemplates,verbs=get
// +kubebuilder:rbac:groups="",resources=pods,verbs=get;list;watch;create;delete
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,verbs=get,resourceNames=powermachines.infrastructure.cluster.x-k8s.io;machines.cluster.x-k8s.io

// Reconciler reconciles PowerHosts.
type Reconciler struct {
	reconciler.Base
	Workloads *workload.Clusters
	Self      Self
	// AgentImage is the image of the pods that run on Nodes.
	AgentImage string
	Drivers    methods.Drivers
	Metrics    *metrics.Collector

	trackers trackers
	// specChanges counts the events that may have given a host a twin.
	specChanges atomic.Int64
	maintenance fleet.MaintenanceSlots
	turns       fleet.WakeTurns
	// turnLocks has the hosts of a cluster decide one by one where no two may count on the same thing: a relay, a vacancy or a substitute.
	turnLocks, rangeLocks clusterlock.Locks
	// roomLocks has those of a namespace wake one by one under a ceiling.
	roomLocks  clusterlock.Locks
	management kubernetes.Interface
	lockouts   *power.Lockouts
	robot      hetzner.Accounts
}

// Reconcile observes a host, decides on one step, takes it and reports.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	// A host that is paused or being deleted is still observed, so both are left to the decision.
	object := &infrav1.PowerHost{}
	return reconciler.Phases[*infrav1.PowerHost]{
		Object: object, Scope: object, Gone: r.forget, Filtered: r.trackers.forget, Normal: r.reconcile,
	}.Run(ctx, &r.Base, request)
}

func (r *Reconciler) forget(ctx context.Context, key client.ObjectKey) error {
	r.trackers.forget(key)
	r.maintenance.Free(key)
	r.turns.Leave(key)
	return r.releaseOrphanedRecord(ctx, key)
}

func (r *Reconciler) reconcile(ctx context.Context, object *infrav1.PowerHost) (again time.Duration, err error) {
	t, began := r.trackers.of(object), r.Clock.Now()
	object = t.written.latestHost(object)
	// What has queued the host may forbid its wake, and the decision may hang or fail.
	t.monitor.SuspendWake()
	if err := r.removeEndedOverride(ctx, object); err != nil {
		return 0, err
	}
	v, step, err := r.decide(ctx, object, t, false)
	if err == nil && (v.contested || (v.relays && headsForSleep(v, &step))) {
		var unlock func()
		if unlock, err = r.turnLocks.Lock(ctx, client.ObjectKeyFromObject(v.cluster)); err == nil {
			defer unlock()
			v, step, err = r.decide(ctx, object, t, true)
		}
	}
	if err != nil && !errors.Is(err, errAgain) {
		// Nothing says any more that the host is still to sleep.
		t.monitor.AbortSleep()
	}
	switch {
	case errors.Is(err, workload.ErrReconnecting), errors.Is(err, errReplaced):
		return workload.RecheckInterval, nil
	case errors.Is(err, errAgain):
		return echoTimeout, nil
	case err != nil:
		t.failed(err, began)
		return 0, cmp.Or(r.reportError(ctx, t, object, err), err)
	case t.released && v.record == nil && step.Scope.Kind == host.Ending:
		return 0, r.finalizeForgotten(ctx, object)
	}

	admitted, unlock, err := r.takeRoom(ctx, v, &step)
	defer unlock()
	if !admitted {
		return roomRetry, err
	}

	err = r.act(ctx, v, &step)
	switch {
	case errors.Is(err, errAgain):
		return echoTimeout, nil
	case errors.Is(err, node.ErrRangePending):
		return rangePoll, r.report(ctx, v, &step)
	case objects.LostRace(err):
		return 0, err
	}
	t.failed(err, began)
	t.released = t.hadRecord && err == nil && released(&step)
	if gone, finalizeErr := r.finalize(ctx, v, &step, err); gone {
		return 0, finalizeErr
	}
	if err := cmp.Or(err, r.report(ctx, v, &step)); err != nil {
		return 0, err
	}
	if step.Steady && t.follower != nil {
		t.follower.Steady()
	}
	return r.requeueAfter(v, &step), nil
}

// headsForSleep reports whether a step begins a drain or sends a request to sleep.
func headsForSleep(v *view, step *host.Step) bool {
	return step.Orders.Sleep != nil || (step.Record.State == infrav1.StateDraining && v.snapshot.Stored.State != infrav1.StateDraining)
}

func (r *Reconciler) requeueAfter(v *view, step *host.Step) time.Duration {
	next := step.RequeueAt
	for _, deadline := range []time.Time{
		v.overrideEnd, v.recordDeadline(), r.TeardownDeadline(v.host), v.reportAt, v.graceEnd, v.recountAt, v.limits.Again(), v.tracker.written.dropTime(v.now),
	} {
		if deadline.After(v.now) && deadline.Before(next) {
			next = deadline
		}
	}
	return max(next.Sub(r.Clock.Now()), time.Millisecond)
}
