package powerhost

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/host"
)

// startsBare is what follows for a host whose Node was not put back.
const startsBare = "When the host starts, it lacks the labels and taints that it had."

func released(step *host.Step) bool {
	return step.Scope.Kind == host.Ending && step.Record.Claim == nil && step.Record.ManagedSince.IsZero()
}

// finalizeForgotten is all that is left to do for a released host whose record has gone. A decision without
// the record would take the last heartbeat before a sleep for a sign of life, and unmark a dead Node.
func (r *Reconciler) finalizeForgotten(ctx context.Context, object *infrav1.PowerHost) error {
	if !objects.Deleting(object) {
		return nil
	}
	return r.RemoveFinalizer(ctx, object)
}

// finalize lets a deleted host go once it has been released, or cannot be in time. failure is that of its step.
func (r *Reconciler) finalize(ctx context.Context, v *view, step *host.Step, failure error) (gone bool, err error) {
	name, overdue := v.host.NodeName(), !v.now.Before(r.TeardownDeadline(v.host))
	switch remembered := step.Record.Node; {
	case !objects.Deleting(v.host), step.Scope.Kind != host.Ending, step.GuardsNode:
		return false, nil
	case failure == nil && released(step):
		// The Events of its release are still to be sent.
		r.announce(ctx, v, step, describeStatus(v, step))
	case overdue && failure != nil && step.Node.Action == host.RestoreNode && step.Record.Claim == nil:
		r.Warn(ctx, v.host, infrav1.NodeUpdateFailedReason, fmt.Sprintf("Node %s was not put back (%v). %s", name, failure, startsBare))
	case !overdue, failure != nil, v.workload != nil:
		return false, failure
	case remembered != nil && !remembered.AbsentSince.IsZero():
		r.Warn(ctx, v.host, infrav1.ClusterUnreachableReason, fmt.Sprintf("The cluster did not answer, so Node %s was not put back. %s", name, startsBare))
	default:
		r.Warn(ctx, v.host, infrav1.ClusterUnreachableReason, fmt.Sprintf("The cluster did not answer, so Node %s may keep the taint %s, and the label %s, under which it cannot be deleted.",
			name, infrav1.UnclaimedTaint, infrav1.KeepLabel))
	}

	if record := v.record.DeepCopy(); record != nil {
		if err := r.releaseRecord(ctx, v.host, record); err != nil {
			return true, err
		}
		if err := r.Client.Delete(ctx, record); client.IgnoreNotFound(err) != nil {
			return true, err
		}
	}
	return true, r.RemoveFinalizer(ctx, v.host)
}

// releaseOrphanedRecord lets the garbage collector have the record of a host
// whose finalizer was removed by force.
func (r *Reconciler) releaseOrphanedRecord(ctx context.Context, key client.ObjectKey) error {
	record, err := objects.Find[infrav1.PowerHostRecord](ctx, r.Client, key.Namespace, key.Name)
	if record == nil || !objects.Deleting(record) {
		return err
	}
	return r.releaseRecord(ctx, nil, record)
}

func (r *Reconciler) releaseRecord(ctx context.Context, object *infrav1.PowerHost, record *infrav1.PowerHostRecord) error {
	if err := r.archive(ctx, object, record); err != nil {
		return err
	}
	return r.RemoveFinalizer(ctx, record)
}
