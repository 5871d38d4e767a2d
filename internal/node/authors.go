package node

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// installers are the field managers that write what bootstrap data says.
var installers = []string{"kubelet", "kubeadm", "k3s", "rke2"}

// owns reports whether entry has a field, label or annotation of that name.
func owns(entry metav1.ManagedFieldsEntry, name string) bool {
	return entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(strconv.Quote("f:"+name)))
}

// ownsLabel is not misled by an annotation or a field of the same name.
func ownsLabel(entry metav1.ManagedFieldsEntry, key string) bool {
	var fields struct {
		Metadata struct {
			Labels map[string]struct{} `json:"f:labels"`
		} `json:"f:metadata"`
	}
	if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil {
		return false
	}
	_, found := fields.Metadata.Labels["f:"+key]
	return found
}

// installs reports whether a field manager registered the Node. Under any name, a kubelet sets the label of the host's name.
func installs(node *corev1.Node, manager string) bool {
	return slices.Contains(installers, manager) || slices.ContainsFunc(node.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == manager && ownsLabel(entry, corev1.LabelHostname)
	})
}

// labelEdited reports whether a label has been set since the Node was registered.
func labelEdited(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return ownsLabel(entry, key) && !installs(node, entry.Manager)
	})
}

// taintEdited reports the same of a taint. The API server knows only who last wrote
// the whole list, which is often Kubernetes, so a label that goes with the taint counts too.
func taintEdited(node *corev1.Node, taint corev1.Taint) bool {
	if labelEdited(node, taint.Key) && node.Labels[taint.Key] == taint.Value {
		return true
	}
	return slices.ContainsFunc(node.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return owns(entry, "taints") && !installs(node, entry.Manager) && entry.Manager != "kube-controller-manager" && entry.Manager != ours
	})
}
