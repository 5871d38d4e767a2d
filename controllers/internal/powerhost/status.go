package powerhost

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/reconciler"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/host"
)

// What is normal and soon over is not worth a write of the status. It is told once it has lasted this long.
const (
	statusDebounce = time.Second
	// passingDebounce covers what Cluster API takes over a Machine with nothing to drain.
	passingDebounce = 3 * time.Second
)

// report writes the host's status, and an Event for what has changed.
func (r *Reconciler) report(ctx context.Context, v *view, step *host.Step) error {
	t, status := v.tracker, describeStatus(v, step)
	r.announce(ctx, v, step, status)
	if objects.Equal(&v.host.Status, status) {
		t.unreportedSince = time.Time{}
		return nil
	}
	t.unreportedSince = cmp.Or(t.unreportedSince, v.now)
	if due := t.unreportedSince.Add(debounce(&v.host.Status, status, step.Record.Claim)); due.After(v.now) {
		v.reportAt = due
		return nil
	}
	err := r.writeStatus(ctx, t, v.host, status)
	if err == nil {
		t.unreportedSince = time.Time{}
	}
	return err
}

// debounce returns how long a new status may wait. Only one may that is part of a Machine's normal coming and going.
func debounce(before, after *infrav1.PowerHostStatus, claim *infrav1.Claim) time.Duration {
	healthy := meta.IsStatusConditionTrue(before.Conditions, clusterv1.ReadyCondition) && meta.IsStatusConditionTrue(after.Conditions, clusterv1.ReadyCondition)
	switch {
	case !healthy, after.Mode != before.Mode, before.MachineName == "" && claim == nil:
		return 0
	case after.State == infrav1.StateDraining, claim != nil && claim.Stage == infrav1.ClaimReturned:
		return passingDebounce
	}
	return statusDebounce
}

func describeStatus(v *view, step *host.Step) *infrav1.PowerHostStatus {
	status, record := v.host.Status.DeepCopy(), &step.Record
	// The record of a paused host, or of one without a Cluster, is not written.
	if state := cmp.Or(record.State, infrav1.StateUnknown); state != status.State || (v.record != nil && v.record.Spec.StateSince.Equal(&record.StateSince)) {
		since := metav1.NewTime(record.StateSince.Time).Rfc3339Copy()
		if state != status.State || !since.Equal(&status.StateSince) {
			status.State, status.StateSince, status.Power.Watts = state, since, nil
		}
	}
	status.Mode, status.MachineName = v.snapshot.Mode, ptr.Deref(record.Claim, infrav1.Claim{}).MachineName
	status.ClusterName = cmp.Or(v.host.Spec.ClusterName, ptr.Deref(record.Availability, infrav1.Availability{}).ClusterName)
	status.Kubelet = infrav1.KubeletStatus{CertificateExpiry: record.CertificateExpiry}
	if record.Node != nil {
		status.Kubelet.Version = record.Node.KubeletVersion
	}
	if v.record != nil {
		stored := &v.record.Spec
		status.Timings, status.Savings, status.ManagedSince = *stored.Timings.DeepCopy(), *stored.Savings.DeepCopy(), metav1.Time{}
		status.Cycles = *stored.Cycles.DeepCopy()
		if !stored.ManagedSince.IsZero() {
			status.ManagedSince = metav1.NewTime(stored.ManagedSince.Truncate(time.Second))
		}
	}
	reportOutcomes(status, v.host, step)
	reportPower(&status.Power, &v.snapshot, record)
	setConditions(v, step, status)
	return status
}

func setConditions(v *view, step *host.Step, status *infrav1.PowerHostStatus) {
	found, object := &step.Conditions, &infrav1.PowerHost{ObjectMeta: metav1.ObjectMeta{Generation: v.host.Generation}}
	object.Status.Conditions = status.Conditions
	setVerdict(object, clusterv1.ReadyCondition, found.Ready)
	setVerdict(object, infrav1.ClaimableCondition, found.Claimable)
	for conditionType := range host.FaultConditions() {
		if i := slices.IndexFunc(found.Faults, func(fault host.Fault) bool { return fault.Type == conditionType }); i >= 0 {
			reconciler.SetCondition(object, conditionType, true, found.Faults[i].Reason, found.Faults[i].Message)
		} else {
			remove(object, conditionType)
		}
	}
	// Without the cluster, these two stay as they are.
	if found.KubeletValid != nil {
		setVerdict(object, infrav1.KubeletValidCondition, *found.KubeletValid)
	} else if status.Kubelet.Version == "" {
		remove(object, infrav1.KubeletValidCondition)
	}
	if found.NodeKept != nil {
		setVerdict(object, infrav1.NodeKeptCondition, *found.NodeKept)
	} else if v.workload != nil || status.State != infrav1.StateAsleep {
		remove(object, infrav1.NodeKeptCondition)
	}
	paused := host.Verdict{Status: metav1.ConditionFalse, Reason: clusterv1.NotPausedReason}
	if step.Scope.Kind == host.Paused {
		paused = host.Verdict{Status: metav1.ConditionTrue, Reason: clusterv1.PausedReason, Message: step.Scope.Message}
	}
	setVerdict(object, clusterv1.PausedCondition, paused)
	status.Conditions = object.Status.Conditions
}

func remove(object *infrav1.PowerHost, conditionType string) {
	object.Status.Conditions = slices.DeleteFunc(object.Status.Conditions, func(c metav1.Condition) bool { return c.Type == conditionType })
}

// reportPower keeps what it has no news of, since the calls do not outlive the manager.
func reportPower(status *infrav1.PowerStatus, observed *host.Snapshot, record *infrav1.PowerHostRecordSpec) {
	calls := &observed.Calls
	status.WakeMethod = cmp.Or(calls.WakeReport.Method, status.WakeMethod)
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
func (r *Reconciler) reportError(ctx context.Context, t *tracker, object *infrav1.PowerHost, err error) error {
	changed := object.DeepCopy()
	setVerdict(changed, clusterv1.ReadyCondition, failed(clusterv1.InternalErrorReason, err))
	if objects.Equal(object.Status, changed.Status) {
		return nil
	}
	return r.writeStatus(ctx, t, object, &changed.Status)
}

func failed(reason string, err error) host.Verdict {
	return host.Verdict{Status: metav1.ConditionFalse, Reason: reason, Message: reconciler.Retrying(err)}
}

func setVerdict(object *infrav1.PowerHost, conditionType string, verdict host.Verdict) {
	now := meta.FindStatusCondition(object.Status.Conditions, conditionType)
	// Setting one sorts them all.
	if now == nil || now.ObservedGeneration != object.Generation || (host.Verdict{Status: now.Status, Reason: now.Reason, Message: now.Message}) != verdict {
		conditions.Set(object, metav1.Condition{Type: conditionType, Status: verdict.Status, Reason: verdict.Reason, Message: verdict.Message})
	}
}

func (r *Reconciler) writeStatus(ctx context.Context, t *tracker, before *infrav1.PowerHost, status *infrav1.PowerHostStatus) error {
	after := before.DeepCopy()
	after.Status = *status
	err := r.Client.Status().Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	if err == nil && after.ResourceVersion != before.ResourceVersion {
		t.written.noteStatus(before, after)
	}
	return client.IgnoreNotFound(err)
}
