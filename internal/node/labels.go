package node

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/cluster-api/util/labels/format"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// acceleratorLabel has the autoscaler wait for a new Node's GPUs, and not wake
// another host meanwhile.
const acceleratorLabel = "cluster-api/accelerator"

// accelerators are the resources that every cluster-autoscaler from 1.34.3 on knows as GPUs. It would
// take a Node with the label and none of these for one that never became ready.
var accelerators = []struct {
	resource corev1.ResourceName
	name     string
}{{"nvidia.com/gpu", "nvidia"}, {"amd.com/gpu", "amd"}, {"habana.ai/gaudi", "gaudi"}, {"microsoft.com/directx", "directx"}}

// OwnLabels returns the labels that a host's Node is given, where nothing else has set them.
func OwnLabels(host *infrav1.PowerHost, remembered *infrav1.RememberedNode) map[string]string {
	own := map[string]string{infrav1.HostLabel: format.MustFormatValue(host.Name)}
	if host.Spec.FailureDomain != "" {
		own[corev1.LabelTopologyZone] = host.Spec.FailureDomain
	}
	allocatable := Allocatable(host, remembered)
	for _, accelerator := range accelerators {
		if amount := allocatable[accelerator.resource]; !amount.IsZero() {
			own[acceleratorLabel] = accelerator.name
		}
	}
	return own
}

// labelsWeSet returns the keys of the labels that we set and nobody has changed since.
func labelsWeSet(node *corev1.Node) []string {
	var keys []string
	for entry := range strings.SplitSeq(node.Annotations[infrav1.LabelsAnnotation], ",") {
		if key, value, found := strings.Cut(entry, "="); found && node.Labels[key] == value {
			keys = append(keys, key)
		}
	}
	return keys
}

func removeLabels(node *corev1.Node) {
	for _, key := range labelsWeSet(node) {
		delete(node.Labels, key)
	}
	delete(node.Annotations, infrav1.LabelsAnnotation)
}

func setLabels(node *corev1.Node, own map[string]string) {
	removeLabels(node)
	set := labels.Set{}
	for key, value := range own {
		if !metav1.HasLabel(node.ObjectMeta, key) {
			metav1.SetMetaDataLabel(&node.ObjectMeta, key, value)
			set[key] = value
		}
	}
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, infrav1.LabelsAnnotation, set.String())
}
