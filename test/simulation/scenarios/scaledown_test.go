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
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/hardware"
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

func TestDrainWaitsForWorkAndNamesAllOfIt(t *testing.T) {
	annotated := func(key, value string) func(*corev1.Pod) {
		return func(pod *corev1.Pod) { pod.Annotations = map[string]string{key: value} }
	}
	for name, end := range map[string]func(poolSite, *simulation.Host){
		"a scale-down": func(s poolSite, _ *simulation.Host) { s.Scale(0) },
		"AlwaysOff":    func(_ poolSite, h *simulation.Host) { h.Annotate(infrav1.OverrideAnnotation, "AlwaysOff") },
		"a deleted PowerMachine": func(s poolSite, h *simulation.Host) {
			s.Delete(&infrav1.PowerMachine{ObjectMeta: s.Meta(h.Record().Claim.PowerMachineName)})
			s.Scale(0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			runPoolSite(t, func(s poolSite) {
				h := s.fullPool(1)[0]
				pods := []*corev1.Pod{
					h.RunBarePod("bare"), h.RunBarePod("job", s.OfJob), h.RunPod("helper", nil),
					h.RunBarePod("opted-out", s.OfJob, annotated(placement.SafeToEvict, "false")), h.RunBarePod("karpenter", s.OfJob, annotated("karpenter.sh/do-not-disrupt", "true")),
				}
				end(s, h)
				s.Eventually(h.Ready).Should(simulation.Says("False/DrainBlocked", "apps/bare has no controller", "apps/job belongs to a Job",
					"apps/opted-out has the annotation", "apps/karpenter has the annotation", "safe-to-evict=true"))
				s.Expect(pods).To(HaveEach(Satisfy(s.PodRuns)))
				s.Expect(h.Marks()).To(ContainElements("cordon", infrav1.UnclaimedTaint))

				s.Change(pods[0], func() { simulation.Evictable(pods[0]) })
				for _, pod := range []*corev1.Pod{pods[1], pods[3], pods[4]} {
					s.Finish(pod)
				}
				h.WaitAsleep()
			})
		})
	}
}

