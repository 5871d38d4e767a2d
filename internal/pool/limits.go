package pool

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/sets"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/limit"
)

// Limits are a cluster's, and the room that its ceilings leave.
type Limits struct {
	limit.Set
	Left limit.Room
}

// LimitsOf takes all limits and hosts of a namespace.
func LimitsOf(cluster string, all limit.Set, hosts []fleet.Host) Limits {
	own := all.Of(cluster)
	return Limits{Set: own, Left: own.Room(hosts)}
}

// againstPrejoin names a limit under which a host could not wake for its join, or not sleep after it.
func (l Limits) againstPrejoin(host fleet.Host) string {
	return cmp.Or(l.Left.Explain(host), l.ExplainFreeze(host))
}

// followsLimits reports whether the replicas are nobody's own, and so fall to what fits under a ceiling.
func (p Pool) followsLimits() bool {
	return p.Spec.Scaling == infrav1.ScalingAutoscaler || (p.Spec.Scaling == infrav1.ScalingPolicy && p.Spec.Action != infrav1.PolicyRecommend)
}

// fits returns how many Machines can have a host, if a ceiling is what decides that. The Machine of a
// shed host counts until it is being deleted: with fewer replicas, Cluster API would take any other.
func (p Pool) fits(c census) (machines int32, binding *limit.Limit) {
	if len(p.Limits.Left) == 0 {
		return 0, nil
	}
	claims, placed := sets.New[string](), sets.New[string]()
	for _, host := range p.Hosts {
		if host.Claimed() {
			claims.Insert(host.MachineName())
		}
	}
	for _, machine := range p.Machines {
		if !machine.Deleting && (machine.Provisioned || claims.Has(machine.Name)) {
			placed.Insert(machine.Name)
			machines++
		}
	}
	var others []fleet.Host
	for _, host := range c.candidates {
		if !host.Claimed() || !placed.Has(host.MachineName()) {
			others = append(others, host)
		}
	}
	more, binding := p.Limits.Left.Fit(others)
	return machines + more, binding
}
