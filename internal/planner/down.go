package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

const (
	// placementLife is how old a read of the pods may be when a host is let go.
	placementLife = 20 * time.Second
	// blockedRetry is how often the pods are read for a pool with load while no host can go.
	blockedRetry = time.Minute
	// A pool without load has them read four times in its unneededSeconds, within these limits, and less often where they are many.
	shortestPeriod, longestPeriod, periodPerPod = 5 * time.Second, 30 * time.Second, 10 * time.Millisecond
	// markDelay is how soon to look for a mark that has been asked for.
	markDelay = time.Second

	checking   = "Checking whether the pods of a host can move."
	atMinAwake = "The cluster's pools with scaling Policy are at the PowerCluster's minAwakeHosts."
)

// shrink lets the hosts go that are due, begins a swap, and says of each pool and host why it waits.
func (p *planner) shrink() {
	p.followSwaps()
	var open []*decider
	for _, d := range p.pools {
		if !d.withdraw() && d.planned() && d.prepare() {
			open = append(open, d)
		}
	}
	defer p.tellTheRest()
	if len(open) == 0 && !slices.ContainsFunc(p.pools, (*decider).plain) {
		return
	}
	if read := p.Placement; read == nil || read.Problem != "" {
		p.readPodsAfter(SampleInterval)
		for _, d := range open {
			if d.out.Waits == "" && read == nil {
				d.out.Waits = checking
			} else if d.out.Waits == "" {
				d.out.Waits = d.blocked("No host is put to sleep without a look at its pods. " + read.Problem)
			}
		}
		return
	}

	o := p.newOutlook()
	coming := o.present(p.promised())
	end := o.settle(coming.clone(), func(d *decider) bool { return !d.advises() })
	if slices.ContainsFunc(p.pools, (*decider).advises) {
		end = o.settle(end, (*decider).advises)
	}
	o.rememberNeeds(end)
	o.tell(end, coming)
	p.out.Watts = o.watts(end)

	actual := o.present(nil)
	var in, out []*slot
	for _, d := range open {
		if d.advises() {
			o.advise(d, end, coming)
		} else {
			out = append(out, o.letGo(d, end, actual)...)
		}
	}
	for _, s := range o.slots {
		if end.on[s.index] && !coming.on[s.index] && !s.pool.advises() {
			in = append(in, s)
		}
	}
	o.beginSwap(in, out)
}

// promised returns the hosts that are coming, and those that replicas without a wish are about to claim.
func (p *planner) promised() []Host {
	hosts := p.coming()
	for _, d := range p.pools {
		slots := d.openSlots()
		for _, host := range d.Free {
			if slots > 0 && !p.spoken.Has(host.Name) {
				hosts, slots = append(hosts, host), slots-1
			}
		}
	}
	return hosts
}

// prepare says what the pool waits for as a whole, and reports whether a look at the pods could change it.
func (d *decider) prepare() bool {
	if d.plain() {
		pods := ptr.Deref(d.Placement, Placement{}).Pods
		d.readPodsAfter(max(min(d.Spec.Unneeded()/4, longestPeriod), shortestPeriod, time.Duration(pods)*periodPerPod))
	}
	if d.out.Replicas > d.Replicas || (d.out.Waits != "" && !d.plain()) {
		return d.out.Replicas > d.Replicas && d.plain() && d.advises()
	}
	floor := d.atFloor()
	if d.out.Waits == "" {
		d.out.Waits = cmp.Or(d.unsettled(), d.shortOfHosts(), floor, d.Hold, d.loadNeeds(), d.loadDelay())
	}
	if cmp.Or(d.paused(), d.loadNeeds(), d.loadDelay()) != "" || (floor != "" && !d.mightSwap()) {
		return false
	}
	marked := d.marked(TheirMark)
	if len(marked) > 1 {
		d.out.Waits = d.blocked("Several Machines have the annotation cluster.x-k8s.io/delete-machine, so it is open which would go. Leave it on one at most.")
		return false
	}
	for _, member := range d.members(Hostless) {
		if floor == "" && (len(marked) == 0 || marked[0] == member) {
			d.release([]*Member{member}, "there is no host for Machine "+member.Machine)
			return false
		}
	}
	if why := d.overloadedBefore(); why != "" {
		d.out.Waits = cmp.Or(floor, d.blocked(why))
		return false
	}
	d.readPodsAfter(max(blockedRetry, time.Duration(ptr.Deref(d.Placement, Placement{}).Pods)*periodPerPod))
	return true
}

