package placement

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

// driverTest finds the driver in the CEL expression of a DeviceClass. Of a sleeping Node's devices only the driver and the number are known.
var driverTest = regexp.MustCompile(`device\.driver\s*==\s*["']([^"']+)["']`)

// devicesOf returns the devices that a pod's ResourceClaims ask for, where they let it run, and in a sentence why nowhere.
func (b *builder) devicesOf(pod *corev1.Pod) (devices Amounts, bonds []bond, hopeless string) {
	add := func(driver string, count int64) {
		devices = devices.plus(Amounts{Other: map[corev1.ResourceName]int64{DeviceResource(driver): count}})
	}
	for _, ref := range pod.Spec.ResourceClaims {
		name := ptr.Deref(ref.ResourceClaimName, "")
		for _, status := range pod.Status.ResourceClaimStatuses {
			if status.Name == ref.Name {
				name = ptr.Deref(status.ResourceClaimName, "")
			}
		}
		switch claim := b.deviceClaims[types.NamespacedName{Namespace: pod.Namespace, Name: name}]; {
		case claim == nil:
			hopeless = fmt.Sprintf("Its ResourceClaim %s does not exist, or the provider may not list it.", cmp.Or(name, ref.Name))
		case claim.Status.Allocation == nil:
			for _, request := range claim.Spec.Devices.Requests {
				class, count := firstChoice(request)
				add(b.driverOf(class), max(count, 1))
			}
		case pod.Spec.NodeName != "":
			for _, result := range claim.Status.Allocation.Devices.Results {
				add(result.Driver, 1)
			}
		case claim.Status.Allocation.NodeSelector != nil:
			bonds = append(bonds, bond{refusal: "the devices of its ResourceClaim " + name + " are out of reach", nodes: claim.Status.Allocation.NodeSelector})
		}
	}
	if len(pod.Spec.ResourceClaims) > 0 && pod.Spec.NodeName != "" {
		return devices, []bond{bondTo(pod.Spec.NodeName, "there is no telling whether it would get devices like those that it has")}, ""
	}
	return devices, bonds, hopeless
}

func firstChoice(request resourcev1.DeviceRequest) (class string, count int64) {
	switch {
	case request.Exactly != nil:
		return request.Exactly.DeviceClassName, request.Exactly.Count
	case len(request.FirstAvailable) > 0:
		return request.FirstAvailable[0].DeviceClassName, request.FirstAvailable[0].Count
	}
	return "", 0
}

// driverOf takes a class that names no driver for one that is named after it.
func (b *builder) driverOf(class string) string {
	if i := slices.IndexFunc(b.DeviceClasses, func(c resourcev1.DeviceClass) bool { return c.Name == class }); i >= 0 {
		for _, selector := range b.DeviceClasses[i].Spec.Selectors {
			if found := driverTest.FindStringSubmatch(ptr.Deref(selector.CEL, resourcev1.CELDeviceSelector{}).Expression); found != nil {
				return found[1]
			}
		}
	}
	return class
}
