package powermachine

import (
	"context"
	"fmt"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/annotate"
)

// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machines,verbs=patch

// addHook must come before the provider ID, by which Cluster API finds the Node to drain. The host's reconciler takes the hook off.
func (r *Reconciler) addHook(ctx context.Context, s *scope) error {
	if s.machine.ResourceVersion == s.old.hooked || objects.Spared(s.machine) || (objects.Deleting(s.machine) && s.powerMachine.Spec.ProviderID != "") {
		return nil
	}
	if err := r.Annotate(ctx, s.machine, annotate.Changes{infrav1.DrainHook: new(infrav1.Ours)}); err != nil {
		return fmt.Errorf("giving Machine %s its hook: %w", s.machine.Name, err)
	}
	s.old.hooked = s.machine.ResourceVersion
	return nil
}

// dropHook is for a deleted Machine that has lost its host, so that no other reconciler will.
func (r *Reconciler) dropHook(ctx context.Context, s *scope) error {
	if s.machine == nil || s.claimed != nil || (s.powerMachine.Spec.ProviderID == "" && s.machine.Spec.ProviderID == "") {
		return nil
	}
	return r.Annotate(ctx, s.machine, annotate.Changes{infrav1.DrainHook: nil})
}