// mightSwap reports whether a pool at its floor could do with other hosts.
func (d *decider) mightSwap() bool {
	hosts := d.hosts()
	return d.plain() || (d.swaps() && d.Replicas > 0 && slices.ContainsFunc(hosts, func(host Host) bool { return host.Watts != hosts[0].Watts }))
}

// paused says why nothing is taken from the pool for the moment.
func (d *decider) paused() string { return cmp.Or(d.unsettled(), d.Hold) }

func (d *decider) marked(mark Mark) (members []*Member) {
	for i := range d.Members {
		if d.Members[i].Mark == mark {
			members = append(members, &d.Members[i])
		}
	}
	return members
}

// floor returns the fewest replicas of the pool's own, and says that it is at them.
func (d *decider) floor() (replicas int32, why string) {
	if d.least == nil {
		d.least = &floor{ptr.Deref(d.Spec.MinReplicas, 0), "The pool is at minReplicas."}
		if window, due := d.windowAhead(); due && window.Replicas >= d.least.replicas {
			d.least = &floor{window.Replicas, fmt.Sprintf("Staying at %d, because %s.", min(window.Replicas, max(d.Replicas, 1)), d.describe(window))}
		}
	}
	return d.least.replicas, d.least.why
}

type floor struct {
	replicas int32
	why      string
}

// belowMinAwake reports whether the cluster would be, with so many replicas fewer.
func (p *planner) belowMinAwake(fewer int32) bool {
	var replicas int32
	for _, d := range p.pools {
		if d.planned() {
			replicas += min(d.Replicas, d.usable)
		}
	}
	return p.MinAwakeHosts > 0 && replicas-fewer < p.MinAwakeHosts
}

// atFloor says which minimum the pool is at.
func (d *decider) atFloor() string {
	switch floor, why := d.floor(); {
	case d.Replicas == 0 && d.ceiling() == 0 && d.limited():
		return "The pool is at zero. " + d.Limit
	case d.Replicas == 0 && d.usable == 0:
		return "The pool is at zero, and has no usable host. See the hosts' Claimable conditions."
	case d.Replicas == 0:
		return "The pool is at zero, and nothing calls for a host."
	case d.Replicas <= floor:
		return why
	case d.Replicas <= d.usable && d.belowMinAwake(1):
		return atMinAwake
	}
	return ""
}

// loadNeeds says why the signals allow no step.
func (d *decider) loadNeeds() string {
	if d.out.Blind != "" {
		return "No host is put to sleep without metrics. " + d.out.Blind
	}
	for _, g := range d.gauges {
		switch {
		case g.below():
		case g.down == 0:
			return fmt.Sprintf("Staying at %d, because %s is above %s.", d.Replicas, g.name, g.show(g.up))
		default:
			return fmt.Sprintf("Staying at %d, because %s is not below %s.", d.Replicas, g.name, g.show(g.down))
		}
	}
	return ""
}

// loadDelay says why they allow none yet.
func (d *decider) loadDelay() string {
	switch load, m := d.Spec.Load, d.memory; {
	case load == nil:
	case !m.lasted(m.below, load.DownAfter()):
		return fmt.Sprintf("Every signal is low enough. A host goes once that has lasted %s.", load.DownAfter())
	case d.now.Sub(m.resized) < load.Cooldown():
		return fmt.Sprintf("Cooling down until %s.", clock(m.resized.Add(load.Cooldown())))
	case m.sampled.Before(m.settled):
		return "Waiting for a reading of the pool as it is now."
	}
	return ""
}

