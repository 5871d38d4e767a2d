package adopt

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/storage"
)

var longhornReplicas = schema.GroupVersionKind{Group: "longhorn.io", Version: "v1beta2", Kind: "ReplicaList"}

// ReadStorage names what each Node holds.
func ReadStorage(ctx context.Context, reader client.Reader, nodes []corev1.Node) (map[string][]string, error) {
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
	ceph := &corev1.PodList{}
	if err := reader.List(ctx, ceph, client.MatchingLabelsSelector{Selector: storage.CephPods()}); err != nil {
		return nil, fmt.Errorf("looking for Ceph OSDs and monitors: %w", err)
	}
	return withCeph(storageOf(nodes, volumes.Items, pods, replicas.Items), nodes, ceph.Items), nil
}

func withCeph(held map[string][]string, nodes []corev1.Node, pods []corev1.Pod) map[string][]string {
	for i := range pods {
		for j := range nodes {
			if daemon, found := storage.CephDaemon(&pods[i], &nodes[j]); found {
				held[nodes[j].Name] = append(held[nodes[j].Name], daemon)
			}
		}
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
		users := usersOf(volume, pods)
		for j := range nodes {
			if node := &nodes[j]; users.Has(node.Name) || storage.TiedTo(volume, node, nodes) {
				held[node.Name] = append(held[node.Name], storage.Describe(volume))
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
