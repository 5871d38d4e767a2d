package powerpool

import (
	"cmp"
	"context"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/cluster-api/util/labels/format"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/reconciler"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/pool"
)

// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machinedeployments;machinesets,verbs=get;list;watch;patch

// target is a MachineDeployment or a MachineSet. Its fields point into the object.
type target struct {
	client.Object
	kind        string
	clusterName string
	replicas    **int32
	machine     *clusterv1.MachineSpec
	// machineLabel is the label by which its Machines name it.
	machineLabel string
}

func (t target) String() string { return t.kind + " " + t.GetName() }

func (t target) is(ref infrav1.TargetReference) bool {
	return t.kind == ref.Kind && t.GetName() == ref.Name
}

func (t target) machineOptions() []client.ListOption {
	return []client.ListOption{client.InNamespace(t.GetNamespace()), client.MatchingLabels{t.machineLabel: format.MustFormatValue(t.GetName())}}
}

func targetOf(object client.Object) target {
	if d, ok := object.(*clusterv1.MachineDeployment); ok {
		return target{d, infrav1.MachineDeploymentKind, d.Spec.ClusterName, &d.Spec.Replicas, &d.Spec.Template.Spec, clusterv1.MachineDeploymentNameLabel}
	}
	s, _ := object.(*clusterv1.MachineSet)
	return target{s, infrav1.MachineSetKind, s.Spec.ClusterName, &s.Spec.Replicas, &s.Spec.Template.Spec, clusterv1.MachineSetNameLabel}
}

func (t target) deepCopy() target {
	object, _ := t.DeepCopyObject().(client.Object)
	return targetOf(object)
}

// targets returns the MachineDeployments and MachineSets of a namespace, which share memory with the cache.
func (r *Reconciler) targets(ctx context.Context, namespace string) ([]target, error) {
	deployments, machineSets := &clusterv1.MachineDeploymentList{}, &clusterv1.MachineSetList{}
	for _, list := range []client.ObjectList{deployments, machineSets} {
		if err := r.Client.List(ctx, list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
			return nil, err
		}
	}
	var all []target
	for i := range deployments.Items {
		all = append(all, targetOf(&deployments.Items[i]))
	}
	for i := range machineSets.Items {
		all = append(all, targetOf(&machineSets.Items[i]))
	}
	slices.SortFunc(all, func(a, b target) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.GetName(), b.GetName()))
	})
	return all, nil
}

// need returns what a new Machine of the target asks of a host, or why it is no pool of ours.
func (r *Reconciler) need(ctx context.Context, t target) (fleet.Need, error) {
	if owner := metav1.GetControllerOf(t); owner != nil && owner.Kind == infrav1.MachineDeploymentKind {
		return fleet.Need{}, reconciler.Because(infrav1.TargetNotSupportedReason, "%s belongs to MachineDeployment %s. Make that the target.", t, owner.Name)
	}
	ref := t.machine.InfrastructureRef
	if ref.Kind != "PowerMachineTemplate" {
		return fleet.Need{}, reconciler.Because(infrav1.TargetNotSupportedReason, "%s runs on a %s, not on a PowerMachineTemplate.", t, ref.Kind)
	}
	template, err := objects.Find[infrav1.PowerMachineTemplate](ctx, r.Client, t.GetNamespace(), ref.Name, client.UnsafeDisableDeepCopy)
	if err != nil {
		return fleet.Need{}, err
	}
	if template == nil {
		return fleet.Need{}, reconciler.Because(infrav1.TargetNotFoundReason, "PowerMachineTemplate %s, which %s names, does not exist. Create it.", ref.Name, t)
	}
	selector, err := fleet.Selector(template.Spec.Template.Spec)
	if err != nil {
		return fleet.Need{}, reconciler.Because(infrav1.InvalidHostSelectorReason, "In PowerMachineTemplate %s, %v.", ref.Name, err)
	}
	return fleet.Need{ClusterName: t.clusterName, Selector: selector, FailureDomain: t.machine.FailureDomain}, nil
}

// machines returns the target's Machines, which share memory with the cache, and the same as the plan sees them.
func (r *Reconciler) machines(ctx context.Context, t target) ([]clusterv1.Machine, []pool.Machine, error) {
	list := &clusterv1.MachineList{}
	if err := r.Client.List(ctx, list, append(t.machineOptions(), client.UnsafeDisableDeepCopy)...); err != nil {
		return nil, nil, err
	}
	planned := make([]pool.Machine, 0, len(list.Items))
	for i := range list.Items {
		machine := &list.Items[i]
		powerMachine, err := objects.Find[infrav1.PowerMachine](ctx, r.Client, machine.Namespace, machine.Spec.InfrastructureRef.Name, client.UnsafeDisableDeepCopy)
		if err != nil {
			return nil, nil, err
		}
		entry := pool.Machine{Name: machine.Name, Deleting: objects.Deleting(machine), Need: fleet.Need{Selector: labels.Everything(), FailureDomain: machine.Spec.FailureDomain}}
		entry.DeletedAt = ptr.Deref(machine.DeletionTimestamp, metav1.Time{}).Time
		if powerMachine != nil {
			entry.Provisioned = powerMachine.Spec.ProviderID != ""
			if selector, err := fleet.Selector(powerMachine.Spec); err == nil {
				entry.Need.Selector = selector
			}
		}
		planned = append(planned, entry)
	}
	return list.Items, planned, nil
}

// setAnnotations gives the target exactly these of the autoscaler's annotations.
// With none, it removes only what this pool had put there.
func (t target) setAnnotations(poolName string, wanted map[string]string) {
	all := maps.Clone(t.GetAnnotations())
	if wanted == nil && all[infrav1.PoolAnnotation] != poolName {
		return
	}
	forDevices := func(key, _ string) bool { return slices.Contains(pool.DeviceKeys, key) }
	if labels.Set(all).Has(infrav1.DevicesAnnotation) {
		maps.DeleteFunc(all, forDevices)
	} else if slices.ContainsFunc(pool.DeviceKeys, labels.Set(all).Has) {
		wanted = maps.Clone(wanted)
		maps.DeleteFunc(wanted, forDevices)
	}
	maps.DeleteFunc(all, func(key, _ string) bool {
		return key == infrav1.PoolAnnotation || slices.Contains(pool.AnnotationKeys, key)
	})
	if wanted != nil {
		all = util.MergeMap(wanted, map[string]string{infrav1.PoolAnnotation: poolName}, all)
	}
	t.SetAnnotations(all)
}

// unfollow removes what a pool has put on the target. The planner takes its own notes off.
func (t target) unfollow(poolName string) {
	t.setAnnotations(poolName, nil)
	maps.DeleteFunc(t.GetAnnotations(), func(key, value string) bool { return key == infrav1.FollowedAnnotation && value == poolName })
}
