package scenarios

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/hardware"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

// unlikeSleepers is one pool of three small hosts, a large one and one with a GPU, which have all served and now sleep.
func (s poolSite) unlikeSleepers(scaling infrav1.Scaling) (powerPool *infrav1.PowerPool, nas *simulation.Host) {
	s.T.Helper()
	for _, name := range []string{"a", "b", "c"} {
		s.sized(name, "4", "10")
	}
	nas = s.sized("nas", "32", "150")
	s.sized("gpu", "16", "60", withGPU)
	s.Create(&corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "disk"}, Spec: corev1.PersistentVolumeSpec{
		NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{"nas"}}},
		}}}},
	}})
	s.Create(&corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: simulation.Apps, Name: "data"}, Spec: corev1.PersistentVolumeClaimSpec{VolumeName: "disk"}})
	powerPool = s.planned(infrav1.PowerPoolSpec{Scaling: scaling})
	s.Scale(0)
	s.WaitRunning(0)
	s.Eventually(s.Powered).Should(BeEmpty())
	return powerPool, nas
}

func (s poolSite) ask(name string, replicas int32, cpu string, edit func(*corev1.PodSpec)) *appsv1.ReplicaSet {
	return s.AddApp(name, replicas, cpu, func(app *appsv1.ReplicaSet) { edit(&app.Spec.Template.Spec) })
}

func anywhere(*corev1.PodSpec)  {}
func onNAS(pod *corev1.PodSpec) { pod.NodeSelector = map[string]string{corev1.LabelHostname: "nas"} }
func needsGPU(p *corev1.PodSpec) {
	p.Containers[0].Resources.Requests[gpuResource] = resource.MustParse("1")
}

func mountsData(pod *corev1.PodSpec) {
	pod.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}}}
}

func (s poolSite) pendingPods() []infrav1.PendingPod { return s.plan().PendingPods }

func (s poolSite) runningPods() (running int) {
	for _, pod := range kube.List[corev1.Pod](s.Store, simulation.Apps) {
		if s.PodRuns(pod) {
			running++
		}
	}
	return running
}

func bePending(outlook infrav1.PodOutlook, host, words string) OmegaMatcher {
	return ConsistOf(And(HaveField("Outlook", outlook), HaveField("Host", host), HaveField("Message", ContainSubstring(words))))
}

func TestPodsWakeExactlyTheCheapestHostsThatFitAndThoseSleepAfterwards(t *testing.T) {
	apart := func(pod *corev1.PodSpec) {
		pod.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
			LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}}, TopologyKey: corev1.LabelHostname,
		}}}}
	}
	for name, test := range map[string]struct {
		replicas int32
		cpu      string
		edit     func(*corev1.PodSpec)
		hosts    int
		watts    int64
	}{
		"by its name":      {1, "1", onNAS, 1, 150},
		"by its nodeName":  {1, "1", func(pod *corev1.PodSpec) { pod.NodeName = "nas" }, 1, 150},
		"by a volume":      {1, "1", mountsData, 1, 150},
		"by a GPU":         {1, "1", needsGPU, 1, 60},
		"by its size":      {1, "20", anywhere, 1, 150},
		"several, packed":  {6, "1", anywhere, 2, 20},
		"several, apart":   {3, "100m", apart, 3, 30},
		"too many for few": {15, "1", anywhere, 1, 60},
	} {
		t.Run(name, func(t *testing.T) {
			runPoolSite(t, func(s poolSite) {
				s.unlikeSleepers(infrav1.ScalingPolicy)
				boots := s.boots()
				app := s.ask("web", test.replicas, test.cpu, test.edit)
				s.Eventually(s.idleWatts).WithTimeout(6 * time.Second).Should(Equal(test.watts))
				s.Expect(s.pendingPods()).To(And(HaveLen(int(test.replicas)), HaveEach(HaveField("Outlook", infrav1.OutlookComing))))
				s.RestartManager()
				s.Eventually(s.runningPods).Should(BeEquivalentTo(test.replicas))
				s.Consistently(s.idleWatts).WithTimeout(30 * time.Minute).Should(Equal(test.watts))
				s.Expect(s.pendingPods()).To(BeEmpty())
				s.Delete(app)
				s.Eventually(s.Powered).Should(BeEmpty())
				s.Expect(s.boots()).To(Equal(boots + test.hosts))
				s.Eventually(s.deploymentAnnotations).ShouldNot(HaveKey(infrav1.StepAnnotation))
			})
		})
	}
}

