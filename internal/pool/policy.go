package pool

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/cluster-api/util/annotations"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/node"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/policy"
)

// HasPolicy reports whether load or schedules have a say in a pool.
func HasPolicy(spec infrav1.PowerPoolSpec) bool { return spec.Load != nil || len(spec.Schedules) > 0 }

// followPolicy adds the pool's hosts and Machines to what its policy has observed, and asks it.
func (p Pool) followPolicy(plan *Plan, c census, now time.Time) {
	observed := p.Policy
	observed.Spec, observed.Replicas, observed.Members = p.Spec, plan.Replicas, p.Members(now)
	observed.Leaving = map[string]time.Time{}
	for _, machine := range p.Machines {
		if machine.Deleting {
			observed.Leaving[machine.Name] = machine.DeletedAt
		}
	}
	observed.Hold = cmp.Or(observed.Hold, p.holdsPolicy(plan))

	taken := sets.New[string]()
	for _, member := range observed.Members {
		taken.Insert(member.Name)
	}
	if stranded := observed.Steps.Stranded; stranded != nil {
		p.Need.Prefer = stranded.Host
	}
	// Behind the hosts that are free come those that have to join, or to leave another Machine first.
	for _, host := range slices.Concat(fleet.Choose(c.usable, p.Need, now).Hosts, c.usable) {
		if !taken.Has(host.Name) {
			taken.Insert(host.Name)
			observed.Spares = append(observed.Spares, policyHost(host))
		}
	}
	plan.Policy, plan.PolicyMemory = policy.Next(observed, p.PolicyMemory, now)
	if again := plan.Policy.Again; !again.IsZero() && (plan.Again.IsZero() || again.Before(plan.Again)) {
		plan.Again = again
	}
}

func (p Pool) holdsPolicy(plan *Plan) string {
	switch {
	case p.New && !plan.Adopted:
		return "Waiting until the state of every host is known."
	case slices.ContainsFunc(p.Machines, func(machine Machine) bool { return machine.Set != p.Machines[0].Set }):
		// Cluster API picks the MachineSet first, whichever Machine is marked.
		return "Waiting for the rollout to end."
	case slices.ContainsFunc(p.Hosts, func(host fleet.Host) bool { return host.HandedTo(p.Spec.TargetRef) }):
		return "Waiting for a host to be handed over."
	}
	return ""
}

// Members returns the Machines that are not being deleted, with their hosts.
func (p Pool) Members(now time.Time) []policy.Member {
	var members []policy.Member
	for _, machine := range p.Machines {
		if machine.Deleting {
			continue
		}
		member := policy.Member{Machine: machine.Name, Mark: machine.Mark}
		host, held := p.hostOf(machine.Name)
		switch {
		case held:
			member.Host, member.Node, member.Stage, member.Stays = policyHost(host), host.NodeName(), policy.Waking, stays(host, now)
			if host.Claim().Stage == infrav1.ClaimProvisioned {
				member.Stage = policy.Serving
			}
		case machine.Provisioned:
			member.Stage = policy.Lost
		}
		members = append(members, member)
	}
	slices.SortFunc(members, func(a, b policy.Member) int { return cmp.Compare(a.Machine, b.Machine) })
	return members
}

func stays(host fleet.Host, now time.Time) string {
	if mode, _, _ := host.Mode(now); mode != infrav1.ModeAuto {
		return fmt.Sprintf("Host %s is %s.", host.Name, mode)
	}
	if annotations.HasPaused(host) {
		return fmt.Sprintf("Host %s is paused.", host.Name)
	}
	return ""
}

func policyHost(host fleet.Host) policy.Host {
	allocatable := node.Allocatable(host.PowerHost, host.Node())
	wake := cmp.Or(host.Timings().SlowestWake(), host.Spec.Timeouts.Wake())
	if !host.Joined() {
		wake += host.Spec.Join.Timeout()
	}
	return policy.Host{Name: host.Name, CPU: allocatable.Cpu().AsApproximateFloat64(), Memory: allocatable.Memory().AsApproximateFloat64(), Wake: wake}
}
