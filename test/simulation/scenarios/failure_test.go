package scenarios

import (
	"slices"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	. "github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/hardware"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

var shelfTaint = corev1.Taint{Key: "example.com/shelf", Value: "top", Effect: corev1.TaintEffectNoSchedule}

// shelve gives a Node what only a person could put back.
func shelve(node *corev1.Node) {
	metav1.SetMetaDataLabel(&node.ObjectMeta, shelfTaint.Key, shelfTaint.Value)
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, "example.com/owner", "lab")
	node.Spec.Taints = append(node.Spec.Taints, shelfTaint)
}

func shelved(node *corev1.Node) bool {
	return node != nil && node.Labels[shelfTaint.Key] == shelfTaint.Value && node.Annotations["example.com/owner"] == "lab" &&
		slices.Contains(node.Spec.Taints, shelfTaint)
}

func TestDeadHostIsReplacedWithinTheSameMachine(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		dead := s.UsedHost(Priority(1))
		dead.SetFaults(hardware.Faults{IgnoreWake: true})
		healthy := s.SleepingHost("b")
		packets := dead.Packets()

		s.Scale(1)
		s.Eventually(dead.MachineName).ShouldNot(BeEmpty())
		machine := dead.MachineName()
		s.Eventually(dead.Node).ShouldNot(BeNil())
		s.WaitRunning(1)

		s.Expect(s.Machines()[0]).To(And(HaveField("Name", machine), HaveField("Status.NodeRef.Name", healthy.Name())))
		s.Expect(dead.Packets()-packets).To(BeNumerically(">", 1), "the packet was not sent again")
		s.Expect(dead.Ready()).To(Says("False/WakeTimedOut", "198.19.255.255:9", "firmware"))
		s.Expect(dead.Ready()).To(ContainSubstring("No answer %ds after", 2*slices.Max(dead.Record().Timings.WakeSeconds)))
		s.Expect(dead.Claimable()).To(Says("False/Resting"))
		s.Eventually(dead.Condition).WithArguments(infrav1.NodeKeptCondition).Should(Says("True/NotKnownOff"), "it may have started behind a cut cable")

		dead.PressPowerButton()
		s.Eventually(dead.Ready).Should(Says("True/Idle"))
		s.Eventually(dead.Claimable).Should(Says("True/Claimable"))
	})
}

func TestScalingUpWhileTheOnlyHostIsStillShuttingDown(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.ClaimedHost(ShutdownTime(time.Hour))
		s.Scale(0)
		s.Eventually(h.State).Should(Equal(hardware.ShuttingDown))
		packets := h.Packets()

		s.Scale(1)
		s.Eventually(h.Packets).Should(BeNumerically(">", packets))
		s.Expect(h.State()).To(Equal(hardware.ShuttingDown), "the first packet was meant to be lost")
		h.PullPlug() // The shutdown ends.
		s.Eventually(h.Boots).WithTimeout(time.Minute).Should(Equal(2))
		s.WaitRunning(1)
		s.Expect(h.Boots()).To(Equal(2))
	})
}

func TestScalingDownDuringAWakePutsTheHostBackToSleep(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.SleepingHost("a", BootTime(3*time.Minute))
		s.AddPool(1)
		s.Eventually(h.State).Should(Equal(hardware.Booting))

		s.Scale(0)
		s.WaitRunning(0)
		s.Expect(h.State()).To(Equal(hardware.Booting), "the Machine waited for a host that it never had")
		s.Eventually(h.State).Should(Equal(hardware.Up))
		s.Eventually(h.Shutdowns).WithTimeout(time.Minute).Should(Equal(1))
		h.WaitAsleep()
		s.Eventually(h.Node).Should(BeNil())
	})
}

func TestHostWhoseShutdownFailedIsTriedAgainAndCanBeClaimed(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.ClaimedHost()
		uid := h.Node().UID
		h.SetFaults(hardware.Faults{IgnoreShutdown: true})

		s.Scale(0)
		s.WaitRunning(0)
		s.Eventually(h.Ready).Should(Says("False/ShutdownTimedOut", "3m"))
		s.Eventually(h.Shutdowns).Should(BeNumerically(">", 1))

		s.Scale(1)
		s.WaitRunning(1)
		s.Expect(h.Boots()).To(Equal(1))
		s.Expect(h.Node().UID).To(Equal(uid))
		s.Expect(h.Marks()).To(Or(BeEmpty(), ConsistOf(infrav1.KeepLabel)))
		s.Eventually(h.Ready).Should(Says("True/Awake"))
		h.StaysUp()
	})
}

