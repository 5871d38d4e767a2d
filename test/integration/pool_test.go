package integration

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

const (
	gpu            = corev1.ResourceName("nvidia.com/gpu")
	labelsKey      = "capacity.cluster-autoscaler.kubernetes.io/labels"
	taintsKey      = "capacity.cluster-autoscaler.kubernetes.io/taints"
	provisionKey   = "cluster.x-k8s.io/autoscaling-options-maxnodeprovisiontime"
	acceleratorKey = "cluster-api/accelerator"
)

func resources(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
}

func offering(cpu, memory string) hostOption {
	return hardware(func(o *sim.Options) { o.Allocatable = resources(cpu, memory) })
}

func (s *site) addPowerPool(name, kind string, spec infrav1.PowerPoolSpec) *infrav1.PowerPool {
	s.t.Helper()
	spec.TargetRef = infrav1.TargetReference{Kind: kind, Name: poolName}
	powerPool := &infrav1.PowerPool{ObjectMeta: s.meta(name), Spec: spec}
	s.create(powerPool)
	return powerPool
}

func (s *site) poolStatus(name string) infrav1.PowerPoolStatus {
	if powerPool := get[infrav1.PowerPool](s, s.name, name); powerPool != nil {
		return powerPool.Status
	}
	return infrav1.PowerPoolStatus{}
}

func (s *site) poolReady(name string) string {
	return describe(s.poolStatus(name).Conditions, clusterv1.ReadyCondition)
}

func (s *site) templateStatus() infrav1.PowerMachineTemplateStatus {
	if template := get[infrav1.PowerMachineTemplate](s, s.name, poolName); template != nil {
		return template.Status
	}
	return infrav1.PowerMachineTemplateStatus{}
}

// capacity returns the template's capacity as the autoscaler reads it: as text.
func (s *site) capacity() map[corev1.ResourceName]string {
	texts := map[corev1.ResourceName]string{}
	for name, amount := range s.templateStatus().Capacity {
		texts[name] = amount.String()
	}
	return texts
}

func (s *site) deploymentAnnotations() map[string]string {
	return get[clusterv1.MachineDeployment](s, s.name, poolName).Annotations
}

// plugInGPU does what a device plugin does, some time after the Node is Ready.
func (h *host) plugInGPU() {
	h.site.t.Helper()
	patch := client.RawPatch(types.MergePatchType, []byte(`{"status":{"capacity":{"nvidia.com/gpu":"2"},"allocatable":{"nvidia.com/gpu":"2"}}}`))
	h.site.Expect(admin.Status().Patch(h.site.ctx, h.node(), patch)).To(Succeed())
}

func TestCapacityIsLearnedRememberedAndTheSmallestInThePool(t *testing.T) {
	s := newSite(t)
	condition := func(conditionType string) func() string {
		return func() string { return describe(s.templateStatus().Conditions, conditionType) }
	}
	h := s.sleepingHost("a", offering("16", "64Gi"), spec(func(s *infrav1.PowerHostSpec) { s.FailureDomain = "rack-a" }))
	s.addPool(0)
	s.Eventually(condition(infrav1.CapacityKnownCondition)).Should(says("False/CapacityUnknown", "spec.allocatable"))

	s.scale(1)
	s.waitRunning(1)
	s.Eventually(func() map[corev1.ResourceName]string {
		// The simulated kubelet erases it with its next status, which may come before the provider has looked.
		h.plugInGPU()
		return s.capacity()
	}).WithPolling(time.Second).Should(Equal(map[corev1.ResourceName]string{"cpu": "16", "memory": "64Gi", "pods": "110", gpu: "2"}))
	s.Expect(s.templateStatus().NodeInfo).To(Equal(infrav1.NodeInfo{Architecture: h.node().Status.NodeInfo.Architecture, OperatingSystem: "linux"}))

	// The GPU is missing on the next boot, as it is until its plugin runs.
	s.scale(0)
	s.waitRunning(0)
	s.restartManager()
	s.scale(1)
	s.waitRunning(1)
	s.Expect(h.node().Status.Allocatable).NotTo(HaveKey(gpu))
	s.Expect(s.capacity()).To(HaveKeyWithValue(gpu, "2"))
	s.Expect(h.node().Labels).To(And(HaveKeyWithValue(acceleratorKey, "nvidia"),
		HaveKeyWithValue(corev1.LabelTopologyZone, "rack-a"), HaveKeyWithValue(infrav1.HostLabel, h.Name())))

	s.sleepingHost("small", spec(func(s *infrav1.PowerHostSpec) { s.Allocatable = resources("4", "96Gi") }))
	s.Eventually(s.capacity).Should(Equal(map[corev1.ResourceName]string{"cpu": "4", "memory": "64Gi", "pods": "110"}))
	s.Expect(condition(infrav1.HostsAlikeCondition)()).To(says("False/HostsDiffer", "cpu is 4 on", "nvidia.com/gpu is 0 on"))
	s.Eventually(s.events).WithArguments(poolName).Should(ContainElement("HostsDiffer"))
}

