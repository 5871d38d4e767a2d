package pool

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/node"
)

const (
	labelsAnnotation        = "capacity.cluster-autoscaler.kubernetes.io/labels"
	taintsAnnotation        = "capacity.cluster-autoscaler.kubernetes.io/taints"
	maxPodsAnnotation       = "capacity.cluster-autoscaler.kubernetes.io/maxPods"
	provisionTimeAnnotation = "cluster.x-k8s.io/autoscaling-options-maxnodeprovisiontime"

	draDriverAnnotation = "capacity.cluster-autoscaler.kubernetes.io/dra-driver"
	gpuCountAnnotation  = "capacity.cluster-autoscaler.kubernetes.io/gpu-count"

	// provisionSlack is for Cluster API's own steps, and for a shutdown that has to end first.
	provisionSlack = 5 * time.Minute
)

// AnnotationKeys are all the annotations that a pool maintains for the autoscaler.
var AnnotationKeys = []string{
	clusterv1.AutoscalerMinSizeAnnotation, clusterv1.AutoscalerMaxSizeAnnotation,
	labelsAnnotation, taintsAnnotation, maxPodsAnnotation, provisionTimeAnnotation,
}

// DeviceKeys are those that it maintains too, unless a person has described the pool's GPUs with them.
var DeviceKeys = []string{infrav1.DevicesAnnotation, draDriverAnnotation, gpuCountAnnotation}

func autoscalerAnnotations(spec infrav1.PowerPoolSpec, hosts []fleet.Host, minSize, maxSize int32) map[string]string {
	var slowest time.Duration
	for _, host := range hosts {
		needs := max(host.Spec.Timeouts.Wake(), host.Spec.Timeouts.WakeAfter(host.Timings()))
		// Even a host that has joined may have to join again.
		if host.Spec.Join != nil {
			needs += host.Spec.Join.Timeout()
		}
		slowest = max(slowest, needs)
	}
	all := map[string]string{
		clusterv1.AutoscalerMinSizeAnnotation: strconv.Itoa(int(minSize)),
		clusterv1.AutoscalerMaxSizeAnnotation: strconv.Itoa(int(maxSize)),
		// One host that does not wake, and then one that does.
		provisionTimeAnnotation: (2*slowest + provisionSlack).String(),
		labelsAnnotation:        commonLabels(spec, hosts).String(),
		taintsAnnotation:        strings.Join(commonTaints(spec, hosts), ","),
	}
	// The autoscaler takes every other resource from the template, but not this one.
	if pods, known := Shape(hosts).Capacity[corev1.ResourcePods]; known {
		all[maxPodsAnnotation] = strconv.FormatInt(pods.Value(), 10)
	}
	if common := commonDevices(hosts); len(common) > 0 {
		// The annotations hold one driver only, whose devices the autoscaler takes for GPUs.
		devices := common[max(slices.IndexFunc(common, func(d infrav1.DeviceCount) bool { return strings.Contains(d.Driver, "gpu") }), 0)]
		all[infrav1.DevicesAnnotation], all[draDriverAnnotation], all[gpuCountAnnotation] = "true", devices.Driver, strconv.Itoa(int(devices.Count))
	}
	maps.DeleteFunc(all, func(_, value string) bool { return value == "" })
	return all
}

// commonLabels returns the labels that any host of the pool would bring. A host
// whose Node has never been seen is taken to be like those that have.
func commonLabels(spec infrav1.PowerPoolSpec, hosts []fleet.Host) labels.Set {
	if seen := seenHosts(hosts); len(seen) > 0 {
		hosts = seen
	}
	common := labels.Set{}
	for i, host := range hosts {
		has := node.OwnLabels(host.PowerHost, host.Node())
		if host.Node() != nil {
			maps.Copy(has, host.Node().AsServed().Labels)
		}
		if i == 0 {
			common = has
		}
		maps.DeleteFunc(common, func(key, value string) bool {
			other, found := has[key]
			return !found || other != value
		})
	}
	// The autoscaler makes up a name for each Node that it imagines.
	delete(common, corev1.LabelHostname)
	if len(commonDevices(hosts)) > 0 {
		common[infrav1.StandInLabel] = StandInID(hosts[0].Namespace, spec.TargetRef)
	}
	for key, value := range spec.NodeLabels {
		common[key] = string(value)
	}
	return common
}

func commonTaints(spec infrav1.PowerPoolSpec, hosts []fleet.Host) []string {
	common := sets.New[string]()
	for i, host := range seenHosts(hosts) {
		has := sets.New[string]()
		for _, taint := range host.Node().AsServed().Taints {
			if !node.Transient(taint.Key) {
				has.Insert(taint.ToString())
			}
		}
		if i == 0 {
			common = has
		}
		common = common.Intersection(has)
	}
	for _, declared := range spec.NodeTaints {
		taint := corev1.Taint{Key: declared.Key, Value: string(declared.Value), Effect: declared.Effect}
		common.Insert(taint.ToString())
	}
	return sets.List(common)
}

// commonDevices returns the devices that any host of the pool would bring.
func commonDevices(hosts []fleet.Host) []infrav1.DeviceCount {
	var common []infrav1.DeviceCount
	for i, host := range seenHosts(hosts) {
		has := host.Node().Devices
		if i == 0 {
			common = slices.Clone(has)
		}
		for j := range common {
			var count int32
			if k := slices.IndexFunc(has, func(d infrav1.DeviceCount) bool { return d.Driver == common[j].Driver }); k >= 0 {
				count = has[k].Count
			}
			common[j].Count = min(common[j].Count, count)
		}
	}
	return slices.DeleteFunc(common, func(d infrav1.DeviceCount) bool { return d.Count == 0 })
}

func seenHosts(hosts []fleet.Host) []fleet.Host {
	return slices.DeleteFunc(slices.Clone(hosts), func(host fleet.Host) bool { return host.Node() == nil })
}
