package plan

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/planner"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/pool"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/workload"
)

// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=powerclusters;powermachinetemplates,verbs=get;list;watch

// gatherPods lets the pods that turn unschedulable together be packed together.
const gatherPods = 200 * time.Millisecond

// errCacheBehind is a race lost before any write was tried.
var errCacheBehind = apierrors.NewConflict(clusterv1.GroupVersion.WithResource("machinedeployments").GroupResource(), "", errors.New("the cache lacks a change"))

// scope is a Cluster and the objects around it, which may be the cache's own.
type scope struct {
	*tracker
	now          time.Time
	cluster      *clusterv1.Cluster
	powerCluster *infrav1.PowerCluster
	// pools are in the order of observed.Pools, and hosts are those that are in the cluster or free for it.
	pools []*survey.Pool
	hosts []survey.Host
	// connection is nil while the cluster's pods cannot be read, and cutOff is set if it cannot even be reached.
	connection *workload.Connection
	cutOff     bool
	waiting    []corev1.Pod
	// leaving are the Nodes that are on their way out.
	leaving []string

	observed planner.Cluster
	plan     planner.Plan
}

// observe reads only caches. It reports whether the Cluster has anything to do with the provider.
func (r *Reconciler) observe(ctx context.Context, s *scope) (ours bool, err error) {
	all, err := survey.Take(ctx, mine{r}, s.cluster.Namespace)
	if err != nil {
		return false, err
	}
	limits, err := r.observeLimits(ctx, s, all.Hosts)
	if err != nil {
		return false, err
	}
	s.pools = slices.DeleteFunc(all.Pools, func(p *survey.Pool) bool { return p.ClusterName != s.cluster.Name })
	s.hosts = slices.DeleteFunc(all.Hosts, func(host survey.Host) bool {
		return host.ClusterName() != s.cluster.Name && (host.Pool == nil || host.Pool.ClusterName != s.cluster.Name)
	})
	if len(s.pools)+len(s.hosts) == 0 {
		return false, nil
	}
	// No pool may count on a host that another has just let go.
	maps.DeleteFunc(s.overwritten, func(uid types.UID, version string) bool {
		return !slices.ContainsFunc(s.pools, func(p *survey.Pool) bool { return p.GetUID() == uid && p.GetResourceVersion() == version })
	})
	if len(s.overwritten) > 0 {
		return true, errCacheBehind
	}

	s.observed = pool.ForPlanner(s.cluster, s.pools, s.hosts, limits, s.now)
	if err := r.observePowerCluster(ctx, s); err != nil {
		return true, err
	}
	r.observePods(ctx, s)
	s.observeLeaving()
	s.observeReads()
	return true, nil
}

func (r *Reconciler) observeLimits(ctx context.Context, s *scope, all []survey.Host) (pool.Limits, error) {
	limits, err := r.Limits(ctx, r.Client, s.cluster.Namespace, s.now)
	if len(limits) == 0 {
		return pool.Limits{}, err
	}
	hosts := make([]fleet.Host, len(all))
	for i := range all {
		hosts[i] = all[i].Host
	}
	return pool.LimitsOf(s.cluster.Name, limits, hosts), nil
}

func (r *Reconciler) observePowerCluster(ctx context.Context, s *scope) (err error) {
	ref := s.cluster.Spec.InfrastructureRef
	if ref.Kind != "PowerCluster" {
		return nil
	}
	if s.powerCluster, err = objects.Find[infrav1.PowerCluster](ctx, r.Client, s.cluster.Namespace, ref.Name, client.UnsafeDisableDeepCopy); s.powerCluster == nil {
		for i := range s.observed.Pools {
			s.observed.Pools[i].Hold = fmt.Sprintf("PowerCluster %s, which may set minAwakeHosts, does not exist. Create it.", ref.Name)
		}
		return err
	}
	s.observed.MinAwakeHosts = ptr.Deref(s.powerCluster.Spec.MinAwakeHosts, 0)
	if perMinute := s.powerCluster.Spec.WakesPerMinute; perMinute > 0 {
		s.observed.WakeGap = time.Minute / time.Duration(perMinute)
	}
	return nil
}

