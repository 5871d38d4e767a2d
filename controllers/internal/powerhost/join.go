package powerhost

import (
	"context"
	"slices"

	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/host"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/membership"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/node"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// locate finds the Cluster that has a say in a host with join.
func (r *Reconciler) locate(ctx context.Context, v *view) error {
	read, record := v.snapshot.Join, &v.snapshot.Stored
	read.Timeout, read.ResetRequest = v.host.Spec.Join.Timeout(), v.host.Annotations[infrav1.ResetAnnotation]
	joined, claimed := ptr.Deref(record.Membership, infrav1.Membership{}).ClusterName, ptr.Deref(record.Claim, infrav1.Claim{}).ClusterName
	clusters, found := map[string]*clusterv1.Cluster{}, map[string]membership.Cluster{}
	for _, name := range slices.Compact([]string{joined, claimed}) {
		if name == "" {
			continue
		}
		cluster, err := r.findCluster(ctx, v, name)
		if cluster == nil {
			if err != nil {
				return err
			}
			continue
		}
		described := membership.Cluster{Exists: true, Deleting: objects.Deleting(cluster)}
		if record.Membership != nil {
			if described.UID, err = r.Workloads.Identity(ctx, cluster); err != nil {
				return err
			}
		}
		clusters[name], found[name] = cluster, described
	}
	read.Whereabouts = membership.Locate(record, read.ResetRequest, found[joined], found[claimed])
	v.clusterName, v.cluster = read.ClusterName, clusters[read.ClusterName]
	return nil
}

// observeMembership reads which cluster was joined, and what its Node was registered with.
func (r *Reconciler) observeMembership(ctx context.Context, v *view) (err error) {
	s, joined := &v.snapshot, v.snapshot.Stored.Membership
	if s.Join == nil || joined == nil || v.workload == nil {
		return nil
	}
	if joined.ClusterUID == "" {
		if s.Join.ClusterUID, err = v.connection.UID(ctx); err != nil {
			return err
		}
	}
	switch {
	case joined.Registration != nil || v.node == nil || node.Stale(v.node):
	case s.Uncached:
		s.Join.Registration = node.Registration(v.node, s.Stored.Node)
	default:
		// The cache has no managed fields.
		v.doubtful = true
	}
	return nil
}

// advance starts the run of a step, or asks after it.
func (r *Reconciler) advance(v *view, step *host.Step) {
	run, machine, wanted := *step.Run, v.machine, step.Record.Membership.Bootstrap.Configuration
	run.Owner, run.NodeName, run.Address = client.ObjectKeyFromObject(v.host).String(), v.host.NodeName(), v.host.Spec.Address
	run.ResetCommand = v.host.Spec.Join.ResetCommand
	v.tracker.joins.Advance(v.tracker.credentials.methods.Shell(), func(ctx context.Context) (_ join.Run, err error) {
		if run.Kind != join.Bootstrap {
			return run, nil
		}
		if run.Data, err = r.Secrets.BootstrapData(ctx, machine); err == nil && (run.Data == nil || run.Data.Fingerprint() != wanted) {
			err = power.Faultf(infrav1.JoinFailedReason, "The bootstrap data of Machine %s has changed since it claimed the host. Delete the Machine.", machine.Name)
		}
		return run, err
	})
}
