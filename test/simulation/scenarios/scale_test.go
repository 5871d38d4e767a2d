package scenarios

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/hardware"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

var gpuTaint = corev1.Taint{Key: "example.com/gpu", Value: "yes", Effect: corev1.TaintEffectPreferNoSchedule}

// beOpenAfterItsMachine matches the marks of a Node whose last Machine has only just
// gone, and which is therefore still protected from deletion.
var beOpenAfterItsMachine = Or(BeEmpty(), Equal([]string{infrav1.KeepLabel}))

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
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		wanted := []*simulation.Host{s.SleepingHost("a", simulation.Priority(1)), s.SleepingHost("b", simulation.Priority(1)), s.SleepingHost("c", simulation.Priority(1))}
		spare := s.SleepingHost("d")
		otherPool := s.NewHost("e", simulation.Priority(9))
		otherPool.Object.Labels["pool"] = "other"
		otherPool.Enrol()
		s.AddPool(0)

		// After the first round, a Node must have its own marks from the moment it exists.
		var remembered bool
		var bare []string
		s.Store.Subscribe(func(change kube.Change) {
			if node, isNode := change.New.(*corev1.Node); isNode && change.Old == nil && remembered && !decorated(node) {
				bare = append(bare, node.Name)
			}
		})

		for round := 1; round <= 5; round++ {
			s.Scale(3)
			s.WaitRunning(3)
			s.Expect(s.Powered()).To(ConsistOf(wanted[0].Name(), wanted[1].Name(), wanted[2].Name()))
			for _, h := range wanted {
				if round == 1 {
					h.EditNode(decorate)
				}
				s.Eventually(h.Node).Should(Satisfy(decorated))
				s.Expect(h.Node().Spec.ProviderID).To(Equal("powerhost://" + simulation.Namespace + "/" + h.Name()))
				s.Expect(h.Marks()).To(BeEmpty())
				h.RunPod(fmt.Sprintf("%s-%d", h.Name(), round), nil)
			}

			s.Scale(0)
			s.WaitRunning(0)
			for _, h := range wanted {
				h.WaitAsleep()
				s.Eventually(h.Node).Should(BeNil())
				s.Expect(h.Stats()).To(And(HaveField("Boots", round), HaveField("Shutdowns", round)))
			}
			remembered = true
		}
		s.Expect(bare).To(BeEmpty(), "a Node came back without its labels, taints or annotations")
		s.Expect(spare.Packets() + otherPool.Packets()).To(BeZero())
		events := s.Events(wanted[0].Name())
		s.Expect(events).To(ContainElement("HostKeyLearned"))
		events = slices.DeleteFunc(events, func(reason string) bool { return reason == "HostKeyLearned" })
		s.Expect(events).To(Equal(append([]string{"Asleep"}, slices.Repeat([]string{"Waking", "Awake", "Draining", "Stopping", "Asleep"}, 5)...)))
	})
}

func TestDisruptionBudgetHoldsAShutdownBack(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		h := s.ClaimedHost()
		pod, budget := h.RunGuardedPod()

		s.Scale(0)
		s.Eventually(h.Ready).Should(simulation.Says("True/Draining"))
		h.StaysUp()
		s.Expect(s.PodRuns(pod)).To(BeTrue())

		s.Delete(budget)
		h.WaitAsleep()
		s.WaitRunning(0)
	})
}

func TestKeptNodeIsTheSameObjectUntilAPersonRemovesIt(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		h := s.ClaimedHost(simulation.KeepNode)
		h.EditNode(decorate)
		uid := h.Node().UID

		s.Scale(0)
		s.WaitRunning(0)
		h.WaitAsleep()
		s.Eventually(h.Marks).Should(ConsistOf(infrav1.UnclaimedTaint, "ToBeDeletedByClusterAutoscaler", "node.kubernetes.io/exclude-disruption", "Suspended"))
		s.Expect(h.Node().Annotations).NotTo(HaveKey(clusterv1.MachineAnnotation))

		s.Scale(1)
		s.WaitRunning(1)
		s.Expect(h.Node()).To(And(HaveField("UID", uid), Satisfy(decorated)))
		s.Expect(h.Marks()).To(beOpenAfterItsMachine)

		s.Scale(0)
		s.WaitRunning(0)
		s.Eventually(h.Marks).ShouldNot(ContainElement(infrav1.KeepLabel))
		s.Expect(h.Node().UID).To(Equal(uid))
		s.Delete(h.Node())
		s.Eventually(h.Node).Should(BeNil())
		s.Consistently(h.Node).Should(BeNil())

		s.Scale(1)
		s.WaitRunning(1)
		s.Expect(h.Node()).To(Satisfy(decorated))
	})
}

func TestAPersonsCordonSurvivesASleepAndKeepsMachinesAway(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		h := s.ClaimedHost()

		// The manager sees the cordon and the scale-down at once.
		s.KillManager()
		h.EditNode(func(node *corev1.Node) { node.Spec.Unschedulable = true })
		s.Scale(0)
		s.Eventually(s.Machines).Should(ConsistOf(HaveField("Status.Phase", "Deleting")))
		s.StartManager()
		s.WaitRunning(0)
		h.WaitAsleep()

		s.Scale(1)
		s.Eventually(s.MachineReadiness).Should(ConsistOf(simulation.Says("False/NoHostAvailable", "1 Cordoned", h.Name())))
		s.Eventually(h.Claimable).Should(simulation.Says("False/Cordoned", "override=AlwaysOn"))
		h.Annotate(infrav1.OverrideAnnotation, "AlwaysOn")
		s.Eventually(h.NodeReady).Should(BeTrue())
		s.Expect(h.Node().Spec.Unschedulable).To(BeTrue())
		s.Expect(h.MachineName()).To(BeEmpty())

		h.EditNode(func(node *corev1.Node) { node.Spec.Unschedulable = false })
		s.WaitRunning(1)
	})
}

