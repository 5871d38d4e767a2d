package powerhost

import (
	"cmp"
	"context"
	"math"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/kit"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/lifecycle"
)

// report writes the host's status, and an Event for what has changed.
func (r *Reconciler) report(ctx context.Context, v *view, step lifecycle.Step) error {
	host := v.host
	before := host.DeepCopy()
	status := &host.Status

	// The record of a paused host, or of one without a Cluster, is not written.
	if state := cmp.Or(step.Record.State, infrav1.StateUnknown); state != status.State {
		status.State, status.StateSince = state, metav1.NewTime(step.Record.StateSince.Time).Rfc3339Copy()
		status.Power.Watts = nil
	}
	status.Mode = v.observed.Mode
	status.ClusterName = host.Spec.ClusterName
	if membership := step.Record.Membership; membership != nil && v.observed.Join != nil && !v.observed.Join.Orphaned {
		status.ClusterName = membership.ClusterName
	}
	status.Kubelet = infrav1.KubeletStatus{CertificateExpiry: step.Record.CertificateExpiry}
	if step.Record.Node != nil {
		status.Kubelet.Version = step.Record.Node.KubeletVersion
	}
	status.MachineName = ""
	if step.Record.Claim != nil {
		status.MachineName = step.Record.Claim.MachineName
	}
	if v.record != nil {
		stored := v.record.Spec.DeepCopy()
		status.Timings, status.Savings = stored.Timings, stored.Savings
	}
	reportPower(&status.Power, v.observed, step.Record)
	setVerdict(host, clusterv1.ReadyCondition, step.Ready)
	setVerdict(host, infrav1.ClaimableCondition, step.Claimable)
	if step.KubeletValid.Reason != "" {
		setVerdict(host, infrav1.KubeletValidCondition, step.KubeletValid)
	} else if status.Kubelet.Version == "" {
		conditions.Delete(host, infrav1.KubeletValidCondition)
	}
	if step.NodeKept.Reason != "" {
		setVerdict(host, infrav1.NodeKeptCondition, step.NodeKept)
	} else if v.workload != nil || status.State != infrav1.StateAsleep {
		conditions.Delete(host, infrav1.NodeKeptCondition)
	}
	if scope := v.observed.Scope; scope.Kind == lifecycle.Paused {
		kit.SetCondition(host, clusterv1.PausedCondition, true, clusterv1.PausedReason, scope.Message)
	} else {
		kit.SetCondition(host, clusterv1.PausedCondition, false, clusterv1.NotPausedReason, "")
	}

	r.announce(ctx, v, step)
	if v.inPassing(before) {
		v.tracker.unreported++
		return nil
	}
	v.tracker.unreported = 0
	return r.writeStatus(ctx, before, host)
}

// mostUnreported is how many reconciles in a row may leave the status to the next.
const mostUnreported = 2

// inPassing reports whether the status is about to be outdated, and not worth
// its write: all is well under one claim, and this reconcile has written
// something whose event brings the next.
func (v *view) inPassing(before *infrav1.PowerHost) bool {
	machine := v.host.Status.MachineName
	return v.wrote && v.tracker.unreported < mostUnreported && machine != "" && machine == before.Status.MachineName &&
		conditions.IsTrue(before, clusterv1.ReadyCondition) && conditions.IsTrue(v.host, clusterv1.ReadyCondition)
}

// reportPower keeps what it has no news of, since the calls do not outlive the manager.
func reportPower(status *infrav1.PowerStatus, observed lifecycle.Observed, record infrav1.PowerHostRecordSpec) {
	calls := observed.Calls
	status.WakeMethod = cmp.Or(calls.Wake.Report.Method, status.WakeMethod)
	if record.Shutdown != nil {
		status.SleepMethod = cmp.Or(record.Shutdown.Method, status.SleepMethod)
	}
	if !calls.Observe.Started.IsZero() || !observed.Methods.Observes {
		status.ObserveMethod = calls.Reading.Method
	}

	switch current := calls.Meter.Started.After(record.StateSince.Time); {
	case !observed.Methods.Meters:
		status.Watts = nil
	case !current:
	// A meter that shows nothing for a running host is not measuring.
	case calls.Watts == nil, *calls.Watts == 0 && record.State != infrav1.StateAsleep:
		status.Watts = nil
	default:
		// A Quantity would write 95.5 as 95500m.
		status.Watts = resource.NewQuantity(int64(math.Round(*calls.Watts)), resource.DecimalSI)
	}
}

// reportError says on the host why it could not even be observed.
func (r *Reconciler) reportError(ctx context.Context, host *infrav1.PowerHost, err error) error {
	before := host.DeepCopy()
	setVerdict(host, clusterv1.ReadyCondition, failed(clusterv1.InternalErrorReason, err))
	return r.writeStatus(ctx, before, host)
}

func failed(reason string, err error) lifecycle.Verdict {
	return lifecycle.Verdict{Status: metav1.ConditionFalse, Reason: reason, Message: kit.Retrying(err)}
}

func setVerdict(host *infrav1.PowerHost, conditionType string, verdict lifecycle.Verdict) {
	conditions.Set(host, metav1.Condition{Type: conditionType, Status: verdict.Status, Reason: verdict.Reason, Message: verdict.Message})
}

func (r *Reconciler) writeStatus(ctx context.Context, before, host *infrav1.PowerHost) error {
	if equality.Semantic.DeepEqual(before.Status, host.Status) {
		return nil
	}
	return client.IgnoreNotFound(r.Client.Status().Patch(ctx, host, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})))
}
