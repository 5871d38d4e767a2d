package powerhost

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/lifecycle"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/node"
)

// rangePoll is how soon a Node is tried again that waits for another to get its pod range.
const rangePoll = 200 * time.Millisecond

func (r *Reconciler) writeNode(ctx context.Context, v *view, step *lifecycle.Step) error {
	writer := node.Writer{Client: v.workload, Host: v.host, Remembered: step.Record.Node, Now: v.now}
	if step.Node.Action == lifecycle.RestoreNode || step.Node.Refill {
		cluster := client.ObjectKeyFromObject(v.cluster)
		live, err := r.Workloads.GetUncachedClient(ctx, cluster)
		if err != nil {
			return err
		}
		writer.Ranges = &node.Ranges{Live: live, Lock: r.rangeLocks.Of(cluster)}
	}
	switch step.Node.Action {
	case lifecycle.MarkNode:
		err := writer.Mark(ctx, v.node, step.Node)
		if err == nil && step.Node.Marks.OutOfService && !v.observed.Node.Marks.OutOfService {
			r.Warn(ctx, v.host, "PodsFreed", fmt.Sprintf("The host is off, so Node %s has the taint %s until it is back, and its pods can start elsewhere.",
				v.host.NodeName(), corev1.TaintNodeOutOfService))
		}
		// The event of its deletion is on its way.
		if !apierrors.IsNotFound(err) {
			return err
		}
		step.Wake, step.Sleep, step.CutPlug, step.Run = 0, nil, false, nil
	case lifecycle.RestoreNode:
		if err := writer.Restore(ctx, step.Node.Marks); err != nil {
			return err
		}
		r.Notice(ctx, v.host, "NodeRestored", fmt.Sprintf("Put Node %s back with its labels, taints and annotations.", v.host.NodeName()))
	case lifecycle.DeleteNode:
		if err := writer.Delete(ctx, v.node); err != nil {
			return err
		}
		r.Notice(ctx, v.host, "NodeDeleted", fmt.Sprintf("Deleted Node %s, whose kubelet has stopped.", v.host.NodeName()))
	case lifecycle.LeaveNode:
	}
	return nil
}

// observeTies finds out what hangs on the Node of a host that is off.
func (r *Reconciler) observeTies(ctx context.Context, v *view) error {
	if err := r.planDrain(ctx, v, v.machine); err != nil {
		return err
	}
	nodes, err := r.cachedNodes(ctx, v)
	if err != nil {
		return err
	}
	ties := node.FindTie(ctx, v.workload, v.node, nodes)
	ties.Stranded = v.drain.Blocking() != ""
	v.observed.Ties = &ties
	return nil
}

// cachedNodes returns the Nodes of the host's cluster, which must not be changed.
func (r *Reconciler) cachedNodes(ctx context.Context, v *view) ([]corev1.Node, error) {
	cached, err := r.Workloads.GetClient(ctx, client.ObjectKeyFromObject(v.cluster))
	if err != nil {
		return nil, err
	}
	nodes := &corev1.NodeList{}
	if err := cached.List(ctx, nodes, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing Nodes: %w", err)
	}
	return nodes.Items, nil
}
