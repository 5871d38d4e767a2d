package placement

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/storage"
)

// volumeBonds returns where a pod's volumes let it run, and says in a sentence why nowhere.
func (b *builder) volumeBonds(pod *corev1.Pod) (bonds []bond, hopeless string) {
	for i := range pod.Spec.Volumes {
		var name string
		switch source := &pod.Spec.Volumes[i]; {
		case source.PersistentVolumeClaim != nil:
			name = source.PersistentVolumeClaim.ClaimName
		case source.Ephemeral != nil && pod.Spec.NodeName == "":
			// That of a pod which moves is made anew.
			name = ephemeral.VolumeClaimName(pod, source)
		default:
			continue
		}
		var found bond
		switch claim := b.claims[types.NamespacedName{Namespace: pod.Namespace, Name: name}]; {
		case claim != nil && b.volumes[claim.Spec.VolumeName] != nil:
			found = bondOf("its PersistentVolume "+claim.Spec.VolumeName+" is out of reach", b.volumes[claim.Spec.VolumeName])
		case claim == nil, pod.Spec.NodeName != "", !b.bindsLate(claim, &found):
			return nil, fmt.Sprintf("It uses PersistentVolumeClaim %s, which is bound to no volume.", name)
		}
		if found.nodes != nil {
			bonds = append(bonds, found)
		}
	}
	return bonds, ""
}

// bondOf allows the Nodes that reach any of the volumes.
func bondOf(refusal string, volumes ...*corev1.PersistentVolume) bond {
	found := bond{refusal: refusal, nodes: &corev1.NodeSelector{}, local: true}
	for _, v := range volumes {
		if v.Spec.NodeAffinity == nil || v.Spec.NodeAffinity.Required == nil {
			return bond{}
		}
		found.nodes.NodeSelectorTerms = append(found.nodes.NodeSelectorTerms, v.Spec.NodeAffinity.Required.NodeSelectorTerms...)
		found.local = found.local && storage.Local(v)
	}
	return found
}

// bindsLate reports whether a claim gets its volume once its pod has a Node, and finds where that can be.
func (b *builder) bindsLate(claim *corev1.PersistentVolumeClaim, found *bond) bool {
	refusal, className := "no volume for its claim "+claim.Name+" is in reach", volume.GetPersistentVolumeClaimClass(claim)
	i := slices.IndexFunc(b.StorageClasses, func(class storagev1.StorageClass) bool { return class.Name == className })
	if i < 0 || ptr.Deref(b.StorageClasses[i].VolumeBindingMode, "") != storagev1.VolumeBindingWaitForFirstConsumer {
		return false
	}
	if node := claim.Annotations[volume.AnnSelectedNode]; node != "" {
		*found = bondTo(node, refusal)
		return true
	}
	class := &b.StorageClasses[i]
	if class.Provisioner != volume.NotSupportedProvisioner {
		if len(class.AllowedTopologies) > 0 {
			*found = bond{refusal: refusal, nodes: selectorOf(class.AllowedTopologies)}
		}
		return true
	}
	var free []*corev1.PersistentVolume
	for j := range b.Volumes {
		v := &b.Volumes[j]
		if volume.GetPersistentVolumeClass(v) == className && (v.Spec.ClaimRef == nil || volume.IsVolumeBoundToClaim(v, claim)) &&
			v.Spec.Capacity.Storage().Cmp(*claim.Spec.Resources.Requests.Storage()) >= 0 && volume.CheckAccessModes(claim, v) && selects(claim.Spec.Selector, v.Labels) {
			free = append(free, v)
		}
	}
	*found = bondOf(refusal, free...)
	return len(free) > 0
}

func selectorOf(topologies []corev1.TopologySelectorTerm) *corev1.NodeSelector {
	selector := &corev1.NodeSelector{}
	for _, topology := range topologies {
		var term corev1.NodeSelectorTerm
		for _, label := range topology.MatchLabelExpressions {
			term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{Key: label.Key, Operator: corev1.NodeSelectorOpIn, Values: label.Values})
		}
		selector.NodeSelectorTerms = append(selector.NodeSelectorTerms, term)
	}
	return selector
}
