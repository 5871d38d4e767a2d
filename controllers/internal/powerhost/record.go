package powerhost

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/host"
)

// recordClusterLabel names a record's Cluster. Cluster API's own label is not
// used, so that no tool takes the record for a part of the Cluster.
const recordClusterLabel = "powerhost.cluster.x-k8s.io/cluster"

func (v *view) clusterLabel() client.MatchingLabels {
	return client.MatchingLabels{recordClusterLabel: v.clusterName}
}

// writeRecord stores the step's record under an optimistic lock, which is what keeps a claim
// and a shutdown from crossing.
func (r *Reconciler) writeRecord(ctx context.Context, v *view, step *host.Step) error {
	spec, ending := step.Record, step.Scope.Kind == host.Ending
	// During clusterctl move a host arrives before its Cluster and its record.
	if v.record == nil && ending {
		return nil
	}
	if err := r.AddFinalizer(ctx, v.host); err != nil {
		return fmt.Errorf("adding the finalizer: %w", err)
	}

	record := &infrav1.PowerHostRecord{ObjectMeta: metav1.ObjectMeta{Namespace: v.host.Namespace, Name: v.host.Name}, Spec: spec}
	if v.record != nil {
		record.TypeMeta, record.ObjectMeta = v.record.TypeMeta, *v.record.ObjectMeta.DeepCopy()
	}
	metav1.SetMetaDataLabel(&record.ObjectMeta, recordClusterLabel, v.clusterName)
	switch {
	case !objects.Deleting(record):
		// A namespace's objects are deleted in any order, and the claim is needed last.
		controllerutil.AddFinalizer(record, infrav1.Finalizer)
		if err := controllerutil.SetControllerReference(v.host, record, r.Client.Scheme(), controllerutil.WithBlockOwnerDeletion(false)); err != nil {
			return err
		}
	case spec.Claim == nil && spec.State != infrav1.StateStopping && (!ending || spec.ManagedSince.IsZero()):
		if err := r.archive(ctx, v.host, record); err != nil {
			return err
		}
		controllerutil.RemoveFinalizer(record, infrav1.Finalizer)
	}

	var err error
	switch {
	case v.record == nil:
		record = record.DeepCopy()
		v.tracker.written.recordGeneration.Store(0)
		err = r.Client.Create(ctx, record)
	case worthWriting(v.record, record):
		record = record.DeepCopy()
		// The event of a write can come before its answer. A host with join needs it, since its record says what its Cluster is.
		if v.snapshot.Join == nil {
			v.tracker.written.recordGeneration.Store(record.Generation + 1)
		}
		if err = r.UpdateRecord(ctx, record); err != nil || record.Generation == v.record.Generation {
			v.tracker.written.recordGeneration.Store(0)
		}
	default:
		return nil
	}
	if err != nil {
		return fmt.Errorf("writing the PowerHostRecord: %w", err)
	}
	v.record, v.tracker.written.record, v.tracker.hadRecord = record, record, true
	return nil
}

// worthWriting leaves the mere coming and going of a Machine's Node to the write that its claim is about to bring.
func worthWriting(stored, record *infrav1.PowerHostRecord) bool {
	claim, was, is := record.Spec.Claim, stored.Spec.Node, record.Spec.Node
	if claim != nil && (claim.Stage == infrav1.ClaimPending || claim.Stage == infrav1.ClaimReturned) && was != nil && is != nil {
		record, is = new(*record), new(*is)
		is.UID, is.AbsentSince, record.Spec.Node = was.UID, was.AbsentSince, is
		if record.Spec.Ties == nil && claim.Stage == infrav1.ClaimReturned {
			record.Spec.Ties = stored.Spec.Ties
		}
	}
	return !objects.Equal(stored, record)
}
