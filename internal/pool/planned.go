package pool

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/limit"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/node"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/planner"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/schedule"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

// PlannersMark is the value that tells the planner's delete-machine annotation from a person's.
const PlannersMark = "powerhost-policy"

// MarkOf says who has put that annotation on a Machine.
func MarkOf(machine *clusterv1.Machine) planner.Mark {
	switch value, marked := machine.Annotations[clusterv1.DeleteMachineAnnotation]; {
	case !marked:
		return planner.Unmarked
	case value == PlannersMark:
		return planner.OurMark
	}
	return planner.TheirMark
}

// HasBootstrapData reports whether a Machine could join a host.
func HasBootstrapData(machine *clusterv1.MachineSpec) bool {
	return machine.Bootstrap.ConfigRef.IsDefined() || ptr.Deref(machine.Bootstrap.DataSecretName, "") != ""
}

// Paused includes a paused rollout, whose template is not yet meant for any host.
func Paused(target metav1.Object) bool {
	deployment, ok := target.(*clusterv1.MachineDeployment)
	return annotations.HasPaused(target) || (ok && ptr.Deref(deployment.Spec.Paused, false))
}

// ReplicasSetBy reports whether a target is part of the Cluster's topology, and has its replicas from there.
func ReplicasSetBy(cluster *clusterv1.Cluster, target metav1.Object) bool {
	return slices.ContainsFunc(cluster.Spec.Topology.Workers.MachineDeployments, func(entry clusterv1.MachineDeploymentTopology) bool {
		return entry.Name == target.GetLabels()[clusterv1.ClusterTopologyMachineDeploymentNameLabel] && entry.Replicas != nil
	})
}

// ParseSchedules reads those of a PowerPool.
func ParseSchedules(spec *infrav1.PowerPoolSpec) (schedule.Set, error) {
	return schedule.Parse(spec.Schedules, field.NewPath("spec", "schedules"))
}

// ForPlanner returns a cluster's pools and hosts as the planner sees them. The pools keep their order.
func ForPlanner(cluster *clusterv1.Cluster, pools []*survey.Pool, hosts []survey.Host, limits Limits, now time.Time) planner.Cluster {
	var c planner.Cluster
	placed := sets.New[string]()
	for _, surveyed := range pools {
		p := plannedPool(cluster, surveyed, limits, now)
		for i := range p.Members {
			placed.Insert(p.Members[i].Name)
		}
		for i := range p.Free {
			placed.Insert(p.Free[i].Name)
		}
		c.Pools = append(c.Pools, p)
	}
	for _, host := range hosts {
		if claim := host.Claim(); !placed.Has(host.Name) && host.ClusterName() == cluster.Name {
			coming := claim != nil && claim.Stage == infrav1.ClaimPending && !claim.Prejoin
			c.Others = append(c.Others, planner.Other{Host: plannedHost(host.Host, now), Why: whyNotFree(host, limits.Left, now), Coming: coming})
		}
	}
	return c
}

func whyNotFree(host survey.Host, room limit.Room, now time.Time) string {
	switch obstacle := fleet.Obstacle(host.Host, fleet.Need{}, now); {
	case room.Against(host.Host) != nil && (obstacle == "" || host.IsShed()):
		return room.Explain(host.Host)
	case obstacle != "":
		return fmt.Sprintf("no Machine can claim it (%s). Its Claimable condition says more.", obstacle)
	case host.Pool == nil:
		return "no pool selects it. Give it the labels of one."
	}
	return "its pool has no bootstrap data to join it with."
}

func plannedPool(cluster *clusterv1.Cluster, s *survey.Pool, limits Limits, now time.Time) planner.Pool {
	p := planner.Pool{Name: s.Kind + " " + s.GetName(), Replicas: s.Replicas, Leaving: map[string]time.Time{}, Autoscaled: s.HasAutoscalerLimits()}
	if own := s.PowerPool; own != nil && own.DeletionTimestamp.IsZero() {
		p.Spec, p.Revision = own.Spec, fmt.Sprint(own.UID, "/", own.Generation)
		p.Autoscaled = p.Autoscaled || own.Spec.Scaling == infrav1.ScalingAutoscaler
	}
	need, readable := s.Need()
	p.Hold, p.Frozen = holds(s), freezes(cluster, s, readable)
	var err error
	if p.Steps, err = planner.ParseSteps(s.GetAnnotations()); err != nil {
		p.Hold = fmt.Sprintf("On %s, %v. Remove it.", p.Name, err)
	}
	if p.Schedules, err = ParseSchedules(&p.Spec); err != nil {
		p.Hold = "No host is put to sleep while a schedule cannot be read."
	}

	whole := Pool{Spec: infrav1.PowerPoolSpec{TargetRef: s.Ref()}, Need: need, Hosts: s.Hosts, HasBootstrapData: HasBootstrapData(&s.Machine), Limits: limits}
	for _, machine := range s.Machines {
		own := Machine{Name: machine.Name, Deleting: !machine.DeletionTimestamp.IsZero(), Provisioned: machine.Spec.ProviderID != ""}
		if whole.Machines = append(whole.Machines, own); own.Deleting {
			p.Leaving[machine.Name] = machine.DeletionTimestamp.Time
		}
	}
	if p.Members = members(s, limits.Set, now); readable {
		census := whole.takeCensus(now)
		p.Free = whole.free(census.usable, p.Members, now)
		if fits, binding := whole.fits(census); binding != nil {
			p.Limit, p.Fits = binding.String(), fits
		}
	}
	return p
}

