// Package reconciler is the skeleton of every reconciler, and how one reads, writes and reports.
package reconciler

import (
	"time"

	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/cluster-api/util/labels"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/enqueue"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/secrets"
)

// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=clusters,verbs=get;list;watch

// TeardownTimeout is how long a deletion waits for a cluster that does not
// answer, before it leaves the provider's marks on the Nodes.
const TeardownTimeout = 90 * time.Second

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
}

// ControllerOptions cap the back-off after errors: no failure is final.
func (b Base) ControllerOptions() controller.Options {
	options := b.Controller
	options.RateLimiter = workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](50*time.Millisecond, 15*time.Second)
	return options
}

// Mine reports whether object passes the watch filter.
func (b Base) Mine(object client.Object) bool {
	return b.WatchFilter == "" || labels.HasWatchLabel(object, b.WatchFilter)
}
