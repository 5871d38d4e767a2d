//go:build e2e && linux

package rack

import (
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"sync"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
)

// Event is a change of a host's power.
type Event string

// The events in a host's history.
const (
	// SwitchedOn is a press of the button.
	SwitchedOn Event = "switched on"
	// Woken is a magic packet that found the card armed.
	Woken Event = "woken"
	// ShutDown is a poweroff command, with no workload running.
	ShutDown Event = "shut down"
	// ShutDownBusy is a poweroff command that ended a workload.
	ShutDownBusy Event = "shut down under a workload"
	// LostPower is any other end.
	LostPower Event = "lost power"
)

// HostOptions describe a host.
type HostOptions struct {
	// Name is also that of its Node.
	Name string
	// Taint, if set, is one that the kubelet registers with.
	Taint *corev1.Taint
	// Images are on its disk, besides the workload's. Nothing can be pulled.
	Images []Image
}

// Host is one machine. Its methods may be called concurrently.
type Host struct {
	Name    string
	Address string
	MAC     net.HardwareAddr

	rack                *Rack
	cluster             *Cluster
	taint               *corev1.Taint
	disk, port, podCIDR string

	mu           sync.Mutex
	boot         *boot
	history      []Event
	magicPackets int
	broken       bool
}

func (r *Rack) newHost(cluster *Cluster, opts HostOptions) *Host {
	r.hosts++
	number := 10 + r.hosts
	h := &Host{
		Name:    opts.Name,
		Address: fmt.Sprintf("192.0.2.%d", number),
		MAC:     net.HardwareAddr{0x02, 0, 0, 0, 0, byte(number)}, //nolint:gosec // A rack has few hosts.
		rack:    r,
		cluster: cluster,
		taint:   opts.Taint,
		disk:    filepath.Join(r.sandbox.Dir, "disks", opts.Name),
		port:    fmt.Sprintf("p%d", number),
		podCIDR: fmt.Sprintf("10.244.%d.0/24", number),
	}
	r.run("ip", "route", "add", h.podCIDR, "via", h.Address)
	h.plugInCard()
	return h
}

// SwitchOn presses the button of a host that is off.
func (h *Host) SwitchOn() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.rack.g.Expect(h.boot).To(BeNil(), "%s is on already", h.Name)
	h.rack.g.Expect(h.start(SwitchedOn)).To(Succeed())
}

// CutPower ends every process of the host at once, and returns when they are gone.
func (h *Host) CutPower() {
	h.mu.Lock()
	running := h.boot
	h.mu.Unlock()
	if running != nil {
		_ = running.init.Kill() // It fails only if the process is gone already.
		<-running.ended
	}
}

// Break cuts the power, and from then on no magic packet wakes the host.
func (h *Host) Break() {
	h.mu.Lock()
	h.broken = true
	h.mu.Unlock()
	h.CutPower()
}

// IsOn reports whether the host has power.
func (h *Host) IsOn() bool { return h.BootID() != "" }

// BootID is what the host reads in /proc/sys/kernel/random/boot_id, or empty while it is off.
func (h *Host) BootID() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.boot == nil {
		return ""
	}
	return h.boot.id
}

// History returns every change of power so far, the oldest first.
func (h *Host) History() []Event {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.history)
}

// GomegaString keeps a failed assertion from printing the whole rack.
func (h *Host) GomegaString() string { return fmt.Sprintf("%s %q", h.Name, h.History()) }
