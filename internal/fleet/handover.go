package fleet

import (
	"k8s.io/apimachinery/pkg/util/sets"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// HandOver returns the one that is under way, or nil.
func (h Host) HandOver() *infrav1.HandOver {
	if h.Record == nil {
		return nil
	}
	return h.Record.Spec.HandOver
}

// HandedTo reports whether the host is on its way to a Machine of a pool.
func (h Host) HandedTo(pool infrav1.TargetReference) bool {
	return h.HandOver() != nil && h.HandOver().Pool == pool
}

// Displaced returns the Machines that are to make room for a host that is handed over.
func Displaced(hosts []Host) sets.Set[string] {
	displaced := sets.New[string]()
	for _, host := range hosts {
		if handOver := host.HandOver(); handOver != nil && handOver.InsteadOf != "" {
			displaced.Insert(handOver.InsteadOf)
		}
	}
	return displaced
}

// Staying counts the hosts that a pool has once every hand-over is done. live are its Machines that are not being deleted.
func Staying(hosts []Host, pool infrav1.TargetReference, live sets.Set[string]) (count int32) {
	displaced := Displaced(hosts)
	for _, host := range hosts {
		if claim := host.Claim(); host.HandedTo(pool) || (claim != nil && live.Has(claim.MachineName) && !displaced.Has(claim.MachineName)) {
			count++
		}
	}
	return count
}
