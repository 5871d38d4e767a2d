package pool

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/cluster-api/util/labels"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/node"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

// boundless stands for the size of a host that has never shown its own. It is woken only if no other will do, and is known afterwards.
var boundless = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1024"), corev1.ResourceMemory: resource.MustParse("16Ti")}

// usualPods is the kubelet's default. People who declare a host's resources rarely list it.
var usualPods = resource.MustParse("110")

// ExpectedNodes returns those that the hosts would have under a Machine of their pools. The unknown are those that have no size.
func ExpectedNodes(hosts []survey.Host) (known, unknown []corev1.Node) {
	for _, host := range hosts {
		expected := corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: host.NodeName(), Labels: node.OwnLabels(host.PowerHost, host.Node())}}
		allocatable, sized := corev1.ResourceList{corev1.ResourcePods: usualPods}, node.Allocatable(host.PowerHost, host.Node())
		if remembered := host.Node(); remembered != nil {
			// A label that was added while it slept counts too, but not what an operator has changed meanwhile.
			maps.Copy(expected.Labels, remembered.Labels)
			maps.Copy(expected.Labels, remembered.AsServed().Labels)
			expected.Spec.Taints = slices.DeleteFunc(slices.Clone(remembered.AsServed().Taints), func(taint corev1.Taint) bool { return node.Transient(taint.Key) })
			for _, devices := range remembered.Devices {
				allocatable[placement.DeviceResource(devices.Driver)] = *resource.NewQuantity(int64(devices.Count), resource.DecimalSI)
			}
		} else {
			expected.Labels[corev1.LabelHostname], expected.Labels[corev1.LabelOSStable] = host.NodeName(), "linux"
		}
		if host.Pool != nil {
			addPoolMarks(&expected, host.Pool, host.Node() == nil)
		}
		maps.Copy(allocatable, sized)
		if expected.Status.Allocatable = allocatable; sized.Cpu().IsZero() {
			maps.Copy(allocatable, boundless)
			unknown = append(unknown, expected)
		} else {
			known = append(known, expected)
		}
	}
	return known, unknown
}

// addPoolMarks adds what Cluster API passes on from a Machine, and for a Node that was never seen what its PowerPool declares.
func addPoolMarks(expected *corev1.Node, pool *survey.Pool, unseen bool) {
	maps.Copy(expected.Labels, labels.GetManagedLabels(pool.MachineLabels))
	for _, taint := range pool.Machine.Taints {
		expected.Spec.Taints = append(expected.Spec.Taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect})
	}
	if !unseen || pool.PowerPool == nil {
		return
	}
	for key, value := range pool.PowerPool.Spec.NodeLabels {
		expected.Labels[key] = string(value)
	}
	for _, taint := range pool.PowerPool.Spec.NodeTaints {
		expected.Spec.Taints = append(expected.Spec.Taints, corev1.Taint{Key: taint.Key, Value: string(taint.Value), Effect: taint.Effect})
	}
}
