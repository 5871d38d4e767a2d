package host

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// silent is a host that has stopped answering by itself, under pods.
func silent() Snapshot {
	host := drained()
	host.Address, host.NodeName = "192.0.2.1", "a"
	host.Stored.State, host.Stored.Stay, host.Stored.AsleepSince = infrav1.StateAsleep, nil, ago(time.Minute)
	host.Node.Ready, host.Node.Unschedulable, host.Node.Marks.Cordoned = false, false, false
	host.Kubelet.LastHeartbeat, host.Ties = ago(2*time.Minute).Time, &infrav1.Ties{Stranded: true}
	answering(&host, power.Silent)
	return host
}

func onlyIf(holds bool, matcher OmegaMatcher) OmegaMatcher {
	if holds {
		return matcher
	}
	return Not(matcher)
}

func shutDownByUs(host *Snapshot) {
	host.Stored.Shutdown, host.Ties.Stranded = &infrav1.Shutdown{BootID: "1", SentTime: ago(2 * time.Minute)}, false
}

func deviceSays(state power.State) func(*Snapshot) {
	return func(host *Snapshot) {
		host.Methods.Observes, host.Calls.Reading.State = true, state
		host.Calls.Observe = power.Call{Started: ago(time.Second).Time, Finished: noon}
	}
}

func TestNodeGoesAndPodsAreGivenUpOnlyOnProofThatTheHostIsOff(t *testing.T) {
	type edits = []func(*Snapshot)
	off := deviceSays(power.Off)
	for name, test := range map[string]struct {
		edits edits
		kept  string
		frees bool
	}{
		"our shutdown":                {edits: edits{shutDownByUs}},
		"a device":                    {edits: edits{off}, frees: true},
		"silence":                     {kept: infrav1.NotKnownOffReason},
		"a plug that is on":           {edits: edits{deviceSays(power.Untold)}, kept: infrav1.NotKnownOffReason},
		"a request that failed":       {edits: edits{func(h *Snapshot) { h.Stored.Shutdown = &infrav1.Shutdown{BootID: "1"} }}, kept: infrav1.NotKnownOffReason},
		"a request that nobody heard": {edits: edits{shutDownByUs, func(h *Snapshot) { h.Stored.Shutdown.Unheard = true }}, kept: infrav1.NotKnownOffReason},
		"a wake since":                {edits: edits{shutDownByUs, func(h *Snapshot) { h.Stored.Shutdown.WakeTime = ago(time.Minute) }}, kept: infrav1.NotKnownOffReason},
		"a boot since":                {edits: edits{shutDownByUs, func(h *Snapshot) { h.Node.BootID = "2" }}, kept: infrav1.NotKnownOffReason},
		"a reading before a wake":     {edits: edits{off, func(h *Snapshot) { h.Calls.Wake.Finished = noon }}, kept: infrav1.NotKnownOffReason, frees: true},
		"another's device": {
			edits: edits{off, func(h *Snapshot) { h.Calls.Check.Fault = power.Faultf(infrav1.WrongHostReason, "Off.") }}, kept: infrav1.NotKnownOffReason,
		},
		"another's device, before a restart": {edits: edits{off, func(h *Snapshot) { h.Stored.ForeignDevice = new("") }}, kept: infrav1.NotKnownOffReason},
		"a device that was corrected":        {edits: edits{off, func(h *Snapshot) { h.Stored.ForeignDevice = new("before") }}, frees: true},
		"a volume":                           {edits: edits{shutDownByUs, func(h *Snapshot) { h.Ties.Reason = infrav1.LocalVolumeReason }}, kept: infrav1.LocalVolumeReason},
		"Keep":                               {edits: edits{off, func(h *Snapshot) { h.NodePolicy = infrav1.NodePolicyKeep }}, kept: infrav1.NodePolicyReason, frees: true},
		"a waived drain":                     {edits: edits{shutDownByUs, func(h *Snapshot) { h.NodePolicy, h.Ties.Stranded = infrav1.NodePolicyKeep, true }}, kept: infrav1.NodePolicyReason, frees: true},
		"pods that would resume": {
			edits: edits{shutDownByUs, func(h *Snapshot) { h.Stored.Shutdown.SleepState, h.Ties.Stranded = infrav1.SleepSuspend, true }}, kept: infrav1.SleepStateReason,
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, host := NewWithT(t), silent()
			for _, edit := range test.edits {
				edit(&host)
			}
			step := Next(host, noon)
			g.Expect(ptr.Deref(step.Conditions.NodeKept, Verdict{}).Reason).To(Equal(test.kept))
			g.Expect(step.Node.Action).To(onlyIf(test.kept == "", Equal(DeleteNode)))
			g.Expect(step.Node.Marks).To(And(HaveField("OutOfService", test.frees), HaveField("Asleep", test.kept != "")))

			host.Claim, host.Stored.Claim = GivenBack, &infrav1.Claim{Stage: infrav1.ClaimReturning, ProviderID: "id"}
			step = Next(host, noon)
			g.Expect(step.Record.Claim.Stage).To(onlyIf(test.kept == "", Equal(infrav1.ClaimReturned)), "Cluster API deletes the Node next")
			g.Expect(step.Node.Marks.Protected).To(Equal(test.kept != ""))
		})
	}
}

