package checker

import (
	"slices"
	"time"
)

// inspection is how old the look into a host without a kubelet may be that vouches for it.
const inspection = 10 * time.Second

// attempt is a request to sleep that the provider has written down.
type attempt struct {
	// began is before the provider read anything, by its own word. written and closed are
	// when the record was seen with the attempt, and next without it.
	began, written, closed time.Time
	// standing are the facts at the very revision of that record.
	standing facts
	// forceFrom is when the host's time for a clean shutdown ends.
	forceFrom time.Time
	// asksHost is set if a method can ask the host itself, and onlyByCard if nothing else wakes it.
	asksHost, onlyByCard bool
	// onlyByDevice is set if nothing but its BMC or its plug wakes it.
	onlyByDevice bool
}

// followAttempts notes what the record says of a shutdown, and holds a new attempt to the gate.
func (c *Checker) followAttempts(h *Host, now time.Time) {
	var began time.Time
	if shutdown := h.record.Shutdown; shutdown != nil {
		began = shutdown.AttemptTime.Time
		if sent := shutdown.SentTime.Time; !shutdown.Unheard && !sent.IsZero() && !h.sent.within(sent, sent) {
			h.sent = append(h.sent, sent)
		}
	}
	if n := len(h.attempts); n > 0 && h.attempts[n-1].closed.IsZero() {
		if h.attempts[n-1].began.Equal(began) {
			return
		}
		h.attempts[n-1].closed = now
	}
	if began.IsZero() {
		return
	}
	next := attempt{began: began, written: now, standing: h.standing}
	if host := h.host; host != nil {
		next.forceFrom = h.record.StateSince.Add(host.Spec.Timeouts.Shutdown())
		next.asksHost, next.onlyByCard = host.Spec.Power.SSH != nil || host.Spec.Power.NodePod != nil, onlyByCard(host)
		next.onlyByDevice = host.Spec.Power.WakeOnLAN == nil && host.Spec.Power.Job == nil && host.Spec.Power.HetznerRobot == nil
	}
	h.attempts = append(h.attempts, next)
	c.rememberMarks(h, began)
	c.checkGate(h, next)
}

func (c *Checker) checkGate(h *Host, a attempt) {
	const deed = "its shutdown was decided"
	among := notInCharge | needed
	if a.standing&unjoined == 0 {
		// Without a kubelet, pods that were evicted never go.
		among |= notEmpty &^ undrained.when(a.standing&mayForce != 0 && !h.running.cover(a.began.Add(-c.options.Lease), a.written))
	}
	// The record holds the claim too, and is written under a lock.
	if a.standing&claimed != 0 {
		c.object(h, deed, claimed, a.written)
	}
	c.forbid(h, deed, among&^claimed, a.began, a.written)
	c.checkManagerElsewhere(h, deed, a.written)
	if a.standing&unjoined == 0 && c.cutOff.cover(a.began, a.written) {
		c.broke(h, NoSleepWhenCut, deed, "the cluster could not be reached", a.written)
	}
}

// attemptBehind returns the attempt that an act at this time belongs to.
func (c *Checker) attemptBehind(h *Host, at time.Time) (attempt, bool) {
	for _, a := range slices.Backward(h.attempts) {
		if !a.began.After(at) {
			return a, a.closed.IsZero() || at.Before(a.closed.Add(c.options.Transit))
		}
	}
	return attempt{}, false
}

