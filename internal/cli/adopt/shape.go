package adopt

import (
	"fmt"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/node"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

// alike is the share by which hosts may differ in processors and memory, and still be of one kind.
const alike = 0.05

// shape is a host's hardware.
type shape struct {
	architecture string
	resources    corev1.ResourceList
	devices      devices
}

// shapesOf returns what a Node has, and what it offers to pods. Both count a device that is unhealthy just now.
func (s *site) shapesOf(n *corev1.Node) (installed, offered shape) {
	capacity := corev1.ResourceList{}
	maps.Copy(capacity, n.Status.Allocatable)
	maps.Copy(capacity, n.Status.Capacity)
	architecture, devices := n.Status.NodeInfo.Architecture, devicesOf(capacity, s.drivers[n.Name])
	return shape{architecture, capacity, devices}, shape{architecture, n.Status.Allocatable, devices}
}

// offeredBy goes by what the provider remembers, which of a sleeping host is only what it offered.
func (s *site) offeredBy(host survey.Host) shape {
	known := host.Node()
	return shape{known.NodeInfo.Architecture, known.Allocatable, devicesOf(known.Allocatable, node.MostDevices(known.Devices, s.drivers[host.NodeName()]))}
}

// String returns a label value such as 16cpu-64gb-nvidia-x2.
func (s shape) String() string {
	name := fmt.Sprintf("%dcpu-%dgb%s", s.resources.Cpu().Value(), installedGiB(s.resources.Memory().AsApproximateFloat64()), s.extras())
	if len(name) > validation.DNS1123LabelMaxLength {
		return withHash(name, name)
	}
	return name
}

func (s shape) extras() string {
	var text string
	if s.architecture != "" && s.architecture != "amd64" {
		text = "-" + s.architecture
	}
	for _, kind := range slices.Sorted(maps.Keys(s.devices)) {
		text += fmt.Sprintf("-%s-x%d", kind, s.devices[kind])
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
