package ipmi

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bougou/go-ipmi/pkg/types"
	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/chassis"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/ipmibmc"
)

const (
	username, password = "fifteen-letters", "a-16-byte-secret"
	// These are as long as IPMI allows, which is more than ipmi_sim takes.
	longUsername, longPassword = username + "!", password + "more"
)

// impatient is for tests in which an answer never comes.
var impatient = timing{waits: []time.Duration{500 * time.Millisecond, time.Second}, grace: time.Second}

func newMethod(t *testing.T, address string) *Method {
	t.Helper()
	m, err := New(Config{Spec: infrav1.IPMI{Address: address}, Login: power.Login{SecretName: "bmc", Username: username, Password: password}})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	m.timing.spacing = 0
	return m
}

func simulated(t *testing.T, on bool) (*Method, *ipmibmc.BMC, *chassis.Bare) {
	t.Helper()
	t.Parallel()
	machine := &chassis.Bare{}
	machine.Set(on)
	bmc := ipmibmc.Start(t, ipmibmc.Options{Chassis: machine, Username: username, Password: password})
	return newMethod(t, bmc.Address()), bmc, machine
}

func expectFault(t *testing.T, err error, reason, words string) power.Fault {
	t.Helper()
	g := NewWithT(t)
	fault, ok := errors.AsType[*power.Fault](err)
	g.Expect(ok).To(BeTrue(), "%v is no fault", err)
	g.Expect(fault.Reason).To(Equal(reason), fault.Message)
	g.Expect(fault.Message).To(And(ContainSubstring(words), Not(ContainSubstring(password))))
	return *fault
}

func sleep(m *Method, ctx context.Context) (power.Report, error) { //nolint:revive // It has the shape of (*Method).Wake.
	return m.Sleep(ctx, power.SleepRequest{})
}

func isSigned(packet []byte) bool {
	return packet[4] == byte(types.AuthTypeRMCPPlus) && packet[5]&0x40 != 0
}

// nthSigned passes every packet, except that it puts the nth signed one through alter.
func nthSigned(n int32, alter func([]byte) []byte) func([]byte) []byte {
	var seen atomic.Int32
	return func(packet []byte) []byte {
		if isSigned(packet) && seen.Add(1) == n {
			return alter(packet)
		}
		return packet
	}
}

func drop([]byte) []byte { return nil }