func TestMachineGetsTheProviderIDAddressesAndFailureDomainOfItsHost(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		inDomain := func(name string) simulation.HostOption {
			return simulation.Spec(func(s *infrav1.PowerHostSpec) { s.FailureDomain = name })
		}
		elsewhere := s.SleepingHost("a", inDomain("rack-a"), simulation.Priority(5))
		h := s.NewHost("b", inDomain("rack-b"), simulation.Hardware(func(o *hardware.Options) { o.ProviderID = "k3s://" + o.Name }))
		h.Object.Name, h.Object.Spec.NodeName = "not-the-nodes-name", h.Name()
		h.Enrol()
		s.AddPool(1, func(machine *clusterv1.MachineSpec) { machine.FailureDomain = "rack-b" })
		s.WaitRunning(1)

		machine := s.Machines()[0]
		s.Expect(machine.Spec.ProviderID).To(Equal("k3s://" + h.Name()))
		s.Expect(machine.Status.NodeRef.Name).To(Equal(h.Name()))
		s.Expect(machine.Status.FailureDomain).To(Equal("rack-b"))
		s.Expect(machine.Status.Addresses).To(ContainElement(clusterv1.MachineAddress{Type: clusterv1.MachineInternalIP, Address: h.Address()}))
		s.Expect(elsewhere.Packets()).To(BeZero())
		cluster := func() *clusterv1.Cluster {
			return simulation.Get[clusterv1.Cluster](s, simulation.Namespace, simulation.ClusterName)
		}
		s.Eventually(cluster).Should(HaveField("Status.FailureDomains", HaveExactElements(HaveField("Name", "rack-a"), HaveField("Name", "rack-b"))))
		s.Expect(cluster().Spec.ControlPlaneEndpoint.String()).To(Equal(strings.TrimPrefix(kube.Server, "https://")))
		s.Eventually(h.Ready).Should(simulation.Says("True/Awake"))
		s.Expect(h.Status()).To(And(HaveField("ClusterName", simulation.ClusterName), HaveField("Mode", infrav1.ModeAuto), HaveField("MachineName", machine.Name)))
	})
}

func TestProviderIDIsLeftToACloudController(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		const uninitialized = "node.cloudprovider.kubernetes.io/uninitialized"
		h := s.SleepingHost("a", simulation.Hardware(func(o *hardware.Options) {
			o.Taints = []corev1.Taint{{Key: uninitialized, Value: "true", Effect: corev1.TaintEffectNoSchedule}}
		}))
		s.AddPool(1)
		s.Eventually(s.MachineReadiness).Should(ConsistOf(simulation.Says("False/Waking", "cloud controller")))

		h.EditNode(func(node *corev1.Node) {
			node.Spec.ProviderID = "hrobot://321"
			node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == uninitialized })
		})
		s.WaitRunning(1)
		s.Expect(s.Machines()[0].Spec.ProviderID).To(Equal("hrobot://321"))
	})
}

func TestTwentyMachinesRaceForTenHosts(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		for i := range 10 {
			s.SleepingHost(strconv.Itoa(i))
		}
		s.AddPool(20)

		count := func(prefix string) func() int {
			return func() int {
				return len(slices.DeleteFunc(s.MachineReadiness(), func(ready string) bool { return !strings.HasPrefix(ready, prefix) }))
			}
		}
		s.Eventually(count("True/Ready")).Should(Equal(10))
		s.Eventually(count("False/NoHostAvailable: No matching host can be claimed: 10 Claimed")).Should(Equal(10))
		machines, hosts := sets.New[string](), sets.New[string]()
		for _, h := range s.Hosts() {
			s.Expect(h.Boots()).To(Equal(1))
			machines.Insert(h.Record().Claim.MachineName)
		}
		for _, powerMachine := range s.PowerMachines() {
			hosts.Insert(powerMachine.Status.HostName)
		}
		s.Expect(machines).To(HaveLen(10))
		s.Expect(hosts.Delete("")).To(HaveLen(10))

		// No poll is this quick: the waiting Machines must hear of the host.
		late := s.SleepingHost("late")
		s.Eventually(late.ReportedState).Should(BeElementOf(infrav1.StateAsleep, infrav1.StateWaking))
		s.Eventually(late.Packets).WithTimeout(2 * time.Second).ShouldNot(BeZero())
		s.Eventually(count("True/Ready")).Should(Equal(11))
		s.Eventually(count("False/NoHostAvailable")).Should(Equal(9))
	})
}

func TestMachineWithoutAnyMatchingHostSaysSo(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		s.AddPool(1)
		s.Eventually(s.MachineReadiness).Should(ConsistOf(simulation.Says("False/NoHostAvailable", "pool=workers")))
		s.Eventually(func() string {
			return simulation.Condition(s.Machines()[0].Status.Conditions, clusterv1.InfrastructureReadyCondition)
		}).Should(simulation.Says("False/NoHostAvailable"))
		s.Scale(0)
		s.WaitRunning(0)
	})
}
