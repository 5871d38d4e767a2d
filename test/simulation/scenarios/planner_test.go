package scenarios

import (
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/hardware"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

const gpuResource corev1.ResourceName = "nvidia.com/gpu"

// sized enrols a running host with so many cores and watts.
func (s poolSite) sized(name, cores, watts string, options ...simulation.HostOption) *simulation.Host {
	s.T.Helper()
	return s.RunningHost(name, append([]simulation.HostOption{
		simulation.Hardware(func(o *hardware.Options) {
			o.Allocatable = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cores)}
		}),
		simulation.Spec(func(spec *infrav1.PowerHostSpec) { spec.Watts.Idle = new(resource.MustParse(watts)) }),
	}, options...)...)
}

var withGPU = simulation.Hardware(func(o *hardware.Options) { o.Allocatable[gpuResource] = resource.MustParse("1") })

// planned gives the hosts a pool, and waits until it has taken them up.
func (s poolSite) planned(spec infrav1.PowerPoolSpec) *infrav1.PowerPool {
	s.T.Helper()
	s.AddPool(0)
	powerPool := s.addPowerPool("pool", infrav1.MachineDeploymentKind, spec)
	s.WaitRunning(len(s.Hosts()))
	return powerPool
}

func (s poolSite) plan() infrav1.PlanStatus {
	return ptr.Deref(simulation.Get[infrav1.PowerCluster](s.Site, simulation.Namespace, simulation.ClusterName).Status.Plan, infrav1.PlanStatus{})
}

func (s poolSite) whyOn(h *simulation.Host) string {
	for _, planned := range s.plan().Hosts {
		if planned.Name == h.Name() {
			return planned.Message
		}
	}
	return ""
}

func (s poolSite) unscheduled() []*corev1.Pod { return s.Store.PodsOn("") }

func (s poolSite) boots() (sum int) {
	for _, h := range s.Hosts() {
		sum += h.Boots()
	}
	return sum
}

func (s poolSite) idleWatts() (sum int64) {
	for _, h := range s.Hosts() {
		if h.HasPower() {
			sum += h.Object.Spec.Watts.Idle.Value()
		}
	}
	return sum
}

var plainPolicy = infrav1.PowerPoolSpec{Scaling: infrav1.ScalingPolicy}

// homelab is six thin clients, a server and a GPU box, each kind in a pool of its own as adopt makes them, with 11 cores' worth of pods.
func (s poolSite) homelab(action infrav1.PolicyAction) (server *simulation.Host) {
	for i := range 6 {
		s.sized(fmt.Sprint("thin-", i), "4", "10", simulation.InPool("thin"))
	}
	server = s.sized("server", "32", "150", simulation.InPool("server"))
	s.sized("gpu", "16", "60", withGPU, simulation.InPool("gpu"))
	s.AddApp("web", 22, "500m")
	for _, name := range []string{"thin", "server", "gpu"} {
		s.AddPoolNamed(name, 0)
		s.Create(&infrav1.PowerPool{ObjectMeta: s.Meta(name), Spec: infrav1.PowerPoolSpec{
			TargetRef: infrav1.TargetReference{Kind: infrav1.MachineDeploymentKind, Name: name}, Scaling: infrav1.ScalingPolicy, Action: action,
		}})
	}
	s.WaitRunning(8)
	return server
}

func TestHomelabEndsUnderFiftyWattsWithNothingPending(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		server := s.homelab("")
		s.Expect(s.idleWatts()).To(BeEquivalentTo(270))
		server.StaysUp()
		s.Eventually(s.idleWatts).Should(BeEquivalentTo(40))
		s.Eventually(s.unscheduled).Should(BeEmpty())
		s.RestartManager()
		s.Consistently(s.idleWatts).WithTimeout(6 * time.Hour).WithPolling(time.Minute).Should(BeEquivalentTo(40))
		s.Expect(s.boots()).To(Equal(8))
		s.Expect(s.unscheduled()).To(BeEmpty())
		s.Expect(s.plan().Hosts).To(And(HaveLen(4), HaveEach(HaveField("Message", ContainSubstring("apps/web-")))))
	})
}

