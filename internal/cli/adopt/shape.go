package adopt

import (
	"fmt"
	"math"

	corev1 "k8s.io/api/core/v1"
)

// alike is the share by which hosts may differ in processors and memory, and still be of one kind.
const alike = 0.05

// Other extended resources, such as KubeVirt's, say nothing of the hardware.
var accelerators = []struct {
	resource corev1.ResourceName
	name     string
}{
	{"nvidia.com/gpu", "nvidia"}, {"nvidia.com/gpu.shared", "nvidia-shared"}, {"amd.com/gpu", "amd"},
	{"gpu.intel.com/i915", "i915"}, {"gpu.intel.com/xe", "xe"}, {"habana.ai/gaudi", "gaudi"},
}

// shape is a host's hardware.
type shape struct {
	architecture string
	resources    corev1.ResourceList
}

// String returns a name such as 16cpu-64gb-nvidia-x2.
func (s shape) String() string {
	return fmt.Sprintf("%dcpu-%dgb%s", s.resources.Cpu().Value(), installedGiB(s.resources.Memory().AsApproximateFloat64()), s.extras())
}

func (s shape) extras() string {
	var text string
	if s.architecture != "" && s.architecture != "amd64" {
		text = "-" + s.architecture
	}
	for _, accelerator := range accelerators {
		if count := s.resources[accelerator.resource]; !count.IsZero() {
			text += fmt.Sprintf("-%s-x%d", accelerator.name, count.Value())
		}
	}
	return text
}

func (s shape) resembles(other shape) bool {
	near := func(name corev1.ResourceName) bool {
		a, b := s.resources[name], other.resources[name]
		return !a.IsZero() && math.Abs(a.AsApproximateFloat64()-b.AsApproximateFloat64()) <= alike*a.AsApproximateFloat64()
	}
	return s.extras() == other.extras() && near(corev1.ResourceCPU) && near(corev1.ResourceMemory)
}

// installedGiB rounds up to a size that memory comes in: 4, 5, 6, 8, 10, 12, 16 and
// so on. Firmware and kernel keep some, a different amount on each host.
func installedGiB(bytes float64) int {
	// A virtual machine may have a few MiB more than its round figure.
	reported := 0.98 * bytes / (1 << 30)
	for base := 1; ; base *= 2 {
		for _, size := range []int{base, base * 5 / 4, base * 3 / 2} {
			if float64(size) >= reported || size >= 1<<20 {
				return size
			}
		}
	}
}