// delay says why a host that can be spared does not go yet.
func (d *decider) delay(s *slot) string {
	host := s.Name
	needed := d.memory.needed[host]
	if due := needed.Add(d.unneeded(s.member)); d.plain() && d.Placement.Time.Before(due) {
		if d.againAt(due); !d.now.Before(due) {
			d.planner.out.NeedsPlacement = true
		}
		return fmt.Sprintf("Host %s can be spared, and goes at %s unless it is needed before.", host, clock(due))
	}
	if d.Placement.Time.Before(needed) {
		d.readPodsAfter(0)
		return checking
	}
	return d.loadDelay()
}

// rememberNeeds starts the time anew for which each host that is needed must not have been.
func (o *outlook) rememberNeeds(end *trial) {
	for _, s := range o.slots {
		if s.member != nil && end.on[s.index] && s.verdict.kind <= byLoad {
			s.pool.need(s.Name, o.Placement.Time)
		}
	}
}

// podsAreFresh reports whether a host may be switched on this read of the pods, and otherwise asks for another.
func (o *outlook) podsAreFresh() bool {
	read := o.Placement
	fresh := !read.Outdated && o.now.Sub(read.Time) <= max(placementLife, time.Duration(read.Pods)*periodPerPod/4)
	o.out.NeedsPlacement = o.out.NeedsPlacement || !fresh
	return fresh
}

// letGo releases the pool's first host that is due and that the Nodes which are open now can
// spare, or all such that are empty. It returns those that must wait for other hosts.
func (o *outlook) letGo(d *decider, end, actual *trial) (waiting []*slot) {
	if o.Placement.Time.Before(d.memory.settled) {
		o.out.NeedsPlacement, d.out.Waits = true, cmp.Or(d.out.Waits, checking)
		return nil
	}
	if !d.memory.stranded.IsZero() {
		d.out.Waits = "Waiting for the pods of the last host to find a Node."
		return nil
	}
	var going []*Member
	var delay string
	var stays *slot
	for _, s := range o.slots {
		empty := d.plain() && len(o.layout.Rooms[s.room].Pods) == 0
		switch {
		case s.pool != d || s.member == nil:
		case end.on[s.index]:
			// One example, by name, so that the message does not change with the load.
			if stays == nil || cmp.Or(cmp.Compare(s.member.Mark, stays.member.Mark), compareBool(s.verdict.kind == byObstacle, stays.verdict.kind == byObstacle), cmp.Compare(stays.Name, s.Name)) > 0 {
				stays = s
			}
		case d.delay(s) != "":
			if delay = cmp.Or(delay, d.delay(s)); o.drop(actual.clone(), s).text != "" {
				waiting = append(waiting, s)
			}
		case len(going) > 0 && !empty:
		case o.drop(actual, s).text != "":
			waiting = append(waiting, s)
		case len(going) == 0 && !empty:
			o.release(d, []*Member{s.member})
			return nil
		default:
			going = append(going, s.member)
		}
	}
	switch {
	case len(going) > 0:
		o.release(d, going)
	case delay != "":
		d.out.Waits = delay
	case len(waiting) > 0:
		d.out.Waits = fmt.Sprintf("Host %s can be spared once those that take its place are Ready.", waiting[0].Name)
	case d.out.Waits == "":
		d.out.Waits = d.whyNoneGoes(stays)
	}
	return waiting
}

func (d *decider) whyNoneGoes(s *slot) string {
	switch {
	case s == nil:
		d.readPodsAfter(SampleInterval)
		return checking
	case s.verdict.kind == byFloor:
		return s.verdict.text
	case s.verdict.kind == byObstacle, s.verdict.kind == byPods && !d.plain():
		why := fmt.Sprintf("A host could be spared, but none can go. On %s: %s", s.Name, s.verdict.text)
		if s.member.Mark == TheirMark {
			why += fmt.Sprintf(" No other is considered while Machine %s has the annotation cluster.x-k8s.io/delete-machine.", s.member.Machine)
		}
		return d.blocked(why)
	case d.plain():
		return "Every host that is awake is needed."
	}
	return "No host can be spared. " + s.verdict.text
}

func (o *outlook) release(d *decider, members []*Member) {
	if !o.podsAreFresh() {
		d.out.Waits, d.out.Marks = checking, machinesOf(d.marked(OurMark))
		return
	}
	d.release(members, d.sparedBecause(members))
}

