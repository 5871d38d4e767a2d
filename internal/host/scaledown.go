package host

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/utils/ptr"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// This file is about a Machine that is being deleted, and that the provider's hook holds back. The host is either
// handed over (handover.go), or drained here. Cluster API drains only where no kubelet lives, or a health check has struck.

const (
	// drainPatience is how long a drain may wait before that is a fault.
	drainPatience = 5 * time.Minute
	// workPatience is how long work is waited for behind a silent kubelet, as Kubernetes does.
	workPatience = 5 * time.Minute
)

// followDeletion takes a deleted Machine to where its hook can go.
func followDeletion(f *facts, _ goal) move {
	switch claim := f.record.Claim; {
	case f.scope.Kind == Paused, f.MachineDeleted.IsZero(), !f.machineGoing, f.Claim == Void, claim.ProviderID == "":
		// Cluster API heeds no hook of a Machine that never had a Node.
	case f.drainsItself():
		return f.drainForMachine()
	case !f.Hooked && f.in(infrav1.StateDraining) && f.drainsForMachine() && f.drainOverdue() && f.Node.Exists:
		return order(orders{findPods: true, retryAt: f.nextLook()})
	case !f.Hooked:
	case f.record.HandOver != nil, f.scope.Kind == Ending, f.claimAt(infrav1.ClaimPending):
		return order(orders{machine: SpareMachine})
	case f.Claim == GivenBack, f.Remediated, f.givenUp(), f.gone() && f.Pods != nil && f.Pods.Hold != ForWork:
		if f.frozen {
			return order(orders{machine: SpareMachine})
		}
		return order(orders{machine: ReleaseMachine})
	case f.gone():
		return order(orders{findPods: true, retryAt: f.now.Add(slowPoll)})
	case !f.inCharge && f.alive:
		return f.handOver(&infrav1.HandOver{})
	default:
		return order(orders{retryAt: f.quietFor(f.Kubelet.LeaseDuration)})
	}
	return move{}
}

// givenUp reports whether no work on the Node is worth waiting for. Behind a broken link it may still be running.
func (f *facts) givenUp() bool {
	return f.gone() && (!f.Node.Exists || f.knownOff() || f.saidOff(time.Time{}) || f.passed(f.quietFor(workPatience)))
}

// gone reports whether the kubelet has stopped. That Kubernetes has given a Node up is not enough, right after an outage.
func (f *facts) gone() bool {
	return f.seesCluster && !f.alive && (f.down() || !f.Node.Exists || f.passed(f.quietFor(f.Kubelet.LeaseDuration)))
}

// drainsItself reports whether the provider drains the Node for a Machine that is being deleted. It
// looks again after it has let the Machine go: a pod that came late would keep its volumes attached.
func (f *facts) drainsItself() bool {
	switch {
	case !f.inCharge, !f.alive, f.Claim != Leaving, f.MachineDeleted.IsZero(), !f.claimAt(infrav1.ClaimProvisioned):
		return false
	case f.Remediated, f.record.HandOver != nil:
		return false
	}
	return f.Hooked || (f.DrainExcluded && !f.drainIsYoung())
}

func (f *facts) drainForMachine() move {
	look := orders{findPods: true, choose: f.needsChoice(), retryAt: f.nextLook()}
	choice := ptr.Deref(f.Choice, Choice{Departure: infrav1.DepartureChosen})
	switch {
	case f.Pods == nil, f.Pods.Hold == ForHook, look.choose && f.Choice == nil:
	case look.choose && choice.HandOver != nil:
		return f.handOver(choice.HandOver)
	case f.frozen && look.choose && choice.Wait == "" && choice.Departure != infrav1.DepartureReplaced:
		return f.handOver(&infrav1.HandOver{})
	case f.record.Claim.Departure == "" && choice.Wait == "" && (f.Pods.Blocking != "" || f.postponed()):
		return change("its drain has met pods", func(r *record) { r.Claim.Departure = choice.Departure })
	case !f.closing():
	case !f.drained():
		// An empty Node need not wait to be closed: a step writes the Node before the Machine.
		look.drain = f.closed()
	case f.shedOverdue():
		// The volumes of pods that still run would never detach.
		look.machine = SpareMachine
	case f.Hooked:
		look.machine = ReleaseDrainedMachine
	}
	return order(look)
}

// needsChoice reports whether another Machine could take the host as it is.
func (f *facts) needsChoice() bool {
	switch claim := f.record.Claim; {
	case !f.Hooked, claim.Prejoin, claim.Departure == infrav1.DepartureReplaced && f.Mode != infrav1.ModeAlwaysOn:
		return false
	case f.mustLoseItsPods(), f.member.EtcdMember, !f.member.Member, f.member.Expired:
		return false
	}
	return f.Node.Ready && !f.cordonedByOthers() && !f.backingOff
}

// closing reports whether it is settled that the host goes with its Machine, so that its Node is to take no more pods.
func (f *facts) closing() bool {
	switch {
	case !f.drainsItself(), f.Pods == nil, f.Pods.Hold == ForHook, f.keptOpen(), f.frozen:
		return false
	}
	return !f.needsChoice() || (f.Choice != nil && f.Choice.Wait == "" && f.Choice.HandOver == nil)
}

