package powerhost

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/kit"
)

// identities remembers which cluster each connection leads to.
type identities struct {
	mu        sync.Mutex
	byCluster map[client.ObjectKey]identity
}

type identity struct {
	// connection stands for one connection: ClusterCache makes a new config for each.
	connection *rest.Config
	uid        types.UID
}

// checkIdentity refuses a connection to any cluster but the adopted one. The
// kubeconfig Secret may be the user's own, and a Node's name proves nothing.
func (r *Reconciler) checkIdentity(ctx context.Context, v *view) error {
	adopted, err := r.adoptedUID(ctx, v)
	if adopted == "" {
		return err
	}
	uid, err := r.clusterUID(ctx, client.ObjectKeyFromObject(v.cluster))
	if err == nil && uid != adopted {
		return clustercache.ErrClusterNotConnected
	}
	return err
}

// adoptedUID returns the UID of kube-system in the cluster that was adopted, or nothing.
func (r *Reconciler) adoptedUID(ctx context.Context, v *view) (types.UID, error) {
	ref := v.cluster.Spec.ControlPlaneRef
	if ref.Kind != controlplanev1.AdoptedControlPlaneKind {
		return "", nil
	}
	// It is written once, so a cache that has it is not behind.
	for _, reader := range []client.Reader{r.Client, v.reader} {
		controlPlane, err := kit.Find[controlplanev1.AdoptedControlPlane](ctx, reader, v.cluster.Namespace, ref.Name)
		if err != nil {
			return "", err
		}
		if controlPlane != nil && controlPlane.Annotations[controlplanev1.ClusterUIDAnnotation] != "" {
			return types.UID(controlPlane.Annotations[controlplanev1.ClusterUIDAnnotation]), nil
		}
	}
	return "", nil
}

func (r *Reconciler) clusterUID(ctx context.Context, cluster client.ObjectKey) (types.UID, error) {
	connection, err := r.Workloads.GetRESTConfig(ctx, cluster)
	if err != nil {
		return "", err
	}
	r.identities.mu.Lock()
	known := r.identities.byCluster[cluster]
	r.identities.mu.Unlock()
	if known.connection == connection {
		return known.uid, nil
	}

	workload, err := r.Workloads.GetUncachedClient(ctx, cluster)
	if err != nil {
		return "", err
	}
	system := &corev1.Namespace{}
	if err := workload.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, system); err != nil {
		return "", fmt.Errorf("reading the namespace kube-system: %w", err)
	}
	r.identities.mu.Lock()
	defer r.identities.mu.Unlock()
	if r.identities.byCluster == nil {
		r.identities.byCluster = map[client.ObjectKey]identity{}
	}
	r.identities.byCluster[cluster] = identity{connection: connection, uid: system.UID}
	return system.UID, nil
}
