package powermachine

import (
	"fmt"
	"slices"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/event"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// routineFor is how long a step of a host that has no timeout of its own passes for routine.
const routineFor = 30 * time.Second

// routineReasons are those of a host's Ready condition in a plain wake and sleep.
var routineReasons = []string{infrav1.AsleepReason, infrav1.WakingReason, infrav1.AwakeReason, infrav1.DrainingReason, infrav1.StoppingReason, infrav1.HandingOverReason}

// progress says what the claimed host is waiting for. The steps of a plain
// wake or sleep share one message, so that they cost one write.
func (s *scope) progress(now time.Time, doing string) string {
	host := s.claimed
	routine := fmt.Sprintf("Host %s %s. Its Ready condition says more.", host.Name, doing)
	switch state := host.State(); {
	case conditions.IsTrue(host, clusterv1.PausedCondition):
	case !statusKnowsClaim(host):
		return routine
	case !isRoutine(host.PowerHost):
	case state == infrav1.StateWaking, state == infrav1.StateStopping:
		return routine
	default:
		if wait := power.Latest(host.Claim().Since.Time, host.Record.Spec.StateSince.Time).Add(routineFor).Sub(now); wait > 0 {
			s.requeueIn(wait)
			return routine
		}
	}
	return hostSays(host.PowerHost)
}

// statusKnowsClaim is false while the host's status speaks of the time before the claim.
func statusKnowsClaim(host *fleet.Host) bool {
	return host.Status.MachineName == host.MachineName()
}

func isRoutine(host *infrav1.PowerHost) bool {
	return slices.Contains(routineReasons, conditions.GetReason(host, clusterv1.ReadyCondition)) && !conditions.IsTrue(host, clusterv1.PausedCondition)
}

// hostSays returns what a host is waiting for, in its own words.
func hostSays(host *infrav1.PowerHost) string {
	conditionType := clusterv1.ReadyCondition
	if conditions.IsTrue(host, clusterv1.PausedCondition) {
		conditionType = clusterv1.PausedCondition
	}
	return fmt.Sprintf("Host %s: %s", host.Name, conditions.GetMessage(host, conditionType))
}

// hasNews reports whether a host's new status may have words to pass on. The record has told of a routine change of state.
func hasNews(e event.UpdateEvent) bool {
	before, _ := e.ObjectOld.(*infrav1.PowerHost)
	after, _ := e.ObjectNew.(*infrav1.PowerHost)
	return !isRoutine(before) || !isRoutine(after) || (before.Status.State == after.Status.State && hostSays(before) != hostSays(after))
}
