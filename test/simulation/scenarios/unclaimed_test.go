package scenarios

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/hardware"
)

func TestRunningHostThatWasNeverClaimedIsLeftAlone(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		h := s.RunningHost("a")
		pod := h.RunPod("web", nil)
		s.Eventually(h.Ready).Should(simulation.Says("True/NeverClaimed"))
		time.Sleep(time.Hour)
		expectUntouched(s, []*simulation.Host{h}, []*corev1.Pod{pod})
	})
}

func TestHostAtRestCausesNoWrites(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		awake := s.ClaimedHost()
		asleep := s.SleepingHost("b")
		s.Eventually(asleep.Ready).Should(simulation.Says("True/Asleep"))
		s.Eventually(awake.Record).Should(HaveField("SSHHostKey", Not(BeEmpty())))
		s.Eventually(awake.Ready).Should(simulation.Says("True/Awake"))
		versions := func() []string {
			var all []string
			for _, h := range s.Hosts() {
				all = append(all, simulation.Get[infrav1.PowerHost](s, simulation.Namespace, h.Name()).ResourceVersion, simulation.Get[infrav1.PowerHostRecord](s, simulation.Namespace, h.Name()).ResourceVersion)
			}
			return all
		}
		before := versions()
		s.Consistently(versions).WithTimeout(time.Hour).WithPolling(time.Minute).Should(Equal(before))
		s.Expect(awake.Stats().Logins).To(Equal(1))
	})
}

func TestHostStartedByHandIsHeldThenDrainedAndPutToSleep(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		h := s.ClaimedHost(simulation.IdleSeconds(0))
		h.EditNode(decorate)
		s.Scale(0)
		s.WaitRunning(0)
		h.WaitAsleep()
		s.Eventually(h.Node).Should(BeNil())

		// Its kubelet registers a Node that has nothing of the old one's.
		h.Boot()
		s.Eventually(h.Node).Should(Satisfy(decorated))
		s.Eventually(h.Marks).Should(ConsistOf(infrav1.UnclaimedTaint))
		s.Eventually(h.Ready).Should(simulation.Says("True/Idle"))
		pod, budget := h.RunGuardedPod()
		h.StaysUp()

		h.Edit(func(h *infrav1.PowerHost) { h.Spec.Timeouts.IdleSeconds = new(int32(600)) })
		s.Eventually(h.Ready).Should(simulation.Says("True/Draining", budget.Name))
		h.StaysUp()
		s.Expect(s.PodRuns(pod)).To(BeTrue())
		s.Delete(budget)
		h.WaitAsleep()
		s.Eventually(h.Node).Should(BeNil())
		s.Expect(h.Claimable()).To(simulation.Says("True/Claimable"))
	})
}

func TestEditOfABareNodeOutlivesWhatWasRemembered(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		h := s.ClaimedHost(simulation.IdleSeconds(0), simulation.Hardware(func(o *hardware.Options) { o.Labels["site"] = "as-registered" }))
		h.EditNode(func(node *corev1.Node) {
			decorate(node)
			node.Labels["site"], node.Labels["team"] = "not-as-registered", "old"
		})
		s.Scale(0)
		s.WaitRunning(0)
		h.WaitAsleep()
		s.Eventually(h.Node).Should(BeNil())

		h.Annotate(clusterv1.PausedAnnotation, "true")
		s.Eventually(h.Claimable).Should(simulation.Says("False/Paused"))
		h.Boot()
		h.EditNode(func(node *corev1.Node) { node.Labels["team"] = "new" })
		h.Annotate(clusterv1.PausedAnnotation, "")

		s.Eventually(h.Node).Should(Satisfy(decorated))
		wanted := And(HaveKeyWithValue("team", "new"), HaveKeyWithValue("site", "not-as-registered"))
		s.Expect(h.Node().Labels).To(wanted)
		s.Eventually(h.Record).Should(HaveField("Node.Labels", wanted))
	})
}

func TestClaimCallsOffTheDrainOfAnIdleHost(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		h := s.UsedHost(simulation.IdleSeconds(0)).Boot()
		pod, _ := h.RunGuardedPod()
		h.Edit(func(h *infrav1.PowerHost) { h.Spec.Timeouts.IdleSeconds = new(int32(600)) })
		s.Eventually(h.Marks).Should(ContainElement("cordon"))

		s.Scale(1)
		s.WaitRunning(1)
		s.Expect(h.Marks()).To(BeEmpty())
		s.Expect(s.PodRuns(pod)).To(BeTrue())
		s.Expect(h.Shutdowns()).To(Equal(1))
	})
}

