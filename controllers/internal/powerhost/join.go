package powerhost

import (
	"context"

	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/kit"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/lifecycle"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/node"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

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
	claim := o.Record.Claim
	if membership := o.Record.Membership; membership != nil {
		if find(membership.ClusterName); err != nil {
			return err
		}
		if o.Join.Orphaned = r.orphaned(ctx, v); !o.Join.Orphaned {
			return nil
		}
		v.clusterName, v.cluster = "", nil
	}
	if claim != nil {
		find(claim.ClusterName)
	}
	return err
}

// orphaned reports whether the cluster that the host joined is gone, though
// another may have its name. Nothing is written of that: a Cluster can come back.
func (r *Reconciler) orphaned(ctx context.Context, v *view) bool {
	membership, claim := v.observed.Record.Membership, v.observed.Record.Claim
	switch {
	case claim != nil && claim.ProviderID != "":
		return false
	case v.cluster == nil:
		return true
	}
	if uid, err := r.clusterUID(ctx, client.ObjectKeyFromObject(v.cluster)); err == nil && membership.ClusterUID != "" {
		// An adopted cluster's kubeconfig may lead elsewhere by mistake.
		return uid != membership.ClusterUID && r.checkIdentity(ctx, v) == nil
	}
	// A new cluster cannot be asked before its first host has been joined. After
	// clusterctl move a Cluster is new too, but paused until it has its Machines.
	built := v.cluster.Spec.ControlPlaneRef.Kind != controlplanev1.AdoptedControlPlaneKind
	initialized := ptr.Deref(v.cluster.Status.Initialization.ControlPlaneInitialized, false)
	return built && !initialized && v.cluster.CreationTimestamp.After(v.record.CreationTimestamp.Time) &&
		v.cluster.CreationTimestamp.After(membership.Since.Time) && !ptr.Deref(v.cluster.Spec.Paused, false)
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
	case membership.Registration != nil || v.node == nil || node.Describe(v.node).Abandoned:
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
