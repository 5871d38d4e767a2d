package workload

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
)

// UID returns that of the namespace kube-system, which tells one cluster from another.
func (l *link) UID(ctx context.Context) (types.UID, error) {
	if known := l.uid.Load(); known != nil {
		return *known, nil
	}
	system := &corev1.Namespace{}
	if err := l.Uncached.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, system); err != nil {
		return "", fmt.Errorf("reading the namespace kube-system: %w", err)
	}
	l.uid.Store(&system.UID)
	return system.UID, nil
}

// Identity returns the UID of the cluster that a Cluster stands for, or nothing if that is not known.
func (all *Clusters) Identity(ctx context.Context, cluster *clusterv1.Cluster) (types.UID, error) {
	if adopted(cluster) {
		return all.adoptedUID(ctx, cluster)
	}
	// A new cluster cannot be asked before its first host has been joined.
	var uid types.UID
	if link, err := all.Of(client.ObjectKeyFromObject(cluster)).currentLink(ctx); err == nil {
		uid, _ = link.UID(ctx)
	}
	return uid, nil
}

func adopted(cluster *clusterv1.Cluster) bool {
	return cluster.Spec.ControlPlaneRef.Kind == controlplanev1.AdoptedControlPlaneKind
}

func (all *Clusters) adoptedUID(ctx context.Context, cluster *clusterv1.Cluster) (types.UID, error) {
	// It is written once, so a cache that has it is not behind.
	for _, reader := range []client.Reader{all.cached, all.uncached} {
		controlPlane := &controlplanev1.AdoptedControlPlane{}
		key := client.ObjectKey{Namespace: cluster.Namespace, Name: cluster.Spec.ControlPlaneRef.Name}
		if err := reader.Get(ctx, key, controlPlane, client.UnsafeDisableDeepCopy); client.IgnoreNotFound(err) != nil {
			return "", fmt.Errorf("reading AdoptedControlPlane %s: %w", key.Name, err)
		}
		if uid := controlPlane.Annotations[controlplanev1.ClusterUIDAnnotation]; uid != "" {
			return types.UID(uid), nil
		}
	}
	return "", nil
}

// checkIdentity refuses a connection to any cluster but the adopted one. The
// kubeconfig Secret may be the user's own, and a Node's name proves nothing.
func (c *Cluster) checkIdentity(ctx context.Context, cluster *clusterv1.Cluster, link *link) error {
	if !adopted(cluster) {
		return nil
	}
	expected, err := c.all.adoptedUID(ctx, cluster)
	if expected == "" {
		return err
	}
	uid, err := link.UID(ctx)
	if err == nil && uid != expected {
		return clustercache.ErrClusterNotConnected
	}
	return err
}