func maintainedAfter(after, awake int32) simulation.HostOption {
	return simulation.Spec(func(s *infrav1.PowerHostSpec) {
		s.Maintenance = infrav1.HostMaintenance{AfterSeconds: &after, AwakeSeconds: awake}
	})
}

func TestLongSleepersAreWokenForMaintenanceAFewAtATime(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		never := s.SleepingHost("never", maintainedAfter(0, 900))
		var due []*simulation.Host
		for i := range 5 {
			due = append(due, s.SleepingHost(strconv.Itoa(i), maintainedAfter(3600, 900)))
		}

		var most int
		s.Fleet.OnEvent = append(s.Fleet.OnEvent, func(hardware.Event) {
			most = max(most, len(slices.DeleteFunc(s.Hosts(), func(h *simulation.Host) bool { return !h.KubeletRunning() })))
		})
		s.Consistently(s.Powered).WithTimeout(59 * time.Minute).WithPolling(time.Minute).Should(BeEmpty())
		time.Sleep(time.Hour)
		for _, h := range due {
			s.Expect(h.Stats()).To(And(HaveField("Boots", 1), HaveField("Shutdowns", 1)))
		}
		s.Expect(most).To(Equal(2))
		s.Expect(never.Packets()).To(BeZero())
	})
}

func TestRebootDaemonFinishesBeforeMaintenanceEnds(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		const kured = "weave.works/kured-reboot-in-progress"
		h := s.SleepingHost("a", maintainedAfter(3600, 900))
		time.Sleep(time.Hour)
		s.Eventually(h.Ready).Should(simulation.Says("True/Maintenance", "put to sleep at"))
		s.Eventually(h.Marks).Should(ConsistOf(infrav1.UnclaimedTaint))
		uid := h.Node().UID

		h.EditNode(func(node *corev1.Node) {
			node.Spec.Unschedulable = true
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, kured, "now")
		})
		s.Eventually(h.Ready).Should(simulation.Says("True/Maintenance", "reboot daemon"))
		time.Sleep(15 * time.Minute)
		h.SetBootTime(2 * time.Minute)
		h.Reboot()
		s.Eventually(h.ReportedState).Should(Equal(infrav1.StateWaking))
		s.Eventually(h.ReportedState).Should(Equal(infrav1.StateAwake))
		s.Expect(h.Node().UID).To(Equal(uid))
		s.Expect(h.Shutdowns()).To(BeZero())

		h.EditNode(func(node *corev1.Node) {
			node.Spec.Unschedulable = false
			delete(node.Annotations, kured)
		})
		h.WaitAsleep()
		s.Eventually(h.Claimable).Should(simulation.Says("True/Claimable"))
	})
}

func TestClaimedHostThatGoesDarkIsWokenAgainAndARebootIsNotDisturbed(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		h := s.ClaimedHost()
		spare := s.SleepingHost("b")
		uid, machine := h.Node().UID, h.MachineName()

		h.PullPlug()
		s.Eventually(h.Boots).Should(Equal(2))
		s.Eventually(h.Ready).Should(simulation.Says("True/Awake"))

		h.SetBootTime(15 * time.Minute)
		h.Reboot()
		s.Eventually(s.MachineReadiness).Should(ConsistOf(simulation.Says("False/WakeTimedOut")))
		s.Eventually(s.MachineReadiness).Should(ConsistOf(simulation.Says("True/Ready")))
		s.Expect(h.Stats()).To(And(HaveField("Boots", 3), HaveField("Shutdowns", 0)))
		s.Expect(h.Node().UID).To(Equal(uid))
		s.Expect(h.MachineName()).To(Equal(machine))
		s.Expect(h.Marks()).To(BeEmpty())
		s.Expect(spare.Packets()).To(BeZero())
	})
}

