package host

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

func justEnded(fault *power.Fault) power.Call {
	return power.Call{Started: ago(time.Second).Time, Finished: noon, Fault: fault}
}

func TestVetoHoldsUntilTheHostItselfLiftsIt(t *testing.T) {
	g, host := NewWithT(t), drained()
	host.ForceOff, host.Stored.State, host.Stored.StateSince = infrav1.ForceOffAfterTimeout, infrav1.StateStopping, ago(2*time.Second)
	host.Stored.Shutdown = &infrav1.Shutdown{BootID: "1", AttemptTime: ago(2 * time.Second)}
	host.Claim, host.Stored.Claim = GivenBack, &infrav1.Claim{Stage: infrav1.ClaimReturning, ProviderID: "id"}
	host.Node.Marks.Protected, host.Protection = true, Proven
	host.Calls.Sleep = justEnded(power.Vetof(infrav1.InUseReason, "A backup."))
	step := Next(host, noon)
	g.Expect(step.Conditions.Ready).To(Equal(*yes(infrav1.InUseReason, "A backup.")))
	g.Expect(step.Record).To(And(HaveField("State", infrav1.StateDraining), HaveField("Claim.Stage", infrav1.ClaimReturned)))

	host.Stored, host.Claim = step.Record, Unclaimed
	host.Stored.Claim, host.Stored.Veto.Time, host.Stored.StateSince = nil, ago(time.Hour), ago(time.Hour)
	g.Expect(Next(host, noon)).To(And(HaveField("Orders.Preflight.BootID", "1"), HaveField("Orders.Sleep", BeNil())), "as after a restart")

	host.Calls.Preflight = justEnded(power.Faultf(infrav1.HostUnreachableReason, "No answer."))
	step = Next(host, noon)
	g.Expect(step).To(And(HaveField("Orders.Sleep", BeNil()), HaveField("Conditions.Claimable.Status", metav1.ConditionTrue)))
	g.Expect(step.Conditions.Ready).To(And(HaveField("Status", metav1.ConditionFalse), HaveField("Message", MatchRegexp("^No answer.*A backup.$"))))

	host.Calls.Preflight = justEnded(power.Vetof(infrav1.WakeNotArmedReason, "Another card."))
	g.Expect(Next(host, noon).Conditions.Ready).To(Equal(*no(infrav1.WakeNotArmedReason, "Another card.")))

	host.Calls.Preflight = justEnded(nil)
	g.Expect(Next(host, noon)).To(And(HaveField("Orders.Sleep.Force", false), HaveField("Record.Veto", BeNil()), HaveField("Record.StateSince", ago(0))))
}

func TestRunningHostIsForcedOnlyIfItIgnoredARequestToPowerOff(t *testing.T) {
	for name, test := range map[string]struct {
		shutdown infrav1.Shutdown
		fault    string
		forced   bool
	}{
		"an ignored shutdown":          {shutdown: infrav1.Shutdown{Method: infrav1.MethodSSH, SentTime: ago(10 * time.Minute)}, forced: true},
		"an aborted suspension":        {shutdown: infrav1.Shutdown{Method: infrav1.MethodSSH, SentTime: ago(10 * time.Minute), SleepState: infrav1.SleepSuspend}},
		"a refused suspension":         {shutdown: infrav1.Shutdown{SleepState: infrav1.SleepSuspend}, fault: infrav1.ShutdownFailedReason},
		"no graceful reset type":       {fault: infrav1.NotSupportedReason},
		"a wrong sudoers line":         {fault: infrav1.SudoFailedReason},
		"an attempt without an answer": {shutdown: infrav1.Shutdown{SentTime: ago(10 * time.Minute), Unheard: true}, fault: infrav1.NotSupportedReason},
	} {
		t.Run(name, func(t *testing.T) {
			host := drained()
			test.shutdown.BootID, host.SleepState, host.ForceOff, host.Methods.Sleepers = "1", test.shutdown.SleepState, infrav1.ForceOffAfterTimeout, 1
			host.Stored.State, host.Stored.StateSince, host.Stored.Shutdown = infrav1.StateStopping, ago(11*time.Minute), &test.shutdown
			host.Calls.Sleep = power.Call{Started: ago(10 * time.Minute).Time, Finished: ago(10 * time.Minute).Time}
			if test.fault != "" {
				host.Calls.Sleep.Fault = power.Faultf(test.fault, "No.")
			}
			NewWithT(t).Expect(Next(host, noon).Orders.Sleep).To(HaveField("Force", test.forced))
		})
	}
}

func TestWakeRightAfterASleepAllowsForASilentShutdown(t *testing.T) {
	g, host := NewWithT(t), wakingFor(150*time.Second)
	host.Stored.Timings.WakeSeconds = []int32{30}
	host.Stored.Shutdown = &infrav1.Shutdown{BootID: "1", SentTime: ago(170 * time.Second)}
	g.Expect(Next(host, noon)).To(And(HaveField("Record.Claim", Not(BeNil())), HaveField("Orders.Wake", Not(BeNil()))))

	told := host
	deviceSays(power.Off)(&told)
	g.Expect(Next(told, noon).Conditions.Ready.Reason).To(Equal(infrav1.WakeTimedOutReason), "a device had said that the shutdown was over")
	strict := host
	strict.Timeouts.WakeSeconds = 100
	g.Expect(Next(strict, noon).Conditions.Ready.Reason).To(Equal(infrav1.WakeTimedOutReason), "a person has set the limit")
	host.Stored.Shutdown.SentTime = ago(time.Hour)
	g.Expect(Next(host, noon).Conditions.Ready.Reason).To(Equal(infrav1.WakeTimedOutReason))
}
