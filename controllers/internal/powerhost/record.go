package powerhost

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/kit"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/lifecycle"
)

// recordClusterLabel names a record's Cluster. Cluster API's own label is not
// used, so that no tool takes the record for a part of the Cluster.
const recordClusterLabel = "powerhost.cluster.x-k8s.io/cluster"

func (v *view) clusterLabel() client.MatchingLabels {
	return client.MatchingLabels{recordClusterLabel: v.clusterName}
}

// writeRecord stores spec under an optimistic lock, which is what keeps a claim
// and a shutdown from crossing.
func (r *Reconciler) writeRecord(ctx context.Context, v *view, spec infrav1.PowerHostRecordSpec) error {
	ending := v.observed.Scope.Kind == lifecycle.Ending
	// During clusterctl move a host arrives before its Cluster and its record.
	if v.record == nil && ending {
		return nil
	}
	if err := r.AddFinalizer(ctx, v.host); err != nil {
		return fmt.Errorf("adding the finalizer: %w", err)
	}

	record := v.record.DeepCopy()
	if record == nil {
		record = &infrav1.PowerHostRecord{ObjectMeta: metav1.ObjectMeta{Namespace: v.host.Namespace, Name: v.host.Name}}
	}
	record.Spec = spec
	metav1.SetMetaDataLabel(&record.ObjectMeta, recordClusterLabel, v.clusterName)
	switch {
	case !kit.Deleting(record):
		// A namespace's objects are deleted in any order, and the claim is needed last.
		controllerutil.AddFinalizer(record, infrav1.Finalizer)
		if err := controllerutil.SetControllerReference(v.host, record, r.Client.Scheme(), controllerutil.WithBlockOwnerDeletion(false)); err != nil {
			return err
		}
	case spec.Claim == nil && spec.State != infrav1.StateStopping && (!ending || spec.ManagedSince.IsZero()):
		controllerutil.RemoveFinalizer(record, infrav1.Finalizer)
	}

	var err error
	switch {
	case v.record == nil:
		err = r.Client.Create(ctx, record)
	case !equality.Semantic.DeepEqual(record, v.record):
		err = r.UpdateRecord(ctx, record)
	default:
		return nil
	}
	if err != nil {
		return fmt.Errorf("writing the PowerHostRecord: %w", err)
	}
	v.wrote = v.record == nil || v.record.ResourceVersion != record.ResourceVersion
	v.record, v.tracker.written = record, record.DeepCopy()
	return nil
}

// startsBare is what follows for a host whose Node was not put back.
const startsBare = "When the host starts, it lacks the labels and taints that it had."

// finalize lets a deleted host go once it has been released.
func (r *Reconciler) finalize(ctx context.Context, v *view, step lifecycle.Step) error {
	if !kit.Deleting(v.host) || v.observed.Scope.Kind != lifecycle.Ending {
		return nil
	}
	released := step.Record.Claim == nil && step.Record.ManagedSince.IsZero()
	if !released && (v.workload != nil || !outOfPatience(v)) {
		return nil
	}
	if !released {
		note := fmt.Sprintf("The cluster did not answer, so Node %s may keep the taint %s.", v.host.NodeName(), infrav1.UnclaimedTaint)
		if remembered := step.Record.Node; remembered != nil && !remembered.AbsentSince.IsZero() {
			note = fmt.Sprintf("The cluster did not answer, so Node %s was not put back. %s", v.host.NodeName(), startsBare)
		}
		r.Warn(ctx, v.host, infrav1.ClusterUnreachableReason, note)
	}
	return r.letGo(ctx, v)
}

// outOfPatience reports whether a deleted host has waited long enough for its cluster.
func outOfPatience(v *view) bool {
	return kit.Deleting(v.host) && v.now.Sub(v.host.DeletionTimestamp.Time) >= kit.TeardownPatience
}

func (r *Reconciler) letGo(ctx context.Context, v *view) error {
	if v.record != nil {
		if err := r.RemoveFinalizer(ctx, v.record); err != nil {
			return err
		}
		if err := r.Client.Delete(ctx, v.record); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return r.RemoveFinalizer(ctx, v.host)
}

// releaseOrphanedRecord lets the garbage collector have the record of a host
// whose finalizer was removed by force.
func (r *Reconciler) releaseOrphanedRecord(ctx context.Context, key client.ObjectKey) error {
	record, err := kit.Find[infrav1.PowerHostRecord](ctx, r.Client, key.Namespace, key.Name)
	if record == nil || !kit.Deleting(record) {
		return err
	}
	return r.RemoveFinalizer(ctx, record)
}
