package host

import (
	"fmt"

	"k8s.io/utils/ptr"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/membership"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

func (f *facts) membershipSnapshot() membership.Snapshot {
	return membership.Snapshot{
		Join: f.Join, Record: f.record, Now: f.now, WatchedSince: f.WatchedSince,
		InCharge: f.inCharge, Wanted: f.wanted, RunsManager: f.RunsManager, BackingOff: f.backingOff,
		Answers: f.answer == power.Open, KubeletAlive: f.alive, KubeletDead: f.dead,
	}
}

func (f *facts) membershipNode() membership.Node {
	return membership.Node{
		Exists: f.Node.Exists, Abandoned: f.Node.Abandoned, Awaited: !f.Node.Exists && f.needsNodeBack(),
		Closed: f.closed(), Drained: f.drained(), Blocking: ptr.Deref(f.Pods, Pods{}).Blocking,
	}
}

// followMembership carries out what the package membership decides.
func followMembership(f *facts, _ goal) move {
	if f.in(infrav1.StateAwake) && (f.off || f.dark) {
		// Its state is about to change.
		return move{}
	}
	step := membership.Next(&f.joining)
	if step.Why == "" {
		return order(orders{drain: step.Drain && !f.drained(), inspect: step.InspectNow, run: step.Run, mayStartRun: step.MayStart, retryAt: step.Deadline})
	}
	return change(step.Why, func(r *record) {
		if step.Edit != nil {
			step.Edit(r)
		}
		if step.Failure != nil {
			f.giveUp(step.Failure).edit(r)
		}
		if step.ReleaseClaim {
			f.release(r)
		}
	})
}

func (f *facts) describeVacancy() *Verdict {
	message := "The host is in no cluster. The first Machine that claims it joins it."
	if f.record.Membership != nil {
		message = "The host's membership is of no more use. The first Machine that claims it resets and joins it."
	}
	switch end := f.stayEnd(); {
	case !f.member.Vacant:
		message += " Until then it is not put to sleep, since nothing tells what it runs."
	case !end.IsZero():
		message += fmt.Sprintf(" Unless one does, it is put to sleep at %s.", timestamp(end))
	}
	return yes(infrav1.NotJoinedReason, message)
}
