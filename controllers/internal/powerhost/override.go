package powerhost

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/host"
)

// removeEndedOverride takes an override off a host once its end has passed.
// Left there, that end would silently apply to the next override too.
func (r *Reconciler) removeEndedOverride(ctx context.Context, object *infrav1.PowerHost) error {
	if !object.OverrideEnded(r.Clock.Now()) {
		return r.removeEndedRetirement(ctx, object)
	}
	mode, end := object.Annotations[infrav1.OverrideAnnotation], object.Annotations[infrav1.OverrideUntilAnnotation]
	err := r.Change(ctx, object, func() {
		delete(object.Annotations, infrav1.OverrideAnnotation)
		delete(object.Annotations, infrav1.OverrideUntilAnnotation)
		delete(object.Annotations, infrav1.WakeRequestAnnotation)
		delete(object.Annotations, infrav1.DisownAnnotation)
		delete(object.Annotations, infrav1.ReservedAnnotation)
		delete(object.Annotations, infrav1.RetireAnnotation)
	})
	if err == nil && mode != "" {
		r.Notice(ctx, object, "OverrideEnded", fmt.Sprintf("The override %.64q ended at %.64s, so its annotations were removed.", mode, end))
	}
	return client.IgnoreNotFound(err)
}

// removeEndedRetirement keeps one that was called off from turning a later AlwaysOff into another.
func (r *Reconciler) removeEndedRetirement(ctx context.Context, object *infrav1.PowerHost) error {
	if mode, _, _ := object.Mode(r.Clock.Now()); mode == infrav1.ModeAlwaysOff || retirement(object) == host.InService {
		return nil
	}
	return client.IgnoreNotFound(r.Change(ctx, object, func() { delete(object.Annotations, infrav1.RetireAnnotation) }))
}

// wakeRequest stands for an override AlwaysOn, and is empty without one.
func wakeRequest(object *infrav1.PowerHost) string {
	if !strings.EqualFold(strings.TrimSpace(object.Annotations[infrav1.OverrideAnnotation]), string(infrav1.ModeAlwaysOn)) {
		return ""
	}
	sum := sha256.Sum256([]byte(object.Annotations[infrav1.OverrideUntilAnnotation] + "/" + object.Annotations[infrav1.WakeRequestAnnotation]))
	return fmt.Sprintf("%x", sum[:8])
}

func retirement(object *infrav1.PowerHost) host.Retirement {
	switch object.Annotations[infrav1.RetireAnnotation] {
	case "true":
		return host.Retire
	case infrav1.RetireByForce:
		return host.ForceRetire
	}
	return host.InService
}
