package policy

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// decider makes one decision.
type decider struct {
	Observed
	memory Memory
	now    time.Time
	// gauges are empty without load, or without a recent sample.
	gauges []gauge
	// stuck counts the Machines that have been leaving for so long that none waits for their place.
	stuck int32
	out   Decision
}

// Next returns what a pool's policy wants now, and what to pass as memory next time.
func Next(pool Observed, memory Memory, now time.Time) (Decision, Memory) {
	d := &decider{Observed: pool, memory: memory, now: now, out: Decision{Replicas: pool.Replicas, Steps: pool.Steps}}
	for _, since := range d.Leaving {
		if d.againAt(since.Add(slowDrain)); now.Sub(since) >= slowDrain {
			d.stuck++
		}
	}
	d.rememberMembers()
	d.read()
	d.rememberSample()

	d.followSchedules()
	if d.Spec.Scaling == infrav1.ScalingPolicy {
		d.raise(d.Cluster.MinAwakeHosts-d.Cluster.OthersReplicas, "of the PowerCluster's minAwakeHosts")
		d.watchLastStep()
		if s := d.Steps.Stranded; s != nil && d.Replicas >= s.From {
			d.secure(s.From, s.String())
		}
		d.grow()
		d.out.WakesFromZero, d.out.ReadsAtZero = d.wakesFromZero(), d.memory.poolWide
	}
	switch {
	case d.out.Replicas > d.Replicas:
		d.out.Waits, d.out.Steps.Last = "", nil
	case d.Spec.Scaling != infrav1.ScalingPolicy:
		d.out.Waits = d.leftToAutoscaler()
	case d.out.Waits == "":
		d.out.Waits = d.shrink()
	}
	// Until Cluster API has taken a Machine, and no longer: a mark left behind would misdirect the next step.
	if last := d.out.Steps.Last; last != nil && d.out.Mark == "" && len(d.Members) > int(d.Replicas) {
		d.out.Mark = last.Machine
	}
	return d.out, d.memory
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
	return min(count(d.hosts()), ptr.Deref(d.Spec.MaxReplicas, math.MaxInt32))
}

// hosts returns those that the pool holds or could claim.
func (d *decider) hosts() []Host {
	hosts := slices.Clone(d.Spares)
	for _, member := range d.Members {
		if member.Stage == Waking || member.Stage == Serving {
			hosts = append(hosts, member.Host)
		}
	}
	return hosts
}

func (d *decider) members(stage Stage) []Member {
	return slices.DeleteFunc(slices.Clone(d.Members), func(member Member) bool { return member.Stage != stage })
}

// splitSpares returns the spares that the present replicas are about to claim, and the rest.
func (d *decider) splitSpares() (promised, free []Host) {
	n := min(max(int(d.Replicas-d.stuck)-len(d.Members)+len(d.members(Hostless)), 0), len(d.Spares))
	return d.Spares[:n], d.Spares[n:]
}

// unsettled says in a sentence what change is under way. A Machine for which
// there is no host is none, or it would hold the pool for good.
func (d *decider) unsettled() string {
	promised, _ := d.splitSpares()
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

func (d *decider) wakesFromZero() bool {
	return ptr.Deref(d.Spec.MinReplicas, 0) > 0 || len(d.Spec.Schedules) > 0 || d.memory.poolWide ||
		d.Cluster.MinAwakeHosts > d.Cluster.OthersReplicas
}

// againAt asks for another decision at this time, or sooner.
func (d *decider) againAt(at time.Time) {
	if at.After(d.now) && (d.out.Again.IsZero() || at.Before(d.out.Again)) {
		d.out.Again = at
	}
}

func count[T any](items []T) int32 { return int32(min(len(items), math.MaxInt32)) }
