package methods

import (
	"context"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/job"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/nodepod"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/relay"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/ssh"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/wakeonlan"
)

func (s *Set) hostLine(name infrav1.PowerMethod, timeout time.Duration) *power.Line {
	return power.NewLine(name, power.LineOptions{Timeout: timeout, Tally: s.around.Tally})
}

// wakeOnLAN must be read before the methods that arm the card.
func (s *Set) wakeOnLAN() *method {
	spec := s.host.Spec.Power.WakeOnLAN
	if spec == nil {
		return nil
	}
	m := &method{line: s.hostLine(infrav1.MethodWakeOnLAN, podTimeout), fault: faultOf(s.readCard(spec))}
	packet := &magicPacket{set: s}
	switch m.waker = packet; {
	case m.fault != nil:
		m.waker = broken{m.fault}
	case spec.Relay != nil:
		if _, err := packet.relay(); err != nil {
			m.fault = power.AsFault(err)
		}
		m.checker = packet
	}
	return m
}

func (s *Set) readCard(spec *infrav1.WakeOnLAN) error {
	mac, err := spec.MAC()
	if err != nil {
		return power.Faultf(infrav1.WakeFailedReason, "spec.power.wakeOnLAN.macAddress: %v.", err)
	}
	if name := spec.SecureOnRef.Name; name != "" {
		data, err := s.secret(spec.SecureOnRef, "wakeOnLAN.secureOnRef", `the key "password"`)
		if err != nil {
			return err
		}
		password, found := data[corev1.BasicAuthPasswordKey]
		if !found {
			return power.Faultf(infrav1.SecretInvalidReason, `Secret %s has no key "password". Add it, with the card's SecureOn password.`, name)
		}
		if s.secureOn, err = wakeonlan.ParseSecureOn(password); err != nil {
			return power.Faultf(infrav1.SecretInvalidReason, `The key "password" of Secret %s is unusable: %v`, name, err)
		}
	}
	s.mac = mac
	return nil
}

// magicPacket wakes with the addresses that are known at the time.
type magicPacket struct {
	set *Set

	mu sync.Mutex
	// relayed is kept while the addresses stay, since it remembers which Nodes have failed it.
	relayed   *relay.Method
	addresses []string
}

func (p *magicPacket) config() wakeonlan.Config {
	s, spec := p.set, p.set.host.Spec.Power.WakeOnLAN
	return wakeonlan.Config{
		MAC: s.mac, Addresses: append([]string{s.host.Spec.Address}, s.learned.Load().NodeAddresses...),
		BroadcastAddress: spec.BroadcastAddress, Port: spec.UDPPort(), Interface: spec.Interface, SecureOn: s.secureOn,
	}
}

func (p *magicPacket) relay() (*relay.Method, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s, packet := p.set, p.config(); !slices.Equal(packet.Addresses, p.addresses) {
		relayed, err := relay.New(relay.Config{
			Workload: s.around.Workload, Host: client.ObjectKeyFromObject(s.host), NodeName: s.host.NodeName(),
			NodeSelector: s.host.Spec.Power.WakeOnLAN.Relay.NodeSelector, Packet: packet,
		})
		if err != nil {
			return nil, err
		}
		p.relayed, p.addresses = relayed, packet.Addresses
	}
	return p.relayed, nil
}

func (p *magicPacket) Wake(ctx context.Context) (power.Report, error) {
	if p.set.host.Spec.Power.WakeOnLAN.Relay == nil {
		return p.set.around.Drivers.WakeOnLAN(p.config()).Wake(ctx)
	}
	relayed, err := p.relay()
	if err != nil {
		return power.Report{}, err
	}
	return relayed.Wake(ctx)
}

func (p *magicPacket) Check(ctx context.Context) (power.Report, error) {
	relayed, err := p.relay()
	if err != nil {
		return power.Report{}, err
	}
	return relayed.Check(ctx)
}

