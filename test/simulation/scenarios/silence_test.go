package scenarios

import (
	"regexp"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/checker"
	. "github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/hardware"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

// ledger is a StatefulSet of one pod, which begins on the first of two hosts that both have a Machine.
type ledger struct {
	*Site
	other *Host
	first *corev1.Pod
}

// runLedger fails the test if a second copy of the pod is ever made while home runs the first.
func runLedger(s *Site, home *Host) *ledger {
	s.T.Helper()
	l := &ledger{Site: s}
	s.AddPool(1)
	s.WaitRunning(1)
	s.Create(&appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: Apps, Name: "ledger"}, Spec: appsv1.StatefulSetSpec{
		Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}}},
	}})
	s.Eventually(l.pod).Should(And(Not(BeNil()), Satisfy(home.Runs), Satisfy(s.PodRuns)))
	l.first = l.pod()
	s.Store.Subscribe(func(change kube.Change) {
		if pod, exists := change.New.(*corev1.Pod); exists && pod.Name == l.first.Name && pod.UID != l.first.UID && home.Runs(l.first) {
			s.T.Errorf("There is a second copy of pod %s, and %s still runs the first.", pod.Name, home.Name())
		}
	})
	l.other = s.SleepingHost("other")
	s.Scale(2)
	s.WaitRunning(2)
	return l
}

func (l *ledger) pod() *corev1.Pod { return Get[corev1.Pod](l.Site, Apps, "ledger-0") }

// waitMoved ends before Kubernetes would evict the pod of its own accord.
func (l *ledger) waitMoved() {
	l.T.Helper()
	l.Eventually(func() bool {
		pod := l.pod()
		return pod != nil && pod.UID != l.first.UID && l.other.Runs(pod)
	}).WithTimeout(AWhile).Should(BeTrue(), "the pod was not freed")
}

// loseMachineOf scales the pool down by the host's Machine, and waits until that has gone.
func (l *ledger) loseMachineOf(h *Host) {
	l.T.Helper()
	machine := &clusterv1.Machine{ObjectMeta: l.Meta(h.Record().Claim.MachineName)}
	l.Change(machine, func() { metav1.SetMetaDataAnnotation(&machine.ObjectMeta, clusterv1.DeleteMachineAnnotation, "yes") })
	l.Scale(1)
	l.Eventually(l.Machines).Should(ConsistOf(Not(HaveField("Name", machine.Name))))
}

func failPowerSupply(h *Host) {
	h.SetFaults(hardware.Faults{IgnoreWake: true})
	h.PullPlug()
}

func taintedOutOfService(node *corev1.Node) bool {
	return node != nil && kube.HasTaint(node, corev1.TaintNodeOutOfService, corev1.TaintEffectNoExecute)
}

// holdsOnTo returns a check that the host's present Node is there and in service, and that this very pod is there and runs.
func holdsOnTo(s *Site, h *Host, pod *corev1.Pod) func(Gomega) {
	uid := h.Node().UID
	return func(g Gomega) {
		g.Expect(h.Node()).To(And(Not(BeNil()), HaveField("UID", uid), Not(Satisfy(taintedOutOfService))))
		g.Expect(Get[corev1.Pod](s, pod.Namespace, pod.Name)).To(And(Not(BeNil()), HaveField("UID", pod.UID)))
		g.Expect(h.Runs(pod)).To(BeTrue())
	}
}

func TestPodBehindACutCableGetsNoSecondCopyWhenItsMachineIsDeleted(t *testing.T) {
	for name, c := range map[string]struct {
		options   []HostOption
		sameCable bool
	}{
		"without a device":             {},
		"with a BMC that says on":      {options: []HostOption{Redfish}},
		"with a BMC on the same cable": {options: []HostOption{Redfish}, sameCable: true},
	} {
		t.Run(name, func(t *testing.T) {
			Run(t, Options{}, func(s *Site) {
				h := s.SleepingHost("home", c.options...)
				l := runLedger(s, h)
				holdsOn := holdsOnTo(s, h, l.first)
				setCut := func(cut bool) {
					if c.sameCable {
						h.BMC.Faults.Hang = cut
					}
					h.SetFaults(hardware.Faults{CableCut: cut})
				}

				setCut(true)
				s.Eventually(h.Ready).Should(HavePrefix("False/"))
				l.loseMachineOf(h)
				s.Consistently(holdsOn).WithTimeout(Patience).WithPolling(5 * time.Second).Should(Succeed())
				s.Expect(h.Ready()).To(HavePrefix("False/"))
				s.Expect(h.Stats()).To(And(HaveField("Boots", 1), HaveField("Shutdowns", 0)))

				// Only the kubelet can end the evicted pod, once it hears of that.
				setCut(false)
				l.waitMoved()
				s.Eventually(h.Ready).Should(HavePrefix("True/"))
				s.Scale(2)
				s.WaitRunning(2)
			})
		})
	}
}

