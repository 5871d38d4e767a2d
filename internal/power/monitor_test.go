package power

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// watched is a host whose address and device give what a test sets, and that notes when each is asked.
type watched struct {
	*Monitor
	methods Methods
	began   time.Time

	mu            sync.Mutex
	answer        Answer
	state         State
	probes, reads []time.Duration
	news          int
}

func inVirtualTime(t *testing.T, test func(g *WithT, w *watched)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &watched{began: time.Now(), answer: Silent, state: Off}
		w.Monitor = NewMonitor(t.Context(), func() { w.with(func() { w.news++ }) })
		w.methods = Methods{Prober: w, Observers: []Role[Observer]{{Line: NewLine(infrav1.MethodIPMI, LineOptions{Timeout: time.Minute}), Method: w}}}
		test(NewWithT(t), w)
	})
}

func (w *watched) with(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

func (w *watched) Probe(context.Context) (answer Answer, _ error) {
	w.with(func() { w.probes, answer = append(w.probes, time.Since(w.began)), w.answer })
	return answer, nil
}

func (w *watched) Observe(context.Context) (state State, _ error) {
	w.with(func() { w.reads, state = append(w.reads, time.Since(w.began)), w.state })
	return state, nil
}

func (w *watched) watch(address, device Pace, wait time.Duration) {
	changed := w.began.Add(-time.Millisecond)
	w.Watch(w.methods, Watch{Address: address, Device: device, StateSince: changed, Changed: changed, Lease: 40 * time.Second})
	time.Sleep(wait)
	synctest.Wait()
}

func gaps(times []time.Duration) (between []time.Duration) {
	for i := 1; i < len(times); i++ {
		between = append(between, (times[i] - times[i-1]).Round(100*time.Millisecond))
	}
	return between
}

func TestHostAtRestIsAskedEverLessOftenAndOnlyAChangeIsNews(t *testing.T) {
	inVirtualTime(t, func(g *WithT, w *watched) {
		w.watch(Fading, Fading, 24*time.Hour)
		g.Expect(gaps(w.probes)[:5]).To(HaveExactElements(15*time.Second, 15*time.Second, 30*time.Second, time.Minute, 2*time.Minute))
		g.Expect(gaps(w.probes)[20:]).To(HaveEach(5 * time.Minute))
		g.Expect(gaps(w.reads)[20:]).To(HaveEach(5 * time.Minute))
		g.Expect(w.news).To(Equal(2))

		w.with(func() { w.answer = Open })
		w.watch(Fading, Fading, 5*time.Minute)
		g.Expect(w.news).To(Equal(3))
	})
}

func TestAnswerCountsOnlyWhileItIsFresh(t *testing.T) {
	inVirtualTime(t, func(g *WithT, w *watched) {
		w.watch(Steady, Steady, time.Second)
		w.watch(Never, Never, 44*time.Second)
		g.Expect(w.Calls()).To(And(HaveField("Answer", Silent), HaveField("Reading.State", Off)))
		time.Sleep(time.Second)
		g.Expect(w.Calls()).To(And(HaveField("Answer", BeEmpty()), HaveField("Reading.State", Off)))

		news := w.news
		w.watch(Steady, Never, 15*time.Minute)
		g.Expect(w.Calls()).To(And(HaveField("Answer", Silent), HaveField("Reading", BeZero())))
		g.Expect(w.news).To(Equal(news+1), "an answer that counts again is news")
	})
}

func TestDeviceIsReadSoonAfterARequestToSleepAndThenLessOften(t *testing.T) {
	inVirtualTime(t, func(g *WithT, w *watched) {
		w.state = On
		w.watch(ShuttingDown, ShuttingDown, 12*time.Second)
		g.Expect(w.reads[0]).To(BeNumerically("~", 300*time.Millisecond, time.Millisecond))
		g.Expect(gaps(w.reads)).To(HaveExactElements(300*time.Millisecond, 600*time.Millisecond, 1200*time.Millisecond, 2400*time.Millisecond, 3*time.Second, 3*time.Second))
		g.Expect(w.probes).To(HaveLen(1))
	})
}

func TestAddressThatAnswersGetsFewerConnectionsThanAFirewallAllows(t *testing.T) {
	inVirtualTime(t, func(g *WithT, w *watched) {
		// The check of the methods, and the request to sleep. The pace is urgent once a heartbeat is due.
		w.answer, w.probes = Open, []time.Duration{0, 0}
		time.Sleep(time.Second)
		w.LearnHostKey("key")
		w.watch(ShuttingDown, Never, 9*time.Second)
		w.watch(Urgent, Never, 3*time.Minute)
		g.Expect(len(w.probes)).To(BeNumerically(">", 10))
		for i := 5; i < len(w.probes); i++ {
			g.Expect(w.probes[i] - w.probes[i-5]).To(BeNumerically(">", 30*time.Second))
		}
	})
}

func TestSignalIsRepeatedUntilItsOrderEnds(t *testing.T) {
	inVirtualTime(t, func(g *WithT, w *watched) {
		bench := &bench{}
		methods := Methods{Wakers: wakers(bench.add("wakeOnLAN", nil))}
		w.Order(methods, Orders{Wake: &WakeOrder{Since: w.began, WaitingSince: w.began, WidenAfter: time.Minute}})
		time.Sleep(59 * time.Second)
		g.Expect(bench.take()).To(HaveLen(30))
		time.Sleep(time.Minute)
		g.Expect(bench.take()).To(HaveLen(6))
		w.Order(methods, Orders{})
		time.Sleep(time.Hour)
		g.Expect(bench.take()).To(BeEmpty())
		w.with(func() { g.Expect(w.news).To(Equal(1)) })
	})
}

func TestHangingCallHoldsUpNeitherItsCallerNorOtherCallsAndCanBeAborted(t *testing.T) {
	inVirtualTime(t, func(g *WithT, w *watched) {
		bench := &bench{}
		hanging := bench.add("ssh", func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		})
		methods, order := Methods{Wakers: wakers(bench.add("wakeOnLAN", nil)), Sleepers: sleepers(hanging), Prober: hanging}, gated(SleepOrder{})
		w.Order(methods, Orders{Sleep: &order})
		w.Order(methods, Orders{Sleep: &order})
		w.Watch(methods, Watch{Address: Steady})
		synctest.Wait()
		g.Expect(w.Calls()).To(And(HaveField("Answer", Open), HaveField("Answered", true), HaveField("Sleep.Running", true)))
		g.Expect(bench.take()).To(HaveExactElements("ssh sleep"))

		w.AbortSleep()
		synctest.Wait()
		g.Expect(w.Calls().Sleep).To(And(HaveField("Running", false), HaveField("BackingOff", true), HaveField("Failures", 1), HaveField("Fault.MaybeDelivered", true)))
		time.Sleep(6 * time.Second)
		g.Expect(w.Calls().Sleep.BackingOff).To(BeFalse())

		w.ForgetFaults()
		g.Expect(w.Calls()).To(And(HaveField("Sleep", BeZero()), HaveField("Answer", Open)))
	})
}

func TestAnswerOfADeviceThatWasReplacedMeanwhileDoesNotCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ask := func(state State) *Task[State] {
			return &Task[State]{
				Run: func(context.Context) (State, error) {
					time.Sleep(time.Second)
					return state, nil
				},
				Due: func(last Outcome[State]) (time.Time, bool) { return time.Time{}, last.Started.IsZero() },
			}
		}
		g, poller := NewWithT(t), NewPoller[State](t.Context(), func() {})
		poller.Repeat(ask(Off))
		poller.Forget()
		poller.Repeat(ask(On))
		time.Sleep(1500 * time.Millisecond)
		g.Expect(poller.Last().Result).To(BeEmpty())
		time.Sleep(time.Second)
		g.Expect(poller.Last().Result).To(Equal(On))
	})
}
