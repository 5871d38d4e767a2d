// Package methods turns a PowerHost's spec and Secrets into its power methods.
package methods

import (
	"cmp"
	"context"
	"net"

	corev1 "k8s.io/api/core/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/probe"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/ssh"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/wakeonlan"
)

// Secrets are those of a host's Secrets that exist, by name.
type Secrets map[string]*corev1.Secret

// Set is the power methods of one host.
type Set struct {
	spec        infrav1.PowerHostSpec
	mac         net.HardwareAddr
	secureOn    []byte
	credentials ssh.Credentials
	// wakeFault and sleepFault are why a method cannot work as it is declared.
	wakeFault, sleepFault *power.Fault
}

// New reads the methods of a spec that the CRD has admitted.
func New(spec infrav1.PowerHostSpec, secrets Secrets) *Set {
	s := &Set{spec: spec}
	s.wakeFault = s.readWakeOnLAN(secrets)
	s.sleepFault = s.readSSH(secrets)
	return s
}

func (s *Set) readWakeOnLAN(secrets Secrets) *power.Fault {
	spec := s.spec.Power.WakeOnLAN
	var err error
	if s.mac, err = spec.MAC(); err != nil {
		return power.Faultf(infrav1.WakeFailedReason, "spec.power.wakeOnLAN.macAddress: %v.", err)
	}
	name := spec.SecureOnRef.Name
	if name == "" {
		return nil
	}
	secret := secrets[name]
	if secret == nil {
		return notFound(name, "spec.power.wakeOnLAN.secureOnRef", `the key "password"`)
	}
	password, found := secret.Data[corev1.BasicAuthPasswordKey]
	if !found {
		return power.Faultf(infrav1.SecretInvalidReason, `Secret %s has no key "password". Add it, with the card's SecureOn password.`, name)
	}
	if s.secureOn, err = wakeonlan.ParseSecureOn(password); err != nil {
		return power.Faultf(infrav1.SecretInvalidReason, `The key "password" of Secret %s is unusable: %v`, name, err)
	}
	return nil
}

func (s *Set) readSSH(secrets Secrets) *power.Fault {
	name := s.spec.Power.SSH.CredentialsRef.Name
	secret := secrets[name]
	if secret == nil {
		return notFound(name, "spec.power.ssh.credentialsRef", `the keys "username", and "ssh-privatekey" or "password"`)
	}
	var err error
	if s.credentials, err = ssh.ParseCredentials(name, secret.Data); err != nil {
		return power.AsFault(err)
	}
	return nil
}

func notFound(name, field, keys string) *power.Fault {
	return power.Faultf(infrav1.SecretNotFoundReason, "Secret %s, which %s names, does not exist in this namespace. Create it with %s.", name, field, keys)
}

// Fault returns why a method cannot work as it is declared, or nil.
func (s *Set) Fault() *power.Fault { return cmp.Or(s.wakeFault, s.sleepFault) }

// With returns the methods, given what the host's record has learned.
func (s *Set) With(record infrav1.PowerHostRecordSpec) power.Methods {
	wake, login := s.spec.Power.WakeOnLAN, s.spec.Power.SSH

	// A name from DHCP may not resolve while the host is off.
	addresses := []string{s.spec.Address}
	if record.Node != nil {
		for _, address := range record.Node.Addresses {
			if address.Type == corev1.NodeInternalIP {
				addresses = append(addresses, address.Address)
			}
		}
	}
	shell := ssh.Config{
		Address: s.spec.Address, Port: login.TCPPort(), Credentials: s.credentials,
		PinnedHostKey: login.HostKey, LearnedHostKey: record.SSHHostKey,
		ArmMAC: s.mac, SecureOn: s.secureOn,
	}
	methods := power.Methods{
		Waker: wakeonlan.New(wakeonlan.Config{
			MAC: s.mac, Addresses: addresses, BroadcastAddress: wake.BroadcastAddress,
			Port: wake.UDPPort(), Interface: wake.Interface, SecureOn: s.secureOn,
		}),
		Sleeper: ssh.New(shell),
		Checker: ssh.New(shell),
		Prober:  probe.New(s.spec.Address, login.TCPPort()),
	}
	if s.wakeFault != nil {
		methods.Waker = broken{s.wakeFault}
	}
	// A host that could not be woken again is not put to sleep.
	if fault := s.Fault(); fault != nil {
		methods.Sleeper, methods.Checker = broken{fault}, broken{fault}
	}
	return methods
}

// broken stands in for a method that cannot work, and says why.
type broken struct{ fault *power.Fault }

func (b broken) Wake(context.Context) (power.Report, error)  { return power.Report{}, b.fault }
func (b broken) Check(context.Context) (power.Report, error) { return power.Report{}, b.fault }
func (b broken) Sleep(context.Context, power.SleepRequest) (power.Report, error) {
	return power.Report{}, b.fault
}