func TestPodThatIsToWakeNothingSaysWhy(t *testing.T) {
	for name, test := range map[string]struct {
		cpu     string
		edit    func(*corev1.PodSpec)
		prepare func(poolSite, *infrav1.PowerPool, *simulation.Host)
		says    OmegaMatcher
	}{
		"too large": {"64", anywhere, nil, bePending(infrav1.OutlookNoHost, "", "its request for 64 of cpu does not fit")},
		"gated": {"1", func(pod *corev1.PodSpec) { pod.SchedulingGates = []corev1.PodSchedulingGate{{Name: "queue"}} }, nil,
			bePending(infrav1.OutlookIgnored, "", "gate queue")},
		"another scheduler's": {"1", func(pod *corev1.PodSpec) { pod.SchedulerName = "volcano" }, nil, bePending(infrav1.OutlookIgnored, "", "volcano")},
		"its host is to be off": {"1", onNAS, func(_ poolSite, _ *infrav1.PowerPool, nas *simulation.Host) {
			nas.Annotate(infrav1.OverrideAnnotation, "AlwaysOff")
		},
			bePending(infrav1.OutlookBlocked, "nas", "AlwaysOff")},
		"the pool is full": {"1", onNAS, func(s poolSite, p *infrav1.PowerPool, _ *simulation.Host) {
			s.Change(p, func() { p.Spec.MaxReplicas = new(int32) })
		},
			bePending(infrav1.OutlookBlocked, "nas", "maxReplicas")},
		"the pool only advises": {"1", onNAS, func(s poolSite, p *infrav1.PowerPool, _ *simulation.Host) {
			s.Change(p, func() { p.Spec.Action = infrav1.PolicyRecommend })
		},
			bePending(infrav1.OutlookBlocked, "nas", "Recommend")},
	} {
		t.Run(name, func(t *testing.T) {
			runPoolSite(t, func(s poolSite) {
				if powerPool, nas := s.unlikeSleepers(infrav1.ScalingPolicy); test.prepare != nil {
					test.prepare(s, powerPool, nas)
					time.Sleep(10 * time.Second)
				}
				s.ask("web", 1, test.cpu, test.edit)
				s.Eventually(s.pendingPods).Should(test.says)
				s.Consistently(s.Powered).WithTimeout(20 * time.Minute).Should(BeEmpty())
			})
		})
	}
}

func TestWakeThatDidNotHelpIsReportedAndNotRepeated(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		s.unlikeSleepers(infrav1.ScalingPolicy)
		boots := s.boots()
		s.ask("web", 1, "1", func(pod *corev1.PodSpec) {
			pod.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
				LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "absent"}}, TopologyKey: corev1.LabelHostname,
			}}}}
		})
		s.Eventually(s.pendingPods).Should(ConsistOf(HaveField("Message", ContainSubstring("the scheduler did not put it there"))))
		s.Expect(s.Events("pool")).To(ContainElement("WakeDidNotHelp"))
		s.Eventually(s.Powered).Should(BeEmpty())
		s.RestartManager()
		time.Sleep(3 * time.Hour)
		s.Expect(s.boots()).To(Equal(boots + 1))
		s.Expect(s.pendingPods()).To(ConsistOf(HaveField("Outlook", infrav1.OutlookBlocked)))
	})
}

func TestDeadHostOfAPodWakesNoOtherInItsPlace(t *testing.T) {
	for _, scaling := range []infrav1.Scaling{infrav1.ScalingPolicy, infrav1.ScalingAutoscaler} {
		t.Run(string(scaling), func(t *testing.T) {
			runPoolSite(t, func(s poolSite) {
				_, nas := s.unlikeSleepers(scaling)
				boots := s.boots()
				nas.SetFaults(hardware.Faults{IgnoreWake: true})
				s.ask("web", 1, "1", onNAS)
				s.Eventually(s.pendingPods).Should(bePending(infrav1.OutlookBlocked, "nas", infrav1.RestingReason))
				time.Sleep(2 * time.Hour)
				nas.SetFaults(hardware.Faults{})
				s.Eventually(s.runningPods).WithTimeout(time.Hour).Should(Equal(1))
				s.Expect(s.boots()).To(Equal(boots + 1))
			})
		})
	}
}