// keptOpen reports whether the Node takes pods although no Machine wants it.
func (f *facts) keptOpen() bool {
	return f.record.HandOver != nil || f.runsEssentials() || f.postponed()
}

// runsEssentials reports whether a host that is to go is the last home of an essential pod, which must be able to start there again.
func (f *facts) runsEssentials() bool {
	return f.Pods != nil && f.Pods.Hold == ForEssentials && (f.drainsItself() || (f.in(infrav1.StateDraining) && f.dueToSleep() && f.alive))
}

func (f *facts) describeEssentials() *Verdict {
	return yes(infrav1.RunsEssentialsReason, "The host is due to sleep, but stays on and keeps its pods. "+f.Pods.Why)
}

// holdsPods reports whether the pods that have been read are to stay where they are. A host waits only while its kubelet lives.
func (f *facts) holdsPods() bool {
	return f.Pods != nil && (f.Pods.Hold == ForHook || (f.Pods.Hold != NoHold && !f.givenUp() && !f.Remediated))
}

// DrainStart is when the present drain began, or zero for one that prepares a reset, or that a freeze holds back.
func (s *Snapshot) DrainStart() time.Time {
	switch claim := s.Stored.Claim; {
	case s.MachineDeleted.IsZero() && s.Stored.State == infrav1.StateDraining:
		return s.Stored.StateSince.Time
	case s.MachineDeleted.IsZero(), claim == nil, claim.Postponed:
		return time.Time{}
	default:
		return power.Latest(s.MachineDeleted, claim.DrainSince.Time)
	}
}

// DrainOverdue reports whether it has lasted long enough to be a fault.
func (s *Snapshot) DrainOverdue(now time.Time) bool {
	return !s.DrainStart().IsZero() && !now.Before(s.DrainStart().Add(drainPatience))
}

func (f *facts) drainOverdue() bool { return f.DrainOverdue(f.now) }

// nextLook is when to read the pods again. They are not watched, since that would mean caching every pod of the cluster.
func (f *facts) nextLook() time.Time {
	if f.postponed() && f.passed(f.MachineDeleted.Add(slowPoll)) {
		return f.now.Add(slowPoll)
	}
	return f.now.Add(min(max(f.now.Sub(cmp.Or(f.DrainStart(), f.now))/10, drainPoll), slowPoll))
}

// describeDeletion says why the drain for a Machine has not begun, or is nil.
func (f *facts) describeDeletion() *Verdict {
	if !f.drainsItself() || f.Pods == nil {
		return nil
	}
	switch deleted := "Machine " + f.record.Claim.MachineName + " is being deleted. "; {
	case f.postponed():
		return yes(infrav1.FrozenReason, deleted+"Its drain waits, and the Node takes pods meanwhile. "+f.Limits.Freeze)
	case f.Pods.Hold == ForEssentials:
		return f.describeEssentials()
	case f.Pods.Hold == ForHook:
		return yes(infrav1.DrainingReason, deleted+"The drain waits for "+f.Pods.Blocking+".")
	case f.Choice != nil && f.Choice.Wait != "":
		return yes(infrav1.DrainingReason, deleted+f.Choice.Wait)
	}
	return nil
}

func drainBlocked(f *facts, _ goal) *Verdict {
	pods, how := ptr.Deref(f.Pods, Pods{}), "To call the drain off, run kubectl powerhost hold."
	switch {
	case f.drainsItself() && f.needsChoice():
		how = "To call the drain off, scale the pool up again."
	case f.drainsForMachine() && !f.Hooked:
		how = "The Machine's nodeDrainTimeoutSeconds would end the drain."
	}
	switch handOver := f.record.HandOver; {
	case handOver != nil && !handOver.Free && f.record.Claim != nil && f.passed(handOver.Since.Add(drainPatience)):
		return no(infrav1.DrainBlockedReason, fmt.Sprintf("The host keeps its pods, and has waited since %s for Machine %s to go. "+
			"Its Deleting condition or its finalizers say what holds it.", timestamp(handOver.Since.Time), f.record.Claim.MachineName))
	case !f.inCharge, f.frozen, f.record.Veto != nil, handOver != nil:
	case pods.Hold == ForTolerations:
		return no(infrav1.DrainBlockedReason, "The drain cannot end. "+pods.Why+" "+how)
	case !f.drainOverdue():
	case pods.Blocking != "":
		return no(infrav1.DrainBlockedReason, fmt.Sprintf("The drain has waited since %s. %s %s", timestamp(f.DrainStart()), pods.Why, how))
	case f.Pods != nil && f.in(infrav1.StateDraining) && f.drainsForMachine() && !f.Hooked:
		return no(infrav1.DrainBlockedReason, fmt.Sprintf("The Node is drained, and Cluster API has held Machine %s since %s. "+
			"Its Deleting condition names the volume or the hook that it waits for.", f.record.Claim.MachineName, timestamp(f.DrainStart())))
	}
	return nil
}
