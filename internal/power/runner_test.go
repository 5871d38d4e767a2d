package power

import (
	"context"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/utils/clock"
)

// hanging is a device that answers only when its caller gives up.
type hanging struct{ calls atomic.Int32 }

func (h *hanging) Sleep(ctx context.Context, _ SleepRequest) (Report, error) {
	h.calls.Add(1)
	<-ctx.Done()
	return Report{}, ctx.Err()
}

func (*hanging) Probe(context.Context) (Answer, error) { return Open, nil }

func TestHangingCallHoldsUpNeitherItsCallerNorOtherCallsAndCanBeAborted(t *testing.T) {
	g := NewWithT(t)
	ended := make(chan struct{}, 2)
	runner, device := NewRunner(clock.RealClock{}, func() { ended <- struct{}{} }), &hanging{}

	runner.Sleep(t.Context(), device, SleepRequest{})
	runner.Sleep(t.Context(), device, SleepRequest{})
	runner.Probe(t.Context(), device)
	g.Eventually(ended).Should(Receive())
	g.Expect(runner.Calls()).To(And(HaveField("Answer", Open), HaveField("Sleep.Running", true)))

	runner.AbortSleep()
	g.Eventually(ended).Should(Receive())
	g.Expect(device.calls.Load()).To(BeEquivalentTo(1))
	g.Expect(runner.Calls().Sleep).To(And(HaveField("Running", false), HaveField("Failures", 1), HaveField("Fault.MaybeDelivered", true)))

	runner.ForgetFaults()
	g.Expect(runner.Calls()).To(And(HaveField("Sleep", BeZero()), HaveField("Answer", Open)))
}
