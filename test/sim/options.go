package sim

import (
	"time"

	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/client-go/kubernetes"
)

const rootUser = "root"

// NewMAC is the address of the card of a host with the fault OtherCard.
const NewMAC = "00:00:5e:00:53:77"

// Options describes a host.
type Options struct {
	// Name is the name of the host's Node.
	Name string
	// Client is what the kubelet talks to. Without one the host has no kubelet.
	// A client that many hosts share needs its rate limit lifted.
	Client kubernetes.Interface
	// BootTime passes between power-on and the start of sshd and the kubelet.
	BootTime time.Duration
	// ShutdownTime passes between the end of sshd and the kubelet, and power-off.
	ShutdownTime time.Duration
	// LeaseDuration is in whole seconds, 40 by default. The Lease is renewed
	// every quarter of it.
	LeaseDuration time.Duration

	// Unjoined is a host that has no kubelet until bootstrap data has succeeded on it.
	Unjoined bool
	// JoinTime is how long bootstrap data runs.
	JoinTime time.Duration
	// KubeletVersion is v1.34.3 by default.
	KubeletVersion string

	// Labels apply only if the kubelet itself creates the Node.
	Labels map[string]string
	// Taints apply only if the kubelet itself creates the Node.
	Taints []corev1.Taint
	// ProviderID applies only if the kubelet itself creates the Node.
	ProviderID string
	// Allocatable is also the capacity. Unless given, cpu is 4, memory 8Gi and pods 110.
	Allocatable corev1.ResourceList

	// SSHPort is a free one by default. Hosts can share one, since each has its own address.
	SSHPort int
	// User is who can log in, root by default. Any other user needs sudo -n.
	User string
	// Password is the user's password. If empty, no password is accepted.
	Password string
	// AuthorizedKey is the user's public key.
	AuthorizedKey ssh.PublicKey
	// KeyboardInteractiveOnly turns the plain password method off, as many PAM set-ups do.
	KeyboardInteractiveOnly bool
	// ForcedCommand is run in place of whatever a session asks for.
	ForcedCommand string
	// RSAHostKey adds an RSA host key, which is slow to make, to the Ed25519 and ECDSA ones.
	RSAHostKey bool

	// SecureOn is the password that magic packets must carry.
	SecureOn []byte

	// OnCommand is called synchronously before each SSH command is interpreted, apart from scripts.
	OnCommand func(command string)
	// OnShutdown is called synchronously when a soft-off, or a command to shut
	// down, suspend or hibernate, is accepted, before anything stops.
	OnShutdown func()
	// OnMagicPacket is called for each valid packet that is not lost, before it has any effect.
	OnMagicPacket func()
	// OnChange is called whenever the state may have changed, or whether a kubelet runs that
	// has a way to the API server. It must not use the host.
	OnChange func(state State, kubeletReports bool)
	// OnJoin is called when bootstrap data begins to run. It must not use the host.
	OnJoin func()
	// OnReset is called when a reset command begins, before the kubelet stops. The reset waits for it.
	OnReset func()
	// RunPod plays the containers of a pod whose restartPolicy is Never. It is
	// called once a boot for each, on a goroutine of its own, after the pod has
	// started. A pod that it has not handled keeps running. See RunAgent.
	RunPod func(host *Host, pod *corev1.Pod) (handled bool, exitCode int32, message string)
}

func (o Options) withDefaults() Options {
	if o.User == "" {
		o.User = rootUser
	}
	if o.KubeletVersion == "" {
		o.KubeletVersion = "v1.34.3"
	}
	if o.LeaseDuration == 0 {
		o.LeaseDuration = 40 * time.Second
	}
	allocatable := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("4"),
		corev1.ResourceMemory: resource.MustParse("8Gi"),
		corev1.ResourcePods:   resource.MustParse("110"),
	}
	for name, quantity := range o.Allocatable {
		allocatable[name] = quantity.DeepCopy()
	}
	o.Allocatable = allocatable
	return o
}

// Faults are the ways in which a host can misbehave.
type Faults struct {
	// IgnoreWake is a dead host: neither magic packets nor PowerOn start it.
	IgnoreWake bool
	// LoseMagicPackets is a network that drops them all.
	LoseMagicPackets bool
	// CableCut leaves the host and its pods running. Its kubelet reaches no API server, its
	// address is silent, and no magic packet arrives. A BMC or a plug has a cable of its own.
	CableCut bool
	// Firewalled makes the address silent to new connections, and hinders nothing else.
	Firewalled bool
	// ClockSkew is added to the times that the kubelet writes in its Lease and its Node.
	ClockSkew time.Duration
	// IgnoreShutdown lets the shutdown command or soft-off succeed while nothing
	// happens. With NoKubelet it is a host that only a power cut ends.
	IgnoreShutdown bool
	// Inhibited is a backup's blocking lock. logind then ignores the button, but root's command goes through.
	Inhibited bool
	// LoggedIn is a person at a shell, which stops neither.
	LoggedIn bool
	// SleepMasked is a host whose targets for suspension and hibernation are masked.
	SleepMasked bool
	// OtherCard is a host whose card has been replaced by one with the address NewMAC.
	OtherCard bool
	// RefuseShutdown lets the shutdown command fail.
	RefuseShutdown bool
	// HangOnShutdown stops the kubelet, keeps sshd running and never powers off.
	// Once it is cleared, another shutdown command finishes the job.
	HangOnShutdown bool
	// DropOnShutdown ends the SSH connection without an exit status, or leaves it
	// hanging if the host suspends. The end of the agent's pod goes unreported.
	DropOnShutdown bool
	// CannotSuspend is a host whose systemd refuses to suspend and to hibernate.
	CannotSuspend bool
	// NoPodStatus makes the kubelet run pods without reporting on them.
	NoPodStatus bool
	// NoKubelet takes effect at once, also on a running host. Clearing it starts
	// the kubelet, which registers again as a restarted one does.
	NoKubelet bool
	// NodeNotReady makes the kubelet report Ready=False.
	NodeNotReady bool
	// SudoNeedsPassword makes sudo -n fail.
	SudoNeedsPassword bool
	// NoSudo is a host without sudo.
	NoSudo bool
	// NoEthtool is a host without ethtool.
	NoEthtool bool
	// SudoForbidsEthtool makes sudo refuse ethtool, and repeat the command line as it does so.
	SudoForbidsEthtool bool
	// NoSystemctl is a host without systemd.
	NoSystemctl bool
	// NoBootID is a host whose boot ID cannot be read over SSH.
	NoBootID bool
	// WakeDisarmsOnBoot ignores magic packets unless Wake-on-LAN was armed
	// since the last boot or resume.
	WakeDisarmsOnBoot bool
	// NoWakeOnLAN is a card that says that it cannot wake its host, and does not.
	NoWakeOnLAN bool
	// FailJoin lets the first entry of runcmd fail, at the end of JoinTime.
	FailJoin bool
	// FailReset lets the reset command fail, and change nothing.
	FailReset bool
	// ForeignMembership is a host with credentials that no PowerHost gave it. It refuses joins and resets.
	ForeignMembership bool
}
