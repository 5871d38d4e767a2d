package checker

import (
	"sync/atomic"
	"time"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

// Host is a simulated host whose wires the checker listens to. It is the
// chassis.Chassis for the host's devices. People use the sim.Host inside it.
type Host struct {
	*sim.Host
	checker *Checker
	name    string
	lying   atomic.Bool
	deaf    atomic.Bool

	// The checker's lock guards the rest.
	state sim.State
	// running is when its kubelet ran and had a way to the API server.
	powered, running, lied spans
	// signalled and asked are when a wake signal and an act last arrived.
	signalled, asked time.Time
	// ordered is each time that a request to sleep reached it, or a device cut its power, even if it had none.
	ordered []time.Time
	// started is when the last boot or resume began, and woken is set if the provider caused it.
	started time.Time
	woken   bool
	acts    []act
	view    view
}

// act is a request to sleep, or a cut of power, as it reached a host that had power.
type act struct {
	at    time.Time
	isCut bool
	state sim.State
	// started and woken are those of the host then.
	started time.Time
	woken   bool
}

// NewHost returns a host that is off. Its PowerHost must have its name. Add all hosts before Run.
func (c *Checker) NewHost(options sim.Options) (*Host, error) {
	h := &Host{checker: c, name: options.Name, state: sim.Off}
	options.OnChange, options.OnMagicPacket, options.OnShutdown = h.onChange, h.onSignal, func() { h.onAct(false) }
	var err error
	if h.Host, err = sim.New(options); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hosts[h.name] = h
	return h, nil
}

// SetLying has the host's devices report the opposite of the truth.
func (h *Host) SetLying(lying bool) {
	h.checker.mu.Lock()
	defer h.checker.mu.Unlock()
	h.lied.set(lying, time.Now())
	h.lying.Store(lying)
}

// SetDeaf has the host's devices confirm each wake and soft-off, and do nothing.
func (h *Host) SetDeaf(deaf bool) { h.deaf.Store(deaf) }

// HasPower implements chassis.Chassis.
func (h *Host) HasPower() bool { return h.Host.HasPower() != h.lying.Load() }

// PowerOn implements chassis.Chassis.
func (h *Host) PowerOn() {
	if !h.deaf.Load() {
		h.onSignal()
		h.Host.PowerOn()
	}
}

// SoftOff implements chassis.Chassis.
func (h *Host) SoftOff() {
	if !h.deaf.Load() {
		h.Host.SoftOff()
	}
}

// CutPower implements chassis.Chassis.
func (h *Host) CutPower() {
	h.onAct(true)
	h.Host.CutPower()
}

func (h *Host) onSignal() {
	c, now := h.checker, time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	if sleeps(h.state) && now.Sub(h.signalled) > transit {
		c.note(now, h.name, "hardware: wake signal")
	}
	h.signalled = now
}

func (h *Host) onAct(isCut bool) {
	c, now := h.checker, time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	if isCut {
		c.note(now, h.name, "hardware: a device cuts the power")
	} else {
		c.note(now, h.name, "hardware: request to sleep")
	}
	h.ordered = append(h.ordered, now)
	if h.powered.isOpen() {
		h.asked = now
		h.acts = append(h.acts, act{at: now, isCut: isCut, state: h.state, started: h.started, woken: h.woken})
	}
}

func (h *Host) onChange(state sim.State, kubeletReports bool) {
	c, now := h.checker, time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	if state == h.state && kubeletReports == h.running.isOpen() {
		return
	}
	c.note(now, h.name, "hardware: %s, kubelet reports: %t", state, kubeletReports)
	switch {
	case state == sim.Booting:
		h.started, h.woken = now, now.Sub(h.signalled) < transit
	case sleeps(state) && !sleeps(h.state) && h.woken && now.Sub(h.asked) < transit:
		c.counts.Cycles++
	}
	h.state = state
	h.powered.set(state != sim.Off && state != sim.Hibernated, now)
	h.running.set(kubeletReports, now)
}

func sleeps(state sim.State) bool {
	return state == sim.Off || state == sim.Suspended || state == sim.Hibernated
}
