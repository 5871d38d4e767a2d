package lifecycle

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func ago(span time.Duration) metav1.MicroTime { return metav1.NewMicroTime(noon.Add(-span)) }

// drained is a host that passes the gate.
func drained() Observed {
	return Observed{
		Mode: infrav1.ModeAuto, Live: true, WatchedSince: ago(time.Hour).Time, Pods: &Pods{},
		Record: infrav1.PowerHostRecordSpec{
			State: infrav1.StateDraining, StateSince: ago(time.Minute), ManagedSince: ago(time.Hour),
			Stay: &infrav1.Stay{Reason: infrav1.StayOver}, Node: &infrav1.RememberedNode{},
		},
		Node:    Node{Exists: true, Ready: true, BootID: "1", ProviderID: "id", Unschedulable: true, Marks: Marks{Labelled: true, Held: true, Cordoned: true}},
		Kubelet: Kubelet{LastBeat: ago(time.Second).Time, LeaseDuration: testLease},
	}
}

func answering(host *Observed, answer power.Answer) {
	host.Calls.Answered = true
	host.Calls.Answer, host.Calls.Probe = answer, power.Call{Started: ago(time.Millisecond).Time, Finished: noon}
}

func TestEachConditionOfTheGateHoldsAShutdownBack(t *testing.T) {
	NewWithT(t).Expect(Next(drained(), noon).Sleep).NotTo(BeNil())
	for name, spoil := range map[string]func(*Observed){
		"a cached view":    func(h *Observed) { h.Live = false },
		"a pod":            func(h *Observed) { h.Pods.Blocking = "pod a/b" },
		"pods not listed":  func(h *Observed) { h.Pods = nil },
		"a lifted cordon":  func(h *Observed) { h.Node.Unschedulable = false },
		"no heartbeat yet": func(h *Observed) { h.Kubelet.LastBeat = time.Time{} },
		"an old heartbeat": func(h *Observed) { h.Kubelet.LastBeat = ago(testLease).Time },
		"no cluster":       func(h *Observed) { h.WatchedSince, h.Node = time.Time{}, Node{} },
		"the manager":      func(h *Observed) { h.RunsManager = true },
		"the last relay":   func(h *Observed) { h.LastRelayOf = "b" },
		"a pause":          func(h *Observed) { h.Scope.Kind = Paused },
		"a refusal":        func(h *Observed) { h.Scope.Kind = Refused },
		"a deletion":       func(h *Observed) { h.Scope.Kind = Ending },
		"AlwaysOn":         func(h *Observed) { h.Mode = infrav1.ModeAlwaysOn },
		"Unmanaged":        func(h *Observed) { h.Mode = infrav1.ModeUnmanaged },
		"a claim in the nick": func(h *Observed) {
			h.Claim, h.Record.Claim = Wanted, &infrav1.Claim{Stage: infrav1.ClaimPending, Since: ago(0)}
		},
	} {
		t.Run(name, func(t *testing.T) {
			host := drained()
			spoil(&host)
			NewWithT(t).Expect(Next(host, noon).Sleep).To(BeNil())
		})
	}
}

func TestShutdownIsConfirmedOnlyByASilentAddressAndAMissedHeartbeat(t *testing.T) {
	for name, test := range map[string]struct {
		answer power.Answer
		quiet  time.Duration
		want   infrav1.HostState
	}{
		"sshd has gone, the kubelet beats":          {power.Silent, 9 * time.Second, infrav1.StateStopping},
		"both have gone":                            {power.Silent, 13 * time.Second, infrav1.StateAsleep},
		"the kernel still refuses":                  {power.Refused, 13 * time.Second, infrav1.StateStopping},
		"a management engine refuses a lease later": {power.Refused, testLease, infrav1.StateAsleep},
		"sshd lives on":                             {power.Open, 10 * time.Minute, infrav1.StateStopping},
		"the address cannot be asked":               {"", 10 * time.Minute, infrav1.StateStopping},
	} {
		t.Run(name, func(t *testing.T) {
			host := drained()
			host.Record.State, host.Record.Shutdown = infrav1.StateStopping, &infrav1.Shutdown{BootID: "1", SentTime: ago(time.Minute)}
			host.Kubelet.LastBeat = ago(test.quiet).Time
			answering(&host, test.answer)
			NewWithT(t).Expect(Next(host, noon).Record.State).To(Equal(test.want))
		})
	}
}

