//go:build e2e && linux

package rack

import (
	"net"
	"os/exec"

	. "github.com/onsi/gomega"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/ipmibmc"
)

// Every BMC has this operator.
const (
	BMCUsername = "operator"
	BMCPassword = "lab-password"
)

// fitBMC runs ipmi_sim at an address of its own, which answers whether or not the host has power.
func (h *Host) fitBMC(address string) {
	r := h.rack
	// Start would skip the test, and nobody would see that outside the sandbox.
	for _, program := range []string{"ipmi_sim", "ipmitool"} {
		r.g.Expect(exec.LookPath(program)).Error().NotTo(HaveOccurred(), "Install the packages that docs/development.md lists.")
	}
	r.run("ip", "address", "add", address+"/32", "dev", h.lan.bridge())
	ipmibmc.Start(r.t, ipmibmc.Options{
		Chassis: mainboard{h}, Username: BMCUsername, Password: BMCPassword, Listen: net.JoinHostPort(address, "623"),
	})
	h.BMCAddress = address
}

// mainboard is the host as its BMC sees it.
type mainboard struct{ host *Host }

func (m mainboard) HasPower() bool {
	m.host.mu.Lock()
	defer m.host.mu.Unlock()
	return m.host.boot != nil
}

func (m mainboard) PowerOn() {
	h := m.host
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.boot != nil || h.broken {
		return
	}
	if err := h.start(StartedByBMC); err != nil {
		h.rack.t.Errorf("%s did not boot: %v", h.Name, err)
	}
}

// SoftOff is a press of the button, so it starts a host that is off.
func (m mainboard) SoftOff() {
	h := m.host
	h.mu.Lock()
	pressed := h.boot != nil && h.board.pressButton() == nil
	h.mu.Unlock()
	if !pressed {
		m.PowerOn()
	}
}

func (m mainboard) CutPower() { m.host.CutPower() }
