package integration

import (
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

func TestRunningHostThatWasNeverClaimedIsLeftAlone(t *testing.T) {
	s := newSite(t)
	h := s.runningHost("a", idleSeconds(1))
	pod := h.runPod("web", nil)
	s.Eventually(h.ready).Should(says("True/NeverClaimed"))
	h.staysUp()
	s.expectUntouched([]*host{h}, []*corev1.Pod{pod})
}

func TestHostAtRestCausesNoWrites(t *testing.T) {
	s := newSite(t)
	awake := s.claimedHost()
	asleep := s.sleepingHost("b")
	s.Eventually(asleep.ready).Should(says("True/Asleep"))
	s.Eventually(awake.record).Should(HaveField("SSHHostKey", Not(BeEmpty())))
	s.Eventually(awake.ready).Should(says("True/Awake"))
	versions := func() []string {
		var all []string
		for _, h := range s.allHosts() {
			all = append(all, get[infrav1.PowerHost](s, s.name, h.Name()).ResourceVersion, get[infrav1.PowerHostRecord](s, s.name, h.Name()).ResourceVersion)
		}
		return all
	}
	before := versions()
	s.Consistently(versions).WithTimeout(2 * aWhile).Should(Equal(before))
	s.Expect(awake.Stats().Logins).To(Equal(1))
}

func TestHostStartedByHandIsHeldThenDrainedAndPutToSleep(t *testing.T) {
	s := newSite(t)
	h := s.claimedHost(idleSeconds(0))
	h.editNode(decorate)
	s.scale(0)
	s.waitRunning(0)
	h.waitAsleep()
	s.Eventually(h.node).Should(BeNil())

	// Its kubelet registers a Node that has nothing of the old one's.
	h.boot()
	s.Eventually(h.node).Should(Satisfy(decorated))
	s.Eventually(h.marks).Should(ConsistOf(infrav1.UnclaimedTaint))
	s.Eventually(h.ready).Should(says("True/Idle"))
	pod, budget := h.runGuardedPod()
	h.staysUp()

	h.edit(func(h *infrav1.PowerHost) { h.Spec.Timeouts.IdleSeconds = ptr.To[int32](5) })
	s.Eventually(h.ready).Should(says("True/Draining", budget.Name))
	h.staysUp()
	s.Expect(s.podRuns(pod)).To(BeTrue())
	s.delete(budget)
	h.waitAsleep()
	s.Eventually(h.node).Should(BeNil())
	s.Expect(h.claimable()).To(says("True/Claimable"))
}

func TestEditOfABareNodeOutlivesWhatWasRemembered(t *testing.T) {
	s := newSite(t)
	h := s.claimedHost(idleSeconds(0))
	h.editNode(func(node *corev1.Node) {
		decorate(node)
		node.Labels["site"], node.Labels["team"] = "not-as-registered", "old"
	})
	s.scale(0)
	s.waitRunning(0)
	h.waitAsleep()
	s.Eventually(h.node).Should(BeNil())

	h.annotate(clusterv1.PausedAnnotation, "true")
	s.Eventually(h.claimable).Should(says("False/Paused"))
	h.boot()
	h.editNode(func(node *corev1.Node) { node.Labels["team"] = "new" })
	h.annotate(clusterv1.PausedAnnotation, "")

	s.Eventually(h.node).Should(Satisfy(decorated))
	wanted := And(HaveKeyWithValue("team", "new"), HaveKeyWithValue("site", "not-as-registered"))
	s.Expect(h.node().Labels).To(wanted)
	s.Eventually(h.record).Should(HaveField("Node.Labels", wanted))
}

func TestClaimCallsOffTheDrainOfAnIdleHost(t *testing.T) {
	s := newSite(t)
	h := s.usedHost(idleSeconds(0)).boot()
	pod, _ := h.runGuardedPod()
	h.edit(func(h *infrav1.PowerHost) { h.Spec.Timeouts.IdleSeconds = ptr.To[int32](1) })
	s.Eventually(h.marks).Should(ContainElement("cordon"))

	s.scale(1)
	s.waitRunning(1)
	s.Expect(h.marks()).To(BeEmpty())
	s.Expect(s.podRuns(pod)).To(BeTrue())
	s.Expect(h.shutdowns()).To(Equal(1))
}

func maintenance(after, awake int32) hostOption {
	return spec(func(s *infrav1.PowerHostSpec) {
		s.Maintenance = infrav1.HostMaintenance{AfterSeconds: &after, AwakeSeconds: awake}
	})
}

func (h *host) endMaintenance() {
	h.edit(func(h *infrav1.PowerHost) { h.Spec.Maintenance.AfterSeconds = ptr.To[int32](0) })
}

func TestLongSleepersAreWokenForMaintenanceAFewAtATime(t *testing.T) {
	s := newSite(t)
	never := s.sleepingHost("never", maintenance(0, 3))
	var due []*host
	for i := range 5 {
		due = append(due, s.sleepingHost(strconv.Itoa(i), maintenance(3, 4)))
	}

	var most int
	woken := map[*host]bool{}
	s.Eventually(func() (done int) {
		var running int
		for _, h := range due {
			if h.KubeletRunning() {
				running++
			}
			if h.boots() > 0 && !woken[h] {
				woken[h] = true
				h.endMaintenance()
			}
			done += h.shutdowns()
		}
		most = max(most, running)
		return done
	}).WithPolling(50 * time.Millisecond).Should(Equal(len(due)))
	s.Expect(most).To(Equal(2))
	s.Expect(never.packets()).To(BeZero())
}

func TestRebootDaemonFinishesBeforeMaintenanceEnds(t *testing.T) {
	s := newSite(t)
	const kured = "weave.works/kured-reboot-in-progress"
	h := s.sleepingHost("a", maintenance(1, 600))
	s.Eventually(h.ready).Should(says("True/Maintenance", "put to sleep at"))
	s.Eventually(h.marks).Should(ConsistOf(infrav1.UnclaimedTaint))
	uid := h.node().UID

	h.editNode(func(node *corev1.Node) {
		node.Spec.Unschedulable = true
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, kured, "now")
	})
	s.Eventually(h.ready).Should(says("True/Maintenance", "reboot daemon"))
	h.edit(func(h *infrav1.PowerHost) {
		h.Spec.Maintenance = infrav1.HostMaintenance{AfterSeconds: ptr.To[int32](0), AwakeSeconds: 1}
	})
	h.SetBootTime(2 * lease)
	h.Reboot()
	s.Eventually(h.state).Should(Equal(infrav1.StateWaking))
	s.Eventually(h.state).Should(Equal(infrav1.StateAwake))
	s.Expect(h.node().UID).To(Equal(uid))
	s.Expect(h.shutdowns()).To(BeZero())

	h.editNode(func(node *corev1.Node) {
		node.Spec.Unschedulable = false
		delete(node.Annotations, kured)
	})
	h.waitAsleep()
	s.Eventually(h.claimable).Should(says("True/Claimable"))
}

