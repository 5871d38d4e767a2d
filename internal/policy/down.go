package policy

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

const (
	// placementLife is how old a read of the pods may be when a host is let go.
	placementLife = 20 * time.Second
	// blockedRetry is how often the pods are read while no host can go.
	blockedRetry = time.Minute
	// markDelay is how soon to look for a mark that has been asked for.
	markDelay = time.Second
)

// shrink lets one host go, or says in sentences why not.
func (d *decider) shrink() string {
	for _, check := range []func() string{d.unsettled, d.shortOfHosts, d.atFloor} {
		if why := check(); why != "" {
			return why
		}
	}
	if why := cmp.Or(d.Hold, d.stillNeeded()); why != "" {
		return why
	}
	// Cluster API takes a Machine that someone else has marked, whichever is chosen here.
	candidates := slices.DeleteFunc(slices.Clone(d.Members), func(member Member) bool { return member.Mark != TheirMark })
	switch {
	case len(candidates) > 1:
		return d.blocked("Several Machines have the annotation cluster.x-k8s.io/delete-machine, so it is open which would go. Leave it on one at most.")
	case len(candidates) == 0:
		candidates = slices.Clone(d.Members)
	}
	if i := slices.IndexFunc(candidates, func(member Member) bool { return member.Stage == Hostless }); i >= 0 {
		return d.release(candidates[i], fmt.Sprintf("there is no host for Machine %s", candidates[i].Machine))
	}
	if len(d.members(Serving)) == 1 && d.Spec.Load != nil && !d.wakesFromZero() {
		return "The last host stays awake, because nothing would bring the pool back from zero."
	}
	if why := d.overloadedBefore(); why != "" {
		return d.blocked(why)
	}

	slices.SortFunc(candidates, d.byLoad)
	sparable := slices.DeleteFunc(slices.Clone(candidates), func(member Member) bool { return d.indispensable(member) != "" })
	if len(sparable) == 0 {
		first := example(candidates)
		return "No host can be spared. " + d.indispensable(first) + onlyChoice(first)
	}
	return d.releaseFirstFree(sparable)
}

// example picks by name, so that a message does not change with the load.
func example(members []Member) Member {
	return slices.MinFunc(members, func(a, b Member) int { return cmp.Compare(a.Name, b.Name) })
}

func onlyChoice(member Member) string {
	if member.Mark != TheirMark {
		return ""
	}
	return fmt.Sprintf(" No other is considered while Machine %s has the annotation cluster.x-k8s.io/delete-machine.", member.Machine)
}

// atFloor says which minimum the pool is at.
func (d *decider) atFloor() string {
	window, due := d.windowAhead()
	switch {
	case due && d.Replicas > 0 && d.Replicas <= window.Replicas:
		return fmt.Sprintf("Staying at %d, because %s.", d.Replicas, d.describe(window))
	case d.Replicas == 0 && len(d.hosts()) == 0:
		return "The pool is at zero, and has no usable host. See the hosts' Claimable conditions."
	case d.Replicas == 0:
		return "The pool is at zero, and nothing calls for a host."
	case d.Replicas <= ptr.Deref(d.Spec.MinReplicas, 0):
		return "The pool is at minReplicas."
	case d.Cluster.MinAwakeHosts > 0 && count(d.members(Serving))+d.Cluster.OthersAwake <= d.Cluster.MinAwakeHosts:
		return "The cluster's pools with scaling Policy are at the PowerCluster's minAwakeHosts."
	}
	return ""
}

// stillNeeded says why the load does not yet allow a step.
func (d *decider) stillNeeded() string {
	load, m := d.Spec.Load, d.memory
	if load == nil {
		return ""
	}
	if d.out.Blind != "" {
		return "No host is put to sleep without metrics. " + d.out.Blind
	}
	for _, g := range d.gauges {
		if !g.below() {
			return fmt.Sprintf("Staying at %d, because %s is not below %s.", d.Replicas, g.name, g.show(g.down))
		}
	}
	switch {
	case !m.lasted(m.below, load.DownAfter()):
		return fmt.Sprintf("Every signal is below its lower threshold. A host goes once that has lasted %s.", load.DownAfter())
	case d.now.Sub(m.resized) < load.Cooldown():
		return fmt.Sprintf("Cooling down until %s.", m.resized.Add(load.Cooldown()).UTC().Format("15:04:05 MST"))
	case m.sampled.Before(m.settled):
		return "Waiting for a reading of the pool as it is now."
	}
	return ""
}

