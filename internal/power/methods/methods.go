// Package methods turns a PowerHost's spec and Secrets into its power methods,
// in the order in which they are tried.
package methods

import (
	"cmp"
	"net"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/hetzner"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/podrun"
)

// How long one call may take.
const (
	deviceTimeout = 20 * time.Second
	sshTimeout    = 45 * time.Second
	podTimeout    = 90 * time.Second
)

// kubeletPort is what a host without SSH is known to listen on.
const kubeletPort = 10250

// Secrets are those of a host's Secrets that exist, by name.
type Secrets map[string]*corev1.Secret

// Surroundings is what methods need besides their host's spec and Secrets.
type Surroundings struct {
	Drivers Drivers
	// Lockouts and Robot are shared by all hosts.
	Lockouts *power.Lockouts
	Robot    *hetzner.Accounts
	// Management runs the pods of jobs, and Workload those on Nodes.
	Management kubernetes.Interface
	Workload   podrun.Workload
	// OnHostKey is optional, and hears of the key of each SSH login.
	OnHostKey func(string)
	// Tally is optional, and hears of every call.
	Tally power.Tally
}

// Learned is what the methods take from a host's record.
type Learned struct {
	HostKey string
	// NodeAddresses stand in for a name from DHCP, which may not resolve while the host is off.
	NodeAddresses []string
}

// LearnedFrom returns what a record has learned.
func LearnedFrom(record infrav1.PowerHostRecordSpec) Learned {
	learned := Learned{HostKey: record.SSHHostKey}
	if record.Node != nil {
		for _, address := range record.Node.Addresses {
			if address.Type == corev1.NodeInternalIP {
				learned.NodeAddresses = append(learned.NodeAddresses, address.Address)
			}
		}
	}
	return learned
}

// Set is the power methods of one host. It is kept for as long as the spec and
// Secrets stay the same, since methods remember things of their devices.
type Set struct {
	host   *infrav1.PowerHost
	around Surroundings
	// secrets are dropped once each method has taken its keys.
	secrets Secrets

	// learned is read at each call, which may run beside Learn.
	learned atomic.Pointer[Learned]
	// mac and secureOn are those of wakeOnLAN, for the methods that arm the card.
	mac      net.HardwareAddr
	secureOn []byte

	methods power.Methods
	shell   join.Shell
	fault   *power.Fault
}

// New reads the methods of a host that the CRD has admitted. It does no I/O.
func New(host *infrav1.PowerHost, secrets Secrets, around Surroundings) *Set {
	s := &Set{host: &infrav1.PowerHost{ObjectMeta: *host.ObjectMeta.DeepCopy(), Spec: *host.Spec.DeepCopy()}, secrets: secrets, around: around}
	s.Learn(Learned{})
	redfish, ipmi, robot, http := s.redfish(), s.ipmi(), s.hetznerRobot(), s.http()
	wakeOnLAN, ssh, nodePod, job := s.wakeOnLAN(), s.ssh(), s.nodePod(), s.job()
	s.secrets = nil

	// The device that can be asked goes first to wake, and the method that can
	// tell one boot from another goes first to sleep.
	wakers := []*method{redfish, ipmi, robot, http, wakeOnLAN, job}
	sleepers := []*method{ssh, nodePod, redfish, ipmi, http, job}
	devices := []*method{redfish, ipmi, robot, http}
	if host.Spec.SleepState.KeepsSystem() {
		sleepers = []*method{ssh, nodePod, job}
	}
	if host.Spec.SleepState == infrav1.SleepSuspend {
		// A BMC takes a suspended host for a running one, so it only starts one that lost power.
		wakers = []*method{wakeOnLAN, robot, http, job, redfish, ipmi}
	}
	all := slices.DeleteFunc(slices.Concat(devices, []*method{wakeOnLAN, ssh, nodePod, job}), func(m *method) bool { return m == nil })

	m := &s.methods
	m.Wakers = roles(wakers, func(m *method) power.Waker { return m.waker })
	m.Sleepers = roles(sleepers, func(m *method) power.Sleeper { return m.sleeper })
	m.Preflighters = roles(sleepers, func(m *method) power.Preflighter { return m.asker })
	m.Forcers = roles(devices, func(m *method) power.Cutter { return m.cutter })
	m.Meters = roles(devices, func(m *method) power.Meter { return m.meter })
	m.Revokers = roles(all, func(m *method) power.Revoker { return m.revoker })
	m.Checkers = roles(all, func(m *method) power.Checker { return m.checker })
	if http != nil && http.plug != nil {
		m.Plug = &power.Role[power.Plug]{Line: http.line, Method: http.plug}
		// A BMC behind a plug that is off cannot answer.
		devices = []*method{http, redfish, ipmi, robot}
	}
	m.Observers = roles(devices, func(m *method) power.Observer { return m.observer })
	m.Prober = around.Drivers.Probe(host.Spec.Address, kubeletPort)
	if login := host.Spec.Power.SSH; login != nil {
		m.Prober = around.Drivers.Probe(host.Spec.Address, login.TCPPort())
	}

	wakeable := false
	for _, method := range all {
		s.fault = cmp.Or(s.fault, method.fault)
		if host.Spec.SleepState == infrav1.SleepSuspend && (method == redfish || method == ipmi || method.plug != nil) {
			m.CannotResume = append(m.CannotResume, method.line)
		} else if method.waker != nil || method.plug != nil {
			m.Unwakeable, wakeable = cmp.Or(m.Unwakeable, method.fault), wakeable || method.fault == nil
		}
	}
	if wakeable {
		m.Unwakeable = nil
	}
	return s
}

// Fault returns why a method cannot work as it is declared, or nil.
func (s *Set) Fault() *power.Fault { return s.fault }

// Methods returns the methods.
func (s *Set) Methods() power.Methods { return s.methods }

// Shell returns the way to run scripts on a host with ssh.
func (s *Set) Shell() join.Shell { return s.shell }

// Learn applies from the next call.
func (s *Set) Learn(learned Learned) { s.learned.Store(&learned) }

// roles returns, in order, those of the declared methods that play one.
func roles[T comparable](methods []*method, role func(*method) T) []power.Role[T] {
	var found []power.Role[T]
	var none T
	for _, m := range methods {
		if m != nil && role(m) != none {
			found = append(found, power.Role[T]{Line: m.line, Method: role(m)})
		}
	}
	return found
}
