package kit

import (
	"context"
	"errors"
	"fmt"
	"strings"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/paused"
)

// Problem is an error that a user can mend, in words for a condition.
type Problem struct{ Reason, Message string }

func (p *Problem) Error() string { return p.Message }

// Because returns a Problem.
func Because(reason, format string, args ...any) error {
	return &Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Conclude sets the condition that says whether an object works from the error
// of its reconcile, with an Event if that is news. A Problem is dealt with by
// that; any other error is returned.
func (b Base) Conclude(ctx context.Context, object paused.ConditionSetter, conditionType string, err error) error {
	problem, explained := errors.AsType[*Problem](err)
	switch {
	case err == nil:
		// The reason of a true condition is its type: Ready, Available.
		if SetCondition(object, conditionType, true, conditionType, "") {
			b.Notice(ctx, object, conditionType, conditionType+" is true.")
		}
	case explained:
		tell := b.Warn
		if strings.HasPrefix(problem.Reason, "WaitingFor") {
			tell = b.Notice
		}
		if SetCondition(object, conditionType, false, problem.Reason, problem.Message) {
			tell(ctx, object, problem.Reason, problem.Message)
		}
		return nil
	case !LostRace(err):
		SetCondition(object, conditionType, false, clusterv1.InternalErrorReason, Retrying(err))
	}
	return err
}
