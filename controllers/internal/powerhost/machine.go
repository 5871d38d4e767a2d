package powerhost

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/annotate"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/host"
)

var undrained = []string{clusterv1.ExcludeNodeDrainingAnnotation, clusterv1.ExcludeWaitForNodeVolumeDetachAnnotation}

func (r *Reconciler) writeMachine(ctx context.Context, v *view, step *host.Step) error {
	switch step.Machine {
	case host.LeaveMachine:
	case host.DeleteMachine:
		if shed := step.Record.Shed; shed != nil {
			return r.deleteMachine(ctx, v, v.machine, "PowerLimit "+shed.Limit+" sheds the host")
		}
		if v.snapshot.Mode == infrav1.ModeAlwaysOff {
			return r.deleteMachine(ctx, v, v.machine, "the host's mode is AlwaysOff")
		}
		return r.deleteMachine(ctx, v, v.machine, "the host must be reset")
	case host.ReleaseMachine:
		return r.unhook(ctx, v)
	case host.ReleaseDrainedMachine:
		return r.unhook(ctx, v, clusterv1.ExcludeNodeDrainingAnnotation)
	case host.MakeRoom:
		return r.makeRoom(ctx, v, step.Record.HandOver)
	case host.SpareMachine:
		// The hook goes last, since it is what has this step taken again.
		if err := r.makeRoom(ctx, v, step.Record.HandOver); err != nil {
			return err
		}
		return r.unhook(ctx, v, undrained...)
	case host.DeleteMachineUndrained:
		if err := r.unhook(ctx, v, undrained...); err != nil {
			return err
		}
		return r.deleteMachine(ctx, v, v.machine, "its host is being deleted; its pods keep running")
	}
	return nil
}

// unhook takes the provider's hook off the Machine, and excludes it from these steps of its deletion.
func (r *Reconciler) unhook(ctx context.Context, v *view, exclusions ...string) error {
	changes := annotate.Changes{infrav1.DrainHook: nil}
	for _, key := range exclusions {
		if !metav1.HasAnnotation(v.machine.ObjectMeta, key) {
			changes[key] = new(infrav1.Ours)
		}
	}
	if err := r.Annotate(ctx, v.machine, changes); err != nil {
		return fmt.Errorf("letting Machine %s go: %w", v.machine.Name, err)
	}
	v.tracker.written.unhooked, v.tracker.written.unhookTime = v.machine.UID, r.Clock.Now()
	return nil
}

// makeRoom deletes the Machine whose host goes in place of this one.
func (r *Reconciler) makeRoom(ctx context.Context, v *view, handOver *infrav1.HandOver) error {
	if handOver == nil || handOver.InsteadOf == "" {
		return nil
	}
	other, err := objects.Find[clusterv1.Machine](ctx, r.Uncached, v.host.Namespace, handOver.InsteadOf)
	if other == nil || annotations.HasPaused(other) {
		return err
	}
	return r.deleteMachine(ctx, v, other, "its host is cheaper to empty than this one")
}

func (r *Reconciler) deleteMachine(ctx context.Context, v *view, machine *clusterv1.Machine, why string) error {
	if objects.Deleting(machine) {
		return nil
	}
	if err := r.Client.Delete(ctx, machine.DeepCopy(), client.Preconditions{UID: &machine.UID}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting Machine %s: %w", machine.Name, err)
	}
	r.Notice(ctx, v.host, "MachineDeleted", fmt.Sprintf("Deleted Machine %s, because %s.", machine.Name, why))
	return nil
}
