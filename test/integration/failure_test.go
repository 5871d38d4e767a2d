package integration

import (
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

func TestDeadHostIsReplacedWithinTheSameMachine(t *testing.T) {
	s := newSite(t)
	dead := s.usedHost(priority(1))
	dead.SetFaults(sim.Faults{IgnoreWake: true})
	dead.edit(func(h *infrav1.PowerHost) { h.Spec.Timeouts.WakeSeconds = 8 })
	healthy := s.sleepingHost("b")
	packets := dead.packets()

	s.scale(1)
	s.Eventually(dead.machineName).ShouldNot(BeEmpty())
	machine := dead.machineName()
	s.Eventually(dead.node).ShouldNot(BeNil())
	s.waitRunning(1)

	s.Expect(s.machines()[0]).To(And(HaveField("Name", machine), HaveField("Status.NodeRef.Name", healthy.Name())))
	s.Expect(dead.packets()-packets).To(BeNumerically(">", 1), "the packet was not sent again")
	s.Expect(dead.ready()).To(says("False/WakeTimedOut", "8s", dead.Address(), "firmware"))
	s.Expect(dead.claimable()).To(says("False/Resting"))
	s.Eventually(dead.whyNodeIsKept).Should(says("True/NotKnownOff"), "it may have started behind a cut cable")

	dead.PressPowerButton()
	s.Eventually(dead.ready).Should(says("True/Idle"))
	s.Eventually(dead.claimable).Should(says("True/Claimable"))
}

func TestScalingUpWhileTheOnlyHostIsStillShuttingDown(t *testing.T) {
	s := newSite(t)
	h := s.claimedHost(shutdownTime(time.Hour))
	s.scale(0)
	s.Eventually(h.State).Should(Equal(sim.ShuttingDown))
	packets := h.packets()

	s.scale(1)
	s.Eventually(h.packets).Should(BeNumerically(">", packets))
	s.Expect(h.State()).To(Equal(sim.ShuttingDown), "the first packet was meant to be lost")
	h.PullPlug() // The shutdown ends.
	s.waitRunning(1)
	s.Expect(h.boots()).To(Equal(2))
}

func TestScalingDownDuringAWakePutsTheHostBackToSleep(t *testing.T) {
	s := newSite(t)
	h := s.sleepingHost("a", bootTime(time.Hour))
	s.addPool(1)
	s.Eventually(h.State).Should(Equal(sim.Booting))

	s.scale(0)
	s.waitRunning(0)
	s.Expect(h.State()).To(Equal(sim.Booting), "the Machine waited for a host that it never had")
	// The boot ends a while after the Machine has gone.
	h.SetBootTime(aWhile)
	h.Reboot()
	s.Eventually(h.shutdowns).Should(Equal(1))
	h.waitAsleep()
	s.Eventually(h.node).Should(BeNil())
}

func TestHostWhoseShutdownFailedIsTriedAgainAndCanBeClaimed(t *testing.T) {
	s := newSite(t)
	h := s.claimedHost(shutdownSeconds(5))
	uid := h.node().UID
	h.SetFaults(sim.Faults{IgnoreShutdown: true})

	s.scale(0)
	s.waitRunning(0)
	s.Eventually(h.ready).Should(says("False/ShutdownTimedOut", "5s"))
	s.Eventually(h.shutdowns).Should(BeNumerically(">", 1))

	s.scale(1)
	s.waitRunning(1)
	s.Expect(h.boots()).To(Equal(1))
	s.Expect(h.node().UID).To(Equal(uid))
	s.Expect(h.marks()).To(beOpenForPods)
	s.Eventually(h.ready).Should(says("True/Awake"))
	h.staysUp()
}

func TestHostThatHangsInItsShutdownKeepsItsNodeAndIsLeftAlone(t *testing.T) {
	s := newSite(t)
	h := s.claimedHost(shutdownSeconds(10))
	h.SetFaults(sim.Faults{HangOnShutdown: true})

	s.scale(0)
	s.waitRunning(0)
	s.Eventually(h.ready).Should(says("False/ShutdownTimedOut", "kubelet has stopped"))
	s.Expect(h.node()).NotTo(BeNil())
	s.Expect(h.shutdowns()).To(Equal(1))

	h.PullPlug()
	s.Eventually(h.ready).Should(says("True/Asleep"))
	s.Eventually(h.node).Should(BeNil())
}

func TestHostThatIsUpWithoutAKubeletIsLeftAlone(t *testing.T) {
	s := newSite(t)
	h := s.claimedHost(idleSeconds(1))
	h.SetFaults(sim.Faults{NoKubelet: true})
	s.Eventually(s.machineReadiness).Should(ConsistOf(says("False/InUseElsewhere")))

	s.scale(0)
	s.waitRunning(0)
	s.Eventually(h.ready).Should(says("False/InUseElsewhere"))
	s.scale(1)
	s.Eventually(s.machineReadiness).Should(ConsistOf(says("False/NoHostAvailable", "InUseElsewhere")))
	s.scale(0)
	h.annotate(infrav1.OverrideAnnotation, "AlwaysOff")
	h.staysUp()
	s.Expect(h.Stats().Commands).To(BeEmpty())
	s.Expect(h.node()).NotTo(BeNil())

	h.SetFaults(sim.Faults{})
	h.waitAsleep()
}

func TestHostThatDiedUnderItsMachineIsNotTheReplacementsFirstChoice(t *testing.T) {
	s := newSite(t)
	dead := s.claimedHost(priority(1))
	healthy := s.sleepingHost("b")
	dead.SetFaults(sim.Faults{IgnoreWake: true})
	dead.PullPlug()
	s.Eventually(s.machineReadiness).Should(ConsistOf(says("False/WentDark")))

	s.delete(&s.machines()[0])
	s.Eventually(s.machines).Should(ConsistOf(HaveField("Status.NodeRef.Name", healthy.Name())))
	s.Expect(dead.ready()).To(says("False/WentDark"))
}

func TestNodeDeletedUnderARunningKubeletIsPutBack(t *testing.T) {
	s := newSite(t)
	h := s.claimedHost()
	h.editNode(decorate)
	s.Eventually(h.record).Should(HaveField("Node.Labels", HaveKey("example.com/shelf")))
	uid := h.node().UID

	h.deleteNode()
	s.Eventually(h.node).Should(And(Satisfy(decorated), Not(HaveField("UID", uid))))
	s.Eventually(h.nodeReady).Should(BeTrue())
	s.Eventually(s.machineReadiness).Should(ConsistOf(says("True/Ready")))
}

func TestLostRecordDoesNotMoveAMachineOrStopItsHost(t *testing.T) {
	s := newSite(t)
	h := s.claimedHost()
	spare := s.sleepingHost("b", priority(1))
	machine := h.machineName()

	record := &infrav1.PowerHostRecord{ObjectMeta: s.meta(h.Name())}
	s.manager.Kill()
	s.change(record, func() { record.Finalizers = nil })
	s.delete(record)
	s.Eventually(h.record).Should(BeZero())
	s.startManager()

	s.Eventually(h.record).Should(HaveField("Claim", And(Not(BeNil()), HaveField("MachineName", machine), HaveField("Stage", infrav1.ClaimProvisioned))))
	s.Expect(h.shutdowns() + spare.packets()).To(BeZero())
}

func TestMachineWhoseHostWasRemovedByForceSaysSoAndFindsItAgain(t *testing.T) {
	s := newSite(t)
	h := s.claimedHost()
	spare := s.sleepingHost("b")
	s.manager.Kill()
	h.edit(func(object *infrav1.PowerHost) { object.Finalizers = nil })
	s.delete(h.ref())
	s.startManager()
	s.Eventually(s.machineReadiness).Should(ConsistOf(says("False/HostLost", "powerhost://")))

	s.waitGone(&infrav1.PowerHostRecord{ObjectMeta: s.meta(h.Name())})
	h.enrol()
	s.Eventually(s.machineReadiness).Should(ConsistOf(says("True/Ready")))
	s.Expect(h.shutdowns() + spare.packets()).To(BeZero())
}

func TestManagerCarriesOnAfterSIGKILLInEachState(t *testing.T) {
	s := newSite(t)
	h := s.sleepingHost("a", bootTime(4*time.Second), shutdownTime(2*time.Second))
	spare := s.sleepingHost("b", priority(-1))
	s.addPool(0)
	killIn := func(state infrav1.HostState) {
		t.Helper()
		s.Eventually(h.record).WithPolling(5 * time.Millisecond).Should(HaveField("State", state))
		s.restartManager()
	}

	killIn(infrav1.StateAsleep)
	s.scale(1)
	killIn(infrav1.StateWaking)
	killIn(infrav1.StateAwake)
	s.waitRunning(1)
	h.editNode(decorate)

	// Deleting the PowerMachine has the provider do the draining itself.
	pod, budget := h.runGuardedPod()
	s.manager.Kill()
	s.delete(&s.powerMachines()[0])
	s.scale(0)
	s.startManager()
	killIn(infrav1.StateDraining)
	s.Eventually(h.ready).Should(says("True/Draining", pod.Name))
	s.delete(budget)
	killIn(infrav1.StateStopping)
	killIn(infrav1.StateAsleep)
	s.waitRunning(0)
	h.waitAsleep()

	s.scale(1)
	s.waitRunning(1)
	s.Expect(h.node()).To(Satisfy(decorated))
	s.Expect(h.Stats()).To(And(HaveField("Boots", 2), HaveField("Shutdowns", 1)))
	s.Expect(spare.packets()).To(BeZero())
}

func TestManagerKilledAsItLogsInStillShutsTheHostDown(t *testing.T) {
	s := newSite(t)
	var once sync.Once
	killed := make(chan struct{})
	manager := s.manager
	h := s.claimedHost(hardware(func(o *sim.Options) {
		o.OnCommand = func(string) { once.Do(func() { manager.Kill(); close(killed) }) }
	}))

	s.scale(0)
	s.Eventually(killed).Should(BeClosed())
	s.Expect(h.shutdowns()).To(BeZero())
	s.startManager()
	h.waitAsleep()
	s.waitRunning(0)
}

func TestManagerNeverPutsItsOwnHostToSleep(t *testing.T) {
	s := newSite(t)
	h := s.claimedHost()
	// Cluster API is told to leave the pod, or else the manager would move.
	own := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "powerhost-system", Name: s.name, Labels: map[string]string{clusterv1.PodDrainLabel: "skip"}},
		Spec:       corev1.PodSpec{NodeName: h.Name(), Containers: []corev1.Container{{Name: "manager", Image: "manager"}}},
	}
	s.create(own)
	s.managerEnv = []string{"POD_NAME=" + own.Name, "POD_UID=" + string(own.UID), "NODE_NAME=" + h.Name()}
	s.restartManager()

	s.scale(0)
	s.waitRunning(0)
	s.Eventually(h.ready).Should(says("True/ManagerRunsHere"))
	h.staysUp()

	s.managerEnv = nil
	s.restartManager()
	h.waitAsleep()
}