func TestRecommendShowsTheWholeEndStateAndSwitchesNothing(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		s.homelab(infrav1.PolicyRecommend)
		s.Eventually(func() int64 { return new(ptr.Deref(s.plan().IdleWatts, infrav1.PlannedWatts{}).Planned).Value() }).Should(BeEquivalentTo(40))
		s.Expect(s.plan().IdleWatts.Now.Value()).To(BeEquivalentTo(270))
		s.Expect(slices.DeleteFunc(s.plan().Hosts, func(h infrav1.PlannedHost) bool { return h.Intent != infrav1.IntentSleep })).To(HaveLen(4))
		s.Eventually(func() *infrav1.PolicyStatus { return s.poolStatus("thin").Policy }).Should(HaveField("Decision", HavePrefix("Would scale from 6 to 4")))
		s.Consistently(s.idleWatts).WithTimeout(time.Hour).WithPolling(time.Minute).Should(BeEquivalentTo(270))
	})
}

func TestSmallHostsAreReadyBeforeTheServerIsDrainedForThem(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		server := s.sized("server", "32", "150")
		thin := []*simulation.Host{s.sized("a", "4", "10"), s.sized("b", "4", "10"), s.sized("c", "4", "10")}
		big := s.AddApp("big", 1, "20")
		s.planned(plainPolicy)
		s.Eventually(s.Powered).Should(ConsistOf("server"))
		s.AddApp("web", 8, "500m")
		s.Expect(s.whyOn(server)).To(ContainSubstring("apps/big-"))

		s.Delete(big)
		s.Store.Subscribe(func(change kube.Change) {
			if pod, is := change.New.(*corev1.Pod); is && pod.Labels["app"] == "web" && pod.DeletionTimestamp != nil {
				s.Expect(slices.DeleteFunc(slices.Clone(thin), func(h *simulation.Host) bool { return !h.KubeletReports() })).To(HaveLen(2))
			}
		})
		s.Eventually(s.idleWatts).Should(BeEquivalentTo(20))
		s.Consistently(s.idleWatts).WithTimeout(3 * time.Hour).WithPolling(time.Minute).Should(BeEquivalentTo(20))
		s.Expect(s.boots()).To(Equal(6))
		s.Expect(s.unscheduled()).To(BeEmpty())
	})
}

func TestPodOfUnknownSizeIsNotMovedUntilItIsMeasuredAndUseWakesAHost(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		server := s.sized("server", "32", "150")
		s.AddApp("web", 2, "0", func(app *appsv1.ReplicaSet) { app.Spec.Template.Spec.Containers[0].Resources.Requests = nil })
		s.sized("a", "4", "10")
		s.sized("b", "4", "10")
		s.planned(plainPolicy)
		s.Eventually(s.Powered).Should(ConsistOf("server"))
		s.Expect(s.whyOn(server)).To(And(ContainSubstring("Pod apps/web-"), ContainSubstring("Install metrics-server")))
		s.Consistently(s.Powered).WithTimeout(time.Hour).WithPolling(time.Minute).Should(ConsistOf("server"))

		use := "100m"
		s.Manager.PodUsage = func(*corev1.Pod) corev1.ResourceList {
			return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(use)}
		}
		s.Eventually(s.idleWatts).Should(BeEquivalentTo(10))
		use = "1700m"
		s.Eventually(s.idleWatts).Should(BeEquivalentTo(20))
		s.Expect(s.EventsOf("pool")).To(ContainElement(HaveField("Note", ContainSubstring("pods use over 75% of the cpu"))))
		s.Consistently(s.idleWatts).WithTimeout(time.Hour).WithPolling(time.Minute).Should(BeEquivalentTo(20))
	})
}

