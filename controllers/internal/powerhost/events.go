package powerhost

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/host"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/node"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// reported is what Events have already said of a host.
type reported struct {
	state   infrav1.HostState
	machine string
	// fault is the reason of a Ready condition that is false.
	fault string
	// warning is the reason of a KubeletValid condition that is false.
	warning string
}

func reportedIn(status *infrav1.PowerHostStatus) reported {
	falseFor := func(conditionType string) string {
		if condition := meta.FindStatusCondition(status.Conditions, conditionType); condition != nil && condition.Status == metav1.ConditionFalse {
			return condition.Reason
		}
		return ""
	}
	return reported{
		state: cmp.Or(status.State, infrav1.StateUnknown), machine: status.MachineName,
		fault: falseFor(clusterv1.ReadyCondition), warning: falseFor(infrav1.KubeletValidCondition),
	}
}

// transitionEvent returns the one Event that tells of a change of state or Machine, or no reason.
// Each is a write, so what the next Event implies gets none.
func transitionEvent(before, now reported) (reason, note string) {
	forMachine := ""
	if now.machine != "" {
		forMachine = " for Machine " + now.machine
	}
	switch {
	case now.state == before.state && now.machine == before.machine:
	case now.state == before.state && now.machine != "":
		return infrav1.ClaimedReason, fmt.Sprintf("Machine %s has claimed the host.", now.machine)
	case now.state == before.state && now.state != infrav1.StateAsleep:
		return "Unclaimed", fmt.Sprintf("Machine %s no longer has the host.", before.machine)
	case now.state == before.state:
	case now.state == infrav1.StateUnknown:
		return string(now.state), "The host's state is no longer known."
	case now.state == infrav1.StateAsleep:
		return string(now.state), "The host is asleep."
	case now.state == infrav1.StateWaking:
		return string(now.state), "Waking the host" + forMachine + "."
	case now.state == infrav1.StateAwake:
		return string(now.state), "The host is awake" + forMachine + "."
	case now.state == infrav1.StateStopping:
		return string(now.state), "The Node is drained. Putting the host to sleep."
	default:
		return string(now.state), "Draining the Node" + forMachine + "."
	}
	return "", ""
}

// announce records Events for what has changed between the last status and the new one.
func (r *Reconciler) announce(ctx context.Context, v *view, step *host.Step, status *infrav1.PowerHostStatus) {
	before, now := v.tracker.reported, reportedIn(status)
	v.tracker.reported = now

	if reason, note := transitionEvent(before, now); reason != "" {
		r.Notice(ctx, v.host, reason, note)
	}
	if now.fault != before.fault && now.fault != "" {
		tell := r.Warn
		if now.fault == infrav1.ReleasingReason || now.fault == infrav1.ReleasedReason {
			tell = r.Notice
		}
		tell(ctx, v.host, now.fault, step.Conditions.Ready.Message)
	}
	if now.warning != before.warning && now.warning != "" {
		r.Warn(ctx, v.host, now.warning, meta.FindStatusCondition(status.Conditions, infrav1.KubeletValidCondition).Message)
	}
	if step.Scope.Kind == host.Paused {
		return
	}
	if !v.snapshot.Stored.ManagedSince.IsZero() && step.Record.ManagedSince.IsZero() && step.Node.Marks.Asleep {
		r.announceLeftBehind(ctx, v)
	}
	if before, now := ptr.Deref(v.snapshot.Stored.Claim, infrav1.Claim{}), ptr.Deref(step.Record.Claim, infrav1.Claim{}); now.Outage == infrav1.OutageOver && before.Outage != now.Outage {
		r.Notice(ctx, v.host, "Recovered", fmt.Sprintf("The Node is Ready again, so Machine %s, which a health check deleted, goes without a drain. The host stays up for the next.", now.MachineName))
	}
	if v.snapshot.Stored.HandOver == nil && step.Record.HandOver != nil {
		r.Notice(ctx, v.host, infrav1.HandingOverReason, host.DescribeHandOver(step.Record.HandOver))
	}
	login := v.host.Spec.Power.SSH
	if v.snapshot.Stored.SSHHostKey == "" && step.Record.SSHHostKey != "" && login != nil && login.HostKey == "" {
		r.Notice(ctx, v.host, "HostKeyLearned", "The SSH host key is required from now on: "+step.Record.SSHHostKey)
	}
	r.announcePower(ctx, v, &step.Record)
	r.announceMembership(ctx, v, step)
}

