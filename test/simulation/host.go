package simulation

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/hardware"
)

// Host is a simulated machine and its PowerHost.
type Host struct {
	*hardware.Host
	// Object is the PowerHost as Enrol creates it.
	Object *infrav1.PowerHost
	// BMC and Plug are set by the options that add them.
	BMC, Plug *hardware.Device
	site      *Site
}

// NewHost returns a host that is off and not enrolled.
func (s *Site) NewHost(name string, options ...HostOption) *Host {
	machine := hardware.Options{
		Name: name, Password: Password, Labels: map[string]string{},
		BootTime: 30 * time.Second, ShutdownTime: 8 * time.Second, PodStopTime: time.Second, JoinTime: 20 * time.Second,
	}
	for _, option := range options {
		if option.machine != nil {
			option.machine(&machine)
		}
	}
	h := &Host{Host: s.Fleet.NewHost(machine), site: s}
	h.Object = &infrav1.PowerHost{ObjectMeta: s.Meta(name), Spec: infrav1.PowerHostSpec{
		ClusterName: ClusterName, Address: h.Address(),
		Power: infrav1.PowerMethods{
			WakeOnLAN: &infrav1.WakeOnLAN{MACAddress: h.MAC()}, SSH: &infrav1.SSH{CredentialsRef: infrav1.SecretReference{Name: sshSecret}},
		},
	}}
	h.Object.Labels = map[string]string{poolLabel: PoolName}
	for _, option := range options {
		if option.host != nil {
			option.host(h)
		}
	}
	s.hosts = append(s.hosts, h)
	s.watcher.add(h)
	return h
}

// SleepingHost enrols a host that is off.
func (s *Site) SleepingHost(name string, options ...HostOption) *Host {
	s.T.Helper()
	return s.NewHost(name, options...).Enrol()
}

// RunningHost enrols a host whose Node is Ready.
func (s *Site) RunningHost(name string, options ...HostOption) *Host {
	s.T.Helper()
	return s.NewHost(name, options...).Boot().Enrol()
}

// ClaimedHost returns the only host of a pool of one, with its Machine Running.
func (s *Site) ClaimedHost(options ...HostOption) *Host {
	s.T.Helper()
	h := s.SleepingHost("a", options...)
	s.AddPool(1)
	s.WaitRunning(1)
	return h
}

// UsedHost returns a host that has had a Machine and sleeps again.
func (s *Site) UsedHost(options ...HostOption) *Host {
	s.T.Helper()
	h := s.ClaimedHost(options...)
	s.Scale(0)
	s.WaitRunning(0)
	h.WaitAsleep()
	s.WaitFor("the claim to end", func() bool { return h.MachineName() == "" })
	return h
}

// JoinedHost returns the only host of a pool of one, which its Machine has joined.
func (s *Site) JoinedHost(options ...HostOption) *Host {
	s.T.Helper()
	s.SetBootstrap("q7w2e9.r4t6y8u1i3o5p7a9", "join")
	h := s.SleepingHost("a", append(options, Unjoined)...)
	s.AddPool(1, WithData)
	s.WaitRunning(1)
	return h
}

// Hosts returns all, oldest first.
func (s *Site) Hosts() []*Host { return slices.Clone(s.hosts) }

// Powered names the hosts whose hardware is not off.
func (s *Site) Powered() []string {
	var names []string
	for _, h := range s.hosts {
		if h.State() != hardware.Off {
			names = append(names, h.Name())
		}
	}
	return names
}

// Enrol creates the PowerHost.
func (h *Host) Enrol() *Host {
	h.site.T.Helper()
	h.site.Create(h.Object.DeepCopy())
	return h
}

// Boot presses the button, and waits until the Node is Ready.
func (h *Host) Boot() *Host {
	h.site.T.Helper()
	if h.Plug != nil {
		h.Plug.SwitchMains(true)
	}
	h.PressPowerButton()
	h.site.WaitFor("Node "+h.Name()+" to be Ready", func() bool { return h.KubeletRunning() && h.NodeReady() })
	return h
}

// Ref names the PowerHost.
func (h *Host) Ref() *infrav1.PowerHost {
	return &infrav1.PowerHost{ObjectMeta: h.site.Meta(h.Object.Name)}
}

// Edit changes the PowerHost.
func (h *Host) Edit(edit func(*infrav1.PowerHost)) {
	h.site.T.Helper()
	object := h.Ref()
	h.site.Change(object, func() { edit(object) })
}

// Annotate sets an annotation of the PowerHost, or removes it if the value is empty.
func (h *Host) Annotate(key, value string) {
	h.site.T.Helper()
	h.Edit(func(object *infrav1.PowerHost) {
		if metav1.SetMetaDataAnnotation(&object.ObjectMeta, key, value); value == "" {
			delete(object.Annotations, key)
		}
	})
}

// EditNode changes the Node, as kubectl would.
func (h *Host) EditNode(edit func(*corev1.Node)) {
	h.site.T.Helper()
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: h.Name()}}
	h.site.Change(node, func() { edit(node) })
}

// Asleep reports whether the hardware sleeps and the provider knows it.
func (h *Host) Asleep() bool {
	return (!h.HasPower() || h.State() == hardware.Suspended) && h.ReportedState() == infrav1.StateAsleep
}

// WaitAsleep waits until Asleep.
func (h *Host) WaitAsleep() {
	h.site.T.Helper()
	h.site.WaitFor("host "+h.Name()+" to be asleep", h.Asleep)
}

// StaysUp checks that the host is not put to sleep for AWhile.
func (h *Host) StaysUp() {
	h.site.T.Helper()
	before := h.Shutdowns()
	if h.site.Await(AWhile, func() bool { return h.Shutdowns() != before || h.State() != hardware.Up }) {
		h.site.T.Fatalf("Host %s did not stay up.", h.Name())
	}
}
