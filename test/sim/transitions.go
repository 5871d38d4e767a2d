package sim

import (
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"
)

// The methods in this file need h.mu to be held.

func (h *Host) start() {
	switch h.state {
	case Off:
		h.boot()
	case Suspended, Hibernated:
		h.resume()
	}
}

func (h *Host) boot() {
	if h.closed {
		return
	}
	h.state = Booting
	h.stats.Boots++
	h.bootID, h.bootedAt = string(uuid.NewUUID()), time.Now()
	h.armed = false
	h.oneOffs = newOneOffs(h)
	h.announceChange()
	h.after(h.options.BootTime, h.finishBoot)
}

func (h *Host) resume() {
	var delay time.Duration
	if h.state == Hibernated {
		delay = h.options.BootTime
	}
	h.state = Booting
	h.stats.Resumes++
	h.armed = false
	h.announceChange()
	h.after(delay, h.finishBoot)
}

func (h *Host) finishBoot() {
	if err := h.startSSHD(); err != nil {
		// Another process has the port for the moment.
		h.after(retryDelay, h.finishBoot)
		return
	}
	h.state = Up
	h.syncKubelet()
	h.thaw()
}

// beginSleep leads to Off, Suspended or Hibernated.
func (h *Host) beginSleep(state State) {
	if h.faults.IgnoreShutdown || !h.sshdRuns {
		return
	}
	if state != Off && !h.faults.HangOnShutdown {
		h.freeze(state)
		return
	}
	h.state = ShuttingDown
	h.syncKubelet()
	if h.faults.HangOnShutdown {
		return
	}
	// As on a real host, the address falls silent well before the power is off.
	h.stopSSHD()
	h.after(h.options.ShutdownTime, h.powerOff)
}

func (h *Host) freeze(state State) {
	h.state = state
	h.registered = h.kubelet != nil && h.kubelet.registered.Load()
	h.thawed = make(chan struct{})
	h.syncKubelet()
	h.stopSSHD()
}

func (h *Host) thaw() {
	if h.thawed != nil {
		close(h.thawed)
	}
	h.thawed, h.registered = nil, false
}

func (h *Host) powerOff() {
	h.cancelPending()
	h.state = Off
	h.syncKubelet()
	h.stopSSHD()
	h.dropConnections()
	h.containers = newContainers()
	h.thaw()
}

func (h *Host) syncKubelet() {
	wanted := h.state == Up && h.options.Client != nil && !h.faults.NoKubelet && h.kubeletCanRun()
	switch {
	case wanted && h.kubelet == nil:
		h.kubelet = h.startKubelet()
	case wanted:
		h.kubelet.setNotReady(h.faults.NodeNotReady)
		h.kubelet.mute.Store(h.faults.NoPodStatus)
		h.kubelet.skew.Store(int64(h.faults.ClockSkew))
		h.kubelet.setConnected(!h.faults.CableCut)
	case h.kubelet != nil:
		h.kubelet.setConnected(false)
		h.kubelet = nil
	}
	h.announceChange()
}

func (h *Host) announceChange() {
	if h.options.OnChange != nil {
		h.options.OnChange(h.state, h.kubelet != nil && !h.faults.CableCut)
	}
}

// after schedules the next transition in place of any other.
func (h *Host) after(d time.Duration, transition func()) {
	h.cancelPending()
	var timer *time.Timer
	timer = time.AfterFunc(d, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		// Stop comes too late for a timer that is already waiting for the lock.
		if h.pending == timer {
			transition()
		}
	})
	h.pending = timer
}

func (h *Host) cancelPending() {
	if h.pending != nil {
		h.pending.Stop()
		h.pending = nil
	}
}
