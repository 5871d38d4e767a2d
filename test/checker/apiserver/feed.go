// Package apiserver feeds a checker from a real API server. It replays the changes of all
// objects in the order in which they were stored, a little behind the present.
package apiserver

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/checker"
)

const (
	// lag is how far the replay stays behind, for the watches of all kinds to have delivered.
	lag  = 2 * time.Second
	tick = 250 * time.Millisecond
	// leaderless is how old a renewal shows that no manager is at work.
	leaderless = 3 * time.Second
)

// Options say what is watched.
type Options struct {
	Client client.WithWatch
	// Namespace holds the hosts.
	Namespace string
	// LeaderNamespace holds the managers' lease. Without one, the caller tells the checker who leads.
	LeaderNamespace string
}

// Feed feeds one checker, which must be Deferred.
type Feed struct {
	checker *checker.Checker
	options Options
	missed  func(start, end time.Time)
	// leader last renewed the lease then.
	leader  string
	renewed time.Time

	mu sync.Mutex
	// changes have been seen and not replayed.
	changes []change
	// watching counts the watches that work, of those that are wanted. Until blindUntil one did not.
	watching, wanted int
	blindUntil       time.Time
	// replayed is the time up to which all has been replayed.
	replayed time.Time
}

type change struct {
	checker.Change
	// revision is etcd's. The lab has one etcd, so it orders the changes of all kinds.
	revision uint64
}

type source struct {
	list  client.ObjectList
	scope client.ListOption
}

// New returns a Feed that watches nothing yet.
func New(c *checker.Checker, options Options) *Feed {
	return &Feed{checker: c, options: options, missed: c.Missed}
}

func (f *Feed) sources() []source {
	ours, all := client.InNamespace(f.options.Namespace), client.InNamespace(metav1.NamespaceAll)
	sources := []source{
		{&infrav1.PowerHostList{}, ours}, {&infrav1.PowerHostRecordList{}, ours}, {&infrav1.PowerMachineList{}, ours}, {&infrav1.PowerClusterList{}, ours},
		{&infrav1.PowerLimitList{}, ours}, {&controlplanev1.AdoptedControlPlaneList{}, ours},
		{&clusterv1.MachineList{}, ours}, {&clusterv1.ClusterList{}, ours}, {&clusterv1.MachineDrainRuleList{}, ours},
		{&corev1.NodeList{}, all}, {&corev1.PodList{}, all}, {&corev1.PersistentVolumeList{}, all},
		{&corev1.NamespaceList{}, client.MatchingFields{"metadata.name": f.options.Namespace}},
	}
	if f.options.LeaderNamespace != "" {
		sources = append(sources, source{&coordinationv1.LeaseList{}, client.InNamespace(f.options.LeaderNamespace)})
	}
	return sources
}

// Run feeds the checker until the context ends.
func (f *Feed) Run(ctx context.Context) {
	var watches sync.WaitGroup
	defer watches.Wait()
	sources := f.sources()
	f.mu.Lock()
	f.wanted = len(sources)
	f.mu.Unlock()
	for _, source := range sources {
		watches.Go(func() { f.follow(ctx, source) })
	}
	for pause(ctx, tick) {
		f.replay(time.Now().Add(-lag))
	}
}

func (f *Feed) replay(horizon time.Time) {
	changes, complete := f.take(horizon)
	if !complete {
		return
	}
	for _, one := range changes {
		if lease, isLease := one.Object.(*coordinationv1.Lease); isLease {
			f.followLeader(ptr.Deref(lease.Spec.HolderIdentity, ""), one.At)
		} else {
			f.checker.Stored(one.Change)
		}
	}
	if !f.renewed.IsZero() && horizon.Sub(f.renewed) > leaderless {
		f.checker.SetLeading(false, f.renewed)
	}
	f.checker.Advance(horizon)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.replayed = horizon
}

func (f *Feed) followLeader(holder string, at time.Time) {
	if holder == "" {
		return
	}
	if holder != f.leader {
		f.checker.SetLeading(false, f.renewed)
	}
	f.leader, f.renewed = holder, at
	f.checker.SetLeading(true, at)
}

// take returns the next changes, and false if some before the horizon may be yet to come.
func (f *Feed) take(horizon time.Time) ([]change, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.watching < f.wanted || !f.blindUntil.Before(horizon) {
		return nil, false
	}
	slices.SortStableFunc(f.changes, func(a, b change) int { return cmp.Compare(a.revision, b.revision) })
	// Whatever was stored before a change that is due has happened before the horizon too.
	var due int
	for i, one := range f.changes {
		if one.At.Before(horizon) {
			due = i + 1
		}
	}
	taken := f.changes[:due]
	f.changes = slices.Clone(f.changes[due:])
	return taken, true
}

// CatchUp returns when all that has happened so far is judged and reported.
func (f *Feed) CatchUp(ctx context.Context) error {
	for due := time.Now().Add(f.checker.Transit()); pause(ctx, tick); {
		f.mu.Lock()
		done := f.replayed.After(due)
		f.mu.Unlock()
		if done {
			return nil
		}
	}
	return fmt.Errorf("waiting for the checker: %w", ctx.Err())
}

func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