func TestHostThatHangsInItsShutdownKeepsItsNodeAndIsLeftAlone(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.ClaimedHost()
		h.SetFaults(hardware.Faults{HangOnShutdown: true})

		s.Scale(0)
		s.WaitRunning(0)
		s.Eventually(h.Ready).Should(Says("False/ShutdownTimedOut", "kubelet has stopped"))
		s.Consistently(h.Node).ShouldNot(BeNil())
		s.Expect(h.Shutdowns()).To(Equal(1))

		h.PullPlug()
		s.Eventually(h.Ready).Should(Says("True/Asleep"))
		s.Eventually(h.Node).Should(BeNil())
	})
}

func TestHostThatIsUpWithoutAKubeletIsLeftAlone(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.ClaimedHost()
		h.SetFaults(hardware.Faults{NoKubelet: true})
		s.Eventually(s.MachineReadiness).Should(ConsistOf(Says("False/InUseElsewhere")))

		s.Scale(0)
		s.WaitRunning(0)
		s.Eventually(h.Ready).Should(Says("False/InUseElsewhere"))
		s.Scale(1)
		s.Eventually(s.MachineReadiness).Should(ConsistOf(Says("False/NoHostAvailable", "InUseElsewhere")))
		s.Scale(0)
		time.Sleep(Patience)
		h.Annotate(infrav1.OverrideAnnotation, "AlwaysOff")
		h.StaysUp()
		s.Expect(h.Stats()).To(And(HaveField("Commands", 0), HaveField("Shutdowns", 0)))
		s.Expect(h.Node()).NotTo(BeNil())

		h.SetFaults(hardware.Faults{})
		h.WaitAsleep()
	})
}

func TestHostThatDiedUnderItsMachineIsNotTheReplacementsFirstChoice(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		dead := s.ClaimedHost(Priority(1))
		healthy := s.SleepingHost("b")
		failPowerSupply(dead)
		s.Eventually(s.MachineReadiness).Should(ConsistOf(Says("False/WentDark")))

		s.Delete(&s.Machines()[0])
		s.Eventually(s.Machines).Should(ConsistOf(HaveField("Status.NodeRef.Name", healthy.Name())))
		s.Expect(dead.Ready()).To(Says("False/WentDark"))
	})
}

func TestNodeDeletedUnderARunningKubeletIsPutBack(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.ClaimedHost()
		h.EditNode(shelve)
		s.Eventually(h.Record).Should(HaveField("Node.Labels", HaveKey(shelfTaint.Key)))
		uid := h.Node().UID

		s.Delete(h.Node())
		s.Eventually(h.Node).WithTimeout(time.Minute).Should(And(Satisfy(shelved), Not(HaveField("UID", uid))))
		s.Eventually(h.NodeReady).Should(BeTrue())
		s.Eventually(s.MachineReadiness).Should(ConsistOf(Says("True/Ready")))
	})
}

func TestLostRecordDoesNotMoveAMachineOrStopItsHost(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.ClaimedHost()
		spare := s.SleepingHost("b", Priority(1))
		machine := s.Machines()[0].Name

		record := &infrav1.PowerHostRecord{ObjectMeta: s.Meta(h.Name())}
		s.KillManager()
		s.Change(record, func() { record.Finalizers = nil })
		s.Delete(record)
		s.Expect(h.Record()).To(BeZero())
		s.StartManager()

		s.Eventually(h.Record).Should(HaveField("Claim", And(Not(BeNil()), HaveField("MachineName", machine), HaveField("Stage", infrav1.ClaimProvisioned))))
		h.StaysUp()
		s.Expect(h.Shutdowns() + spare.Packets()).To(BeZero())
	})
}

