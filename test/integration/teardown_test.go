package integration

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// busySite has two running hosts that are claimed and have a pod each, and a
// third that is awake and held.
func busySite(t *testing.T) (*site, []*host, []*corev1.Pod) {
	t.Helper()
	s := newSite(t)
	hosts := []*host{s.newHost("a").boot(), s.newHost("b", keepNode).boot()}
	pods := []*corev1.Pod{hosts[0].runPod("a", nil), hosts[1].runPod("b", nil)}
	held := s.newHost("c", mode(infrav1.ModeAlwaysOn))
	held.object.Labels["pool"] = "none"
	for _, h := range append(hosts, held) {
		h.enrol()
	}
	s.addPool(2)
	s.waitRunning(2)
	s.Eventually(held.marks).Should(ContainElement(infrav1.UnclaimedTaint))
	s.Eventually(held.state).Should(Equal(infrav1.StateAwake))
	return s, append(hosts, held), pods
}

func (s *site) expectUntouched(hosts []*host, pods []*corev1.Pod) {
	s.t.Helper()
	for _, h := range hosts {
		s.Eventually(h.marks).Should(BeEmpty())
		s.Expect(h.nodeReady()).To(BeTrue())
		s.Expect(h.Stats()).To(And(HaveField("Boots", 1), HaveField("Commands", BeEmpty())))
	}
	for _, pod := range pods {
		s.Expect(s.podRuns(pod)).To(BeTrue(), "pod %s was disturbed", pod.Name)
	}
}

func TestEnrollingAndClaimingRunningHostsRestartsNoPod(t *testing.T) {
	s := newBareSite(t)
	hosts := []*host{s.newHost("a").boot(), s.newHost("b").boot()}
	pods := []*corev1.Pod{hosts[0].runPod("a", nil), hosts[1].runPod("b", nil)}
	var marked atomic.Bool
	defer s.watch(&corev1.Node{}, toolscache.ResourceEventHandlerFuncs{UpdateFunc: func(_, object any) {
		node, _ := object.(*corev1.Node)
		if s.hostOfNode(node) != nil && (node.Spec.Unschedulable ||
			slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == infrav1.UnclaimedTaint })) {
			marked.Store(true)
		}
	}})()

	// All at once, as from one file. The sleeping host would go first if it were not asleep.
	sleeping := s.sleepingHost("c", priority(9))
	hosts[0].enrol()
	hosts[1].enrol()
	s.addCluster(controlplanev1.AdoptedControlPlaneSpec{Source: controlplanev1.SourceLocal})
	s.addPool(2)
	s.waitRunning(2)

	s.expectUntouched(hosts, pods)
	s.Expect(marked.Load()).To(BeFalse(), "a running Node was cordoned or tainted")
	s.Expect(sleeping.packets()).To(BeZero())
}

func TestDeletingTheClusterSwitchesNothingOff(t *testing.T) {
	s, hosts, pods := busySite(t)
	cluster := &clusterv1.Cluster{ObjectMeta: s.meta(clusterName)}
	s.delete(cluster)
	s.waitGone(cluster)
	s.expectUntouched(hosts, pods)
	s.Expect(hosts[0].node().Annotations).NotTo(HaveKey(clusterv1.MachineAnnotation))
	s.Eventually(hosts[0].ready).Should(says("False/ClusterNotFound"))

	// Adopting the cluster again is enrolling again.
	hosts[0].edit(func(h *infrav1.PowerHost) { h.Spec.Timeouts.IdleSeconds = ptr.To[int32](1) })
	s.addCluster(controlplanev1.AdoptedControlPlaneSpec{Source: controlplanev1.SourceLocal})
	s.Eventually(hosts[0].ready).Should(says("True/NeverClaimed"))
	hosts[0].staysUp()
}

func TestDeletingTheNamespaceSwitchesNothingOff(t *testing.T) {
	s, hosts, pods := busySite(t)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.name}}
	s.delete(namespace)
	s.waitGone(namespace)
	s.expectUntouched(hosts, pods)
}

func TestMachinesDeletedFirstInADeletedNamespaceSwitchNothingOff(t *testing.T) {
	s, hosts, _ := busySite(t)
	s.manager.Kill()
	s.scale(0)
	s.Eventually(s.powerMachines).Should(HaveEach(HaveField("DeletionTimestamp", Not(BeNil()))))
	s.delete(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.name}})
	s.startManager()
	s.Eventually(s.leftovers).WithTimeout(2 * patience).Should(BeEmpty())
	for _, h := range hosts {
		s.Expect(h.Stats().Commands).To(BeEmpty())
		s.Expect(h.nodeReady()).To(BeTrue())
		// The kubeconfig Secret went while there was no manager to hold a connection.
		h.deleteNode()
	}
}

