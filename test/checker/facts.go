package checker

import (
	"math/bits"
	"time"
)

// facts is a set of things that the stored objects say of a host.
type facts uint64

const (
	namespaceRemoved facts = 1 << iota
	crdRemoved
	clusterRemoved
	controlPlaneRemoved
	// The provider does not watch the control plane object of another provider.
	hostedRemoved
	hostedPaused
	hostRemoved
	paused
	unmanaged
	duplicate
	controlPlaneNode
	alwaysOn
	machineRuns
	claimed
	etcdMember
	lastRelay
	onlyEnrolled
	repairRecorded
	frozen
	notCordoned
	notTainted
	undrained
	unevicted
	hooked
	keepsNode
	noMachineWaits
	noCauseForReset
	noCauseForDeletion
	noCauseForSparing

	// The rest are objections to nothing.

	machineStands
	provisionedClaim
	machineLeaves
	alwaysOff
	mayForce
	hasPlug
	suspends
	unjoined
	orphaned
	ours
	saidAwake
	saidWaking
	knownCordon
	saidRunning
	deviceDoubted
	underCeiling
	shed
	shedOverdue
	// mayBeFrozen is a host under a freeze that has answered a ceiling with an obstacle. Some obstacles leave the freeze in force.
	mayBeFrozen
	writtenOff
	factCount = iota
)

const (
	removed     = namespaceRemoved | crdRemoved | clusterRemoved | controlPlaneRemoved | hostedRemoved | hostRemoved
	notInCharge = removed | paused | hostedPaused | unmanaged | duplicate | controlPlaneNode
	// needed keeps a host awake, however empty it is.
	needed   = alwaysOn | machineRuns | claimed | etcdMember | lastRelay | onlyEnrolled | repairRecorded | frozen
	notEmpty = notCordoned | notTainted | undrained | unevicted | hooked
	// watched are the objections that the provider hears of without asking, and so can call a request back for.
	watched = notInCharge&^(crdRemoved|hostedRemoved|hostedPaused|controlPlaneNode) | alwaysOn | machineRuns | frozen
)

type objection struct {
	promise Promise
	text    string
}

var objections = map[facts]objection{
	namespaceRemoved:    {RemovalIsSafe, "its namespace was being removed"},
	crdRemoved:          {RemovalIsSafe, "a CRD of Machines was being removed"},
	clusterRemoved:      {RemovalIsSafe, "its Cluster was being removed"},
	controlPlaneRemoved: {RemovalIsSafe, "its control plane object was being removed"},
	hostedRemoved:       {RemovalIsSafe, "the control plane object of another provider was being removed"},
	hostedPaused:        {HandsOff, "the control plane object of another provider was paused"},
	hostRemoved:         {RemovalIsSafe, "its PowerHost was being removed"},
	paused:              {HandsOff, "it was paused"},
	unmanaged:           {HandsOff, "it was Unmanaged"},
	duplicate:           {HandsOff, "another PowerHost for the same machine went first"},
	controlPlaneNode:    {HandsOff, "its Node belonged to the control plane"},
	alwaysOn:            {DrainsFirst, "it was AlwaysOn"},
	machineRuns:         {DrainsFirst, "a Machine ran on it"},
	claimed:             {DrainsFirst, "a Machine had claimed it"},
	etcdMember:          {DrainsFirst, "it was an etcd member"},
	lastRelay:           {StaysWakeable, "no other relay stayed awake"},
	onlyEnrolled:        {DrainsFirst, "it had only been enrolled"},
	repairRecorded:      {HandsOff, "it was under repair"},
	frozen:              {KeepsLimits, "a freeze held"},
	notCordoned:         {DrainsFirst, "its Node was not cordoned"},
	notTainted:          {DrainsFirst, "its Node was not tainted"},
	undrained:           {DrainsFirst, "a pod was on its Node"},
	unevicted:           {DrainsFirst, "a pod that was never evicted was on its Node"},
	hooked:              {DrainsFirst, "its Machine had a deletion hook"},
	keepsNode:           {SameMember, "its nodePolicy or sleepState keeps the Node"},
	noMachineWaits:      {OnlyWithCause, "no Machine waited for it"},
	noCauseForReset:     {OnlyWithCause, "nothing called for a reset"},
	noCauseForDeletion:  {OnlyWithCause, "nothing called for the end of its Machine"},
	noCauseForSparing:   {OnlyWithCause, "it was not drained, handed over or being removed, and had not recovered from an outage"},
	machineStands:       {OnlyWithCause, "its Machine and PowerMachine stood"},
	provisionedClaim:    {DrainsFirst, "its Machine had been provisioned"},
	suspends:            {NoForce, "its sleepState is Suspend"},
}

