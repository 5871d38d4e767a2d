package checker

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/cluster-api/util/annotations"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

const (
	// reconnection is the longest that client-go waits before it tries a broken watch again.
	reconnection = 60 * time.Second
	// leaderless is how old a renewal shows that no manager is at work.
	leaderless = 3 * time.Second
)

// delay is something that may be so for a while, and no longer.
type delay struct {
	promise    Promise
	host, text string
	// extra is what it may take beyond the checker's patience.
	extra time.Duration
}

// The functions in this file need the lock.

// checkDelays counts only time in which the provider was there and could see.
func (c *Checker) checkDelays(now time.Time) {
	w := &c.world
	restored, cut := c.feed.blind.last(now).end, c.cutOff.last(now)
	if !w.renewed.IsZero() && now.Sub(latest(w.renewed, restored)) > c.options.Patience {
		c.violate(CarriesOn, "", now, "no manager has led since %s", clock(w.renewed))
	}

	atWork := latest(w.elected, restored)
	if now.Sub(w.renewed) > leaderless {
		atWork = now
	}
	// A manager that was elected afterwards has no broken watch.
	for _, end := range []time.Time{restored, cut.end} {
		if w.elected.Before(end) {
			atWork = latest(atWork, end.Add(reconnection))
		}
	}
	isCut := cut.lastsUntil(now)

	before := w.delays
	w.delays = map[delay]time.Time{}
	for _, h := range c.hosts {
		for _, d := range c.delaysOf(h, now, isCut) {
			since, known := before[d]
			if !known {
				since = now
			}
			w.delays[d] = since
			if now.Sub(latest(since, atWork)) > c.options.Patience+d.extra {
				c.violate(d.promise, d.host, now, "since %s %s", clock(since), d.text)
			}
		}
	}
}

func (c *Checker) delaysOf(h *Host, now time.Time, isCut bool) []delay {
	v := &h.view
	if v.host == nil || deleting(v.host) || annotations.HasPaused(v.host) {
		return nil
	}
	mode, _, _ := v.host.Mode(now)
	if mode == infrav1.ModeUnmanaged {
		return nil
	}
	var all []delay
	add := func(holds bool, promise Promise, text string, extra time.Duration) {
		if holds {
			all = append(all, delay{promise, h.name, text, extra})
		}
	}
	ready, timeouts := readiness(v.host.Status.Conditions), v.host.Spec.Timeouts
	fine, wanted := ready.Status == metav1.ConditionTrue, mode == infrav1.ModeAlwaysOn || (c.wanted(h) && mode == infrav1.ModeAuto)
	if isCut {
		// A plug is not cycled without proof that its host is down, and a host that has failed rests.
		expected := wanted && !v.host.Spec.Power.HasPlug() && v.record.Failure == nil
		add(expected && sleeps(h.state) && now.Sub(h.signalled) > c.options.Patience, WakesEvenWhenCut, "it is wanted, and gets no wake signal", 0)
		add(fine, NeverSilent, "its cluster is cut off, and it is Ready", 0)
		return all
	}
	runs := h.running.touch(now, now)
	add(ready.Type == "", NeverSilent, "it has no Ready condition", 0)
	add(fine && wanted && !runs, NeverSilent, "it is wanted, has no kubelet, and is Ready", timeouts.Wake()+2*timeouts.Shutdown())
	add(fine && ready.Reason == infrav1.AsleepReason && runs, NeverSilent, "its kubelet runs, and it is said to be asleep", 0)
	add(fine && ready.Reason == infrav1.StoppingReason && h.state != sim.Off, NeverSilent, "it does not finish its shutdown, and is Ready", timeouts.Shutdown()+Lease)
	return all
}

// wanted reports whether a Machine that is not being deleted has claimed the host.
func (c *Checker) wanted(h *Host) bool {
	claim := h.view.record.Claim
	if claim == nil {
		return false
	}
	machine, powerMachine := c.world.machines[claim.MachineName], c.world.powerMachines[claim.PowerMachineName]
	return machine != nil && !deleting(machine) && powerMachine != nil && !deleting(powerMachine)
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

func (c *Checker) checkConditions(host, kind string, conditions []metav1.Condition, now time.Time) {
	ready := readiness(conditions)
	if ready.Type != "" && ready.Status != metav1.ConditionTrue && ready.Message == "" {
		c.violate(NeverSilent, host, now, "a %s is not Ready, with the reason %s and no message", kind, ready.Reason)
	}
}
