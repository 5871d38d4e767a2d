package power

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	clocktesting "k8s.io/utils/clock/testing"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

var threeTries = LoginPolicy{Pauses: []time.Duration{15 * time.Second, 75 * time.Second}}

func refused() error { return Faultf(infrav1.AuthenticationFailedReason, "Wrong password.") }

func TestWrongCredentialsGetAFewSpacedTriesAndThenOneADay(t *testing.T) {
	g := NewWithT(t)
	clock := clocktesting.NewFakeClock(time.Unix(1e9, 0))
	lockouts, began := NewLockouts(clock), clock.Now()
	var tries []time.Duration
	var err error
	for ; clock.Since(began) < 25*time.Hour; clock.Step(15 * time.Second) {
		err = lockouts.Of("bmc/secret", threeTries).try(t.Context(), func() error {
			tries = append(tries, clock.Since(began))
			return refused()
		})
	}
	g.Expect(tries).To(HaveExactElements(0*time.Second, 15*time.Second, 90*time.Second, 24*time.Hour+90*time.Second))
	g.Expect(err).To(MatchError(And(HavePrefix("Wrong password."), ContainSubstring("until the Secret changes"))))
	g.Expect(lockouts.Of("bmc/new secret", threeTries).try(t.Context(), func() error { return nil })).To(Succeed())
}

func TestHostsThatShareWrongCredentialsMakeOneTryBetweenThem(t *testing.T) {
	lockouts := NewLockouts(clocktesting.NewFakeClock(time.Unix(1e9, 0)))
	var tries atomic.Int32
	var hosts sync.WaitGroup
	for range 50 {
		hosts.Go(func() {
			_ = lockouts.Of("robot/secret", threeTries).try(t.Context(), func() error {
				tries.Add(1)
				time.Sleep(time.Millisecond)
				return refused()
			})
		})
	}
	hosts.Wait()
	NewWithT(t).Expect(tries.Load()).To(BeEquivalentTo(1))
}

func TestRareFalseRefusalsNeverAddUp(t *testing.T) {
	g, b := NewWithT(t), &bench{}
	clock := clocktesting.NewFakeClock(time.Unix(1e9, 0))
	bmc := b.add("redfish", nil)
	bmc.line.options.Lockout = NewLockouts(clock).Of("bmc/secret", threeTries)
	m := Methods{Observers: observers(bmc)}
	for range 10 {
		bmc.unreadable = refused()
		g.Expect(m.Observe(t.Context())).Error().To(HaveOccurred())
		bmc.unreadable = nil
		clock.Step(15 * time.Second)
		g.Expect(m.Observe(t.Context())).To(HaveField("State", On))
	}
}

func TestSuccessThatSentNothingDoesNotBuyMoreTries(t *testing.T) {
	clock := clocktesting.NewFakeClock(time.Unix(1e9, 0))
	lockout, tries := NewLockouts(clock).Of("robot/secret", threeTries), 0
	for range 10 {
		_ = lockout.try(t.Context(), func() error { tries++; return refused() })
		clock.Step(2 * time.Minute)
		_ = lockout.try(t.Context(), func() error { return nil })
	}
	NewWithT(t).Expect(tries).To(Equal(3))
}
