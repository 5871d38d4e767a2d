package powerhost

import "github.com/powerhost-dev/cluster-api-provider-powerhost/internal/lifecycle"

// ask starts the calls of a step that change nothing that runs.
func (r *Reconciler) ask(v *view, step *lifecycle.Step) {
	runner, methods, lifetime := v.tracker.runner, v.methods(step.Record), r.trackers.lifetime
	if step.AbortSleep {
		runner.AbortSleep()
	}
	if step.AbortWake {
		runner.AbortWake()
	}
	if step.Revoke {
		runner.Revoke(lifetime, methods)
	}
	if step.Probe {
		runner.Probe(lifetime, methods)
	}
	if step.Observe {
		runner.Observe(lifetime, methods)
	}
	if step.Meter {
		runner.Meter(lifetime, methods)
	}
}

// command starts the calls that must wait until the step is written down.
func (r *Reconciler) command(v *view, step *lifecycle.Step) {
	runner, methods, lifetime := v.tracker.runner, v.methods(step.Record), r.trackers.lifetime
	if step.Check {
		runner.Check(lifetime, methods, step.CheckAgain)
	}
	if step.Wake > 0 {
		runner.Wake(lifetime, methods, step.Wake)
	}
	if step.Sleep != nil {
		runner.Sleep(lifetime, methods, *step.Sleep)
	}
	if step.Preflight != nil {
		runner.Preflight(lifetime, methods, *step.Preflight)
	}
	if step.CutPlug {
		runner.CutPlug(lifetime, methods)
	}
	if step.Inspect {
		v.tracker.joins.Inspect(lifetime, v.tracker.credentials.methods.Shell())
	}
	if step.Run != nil {
		r.advance(v, step)
	}
}
