package powerhost

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/host"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/node"
)

// observePods finds what must still leave a Node. Cluster API's word
// is not taken for it, since there are cases in which it skips its drain.
func (r *Reconciler) observePods(ctx context.Context, v *view) error {
	o := &v.snapshot
	var machine *clusterv1.Machine
	if o.Claim == host.GivenBack {
		machine = v.machine
		if hook := hookOf(machine, clusterv1.PreDrainDeleteHookAnnotationPrefix); hook != "" {
			o.Pods = &host.Pods{Blocking: hook}
			return nil
		}
	}

	o.Pods = &host.Pods{}
	if o.Claim != host.GivenBack || !drainWaived(machine, o.Record.Claim, v.now) {
		if err := r.planDrain(ctx, v, machine); err != nil {
			return err
		}
		if !o.Record.HungSince.IsZero() || (o.Join != nil && o.Node.Abandoned) {
			v.drain.SkipEvicted()
		}
		o.Pods = &host.Pods{Blocking: v.drain.Blocking(), Evicted: v.drain.Evicted()}
	}
	if o.Claim == host.GivenBack && (o.Pods.Blocking == "" || o.Pods.Evicted) {
		if hook := hookOf(machine, clusterv1.PreTerminateDeleteHookAnnotationPrefix); hook != "" {
			o.Pods = &host.Pods{Blocking: hook}
		}
	}
	return nil
}

func (r *Reconciler) planDrain(ctx context.Context, v *view, machine *clusterv1.Machine) (err error) {
	v.drain, err = node.Drainer{Management: r.Uncached, Workload: v.connection.Uncached, Cluster: v.cluster, Machine: machine}.Plan(ctx, v.node.Name)
	return err
}

// hookOf names a deletion hook that is still on the Machine. Cluster API waits
// for these before it deletes a PowerMachine, but a person does not.
func hookOf(machine *clusterv1.Machine, prefix string) string {
	for _, key := range slices.Sorted(maps.Keys(machine.Annotations)) {
		if strings.HasPrefix(key, prefix) {
			return fmt.Sprintf("the hook %s of Machine %s", key, machine.Name)
		}
	}
	return ""
}

// drainWaived reports whether the user has excluded the Machine from draining,
// or set a timeout for it that has passed.
func drainWaived(machine *clusterv1.Machine, claim *infrav1.Claim, now time.Time) bool {
	if value, excluded := machine.Annotations[clusterv1.ExcludeNodeDrainingAnnotation]; excluded && value != sparedByUs {
		return true
	}
	timeout := time.Duration(ptr.Deref(machine.Spec.Deletion.NodeDrainTimeoutSeconds, 0)) * time.Second
	if timeout <= 0 {
		return false
	}
	if deletion := machine.Status.Deletion; deletion != nil && !deletion.NodeDrainStartTime.IsZero() {
		return now.Sub(deletion.NodeDrainStartTime.Time) >= timeout
	}
	return claim.Stage == infrav1.ClaimReturning && now.Sub(claim.Since.Time) >= timeout
}
