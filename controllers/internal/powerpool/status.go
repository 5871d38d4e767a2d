package powerpool

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/reconciler"
)

// countsDebounce is how long the numbers of a pool that scales wait to be written. Its hosts follow its replicas within that time.
const countsDebounce = 3 * time.Second

// pauseChanged passes the one write of the status after which a reconcile has yet to do its work.
var pauseChanged predicate.Predicate = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	before, _ := e.ObjectOld.(*infrav1.PowerPool)
	after, _ := e.ObjectNew.(*infrav1.PowerPool)
	return !objects.Equal(conditions.Get(before, clusterv1.PausedCondition), conditions.Get(after, clusterv1.PausedCondition))
}}

// report writes the status from what has been counted, and from the error of that. It returns what is left of the error.
func (r *Reconciler) report(ctx context.Context, s *scope, counted infrav1.PowerPoolStatus, failure error) error {
	before, status := s.pool.DeepCopy(), &s.pool.Status
	status.Hosts, status.Replicas = counted.Hosts, r.unwritten.replicas(s.pool)
	// Until the replicas of a target that was reset are back, the status is all that knows them.
	if s.beforeReset == nil || counted.TargetUID != "" {
		status.Replicas, status.TargetUID = counted.Replicas, counted.TargetUID
	}
	announce, err := r.Conclude(ctx, s.pool, clusterv1.ReadyCondition, failure)
	if failure == nil {
		reconciler.SetCondition(s.pool, clusterv1.ReadyCondition, true, clusterv1.ReadyReason, s.news)
	}
	if !objects.Equal(before.Status, *status) {
		now := r.Clock.Now()
		if wait := r.unwritten.note(s.pool, now).Add(countsDebounce).Sub(now); wait > 0 && onlyScales(before.Status, *status) {
			s.requeueIn(wait)
			return err
		}
		// The planner has conditions in the same list.
		if refused := r.Client.Status().Patch(ctx, s.pool, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); client.IgnoreNotFound(refused) != nil {
			return errors.Join(err, refused)
		}
		announce()
	}
	return cmp.Or(err, r.unwritten.forget(ctx, client.ObjectKeyFromObject(s.pool)))
}

// onlyScales reports whether nothing has changed but the replicas and the states of the hosts.
func onlyScales(before, after infrav1.PowerPoolStatus) bool {
	was, is := before.Hosts, after.Hosts
	if was == nil || is == nil || was.Total != is.Total || was.Usable != is.Usable || was.Joined != is.Joined {
		return false
	}
	after.Hosts, after.Replicas = was, before.Replicas
	return objects.Equal(before, after)
}

// unwritten is what each pool's status has yet to say. The zero value has nothing.
type unwritten struct {
	mu     sync.Mutex
	byPool map[client.ObjectKey]unwrittenStatus
}

type unwrittenStatus struct {
	uid      types.UID
	since    time.Time
	replicas *int32
}

// note takes the status that a pool is to have, and returns since when it has lacked one.
func (u *unwritten) note(powerPool *infrav1.PowerPool, now time.Time) (since time.Time) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.byPool == nil {
		u.byPool = map[client.ObjectKey]unwrittenStatus{}
	}
	key := client.ObjectKeyFromObject(powerPool)
	since = cmp.Or(u.byPool[key].since, now)
	u.byPool[key] = unwrittenStatus{uid: powerPool.UID, since: since, replicas: powerPool.Status.Replicas}
	return since
}

// replicas returns the target's as they were last seen.
func (u *unwritten) replicas(powerPool *infrav1.PowerPool) *int32 {
	u.mu.Lock()
	defer u.mu.Unlock()
	if status, found := u.byPool[client.ObjectKeyFromObject(powerPool)]; found && status.uid == powerPool.UID {
		return status.replicas
	}
	return powerPool.Status.Replicas
}

func (u *unwritten) forget(_ context.Context, key client.ObjectKey) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	delete(u.byPool, key)
	return nil
}
