package hardware

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Options describe a host.
type Options struct {
	// Name is that of its Node.
	Name string
	// LAN is where its magic packets must be sent. The manager is on the one without a name.
	LAN string
	// BootTime passes between power-on and the start of sshd and the kubelet.
	BootTime time.Duration
	// ShutdownTime passes between the end of sshd and the kubelet, and power-off.
	ShutdownTime time.Duration
	// PodStopTime is how long a pod takes to end, within its grace period.
	PodStopTime time.Duration
	// Unjoined is a host that has no kubelet until bootstrap data has run on it, which takes JoinTime.
	Unjoined bool
	JoinTime time.Duration
	// KubeletVersion is v1.34.3 by default.
	KubeletVersion string
	// Labels, Taints and ProviderID apply only if the kubelet itself creates the Node.
	Labels     map[string]string
	Taints     []corev1.Taint
	ProviderID string
	// Allocatable is also the capacity. Unless given, cpu is 4, memory 8Gi and pods 110.
	Allocatable corev1.ResourceList
	// Password is root's.
	Password string
	// SecureOn is the password that magic packets must carry.
	SecureOn []byte
}

// Faults are the ways in which a host can misbehave. Those that sim.Faults has too are described there.
type Faults struct {
	IgnoreWake, LoseMagicPackets, WakeDisarmsOnBoot, NoWakeOnLAN, OtherCard bool

	CableCut, Firewalled bool
	ClockSkew            time.Duration

	IgnoreShutdown, RefuseShutdown, HangOnShutdown, CannotSuspend bool
	SudoNeedsPassword, NoEthtool                                  bool
	Inhibited, LoggedIn                                           bool
	// DropOnShutdown leaves the end of the agent's pod unreported.
	DropOnShutdown bool
	// LoseShutdownRequest loses the SSH command, and LoseShutdownAnswer its answer. The manager cannot tell which.
	LoseShutdownRequest, LoseShutdownAnswer bool

	NoKubelet, NodeNotReady, NoPodStatus bool

	FailJoin, FailReset, ForeignMembership bool
}

// Stats counts what has happened to a host, as sim.Stats does.
type Stats struct {
	Boots, Shutdowns, Suspends, Resumes int
	MagicPackets                        int
	Logins, FailedLogins                int
	Joins, Resets                       int
	// Commands counts those run over SSH, and Arms the attempts to arm the card.
	Commands, Arms int
	// PowerCuts counts those by a device while the host had power.
	PowerCuts int
}
