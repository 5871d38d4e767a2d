package cycle

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/override"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
)

// errTakenOver is an override that is not the test's own. It wins.
var errTakenOver = errors.New("someone else has changed the host's override")

// test is a plan that is being carried out.
type test struct {
	plan
	client   client.WithWatch
	progress *plugin.Progress
	result   Result

	// host is as it was last read.
	host fleet.Host
	// ours are the overrides that the host may have without anyone else's doing.
	// A write whose answer was lost may have taken effect, so there can be several.
	ours []override.Override
}

func newTest(c client.WithWatch, p plan, progress *plugin.Progress) *test {
	return &test{
		plan: p, client: c, progress: progress, host: p.found, ours: []override.Override{override.Of(p.found.PowerHost)},
		result: Result{Namespace: p.found.Namespace, Host: p.found.Name},
	}
}

func (t *test) run(ctx context.Context) Result {
	first, second := t.sleep, t.wake
	if !t.awake() {
		first, second = t.wake, t.sleep
	}
	t.result.Passed = first(ctx) && second(ctx)
	interrupted := ctx.Err() != nil
	if interrupted {
		t.progress.Say("interrupted", "Putting the host back. Another Ctrl-C leaves it as it is.")
	}
	t.putBack(context.WithoutCancel(ctx), interrupted)
	return t.result
}

// sleep runs until the Machine has gone too, and with it the Node. Its replacement waits for the host, which is reserved.
func (t *test) sleep(ctx context.Context) bool {
	began := time.Now()
	var drained, asleep time.Time
	verdict := t.pursue(ctx, infrav1.ModeAlwaysOff, infrav1.StateAsleep, func() StepName {
		state := t.host.Status.State
		if drained.IsZero() && (state == infrav1.StateStopping || state == infrav1.StateAsleep) {
			drained = time.Now()
		}
		if asleep.IsZero() && state == infrav1.StateAsleep {
			asleep = time.Now()
		}
		if drained.IsZero() {
			return Drain
		}
		return Sleep
	})
	if drained.IsZero() {
		return t.finish(Step{Name: Drain}, time.Since(began), verdict)
	}
	t.finish(Step{Name: Drain}, drained.Sub(began), override.Verdict{Outcome: override.Reached})
	if verdict.Outcome != override.Reached {
		return t.finish(Step{Name: Sleep}, time.Since(drained), verdict)
	}
	switch shutdown := t.host.Status.Shutdown; {
	case shutdown.Outcome == "", shutdown.Outcome == infrav1.ShutdownUnrequested:
		verdict = override.Verdict{Outcome: override.Failed, Message: "The host went off, but no request to sleep had reached it. Look at its Events."}
	case shutdown.Outcome == infrav1.ShutdownForced:
		verdict = override.Verdict{Outcome: override.Failed, Message: "The host did not shut down, so it was forced off. Look at the log of its last boot."}
	case shutdown.Warning != "":
		t.progress.Say("warning", shutdown.Warning)
	}
	return t.finish(Step{Name: Sleep, Method: t.host.Status.Power.SleepMethod}, asleep.Sub(drained), verdict)
}

func (t *test) wake(ctx context.Context) bool {
	began, signalled := time.Now(), false
	verdict := t.pursue(ctx, infrav1.ModeAlwaysOn, infrav1.StateAwake, func() StepName {
		// A back-off after a failure, or the wait for a turn, is not the host's doing.
		if !signalled && t.host.Status.State == infrav1.StateWaking {
			began, signalled = time.Now(), true
		}
		return Wake
	})
	step := Step{Name: Wake}
	if verdict.Outcome == override.Reached {
		step.Method = t.host.Status.Power.WakeMethod
	}
	return t.finish(step, time.Since(began), verdict)
}

// finish adds a step to the result, and reports whether it succeeded.
func (t *test) finish(step Step, took time.Duration, verdict override.Verdict) bool {
	step.Seconds = float64(took.Round(100*time.Millisecond).Milliseconds()) / 1000
	if verdict.Outcome != override.Reached {
		step.Reason, step.Error = verdict.Reason, verdict.Message
	}
	t.result.Steps = append(t.result.Steps, step)
	return step.Error == ""
}

// pursue sets a mode and waits for a state. After each read it calls seen, which names the step under way.
func (t *test) pursue(ctx context.Context, mode infrav1.HostMode, state infrav1.HostState, seen func() StepName) override.Verdict {
	if ctx.Err() != nil {
		return override.Verdict{Message: "The test was interrupted."}
	}
	next := override.New(mode, time.Now(), t.lease())
	if t.machine != nil {
		next.Reserved = "true"
	}
	if err := t.write(ctx, next); err != nil {
		return override.Verdict{Outcome: override.Failed, Message: fmt.Sprintf("The mode could not be set to %s: %v.", mode, err)}
	}
	goal, verdict := override.NewGoal(t.host, mode, state), override.Verdict{Message: "The host could not be read."}
	err := t.follow(ctx, t.limit, func(ctx context.Context) (bool, error) {
		verdict = goal.Judge(t.host, time.Now())
		verdict.Message += override.Detail(ctx, t.client, t.host)
		if verdict.Outcome == override.Reached {
			verdict.Message = fmt.Sprintf("The host is %s.", strings.ToLower(string(state)))
		}
		verdict.Tell(t.progress, string(seen()))
		return verdict.Outcome != override.Waiting, nil
	})
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		verdict.Message = fmt.Sprintf("Timed out after %s. %s", plugin.Span(t.limit), verdict.Message)
	case errors.Is(err, errDeleted):
		verdict = override.Verdict{Outcome: override.Failed, Message: "The PowerHost has been deleted."}
	case err != nil:
		verdict = override.Verdict{Message: "The test was interrupted."}
	}
	return verdict
}
