// Package reconciler is the skeleton of every reconciler, and how one reads, writes and reports.
package reconciler

import (
	"sync"
	"time"

	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/cluster-api/util/labels"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/enqueue"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/secrets"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=clusters,verbs=get;list;watch

// teardownTimeout is how long a deletion waits for a cluster that does not
// answer, before it leaves the provider's marks on the Nodes.
const teardownTimeout = 90 * time.Second

// Base is what every reconciler needs.
type Base struct {
	// Client reads from the cache, and Uncached from the API server.
	Client      client.Client
	Uncached    client.Reader
	Secrets     *secrets.Store
	Debouncer   *enqueue.Debouncer
	Recorder    events.EventRecorder
	Clock       clock.PassiveClock
	WatchFilter string
	Controller  controller.Options

	// began is when the first reconcile did, and conflicts counts the races that each object has lost in a row.
	began     func() time.Time
	conflicts workqueue.TypedRateLimiter[ctrl.Request]
}

// TeardownDeadline is until when a deleted object waits for its cluster, or zero. Time without a manager does not count.
func (b Base) TeardownDeadline(object client.Object) time.Time {
	if !objects.Deleting(object) {
		return time.Time{}
	}
	return power.Latest(object.GetDeletionTimestamp().Time, b.began()).Add(teardownTimeout)
}

// Began is when the first reconcile did.
func (b Base) Began() time.Time { return b.began() }

// ForController returns the Base of one more reconciler.
func (b Base) ForController() Base {
	b.began, b.conflicts, b.Controller.RateLimiter = sync.OnceValue(b.Clock.Now), backOff(), backOff()
	return b
}

// backOff has a cap: no failure is final.
func backOff() workqueue.TypedRateLimiter[ctrl.Request] {
	return workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](50*time.Millisecond, 15*time.Second)
}

// Mine reports whether object passes the watch filter.
func (b Base) Mine(object client.Object) bool {
	return b.WatchFilter == "" || labels.HasWatchLabel(object, b.WatchFilter)
}
