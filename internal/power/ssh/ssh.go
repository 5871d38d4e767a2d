// Package ssh puts a host to sleep, and runs scripts on it, over SSH.
package ssh

import (
	"context"
	"errors"
	"net"
	"regexp"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/hostcmd"
)

const (
	defaultPort = 22
	readBootID  = "cat /proc/sys/kernel/random/boot_id"
)

// A login script may print lines of its own around the boot ID.
var bootIDLine = regexp.MustCompile(`(?im)^([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\r?$`)

// Config says how to reach a host, and how to know it.
type Config struct {
	// Address is the host's IP address or DNS name.
	Address string
	// Port is the TCP port, 22 if zero.
	Port int
	// Credentials come from ParseCredentials.
	Credentials Credentials
	// PinnedHostKey is one or more authorized_keys or known_hosts lines. It wins
	// over LearnedHostKey.
	PinnedHostKey string
	// LearnedHostKey is the key of an earlier Report. If both are empty, any key
	// is accepted and reported.
	LearnedHostKey string
	// ArmMAC is the card to arm for Wake-on-LAN before a shutdown, or nil.
	ArmMAC net.HardwareAddr
	// SecureOn is the optional password to arm the card with.
	SecureOn []byte
	// MayUseAnySudo lets Sleep read the kubelet's certificate through sudo. A
	// sudoers that allows only the shutdown would log that as an incident.
	MayUseAnySudo bool
	// Lockout, if set, keeps wrong credentials from getting the manager banned.
	Lockout *power.Lockout
	// Kept, if set, lets one login serve several scripts.
	Kept *KeptLogin
	// OnHostKey, if set, is given the accepted host key at each login, on the caller's goroutine.
	OnHostKey func(key string)
}

// Method reaches one host. Every error it returns is a *power.Fault.
type Method struct {
	config Config
}

var (
	_ power.Sleeper     = (*Method)(nil)
	_ power.Preflighter = (*Method)(nil)
	_ power.Checker     = (*Method)(nil)
)

// New returns a Method. It does no I/O.
func New(config Config) *Method {
	if config.Port == 0 {
		config.Port = defaultPort
	}
	return &Method{config: config}
}

// Check logs in and out. It opens no session, since a key with a forced command
// would switch off a busy host.
func (m *Method) Check(ctx context.Context) (power.Report, error) {
	c, err := connect(ctx, m.config)
	if err != nil {
		return power.Report{}, err
	}
	defer c.close()
	return c.report(), nil
}

// Preflight checks the boot ID and the card, and asks logind. Call it only where a forced command may run.
func (m *Method) Preflight(ctx context.Context, request power.SleepRequest) error {
	c, err := m.connectAlone(ctx)
	if err != nil {
		return err
	}
	defer c.close()
	_, err = c.prepare(ctx, request, false)
	return err
}

// Sleep does the same, reads the kubelet's certificate, arms Wake-on-LAN and asks the host to sleep.
func (m *Method) Sleep(ctx context.Context, request power.SleepRequest) (power.Report, error) {
	verb, known := hostcmd.Verb(request.State)
	if !known {
		return power.Report{}, power.Faultf(infrav1.NotSupportedReason, "There is no sleep state %q. Correct spec.sleepState.", request.State)
	}
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	c, err := m.connectAlone(ctx)
	if err != nil {
		return power.Report{}, err
	}
	defer c.close()
	c.discardOnClose()
	if request.State.KeepsSystem() {
		go c.watchForSilence(ctx, hangUp)
	}

	report, err := c.prepare(ctx, request, true)
	switch {
	case err != nil:
	case request.State.KeepsSystem():
		err = c.suspend(ctx, verb)
	default:
		err = c.powerOff(ctx)
	}
	if fault, ok := errors.AsType[*power.Fault](err); ok {
		fault.MaybeDelivered = fault.MaybeDelivered || (c.maybeForced && !fault.Veto)
		fault.Heard = fault.MaybeDelivered
		return power.Report{}, fault
	}
	return report, nil
}

// connectAlone ends the login that was kept for scripts, which logind would take for a person's.
func (m *Method) connectAlone(ctx context.Context) (*connection, error) {
	m.config.Kept.end()
	return connect(ctx, m.config)
}
