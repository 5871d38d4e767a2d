package node

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/storage"
)

// harmlessFinalizer starts those of k3s and RKE2, which only remove the node's password and its line in DNS.
const harmlessFinalizer = "wrangler.cattle.io/"

var longhornNodes = schema.GroupVersionKind{Group: "longhorn.io", Version: "v1beta2", Kind: "NodeList"}

// Surroundings is what a cluster holds that may hang on one of its Nodes.
type Surroundings struct {
	Nodes   []corev1.Node
	Volumes []corev1.PersistentVolume
	// Pods are those of the Node, and CephPods Rook's, wherever they are.
	Pods, CephPods []corev1.Pod
	// LonghornNodes are the Nodes that Longhorn has a record of.
	LonghornNodes []metav1.PartialObjectMetadata
}

// FindTie returns why a Node must not be deleted while its host sleeps, or no
// reason. uncached must not be a cache. Doubt keeps the Node, so a failure is a reason too.
func FindTie(ctx context.Context, uncached client.Reader, node *corev1.Node, all []corev1.Node) infrav1.Ties {
	volumes, pods, ceph, longhorn := &corev1.PersistentVolumeList{}, &corev1.PodList{}, &corev1.PodList{}, &metav1.PartialObjectMetadataList{}
	longhorn.SetGroupVersionKind(longhornNodes)
	var failure error
	list := func(what string, into client.ObjectList, options ...client.ListOption) {
		if failure != nil {
			return
		}
		if err := uncached.List(ctx, into, options...); !meta.IsNoMatchError(err) && client.IgnoreNotFound(err) != nil {
			failure = fmt.Errorf("%s could not be listed: %w", what, err)
		}
	}
	list("PersistentVolumes", volumes)
	list("its pods", pods, client.MatchingFields{"spec.nodeName": node.Name})
	list("Rook's pods", ceph, client.MatchingLabelsSelector{Selector: storage.CephPods()})
	list("Longhorn's nodes", longhorn)

	tie := Surroundings{Nodes: all, Volumes: volumes.Items, Pods: pods.Items, CephPods: ceph.Items, LonghornNodes: longhorn.Items}.Tie(node)
	if tie.Reason == "" && failure != nil {
		return kept(infrav1.TiesUnknownReason, "something may depend on it, and %.2000v. Check that the cluster's kubeconfig has the rights in workload-rbac.yaml", failure)
	}
	return tie
}

// Tie returns the first thing that the deletion of a Node would harm.
func (s Surroundings) Tie(node *corev1.Node) infrav1.Ties {
	for i := range s.Volumes {
		if volume := &s.Volumes[i]; storage.TiedTo(volume, node, s.Nodes) {
			return kept(infrav1.LocalVolumeReason, "it holds %s. A volume's driver may delete or leak the data of a Node that is gone", storage.Describe(volume))
		}
	}
	for _, finalizer := range node.Finalizers {
		if !strings.HasPrefix(finalizer, harmlessFinalizer) {
			return kept(infrav1.FinalizerReason, "it has the finalizer %s, whose owner would take the host for gone", finalizer)
		}
	}
	for i := range s.CephPods {
		if daemon, found := storage.CephDaemon(&s.CephPods[i], node); found {
			return kept(infrav1.StorageMemberReason, "it holds %s, which Rook would give up", daemon)
		}
	}
	store, found := storage.Store(node, s.Pods)
	if slices.ContainsFunc(s.LonghornNodes, func(known metav1.PartialObjectMetadata) bool { return known.Name == node.Name }) {
		store, found = "Longhorn", true
	}
	if found {
		return kept(infrav1.StorageMemberReason, "%s keeps a record of it, and would take its disks for lost", store)
	}
	if plugin := rangeKeeper(node, s.Pods); plugin != "" {
		return kept(infrav1.PodNetworkReason, "%s could not follow if it came back with another pod range", plugin)
	}
	return infrav1.Ties{}
}

// rangeKeeper names a network plug-in that keeps the Node's pod range elsewhere than in its spec.
func rangeKeeper(node *corev1.Node, pods []corev1.Pod) string {
	switch {
	case slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.Labels["k8s-app"] == "kube-router" }):
		return "kube-router"
	case metav1.HasAnnotation(node.ObjectMeta, "k8s.ovn.org/node-subnets"):
		return "OVN-Kubernetes"
	}
	return ""
}

func kept(reason, because string, args ...any) infrav1.Ties {
	return infrav1.Ties{Reason: reason, Message: "The Node is kept while the host sleeps, because " + fmt.Sprintf(because, args...) + "."}
}