func TestBesideTheAutoscalerOnlyTiedPodsWakeAHostAndALostRaiseIsRepeated(t *testing.T) {
	for name, tie := range map[string]func(*corev1.PodSpec){"by name": onNAS, "by a volume": mountsData} {
		t.Run(name, func(t *testing.T) {
			runPoolSite(t, func(s poolSite) {
				s.unlikeSleepers(infrav1.ScalingAutoscaler)
				s.ask("training", 1, "1", needsGPU)
				s.Eventually(s.pendingPods).Should(bePending(infrav1.OutlookIgnored, "gpu", "left to cluster-autoscaler"))
				s.Consistently(s.Powered).Should(BeEmpty())

				app := s.ask("web", 1, "1", tie)
				s.WaitFor("the raise", func() bool { return s.wantedReplicas() == 1 })
				s.Scale(0)
				s.Eventually(s.runningPods).Should(Equal(1))
				s.Delete(app)
				s.Consistently(s.Powered).WithTimeout(time.Hour).WithPolling(time.Minute).Should(ConsistOf("nas"), "The way down is the autoscaler's.")
				s.Expect(s.pendingPods()).To(bePending(infrav1.OutlookBlocked, "gpu", "has not woken it"))
			})
		})
	}
}

func TestPoolThatIsScaledByHandNamesThePodAndItsNextMachineTakesThatHost(t *testing.T) {
	for name, keepsPowerPool := range map[string]bool{"Manual": true, "without a PowerPool": false} {
		t.Run(name, func(t *testing.T) {
			runPoolSite(t, func(s poolSite) {
				if powerPool, _ := s.unlikeSleepers(infrav1.ScalingManual); !keepsPowerPool {
					s.Delete(powerPool)
				}
				s.ask("web", 1, "1", needsGPU)
				s.Eventually(s.pendingPods).Should(bePending(infrav1.OutlookBlocked, "gpu", "scaled by hand"))
				s.Consistently(s.Powered).Should(BeEmpty())
				s.Scale(1)
				s.Eventually(s.runningPods).Should(Equal(1))
				s.Expect(s.Powered()).To(ConsistOf("gpu"))
				s.Eventually(s.deploymentAnnotations).ShouldNot(HaveKey(infrav1.StepAnnotation))
			})
		})
	}
}

func TestHostThatWasNeverSeenIsWokenForAPodThatNoOtherFits(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		s.SleepingHost("a")
		s.SleepingHost("b")
		s.AddPool(0)
		s.addPowerPool("pool", infrav1.MachineDeploymentKind, plainPolicy)
		s.AddApp("web", 3, "1")
		s.Eventually(s.runningPods).Should(Equal(3))
		s.Consistently(s.Powered).Should(HaveLen(1))
	})
}

func TestKeptNodeIsWokenOnceForTheRolloutOfADaemonSet(t *testing.T) {
	for name, finishes := range map[string]bool{"that ends": true, "that is stuck anyway": false} {
		t.Run(name, func(t *testing.T) {
			runPoolSite(t, func(s poolSite) {
				set := s.AddDaemonSet("network")
				h := s.UsedHost(simulation.KeepNode)
				s.Consistently(s.Powered).Should(BeEmpty())

				old := s.Store.PodsOn(h.Name())[0]
				setStatus := func(updated int32) {
					kube.Edit(s.Store, kube.ControllerManager, kube.Get[appsv1.DaemonSet](s.Store, set.Namespace, set.Name), func(set *appsv1.DaemonSet) {
						set.Annotations, set.Spec.Selector = map[string]string{appsv1.DeprecatedTemplateGeneration: "2"}, &metav1.LabelSelector{MatchLabels: old.Labels}
						set.Status = appsv1.DaemonSetStatus{DesiredNumberScheduled: 1, UpdatedNumberScheduled: updated}
					})
				}
				setStatus(0)
				s.Delete(old.DeepCopy())
				s.Eventually(h.Ready).Should(simulation.Says("True/Rollout", "held up"))
				s.Eventually(s.Store.PodsOn).WithArguments(h.Name()).Should(ConsistOf(And(Satisfy(s.PodRuns), Not(HaveField("UID", old.UID)))))
				s.Expect(s.whyOn(h)).To(ContainSubstring("DaemonSet apps/network"))
				h.StaysUp()
				if finishes {
					setStatus(1)
					s.Eventually(h.Asleep).WithTimeout(2 * time.Minute).Should(BeTrue())
				}
				time.Sleep(3 * time.Hour)
				s.Expect([]int{h.Boots(), h.Shutdowns()}).To(Equal([]int{2, 2}))
				s.Expect(s.Machines()).To(BeEmpty())
			})
		})
	}
}

