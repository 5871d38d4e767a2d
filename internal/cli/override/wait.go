package override

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
)

// await waits until each host has reached its goal or failed, and notes that in its result.
// One that fails does not end the wait for the others.
func await(ctx context.Context, c client.WithWatch, namespace string, results []*Result, timeout time.Duration, progress *plugin.Progress) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	waiting := map[*Result]string{}
	for _, result := range results {
		if result.Error == "" {
			waiting[result] = "The host could not be read."
		}
	}
	follower := plugin.Follower{
		Client: c, Namespace: namespace, Kinds: []client.ObjectList{&infrav1.PowerHostList{}, &infrav1.PowerHostRecordList{}},
		Gap: 500 * time.Millisecond, Lost: progress.Lost,
	}
	err := follower.Until(ctx, func(ctx context.Context) (bool, error) {
		hosts, err := plugin.ReadHosts(ctx, c, namespace)
		if err != nil {
			return false, err
		}
		for _, result := range results {
			if _, open := waiting[result]; !open {
				continue
			}
			verdict := Verdict{Outcome: Failed, Message: "The PowerHost has been deleted."}
			if i := slices.IndexFunc(hosts, func(host fleet.Host) bool { return host.Name == result.Name }); i >= 0 {
				verdict, result.State = result.goal.Judge(hosts[i], time.Now()), hosts[i].Status.State
				verdict.Message += Detail(ctx, c, hosts[i])
			}
			verdict.Tell(progress, result.Name)
			waiting[result] = verdict.Message
			if verdict.Outcome == Failed {
				result.Error = verdict.Message
			}
			if verdict.Outcome != Waiting {
				delete(waiting, result)
			}
		}
		return len(waiting) == 0, nil
	})

	why := "The wait was interrupted"
	if errors.Is(err, context.DeadlineExceeded) {
		why = "Timed out after " + plugin.Span(timeout)
	}
	for result, last := range waiting {
		result.Error = fmt.Sprintf("%s, and the mode stays %s. %s", why, result.Mode, last)
	}
}