func TestWorkIsWaivedOnlyByTheUserOrByItsKubeletsDeath(t *testing.T) {
	for name, test := range map[string]struct {
		waive func(poolSite, *simulation.Host)
		least time.Duration
	}{
		"a drain timeout": {func(s poolSite, h *simulation.Host) {
			machine := s.machineOf(h)
			s.Change(machine, func() { machine.Spec.Deletion.NodeDrainTimeoutSeconds = new(int32(600)) })
		}, 10 * time.Minute},
		"a MachineDrainRule": {waive: func(s poolSite, _ *simulation.Host) {
			rule := &clusterv1.MachineDrainRule{ObjectMeta: s.Meta("jobs")}
			rule.Spec.Drain.Behavior = clusterv1.MachineDrainRuleDrainBehaviorDrain
			s.Create(rule)
		}},
		"a power cut": {waive: func(_ poolSite, h *simulation.Host) {
			h.SetFaults(hardware.Faults{IgnoreWake: true})
			h.PullPlug()
		}},
		"a health check": {waive: func(s poolSite, h *simulation.Host) {
			s.AddHealthCheck(simulation.PoolName, 30)
			h.SetFaults(hardware.Faults{NodeNotReady: true})
			s.WaitFor("the remediation", func() bool { return !s.Running(2) })
		}},
	} {
		t.Run(name, func(t *testing.T) {
			runPoolSite(t, func(s poolSite) {
				h := s.fullPool(2)[0]
				h.RunBarePod("job", s.OfJob)
				machine := s.machineOf(h)
				test.waive(s, h)
				began := time.Now()
				s.Scale(0)
				s.WaitGone(machine)
				s.Expect(time.Since(began)).To(BeNumerically("~", test.least+time.Minute, time.Minute+time.Second))
			})
		})
	}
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

func TestPolicyLetsJobsFinishWhenItsSignalFalls(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		hosts := s.fullPool(3)
		var jobs []*corev1.Pod
		for _, h := range hosts {
			jobs = append(jobs, h.RunBarePod("job-"+h.Name(), s.OfJob))
		}
		s.setLoad(1, 1, 1)
		s.addPowerPool("pool", infrav1.MachineDeploymentKind, infrav1.PowerPoolSpec{Scaling: infrav1.ScalingPolicy, MinReplicas: new(int32(1)), Load: &infrav1.Load{
			Signals: []infrav1.Signal{{Resource: &infrav1.ResourceSignal{Name: corev1.ResourceCPU, DownBelowPercent: 50, UpAbovePercent: 80}}},
		}})
		s.Eventually(s.decision).Should(ContainSubstring("belongs to a Job that is running"))
		s.expectServing(hosts, jobs...)
		s.Finish(jobs[0])
		s.Finish(jobs[2])
		s.WaitFor("one host to go", func() bool { return s.Running(2) })
		s.expectServing(hosts[1:2], jobs[1])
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

func TestLastHomeOfAnEssentialPodStaysAndSaysWhy(t *testing.T) {
	for part, podLabels := range map[string]map[string]string{
		"Cluster API":       {clusterv1.ProviderNameLabel: "cluster-api"},
		"cert-manager":      {"app.kubernetes.io/name": "webhook", "app.kubernetes.io/instance": "cert-manager"},
		"the cluster's DNS": {"k8s-app": "kube-dns"},
	} {
		t.Run(part, func(t *testing.T) {
			runPoolSite(t, func(s poolSite) {
				s.fullPool(3, func(machine *clusterv1.MachineSpec) { machine.Deletion.NodeDrainTimeoutSeconds = new(int32(60)) })
				s.runApp("essential", 2, func(app *appsv1.ReplicaSet) {
					app.Namespace, app.Spec.Template.Labels = metav1.NamespaceSystem, podLabels
				})
				s.Scale(0)
				s.Eventually(s.Powered).Should(HaveLen(1))
				var last *simulation.Host
				for _, h := range s.Hosts() {
					if h.HasPower() {
						last = h
					}
				}
				s.Expect(last.Ready()).To(simulation.Says("True/RunsEssentials", "is part of "+part, "nothing could scale up again"))
				s.Eventually(last.Ready).Should(simulation.Says("False/DrainBlocked", "is part of "+part))
				s.Expect(last.Marks()).To(BeEmpty())
				s.Expect(s.Store.PodsOn(last.Name())).To(ConsistOf(Satisfy(s.PodRuns), Satisfy(s.PodRuns)))

				s.NewHost("never-sleeps").Boot()
				last.WaitAsleep()
			})
		})
	}
}

func TestPodThatToleratesEverythingIsNamedAndEvictedOnlyOnce(t *testing.T) {
	for _, options := range [][]simulation.HostOption{nil, {simulation.KeepNode}} {
		runPoolSite(t, func(s poolSite) {
			h := s.ClaimedHost(options...)
			s.runApp("network-operator", 1, func(app *appsv1.ReplicaSet) {
				app.Spec.Template.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
			})
			time.Sleep(time.Minute)
			s.Scale(0)
			s.Eventually(h.Ready).WithTimeout(time.Minute).Should(simulation.Says("False/DrainBlocked",
				"Pod apps/network-operator-", "tolerates the cordon", infrav1.UnclaimedTaint, clusterv1.PodDrainLabel+"=skip"))
			h.StaysUp()
			s.Expect(s.Checker.Counts().Evictions).To(Equal(1))

			pod := s.Store.PodsOn(h.Name())[0].DeepCopy()
			s.Change(pod, func() { pod.Labels[clusterv1.PodDrainLabel] = "skip" })
			h.WaitAsleep()
		})
	}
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
