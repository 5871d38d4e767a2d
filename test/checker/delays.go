package checker

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// delay is something that may be so for a while, and no longer.
type delay int

const (
	noSignal delay = iota
	readyWhenCut
	noCondition
	readyWithoutKubelet
	saidAsleep
	neverStops
	delayCount
)

var delayed = [delayCount]objection{
	noSignal:            {WakesEvenWhenCut, "it is wanted, and gets no wake signal"},
	readyWhenCut:        {NeverSilent, "its cluster is cut off, and it is Ready"},
	noCondition:         {NeverSilent, "it has no Ready condition"},
	readyWithoutKubelet: {NeverSilent, "it is wanted, has no kubelet, and is Ready"},
	saidAsleep:          {NeverSilent, "its kubelet runs, and it is said to be asleep"},
	neverStops:          {NeverSilent, "it does not finish its shutdown, and is Ready"},
}

func (c *Checker) checkAllDelays(now time.Time) {
	if last, limit := c.leading.last(now), c.options.Succession; limit > 0 && len(c.leading) > 0 && !last.lastsUntil(now) {
		if outage := c.down.last(now); !outage.lastsUntil(now) && now.Sub(latest(last.end, outage.end)) > limit {
			c.violate(CarriesOn, "", now, "no manager has led since %s", clock(last.end))
		}
	}
	for _, h := range c.hosts {
		c.checkDelays(h, now)
	}
}

// checkDelays needs no timer, since a delay is judged at the event that ends it, at the latest.
// It counts only time in which the provider was there and could see.
func (c *Checker) checkDelays(h *Host, now time.Time) {
	holds := c.delaysOf(h, now)
	for d := range delayCount {
		if since := h.delays[d]; !since.IsZero() && now.Sub(since) > c.options.Patience {
			from := latest(since, c.attentiveSince(now), c.reconnected(c.cutOff.last(now).end))
			if d == noSignal {
				from = latest(from, h.signalled)
			}
			if due := from.Add(c.options.Patience + c.allowance(h, d)); now.After(due) {
				c.violate(delayed[d].promise, h.name, due, "since %s %s", clock(since), delayed[d].text)
			}
		}
		if !holds[d] {
			h.delays[d] = time.Time{}
		} else if h.delays[d].IsZero() {
			h.delays[d] = now
		}
	}
}

// allowance is what a delay may take beyond the checker's patience.
func (c *Checker) allowance(h *Host, d delay) time.Duration {
	var spec infrav1.PowerHostSpec
	if h.host != nil {
		spec = h.host.Spec
	}
	switch d {
	case noSignal:
		return c.options.Patience
	case readyWithoutKubelet:
		limit := max(spec.Timeouts.Wake(), spec.Timeouts.WakeAfter(h.record.Timings)) + 2*spec.Timeouts.Shutdown()
		if spec.Join != nil {
			limit += 2 * spec.Join.Timeout()
		}
		return limit
	case neverStops:
		return spec.Timeouts.Shutdown() + c.options.Lease
	default:
		return 0
	}
}

func (c *Checker) delaysOf(h *Host, now time.Time) (holds [delayCount]bool) {
	f := h.standing
	if !h.watched || h.host == nil || f&notInCharge != 0 {
		return holds
	}
	ready := readiness(h.host.Status.Conditions)
	fine, wanted := ready.Status == metav1.ConditionTrue, f&alwaysOn != 0 || f&(machineStands|alwaysOff) == machineStands
	// In virtual time, what ends now is over.
	next := now.Add(time.Nanosecond)
	if c.cutOff.touch(next, next) {
		// A plug is not cycled without proof that its host is down, a host that has failed rests, and a relay is in the cluster.
		power := &h.host.Spec.Power
		expected := wanted && f&(hasPlug|underCeiling) == 0 && h.record.Failure == nil && h.record.Repair == nil && (power.WakeOnLAN == nil || power.WakeOnLAN.Relay == nil)
		holds[noSignal] = expected && h.asleep.touch(next, next) && !h.traits[Deaf].touch(next, next)
		holds[readyWhenCut] = fine && h.clusterName() != ""
		return holds
	}
	runs := h.running.touch(next, next)
	holds[noCondition] = ready.Type == ""
	holds[readyWithoutKubelet] = fine && wanted && !runs && (f&unjoined == 0 || f&machineStands != 0) &&
		(f&underCeiling == 0 || ready.Reason != infrav1.PowerLimitedReason)
	holds[saidAsleep] = fine && ready.Reason == infrav1.AsleepReason && runs
	holds[neverStops] = fine && ready.Reason == infrav1.StoppingReason && h.powered.touch(next, next)
	return holds
}

func (c *Checker) checkConditions(host, kind string, conditions []metav1.Condition, now time.Time) {
	for i := range conditions {
		if one := &conditions[i]; (one.Type == clusterv1.ReadyCondition || one.Type == infrav1.ClaimableCondition) && one.Status != metav1.ConditionTrue && one.Message == "" {
			c.violate(NeverSilent, host, now, "a %s is not %s, with the reason %s and no message", kind, one.Type, one.Reason)
		}
	}
}
