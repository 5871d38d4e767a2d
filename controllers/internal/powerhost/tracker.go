package powerhost

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/node"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// tracker is what this process has seen of one host. All of it may be lost at
// any moment: losing it makes the provider wait longer, never act sooner. Only
// the host's own reconcile changes it, apart from cluster and standby.
type tracker struct {
	uid     types.UID
	request ctrl.Request
	// node is the host's namespace and the name of its Node, which cannot be changed.
	node   types.NamespacedName
	runner *power.Runner
	joins  *join.Runner
	// cluster is the name of the Cluster that has a say in the host. Calls in the background read it.
	cluster atomic.Pointer[string]
	standby standby
	pulse   node.Pulse
	// watchedSince is when the unbroken view of the cluster began, and lostSince
	// when the connection went away.
	watchedSince, lostSince time.Time
	// unansweredAt is when a request last went unanswered, if the cluster has not answered since.
	unansweredAt time.Time
	// aloneSince is since when no cluster has had a say.
	aloneSince time.Time
	// protectingSince is when the Node was first found marked Kept and deletable.
	protectingSince time.Time
	// written is the record as we last wrote it, to tell when the cache is behind.
	written *infrav1.PowerHostRecord
	// paused is set while the last view had the host paused, and ending while the
	// last live view had it let go of.
	paused, ending bool
	credentials    credentials
	devices        devices
	reported       reported
	// unreported counts the reconciles in a row that left the status to the next.
	unreported int
	// fellBack is when an Event last told of a method that stood in for another.
	fellBack time.Time
}

// interrupt forgets the heartbeats, and has every deadline start again.
func (t *tracker) interrupt() { t.watchedSince, t.pulse = time.Time{}, t.pulse.Interrupted() }

// follow forgets what was seen of another cluster.
func (t *tracker) follow(cluster string) {
	if before := t.cluster.Swap(&cluster); before != nil && *before != cluster {
		t.interrupt()
	}
}

// trackers holds the tracker of each host.
type trackers struct {
	mu     sync.Mutex
	byHost map[types.NamespacedName]*tracker
	// byNode has slices that are replaced, never changed.
	byNode map[types.NamespacedName][]*tracker
	queue  workqueue.TypedInterface[ctrl.Request]
	// lifetime ends when the controller does. Device calls outlive a reconcile.
	lifetime context.Context //nolint:containedctx // See above.
}

func (ts *trackers) start(ctx context.Context, queue workqueue.TypedInterface[ctrl.Request]) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.lifetime, ts.queue, ts.byHost = ctx, queue, map[types.NamespacedName]*tracker{}
	ts.byNode = map[types.NamespacedName][]*tracker{}
}

func (ts *trackers) of(host *infrav1.PowerHost, clock clock.PassiveClock) *tracker {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	key := client.ObjectKeyFromObject(host)
	t := ts.byHost[key]
	if t == nil || t.uid != host.UID {
		ts.remove(key)
		t = &tracker{
			request:  ctrl.Request{NamespacedName: key},
			node:     types.NamespacedName{Namespace: host.Namespace, Name: host.NodeName()},
			uid:      host.UID,
			runner:   power.NewRunner(clock, func() { ts.queue.Add(ctrl.Request{NamespacedName: key}) }),
			reported: reportedIn(host),
		}
		t.joins = join.NewRunner(t.runner.Background)
		ts.byHost[key], ts.byNode[t.node] = t, append(slices.Clone(ts.byNode[t.node]), t)
	}
	return t
}

// queueIn returns a timer that queues a host.
func (ts *trackers) queueIn(wait time.Duration, request ctrl.Request) clock.Timer {
	return clock.RealClock{}.AfterFunc(wait, func() { ts.queue.Add(request) })
}

// ofNode returns the trackers of a namespace's hosts whose Node has this name.
func (ts *trackers) ofNode(namespace, name string) []*tracker {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	return ts.byNode[types.NamespacedName{Namespace: namespace, Name: name}]
}

func (ts *trackers) forget(key types.NamespacedName) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.remove(key)
}

// remove needs the lock.
func (ts *trackers) remove(key types.NamespacedName) {
	t := ts.byHost[key]
	if t == nil {
		return
	}
	t.runner.AbortSleep()
	t.runner.AbortWake()
	t.resume()
	delete(ts.byHost, key)
	ts.byNode[t.node] = slices.DeleteFunc(slices.Clone(ts.byNode[t.node]), func(other *tracker) bool { return other == t })
	if len(ts.byNode[t.node]) == 0 {
		delete(ts.byNode, t.node)
	}
}
