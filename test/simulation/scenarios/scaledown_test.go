package scenarios

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

// fullPool returns the hosts of a pool that runs on all of them, in the order in which Cluster API would delete their Machines.
func (s poolSite) fullPool(size int32, edits ...func(*clusterv1.MachineSpec)) []*simulation.Host {
	s.T.Helper()
	byName := map[string]*simulation.Host{}
	for i := range size {
		h := s.SleepingHost(fmt.Sprint("host-", i))
		byName[h.Name()] = h
	}
	s.AddPool(size, edits...)
	s.WaitRunning(int(size))
	var hosts []*simulation.Host
	for _, machine := range s.Machines() {
		hosts = append(hosts, byName[machine.Status.NodeRef.Name])
	}
	time.Sleep(time.Minute)
	return hosts
}

// expectServing waits until the pool runs on just these hosts, and checks that none of them, and none of the pods, has been restarted.
func (s poolSite) expectServing(hosts []*simulation.Host, pods ...*corev1.Pod) {
	s.T.Helper()
	var names []string
	for _, h := range hosts {
		names = append(names, h.Name())
	}
	s.WaitFor("the pool to settle", func() bool { return s.Running(len(hosts)) && len(s.Powered()) == len(hosts) })
	s.Consistently(s.Powered).WithPolling(10 * time.Second).Should(ConsistOf(names))
	for _, h := range hosts {
		s.Expect(h.Ready()).To(simulation.Says("True/Awake"))
		s.Expect(h.Marks()).To(BeEmpty())
		s.Expect(h.Boots()).To(Equal(1))
	}
	for _, pod := range pods {
		s.Expect(s.PodRuns(pod)).To(BeTrue(), pod.Name)
	}
}

func (s poolSite) machineOf(h *simulation.Host) *clusterv1.Machine {
	return &clusterv1.Machine{ObjectMeta: s.Meta(h.Record().Claim.MachineName)}
}

// runApp returns the pods of a new app, which the scheduler has placed.
func (s poolSite) runApp(name string, replicas int32, edit func(*appsv1.ReplicaSet)) (pods []*corev1.Pod) {
	s.T.Helper()
	app := s.AddApp(name, replicas, "1", edit)
	s.WaitFor(name+" to run", func() bool {
		pods = nil
		for _, pod := range kube.List[corev1.Pod](s.Store, app.Namespace) {
			if metav1.IsControlledBy(pod, app) && s.PodRuns(pod) {
				pods = append(pods, pod)
			}
		}
		return len(pods) == int(replicas)
	})
	return pods
}

func TestEmptyHostsGoInPlaceOfBusyOnes(t *testing.T) {
	for write := range 12 {
		t.Run(fmt.Sprint("with the manager killed at write ", write), func(t *testing.T) {
			runPoolSite(t, func(s poolSite) {
				hosts := s.fullPool(4)
				pods := []*corev1.Pod{hosts[0].RunBarePod("bare"), hosts[1].RunBarePod("job", s.OfJob)}
				s.KillManagerAtWrite(write, kube.AfterEffect)
				s.Scale(2)
				time.Sleep(20 * time.Second)
				s.StartManager()
				s.expectServing(hosts[:2], pods...)
			})
		})
	}
}

func TestHostsWithTheLabelThatAnAppNeedsGoLast(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		hosts := s.fullPool(4)
		for _, h := range hosts[:2] {
			h.EditNode(func(node *corev1.Node) { node.Labels["disk"] = "fast" })
		}
		hosts[2].RunPod("one", nil)
		hosts[3].RunPod("other", nil)
		pods := s.runApp("database", 2, func(app *appsv1.ReplicaSet) {
			app.Spec.Template.Spec.NodeSelector = map[string]string{"disk": "fast"}
			app.Spec.Template.Spec.Containers[0].Resources.Requests = cpuAndMemory("3", "1Gi")
		})
		s.Scale(2)
		s.expectServing(hosts[:2], pods...)
	})
}