func TestAutoscalerPoolMaintainsItsAnnotationsAndTakesThemAlong(t *testing.T) {
	s := newSite(t)
	born := func(shelf string) hostOption {
		return hardware(func(o *sim.Options) { o.Labels["shelf"], o.Taints = shelf, []corev1.Taint{gpuTaint} })
	}
	a, b := s.runningHost("a", born("top")), s.runningHost("b", born("bottom"), wakeSeconds(900))
	s.sleepingHost("c")
	s.addPool(0)
	powerPool := s.addPowerPool("pool", infrav1.MachineDeploymentKind, infrav1.PowerPoolSpec{
		Scaling: infrav1.ScalingAutoscaler, NodeLabels: map[string]infrav1.LabelValue{"declared": "yes"},
	})

	// A new pool takes over the hosts that are awake, and wakes no other.
	s.waitRunning(2)
	s.Expect(s.powered()).To(ConsistOf(a.Name(), b.Name()))
	s.Eventually(s.deploymentAnnotations).Should(And(
		HaveKeyWithValue(clusterv1.AutoscalerMinSizeAnnotation, "0"),
		HaveKeyWithValue(clusterv1.AutoscalerMaxSizeAnnotation, "3"),
		HaveKeyWithValue(provisionKey, "35m0s"),
		HaveKeyWithValue(taintsKey, "example.com/gpu=yes:PreferNoSchedule"),
		HaveKeyWithValue(labelsKey, And(ContainSubstring("declared=yes"), ContainSubstring("site="+s.name), Not(ContainSubstring("shelf"))))))
	s.Eventually(s.poolStatus).WithArguments("pool").Should(HaveField("Hosts", Equal(&infrav1.HostCounts{Total: 3, Joined: 3, Usable: 3, Awake: 2, Asleep: 1})))
	s.Expect(s.kubectl("get", "pp")).To(MatchRegexp(`pool +workers +Autoscaler +2 +3 +2 +1 +0 +0 +0 +True`))

	s.change(powerPool, func() { powerPool.Spec.MaxReplicas = ptr.To[int32](1) })
	s.Eventually(s.deploymentAnnotations).Should(HaveKeyWithValue(clusterv1.AutoscalerMaxSizeAnnotation, "2"))
	s.scale(0)
	s.waitRunning(0)
	s.Eventually(s.deploymentAnnotations).Should(And(
		HaveKeyWithValue(clusterv1.AutoscalerMaxSizeAnnotation, "1"), HaveKeyWithValue(taintsKey, "example.com/gpu=yes:PreferNoSchedule")))

	// It does so only once.
	a.waitAsleep()
	a.boot()
	s.restartManager()
	s.Consistently(s.machines).Should(BeEmpty())

	s.delete(powerPool)
	s.waitGone(powerPool)
	s.Eventually(s.deploymentAnnotations).ShouldNot(Or(HaveKey(clusterv1.AutoscalerMaxSizeAnnotation), HaveKey(labelsKey)))
}

