package integration

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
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
)

// window is a daily one between these times from now, in a zone with an odd offset.
func (s *site) window(from, until time.Duration, replicas int32) []infrav1.Schedule {
	zone, err := time.LoadLocation("Asia/Kathmandu")
	s.Expect(err).NotTo(HaveOccurred())
	line := func(in time.Duration) infrav1.CronLine {
		return infrav1.CronLine(time.Now().Add(in).In(zone).Format("4 15 * * *"))
	}
	return []infrav1.Schedule{{Start: line(from), End: line(until), TimeZone: zone.String(), Replicas: replicas}}
}

func (s *site) decision() string {
	return ptr.Deref(s.poolStatus("pool").Policy, infrav1.PolicyStatus{}).Decision
}

func (s *site) wantedReplicas() int32 {
	return *get[clusterv1.MachineDeployment](s, s.name, poolName).Spec.Replicas
}

func TestScheduleWakesEarlyHoldsOverARestartAndLeavesTheWayDownToTheAutoscaler(t *testing.T) {
	s := newSite(t)
	s.sleepingHost("a")
	s.sleepingHost("b")
	s.addPool(0)
	// Hosts that were never timed are allowed their wakeSeconds, which are ten minutes.
	powerPool := s.addPowerPool("pool", infrav1.MachineDeploymentKind, infrav1.PowerPoolSpec{
		Scaling: infrav1.ScalingAutoscaler, Action: infrav1.PolicyRecommend, Schedules: s.window(9*time.Minute, time.Hour, 2),
	})
	s.Eventually(s.decision).Should(HavePrefix("Would scale from 0 to 2, because spec.schedules[0] asks for 2 from"))
	s.Eventually(s.events).WithArguments("pool").Should(ContainElement("Recommended"))
	s.Expect(s.wantedReplicas()).To(BeZero())
	s.Eventually(s.deploymentAnnotations).Should(HaveKeyWithValue(clusterv1.AutoscalerMinSizeAnnotation, "0"))

	s.manager.Kill()
	s.change(powerPool, func() { powerPool.Spec.Action, powerPool.Spec.Schedules = "", s.window(-time.Hour, time.Hour, 2) })
	s.startManager()
	s.waitRunning(2)
	s.Expect(s.deploymentAnnotations()).To(HaveKeyWithValue(clusterv1.AutoscalerMinSizeAnnotation, "2"))

	s.change(powerPool, func() { powerPool.Spec.Schedules = s.window(-time.Hour, 65*time.Second, 2) })
	s.Eventually(s.deploymentAnnotations).Should(HaveKeyWithValue(clusterv1.AutoscalerMinSizeAnnotation, "0"))
	s.Eventually(s.decision).Should(HavePrefix("No window is open"))
	s.Expect(s.wantedReplicas()).To(BeEquivalentTo(2))

	s.change(powerPool, func() { powerPool.Spec.Scaling = infrav1.ScalingPolicy })
	s.waitRunning(0)
	s.Eventually(s.powered).Should(BeEmpty())
	s.Eventually(s.deploymentAnnotations).ShouldNot(Or(HaveKey(clusterv1.AutoscalerMinSizeAnnotation), HaveKey(infrav1.StepAnnotation)))

	s.change(powerPool, func() { powerPool.Spec.Schedules[0].Start = "0 0 30 2 *" })
	s.Eventually(s.poolReady).WithArguments("pool").Should(says("False/InvalidSchedule", "spec.schedules[0].start"))
}

func TestTwoPoolsTogetherKeepMinAwakeHosts(t *testing.T) {
	s := newSite(t)
	a, b := s.runningHost("a"), s.newHost("b").boot()
	b.object.Labels["pool"] = "others"
	b.enrol()
	powerCluster := &infrav1.PowerCluster{ObjectMeta: s.meta(clusterName)}
	s.change(powerCluster, func() { powerCluster.Spec.MinAwakeHosts = new(int32(2)) })
	for _, name := range []string{poolName, "others"} {
		s.create(&clusterv1.MachineSet{ObjectMeta: s.meta(name), Spec: clusterv1.MachineSetSpec{ClusterName: clusterName, Template: s.machineTemplate(name)}})
		s.create(&infrav1.PowerPool{ObjectMeta: s.meta(name), Spec: infrav1.PowerPoolSpec{
			TargetRef: infrav1.TargetReference{Kind: infrav1.MachineSetKind, Name: name},
			Scaling:   infrav1.ScalingPolicy, Schedules: s.window(6*time.Hour, 7*time.Hour, 1),
		}})
	}
	s.waitRunning(2)

	// Both learn in the same instant that one host may go.
	s.change(powerCluster, func() { powerCluster.Spec.MinAwakeHosts = new(int32(1)) })
	s.waitRunning(1)
	s.Consistently(func() int { return a.shutdowns() + b.shutdowns() }).Should(Equal(1))
	s.Expect(s.machines()[0].Annotations).NotTo(HaveKey(clusterv1.DeleteMachineAnnotation))

	s.change(powerCluster, func() { powerCluster.Spec.MinAwakeHosts = new(int32(5)) })
	s.waitRunning(2)
}

