package override

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

// Outcome is how far a host is from a goal.
type Outcome int

// The outcomes.
const (
	Waiting Outcome = iota
	Reached
	Failed
)

// Verdict is an outcome and its cause. The reason is that of a condition, if there is one.
type Verdict struct {
	Outcome         Outcome
	Reason, Message string
}

// modeNotSeen is the reason while the provider has yet to act on a new mode.
const modeNotSeen = "ModeNotSeen"

// Tell adds the verdict to a command's progress.
func (v Verdict) Tell(progress *plugin.Progress, subject string) {
	if v.Reason == modeNotSeen {
		progress.SayIfItLasts(subject, v.Message)
	} else {
		progress.Say(subject, v.Message)
	}
}

// The reasons of a host's Ready condition that no waiting ends.
var (
	neverSwitched = []string{
		infrav1.DuplicateHostReason, infrav1.ControlPlaneNodeReason, infrav1.ClusterNotFoundReason, infrav1.ReleasingReason, infrav1.ReleasedReason,
	}
	staysAwake = []string{
		infrav1.ManagerRunsHereReason, infrav1.LastRelayReason, infrav1.ShutdownTimedOutReason, infrav1.InUseReason, infrav1.WakeNotArmedReason, infrav1.FrozenReason,
	}
	// misconfigured counts only once a request has failed: another method may yet deliver it.
	misconfigured = []string{
		infrav1.SecretNotFoundReason, infrav1.SecretInvalidReason, infrav1.AuthenticationFailedReason, infrav1.HostKeyInvalidReason,
		infrav1.HostKeyMismatchReason, infrav1.SudoFailedReason, infrav1.WrongHostReason, infrav1.MethodInvalidReason,
		infrav1.TLSFailedReason, infrav1.NotSupportedReason,
	}
)

// The reasons of a host that has power, and yet could run no pod.
var (
	noKubelet = []string{infrav1.InUseElsewhereReason, infrav1.KubeletDidNotReturnReason, infrav1.WakeTimedOutReason}
	unfit     = append([]string{infrav1.NodeNotReadyReason}, noKubelet...)
)

// fit also asks Claimable, since in Ready the fault of a power method hides that of the kubelet.
func fit(host *infrav1.PowerHost) bool {
	return !slices.Contains(unfit, conditions.GetReason(host, clusterv1.ReadyCondition)) &&
		!slices.Contains(unfit, conditions.GetReason(host, infrav1.ClaimableCondition))
}

// Goal is what a change of mode is meant to bring about.
type Goal struct {
	Mode infrav1.HostMode
	// State is Awake or Asleep, or empty if it is enough that the provider has seen the mode.
	State infrav1.HostState
	// anyway is for a wake that need only bring power, and whose ceilings have just been ended.
	anyway bool
	// oldFailure tells a failure from before the change, without comparing clocks.
	oldFailure metav1.MicroTime
}

// NewGoal returns a goal for a host, given as it was before the change.
func NewGoal(before fleet.Host, mode infrav1.HostMode, state infrav1.HostState) Goal {
	return Goal{Mode: mode, State: state, oldFailure: before.Status.LastFailure.Time}
}

// StatusIsCurrent is false while the status lags behind a claim that has begun or ended, which it may for a few seconds.
func StatusIsCurrent(host fleet.Host) bool {
	return host.Availability() != nil && host.Status.MachineName == host.MachineName()
}

// Obstacle returns why the provider would not switch a host, whatever its mode.
func Obstacle(host *infrav1.PowerHost) (Verdict, bool) {
	switch reason := conditions.GetReason(host, clusterv1.ReadyCondition); {
	case conditions.IsTrue(host, clusterv1.PausedCondition):
		return Verdict{Failed, clusterv1.PausedReason, conditions.GetMessage(host, clusterv1.PausedCondition) + " Nothing is switched until that ends."}, true
	case slices.Contains(neverSwitched, reason):
		return Verdict{Failed, reason, conditions.GetMessage(host, clusterv1.ReadyCondition)}, true
	}
	return Verdict{}, false
}

