package powerpool

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/labels/format"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/reconciler"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/policy"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/pool"
)

// +kubebuilder:rbac:groups=infrastructure.cluster.x-k8s.io,resources=powerclusters,verbs=get;list;watch

// observeCluster returns what the pool shares with others, and the Nodes that are on their way out.
func (r *Reconciler) observeCluster(ctx context.Context, s *scope, hosts []fleet.Host) (cluster policy.Cluster, leaving []string, err error) {
	if ref := s.cluster.Spec.InfrastructureRef; ref.Kind == "PowerCluster" {
		powerCluster, err := objects.Find[infrav1.PowerCluster](ctx, r.Client, s.cluster.Namespace, ref.Name)
		if err != nil {
			return cluster, nil, err
		}
		if powerCluster == nil {
			return cluster, nil, reconciler.Because(infrav1.TargetNotFoundReason, "PowerCluster %s, which may set minAwakeHosts, does not exist. Create it.", ref.Name)
		}
		cluster.MinAwakeHosts = ptr.Deref(powerCluster.Spec.MinAwakeHosts, 0)
		if perMinute := powerCluster.Spec.WakesPerMinute; perMinute > 0 {
			cluster.WakeGap = time.Minute / time.Duration(perMinute)
		}
	}
	pools, machines := &infrav1.PowerPoolList{}, &clusterv1.MachineList{}
	if err := r.Client.List(ctx, pools, client.InNamespace(s.pool.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return cluster, nil, err
	}
	err = r.Client.List(ctx, machines, client.InNamespace(s.pool.Namespace), client.MatchingLabels{clusterv1.ClusterNameLabel: s.cluster.Name}, client.UnsafeDisableDeepCopy)
	if err != nil {
		return cluster, nil, err
	}

	going := sets.New[string]()
	for _, t := range s.targets {
		i := slices.IndexFunc(pools.Items, func(other infrav1.PowerPool) bool { return t.is(other.Spec.TargetRef) && pool.HasPolicy(other.Spec) })
		if i < 0 || t.clusterName != s.cluster.Name {
			continue
		}
		if r.trackers.behind(&pools.Items[i], t) {
			return cluster, nil, errCacheBehind
		}
		if t.is(s.pool.Spec.TargetRef) {
			continue
		}
		usable, err := r.usableHosts(ctx, t, hosts)
		if err != nil {
			return cluster, nil, err
		}
		addSibling(&cluster, &pools.Items[i], t, machines.Items, usable)
		if steps, _ := policy.ParseSteps(t.GetAnnotations()); steps.Last != nil {
			going.Insert(steps.Last.Machine)
		}
	}
	for i := range machines.Items {
		if machine := &machines.Items[i]; machine.Status.NodeRef.IsDefined() && (objects.Deleting(machine) || going.Has(machine.Name)) {
			leaving = append(leaving, machine.Status.NodeRef.Name)
		}
	}
	slices.Sort(leaving)
	return cluster, leaving, nil
}

// usableHosts counts those of another pool's target. One whose template cannot be read has no known limit.
func (r *Reconciler) usableHosts(ctx context.Context, t target, hosts []fleet.Host) (int32, error) {
	need, err := r.need(ctx, t)
	if _, explained := errors.AsType[*reconciler.Problem](err); explained {
		return math.MaxInt32, nil
	} else if err != nil {
		return 0, err
	}
	_, machines, err := r.machines(ctx, t)
	return pool.Pool{Need: need, Machines: machines, Hosts: hosts, HasBootstrapData: t.hasBootstrapData()}.Usable(r.Clock.Now()), err
}

func addSibling(cluster *policy.Cluster, sibling *infrav1.PowerPool, t target, machines []clusterv1.Machine, usable int32) {
	replicas := ptr.Deref(*t.replicas, 0)
	var awake, scheduled int32
	for i := range machines {
		machine := &machines[i]
		if machine.Labels[t.machineLabel] == format.MustFormatValue(t.GetName()) && machine.Status.NodeRef.IsDefined() && !objects.Deleting(machine) {
			awake++
		}
	}
	for _, entry := range sibling.Spec.Schedules {
		scheduled = max(scheduled, entry.Replicas)
	}
	replicas, scheduled = min(replicas, usable), min(scheduled, usable)
	// Not less those that are awake: a lead that shrank as they woke would let this pool's hosts go again.
	cluster.OthersWakes += max(scheduled-ptr.Deref(sibling.Spec.MinReplicas, 0), 0)
	if sibling.Spec.Scaling == infrav1.ScalingPolicy {
		cluster.OthersReplicas += replicas
		cluster.OthersAwake += min(awake, replicas)
	}
}
