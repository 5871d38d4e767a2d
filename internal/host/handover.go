package host

import (
	"fmt"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// A host that is handed over keeps its pods, and takes new ones, while its Machine goes undrained and the next one claims it.
// The claim ends as for any host that stays on (claim.go), so the Node is protected first.

// Reservation is how long a host stays handed over without a pool that has room for it.
const Reservation = 2 * time.Minute

func (f *facts) handOver(to *infrav1.HandOver) move {
	return change("it is handed over", func(r *record) {
		r.HandOver = to.DeepCopy()
		r.HandOver.Free, r.HandOver.Since = r.Claim == nil, f.stamp()
	})
}

// followHandOver ends one that has come to nothing. One that succeeds ends with the next Machine's provisioning.
func followHandOver(f *facts, _ goal) move {
	end := change("it cannot be handed over any more", func(r *record) { r.HandOver = nil })
	switch handOver := f.record.HandOver; {
	case handOver == nil, f.scope.Kind == Paused:
	case f.scope.Kind == Ending, f.gone(), f.inCharge && (f.mustLoseItsPods() || f.cordonedByOthers()):
		return end
	case f.record.Claim != nil:
		return order(orders{retryAt: handOver.Since.Add(drainPatience)})
	case f.inCharge && handOver.Pool.Name != "":
		return f.awaitMachine()
	case f.frozen:
		// Its Node goes on taking pods.
	case f.passed(f.watchedFor(handOver.Since.Time, Reservation)):
		return end
	default:
		return order(orders{retryAt: f.watchedFor(handOver.Since.Time, Reservation)})
	}
	return move{}
}

// awaitMachine keeps a host for as long as its pool has room for it, or can make some. The
// next Machine may be long in coming: Cluster API makes none while one is still being deleted.
func (f *facts) awaitMachine() move {
	look := orders{findPods: true, choose: true, retryAt: f.now.Add(slowPoll)}
	switch {
	case !f.alive:
		return order(orders{retryAt: look.retryAt})
	case f.Stored.Claim != nil, f.Stored.HandOver == nil:
		// The choice is made on the record as it is stored.
		return order(orders{retryAt: f.now.Add(drainPoll)})
	case f.Choice == nil:
	case f.Choice.HandOver == nil && f.frozen:
		return f.handOver(&infrav1.HandOver{})
	case f.Choice.HandOver == nil:
		return change("no Machine is coming for it", func(r *record) { r.HandOver, r.Stay = nil, &infrav1.Stay{Reason: infrav1.StayOver} })
	case f.Choice.HandOver.InsteadOf != f.record.HandOver.InsteadOf:
		return f.handOver(f.Choice.HandOver)
	case f.record.HandOver.InsteadOf != "":
		look.machine = MakeRoom
	}
	return order(look)
}

func (f *facts) mustLoseItsPods() bool {
	return f.mustSleep() || f.member.ResetRequested || f.member.Busy
}

// DescribeHandOver says what one is for.
func DescribeHandOver(handOver *infrav1.HandOver) string {
	passes := fmt.Sprintf("The host keeps its pods, and passes to the next Machine of %s.", handOver.Pool.Name)
	switch {
	case handOver.Pool.Name == "":
		return "The host was held, or under a freeze, when its Machine was deleted, so it keeps its pods."
	case handOver.InsteadOf != "":
		return passes + fmt.Sprintf(" Machine %s goes instead, since its host is cheaper to empty.", handOver.InsteadOf)
	}
	return passes
}
