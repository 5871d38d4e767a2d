package scenarios

import (
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

// window is a daily one between these times from now, in a zone with an odd offset.
func (s poolSite) window(from, until time.Duration, replicas int32) []infrav1.Schedule {
	zone, err := time.LoadLocation("Asia/Kathmandu")
	s.Expect(err).NotTo(HaveOccurred())
	line := func(in time.Duration) infrav1.CronLine {
		return infrav1.CronLine(time.Now().Add(in).In(zone).Format("4 15 * * *"))
	}
	return []infrav1.Schedule{{Start: line(from), End: line(until), TimeZone: zone.String(), Replicas: replicas}}
}

func (s poolSite) decision() string {
	return ptr.Deref(s.poolStatus("pool").Policy, infrav1.PolicyStatus{}).Decision
}

func (s poolSite) wantedReplicas() int32 {
	return *simulation.Get[clusterv1.MachineDeployment](s.Site, simulation.Namespace, simulation.PoolName).Spec.Replicas
}

func TestScheduleWakesEarlyHoldsOverARestartAndLeavesTheWayDownToTheAutoscaler(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		s.SleepingHost("a")
		s.SleepingHost("b")
		s.AddPool(0)
		// Hosts that were never timed are allowed their wakeSeconds, which are ten minutes.
		powerPool := s.addPowerPool("pool", infrav1.MachineDeploymentKind, infrav1.PowerPoolSpec{
			Scaling: infrav1.ScalingAutoscaler, Action: infrav1.PolicyRecommend, Schedules: s.window(9*time.Minute, time.Hour, 2),
		})
		s.Eventually(s.decision).Should(HavePrefix("Would scale from 0 to 2, because spec.schedules[0] asks for 2 from"))
		s.Eventually(s.Events).WithArguments("pool").Should(ContainElement("Recommended"))
		s.Expect(s.wantedReplicas()).To(BeZero())
		s.Eventually(s.deploymentAnnotations).Should(HaveKeyWithValue(clusterv1.AutoscalerMinSizeAnnotation, "0"))

		s.KillManager()
		s.Change(powerPool, func() { powerPool.Spec.Action, powerPool.Spec.Schedules = "", s.window(-time.Hour, time.Hour, 2) })
		s.StartManager()
		s.WaitRunning(2)
		s.Expect(s.deploymentAnnotations()).To(HaveKeyWithValue(clusterv1.AutoscalerMinSizeAnnotation, "2"))

		s.Consistently(s.deploymentAnnotations).WithTimeout(58 * time.Minute).WithPolling(time.Minute).Should(HaveKeyWithValue(clusterv1.AutoscalerMinSizeAnnotation, "2"))
		s.Eventually(s.deploymentAnnotations).Should(HaveKeyWithValue(clusterv1.AutoscalerMinSizeAnnotation, "0"))
		s.Eventually(s.decision).Should(HavePrefix("No window is open"))
		s.Expect(s.wantedReplicas()).To(BeEquivalentTo(2))

		s.Change(powerPool, func() { powerPool.Spec.Scaling = infrav1.ScalingPolicy })
		s.WaitRunning(0)
		s.Eventually(s.Powered).Should(BeEmpty())
		s.Eventually(s.deploymentAnnotations).ShouldNot(Or(HaveKey(clusterv1.AutoscalerMinSizeAnnotation), HaveKey(infrav1.StepAnnotation)))

		s.Change(powerPool, func() { powerPool.Spec.Schedules[0].Start = "0 0 30 2 *" })
		s.Eventually(s.poolReady).WithArguments("pool").Should(simulation.Says("False/InvalidSchedule", "spec.schedules[0].start"))
	})
}

func TestTwoPoolsTogetherKeepMinAwakeHosts(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		a, b := s.RunningHost("a"), s.NewHost("b").Boot()
		b.Object.Labels["pool"] = "others"
		b.Enrol()
		powerCluster := &infrav1.PowerCluster{ObjectMeta: s.Meta(simulation.ClusterName)}
		s.Change(powerCluster, func() { powerCluster.Spec.MinAwakeHosts = new(int32(2)) })
		for _, name := range []string{simulation.PoolName, "others"} {
			s.Create(&clusterv1.MachineSet{ObjectMeta: s.Meta(name), Spec: clusterv1.MachineSetSpec{ClusterName: simulation.ClusterName, Template: s.MachineTemplate(name)}})
			s.Create(&infrav1.PowerPool{ObjectMeta: s.Meta(name), Spec: infrav1.PowerPoolSpec{
				TargetRef: infrav1.TargetReference{Kind: infrav1.MachineSetKind, Name: name},
				Scaling:   infrav1.ScalingPolicy, Schedules: s.window(6*time.Hour, 7*time.Hour, 1),
			}})
		}
		s.WaitRunning(2)

		// Both learn in the same instant that one host may go.
		s.Change(powerCluster, func() { powerCluster.Spec.MinAwakeHosts = new(int32(1)) })
		s.WaitRunning(1)
		s.Eventually(s.Powered).Should(HaveLen(1))
		s.Consistently(func() int { return a.Shutdowns() + b.Shutdowns() }).Should(Equal(1))
		s.Expect(s.Machines()[0].Annotations).NotTo(HaveKey(clusterv1.DeleteMachineAnnotation))

		s.Change(powerCluster, func() { powerCluster.Spec.MinAwakeHosts = new(int32(5)) })
		s.WaitRunning(2)
	})
}

