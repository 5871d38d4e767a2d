package powerhost

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/host"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/limit"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/membership"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/node"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/workload"
)

// errReplaced says that the PowerHost has gone since the reconcile began. The event of that is on its way.
var errReplaced = errors.New("the PowerHost has been deleted")

// view is a host and all around it, as read at one time. An object that does not exist is nil.
type view struct {
	now     time.Time
	reader  client.Reader
	tracker *tracker

	host   *infrav1.PowerHost
	record *infrav1.PowerHostRecord
	// clusterName is empty for a host that is free for any Cluster.
	clusterName string
	// These four must not be changed, since they may be the cache's own.
	cluster      *clusterv1.Cluster
	machine      *clusterv1.Machine
	powerMachine *infrav1.PowerMachine
	node         *corev1.Node
	// secrets are the metadata of the host's Secrets, empty for one that is missing.
	secrets []*metav1.PartialObjectMetadata

	// connection and workload are nil while the host's cluster cannot be reached.
	connection *workload.Connection
	workload   client.Client
	drain      *node.Drain

	// limits are those that select the host. Of one that is to wake, graceEnd is when their
	// UPS has had the time to be read, and recountAt when to look at their room again. Both may be zero.
	limits              limit.Set
	graceEnd, recountAt time.Time

	overrideEnd time.Time
	// relays is set for a host that needs a relay, or could be that of another.
	relays bool
	// exclusive is set under the cluster's lock, and contested if the choice that has been made needs that.
	exclusive, contested bool
	// doubtful is set when only uncached reads can explain what the caches show.
	doubtful bool
	// reportAt is when a status that has been held back is to be written, or zero.
	reportAt time.Time
	snapshot host.Snapshot
}

// observe reads what the decision rests on. It writes nothing, and only brings the tracker up to date. The Node is read before the
// Machine: a cordon that was there while the Machine was not yet being deleted cannot be Cluster API's.
func (r *Reconciler) observe(ctx context.Context, object *infrav1.PowerHost, t *tracker, uncached bool) (*view, error) {
	v := &view{now: r.Clock.Now(), reader: r.Client, tracker: t, host: object}
	if uncached {
		v.reader = r.Uncached
	}
	// Calls go first: whatever one has brought about is then in the objects too.
	v.snapshot = host.Snapshot{Uncached: uncached, Calls: t.monitor.Calls()}
	if object.Spec.Join != nil {
		v.snapshot.Join = &membership.Join{Calls: t.joins.Calls()}
	}
	for _, phase := range []func(context.Context, *view) error{
		r.observeHost, r.observeLimits, r.observeCluster, r.observeWorkload, r.observeClaim, r.observeMembership, r.observeNode, r.observeDevices,
		r.observeSurroundings, r.observeCredentials, r.observeSelf, r.observeRelays,
	} {
		if err := phase(ctx, v); err != nil {
			return nil, err
		}
	}
	return v, nil
}