func TestAlwaysOnHostIsAnInstantSpareThatNeverSleeps(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		sleeping := s.SleepingHost("a", simulation.Priority(9))
		h := s.SleepingHost("b", simulation.Mode(infrav1.ModeAlwaysOn))
		s.Eventually(h.Ready).Should(simulation.Says("True/Awake", "AlwaysOn"))
		s.Eventually(h.Marks).Should(ConsistOf(infrav1.UnclaimedTaint))
		uid := h.Node().UID

		s.AddPool(1)
		s.WaitRunning(1)
		s.Expect(h.Marks()).To(BeEmpty())
		s.Scale(0)
		s.WaitRunning(0)
		s.Eventually(h.Marks).Should(ConsistOf(infrav1.UnclaimedTaint))
		s.Consistently(h.Shutdowns).WithTimeout(time.Hour).Should(BeZero())
		s.Expect(h.Node().UID).To(Equal(uid))
		s.Expect(sleeping.Packets()).To(BeZero())
	})
}

func TestAlwaysOffReplacesTheMachineOrDrainsTheHostItself(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		claimed := s.ClaimedHost()
		claimed.RunPod("a", nil)
		machine := claimed.MachineName()
		spare := s.SleepingHost("b")
		unclaimed := s.NewHost("c").Boot()
		unclaimed.RunPod("c", nil)
		unclaimed.Object.Spec.Mode = infrav1.ModeAlwaysOff
		unclaimed.Enrol()

		claimed.Annotate(infrav1.OverrideAnnotation, "AlwaysOff")
		claimed.WaitAsleep()
		unclaimed.WaitAsleep()
		s.Eventually(s.Machines).Should(ConsistOf(And(HaveField("Status.NodeRef.Name", spare.Name()), Not(HaveField("Name", machine)))))
		s.Eventually(claimed.Claimable).Should(simulation.Says("False/AlwaysOff"))
	})
}

func TestOverrideWinsOverTheSpecUntilItEnds(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		h := s.SleepingHost("a", simulation.Mode(infrav1.ModeAlwaysOff))

		h.Annotate(infrav1.OverrideAnnotation, "On")
		s.Eventually(h.Ready).Should(simulation.Says("False/InvalidOverride", `"On"`, "AlwaysOn"))
		h.Annotate(infrav1.OverrideUntilAnnotation, "tomorrow")
		s.Eventually(h.Ready).Should(simulation.Says("False/InvalidOverride", `"tomorrow"`))
		s.Expect(h.Packets()).To(BeZero())

		until := time.Now().Add(20 * time.Minute).Truncate(time.Second)
		h.Annotate(infrav1.OverrideUntilAnnotation, until.Format(time.RFC3339))
		h.Annotate(infrav1.OverrideAnnotation, "AlwaysOn")
		s.Eventually(h.Status).Should(And(HaveField("State", infrav1.StateAwake), HaveField("Mode", infrav1.ModeAlwaysOn)))
		s.Eventually(h.Shutdowns).Should(Equal(1))
		s.Expect(time.Now()).To(And(BeTemporally(">=", until), BeTemporally("<", until.Add(15*time.Second))))
		h.WaitAsleep()

		// The end that has passed does not apply to the next override.
		h.Annotate(infrav1.OverrideAnnotation, "AlwaysOn")
		s.Eventually(h.Boots).Should(Equal(2))
		s.Expect(s.Events(h.Object.Name)).To(ContainElement("OverrideEnded"))
	})
}

func TestUnmanagedHostIsOnlyObserved(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		h := s.ClaimedHost()
		h.Edit(func(h *infrav1.PowerHost) { h.Spec.Mode = infrav1.ModeUnmanaged })
		s.Eventually(h.Ready).Should(simulation.Says("True/Unmanaged"))
		s.Scale(0)
		s.WaitRunning(0)
		s.Consistently(h.Shutdowns).WithTimeout(time.Hour).Should(BeZero())
		s.Expect(h.NodeReady()).To(BeTrue())

		packets := h.Packets()
		h.PullPlug()
		s.Eventually(h.ReportedState).Should(Equal(infrav1.StateAsleep))
		s.Scale(1)
		s.Eventually(s.MachineReadiness).Should(ConsistOf(simulation.Says("False/NoHostAvailable", "1 Unmanaged")))
		s.Expect(h.Packets()).To(Equal(packets))
		s.Expect(h.Node()).NotTo(BeNil())

		// The cordon of that scale-down is not taken for a person's.
		h.Edit(func(h *infrav1.PowerHost) { h.Spec.Mode = "" })
		s.WaitRunning(1)
		s.Expect(h.Marks()).To(beOpenAfterItsMachine)
	})
}

