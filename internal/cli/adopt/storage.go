package adopt

import (
	"context"
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var longhornReplicas = schema.GroupVersionKind{Group: "longhorn.io", Version: "v1beta2", Kind: "ReplicaList"}

// readStorage names what each Node holds.
func readStorage(ctx context.Context, reader client.Reader, nodes []corev1.Node) (map[string][]string, error) {
	volumes := &corev1.PersistentVolumeList{}
	if err := reader.List(ctx, volumes); err != nil {
		return nil, fmt.Errorf("looking for local volumes: %w", err)
	}
	namespaces := sets.New[string]()
	for i := range volumes.Items {
		if volume := &volumes.Items[i]; followsItsPods(volume) {
			namespaces.Insert(volume.Spec.ClaimRef.Namespace)
		}
	}
	var pods []corev1.Pod
	for namespace := range namespaces {
		list := &corev1.PodList{}
		if err := reader.List(ctx, list, client.InNamespace(namespace)); err != nil {
			return nil, fmt.Errorf("looking for the users of hostPath volumes: %w", err)
		}
		pods = append(pods, list.Items...)
	}
	replicas := &unstructured.UnstructuredList{}
	replicas.SetGroupVersionKind(longhornReplicas)
	if err := reader.List(ctx, replicas); err != nil && !meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("looking for Longhorn replicas: %w", err)
	}
	osds := &corev1.PodList{}
	if err := reader.List(ctx, osds, client.MatchingLabels{"app": "rook-ceph-osd"}); err != nil {
		return nil, fmt.Errorf("looking for Ceph OSDs: %w", err)
	}
	return withOSDs(storageOf(nodes, volumes.Items, pods, replicas.Items), osds.Items), nil
}

// withOSDs adds the disks that Rook uses, which are usually no PersistentVolumes.
func withOSDs(held map[string][]string, osds []corev1.Pod) map[string][]string {
	for i := range osds {
		pod := &osds[i]
		held[pod.Spec.NodeName] = append(held[pod.Spec.NodeName], fmt.Sprintf("the Ceph OSD of pod %s/%s", pod.Namespace, pod.Name))
	}
	return held
}

func storageOf(nodes []corev1.Node, volumes []corev1.PersistentVolume, pods []corev1.Pod, replicas []unstructured.Unstructured) map[string][]string {
	held := map[string][]string{}
	for i := range volumes {
		volume := &volumes[i]
		// Nobody has ever claimed it, so it is empty.
		if volume.Status.Phase == corev1.VolumeAvailable {
			continue
		}
		what := "the local volume " + volume.Name
		if claim := volume.Spec.ClaimRef; claim != nil {
			what = fmt.Sprintf("the local volume of claim %s/%s", claim.Namespace, claim.Name)
		}
		users := usersOf(volume, pods)
		for j := range nodes {
			if node := &nodes[j]; users.Has(node.Name) || pinnedTo(volume, node) {
				held[node.Name] = append(held[node.Name], what)
			}
		}
	}
	for _, replica := range replicas {
		node, _, _ := unstructured.NestedString(replica.Object, "spec", "nodeID")
		volume, _, _ := unstructured.NestedString(replica.Object, "spec", "volumeName")
		held[node] = append(held[node], "a Longhorn replica of "+volume)
	}
	for _, list := range held {
		slices.Sort(list)
	}
	return held
}

// followsItsPods is true of a hostPath volume that names no Node: its data is wherever its pods run.
func followsItsPods(volume *corev1.PersistentVolume) bool {
	return volume.Spec.HostPath != nil && volume.Spec.NodeAffinity == nil && volume.Spec.ClaimRef != nil
}

func usersOf(volume *corev1.PersistentVolume, pods []corev1.Pod) sets.Set[string] {
	nodes := sets.New[string]()
	if !followsItsPods(volume) {
		return nodes
	}
	claim := volume.Spec.ClaimRef
	for i := range pods {
		if pod := &pods[i]; pod.Namespace == claim.Namespace && slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
			return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim.Name
		}) {
			nodes.Insert(pod.Spec.NodeName)
		}
	}
	return nodes
}

// pinnedTo is false for a network volume that only keeps to a zone or rack.
func pinnedTo(volume *corev1.PersistentVolume, node *corev1.Node) bool {
	if volume.Spec.NodeAffinity == nil || volume.Spec.NodeAffinity.Required == nil {
		return false
	}
	onDisk := volume.Spec.Local != nil || volume.Spec.HostPath != nil
	return slices.ContainsFunc(volume.Spec.NodeAffinity.Required.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
		if !onDisk && !namesNodes(term, node.Name) {
			return false
		}
		// The scheduler takes a term that it cannot read as no match, too.
		matches, _ := scheduling.MatchNodeSelectorTerms(node, &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}})
		return matches
	})
}

// namesNodes goes by the form of the key, since each driver has its own:
// topology.topolvm.io/node, openebs.io/nodename, openebs.io/nodeid.
func namesNodes(term corev1.NodeSelectorTerm, node string) bool {
	return slices.ContainsFunc(slices.Concat(term.MatchExpressions, term.MatchFields), func(r corev1.NodeSelectorRequirement) bool {
		return r.Operator == corev1.NodeSelectorOpIn &&
			(slices.Contains(r.Values, node) || slices.Contains([]string{"hostname", "node", "nodename", "nodeid"}, path.Base(r.Key)))
	})
}
