package powerhost

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/enqueue"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/index"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/handover"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/host"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

// comparePeriod is how often a drain that waits looks for a cheaper host, which takes a list of all pods.
const comparePeriod = time.Minute

// observeChoice finds out whether the host goes with its deleted Machine. The caches may only confirm what
// was to be expected. All else is decided on uncached lists, and by one host of a cluster at a time.
func (r *Reconciler) observeChoice(ctx context.Context, v *view) (err error) {
	s, t := &v.snapshot, v.tracker
	isNew := s.Stored.Claim != nil && s.Stored.Claim.Departure == ""
	d := handover.Departing{
		Host: v.fleetHost(), Machine: v.machine, Busy: s.Pods.Blocking != "" && !s.Pods.Evicted, Named: v.machine != nil && t.named == v.machine.UID,
		Compare: isNew || s.Stored.Claim == nil || v.now.Sub(t.comparedAt) >= comparePeriod,
		Since:   power.Latest(s.MachineDeleted, s.WatchedSince), Now: v.now,
	}
	if !d.Busy && v.machine != nil && r.emptiesPool(ctx, v) {
		s.Choice = &host.Choice{Departure: infrav1.DepartureSurplus}
		return nil
	}
	var reader client.Reader = r.Client
	if v.exclusive {
		reader = r.Uncached
	}
	if d.Survey, err = survey.Take(ctx, reader, v.host.Namespace); err != nil {
		return err
	}
	if d.Limits, err = r.Limits(ctx, reader, v.host.Namespace, v.now); err != nil {
		return err
	}
	choice, needsCluster := handover.Choose(d)
	if needsCluster && v.exclusive {
		if d.Cluster, err = placement.Gather(ctx, v.connection.Uncached); err != nil {
			return err
		}
		rules := &clusterv1.MachineDrainRuleList{}
		if err := r.Uncached.List(ctx, rules, client.InNamespace(v.host.Namespace)); err != nil {
			return err
		}
		d.Cluster.DrainRules = rules.Items
		choice, _ = handover.Choose(d)
		t.comparedAt = v.now
	}
	if choice.Wait != "" && choice.Departure == infrav1.DepartureReplaced {
		t.named = v.machine.UID
	}
	s.Choice, v.contested = &choice, needsCluster || !ptr.Equal(choice.HandOver, s.Stored.HandOver) || (isNew && d.Busy && choice.Wait == "")
	return nil
}

// emptiesPool spares each host of a pool that is scaled to zero the look at all others.
func (r *Reconciler) emptiesPool(ctx context.Context, v *view) bool {
	set := &clusterv1.MachineSet{}
	if !r.ownerWantsNone(ctx, v.machine, infrav1.MachineSetKind, set, &set.Spec.Replicas) || v.powerMachine == nil {
		return false
	}
	if deployment := (&clusterv1.MachineDeployment{}); !r.ownerWantsNone(ctx, set, infrav1.MachineDeploymentKind, deployment, &deployment.Spec.Replicas) {
		return false
	}
	selector, err := fleet.Selector(v.powerMachine.Spec)
	return err == nil && selector.Matches(labels.Set(v.host.Labels))
}

func (r *Reconciler) ownerWantsNone(ctx context.Context, of client.Object, kind string, owner client.Object, replicas **int32) bool {
	ref := metav1.GetControllerOfNoCopy(of)
	return ref != nil && ref.Kind == kind && r.Client.Get(ctx, client.ObjectKey{Namespace: of.GetNamespace(), Name: ref.Name}, owner, client.UnsafeDisableDeepCopy) == nil &&
		!objects.Deleting(owner) && ptr.Deref(*replicas, 1) == 0
}

// departingHosts maps a change of any pool to the hosts of its namespace whose drain or hand-over it may call off.
func (r *Reconciler) departingHosts(ctx context.Context, pool client.Object) []ctrl.Request {
	return enqueue.Requests(ctx, r.Client, &infrav1.PowerHostRecordList{}, index.In(pool.GetNamespace(), index.RecordsDeparting, index.Departing))
}

func (v *view) fleetHost() fleet.Host { return fleet.Host{PowerHost: v.host, Record: v.record} }
