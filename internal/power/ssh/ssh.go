// Package ssh puts a host to sleep, and runs scripts on it, over SSH.
package ssh

import (
	"context"
	"errors"
	"net"
	"regexp"
	"strings"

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
	// OnHostKey, if set, is given the accepted host key at each login, on the caller's goroutine.
	OnHostKey func(key string)
}

// Method reaches one host. Every error it returns is a *power.Fault.
type Method struct {
	config Config
}

var (
	_ power.Sleeper = (*Method)(nil)
	_ power.Checker = (*Method)(nil)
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

// Sleep checks the boot ID, reads the kubelet's certificate, arms Wake-on-LAN and asks the host to sleep.
func (m *Method) Sleep(ctx context.Context, request power.SleepRequest) (power.Report, error) {
	verb, known := hostcmd.Verb(request.State)
	if !known {
		return power.Report{}, power.Faultf(infrav1.NotSupportedReason, "There is no sleep state %q. Correct spec.sleepState.", request.State)
	}
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	c, err := connect(ctx, m.config)
	if err != nil {
		return power.Report{}, err
	}
	defer c.close()
	c.discardOnClose()
	if request.State.KeepsSystem() {
		go c.watchForSilence(ctx, hangUp)
	}

	read := c.run(ctx, readBootID)
	match := bootIDLine.FindStringSubmatch(read.stdout)
	if match != nil && request.BootID != "" && !strings.EqualFold(match[1], request.BootID) {
		return power.Report{}, power.Faultf(infrav1.WrongHostReason,
			"%s has boot ID %s but the drained Node has %s, so it was not shut down. "+
				"Unless the host has just rebooted, check that spec.address and spec.nodeName name the same machine.",
			m.config.target(), match[1], request.BootID)
	}

	report := c.report()
	// Without a boot ID this may be a forced command, which each request would run again.
	if match != nil {
		report.CertificateExpiry = c.certificateExpiry(ctx)
	}
	if m.config.ArmMAC != nil {
		report.Warning = c.arm(ctx)
	}
	if request.State.KeepsSystem() {
		err = c.suspend(ctx, verb)
	} else {
		err = c.powerOff(ctx)
	}
	if err != nil {
		// A forced command runs in place of the first one, and may be a shutdown.
		maybeForced := match == nil && (read.succeeded() || read.progress == cutOff || errors.Is(read.err, errFellSilent))
		if fault, ok := errors.AsType[*power.Fault](err); ok && maybeForced {
			fault.MaybeDelivered = true
		}
		return power.Report{}, err
	}
	return report, nil
}