func TestClaimedHostThatGoesDarkIsWokenAgainAndARebootIsNotDisturbed(t *testing.T) {
	s := newSite(t)
	h := s.claimedHost()
	spare := s.sleepingHost("b")
	uid, machine := h.node().UID, h.machineName()

	h.PullPlug()
	s.Eventually(h.boots).Should(Equal(2))
	s.Eventually(h.ready).Should(says("True/Awake"))

	h.edit(func(h *infrav1.PowerHost) { h.Spec.Timeouts.WakeSeconds = 2 })
	h.SetBootTime(2 * lease)
	h.Reboot()
	s.Eventually(s.machineReadiness).Should(ConsistOf(says("False/WakeTimedOut")))
	s.Eventually(s.machineReadiness).Should(ConsistOf(says("True/Ready")))
	s.Expect(h.Stats()).To(And(HaveField("Boots", 3), HaveField("Shutdowns", 0)))
	s.Expect(h.node().UID).To(Equal(uid))
	s.Expect(h.machineName()).To(Equal(machine))
	s.Expect(h.marks()).To(BeEmpty())
	s.Expect(spare.packets()).To(BeZero())
}

func TestAlwaysOnHostIsAnInstantSpareThatNeverSleeps(t *testing.T) {
	s := newSite(t)
	sleeping := s.sleepingHost("a", priority(9))
	h := s.sleepingHost("b", mode(infrav1.ModeAlwaysOn), idleSeconds(1))
	s.Eventually(h.ready).Should(says("True/Awake", "AlwaysOn"))
	s.Eventually(h.marks).Should(ConsistOf(infrav1.UnclaimedTaint))
	uid := h.node().UID

	s.addPool(1)
	s.waitRunning(1)
	s.Expect(h.marks()).To(BeEmpty())
	s.scale(0)
	s.waitRunning(0)
	s.Eventually(h.marks).Should(ConsistOf(infrav1.UnclaimedTaint))
	h.staysUp()
	s.Expect(h.node().UID).To(Equal(uid))
	s.Expect(sleeping.packets()).To(BeZero())
}

