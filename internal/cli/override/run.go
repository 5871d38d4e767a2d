package override

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
)

// Result is what became of one host.
type Result struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Mode is the mode in force, and Until the end of its override.
	Mode  infrav1.HostMode  `json:"mode"`
	Until string            `json:"until,omitempty"`
	State infrav1.HostState `json:"state,omitempty"`
	Error string            `json:"error,omitempty"`

	goal Goal
}

func (v verb) run(ctx context.Context, env *plugin.Env, selection plugin.Selection, o options) error {
	c, err := env.Client()
	if err != nil {
		return err
	}
	namespace, err := env.HostNamespace(ctx, c)
	if err != nil {
		return err
	}
	hosts, err := plugin.ReadHosts(ctx, c, namespace)
	if err != nil {
		return err
	}
	if hosts, err = selection.From(hosts, namespace); err != nil {
		return err
	}
	for _, warning := range slices.Concat(v.warnings(hosts), v.overruled(hosts, selection, time.Now()), v.stillPending(ctx, c, namespace, hosts)) {
		fmt.Fprintln(env.ErrOut, "Warning:", plugin.Line(warning))
	}
	// A script that says --all means it, and has nobody to answer.
	if v.mode == infrav1.ModeAlwaysOff && o.all && !o.yes && printers.IsTerminal(env.In) {
		question := fmt.Sprintf("Drain every host of namespace %s (%d), and put it to sleep?", namespace, len(hosts))
		if err := env.Confirm(ctx, question); err != nil {
			return err
		}
	}

	override := New(v.mode, time.Now(), o.span)
	if v.mode == infrav1.ModeAuto && o.span == 0 {
		override = Override{}
	}
	results := override.give(ctx, c, hosts, v.state)
	if o.wait {
		await(ctx, c, namespace, results, o.timeout, plugin.NewProgress(env.ErrOut))
	}

	if o.output.Format.Structured() {
		return errors.Join(plugin.Encode(env.Out, o.output.Format, results), failures(results))
	}
	for _, result := range results {
		if result.Error == "" {
			fmt.Fprintln(env.Out, result.describe(override, o.wait))
		}
	}
	return failures(results)
}

// give writes the override to each host, with the goal of a state.
func (o Override) give(ctx context.Context, c client.Writer, hosts []fleet.Host, state infrav1.HostState) []*Result {
	results := make([]*Result, len(hosts))
	for i, host := range hosts {
		result := &Result{Namespace: host.Namespace, Name: host.Name, State: host.Status.State}
		if err := o.Write(ctx, c, host.PowerHost, ""); err != nil {
			result.Error = "The override could not be written: " + plugin.Explain(err).Error()
		} else {
			result.Until = o.Until
		}
		result.Mode, _, _ = host.Mode(time.Now())
		result.goal = NewGoal(host, result.Mode, state)
		results[i] = result
	}
	return results
}

// Wake keeps the hosts of one namespace awake from now on, and waits until they are.
func Wake(ctx context.Context, c client.WithWatch, hosts []fleet.Host, timeout time.Duration, progress *plugin.Progress) error {
	results := New(infrav1.ModeAlwaysOn, time.Now(), 0).give(ctx, c, hosts, infrav1.StateAwake)
	for _, result := range results {
		result.goal.anyway = true
	}
	await(ctx, c, hosts[0].Namespace, results, timeout, progress)
	return failures(results)
}

// warnings returns what the command will do, or fail to do, that its name does not say.
func (v verb) warnings(hosts []fleet.Host) []string {
	if v.state == "" {
		return nil
	}
	var warnings, claimed, neverClaimed []string
	for _, host := range hosts {
		switch obstacle, found := Obstacle(host.PowerHost); {
		case found:
			warnings = append(warnings, host.Name+": "+obstacle.Message)
		case v.state == infrav1.StateAsleep && host.Claimed():
			claimed = append(claimed, host.Name)
		case v.state == infrav1.StateAwake && NeverClaimed(host):
			neverClaimed = append(neverClaimed, host.Name)
		}
	}
	if len(claimed) > 0 {
		warnings = append(warnings, fmt.Sprintf("This deletes the Machine of %s. A pool replaces it on another host, and wakes one if need be.",
			strings.Join(claimed, ", ")))
	}
	if len(neverClaimed) > 0 {
		warnings = append(warnings, fmt.Sprintf("No Machine has ever claimed %s. From now on such a host takes no new pods until one does, "+
			"and goes to sleep after the override. Scale its pool up to keep it.", strings.Join(neverClaimed, ", ")))
	}
	return warnings
}

// overruled warns of hosts that were not named, and that someone has held or set the other way.
func (v verb) overruled(hosts []fleet.Host, selection plugin.Selection, now time.Time) []string {
	var names []string
	for _, host := range hosts {
		if mode, _, _ := host.Mode(now); mode != infrav1.ModeAuto && mode != v.mode {
			names = append(names, fmt.Sprintf("%s (%s)", host.Name, mode))
		}
	}
	if v.state == "" || selection.ByName() || len(names) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("This overrides the mode of %s. Someone may be working on such a host, or counting on it.", strings.Join(names, ", "))}
}

// NeverClaimed reports whether a host runs, and the provider has so far left it and its Node alone.
func NeverClaimed(host fleet.Host) bool {
	return host.Status.State == infrav1.StateAwake && host.Availability() != nil && host.Status.ManagedSince.IsZero() && !host.Claimed()
}

func (r *Result) describe(override Override, waited bool) string {
	text := r.Name + ": "
	if waited {
		text += fmt.Sprintf("%s, ", cmp.Or(r.State, infrav1.StateUnknown))
	}
	switch {
	case override == Override{}:
		return text + fmt.Sprintf("mode %s, no override", r.Mode)
	case override.Until == "":
		return text + fmt.Sprintf("mode %s until kubectl powerhost auto", r.Mode)
	}
	return text + fmt.Sprintf("mode %s until %s", r.Mode, override.Until)
}

func failures(results []*Result) error {
	var lines []string
	for _, result := range results {
		if result.Error != "" {
			lines = append(lines, fmt.Sprintf("\n  %s: %s", result.Name, plugin.Line(result.Error)))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return fmt.Errorf("%d of %s failed:%s", len(lines), plugin.Count(len(results), "host"), strings.Join(lines, ""))
}