func (r *Reconciler) announceLeftBehind(ctx context.Context, v *view) {
	var regarding client.Object = v.host
	// A namespace that is being deleted takes no Events. Those of a Node are in the namespace default.
	if namespace, _ := objects.Find[corev1.Namespace](ctx, r.Client, "", v.host.Namespace); namespace != nil && objects.Deleting(namespace) {
		regarding = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: v.host.NodeName()}}
	}
	r.Warn(ctx, regarding, "NodeLeftBehind", "The host is asleep, and its Node stays in the cluster with its labels and taints. "+node.LeftBehindAdvice(v.host.NodeName()))
}

func (r *Reconciler) announceMembership(ctx context.Context, v *view, step *host.Step) {
	before, now := ptr.Deref(v.snapshot.Stored.Membership, infrav1.Membership{}), ptr.Deref(step.Record.Membership, infrav1.Membership{})
	if now.Stage == before.Stage {
		return
	}
	switch now.Stage {
	case infrav1.JoinRunning:
		r.Notice(ctx, v.host, infrav1.JoiningReason, fmt.Sprintf("Running the bootstrap data of Machine %s.", now.MachineName))
	case infrav1.JoinDone:
		r.Notice(ctx, v.host, "Joined", fmt.Sprintf("The host has joined Cluster %s.", now.ClusterName))
	case infrav1.JoinResetting:
		r.Notice(ctx, v.host, infrav1.ResettingReason, fmt.Sprintf("Taking the host out of Cluster %s.", now.ClusterName))
	case infrav1.JoinReset:
		r.Notice(ctx, v.host, "Reset", "The host is reset.")
	case infrav1.JoinSpoiled:
	}
}

// announcePower tells of what the power methods did beyond the usual.
func (r *Reconciler) announcePower(ctx context.Context, v *view, record *infrav1.PowerHostRecordSpec) {
	before, now := ptr.Deref(v.snapshot.Stored.Shutdown, infrav1.Shutdown{}), ptr.Deref(record.Shutdown, infrav1.Shutdown{})
	if now.Warning != "" && now.Warning != before.Warning {
		r.Warn(ctx, v.host, infrav1.WakeNotArmedReason, now.Warning)
	}
	if veto := record.Veto; veto != nil && veto.Reason == infrav1.InUseReason && v.snapshot.Stored.Veto == nil {
		r.Notice(ctx, v.host, veto.Reason, veto.Message)
	}
	if now.Forced && !before.Forced {
		r.Warn(ctx, v.host, "ForcedOff", fmt.Sprintf("The host did not shut down, so %s cut its power, as forceOff allows.", now.Method))
	}
	if !record.PlugCutTime.IsZero() && v.snapshot.Stored.PlugCutTime.IsZero() {
		r.Notice(ctx, v.host, "PlugCut", "The host is known to be down, so its plug was switched off.")
	}

	// A signal is repeated, so this is said once for each change of state.
	t, calls := v.tracker, &v.snapshot.Calls
	for _, call := range []power.Outcome[power.Report]{{Call: calls.Wake, Result: calls.WakeReport}, {Call: calls.Sleep, Result: calls.SleepReport}} {
		if failed := call.Result.PassedOver; failed != nil && call.Succeeded.After(record.StateSince.Time) && t.fellBack.Before(record.StateSince.Time) {
			t.fellBack = v.now
			r.Warn(ctx, v.host, "MethodFellBack", fmt.Sprintf("Used %s, because %s failed: %s", call.Result.Method, failed.Method, failed.Message))
		}
	}
}
