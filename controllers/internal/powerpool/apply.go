package powerpool

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// apply carries out the plan.
func (r *Reconciler) apply(ctx context.Context, s *scope, machines []clusterv1.Machine) error {
	for i := range machines {
		if machine := &machines[i]; slices.Contains(s.plan.Delete, machine.Name) {
			if err := r.Client.Delete(ctx, machine.DeepCopy(), client.Preconditions{UID: &machine.UID}); client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("deleting Machine %s: %w", machine.Name, err)
			}
			r.Notice(ctx, s.pool, "MachineDeleted", fmt.Sprintf("Deleted Machine %s, whose host has left the pool.", machine.Name))
		}
	}
	if err := r.scale(ctx, s); err != nil || !s.plan.Adopted {
		return err
	}
	// An annotation, since clusterctl move does not carry status.
	return r.Change(ctx, s.pool, func() { metav1.SetMetaDataAnnotation(&s.pool.ObjectMeta, infrav1.AdoptedAnnotation, "true") })
}

func (r *Reconciler) scale(ctx context.Context, s *scope) error {
	plan, before := s.plan, s.replicas()
	err := r.Change(ctx, s.target.Object, func() {
		*s.target.replicas = &plan.Replicas
		s.target.setAnnotations(s.pool.Name, plan.Annotations)
		annotations.AddAnnotations(s.target, map[string]string{infrav1.FollowedAnnotation: s.pool.Name})
	})
	if err != nil {
		*s.target.replicas = &before
		return fmt.Errorf("updating %s: %w", s.target, err)
	}
	if before == plan.Replicas {
		return nil
	}
	r.Notice(ctx, s.pool, "Scaled", fmt.Sprintf("Scaled %s from %d to %d, because %s.", s.target, before, plan.Replicas, plan.Why))
	return nil
}
