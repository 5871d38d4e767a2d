// Package retire is kubectl powerhost retire.
package retire

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/override"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

type run struct {
	*plugin.Env
	force, yes bool
	timeout    time.Duration

	client   client.WithWatch
	progress *plugin.Progress
}

// NewCommand returns the command.
func NewCommand(env *plugin.Env) *cobra.Command {
	r := &run{Env: env}
	command := &cobra.Command{
		Use: "retire HOST", Short: "Drain a host, switch it off, and remove it and its Node for good",
		Long: `Drain a host, power it off, and delete its Node and its PowerHost. What it has saved stays in
the reports. Its pool wakes another host in its place, or loses a replica if it has none left.

The drain waits for Jobs and disruption budgets like any other. The Node stays, and the command
fails, if a local volume or a storage system hangs on it, or if only silence says that the host
is off. Run it again to carry on, or call it off with kubectl powerhost auto.`,
		Example: `  kubectl powerhost retire worker-1

  # Its mainboard has died
  kubectl powerhost retire worker-2 --force`,
		Args: cobra.ExactArgs(1), ValidArgsFunction: env.CompleteHosts,
		RunE: func(command *cobra.Command, names []string) error { return r.run(command.Context(), names[0]) },
	}
	flags := command.Flags()
	flags.BoolVar(&r.force, "force", false, "Take a silent host to be off, and give up the data on it. A running host is still drained first.")
	flags.BoolVarP(&r.yes, "yes", "y", false, "Do not ask.")
	flags.DurationVar(&r.timeout, "timeout", override.DefaultTimeout, "How long to wait.")
	return command
}

func (r *run) run(ctx context.Context, name string) (err error) {
	if r.timeout <= 0 {
		return errors.New("--timeout must be a time such as 15m")
	}
	if r.client, err = r.Client(); err != nil {
		return err
	}
	namespace, err := r.HostNamespace(ctx, r.client)
	if err != nil {
		return err
	}
	host, err := r.find(ctx, namespace, name)
	if err != nil {
		return err
	}
	if obstacle, found := override.Obstacle(host.PowerHost); found {
		return fmt.Errorf("host %s cannot be switched, so nothing was changed: %s", name, plugin.Line(obstacle.Message))
	}
	if !r.yes {
		if err := r.Confirm(ctx, fmt.Sprintf("Drain host %s, switch it off, and delete its Node and its PowerHost?", name)); err != nil {
			return err
		}
	}

	ctx, cancel := context.WithTimeoutCause(ctx, r.timeout, fmt.Errorf("timed out after %s", plugin.Span(r.timeout)))
	defer cancel()
	r.progress = plugin.NewProgress(r.ErrOut)
	if host.Spec.SleepState == infrav1.SleepSuspend && host.Status.State != infrav1.StateAwake && !r.force &&
		conditions.GetReason(host.PowerHost, infrav1.ClaimableCondition) != infrav1.RetiredReason {
		r.progress.Say(name, "It is only suspended, so it is woken to be powered off.")
		if err := override.Wake(ctx, r.client, []fleet.Host{host.Host}, r.timeout, r.progress); err != nil {
			return fmt.Errorf("%w\nHost %s stays AlwaysOn. If it is broken, pull its plug and pass --force", err, name)
		}
		if host, err = r.find(ctx, namespace, name); err != nil {
			return err
		}
	}
	if err := r.switchOff(ctx, host.Host); err != nil {
		return fmt.Errorf("%w\nHost %s stays AlwaysOff. Run this again to carry on, or put it back with: kubectl powerhost auto %[2]s", err, name)
	}
	if err := r.shrinkPool(ctx, namespace, name); err != nil {
		return err
	}
	if err := plugin.Remove(ctx, r.client, r.progress, host.PowerHost); err != nil {
		return err
	}
	fmt.Fprintf(r.Out, "Host %s is retired. If its PowerHost is in git, remove it there. Wipe the machine before you start it again, or its kubelet registers a new Node.\n", name)
	return nil
}

