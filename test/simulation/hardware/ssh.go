package hardware

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/ssh"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

const (
	loginLatency   = 60 * time.Millisecond
	commandLatency = 10 * time.Millisecond
	// noRouteTime is how long a connection takes to fail where nothing answers for the address.
	noRouteTime = 3 * time.Second
	// hangTime outlasts the limit of every call.
	hangTime = 10 * time.Minute
)

var errSilent = errors.New("no answer")

type sshDriver struct {
	drivers
	config ssh.Config
}

// session is a login to one boot of a host.
type session struct {
	host   *Host
	bootID string
	report power.Report
}

func (d sshDriver) call(verb string, write bool, latency time.Duration) kube.Call {
	return kube.Call{Verb: verb, Kind: string(infrav1.MethodSSH), Name: d.config.Address, Device: true, Write: write, Latency: latency}
}

func (d sshDriver) unreachable(cause error) *power.Fault {
	return power.Faultf(infrav1.HostUnreachableReason,
		"Cannot reach SSH at %s: %v. Check spec.address and spec.power.ssh.port, that sshd runs, and that no firewall is in the way.", d.config.Address, cause)
}

func (d sshDriver) connect(ctx context.Context) (s session, err error) {
	logIn := func() error {
		s, err = kube.Do(ctx, d.process, d.call("login", false, loginLatency), d.logIn)
		if errors.Is(err, errSilent) {
			_ = d.process.Pause(ctx, "ssh"+d.config.Address, noRouteTime)
		}
		if _, explained := errors.AsType[*power.Fault](err); err != nil && !explained {
			return d.unreachable(err)
		}
		return err
	}
	if d.config.Lockout == nil {
		err = logIn()
	} else {
		err = d.config.Lockout.Login(ctx, logIn)
	}
	if err == nil && d.config.OnHostKey != nil {
		d.config.OnHostKey(s.report.HostKey)
	}
	return s, err
}

func (d sshDriver) logIn() (session, error) {
	h := d.fleet.byAddress[d.config.Address]
	if !h.answers() {
		return session{}, errSilent
	}
	if known := cmp.Or(d.config.PinnedHostKey, d.config.LearnedHostKey); known != "" && !strings.Contains(known, h.hostKey) {
		return session{}, power.Faultf(infrav1.HostKeyMismatchReason,
			"%s offered the host key of a stranger. No credentials were sent. If the change is expected, set spec.power.ssh.hostKey to %q.", d.config.Address, h.hostKey)
	}
	// Credentials show nothing but their Secret's name, so they are compared with the right ones.
	secret := strings.TrimPrefix(d.config.Credentials.String(), ssh.Credentials{}.String())
	if right, err := ssh.ParseCredentials(secret, map[string][]byte{"username": []byte("root"), "password": []byte(h.options.Password)}); err != nil || right != d.config.Credentials {
		h.stats.FailedLogins++
		return session{}, power.Faultf(infrav1.AuthenticationFailedReason, "%s turned down the login of Secret %q.", d.config.Address, secret)
	}
	h.stats.Logins++
	return session{host: h, bootID: h.bootID, report: power.Report{Detail: d.config.Address + ":22", HostKey: h.hostKey}}, nil
}

// inSession runs a command, unless the connection has been lost since the login.
func inSession[T any](ctx context.Context, d sshDriver, s session, verb string, write bool, command func(*Host) (T, error)) (T, error) {
	if ctx.Err() != nil {
		return *new(T), d.unreachable(ctx.Err())
	}
	result, err := kube.Do(ctx, d.process, d.call(verb, write, commandLatency), func() (T, error) {
		if !s.host.systemRuns || s.host.bootID != s.bootID || s.host.faults.CableCut {
			return *new(T), errSilent
		}
		s.host.stats.Commands++
		return command(s.host)
	})
	if _, explained := errors.AsType[*power.Fault](err); err == nil || explained {
		return result, err
	}
	_ = d.process.Pause(ctx, "ssh"+d.config.Address, hangTime)
	fault := power.Faultf(infrav1.HostUnreachableReason, "No answer from %s to a command. If that lasts, check the network and the host's journal.", d.config.Address)
	fault.MaybeDelivered, fault.Heard = write, verb == "sleep"
	return result, fault
}

func (d sshDriver) Check(ctx context.Context) (power.Report, error) {
	s, err := d.connect(ctx)
	return s.report, err
}

func (d sshDriver) RunAsRoot(ctx context.Context, script []byte) (string, error) {
	s, err := d.connect(ctx)
	if err != nil {
		return "", err
	}
	text := string(script)
	return inSession(ctx, d, s, "script", true, func(h *Host) (string, error) { return h.imitate(text) })
}

func (d sshDriver) Preflight(ctx context.Context, request power.SleepRequest) error {
	_, err := d.prepare(ctx, request, false)
	return err
}

// prepare does all that comes before the command to sleep. Unless inEarnest, it only reads.
func (d sshDriver) prepare(ctx context.Context, request power.SleepRequest, inEarnest bool) (session, error) {
	s, err := d.connect(ctx)
	if err != nil {
		return s, err
	}
	o := order{SleepRequest: request, armMAC: d.config.ArmMAC.String()}
	return inSession(ctx, d, s, "preflight", false, func(h *Host) (session, error) {
		if fault := h.objection(o); fault != nil {
			return session{}, fault
		}
		prepared := s
		if inEarnest {
			prepared.report.CertificateExpiry, prepared.report.Warning = h.certificateExpiry(), h.arm(o)
		}
		return prepared, nil
	})
}

func (d sshDriver) Sleep(ctx context.Context, request power.SleepRequest) (power.Report, error) {
	s, err := d.prepare(ctx, request, true)
	if err != nil {
		return power.Report{}, err
	}
	state := order{SleepRequest: request}.state()
	return inSession(ctx, d, s, "sleep", true, func(h *Host) (power.Report, error) {
		if h.faults.LoseShutdownRequest {
			return power.Report{}, errSilent
		}
		if fault := h.command(state, infrav1.MethodSSH); fault != nil {
			return power.Report{}, fault
		}
		if h.beginSleep(state); h.faults.LoseShutdownAnswer {
			return power.Report{}, errSilent
		}
		return s.report, nil
	})
}
