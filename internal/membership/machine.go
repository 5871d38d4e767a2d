package membership

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// Step is what a host's membership needs next: a change of its record, or else orders.
type Step struct {
	// Why explains a change, and is empty without one.
	Why string
	// Edit makes the change. It may be nil.
	Edit func(*infrav1.PowerHostRecordSpec)
	// Failure has the host passed over, and ReleaseClaim only lets its Machine take another.
	Failure      *power.Fault
	ReleaseClaim bool

	// Drain asks for the pods to leave the Node, which is closed.
	Drain bool
	// InspectNow asks for an inspection of the last few seconds.
	InspectNow bool
	// Run has only its kind, ID and timeout. MayStart is set unless the host has confirmed that it runs.
	Run      *join.Run
	MayStart bool
	// Deadline is when to decide again if nothing happens, or zero.
	Deadline time.Time
}

// notJoined is the stage of a host without a membership.
const notJoined infrav1.JoinStage = ""

// handlers has the handler of each stage.
//
//	not joined ──▶ Running ──▶ Done ──▶ Resetting ──▶ Reset ──▶ not joined
//	                  └──▶ Spoiled ◀──┴──────▶┘
//
// A join or a reset that fails leaves the host Spoiled, from where it is reset.
// One that the host refuses, for a membership that is not ours, leaves it not joined.
var handlers = map[infrav1.JoinStage]func(*Snapshot) Step{
	notJoined:             beginJoin,
	infrav1.JoinRunning:   followJoin,
	infrav1.JoinDone:      beginReset,
	infrav1.JoinSpoiled:   beginReset,
	infrav1.JoinResetting: followReset,
	infrav1.JoinReset:     endMembership,
}

// Next takes a host one step towards what its claim needs.
func Next(s *Snapshot) Step {
	if s.Join == nil || !s.InCharge {
		return Step{}
	}
	if step := learnFromInspection(s); step.Why != "" {
		return step
	}
	if s.claimAt(infrav1.ClaimPending) && s.Wanted && !s.mayServeClaim() {
		return Step{Why: "its membership is of no use to the Machine that claimed it", ReleaseClaim: true}
	}
	return handlers[ptr.Deref(s.Record.Membership, infrav1.Membership{}).Stage](s)
}

// Spoil has a host reset before it serves again.
func Spoil(record *infrav1.PowerHostRecordSpec, now time.Time) {
	advance(record, infrav1.JoinSpoiled, now)
}

func advance(record *infrav1.PowerHostRecordSpec, stage infrav1.JoinStage, now time.Time) {
	record.Membership.Stage, record.Membership.Since = stage, metav1.NewMicroTime(now.Truncate(time.Microsecond))
}

func (s *Snapshot) goTo(stage infrav1.JoinStage, why string) Step {
	return Step{Why: why, Edit: func(record *infrav1.PowerHostRecordSpec) { advance(record, stage, s.Now) }}
}

func (s *Snapshot) fail(reason, message string) Step {
	step := s.goTo(infrav1.JoinSpoiled, "its join or reset has failed")
	step.Failure = &power.Fault{Reason: reason, Message: message}
	return step
}

// refused forgets a membership, and so its Node, which is not ours to delete either.
func refused(message string) Step {
	return Step{
		Why: "someone else has joined it", Failure: &power.Fault{Reason: infrav1.AlreadyJoinedReason, Message: message},
		Edit: func(record *infrav1.PowerHostRecordSpec) { record.Membership = nil },
	}
}

// mayServeClaim checks, against the membership, the choice that a Machine has made.
func (s *Snapshot) mayServeClaim() bool {
	membership, claim := s.Record.Membership, s.Record.Claim
	switch {
	case s.boundToClaim():
		return true
	case s.resetRequested():
		return false
	case membership == nil, s.Orphaned:
		return claim.Bootstrap != nil
	case membership.ClusterName != claim.ClusterName:
		return false
	case s.etcdMember():
		return claim.ProviderID != ""
	}
	return claim.Bootstrap != nil || (s.member() && !membership.Expired)
}
