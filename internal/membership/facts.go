// Package membership decides how a host joins a cluster and leaves it. It does no I/O.
// The decision for the host's power knows of that only what Facts says.
package membership

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// Join is what has been read of a host that the provider may join.
type Join struct {
	Timeout time.Duration
	// ResetRequest is the value of the reset annotation.
	ResetRequest string
	Calls        join.Calls
	Whereabouts
	// ClusterUID and Registration are those of the joined cluster and Node, if they have just been read.
	ClusterUID   types.UID
	Registration *infrav1.Registration
}

// Snapshot is all that the decision rests on.
type Snapshot struct {
	// Join is nil for a host with clusterName.
	*Join
	// Record is only read.
	Record *infrav1.PowerHostRecordSpec
	Now    time.Time
	// WatchedSince is zero while the host's cluster cannot be seen. No deadline counts time before it.
	WatchedSince time.Time

	// InCharge is set if the provider may switch the host, and Wanted if a Machine stands behind its claim.
	InCharge, Wanted, RunsManager bool
	// Frozen is set while no reset may begin.
	Frozen bool
	// BackingOff is set while the host is passed over for its last failure.
	BackingOff bool
	// Answers is set if the host's address takes connections. The kubelet may be neither alive nor dead.
	Answers, KubeletAlive, KubeletDead bool
	// ShutdownOverdue is set if the host has had its time to shut down.
	ShutdownOverdue bool
	// WaitingSince is since when its Machine has waited for it.
	WaitingSince time.Time
	Node         Node
}

// Node is what matters here of the Node with the host's name.
type Node struct {
	Exists bool
	// Abandoned is set if no kubelet reports on it, and Awaited if it is about to be put back.
	Abandoned, Awaited bool
	// Closed is set if it takes no pods, and Drained if it is known to have none.
	Closed, Drained bool
	// Blocking names the pods that it is known to have.
	Blocking string
}

// NodeRole is what the Node with a host's name is to that host.
type NodeRole int

const (
	// NodeOwn is the Node of a member.
	NodeOwn NodeRole = iota
	// NodeForeign is not the host's, which is in no cluster that exists.
	NodeForeign
	// NodeJoining is being registered by a worker's join.
	NodeJoining
	// NodeFounding is being registered by a control plane's join, which may install add-ons and wait for them.
	NodeFounding
	// NodeLeaving is drained for a reset.
	NodeLeaving
	// NodeLeft is that of a host that has been reset.
	NodeLeft
)

// Facts is what the decision for a host's power knows of its membership.
type Facts struct {
	// Member is set if a wake is enough to make the host a Node of a cluster that exists.
	Member bool
	// Busy is set while a join or a reset is under way, or waits its turn. Running is set while its script runs.
	Busy, Running bool
	// Settled is set for a Member that is not Busy, as a host without join always is.
	Settled bool
	// JoinedForClaim is set if the membership is the work of the claim's Machine.
	JoinedForClaim bool
	// EtcdMember is set if the host may be one. Only the deletion of its Machine, or a person, says otherwise.
	EtcdMember bool
	// BoundToClaim is set if the claim's Machine may have made it one, and so cannot move to another host.
	BoundToClaim bool
	// Expired is set if its kubelet's certificate has run out.
	Expired        bool
	ResetRequested bool
	// Vacant is set if the host is known to run nothing but its system.
	Vacant bool

	Node NodeRole
	// Registered is set once it is known what the Node has from its join.
	Registered bool
	// Restorable is false if a Node that was put back would keep the kubelet from registering what its bootstrap data says.
	Restorable bool
	// LeftControlPlane is set if the Node would pass for that of an etcd member that is gone.
	LeftControlPlane bool
	// Since is when a join or a reset last got any further.
	Since time.Time
}

