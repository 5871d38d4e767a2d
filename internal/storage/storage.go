// Package storage tells what data, and which parts of storage systems, are tied to a Node. It does no I/O.
package storage

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
)

// Describe names a volume by its claim, if it has one.
func Describe(volume *corev1.PersistentVolume) string {
	if claim := volume.Spec.ClaimRef; claim != nil {
		return fmt.Sprintf("the local volume of claim %s/%s", claim.Namespace, claim.Name)
	}
	return "the local volume " + volume.Name
}

// TiedTo reports whether a volume is on a Node's own disks, or only that one of
// all the Nodes can mount it. It is false for a network volume that keeps to a zone or rack of several.
func TiedTo(volume *corev1.PersistentVolume, node *corev1.Node, all []corev1.Node) bool {
	if volume.Spec.NodeAffinity == nil || volume.Spec.NodeAffinity.Required == nil {
		return false
	}
	onDisk := volume.Spec.Local != nil || volume.Spec.HostPath != nil
	return slices.ContainsFunc(volume.Spec.NodeAffinity.Required.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
		return matches(term, node) && (onDisk || namesNodes(term, node.Name) ||
			!slices.ContainsFunc(all, func(other corev1.Node) bool { return other.Name != node.Name && matches(term, &other) }))
	})
}

// Local reports whether a volume's node affinity is about the disks of single Nodes, whichever those are.
func Local(volume *corev1.PersistentVolume) bool {
	return volume.Spec.Local != nil || volume.Spec.HostPath != nil ||
		slices.ContainsFunc(volume.Spec.NodeAffinity.Required.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool { return namesNodes(term, "") })
}

func matches(term corev1.NodeSelectorTerm, node *corev1.Node) bool {
	// The scheduler takes a term that it cannot read as no match, too.
	matches, _ := scheduling.MatchNodeSelectorTerms(node, &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}})
	return matches
}

// namesNodes goes by the form of the key, since each driver has its own:
// topology.topolvm.io/node, openebs.io/nodename, openebs.io/nodeid.
func namesNodes(term corev1.NodeSelectorTerm, node string) bool {
	return slices.ContainsFunc(slices.Concat(term.MatchExpressions, term.MatchFields), func(r corev1.NodeSelectorRequirement) bool {
		return r.Operator == corev1.NodeSelectorOpIn &&
			(slices.Contains(r.Values, node) || slices.Contains([]string{"hostname", "node", "nodename", "nodeid"}, path.Base(r.Key)))
	})
}

// cephDaemons are the values of the label app on Rook's pods that have data on their Node, usually in no PersistentVolume.
var cephDaemons = map[string]string{"rook-ceph-osd": "OSD", "rook-ceph-mon": "monitor"}

// CephPods selects the pods that CephDaemon knows.
func CephPods() labels.Selector {
	// The values are valid.
	requirement, _ := labels.NewRequirement("app", selection.In, slices.Collect(maps.Keys(cephDaemons)))
	return labels.NewSelector().Add(*requirement)
}

// CephDaemon names the OSD or monitor of a pod that runs on a Node, or waits for it as it does after a drain.
func CephDaemon(pod *corev1.Pod, node *corev1.Node) (string, bool) {
	daemon, known := cephDaemons[pod.Labels["app"]]
	hostname, pinned := pod.Spec.NodeSelector[corev1.LabelHostname]
	if !known || (pod.Spec.NodeName != node.Name && (!pinned || hostname != node.Labels[corev1.LabelHostname])) {
		return "", false
	}
	return fmt.Sprintf("the Ceph %s of pod %s/%s", daemon, pod.Namespace, pod.Name), true
}

// stores keep a record of each Node that they run on, and take its deletion for the loss of its disks.
var stores = []struct{ name, driver, podLabel, podValue string }{
	{"Longhorn", "driver.longhorn.io", "app", "longhorn-manager"},
	{"LINSTOR", "linstor.csi.linbit.com", "app.kubernetes.io/component", "linstor-satellite"},
	{"Mayastor", "io.openebs.csi-mayastor", "app", "io-engine"},
	{"Portworx", "pxd.portworx.com", "name", "portworx"},
}

// Store names a storage system that runs on a Node, given the Node's pods. A
// kubelet that shuts down gracefully forgets its CSI drivers, so their pods count too.
func Store(node *corev1.Node, pods []corev1.Pod) (string, bool) {
	var drivers map[string]string
	// The kubelet writes it. One that cannot be read names no driver.
	_ = json.Unmarshal([]byte(node.Annotations["csi.volume.kubernetes.io/nodeid"]), &drivers)
	for _, store := range stores {
		if drivers[store.driver] != "" || slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.Labels[store.podLabel] == store.podValue }) {
			return store.name, true
		}
	}
	return "", false
}
