package node

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/host"
)

// Writer changes the Node of one host.
type Writer struct {
	Client     client.Client
	Host       *infrav1.PowerHost
	Remembered *infrav1.RememberedNode
	Now        time.Time
	// Ranges is shared by all Writers of one cluster.
	Ranges *Ranges
}

// Restore creates the Node as it is remembered.
func (w Writer) Restore(ctx context.Context, marks host.Marks) error {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: w.Host.NodeName()}}
	release, err := w.refill(ctx, node)
	if err != nil {
		return err
	}
	defer release()
	w.setMarks(node, marks)
	setSuspended(node, marks, w.Now)
	if err := w.Client.Create(ctx, node); err != nil {
		return fmt.Errorf("putting Node %s back: %w", node.Name, err)
	}
	return nil
}

// Mark brings the Node in line with step, and reports whether that took a write.
// It fails with a conflict if the Node has changed since it was read.
func (w Writer) Mark(ctx context.Context, observed *corev1.Node, step host.NodeStep) (changed bool, err error) {
	// Nearly every call finds nothing to do, so only what marks change is copied and compared at first.
	node := new(*observed)
	node.Labels, node.Annotations, node.Spec = maps.Clone(node.Labels), maps.Clone(node.Annotations), *node.Spec.DeepCopy()
	if step.Refill {
		release, err := w.refill(ctx, node)
		if err != nil {
			return false, err
		}
		defer release()
	}
	if step.ClearMachine {
		clearMachine(node, step.Marks.Asleep)
	}
	w.setMarks(node, step.Marks)
	if step.SetProviderID && node.Spec.ProviderID == "" {
		node.Spec.ProviderID = infrav1.ProviderIDScheme + w.Host.Namespace + "/" + w.Host.Name
	}
	if changed = !sameMarks(node, observed); changed {
		node = node.DeepCopy()
		if err := w.Client.Patch(ctx, node, client.MergeFromWithOptions(observed, client.MergeFromWithOptimisticLock{})); err != nil {
			return false, fmt.Errorf("updating Node %s: %w", node.Name, err)
		}
	}

	// The condition goes last, since it may be all that shows the other marks of sleep to be ours.
	before := new(*node)
	node.Status.Conditions = slices.Clone(node.Status.Conditions)
	if setSuspended(node, step.Marks, w.Now); slices.Equal(node.Status.Conditions, before.Status.Conditions) {
		return changed, nil
	}
	node = node.DeepCopy()
	if err := w.Client.Status().Patch(ctx, node, client.StrategicMergeFrom(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return changed, fmt.Errorf("updating the status of Node %s: %w", node.Name, err)
	}
	return true, nil
}

func sameMarks(a, b *corev1.Node) bool {
	return maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Annotations, b.Annotations) &&
		a.Spec.Unschedulable == b.Spec.Unschedulable && a.Spec.ProviderID == b.Spec.ProviderID && slices.Equal(a.Spec.PodCIDRs, b.Spec.PodCIDRs) &&
		slices.EqualFunc(a.Spec.Taints, b.Spec.Taints, func(x, y corev1.Taint) bool { return x.MatchTaint(&y) && x.Value == y.Value })
}

// refill puts on node what is remembered, with its pod ranges if they are still free.
// No other Node of the cluster is given a range until release is called.
func (w Writer) refill(ctx context.Context, node *corev1.Node) (release func(), err error) {
	release = func() {}
	if len(node.Spec.PodCIDRs) == 0 {
		var free []string
		if free, release, err = w.Ranges.reserve(ctx, node.Name, w.Remembered.PodCIDRs, w.Now); err != nil {
			return nil, err
		}
		giveRanges(node, free)
	}
	refill(node, w.Remembered)
	return release, nil
}

func (w Writer) setMarks(node *corev1.Node, marks host.Marks) {
	setMarks(node, marks, w.Now)
	if marks.Labelled {
		setLabels(node, OwnLabels(w.Host, w.Remembered))
	} else {
		removeLabels(node)
	}
}

// Delete removes the Node, unless it has changed since it was remembered.
func (w Writer) Delete(ctx context.Context, node *corev1.Node) error {
	err := w.Client.Delete(ctx, node, client.Preconditions{UID: &node.UID, ResourceVersion: &node.ResourceVersion})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting Node %s: %w", node.Name, err)
	}
	return nil
}
