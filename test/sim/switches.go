package sim

import "github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/chassis"

var _ chassis.Chassis = (*Host)(nil)

// HasPower implements chassis.Chassis. A suspended host has power, a hibernated one has none.
func (h *Host) HasPower() bool {
	state := h.State()
	return state != Off && state != Hibernated
}

// PowerOn implements chassis.Chassis. It boots or resumes a host that is not dead.
func (h *Host) PowerOn() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.faults.IgnoreWake {
		h.start()
	}
}

// SoftOff implements chassis.Chassis. As a press of the button does, it resumes
// a suspended host, and is lost on one that is still booting.
func (h *Host) SoftOff() {
	h.mu.Lock()
	bootID, running := h.bootID, h.sshdRuns && !h.faults.Inhibited
	if running {
		h.stats.Shutdowns++
	} else if h.state == Suspended {
		h.resume()
	}
	h.mu.Unlock()
	if running {
		h.announceShutdown()
		h.sleepDuring(bootID, Off)
	}
}

// CutPower implements chassis.Chassis.
func (h *Host) CutPower() { h.PullPlug() }

// PressPowerButton boots or resumes a host that sleeps, whatever its faults.
func (h *Host) PressPowerButton() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.start()
}

// ShutDownByHand is a person at the console. Neither OnShutdown nor Stats hears of it.
func (h *Host) ShutDownByHand() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.beginSleep(Off)
}

// PullPlug cuts the power. Power is back at once, but the host stays Off, or Hibernated.
func (h *Host) PullPlug() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.state != Hibernated {
		h.powerOff()
	}
}

// Reboot resets a host that has power. It is never seen Off meanwhile.
func (h *Host) Reboot() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.state != Off && h.state != Hibernated {
		h.powerOff()
		h.boot()
	}
}

func (h *Host) onMagicPacket() {
	h.mu.Lock()
	lost := h.faults.LoseMagicPackets || h.faults.CableCut || h.faults.OtherCard
	h.mu.Unlock()
	if lost {
		return
	}
	if h.options.OnMagicPacket != nil {
		h.options.OnMagicPacket()
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.stats.MagicPackets++
	disarmed := h.wakeOn() != "Armed"
	if !h.faults.IgnoreWake && !disarmed {
		h.start()
	}
}

// announceShutdown must be called without the lock, so that the hook can use the host.
func (h *Host) announceShutdown() {
	if h.options.OnShutdown != nil {
		h.options.OnShutdown()
	}
}

func (h *Host) sleepDuring(bootID string, state State) {
	h.duringBoot(bootID, func() result {
		h.beginSleep(state)
		return result{}
	})
}
