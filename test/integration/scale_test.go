package integration

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	toolscache "k8s.io/client-go/tools/cache"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

var gpuTaint = corev1.Taint{Key: "example.com/gpu", Value: "yes", Effect: corev1.TaintEffectPreferNoSchedule}

// decorate puts on a Node what a person would.
func decorate(node *corev1.Node) {
	metav1.SetMetaDataLabel(&node.ObjectMeta, "example.com/shelf", "top")
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, "example.com/owner", "lab")
	node.Spec.Taints = append(node.Spec.Taints, gpuTaint)
}

func decorated(node *corev1.Node) bool {
	return node != nil && node.Labels["example.com/shelf"] == "top" && node.Annotations["example.com/owner"] == "lab" &&
		slices.Contains(node.Spec.Taints, gpuTaint)
}

func TestScalingWakesAndShutsDownTheRightHostsFiveTimesOver(t *testing.T) {
	startEarly(t)
	s := newSite(t)
	wanted := []*host{s.sleepingHost("a", priority(1)), s.sleepingHost("b", priority(1)), s.sleepingHost("c", priority(1))}
	spare := s.sleepingHost("d")
	otherPool := s.newHost("e", priority(9))
	otherPool.object.Labels["pool"] = "other"
	otherPool.enrol()
	s.addPool(0)

	// After the first round, a Node must have its own marks from the moment it exists.
	var remembered atomic.Bool
	var bare atomic.Int32
	defer s.watch(&corev1.Node{}, toolscache.ResourceEventHandlerFuncs{AddFunc: func(object any) {
		if node, _ := object.(*corev1.Node); remembered.Load() && s.hostOfNode(node) != nil && !decorated(node) {
			bare.Add(1)
		}
	}})()

	for round := 1; round <= 5; round++ {
		s.scale(3)
		s.waitRunning(3)
		s.Expect(s.powered()).To(ConsistOf(wanted[0].Name(), wanted[1].Name(), wanted[2].Name()))
		for _, h := range wanted {
			if round == 1 {
				h.editNode(decorate)
			}
			s.Eventually(h.node).Should(Satisfy(decorated))
			s.Expect(h.node().Spec.ProviderID).To(Equal("powerhost://" + s.name + "/" + h.Name()))
			s.Expect(h.marks()).To(BeEmpty())
			h.runPod(fmt.Sprintf("%s-%d", h.Name(), round), nil)
		}

		s.scale(0)
		s.waitRunning(0)
		for _, h := range wanted {
			h.waitAsleep()
			s.Eventually(h.node).Should(BeNil())
			s.Expect(h.Stats()).To(And(HaveField("Boots", round), HaveField("Shutdowns", round)))
		}
		remembered.Store(true)
	}
	s.Expect(bare.Load()).To(BeZero(), "a Node came back without its labels, taints or annotations")
	s.Expect(spare.packets() + otherPool.packets()).To(BeZero())
	s.Expect(s.events(wanted[0].Name())).To(ContainElements(
		"Claimed", "Waking", "Awake", "HostKeyLearned", "Draining", "Stopping", "Asleep", "Unclaimed", "NodeRestored"))

	record := &infrav1.PowerHostRecord{}
	s.Expect(admin.Get(t.Context(), client.ObjectKeyFromObject(wanted[0].object), record)).To(Succeed())
	s.Expect(record.ManagedFields).To(BeEmpty(), "tracking them makes each write dearer")
}

func TestDisruptionBudgetHoldsAShutdownBack(t *testing.T) {
	s := newSite(t)
	h := s.claimedHost()
	pod, budget := h.runGuardedPod()

	s.scale(0)
	s.Eventually(h.ready).Should(says("True/Draining"))
	h.staysUp()
	s.Expect(s.podRuns(pod)).To(BeTrue())

	s.delete(budget)
	h.waitAsleep()
	s.waitRunning(0)
}

func TestKeptNodeIsTheSameObjectUntilAPersonRemovesIt(t *testing.T) {
	s := newSite(t)
	h := s.claimedHost(keepNode)
	h.editNode(decorate)
	uid := h.node().UID

	s.scale(0)
	s.waitRunning(0)
	h.waitAsleep()
	s.Eventually(h.marks).Should(ConsistOf(infrav1.UnclaimedTaint, "ToBeDeletedByClusterAutoscaler", "node.kubernetes.io/exclude-disruption", "Suspended"))
	s.Expect(h.node().Annotations).NotTo(HaveKey(clusterv1.MachineAnnotation))

	s.scale(1)
	s.waitRunning(1)
	s.Expect(h.node()).To(And(HaveField("UID", uid), Satisfy(decorated)))
	s.Expect(h.marks()).To(beOpenForPods)

	s.scale(0)
	s.waitRunning(0)
	s.Eventually(h.marks).ShouldNot(ContainElement(infrav1.KeepLabel))
	s.Expect(h.node().UID).To(Equal(uid))
	s.kubectl("delete", "node", h.Name())
	s.Eventually(h.node).Should(BeNil())
	s.Consistently(h.node).WithTimeout(3 * time.Second).Should(BeNil())

	s.scale(1)
	s.waitRunning(1)
	s.Expect(h.node()).To(Satisfy(decorated))
}

