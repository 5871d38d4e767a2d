package powerhost

import (
	"context"
	"errors"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/membership"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/workload"
)

// observeCluster finds the Cluster that has a say in the host.
func (r *Reconciler) observeCluster(ctx context.Context, v *view) (err error) {
	if v.snapshot.Join == nil {
		v.clusterName = v.host.Spec.ClusterName
		v.cluster, err = r.findCluster(ctx, v, v.clusterName)
	} else {
		err = r.locate(ctx, v)
	}
	if err == nil {
		v.tracker.follow(r.Workloads, v.clusterName)
	}
	return err
}

func (r *Reconciler) findCluster(ctx context.Context, v *view, name string) (*clusterv1.Cluster, error) {
	return objects.Find[clusterv1.Cluster](ctx, v.reader, v.host.Namespace, name, client.UnsafeDisableDeepCopy)
}

// observeWorkload reads the host's Node and its heartbeats, if its cluster can be reached.
func (r *Reconciler) observeWorkload(ctx context.Context, v *view) (err error) {
	s, t := &v.snapshot, v.tracker
	s.Kubelet = workload.Heartbeats{}.Since(v.now)
	if s.Join != nil && (v.clusterName == "" || s.Join.Orphaned) {
		s.WatchedSince = t.watchedSince(v.now, true)
		return nil
	}
	// The connection outlives its Cluster for a moment. After clusterctl move, the Nodes at its far end are no longer ours.
	if v.cluster == nil {
		return nil
	}
	switch v.connection, err = r.Workloads.Connect(ctx, v.cluster); {
	case err != nil && s.Join != nil && membership.FoundsCluster(&s.Stored, ptr.Deref(v.cluster.Status.Initialization.ControlPlaneInitialized, false)):
		s.WatchedSince = t.watchedSince(v.now, true)
		return nil
	case errors.Is(err, workload.ErrUnreachable):
		return nil
	case err != nil:
		return err
	}

	heartbeats := t.follower.Heartbeats()
	if v.workload = v.connection.Cached; s.Uncached {
		v.workload = v.connection.Uncached
	}
	if v.node, err = objects.Find[corev1.Node](ctx, v.workload, "", v.host.NodeName(), client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	if s.Uncached {
		lease, err := objects.Find[coordinationv1.Lease](ctx, v.workload, corev1.NamespaceNodeLease, v.host.NodeName())
		if err != nil {
			return err
		}
		heartbeats = heartbeats.After(v.node, lease, v.now)
	}
	s.WatchedSince = power.Latest(v.connection.WatchedSince, t.watchedSince(v.now, false))
	s.Kubelet, s.ControlPlaneVersion = heartbeats.Since(s.WatchedSince), v.connection.Version(ctx)
	return nil
}
