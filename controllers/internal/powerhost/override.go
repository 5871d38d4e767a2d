package powerhost

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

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
		delete(host.Annotations, infrav1.WakeRequestAnnotation)
		delete(host.Annotations, infrav1.DisownAnnotation)
		delete(host.Annotations, infrav1.ReservedAnnotation)
	})
	if err == nil && mode != "" {
		r.Notice(ctx, host, "OverrideEnded", fmt.Sprintf("The override %.64q ended at %.64s, so its annotations were removed.", mode, end))
	}
	return client.IgnoreNotFound(err)
}

// wakeRequest stands for an override AlwaysOn, and is empty without one.
func wakeRequest(host *infrav1.PowerHost) string {
	if !strings.EqualFold(strings.TrimSpace(host.Annotations[infrav1.OverrideAnnotation]), string(infrav1.ModeAlwaysOn)) {
		return ""
	}
	sum := sha256.Sum256([]byte(host.Annotations[infrav1.OverrideUntilAnnotation] + "/" + host.Annotations[infrav1.WakeRequestAnnotation]))
	return fmt.Sprintf("%x", sum[:8])
}
