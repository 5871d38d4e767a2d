package powerpool

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/pool"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/workload"
)

const (
	// standInResync is how long a slice that someone has deleted may stay missing. They are not watched.
	standInResync = time.Minute
	// standInRetry is the wait for a cluster that did not answer, and standInTimeout ends one attempt.
	standInRetry, standInTimeout = 5 * time.Second, 10 * time.Second
)

// reconcileStandIns gives the workload cluster the ResourceSlices of the plan, and no others of this pool.
// The pool's annotation comes before the first and goes after the last, so other pools ask nothing of that cluster.
func (r *Reconciler) reconcileStandIns(ctx context.Context, s *scope) error {
	wanted := s.plan.StandIns
	if len(wanted) == 0 && !hasStandIns(s.pool) {
		return nil
	}
	if err := r.Change(ctx, s.pool, func() { metav1.SetMetaDataAnnotation(&s.pool.ObjectMeta, infrav1.StandInsAnnotation, "true") }); err != nil {
		return err
	}
	// The target, which names the Cluster, may be gone.
	cluster, err := objects.Find[clusterv1.Cluster](ctx, r.Client, s.pool.Namespace, s.pool.Labels[clusterv1.ClusterNameLabel])
	if cluster != nil {
		err = r.writeStandIns(ctx, cluster, pool.StandInID(s.pool.Namespace, s.pool.Spec.TargetRef), wanted)
	}
	switch {
	case errors.Is(err, workload.ErrUnreachable), errors.Is(err, workload.ErrReconnecting):
		// The hosts report that.
		s.requeueIn(standInRetry)
		return nil
	case err != nil:
		s.requeueIn(standInRetry)
		return fmt.Errorf("writing the ResourceSlices by which a ResourceClaim wakes the pool: %w", err)
	case len(wanted) > 0:
		s.requeueIn(standInResync)
		return nil
	}
	return r.Change(ctx, s.pool, func() { delete(s.pool.Annotations, infrav1.StandInsAnnotation) })
}

func hasStandIns(powerPool *infrav1.PowerPool) bool {
	return metav1.HasAnnotation(powerPool.ObjectMeta, infrav1.StandInsAnnotation)
}

func (r *Reconciler) writeStandIns(ctx context.Context, cluster *clusterv1.Cluster, id string, wanted []resourcev1.ResourceSlice) error {
	ctx, cancel := context.WithTimeout(ctx, standInTimeout)
	defer cancel()
	connection, err := r.Workloads.Connect(ctx, cluster)
	if err != nil {
		return err
	}
	existing := &resourcev1.ResourceSliceList{}
	if err := connection.Uncached.List(ctx, existing, client.MatchingLabels{infrav1.StandInLabel: id}); err != nil {
		return err
	}
	missing := slices.Clone(wanted)
	for i := range existing.Items {
		slice := &existing.Items[i]
		if j := slices.IndexFunc(missing, func(m resourcev1.ResourceSlice) bool { return equality.Semantic.DeepEqual(m.Spec, slice.Spec) }); j >= 0 {
			missing = slices.Delete(missing, j, j+1)
		} else if err := connection.Uncached.Delete(ctx, slice); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	for i := range missing {
		if err := connection.Uncached.Create(ctx, &missing[i]); err != nil {
			return err
		}
	}
	return nil
}
