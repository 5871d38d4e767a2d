package powermachine

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/handover"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/planner"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// pool is the MachineDeployment or MachineSet of a Machine. Its object is nil for a Machine without one.
type pool struct {
	client.Object
	kind     string
	replicas int32
}

func (r *Reconciler) poolOf(ctx context.Context, machine *clusterv1.Machine) (found pool, err error) {
	set, deployment := &clusterv1.MachineSet{}, &clusterv1.MachineDeployment{}
	owner := metav1.GetControllerOf(machine)
	if owner == nil || owner.Kind != infrav1.MachineSetKind {
		return found, nil
	}
	if err := r.Client.Get(ctx, client.ObjectKey{Namespace: machine.Namespace, Name: owner.Name}, set, client.UnsafeDisableDeepCopy); err != nil {
		return found, client.IgnoreNotFound(err)
	}
	if owner = metav1.GetControllerOf(set); owner == nil || owner.Kind != infrav1.MachineDeploymentKind {
		return pool{set, infrav1.MachineSetKind, ptr.Deref(set.Spec.Replicas, 1)}, nil
	}
	if err := r.Client.Get(ctx, client.ObjectKey{Namespace: machine.Namespace, Name: owner.Name}, deployment, client.UnsafeDisableDeepCopy); err != nil {
		return found, client.IgnoreNotFound(err)
	}
	return pool{deployment, infrav1.MachineDeploymentKind, ptr.Deref(deployment.Spec.Replicas, 1)}, nil
}

// wantedHosts names those that the planner wants the pool's next Machines to claim.
func (p pool) wantedHosts() sets.Set[string] {
	if p.Object == nil {
		return nil
	}
	// The pool reports an annotation that cannot be read.
	steps, _ := planner.ParseSteps(p.GetAnnotations())
	wanted := sets.New[string]()
	for _, wake := range steps.Wakes {
		wanted.Insert(wake.Host)
	}
	return wanted
}

// unwanted says why a Machine is likely to be deleted any moment, so that no host is to be woken for it.
func (r *Reconciler) unwanted(ctx context.Context, machine *clusterv1.Machine, p pool) (string, error) {
	switch {
	case p.Object == nil, machine.Spec.ProviderID != "":
		return "", nil
	case p.replicas == 0:
		return "Waiting for Cluster API to delete the Machine, since its pool has no replicas.", nil
	case !handover.WasReset(p, p.replicas), r.Clock.Since(power.Latest(machine.CreationTimestamp.Time, r.Began())) >= handover.PoolGrace:
		return "", nil
	}
	pools := &infrav1.PowerPoolList{}
	err := r.Client.List(ctx, pools, client.InNamespace(machine.Namespace), client.UnsafeDisableDeepCopy)
	if !slices.ContainsFunc(pools.Items, func(other infrav1.PowerPool) bool {
		return other.Spec.TargetRef == infrav1.TargetReference{Kind: p.kind, Name: p.GetName()}
	}) {
		return "", err
	}
	return "Waiting for the PowerPool to confirm the replicas of " + p.GetName() + ".", nil
}