func TestAlwaysOffReplacesTheMachineOrDrainsTheHostItself(t *testing.T) {
	s := newSite(t)
	claimed := s.claimedHost()
	claimed.runPod("a", nil)
	machine := claimed.machineName()
	spare := s.sleepingHost("b")
	unclaimed := s.newHost("c").boot()
	unclaimed.runPod("c", nil)
	unclaimed.object.Spec.Mode = infrav1.ModeAlwaysOff
	unclaimed.enrol()

	claimed.annotate(infrav1.OverrideAnnotation, "AlwaysOff")
	claimed.waitAsleep()
	unclaimed.waitAsleep()
	s.Eventually(s.machines).Should(ConsistOf(And(HaveField("Status.NodeRef.Name", spare.Name()), Not(HaveField("Name", machine)))))
	s.Eventually(claimed.claimable).Should(says("False/AlwaysOff"))
}

func TestOverrideWinsOverTheSpecUntilItEnds(t *testing.T) {
	s := newSite(t)
	h := s.sleepingHost("a", mode(infrav1.ModeAlwaysOff))

	h.annotate(infrav1.OverrideAnnotation, "On")
	s.Eventually(h.ready).Should(says("False/InvalidOverride", `"On"`, "AlwaysOn"))
	h.annotate(infrav1.OverrideUntilAnnotation, "tomorrow")
	s.Eventually(h.ready).Should(says("False/InvalidOverride", `"tomorrow"`))
	s.Expect(h.packets()).To(BeZero())

	until := time.Now().Add(20 * time.Second).Truncate(time.Second)
	h.annotate(infrav1.OverrideUntilAnnotation, until.Format(time.RFC3339))
	h.annotate(infrav1.OverrideAnnotation, "AlwaysOn")
	s.Eventually(h.status).Should(And(HaveField("State", infrav1.StateAwake), HaveField("Mode", infrav1.ModeAlwaysOn)))
	s.Eventually(h.shutdowns).Should(Equal(1))
	s.Expect(time.Now()).To(BeTemporally(">=", until))
	h.waitAsleep()

	// The end that has passed does not apply to the next override.
	s.kubectl("annotate", "powerhost", h.object.Name, infrav1.OverrideAnnotation+"=AlwaysOn")
	s.Eventually(h.boots).Should(Equal(2))
	s.Expect(s.events(h.object.Name)).To(ContainElement("OverrideEnded"))
}

func TestUnmanagedHostIsOnlyObserved(t *testing.T) {
	s := newSite(t)
	h := s.claimedHost(idleSeconds(1))
	h.edit(func(h *infrav1.PowerHost) { h.Spec.Mode = infrav1.ModeUnmanaged })
	s.Eventually(h.ready).Should(says("True/Unmanaged"))
	s.scale(0)
	s.waitRunning(0)
	h.staysUp()
	s.Expect(h.nodeReady()).To(BeTrue())

	packets := h.packets()
	h.PullPlug()
	s.Eventually(h.state).Should(Equal(infrav1.StateAsleep))
	s.scale(1)
	s.Eventually(s.machineReadiness).Should(ConsistOf(says("False/NoHostAvailable", "1 Unmanaged")))
	s.Expect(h.packets()).To(Equal(packets))
	s.Expect(h.node()).NotTo(BeNil())

	// The cordon of that scale-down is not taken for a person's.
	h.edit(func(h *infrav1.PowerHost) { h.Spec.Mode = "" })
	s.waitRunning(1)
	s.Expect(h.marks()).To(beOpenForPods)
}

