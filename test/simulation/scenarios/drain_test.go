package scenarios

import (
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
)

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
		}, least: 4*time.Minute + 40*time.Second},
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

func TestWorkOutlivesAShortSilenceOfItsKubelet(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		hosts := s.fullPool(1)
		job := hosts[0].RunBarePod("job", s.OfJob)
		s.Scale(0)
		s.Eventually(hosts[0].ReportedState).Should(Equal(infrav1.StateDraining))
		hosts[0].SetFaults(hardware.Faults{CableCut: true})
		time.Sleep(3 * time.Minute)
		hosts[0].SetFaults(hardware.Faults{})
		time.Sleep(time.Minute)
		s.Scale(1)
		s.expectServing(hosts, job)
	})
}

func TestLastHomeOfDNSReopensWithoutAMachine(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		h := s.fullPool(1)[0]
		dns := s.runApp("dns", 1, func(app *appsv1.ReplicaSet) {
			app.Namespace, app.Spec.Template.Labels = metav1.NamespaceSystem, map[string]string{"k8s-app": "kube-dns"}
		})
		h.Annotate(infrav1.OverrideAnnotation, "Unmanaged")
		s.Scale(0)
		s.WaitRunning(0)
		h.Annotate(infrav1.OverrideAnnotation, "")
		s.Eventually(h.Marks).Should(ContainElement(infrav1.UnclaimedTaint))
		s.Delete(dns[0])
		s.Eventually(h.Ready).Should(simulation.Says("True/RunsEssentials", "DNS"))
		h.StaysUp()
		s.Expect(s.Store.PodsOn(h.Name())).To(ConsistOf(Satisfy(s.PodRuns)))
		s.Expect(h.Marks()).To(BeEmpty())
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
