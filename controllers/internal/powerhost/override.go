package powerhost

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// removeEndedOverride takes an override off a host once its end has passed.
// Left there, that end would silently apply to the next override too.
func (r *Reconciler) removeEndedOverride(ctx context.Context, host *infrav1.PowerHost) error {
	if !host.OverrideEnded(r.Clock.Now()) {
		return nil
	}
	mode, end := host.Annotations[infrav1.OverrideAnnotation], host.Annotations[infrav1.OverrideUntilAnnotation]
	err := r.Change(ctx, host, func() {
		delete(host.Annotations, infrav1.OverrideAnnotation)
		delete(host.Annotations, infrav1.OverrideUntilAnnotation)
	})
	if err == nil && mode != "" {
		r.Notice(ctx, host, "OverrideEnded", fmt.Sprintf("The override %.64q ended at %.64s, so both its annotations were removed.", mode, end))
	}
	return client.IgnoreNotFound(err)
}
