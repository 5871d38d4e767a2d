package powerhost

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/host"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/node"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

const (
	// rangePoll is how soon a Node is tried again that waits for another to get its pod range.
	rangePoll = 200 * time.Millisecond
	// policyTimeout is how long an admission policy may take to come into force.
	policyTimeout = 30 * time.Second
)

// writeNodeFirst reports whether it has written the Node. It tries once for each claim, so that a Node
// which cannot be changed does not keep the record, and with it the time for the wake, where it is.
func (r *Reconciler) writeNodeFirst(ctx context.Context, v *view, step *host.Step) bool {
	t, claimed := v.tracker, step.Record.Claim.Since.Time
	if t.openedFor.Equal(claimed) {
		return false
	}
	err := r.writeNode(ctx, v, step)
	if objects.LostRace(err) {
		return true
	}
	t.openedFor = claimed
	return err == nil
}

func (r *Reconciler) writeNode(ctx context.Context, v *view, step *host.Step) error {
	writer := node.Writer{Client: v.workload, Host: v.host, Remembered: step.Record.Node, Now: v.now}
	if step.Node.Action == host.RestoreNode || step.Node.Refill {
		writer.Ranges = &node.Ranges{Uncached: v.connection.Uncached, Lock: r.rangeLocks.Of(client.ObjectKeyFromObject(v.cluster)), Wait: &v.tracker.rangeWait}
	}
	switch step.Node.Action {
	case host.MarkNode:
		changed, err := writer.Mark(ctx, v.node, step.Node)
		if changed {
			v.tracker.written.noteNode(v.node, r.Clock.Now())
		}
		if err == nil && step.Node.Marks.OutOfService && !v.snapshot.Node.Marks.OutOfService {
			r.Warn(ctx, v.host, "PodsFreed", fmt.Sprintf("The host is off, so Node %s has the taint %s until it is back, and its pods can start elsewhere.",
				v.host.NodeName(), corev1.TaintNodeOutOfService))
		}
		// The event of its deletion is on its way.
		if !apierrors.IsNotFound(err) {
			return err
		}
		step.Orders, step.Run = power.Orders{}, nil
	case host.RestoreNode:
		if err := writer.Restore(ctx, step.Node.Marks); err != nil {
			return err
		}
		v.tracker.written.noteNode(nil, r.Clock.Now())
		// That is part of every wake.
		if step.Record.State != infrav1.StateWaking {
			r.Notice(ctx, v.host, "NodeRestored", fmt.Sprintf("Put Node %s back with its labels, taints and annotations.", v.host.NodeName()))
		}
	case host.DeleteNode:
		if err := writer.Delete(ctx, v.node); err != nil {
			return err
		}
		r.Notice(ctx, v.host, "NodeDeleted", fmt.Sprintf("Deleted Node %s, whose kubelet has stopped.", v.host.NodeName()))
	case host.LeaveNode:
	}
	return nil
}

// observeTies finds out what hangs on the Node of a host that is off.
func (r *Reconciler) observeTies(ctx context.Context, v *view) error {
	if err := r.planDrain(ctx, v, v.machine); err != nil {
		return err
	}
	nodes, err := cachedNodes(ctx, v)
	if err != nil {
		return err
	}
	ties := node.FindTie(ctx, v.connection.Uncached, v.node, nodes)
	ties.Stranded = v.drain.Blocking() != ""
	v.snapshot.Ties = &ties
	return nil
}

// cachedNodes returns the Nodes of the host's cluster, which must not be changed.
func cachedNodes(ctx context.Context, v *view) ([]corev1.Node, error) {
	nodes := &corev1.NodeList{}
	if err := v.connection.Cached.List(ctx, nodes, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing Nodes: %w", err)
	}
	return nodes.Items, nil
}

// observeProtection tries whether a Node that must outlive its Machine can be deleted.
func (r *Reconciler) observeProtection(ctx context.Context, v *view) error {
	t := v.tracker
	t.protectingSince = cmp.Or(t.protectingSince, v.now)
	proven, err := node.IsProtected(ctx, v.workload, v.node)
	switch {
	case proven:
		v.snapshot.Protection, t.protectingSince, t.policyRefused = host.Proven, time.Time{}, false
	case t.policyRefused, v.now.Sub(t.protectingSince) > policyTimeout:
		v.snapshot.Protection = host.Unprotectable
	default:
		v.snapshot.Protection = host.Unproven
	}
	return err
}
