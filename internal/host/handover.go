package host

import (
	"fmt"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// A host that is handed over keeps its pods, and takes new ones, while its Machine goes undrained and the next one claims it.
// The claim ends as for any host that stays on (claim.go), so the Node is protected first.

// reservation is how long a host waits for the next Machine.
const reservation = 2 * time.Minute

func (f *facts) handOver(to *infrav1.HandOver) move {
	return change("it is handed over", func(r *record) { r.HandOver = to.DeepCopy() })
}

// followHandOver ends one that has come to nothing. One that succeeds ends with the next Machine's provisioning.
func followHandOver(f *facts, _ goal) move {
	switch handOver := f.record.HandOver; {
	case handOver == nil, f.scope.Kind == Paused:
	case f.scope.Kind == Ending, f.gone(), f.inCharge && f.mustLoseItsPods():
		return change("it cannot be handed over any more", func(r *record) { r.HandOver = nil })
	case f.passed(f.reservationEnd()):
		return change("no Machine has come for it", func(r *record) {
			if r.HandOver = nil; handOver.Pool.Name != "" {
				r.Stay = &infrav1.Stay{Reason: infrav1.StayOver}
			}
		})
	default:
		return order(orders{retryAt: f.reservationEnd()})
	}
	return move{}
}

func (f *facts) mustLoseItsPods() bool {
	return f.Mode == infrav1.ModeAlwaysOff || f.member.ResetRequested || f.member.Busy
}

// reservationEnd is zero while the host has a Machine.
func (f *facts) reservationEnd() time.Time {
	if f.record.Claim != nil {
		return time.Time{}
	}
	return f.watchedFor(f.record.HandOver.FreeSince.Time, reservation)
}

// DescribeHandOver says what one is for.
func DescribeHandOver(handOver *infrav1.HandOver) string {
	passes := fmt.Sprintf("The host keeps its pods, and passes to the next Machine of %s.", handOver.Pool.Name)
	switch {
	case handOver.Pool.Name == "":
		return "The host was held when its Machine was deleted, so it keeps its pods."
	case handOver.InsteadOf != "":
		return passes + fmt.Sprintf(" Machine %s goes instead, since its host is cheaper to empty.", handOver.InsteadOf)
	}
	return passes
}
