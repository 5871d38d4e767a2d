package cycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/override"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

const (
	// settleLimit is how long a controller gets for what takes it seconds.
	settleLimit = 2 * time.Minute
	// absenceLimit is how long the provider gets to note that it has deleted a Node.
	absenceLimit = 10 * time.Second

	puttingBack StepName = "put back"
)

var errNoAnswer = errors.New("the provider does not answer")

// putBack returns the host to how it was found, and notes whatever stays different.
func (t *test) putBack(ctx context.Context, interrupted bool) {
	if t.restoreState(ctx, interrupted) && t.machine != nil {
		t.awaitMachine(ctx)
	}
	if t.neverClaimed() {
		t.disown(ctx)
	}
	switch err := t.write(ctx, override.Of(t.found.PowerHost)); {
	case errors.Is(err, errDeleted):
		t.differs("The PowerHost has been deleted.")
	case errors.Is(err, errTakenOver):
		t.differs("Someone else has changed the host's override, and that was left as it is.")
	case err != nil:
		t.result.unrestored = true
		t.differs("The test's override could not be removed, and runs out by itself within %s: %v.", plugin.Span(t.lease()), err)
	default:
		// Whoever goes on to scale or to look should find the host in its own mode, and its Node open.
		if mode, _, _ := t.found.Mode(time.Now()); !t.seen(ctx, mode) {
			t.differs("The provider has not seen the end of the test. Run kubectl powerhost doctor.")
		}
	}
}

func (t *test) differs(format string, args ...any) {
	t.result.Differences = append(t.result.Differences, fmt.Sprintf(format, args...))
}

// restoreState wakes the host or puts it to sleep, unless that is what has just failed. It reports whether the host is in its first state.
func (t *test) restoreState(ctx context.Context, interrupted bool) bool {
	if t.result.Passed {
		return true
	}
	last := t.result.Steps[len(t.result.Steps)-1]
	mode, state, wayBack := infrav1.ModeAlwaysOn, infrav1.StateAwake, last.Name == Wake
	if !t.awake() {
		mode, state, wayBack = infrav1.ModeAlwaysOff, infrav1.StateAsleep, last.Name != Wake
	}
	switch {
	case !slices.Contains(t.ours, override.Of(t.host.PowerHost)):
		return false
	case t.host.Claimed() && !t.awake():
		t.differs("Machine %s has claimed the host meanwhile.", t.host.MachineName())
		return false
	case !wayBack || interrupted:
		verdict := t.pursue(ctx, mode, state, func() StepName { return puttingBack })
		if verdict.Outcome == override.Reached {
			return true
		}
		t.differs("%s was %s, and is %s. %s", t.found.Name, state, t.host.Status.State, verdict.Message)
	case t.awake() && t.host.Status.State != infrav1.StateAwake:
		t.differs("%s was Awake, and is %s. Switch it on by hand.", t.found.Name, t.host.Status.State)
		if t.pool != nil {
			t.differs("Until then pool %s is one Node short, unless it has a spare host.", t.pool.GetName())
		}
	case t.awake():
		t.differs("%s has power, but its Node is not back.", t.found.Name)
	default:
		t.differs("%s was Asleep, and is %s.", t.found.Name, t.host.Status.State)
	}
	return false
}

// awaitMachine keeps the host awake until its pool is whole again.
func (t *test) awaitMachine(ctx context.Context) {
	err := t.follow(ctx, settleLimit, func(ctx context.Context) (bool, error) {
		s, err := survey.Take(ctx, t.client, t.found.Namespace)
		if err != nil {
			return false, err
		}
		back, replaced := t.standing(s)
		if replaced {
			t.differs("Another host has taken its place in pool %s. %s is now a spare, and goes to sleep when it has been idle.", t.pool.GetName(), t.found.Name)
		} else if !back {
			t.progress.Say(string(puttingBack), fmt.Sprintf("Waiting for a new Machine of pool %s to run on the host.", t.pool.GetName()))
		}
		return back || replaced, nil
	})
	if err != nil {
		t.differs("No Machine of pool %s runs on the host after %s. Look at kubectl powerhost status.", t.pool.GetName(), plugin.Span(settleLimit))
	}
}

// standing reports whether a Machine runs on the host again, or the pool has its old size without the host.
func (p plan) standing(s *survey.Survey) (back, replaced bool) {
	i := slices.IndexFunc(s.Pools, func(pool *survey.Pool) bool { return pool.GetUID() == p.pool.GetUID() })
	if i < 0 {
		return false, false
	}
	var others int32
	for _, host := range s.Pools[i].Hosts {
		for _, machine := range s.Pools[i].Machines {
			if host.MachineName() != machine.Name || !machine.DeletionTimestamp.IsZero() {
				continue
			}
			if host.Name == p.found.Name {
				return host.Provisioned() && machine.Status.GetTypedPhase() == clusterv1.MachinePhaseRunning, false
			}
			others++
		}
	}
	return false, others >= p.pool.Replicas
}

// disown has the provider forget that it has ever switched the host. It would
// otherwise keep pods off the Node, and put the host to sleep when it had been idle.
func (t *test) disown(ctx context.Context) {
	// Unmanaged, the provider neither notes that again nor starts counting the idle time.
	err := t.write(ctx, override.New(infrav1.ModeUnmanaged, time.Now(), t.lease()))
	if err == nil && !t.seen(ctx, infrav1.ModeUnmanaged) {
		err = errNoAnswer
	}
	if err == nil {
		// Only the Node of a managed host is noted as gone, and gets its labels back when the host is started by hand.
		_ = t.follow(ctx, absenceLimit, func(context.Context) (bool, error) {
			return t.host.Status.State != infrav1.StateAsleep || t.host.NodeIsGone(), nil
		})
		err = t.askToDisown(ctx)
	}
	switch {
	case errors.Is(err, errDeleted):
	case err != nil:
		t.result.unrestored = true
		t.differs("The host may now count as managed (%v): it takes no new pods, and goes to sleep, unless a Machine claims it.", err)
	case t.host.Claimed():
		t.differs("Machine %s has claimed the host meanwhile.", t.host.MachineName())
	}
}

// askToDisown sets the annotation for as long as the provider takes to act on it.
func (t *test) askToDisown(ctx context.Context) error {
	set := func(disown bool) error {
		return t.change(ctx, func(ctx context.Context) error { return override.SetDisown(ctx, t.client, t.host.DeepCopy(), disown) })
	}
	err := set(true)
	if err == nil {
		err = t.follow(ctx, settleLimit, func(context.Context) (bool, error) {
			if !slices.Contains(t.ours, override.Of(t.host.PowerHost)) {
				return true, nil
			}
			return t.host.Status.ManagedSince.IsZero() || t.host.Claimed(), nil
		})
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		err = errNoAnswer
	case err == nil && !t.host.Status.ManagedSince.IsZero() && !t.host.Claimed():
		err = errTakenOver
	}
	return cmp.Or(err, set(false))
}

// seen waits until the provider has acted on a mode, and reports whether it has.
func (t *test) seen(ctx context.Context, mode infrav1.HostMode) bool {
	goal, verdict := override.NewGoal(t.host, mode, ""), override.Verdict{}
	_ = t.follow(ctx, settleLimit, func(context.Context) (bool, error) {
		if verdict = goal.Judge(t.host, time.Now()); verdict.Outcome == override.Waiting {
			verdict.Tell(t.progress, string(puttingBack))
		}
		return verdict.Outcome != override.Waiting, nil
	})
	return verdict.Outcome == override.Reached
}
