package methods

import (
	"net/url"
	"strings"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/hetzner"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/http"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/ipmi"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/redfish"
)

// Fast polling crashes IPMI controllers, and small devices serve one request at a time.
const (
	ipmiSpacing   = time.Second
	deviceSpacing = 200 * time.Millisecond
)

// bmcTimeout has room for a dozen slow requests. A BMC that hangs does not use
// it up: both protocols limit each request, and end the call at one that fails so.
const bmcTimeout = 5 * time.Minute

// wholeDevice returns a method in every role of a device, or one that says why it is broken.
func wholeDevice(line *power.Line, d Device, err error) *method {
	fault := faultOf(err)
	if fault != nil {
		d = broken{fault}
	}
	return &method{line: line, fault: fault, waker: d, sleeper: d, cutter: d, observer: d, meter: d}
}

func (s *Set) deviceLine(name infrav1.PowerMethod, timeout, spacing time.Duration, lockout *power.Lockout) *power.Line {
	return power.NewLine(name, power.LineOptions{Timeout: timeout, Spacing: spacing, Lockout: lockout, Tally: s.around.Tally})
}

func (s *Set) redfish() *method {
	const name = infrav1.MethodRedfish
	spec := s.host.Spec.Power.Redfish
	if spec == nil {
		return nil
	}
	endpoint, _, _ := redfish.Identity(*spec) // New reports a bad address.
	line := s.deviceLine(name, bmcTimeout, deviceSpacing, s.lockout(name, endpoint, spec.CredentialsRef, s.bmcLogins()))
	login, err := s.login(spec.CredentialsRef, name)
	if err != nil {
		return wholeDevice(line, nil, err)
	}
	bmc, err := s.around.Drivers.Redfish(redfish.Config{Spec: *spec, Login: login, ShutdownTimeout: s.host.Spec.Timeouts.Shutdown()})
	return wholeDevice(line, bmc, err)
}

func (s *Set) ipmi() *method {
	const name = infrav1.MethodIPMI
	spec := s.host.Spec.Power.IPMI
	if spec == nil {
		return nil
	}
	endpoint, _ := ipmi.Identity(*spec) // New reports a bad address.
	line := s.deviceLine(name, bmcTimeout, ipmiSpacing, s.lockout(name, endpoint, spec.CredentialsRef, s.bmcLogins()))
	login, err := s.login(spec.CredentialsRef, name)
	if err != nil {
		return wholeDevice(line, nil, err)
	}
	bmc, err := s.around.Drivers.IPMI(ipmi.Config{Spec: *spec, Login: login})
	return wholeDevice(line, bmc, err)
}

// bmcLogins is the policy of each protocol of a BMC. Neither is locked out for the
// other's refusals, since an account may be good for only one. But the BMC counts
// the failures of both together, so each gets fewer.
func (s *Set) bmcLogins() power.LoginPolicy {
	spec := s.host.Spec.Power
	if spec.Redfish == nil || spec.IPMI == nil {
		return deviceLogins
	}
	return power.LoginPolicy{Pauses: []time.Duration{75 * time.Second}}
}

func (s *Set) hetznerRobot() *method {
	const name = infrav1.MethodHetznerRobot
	spec := s.host.Spec.Power.HetznerRobot
	if spec == nil {
		return nil
	}
	m := &method{line: s.deviceLine(name, deviceTimeout, deviceSpacing, s.lockout(name, spec.Address, spec.CredentialsRef, robotLogins))}
	var robot *hetzner.Method
	login, err := s.login(spec.CredentialsRef, name)
	if err == nil {
		robot, err = hetzner.New(hetzner.Config{Spec: *spec, Login: login, Accounts: s.around.Robot})
	}
	m.waker, m.observer = robot, robot
	if m.fault = faultOf(err); m.fault != nil {
		m.waker, m.observer = broken{m.fault}, broken{m.fault}
	}
	return m
}

func (s *Set) http() *method {
	const name = infrav1.MethodHTTP
	spec := s.host.Spec.Power.HTTP
	if spec == nil {
		return nil
	}
	var endpoint string
	if address, err := url.Parse(spec.PowerOn.URL); err == nil {
		endpoint = strings.ToLower(address.Host)
	}
	line := s.deviceLine(name, deviceTimeout, deviceSpacing, s.lockout(name, endpoint, spec.CredentialsRef, deviceLogins))
	requests, err := s.declaredRequests(spec)
	m := wholeDevice(line, requests, err)

	if spec.Device == infrav1.DevicePlug {
		if m.plug, m.waker = requests, nil; m.fault != nil {
			m.plug = broken{m.fault}
		}
	}
	if spec.Shutdown == nil {
		m.sleeper = nil
	}
	if spec.PowerOff == nil {
		m.cutter = nil
	}
	if spec.State == nil && (spec.Watts == nil || spec.Watts.OffBelow == nil) {
		m.observer = nil
	}
	if spec.Watts == nil {
		m.meter = nil
	}
	if err == nil && requests.HasCheck() {
		m.checker = requests
	}
	return m
}

func (s *Set) declaredRequests(spec *infrav1.HTTP) (HTTPDevice, error) {
	host := s.host.Spec
	config := http.Config{
		Spec: *spec, SecretName: spec.CredentialsRef.Name, SleepState: host.SleepState,
		SleepsFromWithin: host.Power.SSH != nil || host.Power.NodePod != nil || spec.Shutdown == nil || host.SleepState.KeepsSystem(),
	}
	if host.Power.ForceOff == infrav1.ForceOffAfterTimeout {
		config.ForceAfter = host.Timeouts.Shutdown()
	}
	if config.SecretName != "" {
		var err error
		if config.Secret, err = s.secret(spec.CredentialsRef, "http.credentialsRef", loginKeys+`, or "token"`); err != nil {
			return nil, err
		}
	}
	return s.around.Drivers.HTTP(config)
}
