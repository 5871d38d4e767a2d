package planner

import (
	"fmt"
	"slices"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
)

const (
	// arrivalGrace is how long the scheduler has to use a new Node. That of a DRA driver takes deviceGrace.
	arrivalGrace, deviceGrace = 90 * time.Second, 5 * time.Minute
	// startingLimit is how long a Node that lacks a device, or has a passing taint, is waited for.
	startingLimit = 30 * time.Minute
)

// Futility is a wake that did not help. No other is tried while a pod of its kind waits.
type Futility struct {
	Host string `json:"host"`
	Pod  string `json:"pod"`
	Kind string `json:"kind"`
	// TooSmall is set if the Node had less room than was expected. That rules out only its own host.
	TooSmall bool `json:"tooSmall,omitempty"`
}

// String says so in sentences.
func (f Futility) String() string {
	if f.TooSmall {
		return fmt.Sprintf("Host %s was woken for pod %s, but its static pods and DaemonSets leave no room for it, so it is not woken for it again.", f.Host, f.Pod)
	}
	return fmt.Sprintf("Host %s was woken for pod %s and has room for it, but the scheduler did not put it there, so no other is. "+
		"The pod's Events say why: look for affinity between pods, topology spread or the attributes of a device.", f.Host, f.Pod)
}

func (d *decider) wokenForPods(member *Member) bool {
	return slices.ContainsFunc(d.out.Steps.Wakes, func(wake Wake) bool { return wake.Host == member.Name && wake.Pod != "" })
}

func (d *decider) endWake(member *Member) {
	d.out.Steps.Wakes = slices.DeleteFunc(d.out.Steps.Wakes, func(wake Wake) bool { return wake.Host == member.Name })
	// The pods that were last read may be from before its own arrived.
	d.need(member.Name, d.now)
}

// forgetPods is for when none waits.
func (p *planner) forgetPods() {
	for _, d := range p.pools {
		d.out.Steps.Futile = nil
		for _, member := range d.members(Serving) {
			if d.wokenForPods(member) {
				d.endWake(member)
			}
		}
	}
}

// arrivalEnd is until when a member's Node may yet get the pods that wait.
func (d *decider) arrivalEnd(member *Member) time.Time {
	from, grace := member.Since, arrivalGrace
	if starting := d.memory.starting[member.Name]; starting.After(from) {
		from = starting
	}
	if member.HasDevices {
		grace = deviceGrace
	}
	return from.Add(grace)
}

// judgeArrivals returns the hosts that have only just come, and notes the wakes that have not helped.
func (a *admission) judgeArrivals() (fresh []Host) {
	for _, d := range a.pools {
		for _, member := range d.members(Serving) {
			if a.stillArriving(d, member) {
				fresh = append(fresh, member.Host)
			}
		}
	}
	if len(fresh) > 0 {
		a.out.NeedsWaiting = a.renew(&a.Waiting.Read, waitingLife) || a.out.NeedsWaiting
	}
	return fresh
}

func (a *admission) stillArriving(d *decider, member *Member) bool {
	at := a.Waiting.Time
	index, found := a.layout.Find(member.Node)
	if !found {
		return false
	}
	room := &a.layout.Rooms[index]
	if room.Starting && at.Sub(member.Since) < startingLimit && at.After(d.memory.starting[member.Name]) {
		d.memory.starting[member.Name] = at
	}
	over := !at.Before(d.arrivalEnd(member))
	if !d.wokenForPods(member) {
		return !over && (room.Open || room.Starting || at.Before(member.Since))
	}
	if !slices.Contains(a.Waiting.Nodes, member.Node) {
		a.out.NeedsWaiting = true
		return true
	}
	fitting := slices.DeleteFunc(slices.Clone(a.pods), func(pod *placement.Pod) bool {
		return pod.Ignored != "" || pod.Hopeless != "" || !a.Fits(pod, index, false)
	})
	if !over && len(fitting) > 0 {
		return true
	}
	a.noteTooSmall(d, member, index)
	d.endWake(member)
	// If one of their kind has got there, or one that they keep away from, the next may need only another Node.
	known := map[string]bool{}
	for _, pod := range room.Pods {
		known[pod.Kind()] = true
	}
	for _, pod := range fitting {
		if kind := pod.Kind(); room.Open && !known[kind] && !slices.ContainsFunc(room.Pods, pod.Shuns) && pod.Created.Before(member.Since.Add(arrivalGrace/2)) && !a.isFutile(kind) {
			known[kind] = true
			d.out.Steps.Futile = append(slices.Clip(d.out.Steps.Futile), Futility{Host: member.Name, Pod: pod.Name, Kind: kind})
		}
	}
	return false
}

// noteTooSmall is for a host whose pod does not fit its Node although no other has taken its place.
func (a *admission) noteTooSmall(d *decider, member *Member, index int) {
	if room := &a.layout.Rooms[index]; !room.Open || len(room.Pods) > 0 {
		return
	}
	for _, pod := range a.pods {
		if slices.Contains(d.out.Steps.Wakes, Wake{Host: member.Name, Pod: pod.Name}) && !a.Fits(pod, index, false) {
			d.out.Steps.Futile = append(slices.Clip(d.out.Steps.Futile), Futility{Host: member.Name, Pod: pod.Name, Kind: pod.Kind(), TooSmall: true})
		}
	}
}

// provedTooSmall reports whether a host has been woken for such a pod, and had no room.
func (c *candidate) provedTooSmall(pod *placement.Pod) bool {
	return slices.ContainsFunc(c.pool.out.Steps.Futile, func(f Futility) bool { return f.TooSmall && f.Host == c.Name && f.Kind == pod.Kind() })
}

func (p *planner) isFutile(kind string) bool {
	return slices.ContainsFunc(p.pools, func(d *decider) bool {
		return slices.ContainsFunc(d.out.Steps.Futile, func(f Futility) bool { return f.Kind == kind && !f.TooSmall })
	})
}

type futileWake struct {
	Futility
	message string
}

// futilities returns that of each pod which has one, and forgets those of which no pod waits any more.
func (a *admission) futilities() map[*placement.Pod]futileWake {
	byKind, byPod, waiting := map[string]futileWake{}, map[*placement.Pod]futileWake{}, map[string]bool{}
	for _, d := range a.pools {
		for _, f := range d.out.Steps.Futile {
			if other, found := byKind[f.Kind]; found && !other.TooSmall {
				continue
			}
			byKind[f.Kind] = futileWake{f, fmt.Sprintf("%s To try again, remove the annotation %s from %s.", f, infrav1.StepAnnotation, d.Name)}
		}
	}
	if len(byKind) == 0 {
		return nil
	}
	for _, pod := range a.pods {
		kind := pod.Kind()
		byPod[pod], waiting[kind] = byKind[kind], true
	}
	for _, d := range a.pools {
		d.out.Steps.Futile = slices.DeleteFunc(slices.Clone(d.out.Steps.Futile), func(f Futility) bool { return !waiting[f.Kind] })
	}
	return byPod
}