func TestDeletingPowerHostsSwitchesNothingOff(t *testing.T) {
	s, hosts, pods := busySite(t)
	for _, h := range hosts {
		s.delete(h.ref())
	}
	for _, h := range hosts {
		s.waitGone(h.ref())
		s.waitGone(&infrav1.PowerHostRecord{ObjectMeta: s.meta(h.Name())})
	}
	s.expectUntouched(hosts, pods)
	s.Eventually(s.machineReadiness).Should(HaveExactElements(says("False/NoHostAvailable"), says("False/NoHostAvailable")))

	hosts[0].enrol()
	hosts[1].enrol()
	s.waitRunning(2)
	s.expectUntouched(hosts, pods)
}

func TestDeletingTheControlPlaneObjectAndThenAHostLeavesNoFinalizer(t *testing.T) {
	startEarly(t)
	s, hosts, pods := busySite(t)
	controlPlane := &controlplanev1.AdoptedControlPlane{ObjectMeta: s.meta(clusterName)}
	s.delete(controlPlane)
	s.delete(hosts[0].ref())
	s.waitGone(hosts[0].ref())
	s.waitGone(controlPlane)
	s.expectUntouched(hosts, pods)
}

func TestPowerMachineDeletedByHandIsDrainedBeforeItsHostSleeps(t *testing.T) {
	s := newSite(t)
	h := s.claimedHost()
	free := h.runPod("web", nil)
	guarded, budget := h.runGuardedPod()
	machine := s.machines()[0]

	s.delete(&s.powerMachines()[0])
	s.Eventually(h.ready).Should(says("True/Draining", guarded.Name, budget.Name))
	s.Eventually(s.machineReadiness).Should(ContainElement(says("False/Deleting", guarded.Name)))
	s.waitGone(free)
	s.scale(0)
	h.staysUp()

	s.delete(budget)
	s.Eventually(h.shutdowns).Should(Equal(1))
	s.waitGone(&machine)
	h.waitAsleep()
}

func TestOwnDrainFollowsDrainRulesAndHooks(t *testing.T) {
	s := newSite(t)
	h := s.claimedHost()
	rule := func(behavior clusterv1.MachineDrainRuleDrainBehavior) *corev1.Pod {
		name := strings.ToLower(string(behavior))
		selector := map[string]string{"app": name}
		s.create(&clusterv1.MachineDrainRule{ObjectMeta: s.meta(name), Spec: clusterv1.MachineDrainRuleSpec{
			Drain: clusterv1.MachineDrainRuleDrainConfig{Behavior: behavior},
			Pods:  []clusterv1.MachineDrainRulePodSelector{{Selector: &metav1.LabelSelector{MatchLabels: selector}}},
		}})
		return h.runPod(name, selector)
	}
	skipped, job := rule(clusterv1.MachineDrainRuleDrainBehaviorSkip), rule(clusterv1.MachineDrainRuleDrainBehaviorWaitCompleted)
	const hook = clusterv1.PreTerminateDeleteHookAnnotationPrefix + "/backup"
	machine := &s.machines()[0]
	s.change(machine, func() { metav1.SetMetaDataAnnotation(&machine.ObjectMeta, hook, "") })

	s.delete(&s.powerMachines()[0])
	s.Eventually(h.ready).Should(says("True/Draining", "pod "+s.apps()+"/"+job.Name))
	s.scale(0)
	h.staysUp()
	s.Expect(s.podRuns(job)).To(BeTrue())

	s.delete(job)
	s.Eventually(h.ready).Should(says("True/Draining", hook))
	s.Expect(s.podRuns(skipped)).To(BeTrue())
	s.Expect(h.shutdowns()).To(BeZero())
	s.change(machine, func() { delete(machine.Annotations, hook) })
	h.waitAsleep()
}

func TestTheUsersDrainTimeoutWaivesTheDrain(t *testing.T) {
	s := newSite(t)
	h := s.sleepingHost("a")
	s.addPool(1, func(machine *clusterv1.MachineSpec) { machine.Deletion.NodeDrainTimeoutSeconds = ptr.To[int32](5) })
	s.waitRunning(1)
	h.runGuardedPod()

	start := time.Now()
	s.scale(0)
	s.Eventually(h.shutdowns).Should(Equal(1))
	s.Expect(time.Since(start)).To(BeNumerically(">", 4*time.Second))
	s.waitRunning(0)
}
