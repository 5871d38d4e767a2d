// Package chassis is the wiring between a simulated device and the machine that it switches.
package chassis

import "sync"

// Chassis is a machine as a BMC, plug or hypervisor sees it. Its methods are
// safe for concurrent use, and return without waiting for the machine.
type Chassis interface {
	// HasPower is true from power-on to power-off, also during a boot or a shutdown.
	HasPower() bool
	// PowerOn starts a machine that is off.
	PowerOn()
	// SoftOff asks a running system to shut down, as a short press of the button does.
	SoftOff()
	// CutPower ends the machine at once.
	CutPower()
}

// Action is something that was done to a Bare chassis.
type Action string

// The actions.
const (
	PowerOn  Action = "PowerOn"
	SoftOff  Action = "SoftOff"
	CutPower Action = "CutPower"
)

// Bare is a Chassis that obeys at once, and remembers what it was told. The zero value is off.
type Bare struct {
	mu      sync.Mutex
	on      bool
	actions []Action
}

var _ Chassis = (*Bare)(nil)

// HasPower implements Chassis.
func (b *Bare) HasPower() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.on
}

// PowerOn implements Chassis.
func (b *Bare) PowerOn() { b.do(PowerOn) }

// SoftOff implements Chassis.
func (b *Bare) SoftOff() { b.do(SoftOff) }

// CutPower implements Chassis.
func (b *Bare) CutPower() { b.do(CutPower) }

// Set changes the power behind the device's back.
func (b *Bare) Set(on bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.on = on
}

// Actions returns all that was done, the oldest first.
func (b *Bare) Actions() []Action {
	b.mu.Lock()
	defer b.mu.Unlock()
	return append([]Action(nil), b.actions...)
}

func (b *Bare) do(action Action) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.on, b.actions = action == PowerOn, append(b.actions, action)
}