func (r *run) find(ctx context.Context, namespace, name string) (survey.Host, error) {
	all, err := survey.Take(ctx, r.client, namespace)
	if err != nil {
		return survey.Host{}, plugin.Explain(err)
	}
	i := slices.IndexFunc(all.Hosts, func(host survey.Host) bool { return host.Name == name })
	if i < 0 {
		return survey.Host{}, fmt.Errorf("there is no host %s in %s; kubectl powerhost status -A lists them", name, plugin.Where(namespace))
	}
	return all.Hosts[i], nil
}

// switchOff returns once the provider has deleted the Node.
func (r *run) switchOff(ctx context.Context, before fleet.Host) error {
	goal, order := override.NewGoal(before, infrav1.ModeAlwaysOff, infrav1.StateAsleep), override.Override{Mode: string(infrav1.ModeAlwaysOff), Retire: "true"}
	if r.force {
		order.Retire = infrav1.RetireByForce
	}
	if err := order.Write(ctx, r.client, before.PowerHost, ""); err != nil {
		return plugin.Explain(err)
	}
	var verdict override.Verdict
	follower := plugin.Follower{
		Client: r.client, Namespace: before.Namespace, Kinds: []client.ObjectList{&infrav1.PowerHostList{}}, Gap: 500 * time.Millisecond, Lost: r.progress.Lost,
	}
	err := follower.Until(ctx, func(ctx context.Context) (bool, error) {
		hosts, err := plugin.ReadHosts(ctx, r.client, before.Namespace, client.MatchingFields{"metadata.name": before.Name})
		if err != nil {
			return false, err
		}
		if verdict = (override.Verdict{Outcome: override.Failed, Message: "Someone has deleted the PowerHost."}); len(hosts) > 0 {
			verdict = r.judge(goal, hosts[0])
			verdict.Message += override.Detail(ctx, r.client, hosts[0])
		}
		verdict.Tell(r.progress, before.Name)
		return verdict.Outcome != override.Waiting, nil
	})
	if err == nil && verdict.Outcome == override.Failed {
		err = errors.New(plugin.Line(verdict.Message))
	}
	return err
}

func (r *run) judge(goal override.Goal, host fleet.Host) override.Verdict {
	verdict := goal.Judge(host, time.Now())
	switch reason := conditions.GetReason(host.PowerHost, infrav1.ClaimableCondition); {
	case verdict.Outcome == override.Failed:
	case reason == infrav1.RetiredReason:
		return override.Verdict{Outcome: override.Reached, Message: "The host is off, and its Node is gone."}
	case reason == infrav1.RetirementBlockedReason && !r.force:
		return override.Verdict{Outcome: override.Failed, Message: conditions.GetMessage(host.PowerHost, infrav1.ClaimableCondition)}
	case verdict.Outcome == override.Reached:
		return override.Verdict{Message: "Waiting for the Node to be deleted."}
	}
	return verdict
}

// shrinkPool takes the replica away that would wait for a host for ever.
func (r *run) shrinkPool(ctx context.Context, namespace, name string) error {
	host, err := r.find(ctx, namespace, name)
	if err != nil || host.Pool == nil || int(host.Pool.Replicas) != len(host.Pool.Hosts) {
		return err
	}
	pool, replicas := host.Pool, host.Pool.Replicas-1
	patch := fmt.Appendf(nil, `[{"op":"test","path":"/spec/replicas","value":%d},{"op":"replace","path":"/spec/replicas","value":%d}]`, pool.Replicas, replicas)
	if err := r.client.Patch(ctx, pool.Object, client.RawPatch(types.JSONPatchType, patch), plugin.FieldOwner); apierrors.IsInvalid(err) {
		// The provider has done it meanwhile.
		return nil
	} else if err != nil {
		return plugin.Explain(fmt.Errorf("lowering the replicas of %s: %w", plugin.Name(pool.Object), err))
	}
	r.progress.Say(pool.GetName(), fmt.Sprintf("The pool has no host to take its place, so its replicas are now %d.", replicas))
	return nil
}