// waking is a claimed host that was signalled this long ago.
func waking(since time.Duration) Observed {
	host := drained()
	host.Claim, host.Record.Claim = Wanted, &infrav1.Claim{Stage: infrav1.ClaimPending, Since: ago(since)}
	host.Record.State, host.Record.StateSince = infrav1.StateWaking, ago(since)
	host.Node, host.Kubelet.LastBeat = Node{}, time.Time{}
	answering(&host, power.Silent)
	return host
}

func TestKeptNodeMustShowANewBootBeforeItsHostCountsAsAwake(t *testing.T) {
	g := NewWithT(t)
	host := waking(20 * time.Second)
	host.Record.Shutdown = &infrav1.Shutdown{BootID: "1", SentTime: ago(time.Minute)}
	host.Node, host.Kubelet = drained().Node, drained().Kubelet
	g.Expect(Next(host, noon).Record.State).To(Equal(infrav1.StateWaking))
	host.Node.BootID = "2"
	g.Expect(Next(host, noon).Record.State).To(Equal(infrav1.StateAwake))
}

func TestTimeWithoutTheClusterDoesNotCountAgainstAWake(t *testing.T) {
	g := NewWithT(t)
	host := waking(time.Hour)
	host.WatchedSince = ago(time.Minute).Time
	step := Next(host, noon)
	g.Expect(step.Record.Claim).NotTo(BeNil())
	g.Expect(step.Wake).To(BeNumerically(">", 0))
	g.Expect(step.Node.Action).To(Equal(RestoreNode))
}

func TestRestGrowsWithEachFailureUpToACap(t *testing.T) {
	for before, rest := range map[int32]time.Duration{0: time.Minute, 1: 2 * time.Minute, 3: 8 * time.Minute, 5: 30 * time.Minute, 500: 30 * time.Minute} {
		g := NewWithT(t)
		host := waking(10 * time.Minute)
		if before > 0 {
			host.Record.Failure = &infrav1.Failure{Count: before}
		}
		step := Next(host, noon)
		g.Expect(step.Record.Claim).To(BeNil())
		g.Expect(step.Ready.Reason).To(Equal(infrav1.WakeTimedOutReason))
		g.Expect(step.Claimable.Message).To(ContainSubstring(moment(noon.Add(rest))))
	}
}

func TestMachineWaitsForANodeThatMustBeKeptAndCannotBe(t *testing.T) {
	for _, policy := range []infrav1.NodePolicy{infrav1.NodePolicyKeep, infrav1.NodePolicyDelete} {
		g := NewWithT(t)
		host := drained()
		host.Mode, host.NodePolicy = infrav1.ModeAlwaysOn, policy
		host.Claim, host.Record.Claim = GivenBack, &infrav1.Claim{Stage: infrav1.ClaimReturning, ProviderID: "id"}
		host.Node.Marks.Kept, host.Node.Protection = true, Unprotectable
		step := Next(host, noon)
		g.Expect(step.Record.Claim.Stage).To(Equal(infrav1.ClaimReturning))
		g.Expect(step.Ready.Reason).To(Equal(infrav1.NodeNotProtectedReason))
	}
}

func TestNodeStaysProtectedForAMomentAfterItsMachineHasGone(t *testing.T) {
	g := NewWithT(t)
	host := drained()
	host.Mode, host.Node.Marks.Kept = infrav1.ModeAlwaysOn, true
	host.Claim, host.Record.Claim = Void, &infrav1.Claim{Stage: infrav1.ClaimReturned, ProviderID: "id"}
	host.Claim, host.Record = Unclaimed, Next(host, noon).Record
	g.Expect(host.Record.Claim).To(BeNil())
	g.Expect(Next(host, noon.Add(12*time.Second)).Node.Marks.Kept).To(BeTrue())
	g.Expect(Next(host, noon.Add(15*time.Second)).Node.Marks.Kept).To(BeFalse())
}

