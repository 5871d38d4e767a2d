package checker

import "time"

// evidence is how old the word of a meter or an address may be on which a plug is cut.
const evidence = 10 * time.Second

func (c *Checker) judge(h *Host, a act) {
	switch hadPower := a.state != Off && a.state != Hibernated; {
	case a.kind == wakeSignal:
		c.judgeWake(h, a)
	case a.kind == joinStart:
		c.judgeJoin(h, a)
	case a.kind == resetStart:
		c.judgeReset(h, a)
	case hadPower:
		c.judgeSleep(h, a)
	case a.kind == powerCut:
		if _, forced := c.attemptBehind(h, a.at); !forced {
			c.judgePlugCut(h, a)
		}
	}
}

// guard judges a call to a device, which must have been decided on uncached objects.
func (c *Checker) guard(h *Host, deed string, among facts, at time.Time) {
	if read := c.readAfter(at).Add(-c.options.Recall); !c.doubts(read, at) {
		c.object(h, deed, h.throughout(among, read, at), at)
	}
}

func (c *Checker) judgeWake(h *Host, a act) {
	const deed = "it was sent a wake signal"
	if h.host == nil && len(h.wakeRequests) == 0 {
		return
	}
	c.recall(h, deed, watched&notInCharge|repairRecorded, a.at)
	c.checkSignal(h, a)
	if c.underRepair(h, a.at) {
		c.object(h, deed, repairRecorded, a.at)
	}
}

// underRepair does not take the provider's word: the kubelet stopped under a person's cordon, and nobody has asked for a wake since.
func (c *Checker) underRepair(h *Host, t time.Time) bool {
	stopped, gone := h.kubeletStopped(t)
	return gone && h.times(knownCordon).cover(stopped, t) && h.ever(saidAwake, stopped, stopped) && !h.wakeRequests.within(c.cachedAfter(stopped), t) && !c.doubts(stopped, t)
}

func (c *Checker) judgePlugCut(h *Host, a act) {
	const deed = "its plug was cut"
	c.counts.PlugCuts++
	c.guard(h, deed, notInCharge|onlyEnrolled|repairRecorded|suspends, a.at)
	if c.underRepair(h, a.at) {
		c.object(h, deed, repairRecorded, a.at)
	}
}

// excusedCut reports whether a plug was cut on evidence that the provider had no means to doubt.
func (c *Checker) excusedCut(h *Host, a act) bool {
	if h.host == nil || !h.ever(hasPlug, a.at, a.at) {
		return false
	}
	lately := a.at.Add(-evidence - c.options.Transit)
	// Such a host has neither a kubelet nor an address that could contradict its meter.
	silent := a.state == Booting || a.state == ShuttingDown
	if (!a.woken && !h.powered.cover(lately, a.at)) || (silent && h.traits[Lying].touch(lately, a.at)) {
		return true
	}
	// Without a meter, time is all that tells a shutdown that has ended from one that hangs, or from a host behind a cut cable.
	waited := a.at.Add(-h.host.Spec.Timeouts.Shutdown())
	return !tellsPower(&h.host.Spec.Power) && !h.running.touch(lately, a.at) && h.sent.within(h.times(saidAwake).last(a.at).start, waited.Add(c.options.Transit)) &&
		!h.ever(saidWaking, waited, a.at)
}

func (c *Checker) judgeJoin(h *Host, a act) {
	const deed = "its join started"
	c.counts.Joins++
	c.guard(h, deed, notInCharge|noMachineWaits, a.at)
	if h.traits[Joined].cover(a.at, a.at) {
		c.broke(h, OneToOne, deed, "it was in a cluster already", a.at)
	}
}

func (c *Checker) judgeReset(h *Host, a act) {
	const deed = "its reset started"
	c.counts.Resets++
	if h.host != nil && h.host.Spec.Join == nil {
		c.broke(h, SameMember, deed, "it has clusterName", a.at)
	}
	c.guard(h, deed, h.againstReset(a.at.Add(-c.options.Recall), a.at)|etcdMember, a.at)
	c.checkManagerElsewhere(h, deed, a.at)
}
