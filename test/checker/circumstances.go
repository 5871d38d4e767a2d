package checker

import "time"

const (
	// reconnection is the longest that client-go waits before it tries a broken watch again.
	reconnection = 60 * time.Second
	// detection is how long a cut may go unnoticed. Cluster API probes a connection every 10 seconds, for 5.
	detection = 15 * time.Second
)

// circumstances are the times in which the manager was hindered.
type circumstances struct {
	// leading is when a manager was at work, and elected when the last one began.
	leading spans
	elected time.Time
	// cutOff concerns the workload cluster, and down the management cluster.
	cutOff, down spans
	lagging      spans
	onBattery    spans
	// missed is when changes were stored that the checker was never told.
	missed spans
}

// SetLeading says that a manager has begun to work, or has died.
func (c *Checker) SetLeading(leading bool, at time.Time) {
	c.set(&c.leading, "a manager leads", leading, at)
}

// SetCutOff says that nothing passes between the manager and the workload cluster, or that something is about to again.
func (c *Checker) SetCutOff(cut bool, at time.Time) {
	c.set(&c.cutOff, "the workload cluster is cut off", cut, at)
}

// SetDown says whether the management cluster's API server is away.
func (c *Checker) SetDown(down bool, at time.Time) {
	c.set(&c.down, "the API server is down", down, at)
}

// SetLagging says whether the manager's caches are behind. That excuses a late recall
// or report, and never what was decided after the API server held an objection.
func (c *Checker) SetLagging(lagging bool, at time.Time) {
	c.set(&c.lagging, "the manager's caches lag", lagging, at)
}

// Missed says that some changes from start to end will never be told.
func (c *Checker) Missed(start, end time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.missed.merge(span{start, end})
}

func (c *Checker) set(times *spans, what string, so bool, at time.Time) {
	c.mu.Lock()
	defer c.unlock()
	if times.isOpen() == so {
		return
	}
	if !c.options.Deferred {
		c.checkAllDelays(at)
		defer c.checkAllDelays(at)
	}
	times.set(so, at)
	if times == &c.leading && so {
		c.elected = at
	}
	c.notes = appendNote(c.notes, at, flag{what, so})
}

// doubts reports whether versions from start to end may be missing.
func (c *Checker) doubts(start, end time.Time) bool {
	return c.missed.touch(start.Add(-c.options.Transit), end.Add(c.options.Transit))
}

// readAfter returns the time after which the provider must have read what it based an act at t on, if it read no cache.
func (c *Checker) readAfter(t time.Time) time.Time {
	// A read that hangs holds up the whole decision.
	if slow := t.Add(-detection - c.options.Transit); c.cutOff.touch(slow, t) || c.down.touch(slow, t) {
		return slow
	}
	return t.Add(-c.options.Transit)
}

// cachedAfter is readAfter for what may be decided on a cache.
func (c *Checker) cachedAfter(t time.Time) time.Time {
	from := t.Add(-c.options.Recall)
	for c.lagging.touch(from, from.Add(c.options.Recall)) {
		lag := c.lagging.last(from.Add(c.options.Recall))
		earlier := lag.start.Add(-c.options.Recall)
		if !earlier.Before(from) {
			break
		}
		from = earlier
	}
	if outage := c.down.last(t); outage.lastsUntil(from.Add(-reconnection)) && outage.start.Before(from) {
		return outage.start
	}
	return from
}

// attentiveSince returns since when, at t, a manager has been there with caches that are up to date.
func (c *Checker) attentiveSince(t time.Time) time.Time {
	lag, outage := c.lagging.last(t), c.down.last(t)
	if !c.leading.touch(t, t) || lag.lastsUntil(t) || outage.lastsUntil(t) {
		return t
	}
	return latest(c.leading.last(t).start, lag.end, c.reconnected(outage.end))
}

// reconnected returns when the watches work again that broke until end. A manager that was elected afterwards has no broken one.
func (c *Checker) reconnected(end time.Time) time.Time {
	if c.elected.Before(end) {
		return end.Add(reconnection)
	}
	return end
}
