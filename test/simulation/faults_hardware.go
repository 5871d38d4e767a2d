package simulation

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/hardware"
)

// ailing is all that can be wrong with a host's hardware.
type ailing struct {
	hardware.Faults
	device hardware.DeviceFaults
}

func hasDevice(m *member) bool { return m.BMC != nil || m.Plug != nil }

func hasBMC(m *member) bool { return m.BMC != nil }

func hasPlug(m *member) bool { return m.Plug != nil }

func hasCard(m *member) bool { return m.Object.Spec.Power.WakeOnLAN != nil }

func hasSSH(m *member) bool { return m.Object.Spec.Power.SSH != nil }

func canBeAsked(m *member) bool { return hasSSH(m) || m.Object.Spec.Power.NodePod != nil }

func hasForceOff(m *member) bool { return m.Object.Spec.Power.ForceOff == infrav1.ForceOffAfterTimeout }

func joins(m *member) bool { return m.pool.joins }

var hardwareFaults = []*fault{
	ailment("magic packets are dropped", hasCard, func(a *ailing) { a.LoseMagicPackets = true }),
	ailment("a card is replaced", hasCard, func(a *ailing) { a.OtherCard = true }),
	ailment("a request to sleep is dropped", hasSSH, func(a *ailing) { a.LoseShutdownRequest = true }),
	ailment("the answer to a shutdown is dropped", canBeAsked, func(a *ailing) { a.LoseShutdownAnswer, a.DropOnShutdown = true, true }),
	ailment("a device hangs", hasDevice, func(a *ailing) { a.device.Hang = true }),
	ailment("a device is unreachable", hasDevice, func(a *ailing) { a.device.Unreachable = true }),
	ailment("a device's answers are dropped", hasDevice, func(a *ailing) { a.device.LoseAnswers = true }),
	ailment("a device is slow", hasDevice, func(a *ailing) { a.device.Slow = 2 * time.Second }),
	ailment("a device says on, whatever is so", hasDevice, func(a *ailing) { a.device.Says = power.On }),
	ailment("a device says off, whatever is so", hasDevice, func(a *ailing) { a.device.Says = power.Off }),
	ailment("a device confirms what it does not do", hasDevice, func(a *ailing) { a.device.Deaf = true }),
	ailment("a clock is an hour ahead", nil, func(a *ailing) { a.ClockSkew = time.Hour }),
	ailment("a clock is an hour behind", nil, func(a *ailing) { a.ClockSkew = -time.Hour }),
	ailment("a host does not wake", nil, func(a *ailing) { a.IgnoreWake = true }),
	ailment("a host ignores shutdowns", nil, func(a *ailing) { a.IgnoreShutdown = true }),
	ailment("a host refuses shutdowns", canBeAsked, func(a *ailing) { a.RefuseShutdown = true }),
	ailment("a host hangs in its shutdown", nil, func(a *ailing) { a.HangOnShutdown = true }),
	ailment("a host holds an inhibitor lock", canBeAsked, func(a *ailing) { a.Inhibited = true }),
	ailment("someone is logged in", canBeAsked, func(a *ailing) { a.LoggedIn = true }),
	ailment("a cable is cut", nil, func(a *ailing) { a.CableCut = true }),
	ailment("a cable is cut, and the device's too", hasDevice, func(a *ailing) { a.CableCut, a.device.Hang = true, true }),
	ailment("a kubelet stops", nil, func(a *ailing) { a.NoKubelet = true }),
	ailment("a kubelet stops behind a firewall", nil, func(a *ailing) { a.NoKubelet, a.Firewalled = true, true }),
	ailment("a Node is not Ready", nil, func(a *ailing) { a.NodeNotReady = true }),
	ailment("joins fail", joins, func(a *ailing) { a.FailJoin = true }),
	ailment("resets fail", joins, func(a *ailing) { a.FailReset = true }),
	lasting("a host with forceOff ignores shutdowns for long", hasForceOff, 12, func(a *ailing) { a.IgnoreShutdown = true }),
	lasting("a host with forceOff hangs for long", hasForceOff, 12, func(a *ailing) { a.HangOnShutdown = true }),
	lasting("a host hangs in its shutdown for long", nil, 1, func(a *ailing) { a.HangOnShutdown = true }),
	lasting("a host has no kubelet for long", nil, 1, func(a *ailing) { a.NoKubelet = true }),
	lasting("a cable is cut for long", nil, 2, func(a *ailing) { a.CableCut = true }),
	{name: "a host dies under a pod", weight: 8, at: []moment{serving}, lasts: 8 * time.Minute, cause: func(s *strike) bool {
		s.placePod(func(*corev1.Pod) {})
		s.ail(s.target, func(a *ailing) { a.IgnoreWake = true })
		s.target.PullPlug()
		return true
	}},
	{name: "a BMC is another machine's", fits: hasBMC, at: []moment{serving}, cause: func(s *strike) bool {
		device := s.target.BMC
		device.Host = s.Fleet.NewHost(hardware.Options{Name: s.uniqueName("stranger"), Unjoined: true})
		device.Host.SetFaults(hardware.Faults{IgnoreWake: true})
		return s.atEnd(func() { device.Host = s.target.Host.Host })
	}},
	{name: "a host in no cluster is joined by hand", weight: 12, fits: joins, at: []moment{vacant}, cause: func(s *strike) bool {
		return s.ail(s.target, func(a *ailing) { a.ForeignMembership = true })
	}},
	{name: "a certificate runs out", fits: joins, at: []moment{asleep}, cause: func(s *strike) bool {
		s.target.SetCertificateExpiry(time.Now().Add(-time.Hour))
		return true
	}},
}

func vacant(m *member) bool { return m.record().Vacancy != nil && m.record().Membership == nil }

func ailment(name string, fits func(*member) bool, apply func(*ailing)) *fault {
	return &fault{name: name, fits: fits, at: anyMoment, cause: func(s *strike) bool { return s.ail(s.target, apply) }}
}

// lasting outlasts the timeouts.
func lasting(name string, fits func(*member) bool, weight int, apply func(*ailing)) *fault {
	f := ailment(name, fits, apply)
	f.weight, f.lasts = weight, 20*time.Minute
	return f
}

func (s *strike) ail(m *member, apply func(*ailing)) bool {
	m.ailments = append(m.ailments, &apply)
	m.applyAilments()
	return s.atEnd(func() {
		hung := m.Faults().HangOnShutdown && m.State() == hardware.ShuttingDown
		m.ailments = slices.DeleteFunc(m.ailments, func(other *func(*ailing)) bool { return other == &apply })
		if m.applyAilments(); hung && !m.Faults().HangOnShutdown {
			m.Reboot()
		}
	})
}

func (m *member) applyAilments() {
	var now ailing
	for _, apply := range m.ailments {
		(*apply)(&now)
	}
	if device := cmp.Or(m.BMC, m.Plug); device != nil {
		device.Faults = now.device
	}
	m.SetFaults(now.Faults)
}

// start is a person who switches the host on, and its plug first.
func (m *member) start() {
	if m.Plug != nil {
		m.Plug.SwitchMains(true)
	}
	m.PressPowerButton()
}
