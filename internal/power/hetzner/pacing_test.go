package hetzner_test

import (
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/hetzner"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/chassis"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim/robot"
)

func TestOnePacketWakesAServerHoweverOftenWakeIsCalled(t *testing.T) {
	a := newAccount(t)
	m, machine := a.add(321, robot.Server{})
	a.Expect(m.Observe(t.Context())).To(Equal(power.Off))
	a.every(2*time.Second, 10*time.Minute, func() { a.Expect(wake(t, m)).To(Succeed()) })
	a.Expect(machine.Actions()).To(Equal([]chassis.Action{chassis.PowerOn}))
	a.Expect(a.Calls(robot.SendWOL)).To(Equal(1))
	a.Expect(a.Calls(robot.ReadReset)).To(BeNumerically("<", 25))
	a.Expect(m.Observe(t.Context())).To(Equal(power.On))
}

func TestARunningServerIsSentNothing(t *testing.T) {
	a := newAccount(t)
	m, machine := a.add(321, robot.Server{NoWOL: true})
	machine.Set(true)
	a.every(10*time.Second, time.Hour, func() { a.Expect(wake(t, m)).To(Succeed()) })
	a.Expect(a.Calls(robot.SendWOL) + a.Calls(robot.SendReset)).To(BeZero())
}

func TestConcurrentWakesAndRebuiltMethodsShareThePacing(t *testing.T) {
	a := newAccount(t)
	a.add(321, robot.Server{Tower: true})
	var calls sync.WaitGroup
	for range 8 {
		m := a.method(321, robot.Password)
		calls.Go(func() { a.Expect(wake(t, m)).To(Succeed()) })
	}
	calls.Wait()
	a.Expect(a.Calls(robot.SendWOL)).To(Equal(1))
}

func TestAServerThatRanAndStoppedIsWokenAgainAtOnce(t *testing.T) {
	a := newAccount(t)
	m, machine := a.add(321, robot.Server{})
	a.Expect(wake(t, m)).To(Succeed())
	a.Expect(m.Observe(t.Context())).To(Equal(power.On))
	machine.Set(false)
	a.clock.Step(10 * time.Second)
	a.Expect(m.Observe(t.Context())).To(Equal(power.Off))
	a.Expect(wake(t, m)).To(Succeed())
	a.Expect(machine.HasPower()).To(BeTrue())
	a.Expect(a.Resets()).To(BeEmpty())
}

func TestAFleetOfDeadServersStaysWithinEveryLimit(t *testing.T) {
	a := newAccount(t)
	var methods []*hetzner.Method
	for number := range int64(14) {
		a.Add(number+1, robot.Server{Chassis: &stuck{}, Tower: number%5 == 0})
		methods = append(methods, a.method(number+1, robot.Password))
	}
	a.every(3*time.Second, 3*time.Hour, func() {
		for _, m := range methods {
			if err := wake(t, m); err != nil {
				a.Expect(err).To(failWith(infrav1.RateLimitedReason))
			}
			a.Expect(m.Observe(t.Context())).NotTo(Equal(power.On))
		}
	})
	a.Expect(a.OverLimit()).To(BeZero())
	a.Expect(a.Calls(robot.SendWOL)).To(BeNumerically(">", 10))
	a.Expect(a.Resets()).To(HaveEach("power"))
}

func TestRepeatsLeavePacketsForOtherServers(t *testing.T) {
	a := newAccount(t)
	first, _ := a.add(1, robot.Server{Tower: true, Deaf: true})
	second, _ := a.add(2, robot.Server{Tower: true, Deaf: true})
	a.every(5*time.Second, 50*time.Minute, func() {
		a.Expect(wake(t, first)).To(Succeed())
		a.Expect(wake(t, second)).To(Succeed())
	})
	a.Expect(first.Wake(t.Context())).To(HaveField("Warning", ContainSubstring("not repeated")))
	for number := int64(3); number <= 7; number++ {
		m, machine := a.add(number, robot.Server{Tower: true})
		a.Expect(wake(t, m)).To(Succeed())
		a.Expect(machine.HasPower()).To(BeTrue())
	}

	late, machine := a.add(8, robot.Server{Tower: true})
	a.every(5*time.Second, 10*time.Minute, func() { a.Expect(wake(t, late)).To(failWith(infrav1.RateLimitedReason)) })
	a.clock.Step(time.Minute)
	a.Expect(wake(t, late)).To(Succeed())
	a.Expect(machine.HasPower()).To(BeTrue())
	a.Expect(a.OverLimit()).To(BeZero())
}

func TestAServerThatIsWokenOftenLeavesPacketsForOthers(t *testing.T) {
	a := newAccount(t)
	busy, _ := a.add(1, robot.Server{Tower: true})
	a.every(3*time.Minute, 24*time.Minute, func() { a.Expect(wake(t, busy)).To(Succeed()) })
	a.Expect(wake(t, busy)).To(failWith(infrav1.RateLimitedReason))
	other, machine := a.add(2, robot.Server{Tower: true})
	a.Expect(wake(t, other)).To(Succeed())
	a.Expect(machine.HasPower()).To(BeTrue())
}

