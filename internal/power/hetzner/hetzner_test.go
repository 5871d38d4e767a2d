package hetzner_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	testingclock "k8s.io/utils/clock/testing"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/hetzner"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/chassis"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/robot"
)

// account is a simulated Robot and the provider's memory of it, on one clock.
type account struct {
	*WithT
	*robot.Service
	clock    *testingclock.FakeClock
	accounts *hetzner.Accounts
	address  string
}

func newAccount(t *testing.T) *account {
	clock := testingclock.NewFakeClock(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))
	service := robot.New(clock)
	t.Cleanup(service.Close)
	return &account{WithT: NewWithT(t), Service: service, clock: clock, accounts: &hetzner.Accounts{Clock: clock}, address: service.URL()}
}

func (a *account) method(number int64, password string) *hetzner.Method {
	m, err := hetzner.New(hetzner.Config{
		Spec:     infrav1.HetznerRobot{ServerNumber: number, Address: a.address},
		Login:    power.Login{SecretName: "robot", Username: robot.Username, Password: password},
		Accounts: a.accounts,
	})
	a.Expect(err).NotTo(HaveOccurred())
	return m
}

// add gives the account a server that is off.
func (a *account) add(number int64, server robot.Server) (*hetzner.Method, *chassis.Bare) {
	machine := &chassis.Bare{}
	server.Chassis = machine
	a.Add(number, server)
	return a.method(number, robot.Password), machine
}

// every calls step as the controller would, for a simulated duration.
func (a *account) every(period, duration time.Duration, step func()) {
	for range duration / period {
		step()
		a.clock.Step(period)
	}
}

func reason(err error) string {
	if fault, ok := errors.AsType[*power.Fault](err); ok {
		return fault.Reason
	}
	return fmt.Sprint(err)
}

func failWith(want string) OmegaMatcher { return WithTransform(reason, Equal(want)) }

func wake(t *testing.T, m *hetzner.Method) error {
	_, err := m.Wake(t.Context())
	return err
}

// stuck is a server that nothing starts.
type stuck struct{ chassis.Bare }

func (*stuck) HasPower() bool { return false }
