// Package powerhost reconciles PowerHosts. It alone touches hardware and Nodes,
// and it alone ends a claim.
package powerhost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/kit"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/lifecycle"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/metrics"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/node"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/hetzner"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/methods"
)

// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=powerhosts,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=powerhosts/status,verbs=patch
// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=powerhostrecords,verbs=get;list;watch;create;update;patch;delete
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machines,verbs=get;list;watch;patch;delete
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machinedrainrules,verbs=list
// +kubebuilder:rbac:groups=controlplane.cluster.x-k8s.io,resources=*,verbs=get
// +kubebuilder:rbac:groups="",resources=namespaces;secrets,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=podtemplates,verbs=get
// +kubebuilder:rbac:groups="",resources=pods,verbs=get;list;watch;create;delete
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,verbs=get,resourceNames=powermachines.infrastructure.cluster.x-k8s.io;machines.cluster.x-k8s.io

// unreachablePoll is how often a host is looked at while its cluster does not
// answer: ClusterCache announces a new connection, but not an old one that recovers.
const unreachablePoll = 2 * time.Second

// Reconciler reconciles PowerHosts.
type Reconciler struct {
	kit.Base
	Workloads clustercache.ClusterCache
	Self      Self
	// AgentImage is the image of the pods that run on Nodes.
	AgentImage string
	Drivers    methods.Drivers
	Metrics    *metrics.Collector

	controller     controller.Controller
	trackers       trackers
	identities     identities
	serverVersions serverVersions
	maintenance    fleet.MaintenanceSlots
	turns          fleet.WakeTurns
	relayLocks     kit.Locks
	rangeLocks     kit.Locks
	management     kubernetes.Interface
	lockouts       *power.Lockouts
	robot          hetzner.Accounts
}

// Reconcile observes a host, decides on one step, takes it and reports.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	host, err := kit.Find[infrav1.PowerHost](ctx, r.Client, request.Namespace, request.Name)
	switch {
	case err != nil:
		return ctrl.Result{}, err
	case host == nil:
		r.trackers.forget(request.NamespacedName)
		r.maintenance.Free(request.NamespacedName)
		r.turns.Leave(request.NamespacedName)
		return kit.Result(0, r.releaseOrphanedRecord(ctx, request.NamespacedName))
	case !r.Mine(host):
		return ctrl.Result{}, nil
	}

	if err := r.removeEndedOverride(ctx, host); err != nil {
		return kit.Result(0, err)
	}
	t := r.trackers.of(host, r.Clock)
	t.resume()
	began := r.Clock.Now()
	v, step, err := r.decide(ctx, host, t, false)
	if err == nil && (step.LookLive || v.doubtful) {
		v, step, err = r.decide(ctx, host, t, true)
	}
	if err == nil && step.Sleep != nil && v.relays {
		unlock, lockErr := r.relayLocks.Lock(ctx, client.ObjectKeyFromObject(v.cluster))
		if lockErr != nil {
			return ctrl.Result{}, lockErr
		}
		defer unlock()
		v, step, err = r.decide(ctx, host, t, true)
	}
	if errors.Is(err, errTooEarly) {
		return ctrl.Result{RequeueAfter: unreachablePoll}, nil
	}
	if err != nil {
		t.noteFailure(err, began, r.Clock.Now())
		return kit.Result(0, cmp.Or(r.reportError(ctx, host, err), err))
	}

	actErr := r.act(ctx, v, &step)
	if errors.Is(actErr, node.ErrRangePending) {
		return ctrl.Result{RequeueAfter: rangePoll}, nil
	}
	if kit.LostRace(actErr) {
		return kit.Result(0, actErr)
	}
	t.noteFailure(actErr, began, r.Clock.Now())
	if actErr != nil && step.Node.Action == lifecycle.RestoreNode && step.Record.Claim == nil && outOfPatience(v) {
		r.Warn(ctx, v.host, infrav1.NodeUpdateFailedReason, fmt.Sprintf("Node %s was not put back (%v). %s", v.host.NodeName(), actErr, startsBare))
		return kit.Result(0, r.letGo(ctx, v))
	}
	if err := cmp.Or(actErr, r.report(ctx, v, step)); err != nil {
		return kit.Result(0, err)
	}
	if !step.SteadyUntil.IsZero() {
		t.standby.begin(t.pulse, r.trackers.queueIn(step.SteadyUntil.Sub(r.Clock.Now()), request))
	}
	return kit.Result(r.nextLook(v, step), r.finalize(ctx, v, step))
}

// decide decides on cached objects, or on live ones.
func (r *Reconciler) decide(ctx context.Context, host *infrav1.PowerHost, t *tracker, live bool) (*view, lifecycle.Step, error) {
	v, err := r.observe(ctx, host, t, live)
	if err != nil {
		return nil, lifecycle.Step{}, err
	}
	step, err := r.next(ctx, v)
	if err == nil && live && step.FindTies {
		if err = r.observeTies(ctx, v); err == nil {
			step, err = r.next(ctx, v)
		}
	}
	return v, step, err
}

// nextLook returns how long the host can do without a reconcile, or 0 for no limit.
func (r *Reconciler) nextLook(v *view, step lifecycle.Step) time.Duration {
	var soonest time.Duration
	consider := func(t time.Time) {
		if wait := max(t.Sub(r.Clock.Now()), time.Millisecond); !t.IsZero() && (soonest == 0 || wait < soonest) {
			soonest = wait
		}
	}
	consider(step.Again)
	consider(v.overrideEnd)
	if (v.cluster != nil && v.workload == nil) || v.awaitsRecord() {
		consider(v.now.Add(unreachablePoll))
	}
	return soonest
}
