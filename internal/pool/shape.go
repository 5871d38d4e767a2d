package pool

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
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
	var offers []offer
	resources, architectures, systems := sets.New[corev1.ResourceName](), sets.New[string](), sets.New[string]()
	for _, host := range hosts {
		if allocatable := node.Allocatable(host.PowerHost, host.Node()); len(allocatable) > 0 {
			offers = append(offers, offer{host.Name, allocatable})
			for name := range allocatable {
				resources.Insert(name)
			}
		}
		if host.Node() != nil {
			architectures.Insert(host.Node().NodeInfo.Architecture)
			systems.Insert(host.Node().NodeInfo.OperatingSystem)
		}
	}
	slices.SortFunc(offers, func(a, b offer) int { return cmp.Compare(a.host, b.host) })

	var shape Smallest
	for _, name := range sets.List(resources) {
		shape.add(name, offers)
	}
	shape.NodeInfo.Architecture = shape.agreed("architecture", architectures)
	shape.NodeInfo.OperatingSystem = shape.agreed("operating system", systems)
	return shape
}

// SameOffer reports whether two records of a host are alike in all that Shape, Serves and a selector read.
func SameOffer(a, b *infrav1.PowerHostRecord) bool {
	one, other := fleet.Host{PowerHost: &infrav1.PowerHost{}, Record: a}, fleet.Host{PowerHost: &infrav1.PowerHost{}, Record: b}
	was, is := ptr.Deref(one.Node(), infrav1.RememberedNode{}), ptr.Deref(other.Node(), infrav1.RememberedNode{})
	return one.Claimed() == other.Claimed() && barred(one) == barred(other) && one.ClusterName() == other.ClusterName() &&
		was.NodeInfo == is.NodeInfo && maps.EqualFunc(was.Allocatable, is.Allocatable, resource.Quantity.Equal)
}

type offer struct {
	host      string
	resources corev1.ResourceList
}

func (s *Smallest) add(name corev1.ResourceName, offers []offer) {
	// People who declare a host's resources rarely list these, and every Node has them.
	implied := name == corev1.ResourcePods || name == corev1.ResourceEphemeralStorage
	var small, large string
	var least, most resource.Quantity
	for _, o := range offers {
		amount, listed := o.resources[name]
		if implied && !listed {
			continue
		}
		if small == "" || amount.Cmp(least) < 0 {
			small, least = o.host, amount.DeepCopy()
		}
		if large == "" || amount.Cmp(most) > 0 {
			large, most = o.host, amount.DeepCopy()
		}
	}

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
