package adopt

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/node"
)

// devices counts a host's GPUs and other special hardware, by words that fit in the name of a pool.
type devices map[string]int64

var shortNames = map[corev1.ResourceName]string{
	"nvidia.com/gpu": "nvidia", "nvidia.com/gpu.shared": "nvidia-shared", "amd.com/gpu": "amd",
	"gpu.intel.com/i915": "i915", "gpu.intel.com/xe": "xe", "habana.ai/gaudi": "gaudi",
}

// softwareDomains are those of resources that say nothing of the hardware. Any other resource counts:
// a pool offers from zero only what all of its hosts have.
var softwareDomains = []string{"kubernetes.io", "kubevirt.io", "openshift.io", "smarter-devices"}

func devicesOf(resources corev1.ResourceList, drivers []infrav1.DeviceCount) devices {
	found := devices{}
	for name, amount := range resources {
		domain, kind, extended := strings.Cut(string(name), "/")
		software := slices.ContainsFunc(softwareDomains, func(d string) bool { return strings.HasSuffix("."+domain, "."+d) })
		// Intel's plugin adds one for its exporter beside each kind of GPU.
		if !extended || software || amount.IsZero() || strings.HasSuffix(kind, "_monitoring") {
			continue
		}
		words, known := shortNames[name]
		if !known {
			words = inName(vendorFirst(domain) + "-" + kind)
		}
		found[words] += amount.Value()
	}
	for _, driver := range drivers {
		found[inName("dra-"+vendorFirst(driver.Driver))] += int64(driver.Count)
	}
	return found
}

// vendorFirst turns gpu.nvidia.com into nvidia-gpu.
func vendorFirst(domain string) string {
	parts := strings.Split(domain, ".")
	parts = parts[:max(len(parts)-1, 1)]
	slices.Reverse(parts)
	return strings.Join(parts, "-")
}

// readDrivers returns the devices that DRA drivers publish for each Node. It takes whichever version
// of ResourceSlice is served: those before Kubernetes 1.34 name and count devices in the same fields.
func readDrivers(ctx context.Context, c client.Client) (map[string][]infrav1.DeviceCount, error) {
	mapping, err := c.RESTMapper().RESTMapping(schema.GroupKind{Group: resourcev1.GroupName, Kind: "ResourceSlice"})
	if meta.IsNoMatchError(err) {
		return map[string][]infrav1.DeviceCount{}, nil
	}
	served, list := &unstructured.UnstructuredList{}, &resourcev1.ResourceSliceList{}
	if err == nil {
		served.SetGroupVersionKind(mapping.GroupVersionKind.GroupVersion().WithKind("ResourceSliceList"))
		err = c.List(ctx, served)
	}
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(served.UnstructuredContent(), list)
	}
	if err != nil {
		return nil, fmt.Errorf("looking for the devices of DRA drivers: %w", err)
	}
	byNode := map[string][]resourcev1.ResourceSlice{}
	for _, slice := range list.Items {
		if name := slice.Spec.NodeName; name != nil {
			byNode[*name] = append(byNode[*name], slice)
		}
	}
	drivers := map[string][]infrav1.DeviceCount{}
	for name, own := range byNode {
		drivers[name] = node.Devices(own)
	}
	return drivers, nil
}
