package host

import (
	"cmp"
	"fmt"
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// draining handles a host whose pods are leaving. The Node of a deleted Machine is drained first (scaledown.go). Once the host
// has no Machine to wait for, its Node is cordoned (node.go), what is left is evicted, and it is asked to sleep if the gate has no objection.
// A host that has refused comes back here, and is asked until it has nothing against it.
func draining(f *facts, g goal) move {
	switch {
	case f.off:
		return leave(foundOff)
	case f.dark:
		return leave(foundDark)
	case f.usedElsewhere && (!f.hung() || g.aim != beAsleep):
		return leave(usedElsewhere)
	case f.scope.Kind == Paused:
		return move{}
	case g.aim != beAsleep && f.drainsForMachine():
		// Until its Machine gives it back, the goal is awake, so it is signalled if it may be off.
		return f.signalInDoubt(g)
	case g.aim != beAsleep:
		// It is wanted again, it is handed over, or the gate spares it the drain.
		return leave(calledOff)
	case f.record.Veto != nil:
		return f.askAgainAfterVeto()
	case f.runsEssentials(), f.Pods == nil && f.alive && f.Node.Exists && !f.member.Vacant:
		// Whether the Node is to be closed depends on its pods.
		return order(orders{findPods: true, retryAt: f.nextLook()})
	case f.objection(beforeRequest) != nil:
		return order(f.objection(beforeRequest).needs)
	}
	return move{cause: gateIsOpen, edit: f.recordRequest}
}

// drainsForMachine reports whether the host is to go with a Machine that is being deleted, and has not given it back yet.
func (f *facts) drainsForMachine() bool {
	return f.inCharge && f.machineGoing && f.claimAt(infrav1.ClaimProvisioned) && !f.keptOpen()
}

// drainShows reports whether that drain has begun, and is worth a write.
func (f *facts) drainShows() bool {
	if f.drainsItself() {
		return f.closing() && (!f.drained() || !f.drainIsYoung())
	}
	return f.drainsForMachine() && f.alive && !f.drainIsYoung()
}

const (
	// emptyDrain is more than Cluster API takes over the drain of a Node without pods.
	emptyDrain = 5 * time.Second
	// hookedDrain is the same behind the provider's hook, which costs another pass, while many Machines go at once.
	hookedDrain = 30 * time.Second
)

func (f *facts) drainYouth() time.Duration {
	if f.DrainExcluded || (f.Hooked && !f.Remediated) {
		return hookedDrain
	}
	return emptyDrain
}

// drainIsYoung reports whether a Machine's drain may be over before it is worth a write.
func (f *facts) drainIsYoung() bool { return f.now.Sub(f.MachineDeleted).Abs() < f.drainYouth() }

// askAgainAfterVeto keeps what the host has said against its sleep, until it says otherwise.
// That it can no longer be asked lifts nothing.
func (f *facts) askAgainAfterVeto() move {
	veto, last := f.record.Veto, f.Calls.Preflight
	switch {
	case !last.Started.After(veto.Time.Time):
	case last.Fault == nil:
		return change("it no longer objects to its sleep", func(r *record) { r.Veto = nil })
	case last.Fault.Reason == infrav1.WrongHostReason && f.member.Vacant:
		// Whoever restarted it may be using it.
		return move{cause: restarted, edit: func(r *record) { r.Vacancy = nil }}
	case last.Fault.Veto && (last.Fault.Reason != veto.Reason || last.Fault.Message != veto.Message):
		return change("it has another reason to stay awake", func(r *record) { r.Veto.Reason, r.Veto.Message = last.Fault.Reason, last.Fault.Message })
	}
	return order(orders{preflight: true})
}

func (f *facts) describeDraining() *Verdict {
	switch {
	case f.runsEssentials():
		return f.describeEssentials()
	case !f.claimAt(infrav1.ClaimProvisioned):
		return f.objectionOr(beforeRequest, stillDraining)
	case f.Hooked || (f.drainsItself() && !f.drained()):
		return cmp.Or(f.describeDeletion(), nodeDrained(f), stillDraining)
	}
	return yes(infrav1.DrainingReason, fmt.Sprintf("Waiting for Cluster API. The Deleting condition of Machine %s says what it waits for.", f.record.Claim.MachineName))
}