// advise gives a pool that only recommends the replicas of the end state, as far as its hosts are due.
func (o *outlook) advise(d *decider, end, coming *trial) {
	var going []*Member
	var woken []string
	var stays *slot
	for _, s := range o.slots {
		switch on := end.on[s.index]; {
		case s.pool != d:
		case on && !coming.on[s.index]:
			woken = append(woken, s.Name)
		case s.member == nil:
		case on && (stays == nil || s.Name < stays.Name):
			stays = s
		case !on && d.delay(s) == "":
			going = append(going, s.member)
		case !on && d.out.Because == "":
			d.out.Waits = d.delay(s)
		}
	}
	if len(going) == 0 {
		if d.out.Because == "" && d.out.Waits == "" {
			d.out.Waits = d.whyNoneGoes(stays)
		}
		return
	}
	because := d.sparedBecause(going)
	if len(woken) > 0 {
		because += " in favour of " + nameHosts(woken)
	}
	if d.out.Replicas += count(woken) - count(going); d.out.Replicas == d.Replicas {
		d.out.Because, d.out.Waits = "", "The replicas are right, but "+because+"."
	} else {
		d.out.Because, d.out.Waits = because, ""
	}
}

func (d *decider) sparedBecause(members []*Member) string {
	const named = 8
	var reasons, names []string
	for _, g := range d.gauges {
		if g.down > 0 {
			reasons = append(reasons, fmt.Sprintf("%s is below %s", g.name, g.show(g.down)))
		}
	}
	for _, member := range members {
		names = append(names, member.Name)
	}
	if slices.Sort(names); len(names) > named {
		names = append(names[:named], fmt.Sprintf("and %d more", len(names)-named))
	}
	spared := nameHosts(names) + " can be spared"
	if len(reasons) == 0 {
		return spared
	}
	return strings.Join(reasons, ", ") + ", and " + spared
}

func (d *decider) blocked(why string) string {
	d.out.Concern = ScaleDownBlocked
	return why
}

func machinesOf(members []*Member) (names []string) {
	for _, member := range members {
		names = append(names, member.Machine)
	}
	return names
}

// release lowers the replicas, but only once these Machines alone are seen to have
// a mark. Otherwise Cluster API could see the two changes in the wrong order.
func (d *decider) release(members []*Member, because string) {
	if !d.advises() {
		d.out.Marks = machinesOf(members)
		if marked := slices.Concat(d.marked(OurMark), d.marked(TheirMark)); len(marked) != len(members) ||
			slices.ContainsFunc(members, func(member *Member) bool { return member.Mark == Unmarked }) {
			d.againAt(d.now.Add(markDelay))
			d.out.Waits = fmt.Sprintf("Marking Machine %s as the next to go.", members[0].Machine)
			return
		}
		d.out.Steps.Last = d.newStep(members)
	}
	d.out.Replicas, d.out.Because, d.out.Waits = d.Replicas-count(members), because, ""
}

// tellTheRest gives the hosts that no look at the pods has spoken for the words of their pool.
func (p *planner) tellTheRest() {
	for _, d := range p.pools {
		for _, wake := range d.out.Steps.Wakes {
			if wake.Pod != "" && (d.planned() || d.Spec.Scaling == infrav1.ScalingAutoscaler) && (d.failed == nil || wake != *d.failed) {
				p.intend(wake.Host, infrav1.IntentWake, "Pod "+wake.Pod+" waits for it.")
			}
		}
		if !d.planned() {
			continue
		}
		for _, member := range d.members(Serving) {
			p.intend(member.Name, infrav1.IntentStay, cmp.Or(d.out.Waits, "Its pool is being scaled."))
		}
		for _, host := range d.next {
			p.intend(host.Name, infrav1.IntentWake, cmp.Or(p.replacing(host.Name), "Its pool needs one more."))
		}
		for _, member := range d.members(Waking) {
			p.intend(member.Name, infrav1.IntentWake, cmp.Or(p.replacing(member.Name), "Its pool needs one more."))
		}
	}
}