func TestHostWhoseRecordIsNeverWrittenIsNotProbedInALoop(t *testing.T) {
	for name, scope := range map[string]Scope{"no Cluster": {Kind: Ending, Reason: infrav1.ClusterNotFoundReason}, "paused": {Kind: Paused}} {
		host := Observed{Scope: scope, Kubelet: Kubelet{LeaseDuration: testLease}}
		if scope.Kind == Paused {
			host.WatchedSince = ago(time.Hour).Time
		}
		answering(&host, power.Open)
		NewWithT(t).Expect(Next(host, noon).Probe).To(BeFalse(), name)
	}
}

func TestNodeThatNobodyWouldPutBackIsNeverGivenUp(t *testing.T) {
	for name, edit := range map[string]func(*Observed){
		"Unmanaged":      func(h *Observed) { h.Mode = infrav1.ModeUnmanaged },
		"a deleted host": func(h *Observed) { h.Scope = Scope{Kind: Ending, Reason: infrav1.ReleasingReason, HostDeleted: true} },
	} {
		host := drained()
		host.Claim, host.Record.Claim = GivenBack, &infrav1.Claim{Stage: infrav1.ClaimReturning, ProviderID: "id"}
		host.Node.Marks.Kept, host.Node.Protection = true, Unprotectable
		edit(&host)
		NewWithT(t).Expect(Next(host, noon)).To(And(
			HaveField("Record.Claim.Stage", infrav1.ClaimReturning), HaveField("Ready.Reason", infrav1.NodeNotProtectedReason)), name)
	}
}

func TestUnmanagedNodeGetsBackWhatPeoplePutOnItAndLosesOurClaimToALiftedCordon(t *testing.T) {
	host := drained()
	host.Mode, host.Node.Unschedulable, host.Node.Bare = infrav1.ModeUnmanaged, false, true
	NewWithT(t).Expect(Next(host, noon).Node).To(Equal(NodeStep{Action: MarkNode, Marks: Marks{Labelled: true, Held: true}, Refill: true}))
}

func TestMachineThatWasNeverProvisionedStaysForTheDrainOfItsRunningHost(t *testing.T) {
	host := drained()
	host.Claim, host.Record.Claim, host.Pods.Blocking = GivenBack, &infrav1.Claim{Stage: infrav1.ClaimReturning}, "pod a/b"
	NewWithT(t).Expect(Next(host, noon).Record.Claim.Stage).To(Equal(infrav1.ClaimReturning))
}

func TestWakeThatWasNeverSignalledDoesNotBlameTheFirmware(t *testing.T) {
	g := NewWithT(t)
	host := waking(10 * time.Minute)
	g.Expect(Next(host, noon).Ready.Message).To(ContainSubstring("could not be put back"))
	host.Calls.Wake = power.Call{Started: ago(time.Second).Time, Report: power.Report{Method: infrav1.MethodWakeOnLAN, Detail: "192.0.2.255:9 from eth0"}}
	g.Expect(Next(host, noon).Ready.Message).To(HavePrefix("No answer 10m after the first wake signal, by wakeOnLAN to 192.0.2.255:9 from eth0."))
}

func TestNodeCountsAsStartingFromItsWakeUntilItIsOpenForPods(t *testing.T) {
	g := NewWithT(t)
	host := waking(time.Minute)
	restored := Next(host, noon).Node.Marks
	g.Expect(restored).To(And(HaveField("Held", true), HaveField("Starting", true)))

	host.Node, host.Kubelet = Node{Exists: true, Ready: true, AwaitsCloudController: true, Marks: restored}, drained().Kubelet
	g.Expect(Next(host, noon)).To(And(HaveField("Record.State", infrav1.StateAwake), HaveField("Node.Marks", restored)))
	host.Node.AwaitsCloudController = false
	g.Expect(Next(host, noon).Node.Marks).To(Equal(Marks{Labelled: true}))
}
