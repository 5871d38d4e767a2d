package planner

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// decider makes the part of a plan that is one pool's.
type decider struct {
	Pool
	*planner
	memory  poolMemory
	byStage [Lost + 1][]*Member
	// gauges are empty without load, or without a recent sample.
	gauges []gauge
	// stuck counts the Machines that have been leaving for so long that none waits for their place.
	stuck int32
	// held counts the Machines that have a host, and usable the hosts that the pool holds or could claim.
	held, usable int32
	// next are the free hosts that its next Machines are to claim.
	next []Host
	// failed is a wake for a pod whose host cannot be had any more.
	failed *Wake
	// least is the floor, once it has been asked for.
	least *floor
	out   Decision
}

func (p *planner) newDecider(pool Pool) *decider {
	d := &decider{Pool: pool, planner: p, out: Decision{Replicas: pool.Replicas, Steps: pool.Steps}}
	if d.memory = p.memory.pools[pool.Name]; d.memory.revision != pool.Revision {
		d.memory = poolMemory{revision: pool.Revision}
	}
	for _, since := range d.Leaving {
		if d.againAt(since.Add(slowDrain)); d.now.Sub(since) >= slowDrain {
			d.stuck++
		}
	}
	for i := range d.Members {
		member := &d.Members[i]
		d.byStage[member.Stage] = append(d.byStage[member.Stage], member)
	}
	d.held = count(d.Members) - count(d.members(Hostless))
	d.usable = count(d.Free) + d.held - count(d.members(Lost))
	if !d.planned() {
		d.out.Steps = Steps{Futile: d.Steps.Futile}
	}
	d.followWakes()
	d.rememberMembers()
	d.read()
	d.rememberSample()
	return d
}

// planned reports whether the replicas are the planner's alone.
func (d *decider) planned() bool { return d.Spec.Scaling == infrav1.ScalingPolicy }

// advises reports whether nothing comes of the pool's decision.
func (d *decider) advises() bool { return d.Spec.Action == infrav1.PolicyRecommend || d.Frozen != "" }

// plain reports whether only the pods say how many hosts the pool needs.
func (d *decider) plain() bool { return d.planned() && d.Spec.Load == nil }

func (d *decider) conclude() Decision {
	out := &d.out
	switch last := out.Steps.Last; {
	case out.Replicas > d.Replicas:
		out.Waits, out.Steps.Last = "", nil
	case last != nil && len(out.Marks) == 0 && len(d.Members) > int(d.Replicas):
		// Until Cluster API has taken the Machines, and no longer: a mark left behind would misdirect the next step.
		out.Marks = last.machines()
	}
	if d.Spec.Scaling == infrav1.ScalingAutoscaler && out.Because == "" {
		out.Waits = cmp.Or(out.Waits, d.leftToAutoscaler())
	}
	if d.Spec.Action == infrav1.PolicyRecommend {
		out.Steps.Wakes, out.Steps.Swaps = nil, nil
	} else if d.Spec.Scaling == infrav1.ScalingAutoscaler {
		out.Steps.Scheduled = out.Scheduled
	}
	out.ReadsAtZero = d.memory.poolWide
	return *out
}

func (d *decider) read() {
	if d.Spec.Load == nil {
		return
	}
	if d.Sample == nil || d.now.Sub(d.Sample.Time) > sampleLife {
		d.out.Blind = "The signals have not been read yet."
		return
	}
	var lacks []string
	for i := range d.Spec.Load.Signals {
		g := d.newGauge(i)
		d.gauges = append(d.gauges, g)
		d.out.Readings = append(d.out.Readings, g.status())
		if !g.complete() {
			lacks = append(lacks, g.lack())
		}
	}
	for _, member := range d.members(Serving) {
		if d.Sample.NotReady.Has(member.Node) {
			lacks = append(lacks, fmt.Sprintf("Node %s is not Ready, so its load is unknown. See PowerHost %s.", member.Node, member.Name))
			break
		}
	}
	d.out.Blind = strings.Join(lacks, " ")
}

// raise asks for at least this many replicas, as far as the pool may have them.
func (d *decider) raise(replicas int32, because string) {
	if replicas = min(replicas, d.ceiling()); replicas > d.out.Replicas {
		d.out.Replicas, d.out.Because = replicas, because
	}
}