func (r *Reconciler) observeHost(ctx context.Context, v *view) (err error) {
	s, namespace, name := &v.snapshot, v.host.Namespace, v.host.Name
	if s.Uncached {
		if v.host, err = objects.Find[infrav1.PowerHost](ctx, v.reader, namespace, name); err != nil {
			return err
		}
		if v.host == nil || v.host.UID != v.tracker.uid {
			return errReplaced
		}
	}
	if v.record, err = objects.Find[infrav1.PowerHostRecord](ctx, v.reader, namespace, name, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	if v.record != nil {
		if !s.Uncached {
			v.record = v.tracker.written.latestRecord(v.record)
		}
		s.Stored, v.tracker.hadRecord = v.record.Spec, true
	}
	spec := &v.host.Spec
	s.Mode, v.overrideEnd, s.Surroundings.OverrideError = v.host.Mode(v.now)
	s.NodePolicy, s.Timeouts, s.Maintenance = spec.NodePolicy, spec.Timeouts, spec.Maintenance
	s.SleepState, s.ForceOff, s.Watts = spec.SleepState, spec.Power.ForceOff, spec.Watts
	s.Address, s.NodeName, s.WakeRequest, s.Retirement = spec.Address, v.host.NodeName(), wakeRequest(v.host), retirement(v.host)
	s.HasResetAnnotation, s.HasDisownAnnotation = v.host.Annotations[infrav1.ResetAnnotation] != "", v.host.Annotations[infrav1.DisownAnnotation] != ""
	return nil
}

func (r *Reconciler) observeClaim(ctx context.Context, v *view) (err error) {
	s, claim := &v.snapshot, v.snapshot.Stored.Claim
	if claim == nil {
		return nil
	}
	if v.machine, err = objects.Find[clusterv1.Machine](ctx, v.reader, v.host.Namespace, claim.MachineName, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	if v.machine == nil {
		s.Claim = host.Void
		return nil
	}
	powerMachine, err := objects.Find[infrav1.PowerMachine](ctx, v.reader, v.host.Namespace, claim.PowerMachineName, client.UnsafeDisableDeepCopy)
	if err != nil {
		return err
	}
	v.powerMachine, s.Hooked, s.DrainExcluded = powerMachine, metav1.HasAnnotation(v.machine.ObjectMeta, infrav1.DrainHook), objects.Spared(v.machine)
	s.Surroundings.Machine.Paused = annotations.HasPaused(v.machine)
	s.Surroundings.PowerMachine.Paused = powerMachine != nil && annotations.HasPaused(powerMachine)
	s.Claim = claimState(v.host.Name, claim, v.machine, powerMachine)
	s.MachineDeleted = ptr.Deref(v.machine.DeletionTimestamp, metav1.Time{}).Time
	s.Remediated, s.Standalone = isRemediated(v.machine), !claim.Prejoin && metav1.GetControllerOfNoCopy(v.machine) == nil
	// No manager may have been there to see the outage.
	s.Recovered = s.Remediated && objects.Deleting(v.machine) && v.node != nil &&
		slices.ContainsFunc(v.node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue && c.LastTransitionTime.After(v.machine.DeletionTimestamp.Time)
		})
	return nil
}

func claimState(name string, claim *infrav1.Claim, machine *clusterv1.Machine, powerMachine *infrav1.PowerMachine) host.ClaimState {
	givenBack := claim.Stage == infrav1.ClaimReturning || claim.Stage == infrav1.ClaimReturned
	switch {
	case givenBack && !objects.Deleting(machine):
		// This is another Machine with the name of the one that went.
		return host.Void
	case claim.Stage == infrav1.ClaimPending && (powerMachine == nil || powerMachine.Annotations[infrav1.HostAnnotation] != name):
		return host.Void
	case objects.Deleting(machine) && claim.Stage == infrav1.ClaimProvisioned && metav1.HasAnnotation(machine.ObjectMeta, infrav1.DrainHook):
		// A deletion in the foreground takes the PowerMachine at once.
		return host.Leaving
	case objects.Deleting(machine) && (powerMachine == nil || objects.Deleting(powerMachine)):
		return host.GivenBack
	case objects.Deleting(machine), powerMachine != nil && objects.Deleting(powerMachine):
		return host.Leaving
	}
	return host.Wanted
}

func (r *Reconciler) observeNode(_ context.Context, v *view) error {
	s := &v.snapshot
	if s.Node = node.Describe(v.node); !s.Node.Marks.Protected {
		v.tracker.protectingSince = time.Time{}
	}
	// Before a join, a Node of the host's name is not the host's, but may stand in the way.
	if v.workload == nil || (s.Join != nil && s.Stored.Membership == nil) {
		return nil
	}
	machineGoing := s.Claim != host.Unclaimed && s.Claim != host.Wanted
	s.Remembered, s.Node.Bare = node.Remember(v.host, v.node, &s.Stored, machineGoing, v.now)
	// The cache does not show who wrote what.
	if s.Node.Bare || node.UnexplainedCordon(v.node, s.Stored.Node) {
		v.doubtful = true
	}
	return nil
}
