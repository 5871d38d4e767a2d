package power

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/utils/clock"
)

func TestHangingCallHoldsUpNeitherItsCallerNorOtherCallsAndCanBeAborted(t *testing.T) {
	g := NewWithT(t)
	ended := make(chan struct{}, 2)
	runner, bench := NewRunner(clock.RealClock{}, func() { ended <- struct{}{} }), &bench{}
	hanging := bench.add("ssh", func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err()
	})
	methods := Methods{Wakers: wakers(bench.add("wakeOnLAN", nil)), Sleepers: sleepers(hanging), Prober: hanging}

	runner.Sleep(t.Context(), methods, SleepOrder{})
	runner.Sleep(t.Context(), methods, SleepOrder{})
	runner.Probe(t.Context(), methods)
	g.Eventually(ended).Should(Receive())
	g.Expect(runner.Calls()).To(And(HaveField("Answer", Open), HaveField("Answered", true), HaveField("Sleep.Running", true)))
	g.Eventually(bench.take).Should(HaveExactElements("ssh sleep"))

	runner.AbortSleep()
	g.Eventually(ended).Should(Receive())
	g.Expect(bench.take()).To(BeEmpty())
	g.Expect(runner.Calls().Sleep).To(And(HaveField("Running", false), HaveField("Failures", 1), HaveField("Fault.MaybeDelivered", true)))

	runner.ForgetFaults()
	g.Expect(runner.Calls()).To(And(HaveField("Sleep", BeZero()), HaveField("Answer", Open)))
}
