package powermachine

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/policy"
)

// missedHost names the host without which pods of the Machine's pool found no
// Node, if there is one. Any other might not undo that step.
func (r *Reconciler) missedHost(ctx context.Context, machine *clusterv1.Machine) (string, error) {
	var target client.Object = machine
	for _, next := range []struct {
		kind   string
		object client.Object
	}{{"MachineSet", &clusterv1.MachineSet{}}, {"MachineDeployment", &clusterv1.MachineDeployment{}}} {
		owner := metav1.GetControllerOf(target)
		if owner == nil || owner.Kind != next.kind {
			break
		}
		if err := r.Client.Get(ctx, client.ObjectKey{Namespace: machine.Namespace, Name: owner.Name}, next.object); err != nil {
			return "", client.IgnoreNotFound(err)
		}
		target = next.object
	}
	// The pool reports an annotation that cannot be read.
	if steps, _ := policy.ParseSteps(target.GetAnnotations()); steps.Stranded != nil {
		return steps.Stranded.Host, nil
	}
	return "", nil
}
