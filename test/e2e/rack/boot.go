//go:build e2e && linux

package rack

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"k8s.io/apimachinery/pkg/util/uuid"
)

// busyStatus is the exit status of an init that was told to shut down while a workload ran.
const busyStatus = 42

// boot is a host's life from power-on to power-off.
type boot struct {
	init      *os.Process
	ended     chan struct{}
	suspended bool
}

// board is what a host runs on. Its methods need the host's lock.
type board interface {
	// start has Host.end called when the boot is over.
	start() (*boot, error)
	// These three are for a host that has power.
	pressButton() error
	resume() error
	bootID() string
	// isArmed reports whether the card would wake the host.
	isArmed() bool
}

// start boots the host. The caller holds its lock.
func (h *Host) start(cause Event) error {
	running, err := h.board.start()
	if running != nil {
		h.boot = running
		h.record(cause)
	}
	return err
}

func (h *Host) end(running *boot, how Event) {
	defer close(running.ended)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.boot = nil
	h.record(how)
}

// namespaceBoard runs the real machine's programs in namespaces of their own.
type namespaceBoard struct {
	host *Host
	id   string
	// frozen has the processes of a host that is suspended.
	frozen []int
}

func (b *namespaceBoard) bootID() string     { return b.id }
func (b *namespaceBoard) pressButton() error { return b.host.boot.init.Signal(syscall.SIGTERM) }

func (b *namespaceBoard) isArmed() bool {
	_, err := os.Stat(b.host.path("var/wake-on-lan"))
	return err == nil
}

func (b *namespaceBoard) start() (*boot, error) {
	h := b.host
	console, err := os.OpenFile(h.path("var/log/console.log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer console.Close()

	id := newUUID()
	cmd := exec.Command("bash", h.path("opt/lab/firmware"), h.disk, h.rack.sandbox.CgroupPrefix+id) //nolint:noctx // Only a power-off ends it.
	cmd.Env = []string{"PATH=/usr/sbin:/usr/bin", "BOOT_ID=" + id}
	cmd.Stdout, cmd.Stderr = console, console
	// The network stack lives no longer than the boot, so the address of a host that is off is silent.
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:   syscall.CLONE_NEWPID | syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC,
		Unshareflags: syscall.CLONE_NEWNS,
		Setsid:       true,
	}
	gate, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	running := &boot{init: cmd.Process, ended: make(chan struct{})}
	b.id, b.frozen = id, nil
	go func() { h.end(running, b.awaitEnd(cmd)) }()

	err = ip("link", "add", h.port, "master", h.lan.bridge(), "up", "type", "veth",
		"peer", "name", "eth0", "address", h.MAC.String(), "netns", strconv.Itoa(cmd.Process.Pid))
	return running, errors.Join(err, gate.Close())
}

func (b *namespaceBoard) awaitEnd(cmd *exec.Cmd) Event {
	h := b.host
	_ = cmd.Wait() // The outcome is in cmd.ProcessState.
	// The kernel removes the link with its namespace too, but in its own time.
	_ = ip("link", "delete", h.port)

	switch status := cmd.ProcessState.ExitCode(); {
	case status == 0:
		return ShutDown
	case status == busyStatus:
		return ShutDownBusy
	case cmd.ProcessState.Exited():
		console, _ := os.ReadFile(h.path("var/log/console.log"))
		h.rack.t.Errorf("%s crashed with status %d:\n%s", h.Name, status, console)
	}
	return LostPower
}

func (h *Host) record(event Event) {
	h.history = append(h.history, event)
	if h.rack.t.Context().Err() == nil {
		h.rack.Logf("%s: %s", h.Name, event)
	}
}

func ip(args ...string) error {
	//nolint:noctx // It also runs after the test's context has ended.
	if output, err := exec.Command("ip", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("ip %q: %w: %s", args, err, output)
	}
	return nil
}

func newUUID() string { return string(uuid.NewUUID()) }
