package host

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

const testLease = 40 * time.Second

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func ago(span time.Duration) metav1.MicroTime { return metav1.NewMicroTime(noon.Add(-span)) }

// drained is a host that passes the gate.
func drained() Snapshot {
	return Snapshot{
		Mode: infrav1.ModeAuto, Uncached: true, WatchedSince: ago(time.Hour).Time, Pods: &Pods{},
		Surroundings: Surroundings{Cluster: Object{Name: "Cluster c"}, CRDsChecked: true},
		Stored: infrav1.PowerHostRecordSpec{
			State: infrav1.StateDraining, StateSince: ago(time.Minute), ManagedSince: ago(time.Hour),
			Stay: &infrav1.Stay{Reason: infrav1.StayOver}, Node: &infrav1.RememberedNode{},
		},
		Node:    Node{Exists: true, Ready: true, BootID: "1", ProviderID: "id", Unschedulable: true, Marks: Marks{Labelled: true, Tainted: true, Cordoned: true}},
		Kubelet: Kubelet{LastHeartbeat: ago(time.Second).Time, LeaseDuration: testLease},
	}
}

func answering(host *Snapshot, answer power.Answer) {
	host.Calls.Answered = true
	host.Calls.Answer, host.Calls.Probe = answer, power.Call{Started: ago(time.Millisecond).Time, Finished: noon}
}

func TestEachConditionOfTheGateHoldsAShutdownBack(t *testing.T) {
	NewWithT(t).Expect(Next(drained(), noon).Orders.Sleep).NotTo(BeNil())
	for name, spoil := range map[string]func(*Snapshot){
		"a cached view":    func(h *Snapshot) { h.Uncached = false },
		"a pod":            func(h *Snapshot) { h.Pods.Blocking = "pod a/b" },
		"pods not listed":  func(h *Snapshot) { h.Pods = nil },
		"a lifted cordon":  func(h *Snapshot) { h.Node.Unschedulable = false },
		"no heartbeat yet": func(h *Snapshot) { h.Kubelet.LastHeartbeat = time.Time{} },
		"an old heartbeat": func(h *Snapshot) { h.Kubelet.LastHeartbeat = ago(testLease).Time },
		"no cluster":       func(h *Snapshot) { h.WatchedSince, h.Node = time.Time{}, Node{} },
		"the manager":      func(h *Snapshot) { h.RunsManager = true },
		"the last relay":   func(h *Snapshot) { h.LastRelayOf = "b" },
		"a pause":          func(h *Snapshot) { h.Surroundings.Host.Paused = true },
		"a refusal":        func(h *Snapshot) { h.Surroundings.ControlPlaneNode = true },
		"a deletion":       func(h *Snapshot) { h.Surroundings.Cluster.Deleting = true },
		"AlwaysOn":         func(h *Snapshot) { h.Mode = infrav1.ModeAlwaysOn },
		"Unmanaged":        func(h *Snapshot) { h.Mode = infrav1.ModeUnmanaged },
		"a claim in the nick": func(h *Snapshot) {
			h.Claim, h.Stored.Claim = Wanted, &infrav1.Claim{Stage: infrav1.ClaimPending, Since: ago(0)}
		},
	} {
		t.Run(name, func(t *testing.T) {
			host := drained()
			spoil(&host)
			NewWithT(t).Expect(Next(host, noon).Orders.Sleep).To(BeNil())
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
			host.Stored.State, host.Stored.Shutdown = infrav1.StateStopping, &infrav1.Shutdown{BootID: "1", SentTime: ago(time.Minute)}
			host.Kubelet.LastHeartbeat = ago(test.quiet).Time
			answering(&host, test.answer)
			NewWithT(t).Expect(Next(host, noon).Record.State).To(Equal(test.want))
		})
	}
}

// wakingFor is a claimed host that was signalled this long ago.
func wakingFor(since time.Duration) Snapshot {
	host := drained()
	host.Claim, host.Stored.Claim = Wanted, &infrav1.Claim{Stage: infrav1.ClaimPending, Since: ago(since)}
	host.Stored.State, host.Stored.StateSince = infrav1.StateWaking, ago(since)
	host.Node, host.Kubelet.LastHeartbeat = Node{}, time.Time{}
	answering(&host, power.Silent)
	return host
}

func TestKeptNodeMustShowANewBootBeforeItsHostCountsAsAwake(t *testing.T) {
	g := NewWithT(t)
	host := wakingFor(20 * time.Second)
	host.Stored.Shutdown = &infrav1.Shutdown{BootID: "1", SentTime: ago(time.Minute)}
	host.Node, host.Kubelet = drained().Node, drained().Kubelet
	g.Expect(Next(host, noon).Record.State).To(Equal(infrav1.StateWaking))
	host.Node.BootID = "2"
	g.Expect(Next(host, noon).Record.State).To(Equal(infrav1.StateAwake))
}

