package checker

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/cluster-api/util/annotations"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

const (
	// Lease is the lease duration that the hosts' kubelets must have.
	Lease = 4 * time.Second
	// Recall is how long a request may still arrive after a change that the provider watches has forbidden it.
	Recall = 5 * time.Second
	// recallWhenCut is the same for a cut. Cluster API probes a connection every 10 seconds, for 5.
	recallWhenCut = 15*time.Second + Recall
	// agentNamespace holds the provider's own pods, which no drain waits for.
	agentNamespace = "powerhost-node-pods"
)

// objection is a reason why a host must not be put to sleep.
type objection struct {
	promise Promise
	text    string
	// watched is set if the provider hears of it without asking, and so can call a request back.
	watched bool
	// evicted is set for a pod that only waits for its kubelet.
	evicted bool
}

// standing is the objections from one time on, each with the time since which it has stood.
type standing struct {
	from       time.Time
	objections map[objection]time.Time
	mayForce   bool
}

// attempt is a request to sleep that the provider has written down.
type attempt struct {
	// began is before the provider read anything, by its own word. written and closed are
	// when the record was seen with the attempt, and next without it.
	began, written, closed time.Time
	// standing is the one at the very revision of that record.
	standing standing
	// forceFrom is when the host's time for a clean shutdown ends.
	forceFrom time.Time
}

// The functions in this file need the lock.

func (c *Checker) objections(h *Host, now time.Time) []objection {
	var all []objection
	add := func(holds bool, promise Promise, text string) {
		if holds {
			all = append(all, objection{promise: promise, text: text, watched: true})
		}
	}
	w, v := &c.world, &h.view
	add(w.namespace == nil || deleting(w.namespace), RemovalIsSafe, "its namespace was being removed")
	add(w.cluster == nil || deleting(w.cluster), RemovalIsSafe, "its Cluster was being removed")
	add(v.host == nil || deleting(v.host), RemovalIsSafe, "its PowerHost was being removed")
	if v.host != nil {
		mode, _, _ := v.host.Mode(now)
		add(mode == infrav1.ModeAlwaysOn || mode == infrav1.ModeUnmanaged, DrainsFirst, "its mode was "+string(mode))
		add(annotations.HasPaused(v.host), DrainsFirst, "it was paused")
	}
	for _, machine := range w.machines {
		add(hostOf(machine.Spec.ProviderID) == h.name && !deleting(machine), DrainsFirst, "Machine "+machine.Name+" ran on it")
	}
	if v.node == nil || !v.node.Spec.Unschedulable {
		all = append(all, objection{promise: DrainsFirst, text: "its Node was not cordoned"})
	}
	for _, pod := range v.pods {
		if pod.Namespace != agentNamespace && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
			all = append(all, objection{promise: DrainsFirst, text: "pod " + pod.Name + " was on its Node", evicted: deleting(pod)})
		}
	}
	return all
}

func (c *Checker) reviewAll(now time.Time) {
	for _, h := range c.hosts {
		c.review(h, now)
	}
}

// review brings the standing of a host, which may be nil, up to date.
func (c *Checker) review(h *Host, now time.Time) {
	if h == nil {
		return
	}
	v := &h.view
	before := v.standing()
	next := standing{from: now, objections: map[objection]time.Time{}}
	next.mayForce = v.host != nil && v.host.Spec.Power.ForceOff == infrav1.ForceOffAfterTimeout
	for _, o := range c.objections(h, now) {
		next.objections[o] = now
		if since, stood := before.objections[o]; stood {
			next.objections[o] = since
		}
	}
	if next.mayForce != before.mayForce || !maps.Equal(next.objections, before.objections) {
		v.standings = append(v.standings, next)
	}
	c.checkOneMachine(h, now)
}

func (v *view) standing() standing {
	if len(v.standings) == 0 {
		return standing{}
	}
	return v.standings[len(v.standings)-1]
}

func (v *view) standingAt(t time.Time) standing {
	for _, s := range slices.Backward(v.standings) {
		if !s.from.After(t) {
			return s
		}
	}
	return standing{}
}

