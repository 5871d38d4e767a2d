package planner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
)

const (
	// waitingLife is how old a read of the waiting pods may be when a host is woken for them.
	waitingLife = 10 * time.Second
	// waitingGap is the least time between two such reads, and waitingRetry the most.
	waitingGap, waitingRetry = time.Second, time.Minute
	// autoscalerPatience is how long a pod may be left to the autoscaler before that needs a person.
	autoscalerPatience = 15 * time.Minute
)

// admission finds hosts for the pods that wait. Only the rooms of hosts that
// are coming are open: the scheduler has already turned every other Node down.
type admission struct {
	*planner
	*placement.Packing
	layout *placement.Layout
	// pods are those that nothing has been said of yet, and rooms the hosts that are counted on.
	pods  []*placement.Pod
	rooms []Host
	// futile has the wake that did not help a pod, if there was any.
	futile map[*placement.Pod]futileWake
}

// wakeForPods wakes the hosts that waiting pods need, and says of each pod what becomes of it.
func (p *planner) wakeForPods() {
	switch w := p.Waiting; {
	case p.Unreachable != "":
		p.out.PodsProblem = p.Unreachable
	case !p.PodsWait:
		p.forgetPods()
		return
	case w == nil || (w.Outdated && p.now.Sub(w.Time) > waitingLife):
		p.out.NeedsWaiting, p.out.Unsure = true, true
	case w.Problem != "":
		p.out.NeedsWaiting, p.out.PodsProblem = p.renew(&w.Read, waitingLife), w.Problem
	default:
		p.out.NeedsWaiting = p.renew(&w.Read, waitingRetry) || (w.Outdated && p.renew(&w.Read, waitingGap))
		p.admit()
	}
	for _, d := range p.pools {
		for _, member := range d.members(Serving) {
			if d.wokenForPods(member) || p.now.Before(d.arrivalEnd(member)) {
				p.out.Fresh = append(p.out.Fresh, member.Node)
			}
		}
		if p.out.Unsure && !d.planned() && d.Spec.Scaling != infrav1.ScalingAutoscaler {
			d.out.Steps.Wakes = d.Steps.Wakes
		}
	}
}

func (p *planner) admit() {
	a := &admission{planner: p, layout: p.Waiting.Layout, Packing: p.Waiting.Packing(), pods: slices.Clone(p.Waiting.Waiting)}
	for room := range a.layout.Rooms {
		a.Close(room)
	}
	fresh := a.judgeArrivals()
	a.setAside()
	for _, host := range append(fresh, p.coming()...) {
		a.countOn(host)
	}

	acts := func(d *decider) bool { return !d.advises() && (d.planned() || (!d.Autoscaled && d.openSlots() > 0)) }
	tied := slices.DeleteFunc(slices.Clone(a.pods), func(pod *placement.Pod) bool { return !pod.Tied() })
	a.wakeAmong(tied, func(d *decider) bool { return acts(d) || (!d.advises() && d.Spec.Scaling == infrav1.ScalingAutoscaler) })
	a.wakeAmong(a.pods, acts)
	if p.out.Unsure {
		return
	}
	for _, host := range a.rooms {
		room, _ := a.layout.Find(host.Node)
		for _, pod := range a.Guests(room) {
			a.say(pod, infrav1.OutlookComing, host.Name, "Host "+host.Name+" is coming for it"+p.behind(host)+".")
		}
		a.Close(room)
	}
	a.explain()

	order := []infrav1.PodOutlook{infrav1.OutlookBlocked, infrav1.OutlookNoHost, infrav1.OutlookComing, infrav1.OutlookIgnored}
	slices.SortFunc(p.out.Pods, func(a, b infrav1.PendingPod) int {
		return cmp.Or(cmp.Compare(slices.Index(order, a.Outlook), slices.Index(order, b.Outlook)), cmp.Compare(a.Pod, b.Pod))
	})
}

func (a *admission) say(pod *placement.Pod, outlook infrav1.PodOutlook, host, message string) {
	a.out.Pods = append(a.out.Pods, infrav1.PendingPod{Pod: pod.Name, Outlook: outlook, Host: host, Message: message})
}

