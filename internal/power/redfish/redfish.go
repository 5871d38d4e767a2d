// Package redfish switches and reads a host through its BMC's Redfish service.
package redfish

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	schema "github.com/stmcginnis/gofish/redfish"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/web"
)

const (
	field = "spec.power.redfish"
	// requestTimeout is OpenStack's. An iDRAC 8 takes over 10 s when all is well.
	requestTimeout = time.Minute
)

// Config is all that the method needs.
type Config struct {
	Spec  infrav1.Redfish
	Login power.Login
	// ShutdownTimeout is the host's shutdownSeconds.
	ShutdownTimeout time.Duration
}

// Method is one system of one BMC. It is safe for concurrent use.
type Method struct {
	address address
	login   power.Login
	client  *http.Client
	// target names the BMC in messages.
	target string
	// chosen is the result of the last discovery that succeeded.
	chosen atomic.Pointer[choice]
	button button
}

var (
	_ power.Waker    = (*Method)(nil)
	_ power.Sleeper  = (*Method)(nil)
	_ power.Cutter   = (*Method)(nil)
	_ power.Observer = (*Method)(nil)
	_ power.Meter    = (*Method)(nil)
)

// New checks the configuration, and does no I/O. Its error is a *power.Fault.
func New(config Config) (*Method, error) {
	at, err := parseAddress(config.Spec)
	if err != nil {
		return nil, err
	}
	login := config.Login
	switch {
	case login.Username == "" || strings.Contains(login.Username, ":"):
		return nil, power.Faultf(infrav1.SecretInvalidReason, `The key "username" of Secret %s is empty or holds a colon. Correct it.`, login.SecretName)
	case login.Password == "":
		return nil, power.Faultf(infrav1.SecretInvalidReason, `The key "password" of Secret %s is empty. Correct it.`, login.SecretName)
	}
	client, err := web.NewClient(config.Spec.TLS, field)
	if err != nil {
		return nil, err
	}
	client.Transport, client.Timeout = transport{client.Transport}, requestTimeout
	return &Method{
		address: at, login: login, client: client, target: "the BMC at " + at.endpoint(),
		button: button{hold: max(shortestHold, 2*config.ShutdownTimeout)},
	}, nil
}

// Observe implements power.Observer. Once the system is known it is one request.
func (m *Method) Observe(ctx context.Context) (power.State, error) {
	c, err := m.begin(ctx)
	if err != nil {
		return "", err
	}
	found, err := c.system()
	if err != nil {
		return "", err
	}
	return c.state(found)
}

// Wake implements power.Waker.
func (m *Method) Wake(ctx context.Context) (power.Report, error) {
	return m.apply(ctx, change{
		reset:       schema.OnResetType,
		alternative: schema.ForceOnResetType,
		done:        []schema.PowerState{schema.OnPowerState, schema.PoweringOnPowerState, schema.PausedPowerState},
		tooEarly:    schema.PoweringOffPowerState,
	})
}

// Sleep implements power.Sleeper. A BMC can only ask for a shutdown.
func (m *Method) Sleep(ctx context.Context, request power.SleepRequest) (power.Report, error) {
	if request.State != "" && request.State != infrav1.SleepPowerOff {
		return power.Report{}, power.Faultf(infrav1.NotSupportedReason, "Redfish cannot put a host into the sleep state %s. Add ssh or nodePod to spec.power.", request.State)
	}
	return m.apply(ctx, change{
		reset:        schema.GracefulShutdownResetType,
		alternative:  schema.PushPowerButtonResetType,
		bootID:       request.BootID,
		onlyIfListed: true,
		done:         []schema.PowerState{schema.OffPowerState, schema.PoweringOffPowerState},
		tooEarly:     schema.PoweringOnPowerState,
	})
}

// Cut implements power.Cutter. PoweringOff is not done: that is how a shutdown that hangs reads.
func (m *Method) Cut(ctx context.Context) (power.Report, error) {
	return m.apply(ctx, change{reset: schema.ForceOffResetType, done: []schema.PowerState{schema.OffPowerState}})
}
