package power

import (
	"context"
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/utils/clock"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// sheet is a Tally that writes everything down.
type sheet struct {
	outcomes  []string
	durations []time.Duration
}

func (s *sheet) Ended(method infrav1.PowerMethod, operation Operation, succeeded bool) {
	s.outcomes = append(s.outcomes, fmt.Sprintf("%s %s %t", method, operation, succeeded))
}

func (s *sheet) Took(_ infrav1.PowerMethod, duration time.Duration) {
	s.durations = append(s.durations, duration)
}

func TestTallyHearsOfEachMethodThatIsTried(t *testing.T) {
	g := NewWithT(t)
	var b bench
	var s sheet
	bmc, packet, ssh := b.add("ipmi", failing(infrav1.DeviceFailedReason)), b.add("wakeOnLAN", nil), b.add("ssh", nil)
	for _, f := range []*fake{bmc, packet, ssh} {
		f.line.options.Tally = &s
	}
	m := Methods{Wakers: wakers(bmc, packet), Sleepers: sleepers(ssh), Forcers: forcers(bmc), Observers: observers(bmc)}

	g.Expect(m.Wake(t.Context(), 1)).Error().NotTo(HaveOccurred())
	g.Expect(m.Sleep(t.Context(), gated(SleepOrder{Force: true}))).Error().NotTo(HaveOccurred())
	g.Expect(s.outcomes).To(HaveExactElements("ipmi Wake false", "wakeOnLAN Wake true", "ipmi Observe true", "ipmi Cut false", "ssh Sleep true"))
	g.Expect(s.durations).To(HaveLen(5))
}

func TestTallyBlamesADeviceOnlyForItsOwnFailuresAndTime(t *testing.T) {
	g := NewWithT(t)
	const spacing = 500 * time.Millisecond
	var s sheet
	line := NewLine("ipmi", LineOptions{
		Timeout: time.Minute, Spacing: spacing, Tally: &s,
		Lockout: NewLockouts(clock.RealClock{}).Of("bmc", LoginPolicy{Pauses: []time.Duration{time.Hour}}),
	})

	ctx, callOff := context.WithCancel(t.Context())
	g.Expect(line.call(ctx, OperationWake, func(context.Context) error { callOff(); return context.Canceled })).To(HaveOccurred())
	g.Expect(s).To(BeZero())

	for range 2 {
		g.Expect(line.call(t.Context(), OperationObserve, failing(infrav1.AuthenticationFailedReason))).To(HaveOccurred())
	}
	g.Expect(s.outcomes).To(HaveExactElements("ipmi Observe false", "ipmi Observe false"))
	g.Expect(s.durations).To(HaveExactElements(BeNumerically("<", spacing/2)), "the second call was held back")
}
