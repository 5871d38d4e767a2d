package hardware

import (
	"cmp"
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	gossh "golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

// Host is one machine.
type Host struct {
	fleet   *Fleet
	number  int
	options Options
	faults  Faults
	stats   Stats
	// address is the one that the system uses, which is firstAddress until that is lost.
	address, firstAddress string
	mac                   string
	hostKey               string

	state  State
	bootID string
	// systemRuns is set from the end of a boot until a sleep begins to work.
	systemRuns bool
	armed      bool
	noMains    bool
	pending    *kube.Timer
	onResume   []func()
	reported   Event

	// kubelet is kept while the system is frozen.
	kubelet    *kubelet
	containers map[types.UID]*container
	membership membership
}

// NewHost adds a host that is off.
func (f *Fleet) NewHost(options Options) *Host {
	allocatable := corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("4"), corev1.ResourceMemory: resource.MustParse("8Gi"), corev1.ResourcePods: resource.MustParse("110"),
	}
	maps.Copy(allocatable, options.Allocatable)
	options.Allocatable, options.KubeletVersion = allocatable, cmp.Or(options.KubeletVersion, "v1.34.3")
	n := len(f.hosts) + 1
	h := &Host{
		fleet: f, number: n, options: options, state: Off, armed: true, reported: Event{State: Off},
		address: fmt.Sprintf("198.18.%d.%d", n/250, 1+n%250), mac: fmt.Sprintf("02:00:00:00:%02x:%02x", n/256, n%256),
		containers: map[types.UID]*container{},
		membership: membership{joined: !options.Unjoined, expiry: time.Now().Add(certificateLifetime), runs: map[string]*run{}},
	}
	h.firstAddress = h.address
	h.ChangeHostKey()
	f.hosts, f.byName[options.Name], f.byAddress[h.address], f.byMAC[h.mac] = append(f.hosts, h), h, h, h
	return h
}

// Name returns the name of the host's Node.
func (h *Host) Name() string { return h.options.Name }

// Address returns the address that the host began with.
func (h *Host) Address() string { return h.firstAddress }

// CurrentAddress differs from Address after LoseAddress.
func (h *Host) CurrentAddress() string { return h.address }

// MAC returns the address that magic packets must name.
func (h *Host) MAC() string { return h.mac }

// HostKey returns the SSH host key, in authorized_keys format.
func (h *Host) HostKey() string { return h.hostKey }

// State returns the power state.
func (h *Host) State() State { return h.state }

// HasPower is true of a suspended host, and not of a hibernated one.
func (h *Host) HasPower() bool { return h.state != Off && h.state != Hibernated }

// BootID returns the ID of the current or last boot.
func (h *Host) BootID() string { return h.bootID }

// Stats returns the counters.
func (h *Host) Stats() Stats { return h.stats }

// KubeletRunning reports whether the kubelet runs, even if it is behind a cut cable.
func (h *Host) KubeletRunning() bool { return h.kubelet != nil && h.state == Up }

// KubeletReports reports whether it also has a way to the API server.
func (h *Host) KubeletReports() bool { return h.KubeletRunning() && !h.faults.CableCut }

// Faults returns the present ones.
func (h *Host) Faults() Faults { return h.faults }

// SetFaults replaces all faults.
func (h *Host) SetFaults(faults Faults) {
	h.faults = faults
	h.enter(h.state)
}

// SetBootTime applies from the next boot.
func (h *Host) SetBootTime(d time.Duration) { h.options.BootTime = d }

// SetShutdownTime applies from the next shutdown.
func (h *Host) SetShutdownTime(d time.Duration) { h.options.ShutdownTime = d }

// SetPassword changes root's password.
func (h *Host) SetPassword(password string) { h.options.Password = password }

// ChangeHostKey gives the host a new one, as a new installation would.
func (h *Host) ChangeHostKey() {
	sum := sha256.Sum256([]byte(h.mac + h.hostKey))
	key, _ := gossh.NewPublicKey(ed25519.PublicKey(sum[:])) // It has the right length.
	h.hostKey = strings.TrimSpace(string(gossh.MarshalAuthorizedKey(key)))
}

// LoseAddress gives the address of a host that is off to another machine, as a DHCP server would,
// and returns that machine, which is booting and has no kubelet. Magic packets still reach the host.
func (h *Host) LoseAddress(kinship sim.Kinship) (*Host, error) {
	if h.state != Off {
		return nil, errors.New("only a host that is off can lose its address")
	}
	f := h.fleet
	other := f.NewHost(Options{Name: fmt.Sprint("stranger-", len(f.hosts)), Password: h.options.Password, Unjoined: true})
	other.address, h.address = h.address, other.address
	f.byAddress[other.address], f.byAddress[h.address] = other, h
	if kinship == sim.Clone {
		other.hostKey = h.hostKey
	}
	other.start()
	return other, nil
}

func (h *Host) now() time.Time { return time.Now().Add(h.faults.ClockSkew) }

// answers reports whether the host takes a new connection. It may be nil.
func (h *Host) answers() bool {
	return h != nil && h.systemRuns && !h.faults.CableCut && !h.faults.Firewalled
}
