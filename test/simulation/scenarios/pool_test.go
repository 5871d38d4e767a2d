package scenarios

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/hardware"
)

const (
	gpu            = corev1.ResourceName("nvidia.com/gpu")
	labelsKey      = "capacity.cluster-autoscaler.kubernetes.io/labels"
	taintsKey      = "capacity.cluster-autoscaler.kubernetes.io/taints"
	provisionKey   = "cluster.x-k8s.io/autoscaling-options-maxnodeprovisiontime"
	acceleratorKey = "cluster-api/accelerator"
)

// poolSite is a site with what the tests of PowerPools ask of it.
type poolSite struct{ *simulation.Site }

func runPoolSite(t *testing.T, test func(poolSite)) {
	t.Helper()
	simulation.Run(t, simulation.Options{}, func(s *simulation.Site) { test(poolSite{s}) })
}

func cpuAndMemory(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
}

func offering(cpu, memory string) simulation.HostOption {
	return simulation.Hardware(func(o *hardware.Options) { o.Allocatable = cpuAndMemory(cpu, memory) })
}

func (s poolSite) addPowerPool(name, kind string, spec infrav1.PowerPoolSpec) *infrav1.PowerPool {
	s.T.Helper()
	spec.TargetRef = infrav1.TargetReference{Kind: kind, Name: simulation.PoolName}
	powerPool := &infrav1.PowerPool{ObjectMeta: s.Meta(name), Spec: spec}
	s.Create(powerPool)
	return powerPool
}

func (s poolSite) poolStatus(name string) infrav1.PowerPoolStatus {
	if powerPool := simulation.Get[infrav1.PowerPool](s.Site, simulation.Namespace, name); powerPool != nil {
		return powerPool.Status
	}
	return infrav1.PowerPoolStatus{}
}

func (s poolSite) poolReady(name string) string {
	return simulation.Condition(s.poolStatus(name).Conditions, clusterv1.ReadyCondition)
}

func (s poolSite) templateStatus() infrav1.PowerMachineTemplateStatus {
	if template := simulation.Get[infrav1.PowerMachineTemplate](s.Site, simulation.Namespace, simulation.PoolName); template != nil {
		return template.Status
	}
	return infrav1.PowerMachineTemplateStatus{}
}

// capacity returns the template's capacity as the autoscaler reads it: as text.
func (s poolSite) capacity() map[corev1.ResourceName]string {
	texts := map[corev1.ResourceName]string{}
	for name, amount := range s.templateStatus().Capacity {
		texts[name] = amount.String()
	}
	return texts
}

func (s poolSite) deploymentAnnotations() map[string]string {
	return simulation.Get[clusterv1.MachineDeployment](s.Site, simulation.Namespace, simulation.PoolName).Annotations
}

// plugInGPU does what a device plugin does, some time after the Node is Ready.
func (s poolSite) plugInGPU(h *simulation.Host) {
	s.T.Helper()
	patch := client.RawPatch(types.MergePatchType, []byte(`{"status":{"capacity":{"nvidia.com/gpu":"2"},"allocatable":{"nvidia.com/gpu":"2"}}}`))
	s.Expect(s.Client.Status().Patch(s.T.Context(), h.Node(), patch)).To(Succeed())
}

