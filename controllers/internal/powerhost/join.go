package powerhost

import (
	"context"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/kit"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/lifecycle"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/node"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// recordPatience is how long after a host its record may arrive.
const recordPatience = 2 * time.Minute

// observeCluster finds the Cluster that has a say in the host: for one with
// join, the one that it is in, or else that of its claim, or else none.
func (r *Reconciler) observeCluster(ctx context.Context, v *view) (err error) {
	o := &v.observed
	find := func(name string) {
		v.clusterName = name
		v.cluster, err = kit.Find[clusterv1.Cluster](ctx, v.reader, v.host.Namespace, name)
	}
	defer func() { v.tracker.follow(v.clusterName) }()
	if v.host.Spec.Join == nil {
		find(v.host.Spec.ClusterName)
		return err
	}

	o.Join = &lifecycle.Join{Timeout: v.host.Spec.Join.Timeout()}
	claim, membership := o.Record.Claim, o.Record.Membership
	if membership == nil {
		if claim != nil {
			find(claim.ClusterName)
		}
		return err
	}
	if find(membership.ClusterName); err != nil {
		return err
	}
	if o.Join.Orphaned, err = r.orphaned(ctx, v); err != nil || !o.Join.Orphaned {
		o.Join.AwaitsCluster = v.cluster == nil && !kit.Deleting(v.host)
		return err
	}
	if v.clusterName, v.cluster = "", nil; claim == nil {
		return nil
	}
	if find(claim.ClusterName); err != nil || v.cluster == nil || kit.Deleting(v.cluster) {
		return err
	}
	// The same cluster, adopted under another name, still runs pods on the host.
	uid, err := r.adoptedUID(ctx, v)
	if uid != "" && uid == membership.ClusterUID {
		membership.ClusterName, membership.ClusterDeleted, o.Join.Orphaned = claim.ClusterName, false, false
	}
	return err
}

// orphaned reports whether the Cluster that the host joined is gone, though another may have its name.
func (r *Reconciler) orphaned(ctx context.Context, v *view) (bool, error) {
	o := &v.observed
	membership, claim := o.Record.Membership, o.Record.Claim
	switch {
	case v.cluster == nil:
		return membership.ClusterDeleted || (o.ResetRequest != "" && o.ResetRequest != o.Record.ResetRequest), nil
	case kit.Deleting(v.cluster):
		// The record of a Cluster that is paused for a move is not written.
		membership.ClusterDeleted = true
		return false, nil
	case claim != nil && claim.ProviderID != "":
		membership.ClusterDeleted = false
		return false, nil
	}
	uid, err := r.adoptedUID(ctx, v)
	if uid == "" && err == nil && v.cluster.Spec.ControlPlaneRef.Kind != controlplanev1.AdoptedControlPlaneKind {
		// A new cluster cannot be asked before its first host has been joined.
		uid, _ = r.clusterUID(ctx, client.ObjectKeyFromObject(v.cluster))
	}
	if uid != "" && membership.ClusterUID != "" {
		membership.ClusterDeleted = uid != membership.ClusterUID
	}
	return membership.ClusterDeleted, err
}

// awaitsRecord reports whether the host has had a record, which a restore may yet bring.
func (v *view) awaitsRecord() bool {
	return v.observed.Join != nil && v.record == nil && v.tracker.written == nil && !kit.Deleting(v.host) &&
		controllerutil.ContainsFinalizer(v.host, infrav1.Finalizer) && v.now.Sub(v.host.CreationTimestamp.Time) < recordPatience
}

// standsAlone reports whether no cluster is to be asked about the host.
func (v *view) standsAlone() bool {
	return v.observed.Join != nil && (v.clusterName == "" || v.observed.Join.Orphaned)
}

// foundsCluster reports whether the host's cluster may be unreachable for want of this very host.
func (v *view) foundsCluster() bool {
	record := v.observed.Record
	switch {
	case v.observed.Join == nil:
		return false
	case record.Membership == nil:
		return record.Claim != nil && record.Claim.Bootstrap != nil && record.Claim.Bootstrap.ControlPlane
	}
	served := record.Node != nil && record.Node.ProviderID != ""
	return record.Membership.Bootstrap.ControlPlane && record.Membership.Stage != infrav1.JoinDone && !served
}

// observeAlone lets the deadlines of a host run that no cluster has a say in.
func (v *view) observeAlone() {
	t := v.tracker
	t.interrupt()
	if t.aloneSince.IsZero() {
		t.aloneSince = v.now
	}
	v.observed.Kubelet, v.observed.WatchedSince = node.Pulse{}.Kubelet(), t.aloneSince
}

// observeMembership notes which cluster was joined, and what its Node was registered with.
func (r *Reconciler) observeMembership(ctx context.Context, v *view) (err error) {
	membership := v.observed.Record.Membership
	if membership == nil || v.workload == nil {
		return nil
	}
	if membership.ClusterUID == "" {
		if membership.ClusterUID, err = r.clusterUID(ctx, client.ObjectKeyFromObject(v.cluster)); err != nil {
			return err
		}
	}
	switch {
	case membership.Registration != nil || v.node == nil || node.Stale(v.node):
	case v.live:
		membership.Registration = node.Registration(v.node, v.observed.Record.Node)
	default:
		// The cache has no managed fields.
		v.doubtful = true
	}
	return nil
}

// advance starts the run of a step, or asks after it.
func (r *Reconciler) advance(v *view, step *lifecycle.Step) {
	run, machine, wanted := *step.Run, v.machine.DeepCopy(), step.Record.Membership.Bootstrap.Configuration
	run.Owner, run.NodeName, run.Address = client.ObjectKeyFromObject(v.host).String(), v.host.NodeName(), v.host.Spec.Address
	run.ResetCommand = v.host.Spec.Join.ResetCommand
	v.tracker.joins.Advance(r.trackers.lifetime, v.tracker.credentials.methods.Shell(), func(ctx context.Context) (_ join.Run, err error) {
		if run.Kind != join.Bootstrap {
			return run, nil
		}
		if run.Data, err = r.BootstrapData(ctx, machine); err == nil && (run.Data == nil || run.Data.Fingerprint() != wanted) {
			err = power.Faultf(infrav1.JoinFailedReason, "The bootstrap data of Machine %s has changed since it claimed the host. Delete the Machine.", machine.Name)
		}
		return run, err
	})
}
