package hardware

import (
	"fmt"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

const resumeTime = 2 * time.Second

// PressPowerButton boots or resumes a host that sleeps and has mains, whatever its faults.
func (h *Host) PressPowerButton() { h.start() }

// ShutDownByHand is a person at the console. Stats does not count it.
func (h *Host) ShutDownByHand() { h.beginSleep(Off) }

// PullPlug cuts the power. Power is back at once, but the host stays Off, or Hibernated.
func (h *Host) PullPlug() {
	if h.state != Hibernated {
		h.powerOff()
	}
}

// Reboot resets a host that has power. It is never seen Off meanwhile.
func (h *Host) Reboot() {
	if h.HasPower() {
		h.boot()
	}
}

func (h *Host) powerOn(method infrav1.PowerMethod) {
	h.report(WakeSignal, method)
	if !h.faults.IgnoreWake {
		h.start()
	}
}

// softOff is a short press of the button, which is lost on a host that is still booting.
func (h *Host) softOff(method infrav1.PowerMethod) {
	if h.systemRuns && !h.faults.Inhibited {
		h.accept(Off, method)
		h.beginSleep(Off)
	} else if h.state == Suspended {
		h.start()
	}
}

func (h *Host) cutPower(method infrav1.PowerMethod) {
	if h.HasPower() {
		h.stats.PowerCuts++
	}
	h.report(PowerCut, method)
	h.PullPlug()
}

func (h *Host) start() {
	switch {
	case h.noMains:
	case h.state == Off:
		h.boot()
	case h.state == Suspended:
		h.stats.Resumes++
		h.comeUp(resumeTime)
	case h.state == Hibernated:
		h.stats.Resumes++
		h.comeUp(h.options.BootTime)
	}
}

func (h *Host) boot() {
	h.loseMemory()
	h.stats.Boots++
	h.bootID = fmt.Sprintf("%08x-0000-4000-8000-%012x", h.number, h.stats.Boots)
	h.comeUp(h.options.BootTime)
}

func (h *Host) comeUp(after time.Duration) {
	h.armed = false
	h.enter(Booting)
	h.after(after, func() {
		h.systemRuns = true
		h.enter(Up)
		for _, resume := range h.onResume {
			resume()
		}
		h.onResume = nil
	})
}

func (h *Host) powerOff() {
	h.loseMemory()
	h.enter(Off)
}

func (h *Host) loseMemory() {
	h.pending.Stop()
	h.stopKubelet()
	h.systemRuns = false
	clear(h.containers)
}

// beginSleep leads to Off, Suspended or Hibernated.
func (h *Host) beginSleep(state State) {
	switch {
	case h.faults.IgnoreShutdown || !h.systemRuns:
	case h.faults.HangOnShutdown:
		h.enter(ShuttingDown)
	case state != Off:
		h.systemRuns = false
		h.enter(state)
	default:
		// As on a real host, the address falls silent well before the power is off.
		h.systemRuns = false
		h.enter(ShuttingDown)
		h.after(h.options.ShutdownTime, h.powerOff)
	}
}

// after schedules the next transition in place of any other, up to a tenth late.
func (h *Host) after(wait time.Duration, transition func()) {
	h.pending.Stop()
	h.pending = h.fleet.loop.After(h.fleet.loop.Between(wait, wait+wait/10), transition)
}

// enter also brings the kubelet in line with the faults and the membership.
func (h *Host) enter(state State) {
	h.state = state
	switch {
	case state == ShuttingDown || h.faults.NoKubelet || !h.membership.joined:
		h.stopKubelet()
	case state == Up && h.kubelet == nil && time.Now().Before(h.membership.expiry):
		h.kubelet = &kubelet{}
	}
	if h.KubeletReports() {
		h.beatAfter(h.fleet.loop.Between(200*time.Millisecond, time.Second))
	}
	if now := (Event{State: state, KubeletReports: h.KubeletReports()}); now != h.reported {
		h.reported = now
		h.report(Changed, "")
	}
}