func TestPausedHostHoldsItsMachineUntilItIsResumed(t *testing.T) {
	s := newSite(t)
	h := s.claimedHost()
	h.annotate(clusterv1.PausedAnnotation, "true")
	s.Eventually(func() string { return describe(h.status().Conditions, clusterv1.PausedCondition) }).Should(says("True/Paused"))

	s.scale(0)
	s.Eventually(s.machineReadiness).Should(ConsistOf(says("False/Deleting", clusterv1.PausedAnnotation)))
	h.staysUp()
	h.annotate(clusterv1.PausedAnnotation, "")
	h.waitAsleep()
	s.waitRunning(0)
}

func TestPausedClusterPausesEveryKind(t *testing.T) {
	s := newSite(t)
	h := s.claimedHost()
	cluster := &clusterv1.Cluster{ObjectMeta: s.meta(clusterName)}
	s.change(cluster, func() { cluster.Spec.Paused = ptr.To(true) })
	s.Eventually(func() string {
		return s.kubectl("get", "ph,pm,pcl,acp", `--output=jsonpath={.items[*].status.conditions[?(@.type=="Paused")].status}`)
	}).WithPolling(time.Second).Should(Equal("True True True True"))

	packets := h.packets()
	h.PullPlug()
	s.Eventually(h.state).Should(Equal(infrav1.StateAsleep))
	s.Consistently(h.packets).WithTimeout(3 * time.Second).Should(Equal(packets))
	s.change(cluster, func() { cluster.Spec.Paused = nil })
	s.Eventually(h.boots).Should(Equal(2))
}

func TestNewerOfTwoHostsWithOneNodeNameOrMACAddressIsRefused(t *testing.T) {
	s := newSite(t)
	first := s.claimedHost()
	sameNode, sameMAC := s.newHost("b", mode(infrav1.ModeAlwaysOff)), s.newHost("c", mode(infrav1.ModeAlwaysOn))
	sameNode.object.Spec.NodeName, sameNode.object.Spec.Address = first.Name(), first.Address()
	sameNode.object.Spec.Power.SSH = first.object.Spec.Power.SSH
	sameMAC.object.Spec.Power.WakeOnLAN.MACAddress = strings.ToUpper(strings.ReplaceAll(first.MAC().String(), ":", "-"))
	sameNode.enrol()
	sameMAC.enrol()

	s.Eventually(sameNode.ready).Should(says("False/DuplicateHost", first.Name(), "Node name"))
	s.Eventually(sameMAC.ready).Should(says("False/DuplicateHost", first.Name(), "MAC address"))
	s.scale(2)
	s.Eventually(s.machineReadiness).Should(ConsistOf(says("True/Ready"), says("False/NoHostAvailable")))
	first.staysUp()
	s.Expect(first.marks()).To(BeEmpty())

	sameMAC.edit(func(h *infrav1.PowerHost) { h.Spec.Power.WakeOnLAN.MACAddress = sameMAC.MAC().String() })
	s.waitRunning(2)
}

func TestControlPlaneNodeIsNeverClaimedOrSwitched(t *testing.T) {
	s := newSite(t)
	h := s.runningHost("a", hardware(func(o *sim.Options) { o.Labels["node-role.kubernetes.io/control-plane"] = "" }))
	s.addPool(1)
	s.Eventually(s.machineReadiness).Should(ConsistOf(says("False/NoHostAvailable", "ControlPlaneNode")))
	h.annotate(infrav1.OverrideAnnotation, "AlwaysOff")
	h.staysUp()
	s.Expect(h.ready()).To(says("False/ControlPlaneNode"))
	s.Expect(h.marks()).To(BeEmpty())
}