func freezes(cluster *clusterv1.Cluster, s *survey.Pool, readable bool) string {
	switch name, own := s.Kind+" "+s.GetName(), s.PowerPool; {
	case annotations.HasPaused(s):
		return name + " is paused."
	case !s.GetDeletionTimestamp().IsZero():
		return name + " is being deleted."
	case !readable:
		return name + " has no PowerMachineTemplate that can be read."
	case own == nil || !own.DeletionTimestamp.IsZero():
	case annotations.HasPaused(own):
		return "PowerPool " + own.Name + " is paused."
	case ReplicasSetBy(cluster, s):
		return name + " has its replicas from the topology of its Cluster."
	case s.GetAnnotations()[infrav1.FollowedAnnotation] == "":
		return "PowerPool " + own.Name + " has yet to take it up."
	}
	return ""
}

func holds(s *survey.Pool) string {
	switch {
	case Paused(s.Object):
		return fmt.Sprintf("%s %s is paused.", s.Kind, s.GetName())
	case s.PowerPool != nil && !metav1.HasAnnotation(s.PowerPool.ObjectMeta, infrav1.AdoptedAnnotation):
		return "Waiting until the state of every host is known."
	case slices.ContainsFunc(s.Machines, func(machine *clusterv1.Machine) bool {
		return machine.Labels[clusterv1.MachineSetNameLabel] != s.Machines[0].Labels[clusterv1.MachineSetNameLabel]
	}):
		// Cluster API picks the MachineSet first, whichever Machine is marked.
		return "Waiting for the rollout to end."
	case slices.ContainsFunc(s.Hosts, func(host fleet.Host) bool { return host.HandedTo(s.Ref()) }):
		return "Waiting for a host to be handed over."
	}
	return ""
}

func members(s *survey.Pool, limits limit.Set, now time.Time) (all []planner.Member) {
	hostOf := map[string]fleet.Host{}
	for _, host := range s.Hosts {
		if host.Claimed() {
			hostOf[host.MachineName()] = host
		}
	}
	for _, machine := range s.Machines {
		member := planner.Member{Machine: machine.Name, Mark: MarkOf(machine)}
		switch host, held := hostOf[machine.Name]; {
		case !machine.DeletionTimestamp.IsZero():
			continue
		case held:
			member.Host, member.Stage, member.Since = plannedHost(host, now), planner.Waking, host.Claim().Since.Time
			if host.Provisioned() {
				member.Stage = planner.Serving
			}
			member.Stays = cmp.Or(member.Stays, limits.ExplainFreeze(host))
		case machine.Spec.ProviderID != "":
			member.Stage = planner.Lost
		}
		all = append(all, member)
	}
	slices.SortFunc(all, func(a, b planner.Member) int { return cmp.Compare(a.Machine, b.Machine) })
	return all
}

// free puts behind the hosts that can be claimed now those that have to join, or to leave another Machine first.
func (p Pool) free(usable []fleet.Host, members []planner.Member, now time.Time) (free []planner.Host) {
	taken := sets.New[string]()
	for i := range members {
		taken.Insert(members[i].Name)
	}
	for _, host := range slices.Concat(fleet.Choose(usable, p.Need, now).Hosts, usable) {
		if !taken.Has(host.Name) && p.Limits.Left.Against(host) == nil {
			taken.Insert(host.Name)
			planned := plannedHost(host, now)
			planned.Reserved = host.HandedTo(p.Spec.TargetRef)
			free = append(free, planned)
		}
	}
	return free
}

func plannedHost(host fleet.Host, now time.Time) planner.Host {
	allocatable, state := node.Allocatable(host.PowerHost, host.Node()), host.State()
	planned := planner.Host{
		Name: host.Name, Node: host.NodeName(), CPU: allocatable.Cpu().AsApproximateFloat64(), Memory: allocatable.Memory().AsApproximateFloat64(),
		Priority: ptr.Deref(host.Spec.Priority, 0), Wake: cmp.Or(host.Timings().SlowestWake(), host.Spec.Timeouts.Wake()), Stays: stays(host, now),
		Running: (state == infrav1.StateAwake || state == infrav1.StateDraining) && !host.WithoutKubelet(), Joins: !host.Joined(),
	}
	if planned.Watts, planned.Guessed = host.IdleWatts(); planned.Joins {
		planned.Wake += host.Spec.Join.Timeout()
	}
	if host.Record == nil {
		return planned
	}
	record := &host.Record.Spec
	planned.Cycles, planned.Stay = record.Cycles, ptr.Deref(record.Stay, infrav1.Stay{}).Reason
	if remembered := host.Node(); remembered != nil {
		planned.HasDevices, planned.Kept = len(remembered.Devices) > 0, state == infrav1.StateAsleep && remembered.AbsentSince.IsZero()
	}
	// A running host that has only been enrolled is not the provider's to put to sleep afterwards.
	restful := state == infrav1.StateAsleep || ((state == infrav1.StateAwake || state == infrav1.StateWaking) && !record.ManagedSince.IsZero())
	planned.Idle = restful && planned.Stays == "" && !planned.Joins && record.HandOver == nil && planned.Stay != infrav1.StayMaintenance &&
		fleet.Obstacle(host, fleet.Need{}, now) == ""
	return planned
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