// judgeSleep holds a request, or a cut of a host with power, against what the gate cannot read from objects, and against what has been stored since.
func (c *Checker) judgeSleep(h *Host, a act) {
	gate, recorded := c.attemptBehind(h, a.at)
	if !recorded {
		gate = attempt{began: a.at, written: a.at, forceFrom: a.at, standing: h.throughout(mayForce|unjoined, a.at, a.at)}
	}
	if a.kind == powerCut && !recorded && c.excusedCut(h, a) {
		c.judgePlugCut(h, a)
		return
	}
	// No missing version can have allowed a cut that the host never had forceOff for.
	if c.doubts(gate.began, gate.written) && (a.kind != powerCut || len(h.times(mayForce)) > 0) {
		c.counts.Unjudged++
		return
	}

	deed := "it was put to sleep"
	if a.kind == powerCut {
		deed = "its power was cut"
		c.counts.PowerCuts++
		if gate.standing&mayForce == 0 || a.at.Before(gate.forceFrom) || !recorded || gate.standing&unjoined != 0 {
			c.violate(NoForce, h.name, a.at, "%s at %s while it was %s, without forceOff or a shutdown that had had its time", deed, clock(a.at), a.state)
			return
		}
		if a.state == Suspended && gate.standing&suspends != 0 && h.asleep.cover(a.at.Add(-c.options.Lease-c.options.Patience), a.at) {
			c.broke(h, NoForce, deed, "it had long been suspended", a.at)
		}
	} else {
		c.counts.Shutdowns++
	}
	c.recall(h, deed, watched, a.at)
	// One write may both end the claim and record the request, and a watch may tell of it only after the act.
	c.object(h, deed, h.throughout(provisionedClaim, a.at, latest(a.at, gate.written.Add(time.Nanosecond))), a.at)
	if !recorded {
		c.broke(h, CarriesOn, deed, "its record told no successor of that", a.at)
	} else if promise, why := c.hiddenObjection(h, a, gate); why != "" {
		c.broke(h, promise, deed, why, a.at)
	}
}

// hiddenObjection returns what spoke against a sleep, of all that only the machine or the network could tell.
func (c *Checker) hiddenObjection(h *Host, a act, gate attempt) (Promise, string) {
	o := &c.options
	vacant, alive := gate.standing&unjoined != 0, h.running.touch(gate.began.Add(-o.Lease-o.Transit), a.at)
	// Only a host without a kubelet is switched unasked.
	asked := gate.asksHost && (vacant || h.running.cover(gate.began.Add(-o.Lease), a.at))
	has := func(trait Trait) bool { return h.traits[trait].cover(gate.began, a.at) }
	heard := a.at.Add(-detection - o.Recall)
	switch {
	case !vacant && c.cutOff.cover(heard, a.at) && !c.cutOff.cover(gate.began, gate.written) && c.attentiveSince(a.at).Before(heard):
		return NoSleepWhenCut, "the cluster could not be reached"
	case asked && has(InUse) && !h.ever(shedOverdue, gate.began, a.at):
		return DrainsFirst, "it was in use"
	case asked && gate.onlyByCard && has(Unwakeable):
		return StaysWakeable, "its card could not wake it"
	case gate.onlyByDevice && has(Unreadable):
		return StaysWakeable, "the one device that could wake it did not answer"
	case has(Miswired):
		return StaysWakeable, "its device was another machine's"
	case vacant && h.traits[Joined].cover(gate.began.Add(-inspection-o.Transit), a.at):
		return DrainsFirst, "someone else had joined it"
	case vacant && !h.ever(saidWaking, a.started.Add(-o.Patience), a.at) && !h.resets.within(a.started, a.at) && h.resetDecided.Before(a.started) && !h.ever(ours, a.started, a.started):
		return DrainsFirst, "the provider had neither woken nor reset it in this boot"
	case !vacant && !alive && c.underRepair(h, a.at):
		return HandsOff, "it was under repair"
	case !vacant && !alive && !c.lagging.touch(gate.began.Add(-o.Lease-o.Transit), a.at) && (gate.standing&mayForce == 0 || !c.hungWhileOurs(h, a)):
		return DrainsFirst, "it had run without a kubelet for longer than a lease"
	}
	return "", ""
}

// hungWhileOurs reports whether the system without a kubelet came about while the host was the provider's.
func (c *Checker) hungWhileOurs(h *Host, a act) bool {
	stopped, _ := h.kubeletStopped(a.at)
	since := latest(stopped, a.started)
	return h.ever(ours, since, since.Add(c.options.Lease+c.options.Transit))
}