func (r *Reconciler) observePods(ctx context.Context, s *scope) {
	request := ctrl.Request{NamespacedName: client.ObjectKeyFromObject(s.cluster)}
	var err error
	s.connection, err = r.Workloads.Connect(ctx, s.cluster)
	if s.cutOff = err != nil; !s.cutOff {
		s.waiting, err = r.Workloads.Of(request.NamespacedName).WaitingPods(ctx, s.connection, func() { r.queue.AddAfter(request, gatherPods) })
	}
	// Nearly every pod has a Node for a moment before it starts.
	s.waiting = slices.DeleteFunc(s.waiting, func(pod corev1.Pod) bool {
		return pod.Spec.NodeName != "" && !slices.ContainsFunc(s.hosts, func(host survey.Host) bool {
			return host.NodeName() == pod.Spec.NodeName && !host.Provisioned()
		})
	})
	slices.SortFunc(s.waiting, func(a, b corev1.Pod) int { return cmp.Compare(a.UID, b.UID) })
	if s.observed.PodsWait = len(s.waiting) > 0; err != nil {
		s.connection, s.observed.Unreachable = nil, unreachable(s.cluster, err)
		r.queue.AddAfter(request, planner.SampleInterval)
	}
}

func unreachable(cluster *clusterv1.Cluster, err error) string {
	return fmt.Sprintf("Cluster %s cannot be read: %.500v.", cluster.Name, err)
}

func (s *scope) observeLeaving() {
	going := sets.New[string]()
	for i := range s.observed.Pools {
		p := &s.observed.Pools[i]
		going.Insert(slices.Collect(maps.Keys(p.Leaving))...)
		if len(p.Members) > int(p.Replicas) {
			going.Insert(p.Steps.Leaving()...)
		}
	}
	for _, host := range s.hosts {
		if claim := host.Claim(); claim != nil && going.Has(claim.MachineName) && host.HandOver() == nil {
			s.leaving = append(s.leaving, host.NodeName())
		}
	}
}

func (s *scope) observeReads() {
	if latest := s.waits.get(); latest != nil && s.observed.PodsWait {
		s.observed.Waiting = new(latest.read)
		s.observed.Waiting.Outdated = latest.stamp != s.waitingStamp()
	}
	if latest := s.placements.get(); latest != nil {
		s.observed.Placement = new(latest.read)
		s.observed.Placement.Outdated = latest.stamp != s.leavingStamp()
	}
	s.observed.Rollouts = s.rollouts.get()

	before := s.byPool
	s.byPool = map[string]*poolTracker{}
	for i := range s.observed.Pools {
		p := &s.observed.Pools[i]
		if s.byPool[p.Name] = before[p.Name]; before[p.Name] == nil || before[p.Name].revision != p.Revision {
			s.byPool[p.Name] = &poolTracker{revision: p.Revision}
		}
		p.Sample = s.byPool[p.Name].samples.get()
	}
}

func (s *scope) leavingStamp() string { return strings.Join(s.leaving, ",") }

// waitingStamp changes with the pods that wait, and with the hosts.
func (s *scope) waitingStamp() string {
	sum := sha256.New()
	for i := range s.waiting {
		fmt.Fprintln(sum, s.waiting[i].UID, s.waiting[i].ResourceVersion)
	}
	for _, host := range s.hosts {
		fmt.Fprintln(sum, host.Name, host.Generation, ptr.Deref(host.Record, infrav1.PowerHostRecord{}).ResourceVersion)
	}
	return string(sum.Sum(nil))
}

// mine is the cache, without the hosts and PowerPools that fail the watch filter.
type mine struct{ *Reconciler }

func (m mine) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	return m.Client.Get(ctx, key, object, options...)
}

func (m mine) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	switch list.(type) {
	case *infrav1.PowerHostList, *infrav1.PowerPoolList:
		if m.WatchFilter != "" {
			options = append(options, client.MatchingLabels{clusterv1.WatchLabel: m.WatchFilter})
		}
	}
	return m.Client.List(ctx, list, options...)
}
