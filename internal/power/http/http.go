// Package http is the http method: it switches a plug, hypervisor or cloud
// by the requests that the user declares.
package http

import (
	"net/http"
	"sync/atomic"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/web"
)

const field = "spec.power.http"

// Config is one host's http method.
type Config struct {
	Spec infrav1.HTTP
	// SecretName and Secret are the name and data of Spec.CredentialsRef, if that is set.
	SecretName string
	Secret     map[string][]byte
	// ForceAfter is how long after a shutdown forceOff allows a cut. Zero is never.
	ForceAfter time.Duration
	// SleepState is the host's. SleepsFromWithin is set if its own system is asked first to enter it.
	SleepState       infrav1.SleepState
	SleepsFromWithin bool
}

// Method switches one host. A call whose request is not declared is NotSupported.
// Every error is a *power.Fault.
type Method struct {
	plug        bool
	client      *http.Client
	credentials *credentials
	// All but powerOn may be nil.
	powerOn, shutdown, powerOff *request
	state                       *stateReading
	watts                       *reading
	meter                       *meter
	// guest is nil unless the device is Proxmox VE.
	guest *guest
	// accepted is set once the device has taken the credentials.
	accepted atomic.Bool
	// lag is how long a plug's state may trail its relay. The pauses between readings are parts of it.
	lag time.Duration
}

var (
	_ power.Waker    = (*Method)(nil)
	_ power.Sleeper  = (*Method)(nil)
	_ power.Cutter   = (*Method)(nil)
	_ power.Observer = (*Method)(nil)
	_ power.Meter    = (*Method)(nil)
	_ power.Checker  = (*Method)(nil)
)

// New returns a Method. It does no I/O. Its error is a *power.Fault.
func New(config Config) (*Method, error) {
	spec := config.Spec
	m := &Method{plug: spec.Device == infrav1.DevicePlug, lag: 4 * time.Second}
	if !m.plug && spec.Device != infrav1.DeviceMachine {
		return nil, invalidf("device", "is neither Plug nor Machine. Correct it.")
	}
	var err error
	if m.credentials, err = newCredentials(config); err != nil {
		return nil, err
	}
	if err := m.declare(spec); err != nil {
		return nil, err
	}
	if spec.Authentication == infrav1.AuthenticationPlaceholders && len(m.credentials.used) == 0 {
		return nil, invalidf("authentication", "is Placeholders, and no request has one. Put $(username), $(password) or $(token) in a query or a header.")
	}
	// HA takes a suspended guest for a running one, and leaves it alone.
	if config.SleepState != infrav1.SleepSuspend {
		m.guest = newGuest(config, m.powerOn, m.shutdown)
	}
	if m.client, err = web.NewClient(spec.TLS, field); err != nil {
		return nil, err
	}
	if spec.Authentication == infrav1.AuthenticationDigest {
		m.client.Transport = newDigestTransport(m.client.Transport, m.credentials.login)
	}
	return m, nil
}

func (m *Method) declare(spec infrav1.HTTP) (err error) {
	if m.powerOn, err = newRequest("powerOn", &spec.PowerOn, m.credentials); err != nil {
		return err
	}
	if spec.Shutdown != nil {
		if m.shutdown, err = newRequest("shutdown", spec.Shutdown, m.credentials); err != nil {
			return err
		}
	}
	if spec.PowerOff != nil {
		if m.powerOff, err = newRequest("powerOff", spec.PowerOff, m.credentials); err != nil {
			return err
		}
	}
	if spec.State != nil {
		if m.state, err = newStateReading(spec.State, m.credentials); err != nil {
			return err
		}
	}
	if spec.Watts == nil {
		return nil
	}
	if m.watts, err = newReading("watts", &spec.Watts.HTTPReading, m.credentials); err != nil {
		return err
	}
	switch offBelow := spec.Watts.OffBelow; {
	case offBelow == nil:
	case !m.plug:
		return invalidf("watts.offBelow", "is only for a Plug. Remove it.")
	case offBelow.Sign() <= 0:
		return invalidf("watts.offBelow", "is not above 0. Give a draw between those of the host when off and when idle.")
	default:
		m.meter = &meter{offBelow: offBelow.AsApproximateFloat64()}
	}
	return nil
}

func invalidf(name, format string, args ...any) *power.Fault {
	return power.Faultf(infrav1.MethodInvalidReason, "%s.%s "+format, append([]any{field, name}, args...)...)
}

func undeclared(name string) *power.Fault {
	return power.Faultf(infrav1.NotSupportedReason, "%s.%s is not declared. Declare it, or use another method.", field, name)
}
