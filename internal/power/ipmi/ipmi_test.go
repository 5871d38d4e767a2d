package ipmi

import (
	"context"
	"net"
	"sync"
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

func TestIPMIToolAgreesAfterEachAction(t *testing.T) {
	g := NewWithT(t)
	m, bmc, machine := simulated(t, false)
	for _, step := range []struct {
		act   func(*Method, context.Context) (power.Report, error)
		state power.State
		tool  string
	}{{(*Method).Wake, power.On, "on"}, {sleep, power.Off, "off"}, {(*Method).Wake, power.On, "on"}, {(*Method).Cut, power.Off, "off"}} {
		// The second time finds nothing to do.
		for range 2 {
			g.Expect(step.act(m, t.Context())).To(Equal(power.Report{Detail: "the BMC at " + bmc.Address()}))
			g.Expect(m.Observe(t.Context())).To(Equal(step.state))
			g.Expect(bmc.PowerByIPMITool()).To(Equal(step.tool))
		}
	}
	g.Expect(machine.Actions()).To(Equal([]chassis.Action{chassis.PowerOn, chassis.SoftOff, chassis.PowerOn, chassis.CutPower}))
	g.Expect(bmc.OpenSessions()).To(BeZero())
}

func TestSuspendIsNotTurnedIntoAShutdown(t *testing.T) {
	m, bmc, _ := simulated(t, true)
	_, err := m.Sleep(t.Context(), power.SleepRequest{State: infrav1.SleepSuspend})
	expectFault(t, err, infrav1.NotSupportedReason, "Suspend")
	NewWithT(t).Expect(bmc.Packets()).To(BeZero())
}

func TestSuiteThatWorkedIsTriedFirst(t *testing.T) {
	g := NewWithT(t)
	m, bmc, _ := simulated(t, true)
	proposed := make(chan types.AuthAlg, 16)
	bmc.SetFaults(ipmibmc.Faults{Request: func(packet []byte) []byte {
		if kind, payload, _ := unpack(packet); kind == types.PayloadTypeRmcpOpenSessionRequest {
			proposed <- types.AuthAlg(payload[12])
		}
		return packet
	}})
	g.Expect(m.Observe(t.Context())).To(Equal(power.On))
	g.Expect(m.Observe(t.Context())).To(Equal(power.On))
	for _, algorithm := range []types.AuthAlg{types.AuthAlg_HMAC_SHA256, types.AuthAlg_HMAC_SHA1, types.AuthAlg_HMAC_SHA1} {
		g.Expect(proposed).To(Receive(Equal(algorithm)))
	}
	g.Expect(proposed).NotTo(Receive())
}

func TestAnswerWithoutEncryptionIsNotTaken(t *testing.T) {
	g := NewWithT(t)
	m, bmc, _ := simulated(t, true)
	bmc.SetFaults(ipmibmc.Faults{Reply: func(packet []byte) []byte {
		if kind, payload, _ := unpack(packet); kind == types.PayloadTypeRmcpOpenSessionResponse && payload[1] == 0 {
			payload[32] = byte(types.CryptAlg_None)
			return packSetup(kind, payload)
		}
		return packet
	}})
	_, err := m.Observe(t.Context())
	expectFault(t, err, infrav1.NotSupportedReason, "neither cipher suite 17 nor 3")
	g.Expect(bmc.LoginAttempts()).To(BeZero())
	g.Eventually(bmc.OpenSessions, "5s").Should(BeZero())
}

func TestWrongCredentialsCostOneLoginAndNoSession(t *testing.T) {
	for name, login := range map[string]power.Login{
		"password": {SecretName: "bmc", Username: username, Password: "wrong"},
		"user":     {SecretName: "bmc", Username: "nobody", Password: password},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			m, bmc, machine := simulated(t, true)
			m.login = login
			_, err := sleep(m, t.Context())
			g.Expect(expectFault(t, err, infrav1.AuthenticationFailedReason, "Secret bmc").MaybeDelivered).To(BeFalse())
			g.Expect(bmc.LoginAttempts()).To(Equal(1))
			g.Expect(machine.Actions()).To(BeEmpty())
			g.Eventually(bmc.OpenSessions, "5s").Should(BeZero())
		})
	}
}

