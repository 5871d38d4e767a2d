// Package sim simulates installed hosts on loopback. A host listens for real
// magic packets, speaks real SSH and acts as a kubelet while it is up. It knows
// nothing of the controllers, and never runs a command on this machine.
package sim

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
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
	// Suspended is a host that has power, and whose system is frozen.
	Suspended State = "Suspended"
	// Hibernated is a host without power, whose system is on its disk.
	Hibernated State = "Hibernated"
)

// Stats counts what has happened to a host.
type Stats struct {
	// Boots counts the boots that began.
	Boots int
	// Shutdowns counts accepted shutdown commands and soft-offs.
	Shutdowns int
	// Suspends counts accepted commands to suspend or hibernate.
	Suspends int
	// Resumes counts the returns from either, which are no boots.
	Resumes int
	// MagicPackets counts valid packets for this host, received in any state.
	MagicPackets int
	// Logins counts successful SSH logins.
	Logins int
	// FailedLogins counts the passwords and keys that were turned down.
	FailedLogins int
	// Sessions counts the SSH sessions that were opened.
	Sessions int
	// Commands are the SSH commands that were asked for, in order, apart from Scripts.
	Commands []string
	// Scripts counts the commands that feed a script to sh.
	Scripts int
	// Joins counts the runs of bootstrap data that began.
	Joins int
	// Resets counts the runs of a reset command that began.
	Resets int
}

// Host is one simulated machine. Its methods are safe for concurrent use.
type Host struct {
	nic     *nic
	sshPort int
	workers sync.WaitGroup
	closing chan struct{}

	mu sync.Mutex
	// The setters change the times and Password, and a join what Registration has; the rest is constant.
	options  Options
	faults   Faults
	stats    Stats
	state    State
	bootID   string
	bootedAt time.Time
	armed    bool
	closed   bool
	pending  *time.Timer
	hostKeys []ssh.Signer
	// address is the one that the system uses, which is the card's until it is lost.
	address string
	// sshdRuns is set from the end of a boot until a sleep. listener is nil too while nothing can connect.
	sshdRuns bool
	listener net.Listener
	conns    map[net.Conn]struct{}
	kubelet  *kubelet
	// oneOffs and containers belong to the current boot.
	oneOffs    *oneOffs
	containers *containers
	// thawed is set while the system is frozen, and closed when that ends.
	thawed chan struct{}
	// registered is set while the frozen kubelet has its registration behind it.
	registered bool
	membership membership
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
		nic:        card,
		address:    card.address,
		containers: newContainers(),
		sshPort:    cmp.Or(options.SSHPort, sshPort),
		options:    options,
		state:      Off,
		armed:      true,
		hostKeys:   newHostKeys(options.RSAHostKey),
		conns:      map[net.Conn]struct{}{},
		closing:    make(chan struct{}),
		membership: newMembership(!options.Unjoined),
	}
	h.workers.Go(func() { card.listen(h.onMagicPacket) })
	return h, nil
}

// Name returns the name of the host's Node.
func (h *Host) Name() string { return h.options.Name }

// Address returns the loopback IP address that the host began with. Its card listens there for good.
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

// BootedAt returns when the current or last boot began.
func (h *Host) BootedAt() time.Time {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.bootedAt
}

// Stats returns a copy of the counters.
func (h *Host) Stats() Stats {
	h.mu.Lock()
	defer h.mu.Unlock()
	stats := h.stats
	stats.Commands = slices.Clone(stats.Commands)
	return stats
}

// KubeletRunning reports whether the kubelet runs, even if it is behind a cut cable.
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
	h.followNetwork()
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

// Close ends the host for good and waits for its goroutines, so it must not be
// called from OnCommand, OnShutdown, OnReset or RunPod. It is safe to repeat.
func (h *Host) Close() {
	h.mu.Lock()
	if !h.closed {
		close(h.closing)
	}
	h.closed = true
	h.powerOff()
	h.mu.Unlock()
	h.nic.close()
	h.workers.Wait()
}