func TestSpareIsAwakeTakenWithoutABootAndReplaced(t *testing.T) {
	for _, scaling := range []infrav1.Scaling{infrav1.ScalingManual, infrav1.ScalingPolicy} {
		t.Run(string(scaling), func(t *testing.T) {
			runPoolSite(t, func(s poolSite) {
				a, b := s.sized("a", "4", "10"), s.sized("b", "4", "20")
				s.sized("c", "4", "30")
				powerPool := s.planned(infrav1.PowerPoolSpec{Scaling: scaling})
				s.Scale(0)
				s.Eventually(s.Powered).Should(BeEmpty())

				s.Change(powerPool, func() { powerPool.Spec.SpareHosts = new(int32(1)) })
				s.Eventually(a.Ready).Should(simulation.Says("True/Spare", "takes no new pods"))
				s.RestartManager()
				s.Consistently(s.Powered).WithTimeout(time.Hour).WithPolling(time.Minute).Should(ConsistOf("a"))
				s.Expect(s.whyOn(a)).To(ContainSubstring("spare"))

				if s.AddApp("web", 1, "1"); scaling == infrav1.ScalingManual {
					s.Scale(1)
				}
				s.Eventually(s.unscheduled).WithTimeout(20 * time.Second).Should(BeEmpty())
				s.Eventually(b.Ready).Should(simulation.Says("True/Spare", "takes no new pods"))
				s.Expect(a.Boots()).To(Equal(2))

				s.Delete(powerPool)
				s.Eventually(s.Powered).Should(ConsistOf("a"))
			})
		})
	}
}

func TestRecommendWakesNoSpare(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		a := s.sized("a", "4", "10")
		powerPool := s.planned(infrav1.PowerPoolSpec{Scaling: infrav1.ScalingPolicy})
		s.Eventually(s.Powered).WithTimeout(time.Hour).Should(BeEmpty())
		s.Change(powerPool, func() { powerPool.Spec.Action, powerPool.Spec.SpareHosts = infrav1.PolicyRecommend, new(int32(1)) })
		s.Consistently(s.Powered).WithTimeout(10 * time.Minute).Should(BeEmpty())
		s.Expect(s.whyOn(a)).To(ContainSubstring("would be a spare"))
	})
}

func TestMaxCyclesPerDayDelaysASleepAndNeverAWake(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		h := s.sized("a", "4", "10")
		s.planned(infrav1.PowerPoolSpec{Scaling: infrav1.ScalingPolicy, MaxCyclesPerDay: 2})
		for range 2 {
			h.WaitAsleep()
			app := s.AddApp("web", 1, "1")
			s.WaitRunning(1)
			s.Delete(app)
		}
		s.Eventually(s.whyOn).WithArguments(h).Should(ContainSubstring("maxCyclesPerDay"))
		s.Expect(simulation.Get[infrav1.PowerHost](s.Site, simulation.Namespace, "a").Status.Cycles.Total).To(BeEquivalentTo(2))
		s.RestartManager()
		time.Sleep(23 * time.Hour)
		s.Expect(h.Shutdowns()).To(Equal(2))
		time.Sleep(time.Hour)
		s.Expect(h.Shutdowns()).To(Equal(3))
	})
}

func TestWhatAPinnedPodRequestsAndDoesNotUseWakesNoHost(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		s.sized("nas", "4", "10")
		s.AddApp("web", 2, "100m")
		s.sized("server", "32", "150")
		s.planned(plainPolicy)
		s.Eventually(s.Powered).Should(ConsistOf("nas"))
		s.ask("database", 1, "2900m", onNAS)
		s.Manager.PodUsage = func(*corev1.Pod) corev1.ResourceList {
			return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("60m")}
		}
		s.Consistently(s.Powered).WithTimeout(time.Hour).Should(ConsistOf("nas"))
	})
}