func TestMachineWhoseHostWasRemovedByForceSaysSoAndFindsItAgain(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.ClaimedHost()
		spare := s.SleepingHost("b")
		s.KillManager()
		h.Edit(func(object *infrav1.PowerHost) { object.Finalizers = nil })
		s.Delete(h.Ref())
		s.StartManager()
		s.Eventually(s.MachineReadiness).Should(ConsistOf(Says("False/HostLost", "powerhost://")))

		s.WaitGone(&infrav1.PowerHostRecord{ObjectMeta: s.Meta(h.Name())})
		h.Enrol()
		s.Eventually(s.MachineReadiness).Should(ConsistOf(Says("True/Ready")))
		h.StaysUp()
		s.Expect(h.Shutdowns() + spare.Packets()).To(BeZero())
	})
}

func TestManagerCarriesOnAfterSIGKILLInEachState(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h, spare := s.SleepingHost("a"), s.SleepingHost("b", Priority(-1))
		s.AddPool(0)
		killIn := func(state infrav1.HostState) {
			s.T.Helper()
			s.WaitFor("state "+string(state), func() bool { return h.Record().State == state })
			s.RestartManager()
		}

		killIn(infrav1.StateAsleep)
		s.Scale(1)
		killIn(infrav1.StateWaking)
		killIn(infrav1.StateAwake)
		s.WaitRunning(1)
		h.EditNode(shelve)

		// Deleting the PowerMachine has the provider do the draining itself.
		pod, budget := h.RunGuardedPod()
		s.KillManager()
		s.Delete(&s.PowerMachines()[0])
		s.Scale(0)
		s.StartManager()
		killIn(infrav1.StateDraining)
		s.Eventually(h.Ready).Should(Says("True/Draining", pod.Name))
		s.Delete(budget)
		killIn(infrav1.StateStopping)
		killIn(infrav1.StateAsleep)
		s.WaitRunning(0)
		h.WaitAsleep()

		s.Scale(1)
		s.WaitRunning(1)
		s.Expect(h.Node()).To(Satisfy(shelved))
		s.Expect(h.Stats()).To(And(HaveField("Boots", 2), HaveField("Shutdowns", 1)))
		s.Expect(spare.Packets()).To(BeZero())
	})
}

func TestManagerKilledAsItLogsInStillShutsTheHostDown(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.ClaimedHost()
		var once sync.Once
		s.Manager.OnCall = append(s.Manager.OnCall, func(call kube.Call) {
			if call.Kind == string(infrav1.MethodSSH) && call.Verb != "login" {
				once.Do(func() { s.Store.Loop.After(0, s.KillManager) })
			}
		})

		s.Scale(0)
		s.Eventually(s.ManagerRuns).Should(BeFalse())
		s.Expect(h.Stats()).To(And(HaveField("Commands", 1), HaveField("Shutdowns", 0)))
		s.StartManager()
		s.Eventually(h.Shutdowns).WithTimeout(time.Minute).Should(Equal(1))
		h.WaitAsleep()
		s.WaitRunning(0)
	})
}

func TestManagerBesideAKubeletStillKnowsItsHostWhenTheNodeIsDeleted(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.ClaimedHost()
		s.ManagerOptions.BootID = h.BootID()
		s.RestartManager()
		time.Sleep(5 * time.Minute)
		s.Delete(h.Node())
		s.Scale(0)
		s.WaitRunning(0)
		s.Eventually(h.Ready).Should(Says("True/ManagerRunsHere"))
		h.StaysUp()
	})
}

func TestManagerNeverPutsItsOwnHostToSleep(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.ClaimedHost()
		elsewhere := s.ManagerOptions
		// Cluster API is told to leave the pod, or else the manager would move.
		own := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: elsewhere.Namespace, Name: "manager", Labels: map[string]string{clusterv1.PodDrainLabel: "skip"}},
			Spec:       corev1.PodSpec{NodeName: h.Name(), Containers: []corev1.Container{{Name: "manager", Image: "manager"}}},
		}
		s.Create(own)
		s.ManagerOptions.PodName, s.ManagerOptions.PodUID, s.ManagerOptions.NodeName = own.Name, own.UID, h.Name()
		s.RestartManager()

		s.Scale(0)
		s.WaitRunning(0)
		s.Eventually(h.Ready).Should(Says("True/ManagerRunsHere"))
		h.StaysUp()

		s.ManagerOptions = elsewhere
		s.RestartManager()
		h.WaitAsleep()
	})
}