func TestOpenBMCsRefusalWithoutATagIsNotSilence(t *testing.T) {
	for name, test := range map[string]struct {
		message       byte
		status        types.RmcpStatusCode
		reason, words string
	}{
		"unknown user":     {2, types.RmcpStatusCodeUnauthorizedName, infrav1.AuthenticationFailedReason, "Correct the Secret"},
		"disabled user":    {2, types.RmcpStatusCodeInvalidRole, infrav1.AuthenticationFailedReason, "Enable the user"},
		"no resources":     {2, types.RmcpStatusCodeNoResToCreateSess, infrav1.DeviceFailedReason, "no session to spare"},
		"session has gone": {4, types.RmcpStatusCodeInvalidSessionID, infrav1.DeviceFailedReason, "dropped the session"},
	} {
		t.Run(name, func(t *testing.T) {
			m, bmc, _ := simulated(t, true)
			m.timing.waits = []time.Duration{5 * time.Second, time.Second}
			bmc.SetFaults(ipmibmc.Faults{Reply: ipmibmc.RefuseAsOpenBMC(test.message, byte(test.status))})
			_, err := m.Observe(t.Context())
			expectFault(t, err, test.reason, test.words)
			NewWithT(t).Expect(bmc.LoginAttempts()).To(Equal(1))
		})
	}
}

func TestUnreadableStateIsNeverOff(t *testing.T) {
	damageSigned := func(packet []byte) []byte {
		if isSigned(packet) {
			packet[len(packet)-1]++
		}
		return packet
	}
	for name, test := range map[string]struct {
		faults        ipmibmc.Faults
		reason, words string
	}{
		"hang":          {ipmibmc.Faults{Hang: true}, infrav1.DeviceUnreachableReason, "does not answer"},
		"garbage":       {ipmibmc.Faults{Garbage: true}, infrav1.DeviceFailedReason, "no answer that can be read"},
		"bad signature": {ipmibmc.Faults{Reply: damageSigned}, infrav1.DeviceFailedReason, "no answer that can be read"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			m, bmc, _ := simulated(t, false)
			m.timing = impatient
			bmc.SetFaults(test.faults)
			state, err := m.Observe(t.Context())
			expectFault(t, err, test.reason, test.words)
			g.Expect(state).To(BeEmpty())
			g.Expect(bmc.OpenSessions()).To(BeZero())

			bmc.SetFaults(ipmibmc.Faults{})
			g.Expect(m.Observe(t.Context())).To(Equal(power.Off))
		})
	}
}

func TestClosedPortFailsWithAStableMessage(t *testing.T) {
	g := NewWithT(t)
	// A socket that is connected elsewhere keeps the port, and refuses every other sender.
	conn, err := net.DialUDP("udp4", nil, &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 1})
	g.Expect(err).NotTo(HaveOccurred())
	defer conn.Close()
	m := newMethod(t, conn.LocalAddr().String())
	_, first := m.Observe(t.Context())
	_, second := m.Observe(t.Context())
	expectFault(t, first, infrav1.DeviceUnreachableReason, "connection refused")
	g.Expect(second).To(Equal(first))
}

func TestLostPacketsAreSentAgain(t *testing.T) {
	g := NewWithT(t)
	m, bmc, machine := simulated(t, false)
	m.timing.waits = []time.Duration{200 * time.Millisecond, 5 * time.Second, 5 * time.Second}
	var requests atomic.Int32
	bmc.SetFaults(ipmibmc.Faults{Request: func(packet []byte) []byte {
		if requests.Add(1)%2 == 1 {
			return nil
		}
		return packet
	}})
	g.Expect(m.Wake(t.Context())).Error().NotTo(HaveOccurred())
	g.Expect(machine.HasPower()).To(BeTrue())
}

func TestBMCThatTakes12SecondsForEveryRequestSwitchesItsHost(t *testing.T) {
	const faster = 40
	g := NewWithT(t)
	m, bmc, machine := simulated(t, false)
	m.timing.waits = nil
	for _, wait := range defaultTiming.waits {
		m.timing.waits = append(m.timing.waits, wait/faster)
	}
	bmc.SetFaults(ipmibmc.Faults{Request: func(packet []byte) []byte {
		time.Sleep(12 * time.Second / faster)
		return packet
	}})
	g.Expect(m.Wake(t.Context())).Error().NotTo(HaveOccurred())
	g.Expect(m.Observe(t.Context())).To(Equal(power.On))
	g.Expect(sleep(m, t.Context())).Error().NotTo(HaveOccurred())
	g.Expect(machine.Actions()).To(Equal([]chassis.Action{chassis.PowerOn, chassis.SoftOff}))
	g.Expect(bmc.LoginAttempts()).To(Equal(3))
}

