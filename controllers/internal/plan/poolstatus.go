package plan

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/reconciler"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/planner"
)

const (
	// blindGrace is how long metrics may be missing without an Event. They are after every wake.
	blindGrace = 2 * time.Minute
	// drift is the share of its upper threshold by which a value must move to be written again.
	drift = 0.1
)

// poolReport is what is to be said of one pool.
type poolReport struct {
	*poolTracker
	observed *planner.Pool
	decision *planner.Decision
	// replicas are those that it has now, and pool is a copy of its PowerPool.
	replicas int32
	pool     *infrav1.PowerPool
}

// reportPool puts the decision into the status of a PowerPool, which may be nil.
func (r *Reconciler) reportPool(ctx context.Context, s *poolReport, powerPool *infrav1.PowerPool) error {
	if powerPool == nil || objects.Deleting(powerPool) || annotations.HasPaused(powerPool) {
		return nil
	}
	if s.pool = powerPool.DeepCopy(); s.pool.Spec.Load == nil {
		conditions.Delete(s.pool, infrav1.MetricsAvailableCondition)
		conditions.Delete(s.pool, infrav1.WakesFromZeroCondition)
	} else {
		r.reportMetrics(ctx, s)
		reportZero(s)
	}
	if s.pool.Spec.HasPolicy() {
		r.reportPolicy(ctx, s)
	} else {
		s.pool.Status.Policy = nil
	}
	if objects.Equal(powerPool.Status, s.pool.Status) {
		return nil
	}
	return client.IgnoreNotFound(r.Client.Status().Patch(ctx, s.pool, client.MergeFromWithOptions(powerPool, client.MergeFromWithOptimisticLock{})))
}

// reportPolicy also tells what is news.
func (r *Reconciler) reportPolicy(ctx context.Context, s *poolReport) {
	decision := s.decision
	status := &infrav1.PolicyStatus{Replicas: decision.Replicas, ScheduledReplicas: decision.Scheduled, Decision: decision.Waits, Readings: decision.Readings}
	if len(status.Readings) > 0 {
		status.ReadTime = metav1.NewTime(s.observed.Sample.Time).Rfc3339Copy()
	}
	// An Event is due when its topic changes, and not with every value in its text.
	topic, reason, tell := decision.Waits, decision.Concern, r.Notice
	switch {
	case decision.Because == "":
	case decision.Replicas == s.replicas:
		status.Decision, topic, reason = fmt.Sprintf("Scaled to %d, because %s.", decision.Replicas, decision.Because), "", ""
	default:
		topic, reason = fmt.Sprintf("Would scale from %d to %d", s.replicas, decision.Replicas), ""
		status.Decision = fmt.Sprintf("%s, because %s.", topic, decision.Because)
		switch {
		case s.pool.Spec.Action == infrav1.PolicyRecommend:
			reason = "Recommended"
		case s.observed.Frozen != "":
			status.Decision += " But " + s.observed.Frozen
		}
	}
	if reason == planner.ScaleUpLimited || reason == planner.StepUndone {
		tell = r.Warn
	}
	if topic != s.told && reason != "" {
		tell(ctx, s.pool, reason, status.Decision+readingsNote(decision))
	}
	if reason != "" || topic == "" {
		s.told = topic
	}

	before := s.pool.Status.Policy
	if before == nil || differs(s.pool.Spec, before, status) || !strings.HasPrefix(before.Decision, topic) ||
		(decision.Because == "" && before.Decision != status.Decision) {
		s.pool.Status.Policy = status
	}
}

// differs reports whether the numbers have changed enough for a write.
func differs(spec infrav1.PowerPoolSpec, before, now *infrav1.PolicyStatus) bool {
	if before.Replicas != now.Replicas || before.ScheduledReplicas != now.ScheduledReplicas || len(before.Readings) != len(now.Readings) {
		return true
	}
	for i, is := range now.Readings {
		was := before.Readings[i]
		switch {
		case was.Signal != is.Signal || was.Level != is.Level || (was.Value == nil) != (is.Value == nil):
			return true
		case is.Value == nil || is.Level == infrav1.LevelUnknown:
			if was.Message != is.Message {
				return true
			}
		case math.Abs(is.Value.AsApproximateFloat64()-was.Value.AsApproximateFloat64()) >= drift*upperThreshold(spec.Load.Signals[i]):
			return true
		}
	}
	return false
}

func upperThreshold(signal infrav1.Signal) float64 {
	if signal.Resource != nil {
		return float64(signal.Resource.UpAbovePercent)
	}
	return signal.Prometheus.UpAbove.AsApproximateFloat64()
}

// readingsNote is the readings, to follow a sentence.
func readingsNote(decision *planner.Decision) (note string) {
	for _, reading := range decision.Readings {
		note += " " + reading.Message
	}
	if note == "" {
		return ""
	}
	return " Readings:" + note
}

func (r *Reconciler) reportMetrics(ctx context.Context, s *poolReport) {
	decision := s.decision
	valued := slices.ContainsFunc(decision.Readings, func(reading infrav1.Reading) bool { return reading.Value != nil })
	reason := infrav1.MetricsUnavailableReason
	switch {
	case decision.Blind == "":
		reason = infrav1.MetricsAvailableReason
	case s.observed.Sample == nil, s.replicas == 0 && !valued && !decision.ReadsAtZero:
		reason = infrav1.NothingToMeasureReason
	}
	reconciler.SetCondition(s.pool, infrav1.MetricsAvailableCondition, decision.Blind == "", reason, decision.Blind)

	since := conditions.Get(s.pool, infrav1.MetricsAvailableCondition).LastTransitionTime.Time
	lasting := reason == infrav1.MetricsUnavailableReason && r.Clock.Since(since) >= blindGrace &&
		!slices.ContainsFunc(s.observed.Members, func(member planner.Member) bool { return member.Stage == planner.Waking })
	if lasting && !s.toldBlind {
		r.Warn(ctx, s.pool, reason, "No host is put to sleep without metrics. "+decision.Blind)
	}
	s.toldBlind = lasting || (s.toldBlind && reason == infrav1.MetricsUnavailableReason)
}

func reportZero(s *poolReport) {
	message := "At zero, a pending pod wakes a host."
	if s.decision.ReadsAtZero {
		message = "At zero, a pending pod or the signal for the whole pool wakes a host."
	}
	reconciler.SetCondition(s.pool, infrav1.WakesFromZeroCondition, true, infrav1.WakesFromZeroReason, message)
}