func (s *Set) ssh() *method {
	spec := s.host.Spec.Power.SSH
	if spec == nil {
		return nil
	}
	m := &method{line: s.hostLine(infrav1.MethodSSH, sshTimeout)}
	var credentials ssh.Credentials
	data, err := s.secret(spec.CredentialsRef, "ssh.credentialsRef", `the keys "username", and "ssh-privatekey" or "password"`)
	if err == nil {
		credentials, err = ssh.ParseCredentials(spec.CredentialsRef.Name, data)
	}
	if m.fault = faultOf(err); m.fault != nil {
		m.sleeper, m.asker, s.shell = broken{m.fault}, broken{m.fault}, broken{m.fault}
		return m
	}
	endpoint := net.JoinHostPort(s.host.Spec.Address, strconv.Itoa(spec.TCPPort()))
	login := &shell{set: s, credentials: credentials, lockout: s.lockout(infrav1.MethodSSH, endpoint, spec.CredentialsRef, deviceLogins)}
	m.sleeper, m.asker, m.checker, s.shell = login, login, login, login
	return m
}

// shell logs in with the host key that is known at the time.
type shell struct {
	set         *Set
	credentials ssh.Credentials
	lockout     *power.Lockout
	kept        ssh.KeptLogin
}

func (l *shell) method() Login {
	s, spec := l.set, l.set.host.Spec.Power.SSH
	return s.around.Drivers.SSH(ssh.Config{
		Address: s.host.Spec.Address, Port: spec.TCPPort(), Credentials: l.credentials,
		PinnedHostKey: spec.HostKey, LearnedHostKey: s.learned.Load().HostKey,
		ArmMAC: s.mac, SecureOn: s.secureOn, Lockout: l.lockout, Kept: &l.kept,
		OnHostKey: s.around.OnHostKey, MayUseAnySudo: s.host.Spec.Join != nil,
	})
}

func (l *shell) RunAsRoot(ctx context.Context, script []byte) (string, error) {
	return l.method().RunAsRoot(ctx, script)
}

func (l *shell) Check(ctx context.Context) (power.Report, error) { return l.method().Check(ctx) }

func (l *shell) Sleep(ctx context.Context, request power.SleepRequest) (power.Report, error) {
	return l.method().Sleep(ctx, request)
}

func (l *shell) Preflight(ctx context.Context, request power.SleepRequest) error {
	return l.method().Preflight(ctx, request)
}

func (s *Set) nodePod() *method {
	if s.host.Spec.Power.NodePod == nil {
		return nil
	}
	m := &method{line: s.hostLine(infrav1.MethodNodePod, podTimeout)}
	pod, err := nodepod.New(nodepod.Config{
		Workload: s.around.Workload, Host: client.ObjectKeyFromObject(s.host), NodeName: s.host.NodeName(),
		ArmMAC: s.mac, SecureOn: s.secureOn,
	})
	if m.fault = faultOf(err); m.fault != nil {
		m.sleeper, m.asker = broken{m.fault}, broken{m.fault}
		return m
	}
	m.sleeper, m.asker, m.revoker, m.checker = pod, pod, pod, pod
	return m
}

func (s *Set) job() *method {
	spec := s.host.Spec.Power.Job
	if spec == nil {
		return nil
	}
	// The job keeps its own time, and then removes its pod.
	m := &method{line: s.hostLine(infrav1.MethodJob, spec.Timeout()+deviceTimeout)}
	pod, err := job.New(job.Config{Client: s.around.Management, Host: s.host})
	if m.fault = faultOf(err); m.fault != nil {
		m.waker, m.sleeper = broken{m.fault}, broken{m.fault}
	} else {
		m.waker, m.sleeper, m.revoker, m.checker = pod, pod, pod, pod
	}
	if !spec.Does(infrav1.JobWake) {
		m.waker = nil
	}
	if !spec.Does(infrav1.JobSleep) {
		m.sleeper, m.revoker = nil, nil
	}
	return m
}