func TestAPersonsCordonSurvivesASleepAndKeepsMachinesAway(t *testing.T) {
	s := newSite(t)
	h := s.claimedHost()

	// The manager sees the cordon and the scale-down at once.
	s.manager.Kill()
	s.kubectl("cordon", h.Name())
	s.scale(0)
	s.Eventually(s.machines).Should(ConsistOf(HaveField("Status.Phase", "Deleting")))
	s.startManager()
	s.waitRunning(0)
	h.waitAsleep()

	s.scale(1)
	s.Eventually(s.machineReadiness).Should(ConsistOf(says("False/NoHostAvailable", "1 Cordoned", h.Name())))
	s.Eventually(h.claimable).Should(says("False/Cordoned", "override=AlwaysOn"))
	h.annotate(infrav1.OverrideAnnotation, "AlwaysOn")
	s.Eventually(h.nodeReady).Should(BeTrue())
	s.Expect(h.node().Spec.Unschedulable).To(BeTrue())
	s.Expect(h.machineName()).To(BeEmpty())

	s.kubectl("uncordon", h.Name())
	s.waitRunning(1)
}

func TestMachineGetsTheProviderIDAddressesAndFailureDomainOfItsHost(t *testing.T) {
	s := newSite(t)
	inDomain := func(name string) hostOption { return spec(func(s *infrav1.PowerHostSpec) { s.FailureDomain = name }) }
	elsewhere := s.sleepingHost("a", inDomain("rack-a"), priority(5))
	h := s.newHost("b", inDomain("rack-b"), hardware(func(o *sim.Options) { o.ProviderID = "k3s://" + o.Name }))
	h.object.Name, h.object.Spec.NodeName = "not-the-nodes-name", h.Name()
	h.enrol()
	s.addPool(1, func(machine *clusterv1.MachineSpec) { machine.FailureDomain = "rack-b" })
	s.waitRunning(1)

	machine := s.machines()[0]
	s.Expect(machine.Spec.ProviderID).To(Equal("k3s://" + h.Name()))
	s.Expect(machine.Status.NodeRef.Name).To(Equal(h.Name()))
	s.Expect(machine.Status.FailureDomain).To(Equal("rack-b"))
	s.Expect(machine.Status.Addresses).To(ContainElement(clusterv1.MachineAddress{Type: clusterv1.MachineInternalIP, Address: h.Address()}))
	s.Expect(elsewhere.packets()).To(BeZero())
	cluster := func() *clusterv1.Cluster { return get[clusterv1.Cluster](s, s.name, clusterName) }
	s.Eventually(cluster).Should(HaveField("Status.FailureDomains", HaveExactElements(HaveField("Name", "rack-a"), HaveField("Name", "rack-b"))))
	s.Expect(cluster().Spec.ControlPlaneEndpoint.String()).To(Equal(strings.TrimPrefix(theLab.Config.Host, "https://")))
	s.Eventually(func() string {
		return describe(cluster().Status.Conditions, clusterv1.AvailableCondition)
	}).Should(says("True/Available"))
	s.Expect(s.kubectl("get", "ph,phr,pm,pmt,pcl,acp")).To(MatchRegexp(`not-the-nodes-name +home +Auto +Awake +\S+ +` + machine.Name + ` +True +Awake`))
}

func TestProviderIDIsLeftToACloudController(t *testing.T) {
	s := newSite(t)
	const uninitialized = "node.cloudprovider.kubernetes.io/uninitialized"
	h := s.sleepingHost("a", hardware(func(o *sim.Options) {
		o.Taints = []corev1.Taint{{Key: uninitialized, Value: "true", Effect: corev1.TaintEffectNoSchedule}}
	}))
	s.addPool(1)
	s.Eventually(s.machineReadiness).Should(ConsistOf(says("False/Waking", "cloud controller")))

	h.editNode(func(node *corev1.Node) {
		node.Spec.ProviderID = "hrobot://321"
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == uninitialized })
	})
	s.waitRunning(1)
	s.Expect(s.machines()[0].Spec.ProviderID).To(Equal("hrobot://321"))
}

func TestTwentyMachinesRaceForTenHosts(t *testing.T) {
	s := newSite(t)
	for i := range 10 {
		s.sleepingHost(strconv.Itoa(i))
	}
	s.addPool(20)

	count := func(prefix string) func() int {
		return func() int {
			return len(slices.DeleteFunc(s.machineReadiness(), func(ready string) bool { return !strings.HasPrefix(ready, prefix) }))
		}
	}
	s.Eventually(count("True/Ready")).Should(Equal(10))
	s.Eventually(count("False/NoHostAvailable: No matching host can be claimed: 10 Claimed")).Should(Equal(10))
	machines, hosts := sets.New[string](), sets.New[string]()
	for _, h := range s.allHosts() {
		s.Expect(h.boots()).To(Equal(1))
		machines.Insert(h.record().Claim.MachineName)
	}
	for _, powerMachine := range s.powerMachines() {
		hosts.Insert(powerMachine.Status.HostName)
	}
	s.Expect(machines).To(HaveLen(10))
	s.Expect(hosts.Delete("")).To(HaveLen(10))

	// No poll is this quick: the waiting Machines must hear of the host.
	late := s.sleepingHost("late")
	s.Eventually(late.packets).WithTimeout(8 * time.Second).ShouldNot(BeZero())
	s.Eventually(count("True/Ready")).Should(Equal(11))
	s.Eventually(count("False/NoHostAvailable")).Should(Equal(9))
}

func TestMachineWithoutAnyMatchingHostSaysSo(t *testing.T) {
	s := newSite(t)
	s.addPool(1)
	s.Eventually(s.machineReadiness).Should(ConsistOf(says("False/NoHostAvailable", "pool=workers")))
	s.Eventually(func() string {
		return describe(s.machines()[0].Status.Conditions, clusterv1.InfrastructureReadyCondition)
	}).Should(says("False/NoHostAvailable"))
	s.scale(0)
	s.waitRunning(0)
}