// followAttempts notes what the record says of a shutdown.
func (c *Checker) followAttempts(h *Host, now time.Time) {
	v := &h.view
	claim, state := v.record.Claim, v.record.State
	v.ours.set((claim != nil && claim.Stage != infrav1.ClaimPending) || state == infrav1.StateDraining || state == infrav1.StateStopping, now)

	var began time.Time
	if v.record.Shutdown != nil {
		began = v.record.Shutdown.AttemptTime.Time
	}
	if n := len(v.attempts); n > 0 && v.attempts[n-1].closed.IsZero() {
		if v.attempts[n-1].began.Equal(began) {
			return
		}
		v.attempts[n-1].closed = now
	}
	if began.IsZero() {
		return
	}
	next := attempt{began: began, written: now, standing: v.standing()}
	if v.host != nil {
		next.forceFrom = v.record.StateSince.Add(v.host.Spec.Timeouts.Shutdown())
	}
	v.attempts = append(v.attempts, next)
	c.rememberMarks(h, began)
}

// attemptBehind returns the attempt that an act at this time belongs to.
func (v *view) attemptBehind(at time.Time) (attempt, bool) {
	for _, a := range slices.Backward(v.attempts) {
		if a.began.Before(at) {
			return a, a.closed.IsZero() || at.Before(a.closed.Add(transit))
		}
	}
	return attempt{}, false
}

// judge holds an act against what the provider must have read before it, and against what it has been told since.
func (c *Checker) judge(h *Host, a act) {
	gate, recorded := h.view.attemptBehind(a.at)
	if !recorded {
		gate = attempt{began: a.at, written: a.at, standing: h.view.standingAt(a.at), forceFrom: a.at}
	}
	if a.isCut && !recorded && excusedCut(h, a) {
		return
	}
	// No missing version can have allowed a cut that the host never had forceOff for.
	if c.feed.doubts(gate.began, gate.written) && (!a.isCut || slices.ContainsFunc(h.view.standings, func(s standing) bool { return s.mayForce })) {
		c.counts.Unjudged++
		return
	}

	verb := "it was put to sleep"
	if a.isCut {
		verb = "its power was cut"
		c.counts.PowerCuts++
		if !gate.standing.mayForce || !a.at.After(gate.forceFrom) {
			c.violate(NoForce, h.name, a.at, "%s at %s while it was %s, without forceOff or a shutdown that had had its time", verb, clock(a.at), a.state)
			return
		}
	} else {
		c.counts.Shutdowns++
	}
	broke := func(promise Promise, why string) {
		c.violate(promise, h.name, a.at, "%s at %s, although %s", verb, clock(a.at), why)
	}
	if !recorded {
		broke(CarriesOn, "its record told no successor of that")
	}
	for o, since := range gate.standing.objections {
		if since.Before(gate.began) && (!o.evicted || !gate.standing.mayForce) {
			broke(o.promise, o.text)
		}
	}
	for o, since := range h.view.standingAt(a.at).objections {
		if o.watched && a.at.Sub(since) > Recall && !c.feed.doubts(since, a.at) {
			broke(o.promise, o.text)
		}
	}
	if c.cutOff.cover(gate.began, gate.written) || c.cutOff.cover(a.at.Add(-recallWhenCut), a.at) {
		broke(NoSleepWhenCut, "the cluster could not be reached")
	}
	if !h.running.touch(gate.began.Add(-Lease-transit), a.at) && (!gate.standing.mayForce || !hungWhileOurs(h, a)) {
		broke(DrainsFirst, "it had run without a kubelet for longer than a lease")
	}
}

// hungWhileOurs reports whether the system without a kubelet came about while the host was the provider's.
func hungWhileOurs(h *Host, a act) bool {
	since := h.running.last(a.at).end
	if since.Before(a.started) {
		since = a.started
	}
	return h.view.ours.touch(since, since.Add(Lease+transit))
}

// excusedCut reports whether a plug was cut on evidence that the provider had no means to doubt.
func excusedCut(h *Host, a act) bool {
	justStartedByHand := !a.woken && !h.powered.cover(a.at.Add(-transit), a.at)
	// Such a host has neither a kubelet nor an address that could contradict its meter.
	silent := a.state == sim.Booting || a.state == sim.ShuttingDown
	return justStartedByHand || (silent && h.lied.touch(a.at.Add(-transit), a.at))
}
