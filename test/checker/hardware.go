package checker

import "time"

// State is a host's true power state.
type State string

// The states.
const (
	Off          State = "Off"
	Booting      State = "Booting"
	Up           State = "Up"
	ShuttingDown State = "ShuttingDown"
	Suspended    State = "Suspended"
	Hibernated   State = "Hibernated"
)

func (s State) sleeps() bool { return s == Off || s == Suspended || s == Hibernated }

// Trait is something that is true of a machine for a while, and that no object shows.
type Trait int

const (
	// Joined is a machine with a kubelet's credentials. It matters only for a host with join.
	Joined Trait = iota
	// InUse is an inhibitor lock, or a person at a shell.
	InUse
	// Unwakeable is a machine that would say, if asked, that its card cannot wake it.
	Unwakeable
	// Lying is a device that reports the opposite of the truth.
	Lying
	// Miswired is a device that belongs to another machine, which is off.
	Miswired
	// Unreadable is a device that does not answer.
	Unreadable
	// Deaf is a machine that wake signals do not reach, so that the checker is not told of them.
	Deaf
	// RunsManager is the machine on which the manager runs.
	RunsManager
	traitCount
)

// Traits says of each trait whether a machine has it.
type Traits [traitCount]bool

var traitNames = [traitCount]string{"joined", "in use", "cannot be woken", "device lies", "device is miswired", "device is unreadable", "signals are lost", "runs the manager"}

// Host is all that the checker knows of one host.
type Host struct {
	checker *Checker
	// name is that of its Node.
	name string
	hardware
	view
	notes []note
}

type hardware struct {
	// watched is unset for a PowerHost that stands for no machine of its own, or whose Node cannot be seen.
	watched bool
	state   State
	// running is when its kubelet ran and had a way to the API server.
	powered, running, asleep, stopping spans
	traits                             [traitCount]spans
	// signalled is when a wake signal last arrived.
	signalled time.Time
	// ordered is each time that a request to sleep reached it, or a device cut its power, even if it had none.
	ordered, resets instants
	// started is when the last boot or resume began. woken is set if the provider caused it, and asked if it has asked for its end.
	started      time.Time
	woken, asked bool
	acts         []act
}

type actKind string

const (
	wakeSignal   actKind = "hardware: wake signal"
	sleepRequest actKind = "hardware: request to sleep"
	powerCut     actKind = "hardware: a device cuts the power"
	joinStart    actKind = "hardware: a join starts"
	resetStart   actKind = "hardware: a reset starts"
)

// act is something that the provider did to a machine, with how that was then.
type act struct {
	kind    actKind
	at      time.Time
	state   State
	started time.Time
	woken   bool
}

// AddHost adds a machine that is off, by the name of its Node.
func (c *Checker) AddHost(name string) *Host {
	c.mu.Lock()
	defer c.mu.Unlock()
	h := &Host{checker: c, name: name, hardware: hardware{watched: true, state: Off, asleep: spans{{start: longAgo}}}, view: view{record: noRecord}}
	c.hosts, c.byName[name], c.byNode[name] = append(c.hosts, h), h, h
	return h
}

// InAnotherCluster says that the checker sees nothing of the host's Node and pods.
func (h *Host) InAnotherCluster() {
	h.checker.mu.Lock()
	defer h.checker.unlock()
	h.watched = false
}

// Changed tells the machine's state, and whether a kubelet runs that has a way to the API server.
func (h *Host) Changed(state State, kubeletReports bool) {
	c := h.checker
	c.mu.Lock()
	defer c.unlock()
	if state == h.state && kubeletReports == h.running.isOpen() {
		return
	}
	now := time.Now()
	h.note(now, hardwareLine{state, kubeletReports})
	switch {
	case state == Booting && h.state != Booting:
		h.started, h.woken, h.asked = now, now.Sub(h.signalled) <= c.options.Transit, false
	case state.sleeps() && !h.state.sleeps() && h.woken && h.asked:
		c.counts.Cycles++
	}
	h.state = state
	h.powered.set(state != Off && state != Hibernated, now)
	h.asleep.set(state.sleeps(), now)
	h.stopping.set(state == ShuttingDown, now)
	h.running.set(kubeletReports, now)
	if !c.options.Deferred {
		c.checkDelays(h, now)
	}
}

// Set tells whether the machine has a trait.
func (h *Host) Set(trait Trait, so bool) {
	h.checker.mu.Lock()
	defer h.checker.mu.Unlock()
	if h.traits[trait].isOpen() != so {
		now := time.Now()
		h.traits[trait].set(so, now)
		h.note(now, flag{traitNames[trait], so})
	}
}

// Signalled tells of a wake signal, before it has any effect.
func (h *Host) Signalled() { h.undergo(wakeSignal) }

// AskedToSleep tells of a request to shut down, suspend or hibernate, before it has any effect.
func (h *Host) AskedToSleep() { h.undergo(sleepRequest) }

// PowerCut tells that a device is about to cut the power, even if the machine has none.
func (h *Host) PowerCut() { h.undergo(powerCut) }

// JoinStarted tells that bootstrap data begins to run.
func (h *Host) JoinStarted() { h.undergo(joinStart) }

// ResetStarted tells that a reset command begins to run.
func (h *Host) ResetStarted() { h.undergo(resetStart) }

func (h *Host) undergo(kind actKind) {
	c, now := h.checker, time.Now()
	c.mu.Lock()
	defer c.unlock()
	if kind != wakeSignal || now.Sub(h.signalled) > time.Minute || h.started.After(h.signalled) {
		h.note(now, kind)
	}
	switch kind {
	case wakeSignal:
		h.signalled = now
	case sleepRequest, powerCut:
		h.ordered, h.asked = append(h.ordered, now), true
	case resetStart:
		h.resets = append(h.resets, now)
	case joinStart:
	}
	if a := (act{kind: kind, at: now, state: h.state, started: h.started, woken: h.woken}); c.options.Deferred {
		h.acts = append(h.acts, a)
	} else {
		c.review(h, now)
		c.judge(h, a)
	}
}

// kubeletStopped returns when the kubelet last reported before t, and false if it still did then.
func (h *Host) kubeletStopped(t time.Time) (time.Time, bool) {
	last := h.running.last(t)
	return last.end, !last.lastsUntil(t)
}
