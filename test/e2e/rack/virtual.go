//go:build e2e && linux

package rack

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"
)

// What a virtual host tells the rack on its serial port.
var (
	bootLine = regexp.MustCompile(`rack: boot (\S+)`)
	cardLine = regexp.MustCompile(`rack:\s+Wake-on: (\w+)`)
)

// priority keeps the many processes of another rack from slowing a boot down. Much more would starve its own control plane.
const priority = "-5"

// virtualBoard runs Debian in QEMU, without KVM. Its methods need the host's lock.
type virtualBoard struct {
	host *Host
	// monitor takes QMP commands, and cable the frames for the card. Both are of the present boot.
	monitor io.Writer
	cable   *os.File
	// bootsBefore is how many boots the console had shown when the host last started from nothing.
	bootsBefore int
}

// installDebian turns the host's directory into its second disk, beside a copy of the system and one for swap.
func (h *Host) installDebian() {
	r := h.rack
	r.g.Expect(exec.LookPath("qemu-system-x86_64")).Error().NotTo(HaveOccurred(), "Install the packages that docs/development.md lists.")
	h.installTree("debian")
	// The system mounts that disk at /opt.
	r.run("cp", "--recursive", h.path("etc"), h.path("opt"))
	r.run("mke2fs", "-q", "-t", "ext4", "-d", h.path("opt"), h.path("opt.img"), "1G")
	r.run("qemu-img", "create", "-q", "-f", "qcow2", "-F", "raw", "-b", r.Artifacts.built("e2e/debian/disk"), h.path("system.img"))
	r.run("truncate", "--size=1G", h.path("swap.img"))
	r.run("mkswap", h.path("swap.img"))
}

func (b *virtualBoard) start() (*boot, error) {
	h, system := b.host, b.host.rack.Artifacts.built("e2e/debian")
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	cable, card := os.NewFile(uintptr(ends[0]), "cable"), os.NewFile(uintptr(ends[1]), "card")
	defer card.Close()

	//nolint:noctx // Only a power-off ends it.
	cmd := exec.Command("nice", "-n", priority, "qemu-system-x86_64", "-accel", "tcg", "-m", "1024", "-nodefaults", "-display", "none", "-qmp", "stdio",
		"-kernel", filepath.Join(system, "vmlinuz"), "-initrd", filepath.Join(system, "initrd"),
		"-append", "console=ttyS0 quiet net.ifnames=0 mitigations=off apparmor=0 cryptomgr.notests hibernate=nocompress resume=/dev/vdc",
		"-chardev", "file,id=console,append=on,path="+b.console(), "-serial", "chardev:console",
		"-drive", "if=virtio,cache=unsafe,format=qcow2,file="+h.path("system.img"),
		"-drive", "if=virtio,cache=unsafe,format=raw,file="+h.path("opt.img"),
		"-drive", "if=virtio,cache=unsafe,format=raw,file="+h.path("swap.img"),
		// The drivers of QEMU's Intel cards refuse to arm them.
		"-netdev", "socket,id=lan,fd=3", "-device", "vmxnet3,romfile=,netdev=lan,mac="+h.card.String(),
		// The second card has no cable.
		"-netdev", "hubport,id=none,hubid=0", "-device", fmt.Sprintf("vmxnet3,romfile=,netdev=none,mac=02:00:00:00:02:%02x", h.number))
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{card}, &syscall.SysProcAttr{Setsid: true}
	monitor, inErr := cmd.StdinPipe()
	events, outErr := cmd.StdoutPipe()
	var complaints strings.Builder
	cmd.Stderr = &complaints
	if len(h.history) == 0 || h.history[len(h.history)-1] != Hibernated {
		b.bootsBefore = len(b.told(bootLine))
	}
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, errors.Join(err, cable.Close())
	}
	// A kernel that has this file shares the processors between sessions first.
	_ = os.WriteFile(fmt.Sprintf("/proc/%d/autogroup", cmd.Process.Pid), []byte(priority), 0)
	b.monitor, b.cable = monitor, cable
	go h.carryFrames(cable)

	running := &boot{init: cmd.Process, ended: make(chan struct{})}
	go func() {
		end := b.follow(events, running)
		if err := cmd.Wait(); err != nil && cmd.ProcessState.Exited() {
			h.rack.t.Errorf("%s crashed: %v\n%s", h.Name, err, complaints.String())
		}
		_ = cable.Close()
		h.end(running, end)
	}()
	return running, b.command("qmp_capabilities")
}

// follow records what the machine does until it has no power, and returns how that came.
func (b *virtualBoard) follow(events io.Reader, running *boot) Event {
	h, end := b.host, LostPower
	for decoder := json.NewDecoder(events); ; {
		var message struct {
			Event string
			Data  struct{ Reason string }
		}
		if decoder.Decode(&message) != nil {
			return end
		}
		h.mu.Lock()
		switch {
		case message.Event == "SUSPEND":
			running.suspended = true
			h.record(Suspended)
		// The firmware resets the machine once more on its way up.
		case message.Event == "RESET" && b.bootID() != "":
			b.bootsBefore = len(b.told(bootLine))
			h.record(Rebooted)
		case message.Event == "SUSPEND_DISK":
			end = Hibernated
		case message.Event == "SHUTDOWN" && message.Data.Reason == "guest-shutdown" && end != Hibernated:
			end = ShutDown
		}
		h.mu.Unlock()
	}
}

func (b *virtualBoard) command(name string) error {
	_, err := fmt.Fprintf(b.monitor, "{\"execute\": %q}\n", name)
	return err
}

func (b *virtualBoard) resume() error      { return b.command("system_wakeup") }
func (b *virtualBoard) pressButton() error { return b.command("system_powerdown") }

func (b *virtualBoard) bootID() string {
	if boots := b.told(bootLine); len(boots) > b.bootsBefore {
		return boots[len(boots)-1]
	}
	return ""
}

func (b *virtualBoard) isArmed() bool {
	settings := b.told(cardLine)
	return len(settings) > 0 && settings[len(settings)-1] == "g"
}

func (b *virtualBoard) console() string { return b.host.path("var/log/console.log") }

// told returns what each line of one kind on the console has said.
func (b *virtualBoard) told(line *regexp.Regexp) []string {
	// There is none before the first boot.
	console, _ := os.ReadFile(b.console())
	var values []string
	for _, match := range line.FindAllSubmatch(console, -1) {
		values = append(values, string(match[1]))
	}
	return values
}