// Assess returns the facts. It does not read Node, ShutdownOverdue and WaitingSince, which depend on them.
func Assess(s *Snapshot) Facts {
	if s.Join == nil {
		return Facts{Member: true, Settled: true, Registered: true, Restorable: true}
	}
	facts := Facts{
		Member: s.member(), Busy: s.busy(), Running: s.at(infrav1.JoinRunning) || s.at(infrav1.JoinResetting),
		JoinedForClaim: s.joinedForClaim(), EtcdMember: s.etcdMember(), BoundToClaim: s.boundToClaim(),
		ResetRequested: s.resetRequested(), Vacant: s.vacant(), Node: s.nodeRole(), Since: s.Calls.Run.Succeeded,
	}
	facts.Settled = facts.Member && !facts.Busy
	if membership := s.Record.Membership; membership != nil {
		facts.Expired = s.at(infrav1.JoinDone) && membership.Expired
		facts.Registered = membership.Registration != nil
		facts.LeftControlPlane = s.at(infrav1.JoinSpoiled) && membership.Bootstrap.ControlPlane
		facts.Restorable = (s.at(infrav1.JoinDone) || s.at(infrav1.JoinSpoiled)) && facts.Registered && !s.Orphaned && !facts.LeftControlPlane
		facts.Since = power.Latest(facts.Since, membership.Since.Time)
	}
	return facts
}

func (s *Snapshot) nodeRole() NodeRole {
	switch {
	case s.Record.Membership == nil, s.Orphaned:
		return NodeForeign
	case s.at(infrav1.JoinRunning) && s.Record.Membership.Bootstrap.ControlPlane:
		return NodeFounding
	case s.at(infrav1.JoinRunning):
		return NodeJoining
	case s.at(infrav1.JoinReset):
		return NodeLeft
	case s.needsReset():
		return NodeLeaving
	}
	return NodeOwn
}

func (s *Snapshot) at(stage infrav1.JoinStage) bool {
	return s.Record.Membership != nil && s.Record.Membership.Stage == stage
}

func (s *Snapshot) claimAt(stage infrav1.ClaimStage) bool {
	return s.Record.Claim != nil && s.Record.Claim.Stage == stage
}

func (s *Snapshot) in(state infrav1.HostState) bool { return s.Record.State == state }

func (s *Snapshot) member() bool { return s.at(infrav1.JoinDone) && !s.Orphaned }

func (s *Snapshot) etcdMember() bool { return s.member() && s.Record.Membership.Bootstrap.ControlPlane }

func (s *Snapshot) vacant() bool { return s.Record.Vacancy != nil && s.Record.Vacancy.BootID != "" }

func (s *Snapshot) joinedForClaim() bool {
	membership, claim := s.Record.Membership, s.Record.Claim
	if membership == nil || claim == nil || s.Orphaned {
		return false
	}
	// A Machine may have the name of an earlier one.
	earlier := s.claimAt(infrav1.ClaimPending) && membership.Since.Before(&claim.Since)
	return membership.MachineName == claim.MachineName && membership.ClusterName == claim.ClusterName && !earlier
}

func (s *Snapshot) boundToClaim() bool {
	return s.joinedForClaim() && s.Record.Membership.Bootstrap.ControlPlane && (s.at(infrav1.JoinRunning) || s.at(infrav1.JoinDone))
}

func (s *Snapshot) busy() bool {
	return s.InCharge && (s.needsJoin() || s.needsReset() || s.at(infrav1.JoinRunning) || s.at(infrav1.JoinReset))
}

// reachesHost reports whether a login has a chance.
func (s *Snapshot) reachesHost() bool { return s.Answers || s.KubeletAlive }

// watchedFor returns when the host will have been watched for limit since start, or zero while it cannot be.
func (s *Snapshot) watchedFor(start time.Time, limit time.Duration) time.Time {
	if s.WatchedSince.IsZero() {
		return time.Time{}
	}
	return power.Latest(start, s.WatchedSince).Add(limit)
}

func (s *Snapshot) passed(deadline time.Time) bool {
	return !deadline.IsZero() && !s.Now.Before(deadline)
}