func TestPodThatIsBoundToTheKeptNodeOfASleepingHostWakesIt(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		s.sized("a", "4", "10")
		s.sized("nas", "8", "20", simulation.KeepNode)
		s.planned(plainPolicy)
		s.Eventually(s.Powered).Should(BeEmpty())
		time.Sleep(5 * time.Minute)
		s.ask("web", 1, "1", func(pod *corev1.PodSpec) {
			onNAS(pod)
			pod.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
		})
		s.Eventually(s.runningPods).WithTimeout(2 * time.Minute).Should(Equal(1))
		s.Consistently(s.Powered).WithTimeout(time.Hour).Should(ConsistOf("nas"))
	})
}

func TestHostWhoseStaticPodLeavesNoRoomIsWokenOnlyOnceAndOthersStillAre(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		s.sized("a", "4", "10").RunBarePod("static", func(pod *corev1.Pod) {
			pod.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: "hash"}
			pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
			pod.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m")}
		})
		s.planned(plainPolicy)
		s.Eventually(s.Powered).Should(BeEmpty())
		boots := s.boots()
		s.ask("web", 1, "4", anywhere)
		time.Sleep(2 * time.Hour)
		s.Expect(s.boots()).To(Equal(boots + 1))
		s.Expect(s.pendingPods()).To(bePending(infrav1.OutlookBlocked, "a", "leave no room"))

		s.SleepingHost("big")
		s.Eventually(s.Powered).Should(ConsistOf("big"))
	})
}

func TestPodsOfTwoWorkloadsThatShunEachOtherBothGetAHost(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		s.sized("a", "4", "10")
		s.sized("b", "4", "20")
		s.planned(plainPolicy)
		s.Eventually(s.Powered).Should(BeEmpty())
		both := []string{"primary", "replica"}
		for _, name := range both {
			s.ask(name, 1, "1", func(pod *corev1.PodSpec) {
				pod.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
					LabelSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: metav1.LabelSelectorOpIn, Values: both}}},
					TopologyKey:   corev1.LabelHostname,
				}}}}
			})
		}
		s.Eventually(s.runningPods).WithTimeout(5 * time.Minute).Should(Equal(2))
	})
}

func TestHostWaitsForAPinnedPodThatComesOftenAndSleepsBetweenThoseThatDoNot(t *testing.T) {
	for every, wakes := range map[time.Duration]int{15 * time.Minute: 2, 2 * time.Hour: 8} {
		t.Run(every.String(), func(t *testing.T) {
			runPoolSite(t, func(s poolSite) {
				s.sized("nas", "4", "20")
				s.sized("a", "4", "10")
				s.planned(plainPolicy)
				s.Eventually(s.Powered).Should(BeEmpty())
				boots := s.boots()
				for range 8 {
					next := time.Now().Add(every)
					app := s.ask("backup", 1, "1", onNAS)
					s.Eventually(s.runningPods).Should(Equal(1))
					time.Sleep(time.Minute)
					s.Delete(app)
					time.Sleep(time.Until(next))
				}
				s.Expect(s.boots()).To(Equal(boots + wakes))
			})
		})
	}
}

func TestPodsThatWantTheSameSleepingHostAllNameIt(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		s.unlikeSleepers(infrav1.ScalingManual)
		s.ask("web", 3, "20", anywhere)
		s.Eventually(s.pendingPods).Should(And(HaveLen(3), HaveEach(And(HaveField("Host", "nas"), HaveField("Message", ContainSubstring("scaled by hand"))))))
	})
}
