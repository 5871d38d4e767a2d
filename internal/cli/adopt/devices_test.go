package adopt

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

var oneDRAGPU = []infrav1.DeviceCount{{Driver: "gpu.nvidia.com", Count: 1}}

func offering(name corev1.ResourceName, amount string) nodeEdit {
	return func(n *corev1.Node) {
		n.Status.Capacity[name], n.Status.Allocatable[name] = resource.MustParse(amount), resource.MustParse(amount)
	}
}

func TestHostsWithDevicesOfAnyKindArePooledApart(t *testing.T) {
	g := NewWithT(t)
	mig := offering("nvidia.com/mig-1g.10gb", "7")
	p := planOf(
		worker("cpu"), worker("mig", offering("nvidia.com/gpu", "0"), mig), worker("mig-too", mig), worker("dra"),
		worker("other-mig", offering("nvidia.com/mig-3g.40gb", "2")), worker("tpu", offering("google.com/tpu", "4")),
		worker("neuron", offering("aws.amazon.com/neuron", "1")),
		worker("intel", offering("gpu.intel.com/i915", "1"), offering("gpu.intel.com/i915_monitoring", "1")),
		worker("unhealthy", offering("amd.com/gpu", "1"), func(n *corev1.Node) { n.Status.Allocatable["amd.com/gpu"] = resource.Quantity{} }),
		worker("software", offering("devices.kubevirt.io/kvm", "1k"), offering("hugepages-2Mi", "1Gi"), offering("kubernetes.io/batch-cpu", "300")),
	)
	p.drivers = map[string][]infrav1.DeviceCount{"dra": oneDRAGPU}
	const plain = "home-4cpu-8gb"
	g.Expect(p.carryOut(g)).To(Equal(map[string]string{
		"cpu": plain, "software": plain,
		"mig": plain + "-nvidia-mig-1g-10gb-x7", "mig-too": plain + "-nvidia-mig-1g-10gb-x7", "other-mig": plain + "-nvidia-mig-3g-40gb-x2",
		"dra": plain + "-dra-nvidia-gpu-x1", "tpu": plain + "-google-tpu-x4", "neuron": plain + "-amazon-aws-neuron-x1",
		"intel": plain + "-i915-x1", "unhealthy": plain + "-amd-x1",
	}))
}

func TestManyKindsOfDeviceStillGiveValidAndDistinctNames(t *testing.T) {
	g, long := NewWithT(t), offering(corev1.ResourceName("example.com/"+strings.Repeat("x", 60)), "1")
	p := planOf(worker("a", long, offering("zeta.com/fpga", "1")), worker("b", long, offering("zeta.com/fpga", "2")))
	pools := p.carryOut(g)
	g.Expect(pools["a"]).NotTo(Equal(pools["b"]))
	for name, value := range p.newPools {
		g.Expect(validation.IsDNS1123Label(name)).To(BeEmpty())
		g.Expect(validation.IsValidLabelValue(value)).To(BeEmpty())
	}
}

func TestSleepingHostIsKnownByTheDevicesThatItHad(t *testing.T) {
	g, p := NewWithT(t), planOf(worker("cpu"), worker("dra")).withHost("asleep", "gpus", "mine")
	p.hosts[0].Node().Devices, p.drivers = oneDRAGPU, map[string][]infrav1.DeviceCount{"dra": oneDRAGPU}
	g.Expect(p.carryOut(g)).To(Equal(map[string]string{"dra": "mine", "cpu": "home-4cpu-8gb"}))
}

func TestHostWithDevicesJoinsNoPoolThatMixesThemWithPlainHosts(t *testing.T) {
	g, p := NewWithT(t), planOf(worker("dra")).withHost("gpu", "mixed", "mine").withHost("cpu", "mixed", "mine")
	p.hosts[0].Node().Devices, p.drivers = oneDRAGPU, map[string][]infrav1.DeviceCount{"dra": oneDRAGPU}
	g.Expect(p.carryOut(g)).To(Equal(map[string]string{"dra": "home-4cpu-8gb-dra-nvidia-gpu-x1"}))
}
