package powerpool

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

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/reconciler"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/policy"
)

const (
	// blindGrace is how long metrics may be missing without an Event. They are after every wake.
	blindGrace = 2 * time.Minute
	// drift is the share of its upper threshold by which a value must move to be written again.
	drift = 0.1
)

// reportPolicy puts the decision into the pool's status, and tells what is news.
func (r *Reconciler) reportPolicy(ctx context.Context, s *scope) {
	if s.policy == nil || s.pool.Spec.Load == nil {
		conditions.Delete(s.pool, infrav1.MetricsAvailableCondition)
		conditions.Delete(s.pool, infrav1.WakesFromZeroCondition)
	}
	if s.policy == nil {
		s.pool.Status.Policy = nil
		return
	}
	decision := s.plan.Policy
	if s.pool.Spec.Load != nil {
		r.reportMetrics(ctx, s)
		r.reportZero(ctx, s)
	}

	status := &infrav1.PolicyStatus{Replicas: decision.Replicas, ScheduledReplicas: decision.Scheduled, Decision: decision.Waits, Readings: decision.Readings}
	if len(status.Readings) > 0 {
		status.ReadTime = metav1.NewTime(s.policy.sample.Time).Rfc3339Copy()
	}
	// An Event is due when its topic changes, and not with every value in its text.
	topic, reason, tell := decision.Waits, decision.Concern, r.Notice
	switch {
	case decision.Because == "":
	case decision.Replicas == s.replicas():
		status.Decision, topic, reason = fmt.Sprintf("Scaled to %d, because %s.", decision.Replicas, decision.Because), "", ""
	default:
		topic, reason = fmt.Sprintf("Would scale from %d to %d", s.replicas(), decision.Replicas), ""
		status.Decision = fmt.Sprintf("%s, because %s.", topic, decision.Because)
		switch {
		case s.pool.Spec.Action == infrav1.PolicyRecommend:
			reason = "Recommended"
		case annotations.HasPaused(s.target):
			status.Decision += fmt.Sprintf(" But %s is paused.", s.target)
		}
	}
	if reason == policy.ScaleUpLimited || reason == policy.StepUndone {
		tell = r.Warn
	}
	if topic != s.policy.told && reason != "" {
		tell(ctx, s.pool, reason, status.Decision+readingsNote(decision))
	}
	if reason != "" || topic == "" {
		s.policy.told = topic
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
func readingsNote(decision policy.Decision) (note string) {
	for _, reading := range decision.Readings {
		note += " " + reading.Message
	}
	if note == "" {
		return ""
	}
	return " Readings:" + note
}

func (r *Reconciler) reportMetrics(ctx context.Context, s *scope) {
	decision, p := s.plan.Policy, s.policy
	valued := slices.ContainsFunc(decision.Readings, func(reading infrav1.Reading) bool { return reading.Value != nil })
	reason := infrav1.MetricsUnavailableReason
	switch {
	case decision.Blind == "":
		reason = infrav1.MetricsAvailableReason
	case p.sample == nil, s.replicas() == 0 && !valued && !decision.ReadsAtZero:
		reason = infrav1.NothingToMeasureReason
	}
	reconciler.SetCondition(s.pool, infrav1.MetricsAvailableCondition, decision.Blind == "", reason, decision.Blind)

	since := conditions.Get(s.pool, infrav1.MetricsAvailableCondition).LastTransitionTime.Time
	lasting := reason == infrav1.MetricsUnavailableReason && r.Clock.Since(since) >= blindGrace && s.plan.Counts.Waking == 0
	if lasting && !p.toldBlind {
		r.Warn(ctx, s.pool, reason, "No host is put to sleep without metrics. "+decision.Blind)
	}
	p.toldBlind = lasting || (p.toldBlind && reason == infrav1.MetricsUnavailableReason)
}

func (r *Reconciler) reportZero(ctx context.Context, s *scope) {
	if s.plan.Policy.WakesFromZero {
		reconciler.SetCondition(s.pool, infrav1.WakesFromZeroCondition, true, infrav1.WakesFromZeroReason, "")
		return
	}
	// A query shows only in its answer whether it needs the pool's Nodes.
	queries := slices.ContainsFunc(s.pool.Spec.Load.Signals, func(signal infrav1.Signal) bool { return signal.Prometheus != nil })
	unanswered := slices.ContainsFunc(s.plan.Policy.Readings, func(reading infrav1.Reading) bool { return reading.Value == nil })
	known := conditions.Get(s.pool, infrav1.WakesFromZeroCondition)
	if queries && (s.policy.sample == nil || (unanswered && known != nil && known.ObservedGeneration == s.pool.Generation)) {
		return
	}
	const message = "A pool at zero has no load to measure, and this one has no minimum, no schedule and no signal that has given one value for the whole pool. " +
		"The policy keeps its last host, and would never wake one from zero. Set minReplicas to 1, or add one of the others."
	if reconciler.SetCondition(s.pool, infrav1.WakesFromZeroCondition, false, infrav1.NoWayBackFromZeroReason, message) {
		r.Warn(ctx, s.pool, infrav1.NoWayBackFromZeroReason, message)
	}
}
