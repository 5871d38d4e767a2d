// Package handover decides whether the host of a deleted Machine goes with it, or is kept for another. It does no I/O.
//
// Cluster API picks the Machine to delete without a look at pods, and cannot call a deletion back. But
// the Machines of a pool are interchangeable, and a claim on a running host restarts nothing.
package handover

import (
	"fmt"
	"math"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/host"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/limit"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

const (
	// PoolGrace is how long a drain waits for a change of pools that is only half made.
	PoolGrace = 30 * time.Second
	// statusGrace is how long a MachineSet may take to say that it is scaling down.
	statusGrace = 3 * time.Second
)

// Departing is a running host whose Machine is being deleted, and all around it.
type Departing struct {
	Host fleet.Host
	// Machine is nil once it has gone, and the host waits for the next.
	Machine *clusterv1.Machine
	Survey  *survey.Survey
	// Named is set if the Machine was seen being deleted before any scale-down.
	Named bool
	// Busy is set if the Node has pods that a drain would move.
	Busy bool
	// Compare has the other hosts looked at for one that is cheaper to empty. That takes Cluster.
	Compare bool
	Cluster *placement.Cluster
	// Limits tell the hosts under a freeze, of which none goes in place of another.
	Limits limit.Set
	// Since is when the provider could first see the deletion.
	Since, Now time.Time
}

// Choose decides. It asks for Cluster if it needs that, and is then to be called again.
func Choose(d Departing) (choice host.Choice, needsCluster bool) {
	if d.Machine == nil {
		return d.await()
	}
	owner := metav1.GetControllerOfNoCopy(d.Machine)
	if owner == nil || owner.Kind != infrav1.MachineSetKind {
		return host.Choice{Departure: infrav1.DepartureReplaced}, false
	}
	own, set := d.findSet(owner)
	if own == nil || !d.takes(own) {
		return d.move(own == nil || deleting(own))
	}
	switch replaced, rolling := rollout(own, set); {
	case replaced:
		return host.Choice{Departure: infrav1.DepartureReplaced}, false
	case rolling:
		return host.Choice{Departure: infrav1.DepartureChosen}, false
	case WasReset(own, own.Replicas) && own.PowerPool != nil && d.within(PoolGrace):
		return host.Choice{Wait: fmt.Sprintf("Waiting for PowerPool %s to put back the replicas of %s.", own.PowerPool.Name, own.GetName())}, false
	}
	return d.scaleDown(own, set)
}

// WasReset reports whether a PowerPool's target looks as one does that has been replaced by a manifest without replicas.
func WasReset(target metav1.Object, replicas int32) bool {
	return replicas == 1 && target.GetAnnotations()[infrav1.FollowedAnnotation] == ""
}

func (d Departing) scaleDown(own *survey.Pool, set *clusterv1.MachineSet) (choice host.Choice, needsCluster bool) {
	vacant := d.staying(own) < own.Replicas
	switch choice.Departure = d.Host.Claim().Departure; {
	case choice.Departure != "":
	case metav1.HasAnnotation(d.Machine.ObjectMeta, clusterv1.DeleteMachineAnnotation), fleet.Displaced(own.Hosts).Has(d.Machine.Name), d.Named && !vacant:
		choice.Departure = infrav1.DepartureChosen
	case !vacant, d.wasScaledDown(own, set):
		choice.Departure = infrav1.DepartureSurplus
	case d.within(statusGrace):
		return host.Choice{Wait: "Waiting to learn whether its pool was scaled down.", Departure: infrav1.DepartureReplaced}, false
	default:
		choice.Departure = infrav1.DepartureReplaced
	}

	switch mode, _, _ := d.Host.Mode(d.Now); {
	case vacant && (choice.Departure != infrav1.DepartureReplaced || mode == infrav1.ModeAlwaysOn):
		choice.HandOver = &infrav1.HandOver{Pool: own.Ref()}
	case !d.Busy:
	case live(own).Len() > int(own.Replicas) && d.within(PoolGrace):
		// A pod may have room only on a Node that is about to leave too.
		return host.Choice{Wait: "Waiting for Cluster API to delete the other Machines that go."}, false
	case choice.Departure == infrav1.DepartureSurplus:
		choice.HandOver, needsCluster = d.substitute(own)
	}
	return choice, needsCluster
}

// move is for a host whose pool has been deleted, or no longer selects it.
func (d Departing) move(poolDeleted bool) (choice host.Choice, needsCluster bool) {
	choice.Departure = infrav1.DepartureChosen
	if i := slices.IndexFunc(d.Survey.Pools, d.takes); i >= 0 {
		next := d.Survey.Pools[i]
		staying, powerPool := d.staying(next), next.PowerPool
		if staying < next.Replicas {
			choice.HandOver = &infrav1.HandOver{Pool: next.Ref()}
		} else if d.Busy && (powerPool == nil || powerPool.Spec.Scaling != infrav1.ScalingAllHosts) {
			choice.HandOver, needsCluster = d.substitute(next)
		}
		if choice.HandOver == nil && powerPool != nil && staying < ptr.Deref(powerPool.Spec.MaxReplicas, math.MaxInt32) {
			choice.HandOver = &infrav1.HandOver{Pool: next.Ref(), Grows: true}
		}
	}
	if choice.HandOver == nil && poolDeleted && d.Busy && d.within(PoolGrace) {
		return host.Choice{Wait: "Its pool has been deleted. Waiting half a minute for another that selects it."}, needsCluster
	}
	return choice, needsCluster
}

// await keeps a hand-over as it is while its pool has room, and otherwise tries to make some once more.
func (d Departing) await() (choice host.Choice, needsCluster bool) {
	handOver := d.Host.HandOver()
	i := slices.IndexFunc(d.Survey.Pools, func(pool *survey.Pool) bool { return pool.Ref() == handOver.Pool && d.takes(pool) })
	if i < 0 {
		return choice, false
	}
	switch pool := d.Survey.Pools[i]; {
	case d.staying(pool) < pool.Replicas, handOver.Grows && d.Now.Before(handOver.Since.Add(host.Reservation)):
		choice.HandOver = handOver
	case d.Busy && pool.Replicas > 0:
		choice.HandOver, needsCluster = d.substitute(pool)
	}
	return choice, needsCluster
}

func (d Departing) within(grace time.Duration) bool { return d.Now.Before(d.Since.Add(grace)) }

func (d Departing) findSet(owner *metav1.OwnerReference) (*survey.Pool, *clusterv1.MachineSet) {
	for _, pool := range d.Survey.Pools {
		if i := slices.IndexFunc(pool.Sets, func(set *clusterv1.MachineSet) bool { return set.Name == owner.Name }); i >= 0 {
			return pool, pool.Sets[i]
		}
	}
	return nil, nil
}

// takes reports whether a new Machine of a pool could claim the host.
func (d Departing) takes(pool *survey.Pool) bool {
	need, readable := pool.Need()
	return readable && !deleting(pool) && need.Selects(d.Host)
}

// staying leaves the host itself out, whatever a cache says of it.
func (d Departing) staying(pool *survey.Pool) int32 {
	others := slices.DeleteFunc(slices.Clone(pool.Hosts), func(other fleet.Host) bool { return other.Name == d.Host.Name })
	return fleet.Staying(others, pool.Ref(), live(pool).Difference(fleet.Displaced([]fleet.Host{d.Host})))
}

// wasScaledDown tells a scale-down that has been undone from a Machine that a person has deleted.
func (d Departing) wasScaledDown(pool *survey.Pool, set *clusterv1.MachineSet) bool {
	said := conditions.Get(set, clusterv1.MachineSetScalingDownCondition)
	return ptr.Deref(set.Spec.Replicas, 0) < pool.Replicas || (said != nil && said.LastTransitionTime.After(d.Machine.DeletionTimestamp.Add(-statusGrace)) &&
		said.LastTransitionTime.After(d.Machine.CreationTimestamp.Time))
}

func live(pool *survey.Pool) sets.Set[string] {
	names := sets.New[string]()
	for _, machine := range pool.Machines {
		if !deleting(machine) {
			names.Insert(machine.Name)
		}
	}
	return names
}

func deleting(object metav1.Object) bool { return !object.GetDeletionTimestamp().IsZero() }
