package powerhost

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/handover"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/host"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/node"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

// observePods finds what must still leave a Node. Cluster API's word
// is not taken for it, since there are cases in which it skips its drain.
func (r *Reconciler) observePods(ctx context.Context, v *view) error {
	s := &v.snapshot
	var machine *clusterv1.Machine
	if s.Claim == host.Leaving || s.Claim == host.GivenBack {
		machine = v.machine
	}
	if s.Pods = hookOf(machine, clusterv1.PreDrainDeleteHookAnnotationPrefix); s.Pods != nil {
		s.Pods.Hold = host.ForHook
		return nil
	}
	if s.Pods = (&host.Pods{}); !excludedByPerson(machine) {
		if err := r.observeDrain(ctx, v, machine); err != nil {
			return err
		}
	}
	if hook := hookOf(machine, clusterv1.PreTerminateDeleteHookAnnotationPrefix); hook != nil && s.Claim == host.GivenBack && (s.Pods.Blocking == "" || s.Pods.Evicted) {
		s.Pods = hook
	}
	return nil
}

func (r *Reconciler) observeDrain(ctx context.Context, v *view, machine *clusterv1.Machine) (err error) {
	s := &v.snapshot
	if err := r.planDrain(ctx, v, machine); err != nil {
		return err
	}
	if !s.Stored.HungSince.IsZero() || (s.Join != nil && s.Node.Abandoned) {
		v.drain.SkipEvicted()
	}
	// No timeout waives this.
	switch why, err := r.lastHome(ctx, v); {
	case err != nil:
		return err
	case why != "":
		s.Pods = &host.Pods{Blocking: "an essential pod", Hold: host.ForEssentials, Why: why}
	case !v.drainTimedOut(machine):
		s.Pods, err = v.drain.Describe(ctx, s.DrainStart(), s.DrainOverdue(v.now))
		return err
	}
	return nil
}

// lastHome says why the Node must keep its pods for the sake of an essential one, or nothing.
func (r *Reconciler) lastHome(ctx context.Context, v *view) (why string, err error) {
	s, concerned := &v.snapshot, v.drain.HasEssentials()
	if s.Remediated || s.Node.Abandoned {
		return "", nil
	}
	// A Node that is about to be empty may be the only one for a pod that has none. For a Machine that has been let go, that was seen to.
	if !s.DrainExcluded && s.Stored.HandOver == nil && v.drain.Evicted() {
		concerned, err = node.EssentialsWait(ctx, v.connection.Uncached)
	}
	if !concerned {
		return "", err
	}
	cluster, err := placement.Gather(ctx, v.connection.Uncached)
	if err != nil {
		return "", err
	}
	all, err := survey.Take(ctx, r.Uncached, v.host.Namespace)
	if err != nil {
		return "", err
	}
	return cluster.LastHome(v.node.Name, handover.AlsoLeaving(all, v.fleetHost())), nil
}

func (r *Reconciler) planDrain(ctx context.Context, v *view, machine *clusterv1.Machine) (err error) {
	v.drain, err = node.Drainer{Management: r.Uncached, Workload: v.connection.Uncached, Cluster: v.cluster, Machine: machine}.Plan(ctx, v.node.Name)
	return err
}

// hookOf describes another's deletion hook that is still on a Machine, or is nil. Cluster API
// waits for these before it deletes a PowerMachine, but a person does not.
func hookOf(machine *clusterv1.Machine, prefix string) *host.Pods {
	if machine == nil {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(machine.Annotations)) {
		if strings.HasPrefix(key, prefix) && key != infrav1.DrainHook {
			return &host.Pods{
				Blocking: fmt.Sprintf("the hook %s of Machine %s", key, machine.Name),
				Why:      fmt.Sprintf("Machine %s has the hook %s. Look at the controller that set it, or remove that annotation.", machine.Name, key),
			}
		}
	}
	return nil
}

func excludedByPerson(machine *clusterv1.Machine) bool {
	return machine != nil && metav1.HasAnnotation(machine.ObjectMeta, clusterv1.ExcludeNodeDrainingAnnotation) && !objects.Spared(machine)
}

// drainTimedOut counts the Machine's timeout itself, since Cluster API starts none while a hook is set.
func (v *view) drainTimedOut(machine *clusterv1.Machine) bool {
	if deadline := v.snapshot.ShedDeadline(); !deadline.IsZero() && !v.now.Before(deadline) {
		return true
	}
	start := v.snapshot.DrainStart()
	if machine == nil || !objects.Deleting(machine) || start.IsZero() {
		return false
	}
	timeout := time.Duration(ptr.Deref(machine.Spec.Deletion.NodeDrainTimeoutSeconds, 0)) * time.Second
	return timeout > 0 && v.now.Sub(start) >= timeout
}
