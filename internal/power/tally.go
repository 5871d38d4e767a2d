package power

import (
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// Operation is what a call asks of a method.
type Operation string

// Each operation is the call of one interface, such as Waker.
const (
	OperationWake    Operation = "Wake"
	OperationSleep   Operation = "Sleep"
	OperationCut     Operation = "Cut"
	OperationRevoke  Operation = "Revoke"
	OperationObserve Operation = "Observe"
	OperationMeter   Operation = "Meter"
	OperationCheck   Operation = "Check"
)

// Operations lists them all.
var Operations = []Operation{OperationWake, OperationSleep, OperationCut, OperationRevoke, OperationObserve, OperationMeter, OperationCheck}

// Tally hears of the calls of every Line, except those that were called off. It must not block.
type Tally interface {
	// Ended is told the outcome of a call, also of one that a Lockout held back.
	Ended(method infrav1.PowerMethod, operation Operation, succeeded bool)
	// Took is told how long a method worked on a call, without the wait for its turn.
	Took(method infrav1.PowerMethod, duration time.Duration)
}
