package powerpool

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/reconciler"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/pool"
)

// blockedRetry is how often a pre-join polls something that is not watched.
const blockedRetry = 15 * time.Second

// prejoin joins the pool's new hosts ahead of demand.
func (r *Reconciler) prejoin(ctx context.Context, s *scope, p pool.Pool, plan pool.Plan) error {
	machine, err := r.temporaryMachine(ctx, s.pool)
	if err != nil {
		return err
	}
	prejoin := pool.Prejoin{
		MachineName:        temporaryName(s.pool),
		Paused:             pool.Paused(s.target.Object),
		ClusterInitialized: conditions.IsTrue(s.cluster, clusterv1.ClusterControlPlaneInitializedCondition),
	}
	if machine != nil {
		prejoin.Machine = &pool.TemporaryMachine{
			Host: machine.Annotations[infrav1.PrejoinAnnotation], Created: machine.CreationTimestamp.Time, Deleting: objects.Deleting(machine),
			Done:     ptr.Deref(machine.Status.Initialization.InfrastructureProvisioned, false) && machine.Status.NodeRef.IsDefined(),
			Outdated: machine.Annotations[originAnnotation] != origin(s.target.machine),
		}
	}
	now := r.Clock.Now()
	step := pool.NextPrejoin(p, plan, prejoin, now)
	s.news = step.Message
	if !step.Again.IsZero() {
		s.requeueIn(step.Again.Sub(now))
	}

	switch step.Action {
	case pool.PrejoinStart:
		err = r.startPrejoin(ctx, s, step)
	case pool.PrejoinSupply:
		err = r.supplyPrejoin(ctx, s, machine, step)
	case pool.PrejoinFinish, pool.PrejoinYield, pool.PrejoinFail:
		err = r.endPrejoin(ctx, s.pool, machine, step)
	case pool.PrejoinWait:
	}
	if _, blocked := errors.AsType[*reconciler.Problem](err); blocked {
		s.requeueIn(blockedRetry)
	}
	if err == nil && s.pool.Spec.Prejoin == infrav1.PrejoinEnabled && !p.HasBootstrapData {
		return reconciler.Because(infrav1.NoBootstrapDataReason, "No host can be joined ahead of demand, because the Machines of %s have no bootstrap data. "+
			"Give its template a bootstrap.configRef or dataSecretName, or set prejoin to Disabled.", s.target)
	}
	return err
}

// temporaryMachine returns the pool's, or nil. It goes by name and annotation,
// since a restore from backup drops owner references.
func (r *Reconciler) temporaryMachine(ctx context.Context, powerPool *infrav1.PowerPool) (*clusterv1.Machine, error) {
	machine, err := objects.Find[clusterv1.Machine](ctx, r.Client, powerPool.Namespace, temporaryName(powerPool))
	if machine == nil || !metav1.HasAnnotation(machine.ObjectMeta, infrav1.PrejoinAnnotation) {
		return nil, err
	}
	return machine, nil
}

func (r *Reconciler) startPrejoin(ctx context.Context, s *scope, step pool.PrejoinStep) error {
	name := temporaryName(s.pool)
	switch other, err := objects.Find[clusterv1.Machine](ctx, r.Uncached, s.pool.Namespace, name); {
	case err != nil:
		return err
	case other != nil && metav1.HasAnnotation(other.ObjectMeta, infrav1.PrejoinAnnotation):
		// The cache is behind, and its event is on the way.
		return nil
	case other != nil:
		return reconciler.Because(infrav1.PrejoinBlockedReason, "Machine %s exists and is not this pool's, which needs that name to pre-join. Delete it, or rename the PowerPool.", name)
	}
	parts, err := r.partsOf(ctx, s)
	if err != nil {
		return err
	}
	machine := newTemporaryMachine(s, step.Host)
	if err := r.Client.Create(ctx, machine); err != nil {
		return fmt.Errorf("creating Machine %s: %w", name, err)
	}
	r.Notice(ctx, s.pool, "PrejoinStarted", step.Message)
	return r.createParts(ctx, machine, parts)
}

// supplyPrejoin finishes a start that was cut short, and reports a Machine that gets nowhere.
func (r *Reconciler) supplyPrejoin(ctx context.Context, s *scope, machine *clusterv1.Machine, step pool.PrejoinStep) error {
	powerMachine, err := objects.Find[infrav1.PowerMachine](ctx, r.Client, machine.Namespace, machine.Spec.InfrastructureRef.Name)
	if err != nil {
		return err
	}
	if powerMachine == nil {
		parts, err := r.partsOf(ctx, s)
		if err != nil {
			return err
		}
		return r.createParts(ctx, machine, parts)
	}
	if step.Overdue || conditions.GetReason(powerMachine, clusterv1.ReadyCondition) == infrav1.BootstrapDataRefusedReason {
		return reconciler.Because(infrav1.PrejoinBlockedReason, "Machine %s, which is to join host %s ahead of demand, has not claimed it. %s",
			machine.Name, step.Host, conditions.GetMessage(powerMachine, clusterv1.ReadyCondition))
	}
	return nil
}

// endPrejoin deletes the temporary Machine, which puts its host to sleep.
func (r *Reconciler) endPrejoin(ctx context.Context, powerPool *infrav1.PowerPool, machine *clusterv1.Machine, step pool.PrejoinStep) error {
	// With the version, a stale cache tells of no end twice.
	if err := r.Client.Delete(ctx, machine, client.Preconditions{UID: &machine.UID, ResourceVersion: &machine.ResourceVersion}); err != nil {
		return client.IgnoreNotFound(fmt.Errorf("deleting Machine %s: %w", machine.Name, err))
	}
	switch step.Action {
	case pool.PrejoinFinish:
		r.Notice(ctx, powerPool, "Prejoined", step.Message)
	case pool.PrejoinFail:
		r.Warn(ctx, powerPool, "PrejoinFailed", step.Message)
	default:
		r.Notice(ctx, powerPool, "PrejoinCancelled", step.Message)
	}
	return nil
}

// cancelPrejoin ends the pre-join of a pool that no longer works. A Cluster that
// is being deleted would wait for that Machine forever.
func (r *Reconciler) cancelPrejoin(ctx context.Context, powerPool *infrav1.PowerPool) error {
	machine, err := r.temporaryMachine(ctx, powerPool)
	if machine == nil || objects.Deleting(machine) {
		return err
	}
	return r.endPrejoin(ctx, powerPool, machine, pool.PrejoinStep{Action: pool.PrejoinYield, Message: fmt.Sprintf(
		"Gave up joining host %s ahead of demand, because the pool is going or has lost its target.", machine.Annotations[infrav1.PrejoinAnnotation])})
}