// serveLoad stands in for Prometheus, with a value for each of the site's hosts. With none it is down.
func (s *site) serveLoad() (address string, set func(values ...float64)) {
	var answer atomic.Pointer[string]
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		series := ptr.Deref(answer.Load(), "")
		if series == "" {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"status":"success","data":{"resultType":"vector","result":[%s]}}`, series)
	}))
	s.atEnd(server.Close)
	return server.URL, func(values ...float64) {
		var series []string
		for i, value := range values {
			series = append(series, fmt.Sprintf(`{"metric":{"node":%q},"value":[%d,"%g"]}`, s.allHosts()[i].Name(), time.Now().Unix(), value))
		}
		answer.Store(new(strings.Join(series, ",")))
	}
}

// runApart runs two pods that refuse to share a Node, which only the scheduler knows.
func (s *site) runApart() (readyPods func() int32) {
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{"app": "apart"}}
	s.create(&appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Namespace: s.apps(), Name: "apart"}, Spec: appsv1.ReplicaSetSpec{
		Replicas: new(int32(2)), Selector: selector,
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: selector.MatchLabels}, Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: "app", Image: "app"}}, NodeSelector: map[string]string{"site": s.name},
			Affinity: &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{LabelSelector: selector, TopologyKey: corev1.LabelHostname}},
			}},
		}},
	}})
	return func() int32 {
		return ptr.Deref(get[appsv1.ReplicaSet](s, s.apps(), "apart"), appsv1.ReplicaSet{}).Status.ReadyReplicas
	}
}

func TestPoolFollowsLoadPastABlockedHostAndUndoesAStepThatStrandsAPod(t *testing.T) {
	startEarly(t)
	s := newSite(t)
	a, b, c := s.runningHost("a"), s.runningHost("b"), s.runningHost("c")
	bare, readyPods := a.runPod("bare", nil), s.runApart()
	address, setLoad := s.serveLoad()
	metrics := func() string { return describe(s.poolStatus("pool").Conditions, infrav1.MetricsAvailableCondition) }
	s.addPool(0)
	s.addPowerPool("pool", infrav1.MachineDeploymentKind, infrav1.PowerPoolSpec{Scaling: infrav1.ScalingPolicy, Load: &infrav1.Load{
		UpAfterSeconds: new(int32), DownAfterSeconds: new(int32), CooldownSeconds: new(int32),
		Signals: []infrav1.Signal{{Prometheus: &infrav1.PrometheusSignal{
			Address: address, Query: "load", DownBelow: resource.MustParse("0.5"), UpAbove: resource.MustParse("0.8"),
		}}},
	}})
	s.waitRunning(3)
	s.Eventually(readyPods).Should(BeEquivalentTo(2))
	s.Eventually(metrics).Should(says("False/MetricsUnavailable", "503"))
	s.Eventually(s.decision).Should(HavePrefix("No host is put to sleep without metrics"))
	s.Expect(describe(s.poolStatus("pool").Conditions, infrav1.WakesFromZeroCondition)).To(says("False/NoWayBackFromZero"))

	// The least loaded host has a pod that would not come back. So b goes, and then c, which is needed.
	setLoad(0.1, 0.2, 0.3)
	b.waitAsleep()
	s.Eventually(c.shutdowns).Should(Equal(1))
	s.Eventually(s.events).WithArguments("pool").Should(ContainElement("StepUndone"))
	s.Eventually(readyPods).Should(BeEquivalentTo(2))
	s.Expect(s.powered()).To(ConsistOf(a.Name(), c.Name()))

	s.restartManager()
	s.Eventually(s.events).WithArguments("pool").Should(ContainElement("ScaleDownBlocked"))
	s.Eventually(s.decision).Should(HavePrefix("Going below 2 left pod"))
	version := func() string { return get[infrav1.PowerPool](s, s.name, "pool").ResourceVersion }

	setLoad(0.6, 0.6, 0.6)
	s.Eventually(s.decision).Should(Equal("Staying at 2, because query 1 is not below 0.5."))
	s.Expect(s.poolStatus("pool").Policy.Readings).To(ConsistOf(HaveField("Message", "query 1 is 0.6, between 0.5 and 0.8.")))
	setLoad(0.61, 0.61, 0.62)
	s.Consistently(version).WithTimeout(12 * time.Second).Should(Equal(version()))

	setLoad(0.9, 0.9, 0.9)
	s.waitRunning(3)
	s.Expect(s.eventsOf("pool")).To(ContainElement(HaveField("Note", ContainSubstring("from 2 to 3, because query 1 is 0.9, above 0.8."))))
	s.Expect(s.podRuns(bare)).To(BeTrue())
	s.Expect(c.shutdowns()).To(Equal(1))
}