// setLoad has the metrics API report so many percent of CPU for each of the site's hosts, which have four cores.
func (s poolSite) setLoad(percent ...int64) {
	s.Manager.NodeUsage = map[string]corev1.ResourceList{}
	for i, h := range s.Hosts() {
		s.Manager.NodeUsage[h.Name()] = corev1.ResourceList{corev1.ResourceCPU: *resource.NewMilliQuantity(40*percent[i], resource.DecimalSI)}
	}
}

// runApart runs two pods that refuse to share a chassis, which each Node has of its own, and only the scheduler knows.
func (s poolSite) runApart() (readyPods func() int) {
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{"app": "apart"}}
	s.Create(&appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Namespace: simulation.Apps, Name: "apart"}, Spec: appsv1.ReplicaSetSpec{
		Replicas: new(int32(2)), Selector: selector,
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: selector.MatchLabels}, Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: "app", Image: "app"}},
			Affinity: &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{LabelSelector: selector, TopologyKey: "example.com/chassis"}},
			}},
		}},
	}})
	return func() int {
		return len(slices.DeleteFunc(kube.List[corev1.Pod](s.Store, simulation.Apps), func(pod *corev1.Pod) bool { return !kube.Matches(selector, pod) || !s.PodRuns(pod) }))
	}
}

func TestPoolFollowsLoadPastABlockedHostAndUndoesAStepThatStrandsAPod(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		a, b, c := s.RunningHost("a"), s.RunningHost("b"), s.RunningHost("c")
		bare, readyPods := a.RunBarePod("bare"), s.runApart()
		metrics := func() string {
			return simulation.Condition(s.poolStatus("pool").Conditions, infrav1.MetricsAvailableCondition)
		}
		s.AddPool(0)
		s.addPowerPool("pool", infrav1.MachineDeploymentKind, infrav1.PowerPoolSpec{Scaling: infrav1.ScalingPolicy, Load: &infrav1.Load{
			Signals: []infrav1.Signal{{Resource: &infrav1.ResourceSignal{Name: corev1.ResourceCPU, DownBelowPercent: 50, UpAbovePercent: 80}}},
		}})
		s.WaitRunning(3)
		s.Eventually(readyPods).Should(Equal(2))
		s.Eventually(metrics).Should(simulation.Says("False/MetricsUnavailable", "metrics-server"))
		s.Eventually(s.decision).Should(HavePrefix("No host is put to sleep without metrics"))
		s.Expect(simulation.Condition(s.poolStatus("pool").Conditions, infrav1.WakesFromZeroCondition)).To(simulation.Says("True/WakesFromZero", "pending pod"))

		// The least loaded host has a pod that would not come back. So b goes, and then c, which is needed.
		s.setLoad(10, 20, 30)
		b.WaitAsleep()
		s.Eventually(c.Shutdowns).Should(Equal(1))
		s.Eventually(s.Events).WithArguments("pool").Should(ContainElement("StepUndone"))
		s.Eventually(readyPods).Should(BeEquivalentTo(2))
		s.Expect(s.Powered()).To(ConsistOf(a.Name(), c.Name()))

		s.RestartManager()
		s.Eventually(s.Events).WithArguments("pool").Should(ContainElement("ScaleDownBlocked"))
		s.Eventually(s.whyOn).WithArguments(c).Should(HavePrefix("Going below 2 left pod"))
		version := func() string {
			return simulation.Get[infrav1.PowerPool](s.Site, simulation.Namespace, "pool").ResourceVersion
		}

		s.setLoad(60, 60, 60)
		s.Eventually(s.decision).Should(Equal("Staying at 2, because cpu is not below 50%."))
		s.Expect(s.poolStatus("pool").Policy.Readings).To(ConsistOf(HaveField("Message", "cpu is 60%, between 50% and 80%.")))
		s.setLoad(61, 61, 62)
		s.Consistently(version).Should(Equal(version()))

		s.setLoad(90, 90, 90)
		s.WaitRunning(3)
		s.Expect(s.EventsOf("pool")).To(ContainElement(HaveField("Note", ContainSubstring("from 2 to 3, because cpu is 90%, above 80%."))))
		s.Expect(s.PodRuns(bare)).To(BeTrue())
		s.Expect(c.Shutdowns()).To(Equal(1))
	})
}
