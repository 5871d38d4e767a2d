package node

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// DeviceTimeout is how long a Node that takes pods may lack a device before
// that is believed. A GPU driver can take minutes to load, or to compile.
const DeviceTimeout = 30 * time.Minute

// Allocatable returns what a host offers to pods: as learned, or else as declared.
func Allocatable(host *infrav1.PowerHost, remembered *infrav1.RememberedNode) corev1.ResourceList {
	if remembered != nil && len(remembered.Allocatable) > 0 {
		return remembered.Allocatable
	}
	return host.Spec.Allocatable
}

// Extended reports whether a resource comes from a device plugin or a person, not from the kubelet.
func Extended(name corev1.ResourceName) bool { return strings.Contains(string(name), "/") }

// rememberStatus adds what the kubelet has reported. A Node that was put back
// has no status until then, and what was known before stands.
func rememberStatus(remembered *infrav1.RememberedNode, host *infrav1.PowerHost, node *corev1.Node, before *infrav1.RememberedNode, serving bool, now time.Time) {
	if before == nil {
		before = &infrav1.RememberedNode{}
	}
	status := node.Status
	remembered.Addresses = slices.Clone(status.Addresses)
	if len(status.Addresses) == 0 {
		remembered.Addresses = slices.Clone(before.Addresses)
	}
	if address := host.Spec.Address; (reports(before.Addresses, address) || before.FormerAddress == address) && !reports(remembered.Addresses, address) {
		remembered.FormerAddress = address
	}
	remembered.Devices = slices.Clone(before.Devices)
	remembered.NodeInfo = cmp.Or(infrav1.NodeInfo{Architecture: status.NodeInfo.Architecture, OperatingSystem: status.NodeInfo.OperatingSystem}, before.NodeInfo)
	remembered.KubeletVersion = cmp.Or(status.NodeInfo.KubeletVersion, before.KubeletVersion)
	if status.Allocatable.Cpu().IsZero() {
		remembered.Allocatable = before.Allocatable.DeepCopy()
		return
	}

	remembered.Allocatable = status.Allocatable.DeepCopy()
	maps.DeleteFunc(remembered.Allocatable, func(_ corev1.ResourceName, amount resource.Quantity) bool { return amount.IsZero() })
	if serving && !before.ShortSince.IsZero() && now.Sub(before.ShortSince.Time) >= DeviceTimeout {
		return
	}
	expected := before.Allocatable
	if len(expected) == 0 {
		expected = host.Spec.Allocatable
	}
	for name, amount := range expected {
		if Extended(name) && amount.Cmp(remembered.Allocatable[name]) > 0 {
			remembered.Allocatable[name] = amount
			if serving {
				remembered.ShortSince = cmp.Or(before.ShortSince, metav1.NewMicroTime(now))
			}
		}
	}
}
