package simulation

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/hardware"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

func TestHostIsJoinedOnceAndResetWhenItsDataChanges(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.JoinedHost()
		s.Eventually(h.KubeletValid).Should(Says("True/KubeletValid"))
		cycle(s, 1)
		s.Expect(h.Stats()).To(And(HaveField("Joins", 1), HaveField("Resets", 0)))
		s.SetBootstrap("a1b2c3.0123456789abcdef", "join --differently")
		cycle(s, 1)
		s.Expect(h.Stats()).To(And(HaveField("Joins", 2), HaveField("Resets", 1)))
	})
}

func TestHealthCheckMovesAnAppFromADeadHostToASpare(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		dead, _, spare := s.RunningHost("dead", Redfish), s.RunningHost("good"), s.SleepingHost("spare")
		s.AddPool(2)
		s.AddHealthCheck(PoolName, 900)
		s.AddApp("web", 2, "3")
		s.WaitRunning(2)
		s.Eventually(func() []*corev1.Pod { return s.Store.PodsOn("dead") }).Should(HaveLen(1))

		dead.SetFaults(hardware.Faults{IgnoreWake: true})
		dead.PullPlug()
		died := time.Now()
		s.Eventually(spare.MachineName).ShouldNot(BeEmpty())
		s.Expect(time.Since(died)).To(BeNumerically(">", 900*time.Second))
		s.WaitRunning(2)
		s.Eventually(func() []*corev1.Pod { return s.Store.PodsOn("spare") }).Should(ConsistOf(Satisfy(s.PodRuns)))
	})
}

func TestBudgetHoldsTheDrainAndADaemonSetDoesNot(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		s.AddDaemonSet("network")
		h := s.ClaimedHost()
		pod, budget := h.RunGuardedPod()
		s.Scale(0)
		h.StaysUp()
		s.Expect(s.PodRuns(pod)).To(BeTrue())
		s.Expect(s.Store.PodsOn(h.Name())).To(HaveLen(2))
		s.Delete(budget)
		h.WaitAsleep()
		s.Eventually(func() []corev1.Pod { return List[corev1.Pod](s, Apps) }).Should(BeEmpty())
	})
}

func TestKillAtAnyWriteCostsNoSecondBootOrShutdown(t *testing.T) {
	t.Parallel()
	for _, moment := range []kube.Moment{kube.BeforeEffect, kube.AfterEffect} {
		for n, killed := 1, true; killed; n++ {
			Run(t, Options{ControlPlane: Hosted, FastPatches: true}, func(s *Site) {
				h := s.UsedHost()
				killed = false
				s.Manager.OnKill = []func(){func() {
					killed = true
					s.Store.Loop.After(5*time.Second, s.StartManager)
				}}
				s.KillManagerAtWrite(n, moment)
				s.Scale(1)
				s.WaitRunning(1)
				s.Scale(0)
				s.WaitRunning(0)
				h.WaitAsleep()
				s.Manager.OnKill = nil
				s.Expect([]int{h.Boots(), h.Shutdowns()}).To(Equal([]int{2, 2}), "killed at write %d", n)
				s.Expect(killed || n > 15).To(BeTrue(), "a cycle has more writes than %d", n)
			})
		}
	}
}

func TestNothingSleepsWhileTheClusterIsCutOffForHours(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.ClaimedHost()
		s.CutOff()
		s.Scale(0)
		s.Eventually(h.Ready).Should(Says("False/ClusterUnreachable"))
		time.Sleep(2 * time.Hour)
		s.Expect(h.Shutdowns()).To(BeZero())
		s.Reconnect()
		s.WaitRunning(0)
		h.WaitAsleep()
	})
}

func TestFrozenCacheHidesAChangeUntilItThaws(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		h := s.UsedHost()
		time.Sleep(time.Minute)
		s.Manager.Management.Freeze("PowerHost")
		h.Annotate(infrav1.OverrideAnnotation, string(infrav1.ModeAlwaysOn))
		s.Consistently(h.Boots).Should(Equal(1))
		s.Manager.Management.Thaw("PowerHost")
		s.Eventually(h.Boots).Should(Equal(2))
	})
}

func TestDeletingTheNamespaceSwitchesNothingOff(t *testing.T) {
	for seed := range uint64(5) {
		Run(t, Options{Seed: seed}, func(s *Site) {
			h := s.ClaimedHost()
			namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: Namespace}}
			s.Delete(namespace)
			s.WaitGone(namespace)
			s.Expect(h.Shutdowns()).To(BeZero())
		})
	}
}

func TestPoolFollowsTheMetricsAPI(t *testing.T) {
	Run(t, Options{}, func(s *Site) {
		s.SleepingHost("b")
		s.ClaimedHost()
		busy := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("3900m")}
		s.Manager.NodeUsage = map[string]corev1.ResourceList{"a": busy, "b": busy}
		s.Create(&infrav1.PowerPool{ObjectMeta: s.Meta(PoolName), Spec: infrav1.PowerPoolSpec{
			TargetRef: infrav1.TargetReference{Kind: "MachineDeployment", Name: PoolName}, Scaling: infrav1.ScalingPolicy,
			Load: &infrav1.Load{Signals: []infrav1.Signal{{Resource: &infrav1.ResourceSignal{Name: corev1.ResourceCPU, DownBelowPercent: 30, UpAbovePercent: 75}}}},
		}})
		s.WaitRunning(2)
	})
}

func TestHostThatSleepsForMonthsIsWokenForMaintenanceEachMonth(t *testing.T) {
	t.Parallel()
	Run(t, Options{ControlPlane: Hosted, FastPatches: true}, func(s *Site) {
		h := s.UsedHost()
		time.Sleep(61 * 24 * time.Hour)
		s.Expect([]int{h.Boots(), h.Shutdowns()}).To(Equal([]int{3, 3}))
	})
}
