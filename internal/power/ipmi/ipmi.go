// Package ipmi switches and observes a host through its BMC, by IPMI 2.0 over LAN.
//
// It uses go-ipmi's messages and cryptography, but not its client. That client
// believes replies without checking their signature, takes whichever algorithms a
// BMC answers with, leaves the session of a refused login open, and panics on a
// damaged packet in a goroutine of its own, where nothing can recover.
package ipmi

import (
	"context"
	"errors"
	"math"
	"net"
	"time"

	"github.com/bougou/go-ipmi/pkg/command/chassis"
	"github.com/bougou/go-ipmi/pkg/command/dcmi"
	"github.com/bougou/go-ipmi/pkg/rmcpplus"
	"github.com/bougou/go-ipmi/pkg/types"
	"golang.org/x/sync/semaphore"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

const (
	maxPasswordLength = 20
	// noMeterMemory ends, since a firmware update or a licence can add DCMI.
	noMeterMemory = 24 * time.Hour
)

// Config says which BMC to talk to, and as whom.
type Config struct {
	Spec  infrav1.IPMI
	Login power.Login
}

// Method talks to one BMC. Each call has a session of its own. Every error is a *power.Fault.
type Method struct {
	address string
	login   power.Login
	timing  timing

	// turn admits one call at a time, and guards the fields below it.
	turn         *semaphore.Weighted
	suites       []types.CipherSuiteID
	noMeterUntil time.Time
}

var (
	_ power.Waker    = (*Method)(nil)
	_ power.Sleeper  = (*Method)(nil)
	_ power.Cutter   = (*Method)(nil)
	_ power.Observer = (*Method)(nil)
	_ power.Meter    = (*Method)(nil)
)

// New returns a Method. It does no I/O.
func New(config Config) (*Method, error) {
	host, port, err := parseAddress(config.Spec.Address)
	if err != nil {
		return nil, err
	}
	const tooLong = "The key %q of Secret %s is longer than the %d bytes that IPMI allows. Shorten it there and in the BMC."
	if len(config.Login.Username) > rmcpplus.MaxUserNameLength {
		return nil, power.Faultf(infrav1.SecretInvalidReason, tooLong, "username", config.Login.SecretName, rmcpplus.MaxUserNameLength)
	}
	if len(config.Login.Password) > maxPasswordLength {
		return nil, power.Faultf(infrav1.SecretInvalidReason, tooLong, "password", config.Login.SecretName, maxPasswordLength)
	}
	return &Method{
		address: net.JoinHostPort(host, port),
		login:   config.Login,
		timing:  defaultTiming,
		turn:    semaphore.NewWeighted(1),
		// The two suites that sign and encrypt with algorithms that still hold.
		suites: []types.CipherSuiteID{types.CipherSuiteID17, types.CipherSuiteID3},
	}, nil
}

// Wake powers on a host that is off.
func (m *Method) Wake(ctx context.Context) (power.Report, error) {
	return m.control(ctx, chassis.ChassisControlPowerUp, power.On)
}

// Sleep asks a host that is on to shut down, as a short press of its button does.
func (m *Method) Sleep(ctx context.Context, request power.SleepRequest) (power.Report, error) {
	if request.State != "" && request.State != infrav1.SleepPowerOff {
		return power.Report{}, power.Faultf(infrav1.NotSupportedReason,
			"IPMI cannot put a host into sleep state %s. Add ssh or nodePod, or use PowerOff.", request.State)
	}
	return m.control(ctx, chassis.ChassisControlSoftShutdown, power.Off)
}

// Cut takes the power from a host that is on.
func (m *Method) Cut(ctx context.Context) (power.Report, error) {
	return m.control(ctx, chassis.ChassisControlPowerDown, power.Off)
}

// Observe reads whether the host has power.
func (m *Method) Observe(ctx context.Context) (state power.State, err error) {
	err = m.inTurn(ctx, func() error {
		return m.inSession(ctx, func(s *session) (err error) {
			state, err = readState(ctx, s)
			return err
		})
	})
	return state, err
}

// Watts reads what the host draws, by DCMI.
func (m *Method) Watts(ctx context.Context) (watts *float64, err error) {
	err = m.inTurn(ctx, func() error {
		if time.Now().Before(m.noMeterUntil) {
			return nil
		}
		return m.inSession(ctx, func(s *session) (err error) {
			watts, err = m.readWatts(ctx, s)
			return err
		})
	})
	return watts, err
}

func (m *Method) control(ctx context.Context, action chassis.ChassisControl, goal power.State) (power.Report, error) {
	err := m.inTurn(ctx, func() error {
		return m.inSession(ctx, func(s *session) error { return steer(ctx, s, action, goal) })
	})
	if err != nil {
		return power.Report{}, err
	}
	return power.Report{Detail: "the BMC at " + m.address}, nil
}

func (m *Method) inTurn(ctx context.Context, call func() error) error {
	if m.turn.Acquire(ctx, 1) != nil {
		return m.fault(errSilent)
	}
	defer m.turn.Release(1)
	if err := call(); err != nil {
		return m.fault(err)
	}
	return nil
}

func (m *Method) inSession(ctx context.Context, use func(*session) error) error {
	l, err := dial(ctx, m.address, m.timing)
	if err != nil {
		return err
	}
	s := &session{link: l}
	defer s.close(ctx)
	if err := s.logIn(ctx, m.login, m.suites); err != nil {
		return err
	}
	if s.suite != m.suites[0] {
		m.suites[0], m.suites[1] = m.suites[1], m.suites[0]
	}
	return use(s)
}

func readState(ctx context.Context, s *session) (power.State, error) {
	var status chassis.GetChassisStatusResponse
	if err := s.ask(ctx, &chassis.GetChassisStatusRequest{}, &status); err != nil {
		return "", err
	}
	if status.PowerIsOn {
		return power.On, nil
	}
	return power.Off, nil
}

// steer looks first: soft-off is a press of the button on many boards, and starts a host that is off.
func steer(ctx context.Context, s *session, action chassis.ChassisControl, goal power.State) error {
	if state, err := readState(ctx, s); err != nil || state == goal {
		return err
	}
	request, response := &chassis.ChassisControlRequest{ChassisControl: action}, &chassis.ChassisControlResponse{}
	var err error
	if action == chassis.ChassisControlSoftShutdown {
		err = softOff(ctx, s, request, response)
	} else {
		err = s.ask(ctx, request, response)
	}
	// Some BMCs refuse to go where the host has just gone by itself.
	if _, refused := errors.AsType[refusal](err); refused {
		if state, _ := readState(ctx, s); state == goal {
			return nil
		}
	}
	return err
}

// softOff sends its request once, since a second press could find the host off.
func softOff(ctx context.Context, s *session, request types.Request, response types.Response) error {
	before := s.link.sent
	err := s.askWithin(ctx, s.link.timing.once(), request, response)
	if err == nil || s.link.sent == before {
		return err
	}
	refused, answered := errors.AsType[refusal](err)
	switch {
	case answered && refused.notOffered():
		return errors.Join(errNoSoftOff, err)
	case answered && !refused.leavesDoubt():
		return err
	}
	return errors.Join(errMaybeDelivered, err)
}

func (m *Method) readWatts(ctx context.Context, s *session) (*float64, error) {
	var reading dcmi.GetDCMIPowerReadingResponse
	err := s.ask(ctx, &dcmi.GetDCMIPowerReadingRequest{}, &reading)
	if refused, ok := errors.AsType[refusal](err); ok {
		switch {
		case refused.notOffered(), refused.code == types.CodeInsufficientPrivilege:
			m.noMeterUntil = time.Now().Add(noMeterMemory)
			return nil, nil
		case refused.code == types.CodeNotSupported, refused.code == types.CodeRequestedDataNotPresent:
			// Not in the present state: some meters work only while the host runs.
			return nil, nil
		}
	}
	if err != nil || !reading.PowerMeasurementActive || reading.CurrentPower == math.MaxUint16 {
		return nil, err
	}
	if reading.CurrentPower == 0 {
		// A board whose power supply has no meter reports zero.
		if state, err := readState(ctx, s); state != power.Off {
			return nil, err
		}
	}
	return new(float64(reading.CurrentPower)), nil
}