func TestCapacityIsLearnedRememberedAndTheSmallestInThePool(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		condition := func(conditionType string) func() string {
			return func() string { return simulation.Condition(s.templateStatus().Conditions, conditionType) }
		}
		h := s.SleepingHost("a", offering("16", "64Gi"), simulation.Spec(func(s *infrav1.PowerHostSpec) { s.FailureDomain = "rack-a" }))
		s.AddPool(0)
		s.Eventually(condition(infrav1.CapacityKnownCondition)).Should(simulation.Says("False/CapacityUnknown", "spec.allocatable"))

		s.Scale(1)
		s.WaitRunning(1)
		s.plugInGPU(h)
		s.Eventually(s.capacity).Should(Equal(map[corev1.ResourceName]string{"cpu": "16", "memory": "64Gi", "pods": "110", gpu: "2"}))
		s.Expect(s.templateStatus().NodeInfo).To(Equal(infrav1.NodeInfo{Architecture: h.Node().Status.NodeInfo.Architecture, OperatingSystem: "linux"}))

		// The GPU is missing on the next boot, as it is until its plugin runs.
		s.Scale(0)
		s.WaitRunning(0)
		s.RestartManager()
		s.Scale(1)
		s.WaitRunning(1)
		s.Expect(h.Node().Status.Allocatable).NotTo(HaveKey(gpu))
		s.Expect(s.capacity()).To(HaveKeyWithValue(gpu, "2"))
		s.Expect(h.Node().Labels).To(And(HaveKeyWithValue(acceleratorKey, "nvidia"),
			HaveKeyWithValue(corev1.LabelTopologyZone, "rack-a"), HaveKeyWithValue(infrav1.HostLabel, h.Name())))

		s.SleepingHost("small", simulation.Spec(func(s *infrav1.PowerHostSpec) { s.Allocatable = cpuAndMemory("4", "96Gi") }))
		s.Eventually(s.capacity).Should(Equal(map[corev1.ResourceName]string{"cpu": "4", "memory": "64Gi", "pods": "110"}))
		s.Expect(condition(infrav1.HostsAlikeCondition)()).To(simulation.Says("False/HostsDiffer", "cpu is 4 on", "nvidia.com/gpu is 0 on"))
		s.Eventually(s.Events).WithArguments(simulation.PoolName).Should(ContainElement("HostsDiffer"))
	})
}

func TestAutoscalerPoolMaintainsItsAnnotationsAndTakesThemAlong(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		born := func(shelf string) simulation.HostOption {
			return simulation.Hardware(func(o *hardware.Options) {
				o.Labels["site"], o.Labels["shelf"], o.Taints = simulation.Namespace, shelf, []corev1.Taint{gpuTaint}
			})
		}
		a, b := s.RunningHost("a", born("top")), s.RunningHost("b", born("bottom"), simulation.WakeSeconds(900))
		s.SleepingHost("c")
		s.AddPool(0)
		powerPool := s.addPowerPool("pool", infrav1.MachineDeploymentKind, infrav1.PowerPoolSpec{
			Scaling: infrav1.ScalingAutoscaler, NodeLabels: map[string]infrav1.LabelValue{"declared": "yes"},
		})

		// A new pool takes over the hosts that are awake, and wakes no other.
		s.WaitRunning(2)
		s.Expect(s.Powered()).To(ConsistOf(a.Name(), b.Name()))
		s.Eventually(s.deploymentAnnotations).Should(And(
			HaveKeyWithValue(clusterv1.AutoscalerMinSizeAnnotation, "0"),
			HaveKeyWithValue(clusterv1.AutoscalerMaxSizeAnnotation, "3"),
			HaveKeyWithValue(provisionKey, "35m0s"),
			HaveKeyWithValue(taintsKey, "example.com/gpu=yes:PreferNoSchedule"),
			HaveKeyWithValue(labelsKey, And(ContainSubstring("declared=yes"), ContainSubstring("site="+simulation.Namespace), Not(ContainSubstring("shelf"))))))
		s.Eventually(s.poolStatus).WithArguments("pool").Should(HaveField("Hosts", Equal(&infrav1.HostCounts{Total: 3, Joined: 3, Usable: 3, Awake: 2, Asleep: 1})))
		s.Expect(s.poolReady("pool")).To(simulation.Says("True/Ready"))

		s.Change(powerPool, func() { powerPool.Spec.MaxReplicas = new(int32(1)) })
		s.Eventually(s.deploymentAnnotations).Should(HaveKeyWithValue(clusterv1.AutoscalerMaxSizeAnnotation, "2"))
		s.Scale(0)
		s.WaitRunning(0)
		s.Eventually(s.deploymentAnnotations).Should(And(
			HaveKeyWithValue(clusterv1.AutoscalerMaxSizeAnnotation, "1"), HaveKeyWithValue(taintsKey, "example.com/gpu=yes:PreferNoSchedule")))

		// It does so only once.
		a.WaitAsleep()
		a.Boot()
		s.RestartManager()
		s.Consistently(s.Machines).Should(BeEmpty())

		s.Delete(powerPool)
		s.WaitGone(powerPool)
		s.Eventually(s.deploymentAnnotations).ShouldNot(Or(HaveKey(clusterv1.AutoscalerMaxSizeAnnotation), HaveKey(labelsKey)))
	})
}