// indispensable says why a host stays, whatever its pods.
func (d *decider) indispensable(member Member) string {
	if member.Stays != "" {
		return member.Stays
	}
	for _, g := range d.gauges {
		if len(g.working) == 1 && g.working[0].Machine == member.Machine && len(d.members(Serving)) > 1 {
			return fmt.Sprintf("Host %s is the only one whose Node is not cordoned.", member.Name)
		}
		if g.without(member) >= g.up {
			return fmt.Sprintf("With one host fewer, %s would not stay under %s.", g.name, g.show(g.up))
		}
	}
	return ""
}

// byLoad puts first the host that is furthest from any upper threshold. One that
// has just been marked keeps its place, so that noise does not move the mark around.
func (d *decider) byLoad(a, b Member) int {
	load := func(member Member) float64 {
		highest := math.Inf(-1)
		for _, g := range d.gauges {
			if g.Pool == nil {
				highest = max(highest, g.of(member)/g.up)
			}
		}
		return highest
	}
	pods := func(member Member) int {
		if d.Placement == nil {
			return 0
		}
		return len(d.Placement.Nodes[member.Node].Workloads)
	}
	return cmp.Or(cmp.Compare(b.Mark, a.Mark), cmp.Compare(load(a), load(b)), cmp.Compare(pods(a), pods(b)), cmp.Compare(a.Name, b.Name))
}

// releaseFirstFree lets the first host go whose pods can leave.
func (d *decider) releaseFirstFree(candidates []Member) string {
	const checking = "Checking whether the pods of a host can move."
	p := d.Placement
	if p == nil || p.Outdated || p.Time.Before(d.memory.settled) {
		d.out.NeedsPlacement = true
		return checking
	}
	if p.Problem != "" {
		d.recheckAfter(SampleInterval)
		return d.blocked("No host is put to sleep without a look at its pods. " + p.Problem)
	}
	if !d.memory.stranded.IsZero() {
		return "Waiting for the pods of the last host to find a Node."
	}
	why := d.strandedBefore()
	free := slices.IndexFunc(candidates, func(member Member) bool {
		tenancy, seen := p.Nodes[member.Node]
		return seen && tenancy.Obstacle == ""
	})
	if why == "" && free < 0 {
		first := example(candidates)
		why = fmt.Sprintf("A host could be spared, but none can go. On %s: %s%s", first.Name, p.Nodes[first.Node].Obstacle, onlyChoice(first))
	}
	switch {
	case why != "":
		d.recheckAfter(blockedRetry)
		return d.blocked(why)
	case d.Spec.Action == infrav1.PolicyRecommend:
		// Nothing is done on it, and the advice should not flicker while it is renewed.
		d.recheckAfter(blockedRetry)
	case d.now.Sub(p.Time) > placementLife:
		d.out.NeedsPlacement = true
		return checking
	}
	return d.release(candidates[free], d.sparedBecause(candidates[free]))
}

func (d *decider) sparedBecause(member Member) string {
	reasons := []string{"no window asks for that many"}
	if len(d.gauges) > 0 {
		reasons = nil
	}
	for _, g := range d.gauges {
		reasons = append(reasons, fmt.Sprintf("%s is below %s", g.name, g.show(g.down)))
	}
	return fmt.Sprintf("%s, and host %s is the least loaded that can go", strings.Join(reasons, ", "), member.Name)
}

func (d *decider) recheckAfter(age time.Duration) {
	if d.Placement == nil || d.now.Sub(d.Placement.Time) >= age {
		d.out.NeedsPlacement = true
	} else {
		d.againAt(d.Placement.Time.Add(age))
	}
}

func (d *decider) blocked(why string) string {
	d.out.Concern = ScaleDownBlocked
	return why
}

// release lowers the replicas, but only once the Machine alone is seen to have a
// mark. Otherwise Cluster API could see the two changes in the wrong order.
func (d *decider) release(member Member, because string) string {
	if d.Spec.Action != infrav1.PolicyRecommend {
		d.out.Mark = member.Machine
		rival := func(other Member) bool { return other.Mark != Unmarked && other.Machine != member.Machine }
		if member.Mark == Unmarked || slices.ContainsFunc(d.Members, rival) {
			d.againAt(d.now.Add(markDelay))
			return fmt.Sprintf("Marking Machine %s as the one to go.", member.Machine)
		}
		d.out.Steps.Last = d.newStep(member)
	}
	d.out.Replicas, d.out.Because = d.Replicas-1, because
	return ""
}
