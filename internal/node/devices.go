package node

import (
	"cmp"
	"maps"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// Devices counts the devices in the ResourceSlices of one Node, in the order of their drivers' names.
func Devices(published []resourcev1.ResourceSlice) []infrav1.DeviceCount {
	type pool struct{ driver, name string }
	// A driver that changes a pool writes the next generation before it removes the last.
	newest := map[pool]int64{}
	for i := range published {
		spec := &published[i].Spec
		key := pool{spec.Driver, spec.Pool.Name}
		newest[key] = max(newest[key], spec.Pool.Generation)
	}
	counts := map[string]int32{}
	for i := range published {
		if spec := &published[i].Spec; spec.Pool.Generation == newest[pool{spec.Driver, spec.Pool.Name}] {
			for range spec.Devices {
				counts[spec.Driver]++
			}
		}
	}
	var devices []infrav1.DeviceCount
	for _, driver := range slices.Sorted(maps.Keys(counts)) {
		devices = append(devices, infrav1.DeviceCount{Driver: driver, Count: counts[driver]})
	}
	return devices
}

// MostDevices returns the higher count of each driver.
func MostDevices(some, others []infrav1.DeviceCount) []infrav1.DeviceCount {
	all := slices.Concat(some, others)
	slices.SortFunc(all, func(a, b infrav1.DeviceCount) int {
		return cmp.Or(cmp.Compare(a.Driver, b.Driver), cmp.Compare(b.Count, a.Count))
	})
	return slices.CompactFunc(all, func(a, b infrav1.DeviceCount) bool { return a.Driver == b.Driver })
}
