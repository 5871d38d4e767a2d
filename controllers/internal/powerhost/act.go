package powerhost

import (
	"cmp"
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/kit"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/lifecycle"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/node"
)

// sparedByUs is the value that tells our exclusion of a Machine from draining, which waives nothing, from a person's.
const sparedByUs = "powerhost"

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
		refusal, err := v.drain.Evict(ctx)
		if err != nil {
			return fail(infrav1.NodeUpdateFailedReason, err)
		}
		if refusal != "" && step.Ready.Reason == infrav1.DrainingReason {
			step.Ready.Message += " " + refusal
		}
	}

	if order := cmp.Or(step.Sleep, step.Preflight); order != nil && v.workload != nil {
		nodes, err := r.cachedNodes(ctx, v)
		if err != nil {
			return fail(clusterv1.InternalErrorReason, err)
		}
		order.Address = node.DoubtAddress(v.host, step.Record.Node, nodes)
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

func (r *Reconciler) writeMachine(ctx context.Context, v *view, action lifecycle.MachineAction) error {
	if action == lifecycle.LeaveMachine || (kit.Deleting(v.machine) && action != lifecycle.SpareMachine) {
		return nil
	}
	why := "the host's mode is AlwaysOff"
	if v.observed.Mode != infrav1.ModeAlwaysOff {
		why = "the host must be reset"
	}
	if action != lifecycle.DeleteMachine {
		why = "its host is being deleted; its pods keep running"
		err := r.Change(ctx, v.machine, func() {
			for _, key := range []string{clusterv1.ExcludeNodeDrainingAnnotation, clusterv1.ExcludeWaitForNodeVolumeDetachAnnotation} {
				if !metav1.HasAnnotation(v.machine.ObjectMeta, key) {
					metav1.SetMetaDataAnnotation(&v.machine.ObjectMeta, key, sparedByUs)
				}
			}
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