func TestTimeWithoutTheClusterDoesNotCountAgainstAWake(t *testing.T) {
	g := NewWithT(t)
	host := wakingFor(time.Hour)
	host.WatchedSince = ago(time.Minute).Time
	step := Next(host, noon)
	g.Expect(step.Record.Claim).NotTo(BeNil())
	g.Expect(step.Orders.Wake).NotTo(BeNil())
	g.Expect(step.Node.Action).To(Equal(RestoreNode))
}

func TestRestGrowsWithEachFailureUpToACap(t *testing.T) {
	for before, rest := range map[int32]time.Duration{0: time.Minute, 1: 2 * time.Minute, 3: 8 * time.Minute, 5: 30 * time.Minute, 500: 30 * time.Minute} {
		g := NewWithT(t)
		host := wakingFor(10 * time.Minute)
		if before > 0 {
			host.Stored.Failure = &infrav1.Failure{Count: before}
		}
		step := Next(host, noon)
		g.Expect(step.Record.Claim).To(BeNil())
		g.Expect(step.Conditions.Ready.Reason).To(Equal(infrav1.WakeTimedOutReason))
		g.Expect(step.Conditions.Claimable.Message).To(ContainSubstring(timestamp(noon.Add(rest))))
	}
}

func TestMachineWaitsForANodeThatMustBeKeptAndCannotBe(t *testing.T) {
	for _, policy := range []infrav1.NodePolicy{infrav1.NodePolicyKeep, infrav1.NodePolicyDelete} {
		g := NewWithT(t)
		host := drained()
		host.Mode, host.NodePolicy = infrav1.ModeAlwaysOn, policy
		host.Claim, host.Stored.Claim = GivenBack, &infrav1.Claim{Stage: infrav1.ClaimReturning, ProviderID: "id"}
		host.Node.Marks.Protected, host.Protection = true, Unprotectable
		step := Next(host, noon)
		g.Expect(step.Record.Claim.Stage).To(Equal(infrav1.ClaimReturning))
		g.Expect(step.Conditions.Ready.Reason).To(Equal(infrav1.NodeNotProtectedReason))
	}
}

func TestNodeStaysProtectedForAMomentAfterItsMachineHasGone(t *testing.T) {
	g := NewWithT(t)
	host := drained()
	host.Mode, host.Node.Marks.Protected = infrav1.ModeAlwaysOn, true
	host.Claim, host.Stored.Claim = Void, &infrav1.Claim{Stage: infrav1.ClaimReturned, ProviderID: "id"}
	host.Claim, host.Stored = Unclaimed, Next(host, noon).Record
	g.Expect(host.Stored.Claim).To(BeNil())
	g.Expect(Next(host, noon.Add(12*time.Second)).Node.Marks.Protected).To(BeTrue())
	g.Expect(Next(host, noon.Add(15*time.Second)).Node.Marks.Protected).To(BeFalse())
}

func TestHostWhoseRecordIsNeverWrittenIsNotProbedInALoop(t *testing.T) {
	host := Snapshot{Surroundings: Surroundings{Host: Object{Paused: true}}, Kubelet: Kubelet{LeaseDuration: testLease}, WatchedSince: ago(time.Hour).Time}
	answering(&host, power.Open)
	NewWithT(t).Expect(Next(host, noon).Watch.Changed).To(BeTemporally("<", host.Calls.Probe.Started))
}

func TestDecisionChangesNothingThatItIsGiven(t *testing.T) {
	for _, build := range []func() Snapshot{drained, silent, func() Snapshot { return wakingFor(time.Hour) }, func() Snapshot { return justJoined(infrav1.Bootstrap{}) }} {
		host := build()
		NewWithT(t).Expect(Next(host, noon).Record).NotTo(Equal(host.Stored))
		NewWithT(t).Expect(host).To(Equal(build()))
	}
}

func TestOneFaultHidesNoOther(t *testing.T) {
	host := serving()
	host.ConfigurationFault, host.Node.Ready, host.HasResetAnnotation = power.Faultf(infrav1.SecretNotFoundReason, "No Secret."), false, true
	NewWithT(t).Expect(Next(host, noon).Conditions).To(And(
		HaveField("Ready", Equal(*no(infrav1.SecretNotFoundReason, "No Secret."))),
		HaveField("Faults", HaveExactElements(
			HaveField("Type", infrav1.MethodFailingCondition), HaveField("Type", infrav1.MembershipFailingCondition), HaveField("Type", infrav1.KubeletFailingCondition)))))
}

func TestDisownedHostCountsAsNeverManagedOnlyWhileItIsUnmanaged(t *testing.T) {
	for mode, managed := range map[infrav1.HostMode]bool{infrav1.ModeUnmanaged: false, infrav1.ModeAuto: true} {
		host := putToSleep(time.Hour)
		host.Mode, host.HasDisownAnnotation = mode, true
		NewWithT(t).Expect(Next(host, noon).Record.ManagedSince).To(onlyIf(!managed, BeZero()), string(mode))
	}
}

