package reconciler

import (
	"context"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/cluster-api/util/paused"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/controllers/internal/objects"
)

// Problem is an error that a user can mend, in words for a condition.
type Problem struct{ Reason, Message string }

func (p *Problem) Error() string { return p.Message }

// Because returns a Problem.
func Because(reason, format string, args ...any) error {
	return &Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Conclude sets the condition that says whether an object works from the error
// of its reconcile. A Problem is dealt with by that; any other error is returned.
// Call announce once the status is written: it sends an Event if the condition is news.
func (b Base) Conclude(ctx context.Context, object paused.ConditionSetter, conditionType string, err error) (announce func(), _ error) {
	announce = func() {}
	problem, explained := errors.AsType[*Problem](err)
	switch {
	case err == nil:
		LogDecision(ctx, conditionType+" is true", conditionType)
		// The reason of a true condition is its type: Ready, Available.
		if SetCondition(object, conditionType, true, conditionType, "") {
			announce = func() {
				b.Notice(ctx, object, conditionType, fmt.Sprintf("%s is %s.", object.GetName(), strings.ToLower(conditionType)))
			}
		}
	case explained:
		LogDecision(ctx, conditionType+" is false", problem.Reason, "message", problem.Message)
		tell := b.Warn
		if strings.HasPrefix(problem.Reason, "WaitingFor") {
			tell = b.Notice
		}
		if SetCondition(object, conditionType, false, problem.Reason, problem.Message) {
			announce = func() { tell(ctx, object, problem.Reason, problem.Message) }
		}
		return announce, nil
	case !objects.LostRace(err):
		SetCondition(object, conditionType, false, clusterv1.InternalErrorReason, Retrying(err))
	}
	return announce, err
}

// SetCondition sets a condition that is true or false, and reports whether that or its reason is news.
func SetCondition(object conditions.Setter, conditionType string, holds bool, reason, message string) bool {
	condition := metav1.Condition{Type: conditionType, Status: metav1.ConditionFalse, Reason: reason, Message: message}
	if holds {
		condition.Status = metav1.ConditionTrue
	}
	before := conditions.Get(object, conditionType)
	news := before == nil || before.Status != condition.Status || before.Reason != reason
	conditions.Set(object, condition)
	return news
}

// Retrying is the message of a condition whose cause is an unexpected error.
func Retrying(err error) string { return fmt.Sprintf("Trying again after an error in %.2000v", err) }
