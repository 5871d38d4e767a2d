package redfish_test

import (
	"context"
	"errors"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/redfish"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/chassis"
	sim "github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/redfishbmc"
)

const (
	password = "hunter2.Secret"
	systems  = "/redfish/v1/Systems"
	on, off  = true, false
)

var login = power.Login{SecretName: "bmc", Username: "operator", Password: password}

// rig is a machine, its BMC and a method for it.
type rig struct {
	*WithT
	t       *testing.T
	machine *chassis.Bare
	bmc     *sim.BMC
	method  *redfish.Method
}

func newRig(t *testing.T, powered bool, options sim.Options, edits ...func(*redfish.Config)) *rig {
	t.Helper()
	r := &rig{WithT: NewWithT(t), t: t, machine: &chassis.Bare{}}
	r.machine.Set(powered)
	options.Chassis, options.Username, options.Password = r.machine, login.Username, password
	var err error
	r.bmc, err = sim.New(options)
	r.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(r.bmc.Close)
	config := redfish.Config{Login: login, Spec: infrav1.Redfish{Address: r.bmc.Address(), TLS: infrav1.TLS{Fingerprint: r.bmc.Fingerprint()}}}
	for _, edit := range edits {
		edit(&config)
	}
	r.method, err = redfish.New(config)
	r.Expect(err).NotTo(HaveOccurred())
	return r
}

func systemID(id string) func(*redfish.Config) {
	return func(c *redfish.Config) { c.Spec.SystemID = id }
}

func second[T any](_ T, err error) error { return err }

var calls = map[string]func(context.Context, *redfish.Method) error{
	"Wake": func(ctx context.Context, m *redfish.Method) error { return second(m.Wake(ctx)) },
	"Sleep": func(ctx context.Context, m *redfish.Method) error {
		return second(m.Sleep(ctx, power.SleepRequest{}))
	},
	"Cut":     func(ctx context.Context, m *redfish.Method) error { return second(m.Cut(ctx)) },
	"Observe": func(ctx context.Context, m *redfish.Method) error { return second(m.Observe(ctx)) },
	"Watts":   func(ctx context.Context, m *redfish.Method) error { return second(m.Watts(ctx)) },
}

func (r *rig) do(call string) error { return calls[call](r.t.Context(), r.method) }

func (r *rig) observe() (power.State, error) { return r.method.Observe(r.t.Context()) }

func (r *rig) answer(path string, status int, body string) {
	r.bmc.SetFaults(sim.Faults{Answers: map[string]sim.Answer{path: {Status: status, Body: body}}})
}

// sent returns the reset types that the BMC received.
func (r *rig) sent() []string {
	var types []string
	for _, reset := range r.bmc.Resets() {
		types = append(types, reset.Type)
	}
	return types
}

// expectFault also holds the message to what every message must be.
func expectFault(g *WithT, err error, reason string, words ...string) power.Fault {
	g.THelper()
	fault, found := errors.AsType[*power.Fault](err)
	g.Expect(found).To(BeTrue(), "not a Fault: %v", err)
	g.Expect(fault.Reason).To(Equal(reason), fault.Message)
	for _, word := range words {
		g.Expect(fault.Message).To(ContainSubstring(word))
	}
	g.Expect(fault.Message).NotTo(ContainSubstring("hunter2"))
	g.Expect(utf8.ValidString(fault.Message)).To(BeTrue())
	g.Expect(len(fault.Message)).To(BeNumerically("<", 500))
	return *fault
}