// Judge says how far a host, read after the change, is from the goal.
func (g Goal) Judge(host fleet.Host, now time.Time) Verdict {
	if mode, _, _ := host.Mode(now); mode != g.Mode {
		return Verdict{Outcome: Failed, Message: fmt.Sprintf("The mode is now %s: the override has run out, or someone has changed it.", mode)}
	}
	// An annotation does not move the generation, so only the mode shows that a status is from after the change.
	if host.Status.Mode != g.Mode {
		return Verdict{Waiting, modeNotSeen, fmt.Sprintf("Waiting for the provider to see the mode %s. If this lasts, run kubectl powerhost doctor.", g.Mode)}
	}

	verdict := Verdict{Waiting, conditions.GetReason(host.PowerHost, clusterv1.ReadyCondition), conditions.GetMessage(host.PowerHost, clusterv1.ReadyCondition)}
	current := StatusIsCurrent(host)
	there := current && host.Status.State == g.State && verdict.Reason != infrav1.ClusterUnreachableReason
	switch obstacle, found := Obstacle(host.PowerHost); {
	case g.State == "",
		there && g.State == infrav1.StateAwake && (g.anyway || fit(host.PowerHost)),
		there && g.State == infrav1.StateAsleep && !host.Claimed():
		verdict.Outcome = Reached
	case found:
		return obstacle
	case !current:
	case g.State == infrav1.StateAwake:
		return g.judgeWake(host, verdict)
	default:
		return judgeSleep(host, verdict)
	}
	return verdict
}

func (g Goal) judgeWake(host fleet.Host, verdict Verdict) Verdict {
	switch failure := host.Status.LastFailure; {
	case failure.Reason != "" && !failure.Time.Equal(&g.oldFailure) && failure.Reason != infrav1.WentDarkReason:
		return Verdict{Failed, failure.Reason, failure.Message}
	case host.Status.State == infrav1.StateWaking && (verdict.Reason == infrav1.WakeTimedOutReason || verdict.Reason == infrav1.KubeletDidNotReturnReason):
		// A Machine that cannot move waits for its host for ever, and no failure is recorded.
		verdict.Outcome = Failed
	case verdict.Reason == infrav1.PowerLimitedReason && !g.anyway:
		verdict.Outcome = Failed
	case conditions.GetReason(host.PowerHost, infrav1.ClaimableCondition) == infrav1.RestingReason:
		return Verdict{Waiting, infrav1.RestingReason, conditions.GetMessage(host.PowerHost, infrav1.ClaimableCondition)}
	}
	return verdict
}

func judgeSleep(host fleet.Host, verdict Verdict) Verdict {
	status := &host.Status
	switch {
	case slices.Contains(staysAwake, verdict.Reason),
		status.Shutdown.Outcome == infrav1.ShutdownUndelivered && slices.Contains(misconfigured, verdict.Reason),
		status.State == infrav1.StateAwake && slices.Contains(noKubelet, verdict.Reason) && !host.Claimed() && !status.Kubelet.Hung,
		verdict.Reason == infrav1.NotJoinedReason && !status.Join.Vacant,
		host.Claimed() && status.Join.ControlPlane && status.State == infrav1.StateAwake:
		verdict.Outcome = Failed
	case host.Claimed() && status.State == infrav1.StateAsleep:
		verdict.Message = fmt.Sprintf("The host is asleep. Waiting for Machine %s to go.", host.MachineName())
	}
	return verdict
}

// Detail returns what Cluster API says of the drain of a host's Machine, after a space, or nothing.
func Detail(ctx context.Context, reader client.Reader, host fleet.Host) string {
	if host.Status.State != infrav1.StateDraining || !host.Provisioned() {
		return ""
	}
	machine := &clusterv1.Machine{}
	// The host's own message says where to look, so a Machine that cannot be read is no loss.
	if reader.Get(ctx, client.ObjectKey{Namespace: host.Namespace, Name: host.MachineName()}, machine) != nil {
		return ""
	}
	return survey.DeletionSays(machine)
}