func TestAllHostsPoolLosesTheMachineWhoseHostWent(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		hosts := []*simulation.Host{s.SleepingHost("a"), s.SleepingHost("b"), s.SleepingHost("c")}
		machineSet := &clusterv1.MachineSet{ObjectMeta: s.Meta(simulation.PoolName), Spec: clusterv1.MachineSetSpec{ClusterName: simulation.ClusterName, Template: s.MachineTemplate(simulation.PoolName)}}
		s.Create(machineSet)
		s.addPowerPool("pool", infrav1.MachineSetKind, infrav1.PowerPoolSpec{Scaling: infrav1.ScalingAllHosts})
		s.WaitRunning(3)
		hosts = append(hosts, s.SleepingHost("d"))
		s.WaitRunning(4)
		s.Eventually(hosts[3].MachineName).ShouldNot(BeEmpty())
		staying := []string{hosts[0].MachineName(), hosts[3].MachineName()}

		hosts[1].Edit(func(h *infrav1.PowerHost) { h.Labels["pool"] = "none" })
		pod := hosts[2].RunPod("web", nil)
		s.Delete(hosts[2].Ref())
		s.WaitRunning(2)
		hosts[1].WaitAsleep()
		s.Expect(s.Machines()).To(ConsistOf(HaveField("Name", staying[0]), HaveField("Name", staying[1])))
		s.Expect(simulation.Get[clusterv1.MachineSet](s.Site, simulation.Namespace, simulation.PoolName).Spec.Replicas).To(HaveValue(BeEquivalentTo(2)))
		s.Expect(s.PodRuns(pod)).To(BeTrue())
		s.Expect(hosts[0].Shutdowns() + hosts[2].Shutdowns() + hosts[3].Shutdowns()).To(BeZero())
	})
}

func TestPoolSaysWhatIsWrongWithItsTarget(t *testing.T) {
	runPoolSite(t, func(s poolSite) {
		first := s.addPowerPool("first", infrav1.MachineDeploymentKind, infrav1.PowerPoolSpec{})
		s.Eventually(s.poolReady).WithArguments("first").Should(simulation.Says("False/TargetNotFound", "MachineDeployment workers"))
		s.AddPool(0)
		s.Eventually(s.poolReady).WithArguments("first").Should(simulation.Says("False/NoHosts"))
		h := s.SleepingHost("a")
		s.Eventually(s.poolReady).WithArguments("first").Should(simulation.Says("True/Ready"))
		s.Expect(simulation.Get[infrav1.PowerPool](s.Site, simulation.Namespace, "first").OwnerReferences).To(ConsistOf(HaveField("Kind", "Cluster")))
		s.Eventually(func() map[string]string {
			return simulation.Get[corev1.Secret](s.Site, simulation.Namespace, "ssh").Labels
		}).Should(HaveKey("clusterctl.cluster.x-k8s.io/move"))

		everything := &clusterv1.MachineSet{ObjectMeta: s.Meta("everything"), Spec: clusterv1.MachineSetSpec{
			ClusterName: simulation.ClusterName, Replicas: new(int32(0)), Template: s.MachineTemplate("everything"),
		}}
		template := &infrav1.PowerMachineTemplate{ObjectMeta: s.Meta("everything")}
		s.Change(template, func() { template.Spec.Template.Spec.HostSelector = nil })
		s.Create(everything)
		s.Eventually(s.poolReady).WithArguments("first").Should(simulation.Says("False/PoolsOverlap", "MachineSet everything", h.Name()))
		s.Delete(everything)

		s.addPowerPool("second", infrav1.MachineDeploymentKind, infrav1.PowerPoolSpec{MinReplicas: new(int32(5))})
		s.Eventually(s.poolReady).WithArguments("second").Should(simulation.Says("False/DuplicatePool", "first"))
		s.Expect(s.Machines()).To(BeEmpty())
		s.Delete(first)
		s.WaitRunning(1)
	})
}