func TestNodeIsNotGivenUpOnTiesThatWereReadEarlier(t *testing.T) {
	g, host := NewWithT(t), silent()
	shutDownByUs(&host)
	host.Stored.Ties, host.Ties = &infrav1.Ties{}, nil
	g.Expect(Next(host, noon)).To(And(HaveField("Needs.Ties", true), HaveField("Node.Action", MarkNode)))
	host.Claim, host.Stored.Claim = GivenBack, &infrav1.Claim{Stage: infrav1.ClaimReturning, ProviderID: "id"}
	g.Expect(Next(host, noon)).To(And(HaveField("Needs.Ties", true), HaveField("Record.Claim.Stage", infrav1.ClaimReturning)))
}

func TestSilentHostTellsHowToFreeItsPodsAndSavesNothing(t *testing.T) {
	g, host := NewWithT(t), silent()
	step := Next(host, noon)
	g.Expect(step.Conditions.Ready).To(And(HaveField("Status", metav1.ConditionFalse), HaveField("Reason", infrav1.WentDarkReason),
		HaveField("Message", ContainSubstring("kubectl taint node a node.kubernetes.io/out-of-service=powerhost:NoExecute"))))
	g.Expect(step.Record.Savings.Since.IsZero()).To(BeTrue())

	host.Node.Marks.OutOfService = true
	g.Expect(Next(host, noon).Node.Marks.OutOfService).To(BeTrue())
	host.Kubelet.LastHeartbeat = noon
	g.Expect(Next(host, noon).Node.Marks.OutOfService).To(BeFalse())
}

func TestHostUnderAMachineGetsAWakeSignalBeforeItsPodsAreGivenUp(t *testing.T) {
	g, host := NewWithT(t), silent()
	deviceSays(power.Off)(&host)
	host.Stored.State, host.Claim, host.Stored.Claim = infrav1.StateAwake, Wanted, &infrav1.Claim{Stage: infrav1.ClaimProvisioned, ProviderID: "id"}
	step := Next(host, noon)
	g.Expect(step).To(And(HaveField("Orders.Wake", Not(BeNil())), HaveField("Node.Marks.OutOfService", false)))
	host.Stored, host.Calls.Observe.Started = step.Record, noon.Add(15*time.Second)
	g.Expect(Next(host, noon.Add(16*time.Second)).Node.Marks.OutOfService).To(BeTrue())
}

func TestMachineThatAHealthCheckDeletedInAnOutageGoesUndrainedOnceItsHostIsBack(t *testing.T) {
	for remediated, want := range map[bool]MachineAction{true: SpareMachine, false: LeaveMachine} {
		g, host := NewWithT(t), silent()
		host.Remediated, host.Claim, host.Stored.Claim = remediated, Leaving, &infrav1.Claim{Stage: infrav1.ClaimProvisioned, ProviderID: "id"}
		step := Next(host, noon)
		g.Expect(step).To(And(HaveField("Orders.Wake", Not(BeNil())), HaveField("Conditions.Ready.Reason", infrav1.WentDarkReason), HaveField("Machine", LeaveMachine)))

		later := noon.Add(time.Minute)
		host.Stored, host.Node, host.Kubelet.LastHeartbeat = step.Record, drained().Node, later
		step = Next(host, later)
		g.Expect(step.Machine).To(Equal(want))
		host.Stored, host.Claim = step.Record, GivenBack
		g.Expect(Next(host, later).Orders.Sleep == nil).To(Equal(remediated), "whether the host stays up for the next Machine")
	}
}

