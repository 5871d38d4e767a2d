package scenarios

import (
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
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

// makeBusy adds two running hosts that are claimed and have a pod each, and a
// third that is awake and held.
func makeBusy(s *simulation.Site) ([]*simulation.Host, []*corev1.Pod) {
	s.T.Helper()
	hosts := []*simulation.Host{s.NewHost("a").Boot(), s.NewHost("b", simulation.KeepNode).Boot()}
	pods := []*corev1.Pod{hosts[0].RunPod("a", nil), hosts[1].RunPod("b", nil)}
	held := s.NewHost("c", simulation.Mode(infrav1.ModeAlwaysOn))
	held.Object.Labels["pool"] = "none"
	for _, h := range append(hosts, held) {
		h.Enrol()
	}
	s.AddPool(2)
	s.WaitRunning(2)
	s.Eventually(held.Marks).Should(ContainElement(infrav1.UnclaimedTaint))
	s.Eventually(held.ReportedState).Should(Equal(infrav1.StateAwake))
	return append(hosts, held), pods
}

func expectUntouched(s *simulation.Site, hosts []*simulation.Host, pods []*corev1.Pod) {
	s.T.Helper()
	for _, h := range hosts {
		s.Eventually(h.Marks).Should(BeEmpty())
		s.Expect(h.NodeReady()).To(BeTrue())
		s.Expect(h.Stats()).To(And(HaveField("Boots", 1), HaveField("Shutdowns", 0)))
	}
	for _, pod := range pods {
		s.Expect(s.PodRuns(pod)).To(BeTrue(), "pod %s was disturbed", pod.Name)
	}
}

func TestEnrollingAndClaimingRunningHostsRestartsNoPod(t *testing.T) {
	simulation.Run(t, simulation.Options{ControlPlane: simulation.NoCluster}, func(s *simulation.Site) {
		hosts := []*simulation.Host{s.NewHost("a").Boot(), s.NewHost("b").Boot()}
		pods := []*corev1.Pod{hosts[0].RunPod("a", nil), hosts[1].RunPod("b", nil)}
		marked := false
		s.Store.Subscribe(func(change kube.Change) {
			if node, isNode := change.New.(*corev1.Node); isNode && (node.Spec.Unschedulable || kube.HasTaint(node, infrav1.UnclaimedTaint, corev1.TaintEffectNoSchedule)) {
				marked = true
			}
		})

		// All at once, as from one file. The sleeping host would go first if it were not asleep.
		sleeping := s.SleepingHost("c", simulation.Priority(9))
		hosts[0].Enrol()
		hosts[1].Enrol()
		s.AddCluster(simulation.ClusterName, controlplanev1.AdoptedControlPlaneSpec{Source: controlplanev1.SourceLocal})
		s.AddPool(2)
		s.WaitRunning(2)

		expectUntouched(s, hosts, pods)
		s.Expect(marked).To(BeFalse(), "a running Node was cordoned or tainted")
		s.Expect(sleeping.Packets()).To(BeZero())
	})
}

func TestDeletingTheClusterSwitchesNothingOff(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		hosts, pods := makeBusy(s)
		cluster := &clusterv1.Cluster{ObjectMeta: s.Meta(simulation.ClusterName)}
		s.Delete(cluster)
		s.WaitGone(cluster)
		expectUntouched(s, hosts, pods)
		s.Expect(hosts[0].Node().Annotations).NotTo(HaveKey(clusterv1.MachineAnnotation))
		s.Eventually(hosts[0].Ready).Should(simulation.Says("False/ClusterNotFound"))

		// Adopting the cluster again is enrolling again.
		s.AddCluster(simulation.ClusterName, controlplanev1.AdoptedControlPlaneSpec{Source: controlplanev1.SourceLocal})
		s.Eventually(hosts[0].Ready).Should(simulation.Says("True/NeverClaimed"))
		s.Consistently(hosts[0].Shutdowns).WithTimeout(time.Hour).Should(BeZero())
	})
}

func TestDeletingTheNamespaceSwitchesNothingOff(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		hosts, pods := makeBusy(s)
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: simulation.Namespace}}
		s.Delete(namespace)
		s.WaitGone(namespace)
		expectUntouched(s, hosts, pods)
	})
}

func TestMachinesDeletedFirstInADeletedNamespaceSwitchNothingOff(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		hosts, _ := makeBusy(s)
		s.KillManager()
		s.Scale(0)
		s.Eventually(s.Machines).Should(HaveEach(HaveField("DeletionTimestamp", Not(BeNil()))))
		s.Delete(&s.PowerMachines()[0])
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: simulation.Namespace}}
		s.Delete(namespace)
		s.StartManager()
		s.WaitGone(namespace)
		for _, h := range hosts {
			s.Expect(h.Shutdowns()).To(BeZero())
			s.Expect(h.NodeReady()).To(BeTrue())
			// The kubeconfig Secret went while there was no manager to hold a connection.
			s.Delete(h.Node())
		}
	})
}

