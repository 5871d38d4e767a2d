// Package sim simulates installed hosts on loopback. A host listens for real
// magic packets, speaks real SSH and acts as a kubelet while it is up. It knows
// nothing of the controllers, and never runs a command on this machine.
package sim

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
	"k8s.io/apimachinery/pkg/util/uuid"
)

// State is a host's true power state.
type State string

const (
	// Off is a host of which only the network card listens.
	Off State = "Off"
	// Booting is a host that has power and does not answer yet.
	Booting State = "Booting"
	// Up is a host whose operating system runs.
	Up State = "Up"
	// ShuttingDown is a host that still has power and loses magic packets.
	ShuttingDown State = "ShuttingDown"
)

// Stats counts what has happened to a host.
type Stats struct {
	// Boots counts the boots that began.
	Boots int
	// Shutdowns counts accepted shutdown commands.
	Shutdowns int
	// MagicPackets counts valid packets for this host, received in any state.
	MagicPackets int
	// Logins counts successful SSH logins.
	Logins int
	// FailedLogins counts the passwords and keys that were turned down.
	FailedLogins int
	// Sessions counts the SSH sessions that were opened.
	Sessions int
	// Commands are the SSH commands that were asked for, in order.
	Commands []string
}

// Host is one simulated machine. Its methods are safe for concurrent use.
type Host struct {
	nic     *nic
	sshPort int
	workers sync.WaitGroup

	mu sync.Mutex
	// The setters change BootTime, ShutdownTime and Password; the rest is constant.
	options  Options
	faults   Faults
	stats    Stats
	state    State
	bootID   string
	armed    bool
	closed   bool
	pending  *time.Timer
	hostKeys []ssh.Signer
	listener net.Listener
	conns    map[net.Conn]struct{}
	kubelet  *kubelet
}

// New returns a host that is powered off. It needs all of 127.0.0.0/8 to be
// local, as it is on Linux.
func New(options Options) (*Host, error) {
	options = options.withDefaults()
	if options.Client != nil && options.Name == "" {
		return nil, errors.New("a host with a kubelet needs a name")
	}
	if options.LeaseDuration < time.Second || options.LeaseDuration%time.Second != 0 {
		return nil, fmt.Errorf("lease duration %s is not a positive number of whole seconds", options.LeaseDuration)
	}
	card, err := newNIC(options.SecureOn)
	if err != nil {
		return nil, err
	}
	sshPort, err := freePort(card.address)
	if err != nil {
		card.close()
		return nil, err
	}
	h := &Host{
		nic:      card,
		sshPort:  sshPort,
		options:  options,
		state:    Off,
		armed:    true,
		hostKeys: newHostKeys(options.RSAHostKey),
		conns:    map[net.Conn]struct{}{},
	}
	h.workers.Go(func() { card.listen(h.onMagicPacket) })
	return h, nil
}

// Name returns the name of the host's Node.
func (h *Host) Name() string { return h.options.Name }

// Address returns the host's own loopback IP address.
func (h *Host) Address() string { return h.nic.address }

// MAC returns the address that magic packets must name.
func (h *Host) MAC() net.HardwareAddr { return slices.Clone(h.nic.mac) }

// WakePort returns the UDP port for magic packets.
func (h *Host) WakePort() int { return h.nic.port }

// SSHPort returns the port of sshd, which is the same in every boot.
func (h *Host) SSHPort() int { return h.sshPort }

// State returns the power state.
func (h *Host) State() State {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.state
}

// BootID returns the ID of the current or last boot.
func (h *Host) BootID() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.bootID
}

// Stats returns a copy of the counters.
func (h *Host) Stats() Stats {
	h.mu.Lock()
	defer h.mu.Unlock()
	stats := h.stats
	stats.Commands = slices.Clone(stats.Commands)
	return stats
}

// KubeletRunning reports whether the kubelet runs.
func (h *Host) KubeletRunning() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.kubelet != nil
}

// SetFaults replaces all faults.
func (h *Host) SetFaults(faults Faults) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.faults = faults
	h.syncKubelet()
}

// SetBootTime applies from the next boot.
func (h *Host) SetBootTime(d time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.options.BootTime = d
}

// SetShutdownTime applies from the next shutdown.
func (h *Host) SetShutdownTime(d time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.options.ShutdownTime = d
}

// SetPassword changes the user's password.
func (h *Host) SetPassword(password string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.options.Password = password
}

// PressPowerButton boots the host if it is Off, whatever its faults.
func (h *Host) PressPowerButton() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.state == Off {
		h.boot()
	}
}

// PullPlug cuts the power. Power is back at once, but the host stays Off.
func (h *Host) PullPlug() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.powerOff()
}

// Reboot resets a host that has power. It is never seen Off meanwhile.
func (h *Host) Reboot() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.state != Off {
		h.powerOff()
		h.boot()
	}
}

// Close ends the host for good and waits for its goroutines, so it must not be
// called from OnCommand or OnShutdown. It is safe to repeat.
func (h *Host) Close() {
	h.mu.Lock()
	h.closed = true
	h.powerOff()
	h.mu.Unlock()
	h.nic.close()
	h.workers.Wait()
}

func (h *Host) onMagicPacket() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.stats.MagicPackets++
	disarmed := h.faults.WakeDisarmsOnBoot && !h.armed
	if h.state == Off && !h.faults.IgnoreWake && !disarmed {
		h.boot()
	}
}

// The methods below need h.mu to be held.

func (h *Host) boot() {
	if h.closed {
		return
	}
	h.state = Booting
	h.stats.Boots++
	h.bootID = string(uuid.NewUUID())
	h.armed = false
	h.after(h.options.BootTime, h.finishBoot)
}

func (h *Host) finishBoot() {
	if err := h.startSSHD(); err != nil {
		// Another process has the port for the moment.
		h.after(retryDelay, h.finishBoot)
		return
	}
	h.state = Up
	h.syncKubelet()
}

func (h *Host) beginShutdown() {
	if h.faults.IgnoreShutdown || h.listener == nil {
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

func (h *Host) powerOff() {
	h.cancelPending()
	h.state = Off
	h.syncKubelet()
	h.stopSSHD()
	for conn := range h.conns {
		_ = conn.Close()
	}
}

func (h *Host) syncKubelet() {
	wanted := h.state == Up && h.options.Client != nil && !h.faults.NoKubelet
	switch {
	case wanted && h.kubelet == nil:
		h.kubelet = startKubelet(h.options, h.nic.address, h.bootID, h.faults.NodeNotReady)
	case wanted:
		h.kubelet.setNotReady(h.faults.NodeNotReady)
	case h.kubelet != nil:
		h.kubelet.stop()
		h.kubelet = nil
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
