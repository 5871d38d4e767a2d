// Package pool works out what a pool of hosts offers, and how many Machines it
// should have. It does no I/O.
package pool

import (
	"math"
	"slices"
	"time"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
)

// enrolmentQuiet is how long a new pool waits for more hosts of the same file to arrive.
const enrolmentQuiet = 4 * time.Second

// Machine is one of a pool's Machines.
type Machine struct {
	Name     string
	Deleting bool
	// DeletedAt is since when.
	DeletedAt time.Time
	// Need is what the Machine itself asks of a host. In a rollout that is not
	// what the pool asks now.
	Need fleet.Need
	// Provisioned is set once the Machine has a provider ID.
	Provisioned bool
}

// Pool is a target and everything around it.
type Pool struct {
	Spec infrav1.PowerPoolSpec
	// New is set until the replicas have been raised to the hosts that are awake.
	New      bool
	Replicas int32
	// BeforeReset is what the replicas were, if the target has just been replaced by a manifest without any.
	BeforeReset *int32
	// Need is what a new Machine would ask of a host.
	Need     fleet.Need
	Machines []Machine
	// HasBootstrapData is set if a new Machine could join a host.
	HasBootstrapData bool
	// Hosts are all of the namespace.
	Hosts []fleet.Host
	// Scheduled is the floor that the planner has found in the schedules.
	Scheduled int32
	Limits    Limits
}

// Plan is what a pool needs now.
type Plan struct {
	Replicas int32
	// Why explains replicas that differ from the pool's.
	Why string
	// AboveMax says why the pool is larger than its maxReplicas, or is empty.
	AboveMax string
	// Adopted is set when a new pool has had its one raise.
	Adopted bool
	// Delete names Machines whose host has left the pool.
	Delete []string
	// Annotations are the autoscaler's, and nil with any other scaling.
	Annotations map[string]string
	// StandIns are the ResourceSlices that the pool should have in its workload cluster.
	StandIns []resourcev1.ResourceSlice
	Counts   infrav1.HostCounts
	// Again is when to plan again if nothing happens, or zero.
	Again time.Time
}

// Serves reports whether a host is in service: whether a Machine can have it,
// now or after some passing trouble, without a person changing its PowerHost.
func Serves(host fleet.Host, now time.Time) bool {
	mode, _, _ := host.Mode(now)
	return host.DeletionTimestamp.IsZero() && mode != infrav1.ModeAlwaysOff && (host.Claimed() || (mode != infrav1.ModeUnmanaged && !barred(host)))
}

// barred reports whether a host is one that the provider never switches.
func barred(host fleet.Host) bool {
	reason := ptr.Deref(host.Availability(), infrav1.Availability{}).Obstacle
	return reason == infrav1.DuplicateHostReason || reason == infrav1.ControlPlaneNodeReason
}

// census is a pool's hosts, sorted into what the plan asks about.
type census struct {
	counts infrav1.HostCounts
	// serving are the hosts in service that the pool selects and no other pool holds.
	serving []fleet.Host
	// usable are those of them that the pool holds or could claim now.
	usable []fleet.Host
	// candidates are the usable ones, and those that a ceiling sheds.
	candidates []fleet.Host
	// running counts the usable hosts that are awake and may be running pods.
	running int32
	// settling is set while the state of a host is about to become known.
	settling bool
	newest   time.Time
}

func (p Pool) takeCensus(now time.Time) census {
	ours := sets.New[string]()
	for _, machine := range p.Machines {
		ours.Insert(machine.Name)
	}
	var c census
	for _, host := range p.Hosts {
		held, selected := host.Claimed() && ours.Has(host.MachineName()), p.Need.Selects(host)
		if !held && !selected {
			continue
		}
		count(&c.counts, host.State())
		if host.Joined() && host.ClusterName() == p.Need.ClusterName {
			c.counts.Joined++
		}
		if !selected || !Serves(host, now) || (host.Claimed() && !held && !returned(host) && !prejoining(host) && !host.HandedTo(p.Spec.TargetRef)) {
			continue
		}
		if !held && !host.Joined() && !p.HasBootstrapData {
			continue
		}
		c.serving = append(c.serving, host)
		obstacle := fleet.Obstacle(host, p.Need, now)
		if obstacle == "" || obstacle == infrav1.ClaimedReason || host.IsShed() {
			c.candidates = append(c.candidates, host)
		}
		if obstacle == "" || obstacle == infrav1.ClaimedReason {
			c.counts.Usable++
			c.usable = append(c.usable, host)
			if host.State() == infrav1.StateAwake && host.Joined() && !prejoining(host) && !host.WithoutKubelet() {
				c.running++
			}
		}
		c.settling = c.settling || fleet.StillSettling(obstacle)
		if host.CreationTimestamp.After(c.newest) {
			c.newest = host.CreationTimestamp.Time
		}
	}
	return c
}

