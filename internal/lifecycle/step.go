package lifecycle

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// Step is what a host needs now. Carry it out in the order of its fields, and
// stop at a failure: nothing may happen that the record does not know of.
type Step struct {
	// LookLive is set when something was held back that must not be done on a
	// cached view. Discard the step, and decide again on a live one.
	LookLive bool
	// FindTies is set with LookLive, when that view must have Ties.
	FindTies bool
	// TakesTurn is set when the step starts the host. If wakesPerMinute does not
	// allow that, discard the step, and decide again with a WakeTurn.
	TakesTurn bool
	// AbortSleep and AbortWake stop a request that is still on its way.
	AbortSleep, AbortWake bool
	// These change nothing that runs, so they are for a paused host too.
	Revoke, Probe, Observe, Meter bool

	Record  infrav1.PowerHostRecordSpec
	Node    NodeStep
	Machine MachineAction
	// Evict asks the remaining pods to leave.
	Evict bool
	// Check tries the methods, and with CheckAgain only those that failed.
	Check, CheckAgain bool
	// Wake is by how many methods to signal.
	Wake  int
	Sleep *power.SleepOrder
	// Preflight only asks the host whether it may sleep.
	Preflight *power.SleepOrder
	CutPlug   bool
	Inspect   bool
	// Run has only its kind, ID and timeout.
	Run *join.Run

	// Woke and Slept are how long it took, in the step that ends a wake or a sleep that was timed.
	Woke, Slept time.Duration

	Ready, Claimable Verdict
	// KubeletValid is empty when there is nothing to judge by.
	KubeletValid Verdict
	// NodeKept is empty unless the host is down and its Node stays.
	NodeKept Verdict
	// Again is when to decide again if nothing happens. Zero means not before it does.
	Again time.Time
	// SteadyUntil is set when no decision waits for the next heartbeat. It is when
	// the lease runs out, which Again then leaves out: each beat puts it off.
	SteadyUntil time.Time
}

// NodeAction is what is done to a Node.
type NodeAction int

const (
	// LeaveNode does nothing.
	LeaveNode NodeAction = iota
	// MarkNode gives the Node exactly the step's marks.
	MarkNode
	// RestoreNode creates the Node from the record, with the step's marks.
	RestoreNode
	// DeleteNode removes the Node of a host that is confirmed off, or reset.
	DeleteNode
)

// NodeStep is what a host's Node needs.
type NodeStep struct {
	Action NodeAction
	Marks  Marks
	// Refill gives a bare Node what is remembered of the one before.
	Refill bool
	// ClearMachine removes what Cluster API and the autoscaler left of the last Machine.
	ClearMachine bool
	// SetProviderID gives a Node without a provider ID ours.
	SetProviderID bool
}

// MachineAction is what is done to the Machine of a claim.
type MachineAction int

const (
	// LeaveMachine does nothing.
	LeaveMachine MachineAction = iota
	// DeleteMachine has Cluster API drain the Node and give the host back.
	DeleteMachine
	// SpareMachine keeps Cluster API from draining a Machine: one that is about to go with
	// its namespace, and may go before its Cluster, or one whose host has outlived an outage.
	SpareMachine
	// DeleteMachineUndrained deletes the Machine and leaves its pods running.
	DeleteMachineUndrained
)

// Verdict is the content of a condition.
type Verdict struct {
	Status          metav1.ConditionStatus
	Reason, Message string
}
