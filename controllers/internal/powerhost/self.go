package powerhost

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/membership"
)

// Self is where the manager runs. Outside a cluster it has only a boot ID.
type Self struct {
	Pod      types.NamespacedName
	PodUID   types.UID
	NodeName string
	BootID   string
}

// Image returns the image that the manager runs from, or nothing if it is in no pod of this cluster.
func (s Self) Image(ctx context.Context, reader client.Reader) (string, error) {
	if s.Pod.Name == "" {
		return "", nil
	}
	pod, err := objects.Find[corev1.Pod](ctx, reader, s.Pod.Namespace, s.Pod.Name)
	if err != nil {
		return "", fmt.Errorf("reading the manager's own pod: %w", err)
	}
	if pod != nil {
		for _, container := range pod.Spec.Containers {
			if container.Name == "manager" {
				return container.Image, nil
			}
		}
	}
	return "", nil
}

// observeSelf finds out whether the manager runs on the host, in a pod or beside the kubelet.
func (r *Reconciler) observeSelf(ctx context.Context, v *view) error {
	inspected := ptr.Deref(v.snapshot.Join, membership.Join{}).Calls.Inspection
	if r.Self.BootID != "" && (r.Self.BootID == v.snapshot.Node.BootID || r.Self.BootID == inspected.BootID) {
		v.tracker.runsManager = true
	}
	if v.snapshot.RunsManager = v.tracker.runsManager; v.snapshot.RunsManager {
		return nil
	}
	if v.node == nil || r.Self.NodeName != v.node.Name {
		return nil
	}
	// A Node of another cluster may have the name of ours.
	pod, err := objects.Find[corev1.Pod](ctx, v.connection.Uncached, r.Self.Pod.Namespace, r.Self.Pod.Name)
	v.snapshot.RunsManager = pod != nil && pod.UID == r.Self.PodUID
	return err
}