func TestSlowBMCIsLeftNoSecondSession(t *testing.T) {
	g := NewWithT(t)
	m, bmc, _ := simulated(t, true)
	m.timing.waits = []time.Duration{100 * time.Millisecond, 5 * time.Second}
	var grants atomic.Int32
	bmc.SetFaults(ipmibmc.Faults{Reply: func(packet []byte) []byte {
		if kind, payload, _ := unpack(packet); kind == types.PayloadTypeRmcpOpenSessionResponse && payload[1] == 0 && grants.Add(1) == 1 {
			g.Eventually(bmc.OpenSessions, "4s").Should(Equal(2))
		}
		return packet
	}})
	g.Expect(m.Observe(t.Context())).To(Equal(power.On))
	g.Expect(grants.Load()).To(BeEquivalentTo(2))
	g.Eventually(bmc.OpenSessions, "5s").Should(BeZero())
}

func TestSoftOffIsSentOnceAndSaysWhetherItMayHaveArrived(t *testing.T) {
	// The signed packets are the privilege, the state and then the soft-off.
	g := NewWithT(t)
	m, bmc, machine := simulated(t, true)
	m.timing = impatient

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	bmc.SetFaults(ipmibmc.Faults{Reply: nthSigned(2, func([]byte) []byte { cancel(); return nil })})
	_, err := sleep(m, ctx)
	g.Expect(expectFault(t, err, infrav1.DeviceUnreachableReason, "does not answer").MaybeDelivered).To(BeFalse())
	g.Expect(machine.Actions()).To(BeEmpty())

	bmc.SetFaults(ipmibmc.Faults{Reply: nthSigned(3, drop)})
	_, err = sleep(m, t.Context())
	g.Expect(expectFault(t, err, infrav1.DeviceUnreachableReason, "does not answer").MaybeDelivered).To(BeTrue())
	g.Expect(machine.Actions()).To(Equal([]chassis.Action{chassis.SoftOff}))
}

func TestNoSessionIsLeftWhereverTheContextEnds(t *testing.T) {
	g := NewWithT(t)
	m, bmc, _ := simulated(t, true)
	m.timing.grace = 5 * time.Second
	g.Expect(m.Observe(t.Context())).To(Equal(power.On))
	for last := range int32(7) {
		ctx, cancel := context.WithCancel(t.Context())
		var requests atomic.Int32
		bmc.SetFaults(ipmibmc.Faults{Request: func(packet []byte) []byte {
			if requests.Add(1) > last {
				cancel()
			}
			return packet
		}})
		_, _ = m.Observe(ctx)
		g.Expect(ctx.Err()).To(HaveOccurred())
		g.Eventually(bmc.OpenSessions, "5s").Should(BeZero(), "cancelled at packet %d", last+1)
		cancel()
	}
}

func TestCallEndsWithItsContextWhenTheBMCHangsInASession(t *testing.T) {
	g := NewWithT(t)
	m, bmc, _ := simulated(t, true)
	m.timing.waits = []time.Duration{time.Minute}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	bmc.SetFaults(ipmibmc.Faults{Request: nthSigned(2, func([]byte) []byte {
		bmc.SetFaults(ipmibmc.Faults{Hang: true})
		cancel()
		return nil
	})})
	start := time.Now()
	_, err := m.Observe(ctx)
	expectFault(t, err, infrav1.DeviceUnreachableReason, "does not answer")
	g.Expect(time.Since(start)).To(BeNumerically("<", 5*time.Second))
}

func TestCommandsAreSpacedAndCallsTakeTurns(t *testing.T) {
	g := NewWithT(t)
	m, bmc, _ := simulated(t, true)
	m.timing = defaultTiming
	m.timing.waits = m.timing.once()
	times := make(chan time.Time, 64)
	bmc.SetFaults(ipmibmc.Faults{Request: func(packet []byte) []byte {
		if isSigned(packet) {
			times <- time.Now()
		}
		return packet
	}})
	var calls sync.WaitGroup
	for range 3 {
		calls.Go(func() { g.Expect(m.Observe(t.Context())).To(Equal(power.On)) })
	}
	calls.Wait()
	g.Expect(times).To(HaveLen(9))
	for previous := <-times; len(times) > 0; {
		next := <-times
		g.Expect(next.Sub(previous)).To(BeNumerically(">=", 100*time.Millisecond))
		previous = next
	}
}

func TestBMCWithoutDCMIIsNotAskedAgain(t *testing.T) {
	g := NewWithT(t)
	m, bmc, _ := simulated(t, true)
	for range 3 {
		g.Expect(m.Watts(t.Context())).To(BeNil())
	}
	g.Expect(bmc.LoginAttempts()).To(Equal(1))
}
