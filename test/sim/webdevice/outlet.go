package webdevice

import (
	"sync"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/chassis"
)

// What a plug's meter reads until SetDraw is called.
const (
	IdleWatts    = 42.0
	StandbyWatts = 1.0
)

// outlet is a relay and a meter before a machine that starts when mains returns.
// The relay is at first as the machine is, and stays on when the machine shuts down.
type outlet struct {
	mu            sync.Mutex
	machine       chassis.Chassis
	on            bool
	idle, standby float64
}

func newOutlet(machine chassis.Chassis) *outlet {
	return &outlet{machine: machine, on: machine.HasPower(), idle: IdleWatts, standby: StandbyWatts}
}

// Relay is whether the machine has mains.
func (o *outlet) Relay() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.on
}

// SetRelay switches the mains, as the plug's own button does.
func (o *outlet) SetRelay(on bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case on && !o.on:
		o.machine.PowerOn()
	case !on && o.on:
		o.machine.CutPower()
	}
	o.on = on
}

// SetDraw sets what the meter reads while the machine runs, and while it has only mains.
func (o *outlet) SetDraw(idle, standby float64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.idle, o.standby = idle, standby
}

func (o *outlet) watts() float64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case !o.on:
		return 0
	case o.machine.HasPower():
		return o.idle
	}
	return o.standby
}