func TestScaleDownThatABudgetHoldsIsAProblemAndCanBeCalledOff(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		h := s.fullPool(1)[0]
		s.SleepingHost("spare", simulation.Priority(9))
		pod, budget := h.RunGuardedPod()
		s.Scale(0)
		time.Sleep(4*time.Minute + 50*time.Second)
		s.Expect(h.Ready()).To(simulation.Says("True/Draining", pod.Name))
		time.Sleep(12 * time.Second)
		s.Expect(h.Ready()).To(simulation.Says("False/DrainBlocked", "Pod apps/database is held by PodDisruptionBudget "+budget.Name, "relax the budget", "scale the pool up"))
		time.Sleep(time.Hour)
		s.Expect(s.Events(h.Name())).To(ContainElement(infrav1.DrainBlockedReason))
		s.Scale(1)
		s.expectServing([]*simulation.Host{h}, pod)
	})
}

func TestNoOtherHostGoesInPlaceOfOneThatWasNamed(t *testing.T) {
	for name, choose := range map[string]func(poolSite, *clusterv1.Machine){
		"by delete-machine": func(s poolSite, machine *clusterv1.Machine) {
			s.Change(machine, func() { metav1.SetMetaDataAnnotation(&machine.ObjectMeta, clusterv1.DeleteMachineAnnotation, "yes") })
		},
		"by its deletion": func(s poolSite, machine *clusterv1.Machine) {
			s.Delete(machine)
			time.Sleep(10 * time.Second)
		},
		"by its deletion a moment before": func(s poolSite, machine *clusterv1.Machine) {
			s.Delete(machine)
			time.Sleep(time.Second)
		},
	} {
		t.Run(name, func(t *testing.T) {
			runPoolSite(t, func(s poolSite) {
				hosts := s.fullPool(2)
				job := hosts[1].RunBarePod("job", s.OfJob)
				choose(s, s.machineOf(hosts[1]))
				s.Scale(1)
				hosts[0].StaysUp()
				s.Expect(hosts[1].Ready()).To(simulation.Says("True/Draining", "apps/job"))
				s.Finish(job)
				s.expectServing(hosts[:1])
			})
		})
	}
}

func TestSleepIsCalledOffWhenItsOverrideGoes(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		hosts := s.fullPool(1)
		job := hosts[0].RunBarePod("job", s.OfJob)
		hosts[0].Annotate(infrav1.OverrideAnnotation, "AlwaysOff")
		hosts[0].StaysUp()
		hosts[0].Annotate(infrav1.OverrideAnnotation, "")
		s.expectServing(hosts, job)
	})
}

func TestHostThatNoMachineComesForGoesAfterAll(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		h := s.fullPool(1)[0]
		job := h.RunBarePod("job", s.OfJob)
		s.Scale(0)
		s.Eventually(h.ReportedState).Should(Equal(infrav1.StateDraining))
		s.Scale(1)
		s.WaitFor("the hand-over", func() bool { return h.Record().HandOver != nil })
		s.Scale(0)
		s.Eventually(h.Ready).Should(simulation.Says("False/DrainBlocked", "apps/job", "kubectl powerhost hold"))
		s.Expect(s.PodRuns(job)).To(BeTrue())
		s.Finish(job)
		h.WaitAsleep()
	})
}

const backupHook = clusterv1.PreTerminateDeleteHookAnnotationPrefix + "/backup"

func TestHostIsKeptForAsLongAsItsSubstituteTakesToGo(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		hosts := s.fullPool(2)
		pod, substitute := hosts[0].RunPod("web", nil), s.machineOf(hosts[1])
		s.Change(substitute, func() { substitute.Annotations[backupHook] = "" })
		s.Scale(1)
		hosts[0].StaysUp()
		s.Expect(hosts[0].Ready()).To(simulation.Says("True/HandingOver"))
		s.Change(substitute, func() { delete(substitute.Annotations, backupHook) })
		s.expectServing(hosts[:1], pod)
	})
}

func TestBusyHostOutlastsAScaleDownInSteps(t *testing.T) {
	for pause := time.Second; pause < 40*time.Second; pause += 3 * time.Second {
		t.Run(pause.String(), func(t *testing.T) {
			runPoolSite(t, func(s poolSite) {
				hosts := s.fullPool(4)
				pod := hosts[0].RunPod("web", nil)
				for replicas := int32(3); replicas > 0; replicas-- {
					s.Scale(replicas)
					time.Sleep(pause)
				}
				s.expectServing(hosts[:1], pod)
			})
		})
	}
}

