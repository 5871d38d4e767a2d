package pool

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/node"
)

// widely is the factor by which hosts may differ in a resource without a warning.
const widely = 2

// Smallest is what any host of a pool is sure to offer.
type Smallest struct {
	// Capacity is empty if no host has shown or declared its own.
	Capacity corev1.ResourceList
	NodeInfo infrav1.NodeInfo
	// Differences says in what the hosts differ widely.
	Differences []string
}

// Shape returns the least of each resource among the hosts. Promising more
// would have the autoscaler wake a host that its pod does not fit on.
func Shape(hosts []fleet.Host) Smallest {
	offers := map[string]corev1.ResourceList{}
	resources, architectures, systems := sets.New[corev1.ResourceName](), sets.New[string](), sets.New[string]()
	for _, host := range hosts {
		if allocatable := node.Allocatable(host.PowerHost, host.Node()); len(allocatable) > 0 {
			offers[host.Name] = allocatable
			resources.Insert(slices.Collect(maps.Keys(allocatable))...)
		}
		if host.Node() != nil {
			architectures.Insert(host.Node().NodeInfo.Architecture)
			systems.Insert(host.Node().NodeInfo.OperatingSystem)
		}
	}

	var shape Smallest
	for _, name := range sets.List(resources) {
		shape.add(name, offers)
	}
	shape.NodeInfo.Architecture = shape.agreed("architecture", architectures)
	shape.NodeInfo.OperatingSystem = shape.agreed("operating system", systems)
	return shape
}

func (s *Smallest) add(name corev1.ResourceName, offers map[string]corev1.ResourceList) {
	// People who declare a host's resources rarely list these, and every Node has them.
	implied := name == corev1.ResourcePods || name == corev1.ResourceEphemeralStorage
	hosts := slices.DeleteFunc(slices.Sorted(maps.Keys(offers)), func(host string) bool {
		_, listed := offers[host][name]
		return implied && !listed
	})
	bySize := func(a, b string) int { return ptr.To(offers[a][name]).Cmp(offers[b][name]) }
	small, large := slices.MinFunc(hosts, bySize), slices.MaxFunc(hosts, bySize)
	least, most := offers[small][name].DeepCopy(), offers[large][name].DeepCopy()

	if least.Sign() > 0 {
		if s.Capacity == nil {
			s.Capacity = corev1.ResourceList{}
		}
		s.Capacity[name] = least
	}
	matters := name == corev1.ResourceCPU || name == corev1.ResourceMemory || node.Extended(name)
	if matters && most.AsApproximateFloat64() > widely*least.AsApproximateFloat64() {
		s.Differences = append(s.Differences, fmt.Sprintf("%s is %s on %s and %s on %s", name, &least, small, &most, large))
	}
}

func (s *Smallest) agreed(what string, values sets.Set[string]) string {
	list := sets.List(values.Delete(""))
	if len(list) == 1 {
		return list[0]
	}
	if len(list) > 1 {
		s.Differences = append(s.Differences, fmt.Sprintf("the %s is %s", what, strings.Join(list, " or ")))
	}
	return ""
}