// setAside takes out the pods that are to wake nothing.
func (a *admission) setAside() {
	a.futile = a.futilities()
	a.pods = slices.DeleteFunc(a.pods, func(pod *placement.Pod) bool {
		switch step, tried := a.stepBehind(pod), a.futile[pod]; {
		case pod.Ignored != "":
			a.say(pod, infrav1.OutlookIgnored, "", pod.Ignored)
		case pod.Hopeless != "":
			a.say(pod, infrav1.OutlookNoHost, "", pod.Hopeless)
		case tried.Host != "" && !tried.TooSmall:
			a.say(pod, infrav1.OutlookBlocked, tried.Host, tried.message)
		case step != nil:
			a.say(pod, infrav1.OutlookComing, step.Host, fmt.Sprintf("It has just had to move. If it finds no Node, host %s is taken back.", step.Host))
		default:
			return false
		}
		return true
	})
}

// countOn fills the room of a host that is coming anyway.
func (a *admission) countOn(host Host) {
	if room, found := a.layout.Find(host.Node); found && !a.IsOpen(room) && !host.Reserved {
		a.pods, a.rooms = a.Fill(room, a.pods), append(a.rooms, host)
	}
}

func (a *admission) covering(of func(*decider) bool, allowance func(*decider) int32) *covering {
	c := &covering{Packing: a.Packing, layout: a.layout, candidates: a.candidates(a.layout, of), allowed: map[*decider]int32{}}
	for _, d := range a.pools {
		c.allowed[d] = allowance(d)
	}
	return c
}

// wakeAmong wakes the cheapest hosts of some pools for some of the pods. The others get what room is left on them.
func (a *admission) wakeAmong(pods []*placement.Pod, of func(*decider) bool) {
	if len(pods) == 0 {
		return
	}
	c := a.covering(of, func(d *decider) int32 {
		if d.planned() || d.Spec.Scaling == infrav1.ScalingAutoscaler {
			return d.allowance()
		}
		return d.openSlots()
	})
	c.cover(pods)
	if len(c.chosen) > 0 && a.now.Sub(a.Waiting.Time) > waitingLife {
		a.out.NeedsWaiting, a.out.Unsure = true, true
		return
	}
	a.take(c.chosen)
	for _, host := range c.chosen {
		a.pods, a.rooms = a.Fill(host.room, a.pods), append(a.rooms, host.Host)
		a.wakeFor(host)
	}
}

// take removes the pods that are in these hosts' rooms.
func (a *admission) take(hosts []*candidate) {
	placed := map[*placement.Pod]bool{}
	for _, host := range hosts {
		for _, pod := range a.Guests(host.room) {
			placed[pod] = true
		}
	}
	a.pods = slices.DeleteFunc(slices.Clone(a.pods), func(pod *placement.Pod) bool { return placed[pod] })
}

func (a *admission) wakeFor(host *candidate) {
	guests := a.Guests(host.room)
	pod := guests[len(guests)-1].Name
	host.pool.wake(host.Host, pod, fmt.Sprintf("pod %s needs host %s", pod, host.Name))
}

// explain says of each pod that is left which host could run it and what forbids that, or why none could.
func (a *admission) explain() {
	if len(a.pods) == 0 {
		return
	}
	c := a.covering(func(*decider) bool { return true }, func(d *decider) int32 { return d.usable })
	a.pods = c.cover(a.pods)
	for _, host := range c.chosen {
		for _, pod := range a.Guests(host.room) {
			outlook, why := host.pool.forbids(pod)
			a.say(pod, outlook, host.Name, fmt.Sprintf("Host %s could run it, but %s", host.Name, why))
		}
		if d := host.pool; d.Spec.Action == infrav1.PolicyRecommend && d.planned() || !d.planned() && !d.Autoscaled {
			// This is advice, or tells the next Machine which host to take.
			a.wakeFor(host)
		}
		a.Close(host.room)
	}

	barred := slices.Clone(a.Others)
	for _, d := range a.pools {
		for _, member := range d.members(Serving) {
			barred = append(barred, Other{Host: member.Host, Why: "its Node takes no pods. See its Ready condition, and whether the Node is cordoned."})
		}
	}
	for _, host := range barred {
		room, found := a.layout.Find(host.Node)
		if !found || a.layout.Rooms[room].Open || slices.ContainsFunc(a.rooms, func(other Host) bool { return other.Name == host.Name }) {
			continue
		}
		a.pods = slices.DeleteFunc(a.pods, func(pod *placement.Pod) bool {
			fits := a.Fits(pod, room, false)
			if fits {
				a.say(pod, infrav1.OutlookBlocked, host.Name, fmt.Sprintf("Host %s could run it, but %s", host.Name, host.Why))
			}
			return fits
		})
	}
	a.explainCrowded(c.chosen)
	a.explainMisfits(c.candidates)
}