// secure asks for this many Machines that stay. Cluster API counts one that is
// being deleted as a replica, and makes no other in its place until it has gone.
func (d *decider) secure(machines int32, because string) {
	if d.stuck > 0 && count(d.Members) < machines {
		machines, because = machines+d.stuck, because+", and a Machine that is slow to leave still counts as a replica"
	}
	d.raise(machines, because)
}

func (d *decider) ceiling() int32 {
	most := min(d.usable, ptr.Deref(d.Spec.MaxReplicas, math.MaxInt32))
	if d.Limit != "" {
		return min(most, d.Fits)
	}
	return most
}

// limited reports whether a PowerLimit, and not the pool's own maxReplicas, keeps it from growing.
func (d *decider) limited() bool {
	return d.Limit != "" && d.Fits < ptr.Deref(d.Spec.MaxReplicas, math.MaxInt32)
}

// noOtherHost ends a sentence about a pool that has all the hosts that it can have.
func (d *decider) noOtherHost() string {
	if d.limited() {
		return d.Limit
	}
	return "the pool has no other usable host. Add one, or see the hosts' Claimable conditions."
}

// hosts returns those that the pool holds or could claim.
func (d *decider) hosts() []Host {
	hosts := append(make([]Host, 0, d.usable), d.Free...)
	for i := range d.Members {
		if member := &d.Members[i]; member.Stage == Waking || member.Stage == Serving {
			hosts = append(hosts, member.Host)
		}
	}
	return hosts
}

// members must not be changed.
func (d *decider) members(stage Stage) []*Member { return slices.Clip(d.byStage[stage]) }

// splitFree returns the hosts that the present replicas are about to claim, and the rest.
func (d *decider) splitFree() (promised, free []Host) {
	n := min(max(int(d.Replicas-d.stuck-d.held), 0), len(d.Free))
	return d.Free[:n], d.Free[n:]
}

// unsettled says in a sentence what change is under way. A Machine for which
// there is no host is none, or it would hold the pool for good.
func (d *decider) unsettled() string {
	promised, _ := d.splitFree()
	switch {
	case len(d.Leaving) > 0:
		return fmt.Sprintf("Waiting for Machine %s to go. If that lasts, see its Deleting condition.", slices.Min(slices.Collect(maps.Keys(d.Leaving))))
	case len(d.Members) > int(d.Replicas):
		return "Waiting for Cluster API to delete a Machine."
	case len(d.members(Lost)) > 0:
		// It may yet find its host again, and nothing would protect its Node.
		return fmt.Sprintf("Waiting for Machine %s to find its host again, or to be deleted.", d.members(Lost)[0].Machine)
	case len(d.Members) < int(d.Replicas):
		return "Waiting for Cluster API to create a Machine."
	case len(promised) > 0 || len(d.members(Waking)) > 0:
		return "Waiting for hosts to wake."
	}
	return ""
}

// keepMinAwake raises the pools whose next hosts are the cheapest. Those that only advise come last.
func (p *planner) keepMinAwake() {
	lacking := p.MinAwakeHosts
	for _, d := range p.pools {
		if d.planned() {
			lacking -= min(d.out.Replicas, d.usable)
			if d.advises() {
				lacking += min(d.out.Replicas, d.usable) - min(d.Replicas, d.usable)
			}
		}
	}
	for ; lacking > 0; lacking-- {
		growing := slices.DeleteFunc(slices.Clone(p.pools), func(d *decider) bool { return !d.planned() || d.out.Replicas >= d.ceiling() })
		if len(growing) == 0 {
			return
		}
		nextOf := func(d *decider) Host { return d.Free[min(max(int(d.out.Replicas-d.held), 0), len(d.Free)-1)] }
		d := slices.MinFunc(growing, func(a, b *decider) int {
			if len(a.Free) == 0 || len(b.Free) == 0 {
				return cmp.Compare(len(a.Free), len(b.Free))
			}
			return cmp.Or(compareBool(a.advises(), b.advises()), cheaperFirst(nextOf(a), nextOf(b)))
		})
		d.raise(d.out.Replicas+1, "of the PowerCluster's minAwakeHosts")
	}
}

func count[T any](items []T) int32 { return int32(min(len(items), math.MaxInt32)) }

// compareBool puts false first.
func compareBool(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
