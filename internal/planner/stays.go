package planner

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

const (
	// rolloutPoll is how often the DaemonSets are read while a Node is kept, and rolloutWatch while a host is awake for one.
	rolloutPoll, rolloutWatch = time.Minute, 10 * time.Second
)

// keepStays decides which hosts are awake without a Machine.
func (p *planner) keepStays() {
	p.out.Stays = map[string]infrav1.StayReason{}
	var hosts []Host
	wanted, advised := map[string]infrav1.StayReason{}, map[string]bool{}
	for _, d := range p.pools {
		hosts = append(hosts, d.Free...)
		d.chooseSpares(wanted)
		for _, host := range d.Free {
			advised[host.Name] = d.Spec.Action == infrav1.PolicyRecommend
		}
	}
	for _, other := range p.Others {
		if hosts = append(hosts, other.Host); other.Stay == infrav1.StaySpare {
			// Whatever is wrong with it may pass, or be someone at work.
			wanted[other.Name] = infrav1.StayIdle
		}
	}
	p.followRollouts(slices.DeleteFunc(slices.Clone(hosts), func(host Host) bool { return advised[host.Name] }), wanted)
	for _, host := range hosts {
		want := wanted[host.Name]
		if want == "" && (host.Stay == infrav1.StaySpare || host.Stay == infrav1.StayRollout) {
			want = infrav1.StayOver
		}
		if want != "" && want != host.Stay {
			p.out.Stays[host.Name] = want
		}
	}
}

func (d *decider) chooseSpares(wanted map[string]infrav1.StayReason) {
	isSpare := func(host Host) bool { return host.Stay == infrav1.StaySpare }
	spares := int(ptr.Deref(d.Spec.SpareHosts, 0))
	if spares == 0 && !slices.ContainsFunc(d.Free, isSpare) {
		return
	}
	// The next Machines take the first of the hosts, unless they are told otherwise.
	claimed := map[string]bool{}
	if !d.advises() && d.planned() || d.Spec.Scaling == infrav1.ScalingAutoscaler {
		for _, host := range d.next {
			claimed[host.Name] = true
		}
	}
	promised, _ := d.splitFree()
	for _, host := range promised {
		claimed[host.Name] = true
	}
	for _, host := range slices.SortedStableFunc(slices.Values(d.Free), func(a, b Host) int { return compareBool(isSpare(b), isSpare(a)) }) {
		rest := d.restsUntil(host)
		switch {
		case wanted[host.Name] != "", !host.Idle:
		case claimed[host.Name], d.Frozen != "":
			wanted[host.Name] = host.Stay
		case spares > 0 && d.advises():
			spares--
			d.intend(host.Name, intentOf(host), "It would be a spare of "+d.Name+".")
		case spares > 0:
			spares--
			wanted[host.Name] = infrav1.StaySpare
			d.intend(host.Name, intentOf(host), "It is a spare of "+d.Name+".")
		case isSpare(host) && rest != "":
			wanted[host.Name] = infrav1.StaySpare
			d.intend(host.Name, infrav1.IntentStay, rest)
		}
	}
}

func intentOf(host Host) infrav1.HostIntent {
	if host.Running {
		return infrav1.IntentStay
	}
	return infrav1.IntentWake
}

// followRollouts wakes each host whose Node has a pod of a DaemonSet that is being rolled out, once for each
// generation. It stays until the rollout is done: asleep, its new pod would count as unavailable, and stop that again.
func (p *planner) followRollouts(hosts []Host, wanted map[string]infrav1.StayReason) {
	rolls := func(host Host) bool { return host.Stay == infrav1.StayRollout }
	period := rolloutPoll
	switch {
	case slices.ContainsFunc(hosts, rolls):
		period = rolloutWatch
	case !slices.ContainsFunc(hosts, func(host Host) bool { return host.Kept && host.Idle }):
		return
	}
	read := ptr.Deref(p.Rollouts, Rollouts{Read: Read{Problem: "They have not been read yet."}})
	p.out.NeedsRollouts = p.renew(&read.Read, period)
	tried := map[string]string{}
	maps.Copy(tried, p.memory.rollouts)
	p.memory.rollouts = tried
	for _, host := range hosts {
		held := read.ByNode[host.Node]
		if rolls(host) {
			tried[host.Name] = cmp.Or(held, tried[host.Name])
		}
		begins := host.Kept && host.Idle && held != "" && held != tried[host.Name] && p.now.Sub(read.Time) < rolloutWatch
		if wanted[host.Name] == "" && (begins || (rolls(host) && (held != "" || read.Problem != ""))) {
			wanted[host.Name] = infrav1.StayRollout
			p.intend(host.Name, intentOf(host), "Its Node holds up the rollout of "+cmp.Or(tried[host.Name], held, "a DaemonSet")+".")
		}
	}
}
