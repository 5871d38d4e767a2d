package powerhost

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/host"
)

// decide decides on what the caches hold, and again on whatever more the step needs. Under the cluster's lock it reads no cache.
func (r *Reconciler) decide(ctx context.Context, object *infrav1.PowerHost, t *tracker, exclusive bool) (*view, host.Step, error) {
	v, err := r.observe(ctx, object, t, exclusive)
	if err == nil && t.written.awaitsEcho(v) {
		return nil, host.Step{}, errAgain
	}
	if err == nil && v.doubtful && !exclusive {
		v, err = r.observe(ctx, object, t, true)
	}
	for err == nil {
		var step host.Step
		switch step, err = r.next(ctx, v); {
		case err != nil:
		case step.Needs.Uncached != "" && !v.snapshot.Uncached:
			ctrl.LoggerFrom(ctx).V(2).Info("Deciding again on uncached reads", "before", step.Needs.Uncached)
			v, err = r.observe(ctx, object, t, true)
		case step.Needs.CRDs:
			err = r.observeCRDs(ctx, v)
		case step.Needs.Pods:
			err = r.observePods(ctx, v)
		case step.Needs.Choice:
			v.exclusive = exclusive
			err = r.observeChoice(ctx, v)
		case step.Needs.Ties:
			err = r.observeTies(ctx, v)
		case step.Needs.Protection:
			err = r.observeProtection(ctx, v)
		default:
			// Only uncached reads see all that can end a host. Once they have, caches are not believed.
			t.ending = step.Scope.Kind == host.Ending && (t.ending || v.snapshot.Uncached)
			logDecision(ctx, &step)
			return v, step, nil
		}
	}
	return nil, host.Step{}, err
}

func logDecision(ctx context.Context, step *host.Step) {
	if log := ctrl.LoggerFrom(ctx).V(2); log.Enabled() {
		log.Info("Decided", "state", step.Record.State, "goal", step.Goal, "changes", step.Why,
			"reason", step.Conditions.Ready.Reason, "message", step.Conditions.Ready.Message, "requeueAt", step.RequeueAt)
	}
}
