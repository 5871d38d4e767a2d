package host

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/membership"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// Step is what a host needs now. Carry it out in the order of its fields, and
// stop at a failure: nothing may happen that the record does not know of.
type Step struct {
	// Needs is what must be read first. If there is any, discard the step, and decide again.
	Needs Needs
	// TakesTurn is set when the step starts the host. If wakesPerMinute does not
	// allow that, discard the step, and decide again with a WakeTurn.
	TakesTurn bool

	// AbortSleep and AbortWake stop a request that is still on its way.
	AbortSleep, AbortWake bool
	// Watch changes nothing, so it is for a paused host too. What follows is not.
	Watch power.Watch
	Scope Scope

	// NodeFirst is set when the record need not be written if the Node can be: the next step then takes
	// the same change for granted and goes further, which saves a write.
	NodeFirst bool
	Record    infrav1.PowerHostRecordSpec
	Node      NodeStep
	// InstallPolicy installs the admission policy that protects a Node.
	InstallPolicy bool
	Machine       MachineAction
	// Evict asks the remaining pods to leave.
	Evict       bool
	Orders      power.Orders
	Inspections *join.Inspections
	// Run has only its kind, ID and timeout.
	Run         *join.Run
	mayStartRun bool

	// GuardsNode is set while nothing but the claim keeps Cluster API from deleting the Node.
	GuardsNode bool

	// Why explains each change of the record, and Goal what the host is to be.
	Why  []string
	Goal string
	// Woke and Slept are how long it took, in the step that ends a wake or a sleep that was timed.
	Woke, Slept time.Duration
	Conditions  Conditions

	// RequeueAt is when to decide again if nothing happens.
	RequeueAt time.Time
	// Steady is set when no decision waits for the next heartbeat. RequeueAt then leaves the end of the lease out.
	Steady bool
}

// Needs are the parts of a Snapshot that cost requests.
type Needs struct {
	// Uncached names an action that was decided on a cached snapshot, and must not be. CRDs has those checked as well.
	Uncached                       string
	CRDs                           bool
	Pods, Choice, Ties, Protection bool
}

// complete turns the orders for a settled record into the rest of the step.
func (s *Step) complete(f *facts, g goal, o orders) {
	before := f.Stored.State
	s.Scope, s.Goal = f.scope, g.String()
	s.TakesTurn = o.takesTurn || (f.in(infrav1.StateWaking) && before != infrav1.StateWaking)
	// A request can wait minutes for a device, and one by pod may never hear of its own success.
	s.AbortSleep = (f.Calls.Sleep.Running && (g.aim != beAsleep || !f.seesCluster || f.wentDown())) || (f.Calls.CutPlug.Running && !f.mayCutPlug())
	// A signal that waits behind a slow device would undo a later shutdown.
	s.AbortWake = f.Calls.Wake.Running && (g.aim != beAwake || (f.alive && f.in(infrav1.StateAwake)))
	s.Watch, s.Orders = watch(f, g, o), powerOrders(f, o)
	s.Inspections, s.Run, s.mayStartRun = membership.Inspections(&f.joining, o.inspect), o.run, o.mayStartRun
	s.Node, s.Machine = nodeStep(f, g), o.machine
	s.NodeFirst = before == infrav1.StateWaking && f.provisioning() && s.Node.Marks != f.Node.Marks
	s.GuardsNode = f.guardsNode()
	s.InstallPolicy = o.protect && f.Protection != Unchecked
	s.Evict = o.drain && f.Pods != nil && !f.holdsPods() && !f.frozen
	s.Needs = Needs{
		Pods: (o.findPods || o.drain) && f.Pods == nil, Choice: o.choose && f.Choice == nil,
		Ties: f.Ties == nil && (o.findTies || f.wantsTies()), Protection: o.protect && f.Protection == Unchecked,
	}

	s.Conditions = conditions(f, g, o)
	s.Steady = f.steady(g)
	s.RequeueAt = f.nextDeadline(o, s.Steady)
	s.Record.Availability = f.availability(s.Conditions.Ready, s.Conditions.Claimable)
	s.Record.Savings, s.Record.Ledger = f.savings()
	if f.outlivedCertificate() {
		s.Record.CertificateExpiry = metav1.Time{}
	}
}

func powerOrders(f *facts, o orders) power.Orders {
	all := power.Orders{CutPlug: o.cutPlug, OnItsWord: o.cutPlug && !f.silenceIsOurs()}
	if o.signal {
		all.Wake = &power.WakeOrder{Since: f.since(), WaitingSince: f.waitingSince(), WidenAfter: min(widenAfter, f.wakeLimit()/4)}
	}
	if o.check {
		all.CheckSince = f.since()
	}
	if o.preflight {
		all.Preflight = &power.PreflightOrder{SleepOrder: f.sleepOrder(f.bootID()), VetoedAt: f.record.Veto.Time.Time}
	}
	if o.sleep {
		all.Sleep = new(f.sleepOrder(f.record.Shutdown.BootID))
		all.Sleep.After, all.Sleep.Force = f.record.Shutdown.Method, f.forceDue()
	}
	return all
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
	// DeleteMachine has the Node drained and the host given back.
	DeleteMachine
	// ReleaseMachine takes the hook off, and leaves the drain to Cluster API.
	ReleaseMachine
	// ReleaseDrainedMachine takes it off, and has Cluster API only wait for the volumes to detach.
	ReleaseDrainedMachine
	// SpareMachine lets a Machine go undrained: one whose host is handed over, or has outlived an outage,
	// or one that is about to go with its namespace, and may go before its Cluster.
	SpareMachine
	// MakeRoom deletes the Machine that the hand-over names. SpareMachine does that first.
	MakeRoom
	// DeleteMachineUndrained deletes the Machine and leaves its pods running.
	DeleteMachineUndrained
)
