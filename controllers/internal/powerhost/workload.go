package powerhost

import (
	"context"
	"errors"
	"time"

	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/lifecycle"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/node"
)

const (
	// reconnectGrace is how long a missing connection goes unremarked. There is
	// none for a moment after every start of the manager, and every new token.
	reconnectGrace = 6 * time.Second
	// probeFailureNotice is ClusterCache's interval between health probes, so that the first to fail is announced.
	probeFailureNotice = 10 * time.Second
	// policyPatience is how long an admission policy may take to come into force.
	policyPatience = 30 * time.Second
)

// observeWorkload reads the host's Node and lease, if its cluster can be reached.
func (r *Reconciler) observeWorkload(ctx context.Context, v *view) error {
	t := v.tracker
	if v.standsAlone() {
		v.observeAlone()
		return nil
	}
	workload, err := r.connect(ctx, v)
	if err == nil {
		err = r.readNode(ctx, v, workload)
	}
	if err == nil {
		t.lostSince, t.aloneSince = time.Time{}, time.Time{}
		return nil
	}
	if v.foundsCluster() {
		v.observeAlone()
		return nil
	}
	t.aloneSince = time.Time{}

	if !errors.Is(err, clustercache.ErrClusterNotConnected) {
		// The next cached view would succeed, and hide that this one keeps failing.
		if v.live {
			return err
		}
		ctrl.LoggerFrom(ctx).Error(err, "Could not read from the workload cluster")
	}
	if t.lostSince.IsZero() {
		t.lostSince = v.now
	}
	if v.cluster != nil && v.now.Sub(t.lostSince) < reconnectGrace {
		t.runner.AbortSleep()
		return errTooEarly
	}
	t.interrupt()
	return nil
}

func (r *Reconciler) connect(ctx context.Context, v *view) (client.Client, error) {
	// The connection outlives its Cluster for a moment. After clusterctl move, the
	// Nodes at its far end are no longer ours.
	if v.cluster == nil {
		return nil, clustercache.ErrClusterNotConnected
	}
	key := client.ObjectKeyFromObject(v.cluster)
	health := r.Workloads.GetHealthCheckingState(ctx, key)
	if health.ConsecutiveFailures > 0 {
		return nil, clustercache.ErrClusterNotConnected
	}
	if err := r.checkAnswers(ctx, v, health.LastProbeSuccessTime); err != nil {
		return nil, err
	}
	if err := r.checkIdentity(ctx, v); err != nil {
		return nil, err
	}
	if v.live {
		return r.Workloads.GetUncachedClient(ctx, key)
	}
	if err := r.watchWorkload(ctx, key); err != nil {
		return nil, err
	}
	return r.Workloads.GetClient(ctx, key)
}

func (r *Reconciler) clientset(ctx context.Context, cluster client.ObjectKey) (kubernetes.Interface, error) {
	config, err := r.Workloads.GetRESTConfig(ctx, cluster)
	if err != nil {
		return nil, err
	}
	return kubernetes.NewForConfig(config)
}

func (r *Reconciler) readNode(ctx context.Context, v *view, workload client.Client) error {
	observed, lease, err := node.Get(ctx, workload, v.host.NodeName())
	if err != nil {
		return err
	}
	t := v.tracker
	pulse := t.pulse.After(observed, lease, v.now)
	if !v.live {
		t.pulse = pulse
	}
	if t.watchedSince.IsZero() {
		t.watchedSince = v.now
	}
	v.workload, v.node = workload, observed
	v.observed.Kubelet, v.observed.WatchedSince = pulse.Kubelet(), t.watchedSince
	return nil
}

// observeProtection tries whether a Node that must outlive its Machine can be deleted.
func (r *Reconciler) observeProtection(ctx context.Context, v *view) error {
	t := v.tracker
	if !v.observed.Node.Marks.Kept {
		t.protectingSince = time.Time{}
		return nil
	}
	if !v.live || v.observed.Claim != lifecycle.GivenBack || v.observed.Scope.Kind == lifecycle.Paused {
		return nil
	}
	protection, err := node.Protect(ctx, v.workload, v.node)
	if t.protectingSince.IsZero() {
		t.protectingSince = v.now
	}
	if protection == lifecycle.Unproven && v.now.Sub(t.protectingSince) > policyPatience {
		protection = lifecycle.Unprotectable
	}
	v.observed.Node.Protection = protection
	return err
}
