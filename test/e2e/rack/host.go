//go:build e2e && linux

package rack

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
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
	// StartedByBMC is a power-on command to the BMC.
	StartedByBMC Event = "started by its BMC"
	// Suspended is a suspend command, with no workload running.
	Suspended Event = "suspended"
	// SuspendedBusy is a suspend command that froze a workload.
	SuspendedBusy Event = "suspended under a workload"
	// Resumed is a magic packet that found the host suspended and the card armed.
	Resumed Event = "resumed"
	// Hibernated and Rebooted are only for virtual hosts, which do not tell whether a workload ran.
	Hibernated Event = "hibernated"
	Rebooted   Event = "rebooted"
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
	// LAN is the one that it is plugged into.
	LAN LAN
	// BMC gives it one, which speaks IPMI.
	BMC bool
	// Unjoined gives it kubeadm in place of a membership.
	Unjoined bool
	// Virtual runs it in QEMU, with a kernel and a system of its own. It has the users powerhost and alice too.
	Virtual bool
	// Stacked gives a virtual host its address on a bridge, over a VLAN, over a bond of two cards.
	Stacked bool
	// Memory, if set, is the bytes that its Node calls allocatable, in place of all the real machine's.
	Memory uint64
}

// Host is one machine. Its methods may be called concurrently.
type Host struct {
	Name    string
	Address string
	MAC     net.HardwareAddr
	// BMCAddress is empty without a BMC.
	BMCAddress string

	rack       *Rack
	cluster    *Cluster
	taint      *corev1.Taint
	lan        LAN
	unjoined   bool
	memory     uint64
	number     int
	disk, port string
	stacked    bool
	tap        *os.File
	board      board

	mu           sync.Mutex
	boot         *boot
	history      []Event
	magicPackets int
	broken       bool
	// card is the address of the card that it has now.
	card net.HardwareAddr
}

func (r *Rack) newHost(cluster *Cluster, opts HostOptions) *Host {
	r.hosts++
	number := 10 + r.hosts
	h := &Host{
		Name:     opts.Name,
		Address:  opts.LAN.address(number),
		MAC:      net.HardwareAddr{0x02, 0, 0, 0, 0, byte(number)}, //nolint:gosec // A rack has few hosts.
		rack:     r,
		cluster:  cluster,
		taint:    opts.Taint,
		lan:      opts.LAN,
		unjoined: opts.Unjoined,
		memory:   opts.Memory,
		number:   number,
		disk:     filepath.Join(r.sandbox.Dir, "disks", opts.Name),
		port:     fmt.Sprintf("p%d", number),
	}
	h.card, h.stacked, h.board = h.MAC, opts.Stacked, &namespaceBoard{host: h}
	if opts.Virtual {
		h.board = &virtualBoard{host: h}
	}
	if h.lan == FarLAN {
		r.run("ip", "route", "replace", cluster.ServiceAddress, "via", cluster.Address)
	}
	h.plugInCard()
	if opts.BMC {
		h.fitBMC(h.lan.address(100 + number))
	}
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

// IsOn reports whether the host runs. A suspended one does not.
func (h *Host) IsOn() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.boot != nil && !h.boot.suspended
}

// BootID is what the host reads in /proc/sys/kernel/random/boot_id, or empty unless it runs.
func (h *Host) BootID() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.boot == nil || h.boot.suspended {
		return ""
	}
	return h.board.bootID()
}

// History returns every change of power so far, the oldest first.
func (h *Host) History() []Event {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.history)
}

// Commands returns each call of systemctl, poweroff and their kin so far, whatever came of it.
func (h *Host) Commands() []string {
	return h.lines(commandLog)
}

func (h *Host) lines(file string) []string {
	return strings.FieldsFunc(h.rack.read(h.path(file)), func(r rune) bool { return r == '\n' })
}

// SSH runs a command on the host as root, and returns its output. It must succeed.
func (h *Host) SSH(command string) string {
	h.rack.t.Helper()
	return strings.TrimSpace(h.asUser("root", command).Run(sshCommand + ` "$COMMAND"`))
}

// SaveJournal copies that of a virtual host to its logs, if it can.
func (h *Host) SaveJournal() {
	_, _ = h.asUser("root", "journalctl").With("FILE=" + h.path("var/log/journal.log")).Try(sshCommand + ` -o ConnectTimeout=20 "$COMMAND" >"$FILE"`)
}

// LogIn leaves a user at a shell on a terminal of the host, until what it returns is called.
func (h *Host) LogIn(user string) (logOut func()) {
	return h.asUser(user, "").Start(`exec ` + sshCommand + ` -tt`)
}

const sshCommand = `ssh -F none -o UserKnownHostsFile=known_hosts -o StrictHostKeyChecking=accept-new -i "$KEY" "$LOGIN"`

func (h *Host) asUser(user, command string) Workstation {
	return h.cluster.Workstation.With("KEY="+h.rack.SSHKeyFile, "LOGIN="+user+"@"+h.Address, "COMMAND="+command)
}

// GomegaString keeps a failed assertion from printing the whole rack.
func (h *Host) GomegaString() string { return fmt.Sprintf("%s %q", h.Name, h.History()) }