func TestPausedHostHoldsItsMachineUntilItIsResumed(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		h := s.ClaimedHost()
		h.Annotate(clusterv1.PausedAnnotation, "true")
		s.Eventually(func() string { return simulation.Condition(h.Status().Conditions, clusterv1.PausedCondition) }).Should(simulation.Says("True/Paused"))

		s.Scale(0)
		s.Eventually(s.MachineReadiness).Should(ConsistOf(simulation.Says("False/Deleting", clusterv1.PausedAnnotation)))
		h.StaysUp()
		h.Annotate(clusterv1.PausedAnnotation, "")
		h.WaitAsleep()
		s.WaitRunning(0)
	})
}

func TestPausedClusterPausesEveryKind(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		h := s.ClaimedHost()
		cluster := &clusterv1.Cluster{ObjectMeta: s.Meta(simulation.ClusterName)}
		s.Change(cluster, func() { cluster.Spec.Paused = new(true) })
		s.Eventually(func() []string {
			return []string{
				h.Condition(clusterv1.PausedCondition),
				simulation.Condition(s.PowerMachines()[0].Status.Conditions, clusterv1.PausedCondition),
				simulation.Condition(simulation.Get[infrav1.PowerCluster](s, simulation.Namespace, simulation.ClusterName).Status.Conditions, clusterv1.PausedCondition),
				simulation.Condition(simulation.Get[controlplanev1.AdoptedControlPlane](s, simulation.Namespace, simulation.ClusterName).Status.Conditions, clusterv1.PausedCondition),
			}
		}).Should(HaveEach(simulation.Says("True/Paused")))

		packets := h.Packets()
		h.PullPlug()
		s.Eventually(h.ReportedState).Should(Equal(infrav1.StateAsleep))
		s.Consistently(h.Packets).Should(Equal(packets))
		s.Change(cluster, func() { cluster.Spec.Paused = nil })
		s.Eventually(h.Boots).Should(Equal(2))
	})
}

func TestNewerOfTwoHostsWithOneNodeNameOrMACAddressIsRefused(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		first := s.ClaimedHost()
		sameNode, sameMAC := s.NewHost("b", simulation.Mode(infrav1.ModeAlwaysOff)), s.NewHost("c", simulation.Mode(infrav1.ModeAlwaysOn))
		sameNode.Object.Spec.NodeName, sameNode.Object.Spec.Address = first.Name(), first.Address()
		sameNode.Object.Spec.Power.SSH = first.Object.Spec.Power.SSH
		sameMAC.Object.Spec.Power.WakeOnLAN.MACAddress = strings.ToUpper(strings.ReplaceAll(first.MAC(), ":", "-"))
		sameNode.Enrol()
		sameMAC.Enrol()

		s.Eventually(sameNode.Ready).Should(simulation.Says("False/DuplicateHost", first.Name(), "Node name"))
		s.Eventually(sameMAC.Ready).Should(simulation.Says("False/DuplicateHost", first.Name(), "MAC address"))
		s.Scale(2)
		s.Eventually(s.MachineReadiness).Should(ConsistOf(simulation.Says("True/Ready"), simulation.Says("False/NoHostAvailable")))
		first.StaysUp()
		s.Expect(first.Marks()).To(BeEmpty())

		sameMAC.Edit(func(h *infrav1.PowerHost) { h.Spec.Power.WakeOnLAN.MACAddress = sameMAC.MAC() })
		s.WaitRunning(2)
	})
}

func TestControlPlaneNodeIsNeverClaimedOrSwitched(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		h := s.RunningHost("a", simulation.Hardware(func(o *hardware.Options) { o.Labels["node-role.kubernetes.io/control-plane"] = "" }))
		s.AddPool(1)
		s.Eventually(s.MachineReadiness).Should(ConsistOf(simulation.Says("False/NoHostAvailable", "ControlPlaneNode")))
		h.Annotate(infrav1.OverrideAnnotation, "AlwaysOff")
		h.StaysUp()
		s.Expect(h.Ready()).To(simulation.Says("False/ControlPlaneNode"))
		s.Expect(h.Marks()).To(BeEmpty())
	})
}
