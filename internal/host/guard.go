package host

import (
	"cmp"

	"k8s.io/utils/ptr"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// hazard is an action that does harm if the snapshot behind it is out of date.
type hazard struct {
	name string
	in   func(*facts, *Step) bool
	// scaleDown is set for one that takes a Machine's deletion for a scale-down, which the deletion of its CRD is not.
	scaleDown bool
}

var hazards = []hazard{
	{name: "begin a drain", scaleDown: true, in: func(f *facts, s *Step) bool {
		return s.Record.State == infrav1.StateDraining && f.Stored.State != infrav1.StateDraining && !f.drainsForMachine()
	}},
	{name: "evict pods or shut the host down", scaleDown: true, in: func(_ *facts, s *Step) bool { return s.Needs.Pods || s.Needs.Choice || s.Orders.Sleep != nil }},
	{name: "cut the plug", in: func(_ *facts, s *Step) bool { return s.Orders.CutPlug }},
	{name: "give up the Node or its pods", in: func(f *facts, s *Step) bool {
		return s.Needs.Ties || s.Node.Action == DeleteNode || (s.Node.Marks.OutOfService && !f.Node.Marks.OutOfService)
	}},
	{name: "take the host back from its Machine, or let that go", in: func(f *facts, s *Step) bool {
		givenBack := f.claimAt(infrav1.ClaimReturning) || f.claimAt(infrav1.ClaimReturned)
		return s.Needs.Protection || (givenBack && f.Stored.Claim.Stage != s.Record.Claim.Stage)
	}},
	{name: "delete the Machine, or keep it from being drained", in: func(_ *facts, s *Step) bool { return s.Machine != LeaveMachine }},
	{name: "end the claim of a Machine that seems gone", in: func(f *facts, s *Step) bool { return f.Claim == Void && s.Record.Claim == nil }},
	{name: "turn a Machine away for want of a kubelet", in: func(f *facts, s *Step) bool {
		return f.usedElsewhere && f.Stored.Claim != nil && f.Stored.Claim.Stage == infrav1.ClaimPending && s.Record.Claim == nil
	}},
	{name: "join or reset the host", scaleDown: true, in: func(f *facts, s *Step) bool { return s.mayStartRun || stage(&s.Record) != stage(&f.Stored) }},
	{name: "let go of the host", in: func(f *facts, s *Step) bool { return !f.Stored.ManagedSince.IsZero() && s.Record.ManagedSince.IsZero() }},
}

// guard is the one place that refuses an action which was decided on a cached snapshot.
func guard(f *facts, step *Step) Step {
	if f.scope.Kind == Paused {
		return *step
	}
	var needs Needs
	for _, h := range hazards {
		if (!f.Uncached || (h.scaleDown && !f.Surroundings.CRDsChecked)) && h.in(f, step) {
			needs.Uncached, needs.CRDs = cmp.Or(needs.Uncached, h.name), needs.CRDs || h.scaleDown
		}
	}
	if needs.Uncached != "" {
		return Step{Needs: needs}
	}
	return *step
}

func stage(r *record) infrav1.JoinStage { return ptr.Deref(r.Membership, infrav1.Membership{}).Stage }
