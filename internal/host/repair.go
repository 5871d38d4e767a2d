package host

import infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"

// followRepair notes a host whose kubelet is gone under a person's cordon. They may have its case open.
func followRepair(f *facts, _ goal) move {
	// Without the cluster, the address is all that there is to go by.
	gone := f.dead || (!f.seesCluster && unanswered(f.answer))
	switch repair, cordoned := f.record.Repair, f.cordonedByOthers() && !f.alive; {
	case f.scope.Kind == Paused:
	case repair != nil && !cordoned:
		return change("its repair is over", func(r *record) { r.Repair = nil })
	case repair != nil && repair.WakeRequest != f.WakeRequest:
		return change("a person has changed its override", func(r *record) {
			r.Repair = &infrav1.Repair{WakeRequest: f.WakeRequest, Ended: repair.Ended || f.WakeRequest != ""}
		})
	case repair != nil, !cordoned, !gone, !f.managed():
	case f.Node.Rebooting:
		// The cordon is a reboot daemon's.
	case !f.member.Settled, f.askedToSleep(), f.in(infrav1.StateStopping):
		// It is our own doing.
	default:
		return change("its kubelet has stopped under a person's cordon", func(r *record) { r.Repair = &infrav1.Repair{WakeRequest: f.WakeRequest} })
	}
	return move{}
}

func (f *facts) underRepair() bool { return f.record.Repair != nil && !f.record.Repair.Ended }