func TestIdleHostThatFallsSilentBehindAFirewallKeepsItsNodeAndItsPods(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		hosts := []*Host{s.SleepingHost("ssh"), s.SleepingHost("kubelet", NoSSH, NodePod)}
		var checks []func(Gomega)
		for _, h := range hosts {
			h.SetFaults(hardware.Faults{Firewalled: true})
			h.Annotate(infrav1.OverrideAnnotation, "AlwaysOn")
			s.Eventually(h.ReportedState).Should(Equal(infrav1.StateAwake))
		}
		for _, h := range hosts {
			h.Annotate(infrav1.OverrideAnnotation, "")
			checks = append(checks, holdsOnTo(s, h, h.RunPod(h.Name(), nil)))
			h.SetFaults(hardware.Faults{Firewalled: true, NoKubelet: true})
		}
		for _, h := range hosts {
			s.Eventually(h.Ready).Should(Says("False/WentDark", "kubectl taint node "+h.Name()))
			s.Eventually(h.Condition).WithArguments(infrav1.NodeKeptCondition).Should(Says("True/NotKnownOff"))
		}
		s.Consistently(func(g Gomega) {
			for _, holdsOn := range checks {
				holdsOn(g)
			}
		}).Should(Succeed())

		for _, h := range hosts {
			h.SetFaults(hardware.Faults{})
			s.Eventually(h.Ready).Should(Says("True/Idle"))
			s.Eventually(h.Condition).WithArguments(infrav1.NodeKeptCondition).Should(BeEmpty())
			s.Expect(h.Stats()).To(And(HaveField("Boots", 1), HaveField("Shutdowns", 0)))
		}
	})
}

func TestDeviceThatSaysOffFreesThePodsOfAHostWhoseMachineIsDeleted(t *testing.T) {
	for policy, beLeft := range map[infrav1.NodePolicy]OmegaMatcher{infrav1.NodePolicyDelete: BeNil(), infrav1.NodePolicyKeep: Satisfy(taintedOutOfService)} {
		t.Run(string(policy), func(t *testing.T) {
			Run(t, Options{}, func(s *Site) {
				h := s.SleepingHost("home", Redfish, Spec(func(s *infrav1.PowerHostSpec) { s.NodePolicy = policy }))
				l := runLedger(s, h)

				failPowerSupply(h)
				l.loseMachineOf(h)
				l.waitMoved()
				s.Eventually(h.Node).Should(beLeft)

				h.SetFaults(hardware.Faults{})
				// An edit ends its rest.
				h.Edit(func(object *infrav1.PowerHost) { object.Spec.Priority = new(int32(1)) })
				s.Scale(2)
				s.WaitRunning(2)
				s.Expect(h.Node()).To(And(Not(BeNil()), Not(Satisfy(taintedOutOfService))), "it serves a Machine, and is out of service")
				s.Expect(h.Runs(h.RunPod("app", nil))).To(BeTrue())
			})
		})
	}
}

func TestDeviceThatSaysOffFreesThePodsOfAHostThatKeepsItsMachine(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.SleepingHost("home", Redfish)
		l := runLedger(s, h)
		machine, uid := h.MachineName(), h.Node().UID

		failPowerSupply(h)
		l.waitMoved()
		s.Expect(h.Node()).To(And(HaveField("UID", uid), Satisfy(taintedOutOfService)))

		h.SetFaults(hardware.Faults{})
		s.Eventually(h.Ready).Should(Says("True/Awake", machine))
		s.Eventually(h.Node).Should(And(HaveField("UID", uid), HaveField("Spec.Taints", BeEmpty())))
		s.Expect(h.Runs(h.RunPod("app", nil))).To(BeTrue())
	})
}

func TestCommandInTheConditionFreesThePodsOfAHostThatNoDeviceCanVouchFor(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.SleepingHost("home")
		l := runLedger(s, h)

		failPowerSupply(h)
		s.Eventually(h.Ready).Should(Says("False/WentDark", "kubectl taint"))
		s.Consistently(h.Node).ShouldNot(Satisfy(taintedOutOfService))
		command := regexp.MustCompile(`kubectl taint node home ([\w./-]+)=([\w.-]+):NoExecute`).FindStringSubmatch(h.Ready())
		s.Expect(command).NotTo(BeNil(), h.Ready())
		h.EditNode(func(node *corev1.Node) {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: command[1], Value: command[2], Effect: corev1.TaintEffectNoExecute})
		})
		l.waitMoved()

		// Nobody has to remember to take the taint off.
		h.SetFaults(hardware.Faults{})
		s.Eventually(h.Ready).Should(Says("True/Awake"))
		s.Eventually(h.Node).Should(HaveField("Spec.Taints", BeEmpty()))
		s.Expect(h.Runs(h.RunPod("app", nil))).To(BeTrue())
	})
}

func TestPlugIsNotCutForASilenceThatFollowsARequestWhichNobodyHeard(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.ClaimedHost(Plug)
		h.SetFaults(hardware.Faults{LoseShutdownRequest: true})
		s.Scale(0)
		s.WaitFor("the request", func() bool { return h.Record().Shutdown != nil })
		s.KillManager()
		h.SetFaults(hardware.Faults{CableCut: true})
		s.StartManager()
		s.Consistently(h.Plug.HasMains).WithTimeout(time.Hour).Should(BeTrue())
		s.Expect(h.State()).To(Equal(hardware.Up))
	})
}

func TestKubeletThatOnlyLackedItsNodeIsWaitedForToEndItsPods(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.ClaimedHost(Redfish, mayBeForcedOff)
		pod := h.RunPod("web", nil)
		s.Change(pod, func() { pod.Finalizers = []string{"example.com/held"} })
		const hook = clusterv1.PreTerminateDeleteHookAnnotationPrefix + "/backup"
		machine := &s.Machines()[0]
		s.Change(machine, func() { machine.Annotations[hook] = "" })
		s.Scale(0)
		s.WaitFor("the drain", func() bool { return h.Record().State == infrav1.StateDraining })
		h.EditNode(checker.Doom)
		s.Delete(h.Node())
		s.Eventually(h.Ready).Should(Says("False/InUseElsewhere"))
		s.Change(machine, func() { delete(machine.Annotations, hook) })
		s.WaitFor("the Node to be put back", func() bool { return h.Node() != nil })
		s.Consistently(h.Shutdowns).WithTimeout(30 * time.Second).Should(BeZero())
	})
}