func TestNodeThatNobodyWouldPutBackIsNeverGivenUp(t *testing.T) {
	for name, edit := range map[string]func(*Snapshot){
		"Unmanaged":      func(h *Snapshot) { h.Mode = infrav1.ModeUnmanaged },
		"a deleted host": func(h *Snapshot) { h.Surroundings.Host.Deleting = true },
	} {
		host := drained()
		host.Claim, host.Stored.Claim = GivenBack, &infrav1.Claim{Stage: infrav1.ClaimReturning, ProviderID: "id"}
		host.Node.Marks.Protected, host.Protection = true, Unprotectable
		edit(&host)
		NewWithT(t).Expect(Next(host, noon)).To(And(
			HaveField("Record.Claim.Stage", infrav1.ClaimReturning), HaveField("Conditions.Ready.Reason", infrav1.NodeNotProtectedReason)), name)
	}
}

func TestUnmanagedNodeGetsBackWhatPeoplePutOnItAndLosesOurClaimToALiftedCordon(t *testing.T) {
	host := drained()
	host.Mode, host.Node.Unschedulable, host.Node.Bare = infrav1.ModeUnmanaged, false, true
	NewWithT(t).Expect(Next(host, noon).Node).To(Equal(NodeStep{Action: MarkNode, Marks: Marks{Labelled: true, Tainted: true}, Refill: true}))
}

func TestMachineThatWasNeverProvisionedStaysForTheDrainOfItsRunningHost(t *testing.T) {
	host := drained()
	host.Claim, host.Stored.Claim, host.Pods.Blocking = GivenBack, &infrav1.Claim{Stage: infrav1.ClaimReturning}, "pod a/b"
	NewWithT(t).Expect(Next(host, noon).Record.Claim.Stage).To(Equal(infrav1.ClaimReturning))
}

func TestWakeThatWasNeverSignalledDoesNotBlameTheFirmware(t *testing.T) {
	g := NewWithT(t)
	host := wakingFor(10 * time.Minute)
	g.Expect(Next(host, noon).Conditions.Ready.Message).To(ContainSubstring("could not be put back"))
	host.Calls.Wake, host.Calls.WakeReport = power.Call{Started: ago(time.Second).Time}, power.Report{Method: infrav1.MethodWakeOnLAN, Detail: "192.0.2.255:9 from eth0"}
	g.Expect(Next(host, noon).Conditions.Ready.Message).To(HavePrefix("No answer 10m after the first wake signal, by wakeOnLAN to 192.0.2.255:9 from eth0."))
}

func TestNodeCountsAsStartingFromItsWakeUntilItIsOpenForPods(t *testing.T) {
	g := NewWithT(t)
	host := wakingFor(time.Minute)
	restored := Next(host, noon).Node.Marks
	g.Expect(restored).To(And(HaveField("Tainted", true), HaveField("Starting", true)))

	host.Node, host.Kubelet = Node{Exists: true, Ready: true, AwaitsCloudController: true, Marks: restored}, drained().Kubelet
	g.Expect(Next(host, noon)).To(And(HaveField("Record.State", infrav1.StateAwake), HaveField("Node.Marks", restored)))
	host.Node.AwaitsCloudController = false
	g.Expect(Next(host, noon).Node.Marks).To(Equal(Marks{Labelled: true}))
}

func TestRequestThatIsStillOnItsWayIsCalledOffWhenTheGateCloses(t *testing.T) {
	waiting := func() Snapshot {
		host := drained()
		host.Stored.State, host.Stored.Shutdown = infrav1.StateStopping, &infrav1.Shutdown{BootID: "1", AttemptTime: ago(time.Minute)}
		host.Calls.Sleep.Running = true
		return host
	}
	NewWithT(t).Expect(Next(waiting(), noon).AbortSleep).To(BeFalse())
	for name, spoil := range map[string]func(*Snapshot){
		"no cluster":     func(h *Snapshot) { h.WatchedSince, h.Node = time.Time{}, Node{} },
		"the last relay": func(h *Snapshot) { h.LastRelayOf = "b" },
		"a freeze":       func(h *Snapshot) { h.Limits.Freeze = "No sleep." },
		"a pause":        func(h *Snapshot) { h.Surroundings.Host.Paused = true },
		"a deletion":     func(h *Snapshot) { h.Surroundings.Cluster.Deleting = true },
		"AlwaysOn":       func(h *Snapshot) { h.Mode = infrav1.ModeAlwaysOn },
	} {
		t.Run(name, func(t *testing.T) {
			host := waiting()
			spoil(&host)
			NewWithT(t).Expect(Next(host, noon).AbortSleep).To(BeTrue())
		})
	}
}

func TestSignalThatIsStillOnItsWayIsCalledOffOnceTheHostIsUp(t *testing.T) {
	g, host := NewWithT(t), wakingFor(20*time.Second)
	host.Calls.Wake.Running = true
	g.Expect(Next(host, noon).AbortWake).To(BeFalse())
	host.Node, host.Kubelet = drained().Node, drained().Kubelet
	g.Expect(Next(host, noon).AbortWake).To(BeTrue())
}