// returned reports whether a host's claim outlasts its Machine only by moments.
func returned(host fleet.Host) bool { return host.Claim().Stage == infrav1.ClaimReturned }

func count(counts *infrav1.HostCounts, state infrav1.HostState) {
	counts.Total++
	switch state {
	case infrav1.StateAsleep:
		counts.Asleep++
	case infrav1.StateWaking:
		counts.Waking++
	case infrav1.StateAwake:
		counts.Awake++
	case infrav1.StateDraining:
		counts.Draining++
	case infrav1.StateStopping:
		counts.Stopping++
	default:
		counts.Unknown++
	}
}

// Next returns what a pool needs now.
func Next(p Pool, now time.Time) Plan {
	c := p.takeCensus(now)
	plan := Plan{Replicas: p.Replicas, Counts: c.counts}
	set := func(replicas int32, why string) {
		if replicas != plan.Replicas {
			plan.Replicas, plan.Why = replicas, why
		}
	}
	floor, ceiling := ptr.Deref(p.Spec.MinReplicas, 0), ptr.Deref(p.Spec.MaxReplicas, math.MaxInt32)

	set(ptr.Deref(p.BeforeReset, plan.Replicas), "it was replaced by a manifest without replicas")
	set(max(plan.Replicas, min(p.withNewcomers(), ceiling)), "a running host has moved to the pool")
	if p.New && len(c.serving) > 0 && !c.settling {
		if quiet := c.newest.Add(enrolmentQuiet); now.Before(quiet) {
			plan.Again = quiet
		} else {
			plan.Adopted = true
			set(max(plan.Replicas, min(c.running, ceiling)), "that many hosts are awake")
		}
	}
	if p.Spec.Scaling == infrav1.ScalingAllHosts {
		set(p.followHosts(&plan, c, ceiling, now), "the pool has that many hosts")
	}
	set(max(plan.Replicas, min(floor, c.counts.Usable)), "of minReplicas")
	if p.Spec.Scaling != infrav1.ScalingAutoscaler {
		set(min(plan.Replicas, ceiling), "of maxReplicas")
	}
	usable := c.counts.Usable
	if fits, binding := p.fits(c); binding != nil && p.followsLimits() {
		usable, floor, p.Scheduled = fits, min(floor, fits), min(p.Scheduled, fits)
		set(min(plan.Replicas, fits), "of PowerLimit "+binding.Name)
	}
	p.checkCeiling(&plan, ceiling, now)
	if p.Spec.Scaling != infrav1.ScalingAutoscaler {
		return plan
	}

	floor = max(floor, p.Scheduled)
	// Machines beyond the hosts would count as capacity that is on its way. And
	// the autoscaler refuses any size above max-size, even on the way down.
	plan.Annotations = autoscalerAnnotations(p.Spec, c.serving, floor, max(min(usable, ceiling), plan.Replicas, floor))
	plan.StandIns = standIns(p.Spec, c.serving, plan.Replicas)
	return plan
}

// followHosts returns a replica for each host in service. Cluster API takes
// Machines that are being deleted first when it scales down, so the replicas
// fall only once the Machines of the hosts that left are going.
func (p Pool) followHosts(plan *Plan, c census, ceiling int32, now time.Time) int32 {
	hostOf := map[string]fleet.Host{}
	for _, host := range p.Hosts {
		if host.Claimed() {
			hostOf[host.MachineName()] = host
		}
	}
	allHeld := len(c.serving) > 0 && !slices.ContainsFunc(c.serving, func(host fleet.Host) bool { return !host.Claimed() || prejoining(host) })
	hold := c.settling
	for _, machine := range p.Machines {
		host, held := hostOf[machine.Name]
		switch {
		case machine.Deleting:
		case !held:
			// It may yet find its host again, and nothing would protect its Node.
			hold = hold || machine.Provisioned
		case !Serves(host, now):
			// The PowerHost reconciler deletes it, and knows whether to drain.
			hold = true
		case !machine.Need.Selects(host):
			hold = true
			plan.Delete = append(plan.Delete, machine.Name)
		case !p.Need.Selects(host):
			// A rollout to other hosts, or to none by mistake, keeps its own pace.
			hold = hold || !allHeld
		}
	}
	replicas := min(int32(min(len(c.serving), math.MaxInt32)), ceiling)
	if hold {
		return max(replicas, plan.Replicas)
	}
	return replicas
}