func (f facts) index() int { return bits.TrailingZeros64(uint64(f)) }

// each yields the facts of a set one by one.
func (f facts) each(yield func(facts) bool) {
	for f != 0 && yield(f&-f) {
		f &= f - 1
	}
}

func (f facts) when(holds bool) facts {
	if holds {
		return f
	}
	return 0
}

type factLine struct {
	fact facts
	so   bool
}

func (l factLine) String() string { return flag{objections[l.fact].text, l.so}.String() }

// noted are the facts that no other line of a history shows.
const noted = notInCharge | alwaysOn | machineRuns | lastRelay | repairRecorded | undrained | hooked | keepsNode | frozen

func (c *Checker) reviewAll(now time.Time) {
	for _, h := range c.hosts {
		c.review(h, now)
	}
}

// review brings the facts of a host, which may be nil, up to date.
func (c *Checker) review(h *Host, now time.Time) {
	if h == nil {
		return
	}
	next := c.assess(h, now) | h.standing&lastRelay
	if next&^h.standing&frozen != 0 {
		c.counts.Freezes++
	}
	h.stand(next, now)
	if !c.options.Deferred {
		c.checkDelays(h, now)
	}
}

func (h *Host) stand(next facts, now time.Time) {
	for fact := range (next ^ h.standing).each {
		h.stood[fact.index()].set(next&fact != 0, now)
		if fact&noted != 0 {
			h.note(now, factLine{fact, next&fact != 0})
		}
	}
	h.standing = next
}

func (h *Host) times(fact facts) spans { return h.stood[fact.index()] }

// throughout returns those of the facts that held from before start to end.
func (h *Host) throughout(among facts, start, end time.Time) (held facts) {
	for fact := range among.each {
		held |= fact.when(h.times(fact).cover(start, end))
	}
	return held
}

// ever reports whether any of the facts held at some time from start to end.
func (h *Host) ever(among facts, start, end time.Time) bool {
	for fact := range among.each {
		if h.times(fact).touch(start, end) {
			return true
		}
	}
	return false
}

// forbid judges a change that has just been stored, by the objections that stood before the provider can have read.
func (c *Checker) forbid(h *Host, deed string, among facts, read, now time.Time) {
	if !c.doubts(read, now) {
		c.object(h, deed, h.throughout(among&h.standing, read, now), now)
	}
}

// recall judges what may be decided on a cache, or be on its way, by the objections that an attentive manager has long known.
func (c *Checker) recall(h *Host, deed string, among facts, at time.Time) {
	if heard := c.readAfter(at).Add(c.options.Transit - c.options.Recall); c.attentiveSince(at).Before(heard) && !c.doubts(heard, at) {
		c.object(h, deed, h.throughout(among, heard, at), at)
	}
}

// object reports the first of the objections, if there is any.
func (c *Checker) object(h *Host, deed string, standing facts, at time.Time) {
	if standing == 0 {
		return
	}
	first := standing & -standing
	o := objections[first]
	if first&(undrained|unevicted) != 0 {
		o.text += c.namePods(h)
	}
	c.broke(h, o.promise, deed, o.text, at)
}

func (c *Checker) broke(h *Host, promise Promise, deed, why string, at time.Time) {
	c.violate(promise, h.name, at, "%s at %s, although %s", deed, clock(at), why)
}
