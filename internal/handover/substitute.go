package handover

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/cluster-api/util/annotations"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

type candidate struct {
	fleet.Host
	cost placement.Cost
	pods int
}

// substitute finds the host of a pool that is cheapest to empty, if that is cheaper than this one.
func (d Departing) substitute(pool *survey.Pool) (_ *infrav1.HandOver, needsCluster bool) {
	candidates := d.candidates(pool)
	if !d.Compare || len(candidates) == 0 || d.Limits.Freeze(d.Host) != nil {
		return nil, false
	}
	if d.Cluster == nil {
		return nil, true
	}
	leaving := AlsoLeaving(d.Survey, d.Host)
	for i := range candidates {
		c := &candidates[i]
		c.cost, c.pods = d.Cluster.CostOf(c.NodeName(), leaving)
	}
	best := slices.MinFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.cost, b.cost), cmp.Compare(ptr.Deref(a.Spec.Priority, 0), ptr.Deref(b.Spec.Priority, 0)), cmp.Compare(a.pods, b.pods), cmp.Compare(a.Name, b.Name))
	})
	if own, _ := d.Cluster.CostOf(d.Host.NodeName(), leaving); best.cost >= own {
		return nil, false
	}
	return &infrav1.HandOver{Pool: pool.Ref(), InsteadOf: best.MachineName()}, false
}

// candidates are the hosts that would sleep if their Machines were deleted.
func (d Departing) candidates(pool *survey.Pool) (all []candidate) {
	machines := live(pool).Difference(fleet.Displaced(pool.Hosts))
	for _, machine := range pool.Machines {
		if annotations.HasPaused(machine) {
			machines.Delete(machine.Name)
		}
	}
	for _, other := range pool.Hosts {
		mode, _, _ := other.Mode(d.Now)
		if claim := other.Claim(); claim != nil && machines.Has(claim.MachineName) && other.Name != d.Host.Name &&
			mode == infrav1.ModeAuto && !annotations.HasPaused(other) && !deleting(other) && other.HandOver() == nil && d.Limits.Freeze(other) == nil {
			all = append(all, candidate{Host: other})
		}
	}
	return all
}

// AlsoLeaving returns the other Nodes of a host's cluster whose Machines go, and that are not handed over.
func AlsoLeaving(s *survey.Survey, own fleet.Host) (nodes []string) {
	going := sets.New[string]()
	for _, pool := range s.Pools {
		going.Insert(fleet.Displaced(pool.Hosts).UnsortedList()...)
		for _, machine := range pool.Machines {
			if deleting(machine) {
				going.Insert(machine.Name)
			}
		}
	}
	for _, other := range s.Hosts {
		if claim := other.Claim(); claim != nil && going.Has(claim.MachineName) && other.HandOver() == nil && other.Name != own.Name && other.ClusterName() == own.ClusterName() {
			nodes = append(nodes, other.NodeName())
		}
	}
	return nodes
}