func TestHostWhosePodARuleAwaitsIsNoSubstitute(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		rule := &clusterv1.MachineDrainRule{ObjectMeta: s.Meta("long")}
		long := map[string]string{"long-job": "true"}
		rule.Spec.Drain.Behavior = clusterv1.MachineDrainRuleDrainBehaviorWaitCompleted
		rule.Spec.Pods = []clusterv1.MachineDrainRulePodSelector{{Selector: &metav1.LabelSelector{MatchLabels: long}}}
		s.Create(rule)
		hosts := s.fullPool(3)
		pods := []*corev1.Pod{hosts[0].RunBarePod("bare"), hosts[1].RunPod("long", long)}
		hosts[2].RunPod("one", nil)
		hosts[2].RunPod("other", nil)
		s.Scale(2)
		s.expectServing(hosts[:2], pods...)
	})
}

func TestHandOverThatAnotherHookHoldsIsAProblem(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		hosts := s.fullPool(2)
		job, machine := hosts[0].RunBarePod("job", s.OfJob), s.machineOf(hosts[0])
		s.Change(machine, func() { machine.Annotations[backupHook] = "" })
		s.Scale(1)
		s.Eventually(hosts[0].Ready).Should(simulation.Says("False/DrainBlocked", machine.Name))
		s.Change(machine, func() { delete(machine.Annotations, backupHook) })
		s.expectServing(hosts[:1], job)
	})
}

func TestHeldHostsKeepServingAndAreKeptFromTheAutoscaler(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		hosts := s.fullPool(2)
		hosts[1].EditNode(func(node *corev1.Node) { node.Annotations[placement.ScaleDownDisabled] = "true" })
		pod := hosts[0].RunPod("web", nil)
		for _, h := range hosts {
			h.Annotate(infrav1.OverrideAnnotation, "Unmanaged")
		}
		annotations := func() map[string]string { return hosts[0].Node().Annotations }
		s.Eventually(annotations).Should(HaveKeyWithValue(placement.ScaleDownDisabled, "true"))
		time.Sleep(time.Minute)
		s.Expect(hosts[0].Record().Node.Annotations).NotTo(HaveKey(placement.ScaleDownDisabled))

		// The autoscaler had chosen the Node a moment before.
		hosts[0].EditNode(func(node *corev1.Node) {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: "ToBeDeletedByClusterAutoscaler", Effect: corev1.TaintEffectNoSchedule})
		})
		s.Scale(0)
		s.WaitRunning(0)
		hosts[0].StaysUp()
		s.Expect([][]string{hosts[0].Marks(), hosts[1].Marks()}).To(HaveEach(BeEmpty()))
		s.Expect(s.runApp("more", 2, func(*appsv1.ReplicaSet) {})).To(HaveLen(2))

		for _, h := range hosts {
			h.Annotate(infrav1.OverrideAnnotation, "")
		}
		s.Scale(2)
		s.expectServing(hosts, pod)
		s.Expect(annotations()).NotTo(Or(HaveKey(placement.ScaleDownDisabled), HaveKey(infrav1.HeldAnnotation)))
		s.Expect(hosts[1].Node().Annotations).To(HaveKey(placement.ScaleDownDisabled), "a person's annotation was removed")
	})
}

func TestNoHookOutlivesItsHost(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		hosts := s.fullPool(2)
		s.Expect(s.Machines()).To(HaveEach(HaveField("Annotations", HaveKey(infrav1.DrainHook))))
		pods := []*corev1.Pod{hosts[0].RunBarePod("a"), hosts[1].RunBarePod("b")}
		s.Scale(0)
		s.Eventually(hosts[0].ReportedState).Should(Equal(infrav1.StateDraining))
		s.Delete(hosts[0].Ref())
		s.WaitFor("its Machine to go", func() bool { return len(s.Machines()) == 1 })
		s.Delete(&clusterv1.Cluster{ObjectMeta: s.Meta(simulation.ClusterName)})
		s.WaitRunning(0)
		expectUntouched(s.Site, hosts, pods)
	})
}
