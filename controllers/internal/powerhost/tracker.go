package powerhost

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/node"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/workload"
)

// tracker is what this process has seen of one host. All of it may be lost at
// any moment: losing it makes the provider wait longer, never act sooner. Only
// the host's own reconcile changes it.
type tracker struct {
	uid       types.UID
	namespace string
	nodeName  string
	// notify queues the host, and stop ends its calls.
	notify, stop func()
	monitor      *power.Monitor
	joins        *join.Monitor

	// cluster is the one that has a say in the host, or nil. Calls in the background read it.
	cluster  atomic.Pointer[workload.Cluster]
	follower *workload.Follower
	// since is when the host's deadlines last began to run, and alone is set if they do so without a cluster.
	since time.Time
	alone bool

	// protectingSince is when the Node was first found marked and deletable. policyRefused is set if the cluster refused to mend that.
	protectingSince time.Time
	policyRefused   bool
	// runsManager is set once the host has shown the manager's boot ID, and outlasts its Node.
	runsManager bool
	// openedFor is the last claim for which the Node was written before the record.
	openedFor  time.Time
	rangeWait  node.RangeWait
	written    written
	identities identities
	hadRecord  bool
	// released is set once the provider has let go of a host that had a record.
	released bool
	// paused is set while the host was last found paused, and ending while uncached reads had it let go of.
	paused, ending bool
	credentials    credentials
	devices        devices
	reported       reported
	// comparedAt is when the other hosts were last looked at for one to go instead.
	comparedAt time.Time
	// named is a Machine that was seen being deleted while its pool still wanted it.
	named types.UID
	// fellBack is when an Event last told of a method that stood in for another.
	fellBack time.Time
	// unreportedSince is since when the status has been left to a later reconcile, or zero.
	unreportedSince time.Time
}

// follow has the host hear of its Node in this Cluster, and in no other.
func (t *tracker) follow(clusters *workload.Clusters, name string) {
	var cluster *workload.Cluster
	if name != "" {
		cluster = clusters.Of(client.ObjectKey{Namespace: t.namespace, Name: name})
	}
	if t.cluster.Swap(cluster) == cluster {
		return
	}
	if t.follower != nil {
		t.follower.Stop()
	}
	if t.follower = nil; cluster != nil {
		t.follower = cluster.Follow(t.nodeName, t.notify)
	}
	if !t.alone {
		t.since = time.Time{}
	}
}

// watchedSince returns when the host's deadlines began to run, with a cluster or without.
func (t *tracker) watchedSince(now time.Time, alone bool) time.Time {
	if t.since.IsZero() || t.alone != alone {
		t.since, t.alone = now, alone
	}
	return t.since
}

// failed tells the host's cluster of a reconcile that has ended with err, which may be nil.
func (t *tracker) failed(err error, began time.Time) {
	if cluster := t.cluster.Load(); cluster != nil {
		cluster.Failed(err, began)
	}
}

// trackers holds the tracker of each host.
type trackers struct {
	mu     sync.Mutex
	byHost map[types.NamespacedName]*tracker
	queue  workqueue.TypedInterface[ctrl.Request]
	// lifetime ends when the controller does. Device calls outlive a reconcile.
	lifetime context.Context //nolint:containedctx // See above.
}

func (ts *trackers) start(ctx context.Context, queue workqueue.TypedInterface[ctrl.Request]) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.lifetime, ts.queue, ts.byHost = ctx, queue, map[types.NamespacedName]*tracker{}
}

func (ts *trackers) of(object *infrav1.PowerHost) *tracker {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	key := client.ObjectKeyFromObject(object)
	if t := ts.byHost[key]; t != nil && t.uid == object.UID {
		return t
	}
	ts.remove(key)
	lifetime, stop := context.WithCancel(ts.lifetime)
	notify := func() { ts.queue.Add(ctrl.Request{NamespacedName: key}) }
	ts.byHost[key] = &tracker{
		uid: object.UID, namespace: object.Namespace, nodeName: object.NodeName(), notify: notify, stop: stop,
		monitor: power.NewMonitor(lifetime, notify), joins: join.NewMonitor(lifetime, notify), reported: reportedIn(&object.Status),
	}
	return ts.byHost[key]
}

// isEcho reports whether a record has changed by nothing but the last write of its host's reconcile.
func (ts *trackers) isEcho(e event.UpdateEvent) bool {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t, generation := ts.byHost[client.ObjectKeyFromObject(e.ObjectNew)], e.ObjectNew.GetGeneration()
	return t != nil && generation == e.ObjectOld.GetGeneration()+1 && generation == t.written.recordGeneration.Load() && !objects.Deleting(e.ObjectNew)
}

func (ts *trackers) forget(key types.NamespacedName) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.remove(key)
}

// remove needs the lock.
func (ts *trackers) remove(key types.NamespacedName) {
	if t := ts.byHost[key]; t != nil {
		t.stop()
		t.follow(nil, "")
		delete(ts.byHost, key)
	}
}