// explainCrowded is for the pods that would fit a host which stays asleep, had other pods not been given its room.
func (a *admission) explainCrowded(sleeping []*candidate) {
	empty := a.layout.Packing()
	a.pods = slices.DeleteFunc(a.pods, func(pod *placement.Pod) bool {
		i := slices.IndexFunc(sleeping, func(host *candidate) bool { return empty.Fits(pod, host.room, false) })
		if i >= 0 {
			outlook, why := sleeping[i].pool.forbids(pod)
			a.say(pod, outlook, sleeping[i].Name, fmt.Sprintf("Host %s could run it or another pod that waits, but %s", sleeping[i].Name, why))
		}
		return i >= 0
	})
}

// explainMisfits is for the pods that fit no host. Each cause takes a look at every Node, so only so many get one.
func (a *admission) explainMisfits(sleeping []*candidate) {
	const explained = 50
	for _, host := range sleeping {
		a.Fill(host.room, nil)
	}
	for _, host := range a.rooms {
		room, _ := a.layout.Find(host.Node)
		a.Fill(room, nil)
	}
	slices.SortFunc(a.pods, func(a, b *placement.Pod) int { return cmp.Compare(a.Name, b.Name) })
	for i, pod := range a.pods {
		if tried := a.futile[pod]; tried.TooSmall {
			a.say(pod, infrav1.OutlookBlocked, tried.Host, tried.message)
			continue
		}
		message := "It fits no host that sleeps."
		if i < explained {
			if causes := a.Refusals(pod); causes != "" {
				message = "It fits no host that sleeps or is coming: " + causes + "."
			}
		}
		a.say(pod, infrav1.OutlookNoHost, "", message)
	}
}

// forbids ends a sentence about why the pool wakes no host for a pod.
func (d *decider) forbids(pod *placement.Pod) (infrav1.PodOutlook, string) {
	scales := d.planned() || (d.Spec.Scaling == infrav1.ScalingAutoscaler && pod.Tied())
	switch {
	case d.Frozen != "":
		return infrav1.OutlookBlocked, "its pool is not scaled now. " + d.Frozen
	case d.limited() && d.out.Replicas >= d.Fits:
		return infrav1.OutlookBlocked, d.Limit
	case d.Spec.MaxReplicas != nil && d.Replicas >= *d.Spec.MaxReplicas, scales && !d.advises():
		if d.planned() && d.out.Waits == "" {
			d.out.Concern, d.out.Waits = ScaleUpLimited, fmt.Sprintf("Pod %s needs a host, but the pool is at maxReplicas.", pod.Name)
		}
		return infrav1.OutlookBlocked, d.Name + " has all the replicas that it may. Raise the maxReplicas of its PowerPool."
	case scales:
		return infrav1.OutlookBlocked, "the PowerPool of " + d.Name + " has the action Recommend."
	case d.Autoscaled && pod.Tied():
		return infrav1.OutlookBlocked, "cluster-autoscaler cannot place a pod that is tied to a host. Give " + d.Name + " a PowerPool with scaling Autoscaler."
	case d.Autoscaled && d.now.Sub(pod.Created) < autoscalerPatience:
		return infrav1.OutlookIgnored, "that is left to cluster-autoscaler."
	case d.Autoscaled:
		return infrav1.OutlookBlocked, "cluster-autoscaler has not woken it. That sees only what all hosts of a pool have, so give unlike hosts pools of their own, or use scaling Policy."
	}
	return infrav1.OutlookBlocked, d.Name + " is scaled by hand. Raise its replicas, or give it a PowerPool with scaling Policy."
}

// behind names a Machine whose place a host may have to wait for.
func (p *planner) behind(host Host) string {
	for _, d := range p.pools {
		if len(d.Leaving) > int(d.stuck) && slices.ContainsFunc(d.next, func(next Host) bool { return next.Name == host.Name }) {
			return fmt.Sprintf(", once Machine %s has gone or has taken %.0f minutes over it", slices.Min(slices.Collect(maps.Keys(d.Leaving))), slowDrain.Minutes())
		}
	}
	return ""
}