func TestDeletingPowerHostsSwitchesNothingOff(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		hosts, pods := makeBusy(s)
		for _, h := range hosts {
			s.Delete(h.Ref())
		}
		for _, h := range hosts {
			s.WaitGone(h.Ref())
			s.WaitGone(&infrav1.PowerHostRecord{ObjectMeta: s.Meta(h.Name())})
		}
		expectUntouched(s, hosts, pods)
		s.Eventually(s.MachineReadiness).Should(HaveExactElements(simulation.Says("False/NoHostAvailable"), simulation.Says("False/NoHostAvailable")))

		hosts[0].Enrol()
		hosts[1].Enrol()
		s.WaitRunning(2)
		expectUntouched(s, hosts, pods)
	})
}

func TestDeletingTheControlPlaneObjectAndThenAHostLeavesNoFinalizer(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		hosts, pods := makeBusy(s)
		controlPlane := &controlplanev1.AdoptedControlPlane{ObjectMeta: s.Meta(simulation.ClusterName)}
		s.Delete(controlPlane)
		s.Delete(hosts[0].Ref())
		s.WaitGone(hosts[0].Ref())
		s.WaitGone(controlPlane)
		expectUntouched(s, hosts, pods)
	})
}

func TestPowerMachineDeletedByHandIsDrainedBeforeItsHostSleeps(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		h := s.ClaimedHost()
		free := h.RunPod("web", nil)
		guarded, budget := h.RunGuardedPod()
		machine := s.Machines()[0]

		s.Delete(&s.PowerMachines()[0])
		s.Eventually(h.Ready).Should(simulation.Says("True/Draining", guarded.Name, budget.Name))
		s.Eventually(s.MachineReadiness).Should(ContainElement(simulation.Says("False/Deleting", guarded.Name)))
		s.WaitGone(free)
		s.Scale(0)
		h.StaysUp()

		s.Delete(budget)
		s.Eventually(h.Shutdowns).Should(Equal(1))
		s.WaitGone(&machine)
		h.WaitAsleep()
	})
}

func TestOwnDrainFollowsDrainRulesAndHooks(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		h := s.ClaimedHost()
		rule := func(behavior clusterv1.MachineDrainRuleDrainBehavior) *corev1.Pod {
			name := strings.ToLower(string(behavior))
			selector := map[string]string{"app": name}
			s.Create(&clusterv1.MachineDrainRule{ObjectMeta: s.Meta(name), Spec: clusterv1.MachineDrainRuleSpec{
				Drain: clusterv1.MachineDrainRuleDrainConfig{Behavior: behavior},
				Pods:  []clusterv1.MachineDrainRulePodSelector{{Selector: &metav1.LabelSelector{MatchLabels: selector}}},
			}})
			return h.RunPod(name, selector)
		}
		skipped, job := rule(clusterv1.MachineDrainRuleDrainBehaviorSkip), rule(clusterv1.MachineDrainRuleDrainBehaviorWaitCompleted)
		const hook = clusterv1.PreTerminateDeleteHookAnnotationPrefix + "/backup"
		machine := &s.Machines()[0]
		s.Change(machine, func() { metav1.SetMetaDataAnnotation(&machine.ObjectMeta, hook, "") })

		s.Delete(&s.PowerMachines()[0])
		s.Eventually(h.Ready).Should(simulation.Says("True/Draining", "pod "+simulation.Apps+"/"+job.Name))
		s.Scale(0)
		h.StaysUp()
		s.Expect(s.PodRuns(job)).To(BeTrue())

		s.Delete(job)
		s.Eventually(h.Ready).Should(simulation.Says("True/Draining", hook))
		s.Expect(s.PodRuns(skipped)).To(BeTrue())
		s.Expect(h.Shutdowns()).To(BeZero())
		s.Change(machine, func() { delete(machine.Annotations, hook) })
		h.WaitAsleep()
	})
}

func TestTheUsersDrainTimeoutWaivesTheDrain(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		h := s.SleepingHost("a")
		s.AddPool(1, func(machine *clusterv1.MachineSpec) { machine.Deletion.NodeDrainTimeoutSeconds = new(int32(300)) })
		s.WaitRunning(1)
		h.RunGuardedPod()

		start := time.Now()
		s.Scale(0)
		s.Eventually(h.Shutdowns).Should(Equal(1))
		s.Expect(time.Since(start)).To(BeNumerically("~", 315*time.Second, 15*time.Second))
		s.WaitRunning(0)
	})
}

func TestClaimedHostThatIsDeletedInAnOutageKeepsItsNode(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		h := s.ClaimedHost()
		node, machine := h.Node(), s.Machines()[0]
		s.CutOff()
		s.Scale(0)
		time.Sleep(time.Minute)
		s.Delete(h.Ref())
		time.Sleep(time.Hour)
		s.Expect(h.Ready()).To(simulation.Says("False/Releasing", "Waiting for the cluster to answer", machine.Name))

		s.Reconnect()
		s.WaitGone(&machine)
		s.WaitGone(h.Ref())
		s.Expect(h.Node()).To(HaveField("UID", node.UID))
		expectUntouched(s, []*simulation.Host{h}, nil)
	})
}

func TestTimeWithoutAManagerDoesNotCountAgainstATeardown(t *testing.T) {
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) {
		h := s.UsedHost()
		s.Eventually(h.Node).Should(BeNil())
		s.KillManager()
		s.Delete(h.Ref())
		s.CutOff()
		time.Sleep(time.Hour)
		s.StartManager()
		time.Sleep(30 * time.Second)
		s.Reconnect()
		s.WaitGone(h.Ref())
		s.Expect(h.Marks()).To(Equal(marksLeftOnADeadNode))
	})
}
