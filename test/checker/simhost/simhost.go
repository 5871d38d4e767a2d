// Package simhost tells a checker what the hosts of test/sim go through.
package simhost

import (
	"sync/atomic"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/checker"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

// Host is a simulated host whose wires a checker listens to. It is the
// chassis.Chassis for the host's devices. People use the sim.Host inside it.
type Host struct {
	*sim.Host
	// Checked is for what only the test knows of the host.
	Checked     *checker.Host
	lying, deaf atomic.Bool
}

// New returns a host that is off. A caller that sets OnShutdown judges the requests to sleep itself.
func New(c *checker.Checker, options sim.Options) (*Host, error) {
	checked := c.AddHost(options.Name)
	checked.Set(checker.Joined, !options.Unjoined)
	options.OnChange = func(state sim.State, kubeletReports bool) {
		if kubeletReports {
			checked.Set(checker.Joined, true)
		}
		checked.Changed(checker.State(state), kubeletReports)
	}
	options.OnMagicPacket = checked.Signalled
	if options.OnShutdown == nil {
		options.OnShutdown = checked.AskedToSleep
	}
	options.OnJoin = checked.JoinStarted
	options.OnReset = func() {
		checked.ResetStarted()
		checked.Set(checker.Joined, false)
	}
	host, err := sim.New(options)
	return &Host{Host: host, Checked: checked}, err
}

// SetFaults replaces all faults.
func (h *Host) SetFaults(faults sim.Faults) {
	h.Checked.Set(checker.InUse, faults.Inhibited || faults.LoggedIn)
	h.Checked.Set(checker.Unwakeable, faults.OtherCard || faults.NoWakeOnLAN)
	h.Checked.Set(checker.Deaf, faults.LoseMagicPackets || faults.CableCut || faults.OtherCard)
	h.Checked.Set(checker.Joined, faults.ForeignMembership || h.Joined())
	h.Host.SetFaults(faults)
}

// SetLying has the host's devices report the opposite of the truth.
func (h *Host) SetLying(lying bool) {
	h.Checked.Set(checker.Lying, lying)
	h.lying.Store(lying)
}

// SetDeaf has the host's devices confirm each wake and soft-off, and do nothing.
func (h *Host) SetDeaf(deaf bool) { h.deaf.Store(deaf) }

// HasPower implements chassis.Chassis.
func (h *Host) HasPower() bool { return h.Host.HasPower() != h.lying.Load() }

// PowerOn implements chassis.Chassis.
func (h *Host) PowerOn() {
	h.Checked.Signalled()
	if !h.deaf.Load() {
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
	h.Checked.PowerCut()
	h.Host.CutPower()
}
