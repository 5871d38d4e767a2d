package powerhost

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/kit"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/lifecycle"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/node"
)

// act takes a step, and adds to its verdict what could not be done.
func (r *Reconciler) act(ctx context.Context, v *view, step *lifecycle.Step) error {
	r.ask(v, step)
	if v.observed.Scope.Kind == lifecycle.Paused {
		return nil
	}

	fail := func(reason string, err error) error {
		step.Ready = failed(reason, err)
		return err
	}
	if err := r.writeRecord(ctx, v, step.Record); err != nil {
		step.Record = v.observed.Record
		return fail(clusterv1.InternalErrorReason, err)
	}
	r.observeTimings(v, step)
	if err := r.writeNode(ctx, v, step); err != nil {
		return fail(infrav1.NodeUpdateFailedReason, err)
	}
	if err := r.writeMachine(ctx, v, step.Machine); err != nil {
		return fail(clusterv1.InternalErrorReason, err)
	}
	if step.Evict && v.drain != nil {
		refusal, err := v.drain.Evict()
		if err != nil {
			return fail(infrav1.NodeUpdateFailedReason, err)
		}
		if refusal != "" && step.Ready.Reason == infrav1.DrainingReason {
			step.Ready.Message += " " + refusal
		}
	}

	r.command(v, step)
	if v.observed.Scope.Kind == lifecycle.Active {
		for _, secret := range v.secrets {
			r.LabelForMove(ctx, secret)
		}
	}
	return nil
}

// observeTimings must follow the write of the record: a step that loses that race is decided again.
func (r *Reconciler) observeTimings(v *view, step *lifecycle.Step) {
	if step.Woke > 0 {
		r.Metrics.Woke(client.ObjectKeyFromObject(v.host), step.Woke)
	}
	if step.Slept > 0 {
		r.Metrics.Slept(client.ObjectKeyFromObject(v.host), step.Slept)
	}
}

func (r *Reconciler) writeNode(ctx context.Context, v *view, step *lifecycle.Step) error {
	writer := node.Writer{Client: v.workload, Host: v.host, Remembered: step.Record.Node, Now: v.now}
	switch step.Node.Action {
	case lifecycle.MarkNode:
		// The event of its deletion is on its way.
		if err := writer.Mark(ctx, v.node, step.Node); !apierrors.IsNotFound(err) {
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

func (r *Reconciler) writeMachine(ctx context.Context, v *view, action lifecycle.MachineAction) error {
	if action == lifecycle.LeaveMachine || kit.Deleting(v.machine) {
		return nil
	}
	why := "the host's mode is AlwaysOff"
	if v.observed.Mode != infrav1.ModeAlwaysOff {
		why = "the host must be reset"
	}
	if action != lifecycle.DeleteMachine {
		why = "its host is being deleted; its pods keep running"
		err := r.Change(ctx, v.machine, func() {
			metav1.SetMetaDataAnnotation(&v.machine.ObjectMeta, clusterv1.ExcludeNodeDrainingAnnotation, "true")
			metav1.SetMetaDataAnnotation(&v.machine.ObjectMeta, clusterv1.ExcludeWaitForNodeVolumeDetachAnnotation, "true")
		})
		if err != nil {
			return fmt.Errorf("excluding Machine %s from draining: %w", v.machine.Name, err)
		}
	}
	if action == lifecycle.SpareMachine {
		return nil
	}
	if err := r.Client.Delete(ctx, v.machine, client.Preconditions{UID: &v.machine.UID}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting Machine %s: %w", v.machine.Name, err)
	}
	r.Notice(ctx, v.host, "MachineDeleted", fmt.Sprintf("Deleted Machine %s, because %s.", v.machine.Name, why))
	return nil
}