func TestARateLimitSilencesTheWholeAccountForItsInterval(t *testing.T) {
	a := newAccount(t)
	first, machine := a.add(1, robot.Server{Tower: true})
	second, _ := a.add(2, robot.Server{Tower: true})
	a.Exhaust(robot.SendWOL)
	a.every(10*time.Second, time.Hour, func() {
		a.Expect(wake(t, first)).To(failWith(infrav1.RateLimitedReason))
		a.Expect(wake(t, second)).To(failWith(infrav1.RateLimitedReason))
	})
	a.Expect(a.Calls(robot.SendWOL)).To(Equal(1))
	a.Expect(wake(t, first)).To(Succeed())
	a.Expect(machine.HasPower()).To(BeTrue())
}

func TestWithoutReadingsAPacketIsSentAndTheButtonIsNotPressed(t *testing.T) {
	a := newAccount(t)
	m, _ := a.add(321, robot.Server{Deaf: true})
	a.Exhaust(robot.ReadReset)
	a.every(10*time.Second, 30*time.Minute, func() {
		a.Expect(m.Observe(t.Context())).To(Equal(power.Untold))
		a.Expect(wake(t, m)).To(Succeed())
	})
	a.Expect(a.Calls(robot.ReadReset)).To(Equal(1))
	a.Expect(a.Calls(robot.SendWOL)).To(BeNumerically(">=", 1))
	a.Expect(a.Resets()).To(BeEmpty())
}

func TestTheButtonStartsAServerThatNoPacketCan(t *testing.T) {
	for name, c := range map[string]struct {
		server    robot.Server
		exhausted bool
		after     time.Duration
	}{
		"the packet is ignored": {server: robot.Server{Deaf: true}, after: 2 * time.Minute},
		"it has no Wake-on-LAN": {server: robot.Server{NoWOL: true}},
		"no packets are left":   {exhausted: true},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAccount(t)
			m, machine := a.add(321, c.server)
			if c.exhausted {
				a.Exhaust(robot.SendWOL)
			}
			step := func() { a.Expect(wake(t, m)).To(Succeed()) }
			a.every(2*time.Second, c.after, step)
			a.Expect(a.Resets()).To(BeEmpty())
			step()
			a.Expect(machine.HasPower()).To(BeTrue())
			a.every(10*time.Second, time.Hour, step)
			a.Expect(a.Resets()).To(Equal([]string{"power"}))
			a.Expect(machine.Actions()).To(Equal([]chassis.Action{chassis.PowerOn}))
		})
	}
}

func TestTheButtonIsPressedAgainOnlyAfterTenMinutes(t *testing.T) {
	a := newAccount(t)
	a.Add(321, robot.Server{Chassis: &stuck{}, NoWOL: true})
	m := a.method(321, robot.Password)
	a.every(2*time.Second, 10*time.Minute, func() { _ = wake(t, m) })
	a.Expect(a.Resets()).To(HaveLen(1))
	a.every(2*time.Second, time.Minute, func() { _ = wake(t, m) })
	a.Expect(a.Resets()).To(HaveLen(2))
}

func TestNoOtherResetStandsInForAMissingButton(t *testing.T) {
	for name, server := range map[string]robot.Server{"no button": {NoButton: true}, "tower": {Tower: true}, "no reset": {NoReset: true}} {
		t.Run(name, func(t *testing.T) {
			a := newAccount(t)
			server.NoWOL = true
			m, _ := a.add(321, server)
			a.every(10*time.Second, time.Hour, func() { a.Expect(wake(t, m)).To(failWith(infrav1.NotSupportedReason)) })
			a.Expect(a.Calls(robot.SendReset)).To(BeZero())
			a.Expect(a.Calls(robot.SendWOL)).To(Equal(1))
		})
	}
}

func TestRunningStandsBetweenReadingsButNotForEver(t *testing.T) {
	a := newAccount(t)
	m, machine := a.add(1, robot.Server{})
	machine.Set(true)
	a.Expect(m.Observe(t.Context())).To(Equal(power.On))
	a.Exhaust(robot.ReadReset)
	a.every(3*time.Second, 10*time.Minute, func() { a.Expect(m.Observe(t.Context())).To(Equal(power.On)) })
	a.Expect(m.Observe(t.Context())).To(Equal(power.Untold))
}

func TestObserveNeverRepeatsAnOldOff(t *testing.T) {
	a := newAccount(t)
	m, machine := a.add(1, robot.Server{})
	other, _ := a.add(2, robot.Server{})
	a.Expect(m.Observe(t.Context())).To(Equal(power.Off))
	machine.Set(true)
	a.every(time.Second, 10*time.Second, func() { a.Expect(m.Observe(t.Context())).To(Equal(power.Untold)) })
	a.Expect(a.Requests()).To(Equal(1))
	a.Expect(m.Observe(t.Context())).To(Equal(power.On))
	a.Expect(other.Observe(t.Context())).To(Equal(power.Off))
}

func TestAStateThatIsNotSupportedIsUntoldAndRemembered(t *testing.T) {
	for name, server := range map[string]robot.Server{"tower": {Tower: true}, "no reset": {NoReset: true}} {
		t.Run(name, func(t *testing.T) {
			a := newAccount(t)
			m, machine := a.add(321, server)
			a.every(time.Minute, time.Hour, func() { a.Expect(m.Observe(t.Context())).To(Equal(power.Untold)) })
			a.Expect(wake(t, m)).To(Succeed())
			a.Expect(machine.HasPower()).To(BeTrue())
			a.Expect(a.Calls(robot.ReadReset)).To(Equal(1))
		})
	}
}