func TestAllHostsPoolLosesTheMachineWhoseHostWent(t *testing.T) {
	s := newSite(t)
	hosts := []*host{s.sleepingHost("a"), s.sleepingHost("b"), s.sleepingHost("c")}
	machineSet := &clusterv1.MachineSet{ObjectMeta: s.meta(poolName), Spec: clusterv1.MachineSetSpec{ClusterName: clusterName, Template: s.machineTemplate(poolName)}}
	s.create(machineSet)
	s.addPowerPool("pool", infrav1.MachineSetKind, infrav1.PowerPoolSpec{Scaling: infrav1.ScalingAllHosts})
	s.waitRunning(3)
	hosts = append(hosts, s.sleepingHost("d"))
	s.waitRunning(4)
	s.Eventually(hosts[3].machineName).ShouldNot(BeEmpty())
	staying := []string{hosts[0].machineName(), hosts[3].machineName()}

	hosts[1].edit(func(h *infrav1.PowerHost) { h.Labels["pool"] = "none" })
	pod := hosts[2].runPod("web", nil)
	s.delete(hosts[2].ref())
	s.waitRunning(2)
	hosts[1].waitAsleep()
	s.Expect(s.machines()).To(ConsistOf(HaveField("Name", staying[0]), HaveField("Name", staying[1])))
	s.Expect(get[clusterv1.MachineSet](s, s.name, poolName).Spec.Replicas).To(HaveValue(BeEquivalentTo(2)))
	s.Expect(s.podRuns(pod)).To(BeTrue())
	s.Expect(hosts[0].shutdowns() + hosts[2].shutdowns() + hosts[3].shutdowns()).To(BeZero())
}

func TestPoolSaysWhatIsWrongWithItsTarget(t *testing.T) {
	s := newSite(t)
	first := s.addPowerPool("first", infrav1.MachineDeploymentKind, infrav1.PowerPoolSpec{})
	s.Eventually(s.poolReady).WithArguments("first").Should(says("False/TargetNotFound", "MachineDeployment workers"))
	s.addPool(0)
	s.Eventually(s.poolReady).WithArguments("first").Should(says("False/NoHosts"))
	h := s.sleepingHost("a")
	s.Eventually(s.poolReady).WithArguments("first").Should(says("True/Ready"))
	s.Expect(get[infrav1.PowerPool](s, s.name, "first").OwnerReferences).To(ConsistOf(HaveField("Kind", "Cluster")))
	s.Eventually(func() map[string]string { return get[corev1.Secret](s, s.name, "ssh").Labels }).Should(HaveKey("clusterctl.cluster.x-k8s.io/move"))

	everything := &clusterv1.MachineSet{ObjectMeta: s.meta("everything"), Spec: clusterv1.MachineSetSpec{
		ClusterName: clusterName, Replicas: ptr.To[int32](0), Template: s.machineTemplate("everything"),
	}}
	template := &infrav1.PowerMachineTemplate{ObjectMeta: s.meta("everything")}
	s.change(template, func() { template.Spec.Template.Spec.HostSelector = nil })
	s.create(everything)
	s.Eventually(s.poolReady).WithArguments("first").Should(says("False/PoolsOverlap", "MachineSet everything", h.Name()))
	s.delete(everything)

	s.addPowerPool("second", infrav1.MachineDeploymentKind, infrav1.PowerPoolSpec{MinReplicas: ptr.To[int32](5)})
	s.Eventually(s.poolReady).WithArguments("second").Should(says("False/DuplicatePool", "first"))
	s.Expect(s.machines()).To(BeEmpty())
	s.delete(first)
	s.waitRunning(1)
}
