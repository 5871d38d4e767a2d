package pool

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
)

// ceilingPatience is how long Machines that are being deleted do not count against maxReplicas.
const ceilingPatience = 5 * time.Minute

// withNewcomers returns the replicas that a pool needs for a host that moves in from another, or 0 if none does.
func (p Pool) withNewcomers() int32 {
	if !slices.ContainsFunc(p.Hosts, func(host fleet.Host) bool {
		return host.HandedTo(p.Spec.TargetRef) && host.HandOver().Grows && (!host.HandOver().Free || !host.Claimed())
	}) {
		return 0
	}
	live := sets.New[string]()
	for _, machine := range p.Machines {
		if !machine.Deleting {
			live.Insert(machine.Name)
		}
	}
	return fleet.Staying(p.Hosts, p.Spec.TargetRef, live)
}

func (p Pool) checkCeiling(plan *Plan, ceiling int32, now time.Time) {
	if plan.Replicas > ceiling {
		plan.AboveMax = fmt.Sprintf("The pool has %d replicas, and maxReplicas is %d. The autoscaler takes away only Nodes that it can spare. "+
			"Lower the replicas, or raise maxReplicas.", plan.Replicas, ceiling)
		return
	}
	var stuck []string
	for _, machine := range p.Machines {
		switch due := machine.DeletedAt.Add(ceilingPatience); {
		case !machine.Deleting, len(p.Machines) <= int(ceiling):
		case !now.Before(due):
			stuck = append(stuck, machine.Name)
		case plan.Again.IsZero() || due.Before(plan.Again):
			plan.Again = due
		}
	}
	if slices.Sort(stuck); int(plan.Replicas)+len(stuck) > int(ceiling) {
		plan.AboveMax = fmt.Sprintf("maxReplicas is %d, and the pool is larger until these Machines have gone: %.2000s. Their hosts say what they wait for.",
			ceiling, strings.Join(stuck, ", "))
	}
}
