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
	id    string
	init  *os.Process
	ended chan struct{}
	// frozen has the processes of a host that is suspended.
	frozen []int
}

// start boots the host. The caller holds its lock.
func (h *Host) start(cause Event) error {
	console, err := os.OpenFile(h.path("var/log/console.log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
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
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	running := &boot{id: id, init: cmd.Process, ended: make(chan struct{})}
	h.boot = running
	h.record(cause)
	go h.awaitEnd(cmd, running)

	err = ip("link", "add", h.port, "master", h.lan.bridge(), "up", "type", "veth",
		"peer", "name", "eth0", "address", h.MAC.String(), "netns", strconv.Itoa(cmd.Process.Pid))
	return errors.Join(err, gate.Close())
}

func (h *Host) awaitEnd(cmd *exec.Cmd, running *boot) {
	defer close(running.ended)
	_ = cmd.Wait() // The outcome is in cmd.ProcessState.
	// The kernel removes the link with its namespace too, but in its own time.
	_ = ip("link", "delete", h.port)

	h.mu.Lock()
	defer h.mu.Unlock()
	h.boot = nil
	switch status := cmd.ProcessState.ExitCode(); {
	case status == 0:
		h.record(ShutDown)
	case status == busyStatus:
		h.record(ShutDownBusy)
	case cmd.ProcessState.Exited():
		console, _ := os.ReadFile(h.path("var/log/console.log"))
		h.rack.t.Errorf("%s crashed with status %d:\n%s", h.Name, status, console)
		fallthrough
	default:
		h.record(LostPower)
	}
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