func TestHostWhoseAddressAnswersIsSignalledUnlessADeviceSaysThatItIsOn(t *testing.T) {
	for name, test := range map[string]struct {
		edit                 func(*Snapshot)
		claimable, signalled bool
	}{
		"no device":              {func(*Snapshot) {}, true, true},
		"a device that says off": {deviceSays(power.Off), true, true},
		"a device that says on":  {deviceSays(power.On), false, false},
		"its kubelet has died":   {func(h *Snapshot) { h.Stored.State, h.Stored.AsleepSince = infrav1.StateAwake, metav1.MicroTime{} }, false, true},
	} {
		t.Run(name, func(t *testing.T) {
			g, host := NewWithT(t), silent()
			answering(&host, power.Open)
			test.edit(&host)
			step := Next(host, noon)
			g.Expect(step).To(And(HaveField("Conditions.Ready.Reason", infrav1.InUseElsewhereReason), HaveField("Orders.Wake", BeNil())))
			g.Expect(step.Conditions.Claimable.Status).To(onlyIf(test.claimable, Equal(metav1.ConditionTrue)))

			host.Mode = infrav1.ModeAlwaysOn
			step = Next(host, noon)
			g.Expect(step.Orders.Wake).To(onlyIf(!test.signalled, BeNil()))
			if test.signalled {
				g.Expect(step.Conditions.Ready.Message).To(And(ContainSubstring("192.0.2.1"), ContainSubstring("another machine")))
			}
			host.Mode = infrav1.ModeAlwaysOff
			g.Expect(Next(host, noon).Orders.Sleep).To(BeNil())
		})
	}
}

func TestTiesThatCouldNotBeReadAreReadAgain(t *testing.T) {
	g, host := NewWithT(t), silent()
	shutDownByUs(&host)
	host.Ties.Reason = infrav1.TiesUnknownReason
	host.Stored, host.Ties = Next(host, noon).Record, nil
	g.Expect(Next(host, noon)).To(And(HaveField("Needs.Ties", false), HaveField("Conditions.NodeKept.Reason", infrav1.TiesUnknownReason)))
	host.Stored.Ties.RetryTime = metav1.NewTime(noon)
	g.Expect(Next(host, noon).Needs.Ties).To(BeTrue())
	host.Ties = &infrav1.Ties{}
	g.Expect(Next(host, noon).Node.Action).To(Equal(DeleteNode))
}

func TestOutageThatNoManagerSawEndsTheDrainToo(t *testing.T) {
	for recovered, want := range map[bool]MachineAction{true: SpareMachine, false: LeaveMachine} {
		host := drained()
		host.Claim, host.Stored.Claim = Leaving, &infrav1.Claim{Stage: infrav1.ClaimProvisioned, ProviderID: "id"}
		host.Remediated, host.Recovered = true, recovered
		host.Stored = Next(host, noon).Record
		NewWithT(t).Expect(Next(host, noon).Machine).To(Equal(want))
	}
}

func TestSilentHostIsNotCalledAwakeWhileItsBMCHangs(t *testing.T) {
	host := silent()
	host.Stored.State, host.Stored.AsleepSince = infrav1.StateAwake, metav1.MicroTime{}
	host.Methods.Observes, host.Calls.Observe.Running = true, true
	NewWithT(t).Expect(Next(host, noon).Conditions.Ready).To(And(HaveField("Status", metav1.ConditionFalse), HaveField("Reason", infrav1.WentDarkReason)))
}

func TestSleepThatTheHostNeverConfirmedSaysSoAndSavesNothing(t *testing.T) {
	g, host := NewWithT(t), silent()
	shutDownByUs(&host)
	g.Expect(Next(host, noon).Record.Savings.Since).NotTo(BeZero())

	host.Stored.Shutdown.Unheard = true
	step := Next(host, noon)
	g.Expect(step.Record.Savings.Since.IsZero()).To(BeTrue())
	g.Expect(step.Conditions.Ready.Message).To(ContainSubstring("never confirmed"))
}
