package powerhost

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/kit"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/lifecycle"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/node"
)

// errTooEarly says that a view is not worth deciding on yet, and soon will be.
var errTooEarly = errors.New("too early to decide")

// view is one look at a host and all around it. An object that does not exist is nil.
type view struct {
	now     time.Time
	live    bool
	reader  client.Reader
	tracker *tracker

	host   *infrav1.PowerHost
	record *infrav1.PowerHostRecord
	// clusterName is empty for a host that is free for any Cluster.
	clusterName  string
	cluster      *clusterv1.Cluster
	machine      *clusterv1.Machine
	powerMachine *infrav1.PowerMachine
	// secrets are the metadata of the host's Secrets, empty for one that is missing.
	secrets []*metav1.PartialObjectMetadata

	// workload is nil while the host's cluster cannot be reached.
	workload client.Client
	node     *corev1.Node
	drain    *node.Drain

	overrideEnd time.Time
	// relays is set for a host that needs a relay, or could be that of another.
	relays bool
	// doubtful is set when only a live view can explain what this one shows.
	doubtful bool
	// wrote is set once the record has been written.
	wrote    bool
	observed lifecycle.Observed
}

// observe reads everything that the decision rests on. The Node is read before
// the Machine: a cordon that was there while the Machine was not yet being
// deleted cannot be Cluster API's.
func (r *Reconciler) observe(ctx context.Context, host *infrav1.PowerHost, t *tracker, live bool) (*view, error) {
	v := &view{now: r.Clock.Now(), live: live, reader: r.Client, tracker: t, host: host}
	if live {
		v.reader = r.Live
	}
	// Calls go first: whatever one has brought about is then in the objects too.
	v.observed = lifecycle.Observed{Live: live, JoinCalls: t.joins.Calls(), Calls: t.runner.Calls()}
	for _, phase := range []func(context.Context, *view) error{
		r.observeHost, r.observeCluster, r.observeWorkload, r.observeClaim, r.observeMembership, r.observeNode, r.observeDevices, r.observeVersion,
		r.observeScope, r.observeCredentials, r.observeSelf, r.observeRelays, r.observeProtection, r.observePods,
	} {
		if err := phase(ctx, v); err != nil {
			return nil, err
		}
	}
	return v, nil
}

func (r *Reconciler) observeHost(ctx context.Context, v *view) (err error) {
	namespace, name := v.host.Namespace, v.host.Name
	if v.live {
		if v.host, err = kit.Find[infrav1.PowerHost](ctx, v.reader, namespace, name); err != nil {
			return err
		}
		if v.host == nil || v.host.UID != v.tracker.uid {
			return errTooEarly
		}
	}
	if v.record, err = kit.Find[infrav1.PowerHostRecord](ctx, v.reader, namespace, name); err != nil {
		return err
	}
	if v.record != nil {
		if written := v.tracker.written; !v.live && written != nil && written.UID == v.record.UID && written.Generation > v.record.Generation {
			v.record = written.DeepCopy()
		}
		v.observed.Record = *v.record.Spec.DeepCopy()
	}
	spec := v.host.Spec
	v.observed.NodePolicy, v.observed.Timeouts, v.observed.Maintenance = spec.NodePolicy, spec.Timeouts, spec.Maintenance
	v.observed.SleepState, v.observed.ForceOff, v.observed.Watts = spec.SleepState, spec.Power.ForceOff, spec.Watts
	v.observed.Address, v.observed.NodeName = spec.Address, v.host.NodeName()
	v.observed.ResetRequest, v.observed.WakeRequest = v.host.Annotations[infrav1.ResetAnnotation], wakeRequest(v.host)
	return nil
}

func (r *Reconciler) observeClaim(ctx context.Context, v *view) (err error) {
	claim := v.observed.Record.Claim
	if claim == nil {
		return nil
	}
	if v.machine, err = kit.Find[clusterv1.Machine](ctx, v.reader, v.host.Namespace, claim.MachineName); err != nil {
		return err
	}
	if v.powerMachine, err = kit.Find[infrav1.PowerMachine](ctx, v.reader, v.host.Namespace, claim.PowerMachineName); err != nil {
		return err
	}
	v.observed.Claim = claimState(v.host.Name, claim, v.machine, v.powerMachine)
	v.observed.Remediated = v.machine != nil && conditions.IsFalse(v.machine, clusterv1.MachineOwnerRemediatedCondition)
	// No manager may have been there to see the outage.
	v.observed.Recovered = v.observed.Remediated && kit.Deleting(v.machine) && v.node != nil &&
		slices.ContainsFunc(v.node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue && c.LastTransitionTime.After(v.machine.DeletionTimestamp.Time)
		})
	return nil
}

func claimState(host string, claim *infrav1.Claim, machine *clusterv1.Machine, powerMachine *infrav1.PowerMachine) lifecycle.ClaimState {
	givenBack := claim.Stage == infrav1.ClaimReturning || claim.Stage == infrav1.ClaimReturned
	switch {
	case machine == nil:
		return lifecycle.Void
	case givenBack && !kit.Deleting(machine):
		// This is another Machine with the name of the one that went.
		return lifecycle.Void
	case claim.Stage == infrav1.ClaimPending && (powerMachine == nil || powerMachine.Annotations[infrav1.HostAnnotation] != host):
		return lifecycle.Void
	case kit.Deleting(machine) && (powerMachine == nil || kit.Deleting(powerMachine)):
		return lifecycle.GivenBack
	case kit.Deleting(machine), powerMachine != nil && kit.Deleting(powerMachine):
		return lifecycle.Leaving
	}
	return lifecycle.Wanted
}

func (r *Reconciler) observeNode(_ context.Context, v *view) error {
	if v.workload == nil {
		return nil
	}
	o := &v.observed
	if o.Join != nil && o.Record.Membership == nil {
		// It is not the host's, but may stand in the way of its join.
		o.Node = node.Describe(v.node)
		return nil
	}
	unexplained := node.UnexplainedCordon(v.node, o.Record.Node)
	o.Node = node.Describe(v.node)
	machineGoing := o.Claim != lifecycle.Unclaimed && o.Claim != lifecycle.Wanted
	o.Record.Node, o.Node.Bare = node.Remember(v.host, v.node, &o.Record, machineGoing, v.now)
	// The cache does not show who wrote what.
	if unexplained || o.Node.Bare {
		v.doubtful = true
	}
	return nil
}
