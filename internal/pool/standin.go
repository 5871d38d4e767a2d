package pool

import (
	"crypto/sha256"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
)

// StandInID is the value of StandInLabel for a pool's target.
func StandInID(namespace string, target infrav1.TargetReference) string {
	sum := sha256.Sum256([]byte(namespace + "/" + target.Kind + "/" + target.Name))
	return fmt.Sprintf("%s-%x", strings.TrimRight(target.Name[:min(len(target.Name), 50)], "-."), sum[:6])
}

// standIns returns the ResourceSlices that tell the autoscaler of the devices of a pool at zero.
//
// The slice that cluster-autoscaler 1.35.0 to 1.36.1 makes of the annotation dra-driver has a
// resourceSliceCount of 0, so its own scheduler passes over it as incomplete. These are real slices,
// for a label that only the Node which it imagines has. They go with the first replica: while a woken
// host's driver starts, they would have it wake one host after another.
func standIns(spec infrav1.PowerPoolSpec, hosts []fleet.Host, replicas int32) []resourcev1.ResourceSlice {
	if replicas > 0 {
		return nil
	}
	var all []resourcev1.ResourceSlice
	for _, devices := range commonDevices(hosts) {
		id := StandInID(hosts[0].Namespace, spec.TargetRef)
		slice := resourcev1.ResourceSlice{
			ObjectMeta: metav1.ObjectMeta{GenerateName: "powerhost-" + id + "-", Labels: map[string]string{infrav1.StandInLabel: id}},
			Spec: resourcev1.ResourceSliceSpec{
				Driver: devices.Driver,
				Pool:   resourcev1.ResourcePool{Name: "powerhost/" + id, ResourceSliceCount: 1},
				NodeSelector: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
					MatchExpressions: []corev1.NodeSelectorRequirement{{Key: infrav1.StandInLabel, Operator: corev1.NodeSelectorOpIn, Values: []string{id}}},
				}}},
			},
		}
		for i := range min(devices.Count, resourcev1.ResourceSliceMaxDevices) {
			slice.Spec.Devices = append(slice.Spec.Devices, resourcev1.Device{
				Name: fmt.Sprintf("device-%d", i),
				// The autoscaler gives its imagined devices this too, and NVIDIA's DeviceClass selects by it.
				Attributes: map[resourcev1.QualifiedName]resourcev1.DeviceAttribute{"type": {StringValue: new("gpu")}},
			})
		}
		all = append(all, slice)
	}
	return all
}
