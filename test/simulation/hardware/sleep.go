package hardware

import (
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/hostcmd"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

// order is a request to sleep, as SSH or the agent brings it.
type order struct {
	power.SleepRequest
	// armMAC is empty if there is no card to arm.
	armMAC string
}

func (o order) state() State {
	switch o.State {
	case infrav1.SleepSuspend:
		return Suspended
	case infrav1.SleepHibernate:
		return Hibernated
	default:
		return Off
	}
}

func (h *Host) cardAddress() string {
	if h.faults.OtherCard {
		return sim.NewMAC
	}
	return h.mac
}

// objection returns why the host will not hear of an order, or nil.
func (h *Host) objection(o order) *power.Fault {
	const inUse = "The host is in use: %s. It sleeps when that ends."
	switch {
	case o.BootID != "" && o.BootID != h.bootID:
		return power.Faultf(infrav1.WrongHostReason, "%s has boot ID %s but the drained Node has %s, so it was not shut down.", h.address, h.bootID, o.BootID)
	case o.NeedsCard && o.armMAC != "" && o.armMAC != h.cardAddress():
		return power.Vetof(infrav1.WakeNotArmedReason, "The host has no card with the address %s, but %s of eth0.", o.armMAC, h.cardAddress())
	case o.EvenIfInUse:
	case h.faults.Inhibited:
		return power.Vetof(infrav1.InUseReason, inUse, `"backup" holds an inhibitor lock for "Backup is running"`)
	case h.faults.LoggedIn:
		return power.Vetof(infrav1.InUseReason, inUse, "alice is logged in")
	}
	return nil
}

// arm returns a warning if it cannot.
func (h *Host) arm(o order) string {
	if o.armMAC == "" {
		return ""
	}
	if h.stats.Arms++; h.faults.NoEthtool {
		return "Wake-on-LAN could not be armed, since the host has no ethtool."
	}
	if h.armed = o.armMAC == h.cardAddress(); !h.armed {
		return "Wake-on-LAN was not armed, so the host may not wake."
	}
	return ""
}

// command is systemctl's answer. The sleep itself is for the caller to begin.
func (h *Host) command(state State, method infrav1.PowerMethod) *power.Fault {
	switch {
	case h.faults.SudoNeedsPassword && method == infrav1.MethodSSH:
		return power.Faultf(infrav1.SudoFailedReason, "sudo failed on %s (a password is required).", h.address)
	case h.faults.RefuseShutdown:
		return power.Faultf(infrav1.ShutdownFailedReason, "systemctl failed on %s (Transaction is destructive). Check the host's journal.", h.address)
	case state != Off && h.faults.CannotSuspend:
		return power.Faultf(infrav1.NotSupportedReason, "%s cannot suspend or hibernate. %s", h.address, hostcmd.CannotSleepAdvice)
	}
	h.accept(state, method)
	return nil
}

func (h *Host) accept(state State, method infrav1.PowerMethod) {
	if state == Off {
		h.stats.Shutdowns++
	} else {
		h.stats.Suspends++
	}
	h.report(SleepRequested, method)
}
