package pool

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	scheduling "k8s.io/component-helpers/scheduling/corev1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
)

func sleeperWith(devices ...infrav1.DeviceCount) fleet.Host {
	return host(infrav1.StateAsleep, func(h fleet.Host) { h.Record.Spec.Node = &infrav1.RememberedNode{Devices: devices} })
}

func fourOf(driver string) infrav1.DeviceCount { return infrav1.DeviceCount{Driver: driver, Count: 4} }

func poolOf(hosts ...fleet.Host) Pool {
	return Pool{Need: need, Hosts: hosts, Spec: infrav1.PowerPoolSpec{
		Scaling: infrav1.ScalingAutoscaler, TargetRef: infrav1.TargetReference{Kind: infrav1.MachineDeploymentKind, Name: "gpus"},
	}}
}

func TestPoolAtZeroOffersTheDevicesThatEveryHostHasToTheImaginedNodeAlone(t *testing.T) {
	g := NewWithT(t)
	plan := Next(poolOf(
		sleeperWith(infrav1.DeviceCount{Driver: "dra.net", Count: 500}, fourOf("fpga.example.com"), fourOf("gpu.nvidia.com")),
		sleeperWith(infrav1.DeviceCount{Driver: "dra.net", Count: 300}, infrav1.DeviceCount{Driver: "gpu.nvidia.com", Count: 2}),
		host(infrav1.StateAsleep),
	), noon)
	g.Expect(plan.Annotations).To(And(HaveKeyWithValue(draDriverAnnotation, "gpu.nvidia.com"), HaveKeyWithValue(gpuCountAnnotation, "2")))
	g.Expect(plan.StandIns).To(HaveExactElements(
		HaveField("Spec", And(HaveField("Driver", "dra.net"), HaveField("Devices", HaveLen(resourcev1.ResourceSliceMaxDevices)))),
		HaveField("Spec", And(HaveField("Driver", "gpu.nvidia.com"), HaveField("Devices", HaveLen(2))))))

	described, err := labels.ConvertSelectorToLabelsMap(plan.Annotations[labelsAnnotation])
	g.Expect(err).NotTo(HaveOccurred())
	imagined := &corev1.Node{}
	imagined.Labels = described
	for _, slice := range plan.StandIns {
		g.Expect(scheduling.MatchNodeSelectorTerms(imagined, slice.Spec.NodeSelector)).To(BeTrue())
		g.Expect(scheduling.MatchNodeSelectorTerms(&corev1.Node{}, slice.Spec.NodeSelector)).To(BeFalse())
	}
}

func TestNoOtherPoolHasStandIns(t *testing.T) {
	for name, edit := range map[string]func(*Pool){
		"with a replica":         func(p *Pool) { p.Replicas = 1 },
		"with a minimum":         func(p *Pool) { p.Spec.MinReplicas = new(int32(1)) },
		"scaled by hand":         func(p *Pool) { p.Spec.Scaling = infrav1.ScalingManual },
		"with a host of no GPUs": func(p *Pool) { p.Hosts = append(p.Hosts, sleeperWith()) },
		"with no host":           func(p *Pool) { p.Hosts = nil },
	} {
		p := poolOf(sleeperWith(fourOf("gpu.nvidia.com")))
		edit(&p)
		NewWithT(t).Expect(Next(p, noon).StandIns).To(BeEmpty(), name)
	}
}

func TestStandInIDIsValidAndOfOneTarget(t *testing.T) {
	g, long := NewWithT(t), strings.Repeat("a", 49)+"."+strings.Repeat("b", 100)
	id := StandInID("power", infrav1.TargetReference{Kind: infrav1.MachineSetKind, Name: long})
	g.Expect(validation.IsDNS1123Label(id)).To(BeEmpty())
	g.Expect([]string{
		StandInID("other", infrav1.TargetReference{Kind: infrav1.MachineSetKind, Name: long}),
		StandInID("power", infrav1.TargetReference{Kind: infrav1.MachineDeploymentKind, Name: long}),
		StandInID("power", infrav1.TargetReference{Kind: infrav1.MachineSetKind, Name: long + "c"}),
	}).NotTo(ContainElement(id))
}
