package ipmi

import (
	"context"
	"encoding/binary"
	"net"
	"sync/atomic"
	"testing"

	"github.com/bougou/go-ipmi/pkg/bmc"
	"github.com/bougou/go-ipmi/pkg/hal/mock"
	"github.com/bougou/go-ipmi/pkg/handlers"
	"github.com/bougou/go-ipmi/pkg/server"
	"github.com/bougou/go-ipmi/pkg/types"
	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// standIn describes a run of go-ipmi's server, for what ipmi_sim lacks: suite 17,
// DCMI, limits of privilege, and commands that fail.
type standIn struct {
	listen    string
	privilege bmc.PrivilegeLevel
	options   []bmc.Option
	answers   answers
}

type (
	answerFunc func() ([]byte, types.CompletionCode)
	answers    map[types.Command]answerFunc
)

func always(code types.CompletionCode, data ...byte) answerFunc {
	return func() ([]byte, types.CompletionCode) { return data, code }
}

var isOn, isOff = always(types.CodeOK, 1, 0, 0), always(types.CodeOK, 0, 0, 0)

func (s standIn) start(t *testing.T) (*Method, *bmc.BMC) {
	t.Helper()
	if s.listen == "" {
		s.listen = "127.0.0.1:0"
	}
	if s.privilege == 0 {
		s.privilege = bmc.PrivilegeLevelOperator
	}
	device := bmc.New(bmc.DeviceInfo{IPMIVersion: 0x20}, [16]byte{1}, mock.New(), s.options...)
	user, err := device.Users.Add(2, longUsername)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	user.SetPassword([]byte(longPassword))
	user.Enabled = true
	user.ChannelAccess[1] = bmc.UserChannelAccess{MaxPrivilege: s.privilege, Enabled: true}

	registry := handlers.NewRegistry()
	handlers.RegisterAllHandlers(registry)
	for command, answer := range s.answers {
		registry.RegisterFunc(command, func(context.Context, *handlers.HandlerContext, []byte) ([]byte, types.CompletionCode, error) {
			data, code := answer()
			return data, code, nil
		})
	}
	conn, err := (&net.ListenConfig{}).ListenPacket(t.Context(), "udp", s.listen)
	if err != nil && s.listen == "[::1]:0" {
		t.Skipf("This machine has no IPv6 loopback: %v", err)
	}
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	service := server.NewServer(device, conn, server.WithHandlerRegistry(registry))
	go func() { _ = service.Serve(t.Context()) }()
	t.Cleanup(func() { _ = service.Close() })
	m := newMethod(t, conn.LocalAddr().String())
	m.login.Username, m.login.Password = longUsername, longPassword
	return m, device
}

func suites(ids ...types.CipherSuiteID) []bmc.Option { return []bmc.Option{bmc.WithCipherSuites(ids)} }

func TestSuite17IsPreferredAndAnOperatorIsEnough(t *testing.T) {
	for _, listen := range []string{"127.0.0.1:0", "[::1]:0"} {
		t.Run(listen, func(t *testing.T) {
			g := NewWithT(t)
			m, device := standIn{listen: listen, options: suites(3, 17)}.start(t)
			g.Expect(m.Wake(t.Context())).Error().NotTo(HaveOccurred())
			g.Expect(m.Observe(t.Context())).To(Equal(power.On))
			g.Expect(m.suites[0]).To(Equal(types.CipherSuiteID17))
			g.Expect(device.Sessions.Count()).To(BeZero())
		})
	}
}

func TestRememberedSuiteGivesWayWhenItIsDisabled(t *testing.T) {
	m, _ := standIn{options: suites(17)}.start(t)
	m.suites = []types.CipherSuiteID{3, 17}
	NewWithT(t).Expect(m.Observe(t.Context())).To(Equal(power.Off))
}

func TestFailedLoginSaysWhy(t *testing.T) {
	for name, test := range map[string]struct {
		bmc           standIn
		reason, words string
	}{
		"only unencrypted suites": {standIn{options: suites(0, 1, 2, 15, 16)}, infrav1.NotSupportedReason, "neither cipher suite 17 nor 3"},
		"a mere user":             {standIn{privilege: bmc.PrivilegeLevelUser}, infrav1.AuthenticationFailedReason, "Operator privilege"},
		"a BMC key":               {standIn{options: []bmc.Option{bmc.WithKG([]byte("a-key-of-twenty-byte"))}}, infrav1.NotSupportedReason, "(Kg)"},
		"IPMI 1.5": {
			standIn{answers: answers{types.CommandGetChannelAuthCapabilities: always(types.CodeOK, 1, 0x04, 0x04, 0, 0, 0, 0, 0)}},
			infrav1.NotSupportedReason, "IPMI 1.5",
		},
		"no rise to operator": {
			standIn{answers: answers{types.CommandSetSessionPrivilegeLevel: always(types.CodeSetSessionPrivilegeLevelExceedsLimit)}},
			infrav1.DeviceFailedReason, "Operator privilege",
		},
	} {
		t.Run(name, func(t *testing.T) {
			m, device := test.bmc.start(t)
			_, err := m.Observe(t.Context())
			expectFault(t, err, test.reason, test.words)
			NewWithT(t).Eventually(device.Sessions.Count, "5s").Should(BeZero())
		})
	}
}

func TestBMCOutOfSessionsIsNotAWrongPassword(t *testing.T) {
	g := NewWithT(t)
	m, device := standIn{}.start(t)
	for range device.Sessions.Cap() {
		other, err := device.Sessions.Allocate(1, 1, 1, 1, bmc.PrivilegeLevelUser, 1)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(device.Sessions.Activate(other.BMCID)).To(Succeed())
	}
	_, err := m.Observe(t.Context())
	expectFault(t, err, infrav1.DeviceFailedReason, "no session to spare")
}

func TestFailedStatusIsNotOffAndSwitchesNothing(t *testing.T) {
	for _, status := range []answerFunc{always(types.CodeNodeBusy), always(types.CodeOK), always(types.CodeOK, 0)} {
		m, _ := standIn{answers: answers{
			types.CommandGetChassisStatus: status,
			types.CommandChassisControl: func() ([]byte, types.CompletionCode) {
				t.Error("The power was switched.")
				return nil, types.CodeOK
			},
		}}.start(t)
		state, err := m.Observe(t.Context())
		expectFault(t, err, infrav1.DeviceFailedReason, "The BMC at")
		NewWithT(t).Expect(state).To(BeEmpty())
		_, err = sleep(m, t.Context())
		expectFault(t, err, infrav1.DeviceFailedReason, "The BMC at")
	}
}

func TestRefusedSoftOffIsNeverForced(t *testing.T) {
	for code, want := range map[types.CompletionCode]power.Fault{
		types.CodeRequestDataFieldInvalid: {Reason: infrav1.NotSupportedReason, Message: "does not offer soft-off"},
		types.CodeNotSupported:            {Reason: infrav1.DeviceFailedReason, Message: "Chassis Control with code 0xd5"},
		types.CodeProcessTimeout:          {Reason: infrav1.DeviceFailedReason, Message: "0xc3", MaybeDelivered: true},
	} {
		g := NewWithT(t)
		var commands atomic.Int32
		m, _ := standIn{answers: answers{
			types.CommandGetChassisStatus: isOn,
			types.CommandChassisControl: func() ([]byte, types.CompletionCode) {
				commands.Add(1)
				return nil, code
			},
		}}.start(t)
		_, err := sleep(m, t.Context())
		g.Expect(expectFault(t, err, want.Reason, want.Message).MaybeDelivered).To(Equal(want.MaybeDelivered))
		g.Expect(commands.Load()).To(BeEquivalentTo(1))
	}
}

func TestRefusalIsNoFailureWhenTheHostIsAlreadyThere(t *testing.T) {
	var refused atomic.Bool
	m, _ := standIn{answers: answers{
		types.CommandGetChassisStatus: func() ([]byte, types.CompletionCode) {
			if refused.Load() {
				return isOn()
			}
			return isOff()
		},
		types.CommandChassisControl: func() ([]byte, types.CompletionCode) {
			refused.Store(true)
			return nil, types.CodeNotSupported
		},
	}}.start(t)
	NewWithT(t).Expect(m.Wake(t.Context())).Error().NotTo(HaveOccurred())
}

func TestWattsAreAReadingOrUnknown(t *testing.T) {
	reading := func(watts uint16, state byte) answerFunc {
		data := binary.LittleEndian.AppendUint16([]byte{types.GroupExtensionDCMI}, watts)
		return always(types.CodeOK, append(append(data, make([]byte, 14)...), state)...)
	}
	const measuring = 0x40
	for name, test := range map[string]struct {
		meter, status answerFunc
		watts         *float64
	}{
		"a reading":          {reading(312, measuring), isOn, new(312.0)},
		"standby":            {reading(7, measuring), isOff, new(7.0)},
		"zero while off":     {reading(0, measuring), isOff, new(0.0)},
		"zero while on":      {reading(0, measuring), isOn, nil},
		"not measuring":      {reading(312, 0), isOn, nil},
		"all ones":           {reading(0xffff, measuring), isOn, nil},
		"not in this state":  {always(types.CodeNotSupported), isOff, nil},
		"no sensor just now": {always(types.CodeRequestedDataNotPresent), isOff, nil},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			m, _ := standIn{answers: answers{types.CommandGetDCMIPowerReading: test.meter, types.CommandGetChassisStatus: test.status}}.start(t)
			g.Expect(m.Watts(t.Context())).To(Equal(test.watts))
			g.Expect(m.noMeterUntil).To(BeZero(), "The meter must be asked again.")
		})
	}
}
