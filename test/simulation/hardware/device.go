package hardware

import (
	"cmp"
	"time"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// What a host draws, in watts.
const (
	runningWatts = 60
	standbyWatts = 2
)

// Device is a BMC, a hypervisor or a plug. It has a cable of its own. Its fields may be changed at any time.
type Device struct {
	// Host is the machine that it is wired to, which need not be the one whose PowerHost names it.
	Host *Host
	// Password is empty if it needs none.
	Password string
	Faults   DeviceFaults
	// FailedLogins counts the wrong passwords.
	FailedLogins int
	// Fingerprint is that of a certificate which Redfish trusts only if it is pinned. It is empty if any client trusts it.
	Fingerprint string
	// Requests counts those that reached it, and Orders lists the ones that it took: "wake", "sleep" or "cut".
	Requests int
	Orders   []string
}

// DeviceFaults are the ways in which a device misbehaves.
type DeviceFaults struct {
	// Unreachable fails each request within seconds, and Hang answers none until the client gives up.
	Unreachable, Hang bool
	// LoseAnswers carries out each order, and then hangs.
	LoseAnswers bool
	// Slow delays each answer.
	Slow time.Duration
	// Says is reported in place of the true state.
	Says power.State
	// Deaf takes each order, and does nothing.
	Deaf bool
	// IgnoreSoftOff is Deaf to orders to sleep alone.
	IgnoreSoftOff bool
	// Garbage answers each request with something that cannot be read.
	Garbage bool
}

// NewDevice adds one that answers at the address of a Redfish or IPMI method, or the powerOn URL of an HTTP method.
func (f *Fleet) NewDevice(host *Host, password string, addresses ...string) *Device {
	device := &Device{Host: host, Password: password}
	for _, address := range addresses {
		f.devices[address] = device
	}
	return device
}

// HasMains reports whether a plug is switched on.
func (d *Device) HasMains() bool { return !d.Host.noMains }

// SwitchMains is a person at a plug's button. The host is set to start when mains returns.
func (d *Device) SwitchMains(on bool) {
	h, returns := d.Host, on && d.Host.noMains
	if h.noMains = !on; !on {
		h.PullPlug()
	} else if returns && !h.faults.IgnoreWake {
		h.start()
	}
}

func (d *Device) state(on bool) power.State {
	if on {
		return cmp.Or(d.Faults.Says, power.On)
	}
	return cmp.Or(d.Faults.Says, power.Off)
}

func (d *Device) watts() float64 {
	switch h := d.Host; {
	case h.noMains:
		return 0
	case h.HasPower() && h.state != Suspended:
		return runningWatts
	default:
		return standbyWatts
	}
}
