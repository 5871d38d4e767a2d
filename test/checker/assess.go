package checker

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/cluster-api/util/conditions"

	controlplanev1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/controlplane/v1alpha1"
	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

var noRecord = &infrav1.PowerHostRecordSpec{}

// assess returns all facts but lastRelay, which takes a look at the other hosts.
func (c *Checker) assess(h *Host, now time.Time) facts {
	if h.host == nil {
		return hostRemoved
	}
	var machine *clusterv1.Machine
	var powerMachine *infrav1.PowerMachine
	if claim := h.record.Claim; claim != nil {
		machine, powerMachine = c.world.machines[claim.MachineName], c.world.powerMachines[claim.PowerMachineName]
	}
	f := assessSpec(h.host, now) | assessRecord(h) | c.assessSurroundings(h) | c.assessDrain(h, machine, now) | c.assessLimits(h, now)
	f &^= alwaysOn.when(f&shed != 0) | (undrained | unevicted).when(f&shedOverdue != 0)
	f |= paused.when((machine != nil && annotations.HasPaused(machine)) || (powerMachine != nil && annotations.HasPaused(powerMachine)))
	f |= duplicate.when(slices.ContainsFunc(h.twins, func(twin *Host) bool { return twin.precedes(h) }))
	f |= onlyEnrolled.when(h.record.ManagedSince.IsZero() && h.record.Claim == nil && f&alwaysOff == 0)
	f |= machineStands.when(machine != nil && !deleting(machine) && powerMachine != nil && !deleting(powerMachine) &&
		(f&provisionedClaim != 0 || (f&claimed != 0 && powerMachine.Annotations[infrav1.HostAnnotation] == h.host.Name)))
	f |= machineLeaves.when(f&provisionedClaim != 0 && machine != nil && deleting(machine))
	for name := range h.machines {
		f |= machineRuns.when(!deleting(c.world.machines[name]))
	}
	if f&orphaned != 0 {
		f &^= etcdMember
	}
	return f | assessCauses(h, f, machine, powerMachine)
}

func assessSpec(host *infrav1.PowerHost, now time.Time) facts {
	mode, _, _ := host.Mode(now)
	spec, retire := &host.Spec, host.Annotations[infrav1.RetireAnnotation]
	if mode == infrav1.ModeAlwaysOff && retire != "" {
		spec = new(*spec)
		spec.NodePolicy, spec.SleepState = infrav1.NodePolicyDelete, infrav1.SleepPowerOff
	}
	return writtenOff.when(mode == infrav1.ModeAlwaysOff && retire == infrav1.RetireByForce) | hostRemoved.when(deleting(host)) | paused.when(annotations.HasPaused(host) || metav1.HasAnnotation(host.ObjectMeta, "clusterctl.cluster.x-k8s.io/delete-for-move")) |
		unmanaged.when(mode == infrav1.ModeUnmanaged) | alwaysOn.when(mode == infrav1.ModeAlwaysOn) | alwaysOff.when(mode == infrav1.ModeAlwaysOff) |
		keepsNode.when(spec.NodePolicy == infrav1.NodePolicyKeep || spec.SleepState.KeepsSystem()) | suspends.when(spec.SleepState == infrav1.SleepSuspend) |
		mayForce.when(spec.Power.ForceOff == infrav1.ForceOffAfterTimeout) | hasPlug.when(spec.Power.HasPlug())
}

func assessRecord(h *Host) facts {
	record, stage := h.record, claimStage(h.record)
	joins, membership := h.host.Spec.Join != nil, record.Membership
	joinedControlPlane := joins && membership != nil && membership.Bootstrap.ControlPlane
	f := claimed.when(stage == infrav1.ClaimPending || stage == infrav1.ClaimProvisioned) | provisionedClaim.when(stage == infrav1.ClaimProvisioned) |
		ours.when((stage != "" && stage != infrav1.ClaimPending) || record.State == infrav1.StateDraining || record.State == infrav1.StateStopping) |
		saidAwake.when(record.State == infrav1.StateAwake || record.State == infrav1.StateDraining) | saidWaking.when(record.State == infrav1.StateWaking) |
		saidRunning.when(!slices.Contains([]infrav1.HostState{"", infrav1.StateAsleep, infrav1.StateUnknown}, record.State)) |
		unjoined.when(joins && (membership == nil || membership.Stage == infrav1.JoinReset)) |
		etcdMember.when(joinedControlPlane && membership.Stage == infrav1.JoinDone) | deviceDoubted.when(record.ForeignDevice != nil)

	if node := h.node; node != nil {
		byPerson := metav1.HasAnnotation(node.ObjectMeta, cordonKey)
		f |= controlPlaneNode.when(metav1.HasLabel(node.ObjectMeta, "node-role.kubernetes.io/control-plane") && (!joins || (membership != nil && !joinedControlPlane)))
		f |= knownCordon.when(byPerson && record.Node != nil && record.Node.Unschedulable && !record.ManagedSince.IsZero() && record.Shutdown == nil && !joins &&
			!metav1.HasAnnotation(node.ObjectMeta, "weave.works/kured-reboot-in-progress"))
	}
	return f | repairRecorded.when(record.Repair != nil && !record.Repair.Ended && h.node != nil && h.node.Spec.Unschedulable)
}

// clusterName is empty for a host that is free for any Cluster.
func (h *Host) clusterName() string {
	switch membership, claim := h.record.Membership, h.record.Claim; {
	case h.host.Spec.Join == nil:
		return h.host.Spec.ClusterName
	case claim != nil:
		return claim.ClusterName
	case membership != nil:
		return membership.ClusterName
	}
	return ""
}

func (c *Checker) assessSurroundings(h *Host) facts {
	w, name := &c.world, h.clusterName()
	f := namespaceRemoved.when(w.namespaceGoes) | crdRemoved.when(len(w.crdsGoing) > 0)
	if membership := h.record.Membership; membership != nil && h.host.Spec.Join != nil {
		home := w.clusters[membership.ClusterName]
		left := (membership.ClusterDeleted && (home == nil || !deleting(home))) || (home == nil && h.resetRequested())
		if f |= orphaned.when(left); left && h.record.Claim == nil {
			return f
		}
	}
	cluster := w.clusters[name]
	if cluster == nil {
		return f | clusterRemoved.when(name != "")
	}
	f |= clusterRemoved.when(deleting(cluster)) | paused.when(annotations.IsPaused(cluster, cluster))
	if ref := cluster.Spec.ControlPlaneRef; ref.Kind == controlplanev1.AdoptedControlPlaneKind {
		controlPlane := w.controlPlanes[ref.Name]
		f |= controlPlaneRemoved.when(controlPlane == nil || deleting(controlPlane)) | paused.when(controlPlane != nil && annotations.HasPaused(controlPlane))
	} else {
		f |= w.hosted[ref.Name]
	}
	return f
}

func (h *Host) resetRequested() bool {
	request := h.host.Annotations[infrav1.ResetAnnotation]
	return h.record.Membership != nil && request != "" && request != h.record.ResetRequest
}

// leftPoolOf reports whether the host no longer has the labels that a PowerMachine asks for.
func (h *Host) leftPoolOf(powerMachine *infrav1.PowerMachine) bool {
	selector, err := metav1.LabelSelectorAsSelector(cmp.Or(powerMachine.Spec.HostSelector, &metav1.LabelSelector{}))
	return err == nil && !selector.Matches(labels.Set(h.host.Labels))
}

// assessCauses says which deeds nothing calls for.
func assessCauses(h *Host, f facts, machine *clusterv1.Machine, powerMachine *infrav1.PowerMachine) facts {
	membership, claim := h.record.Membership, h.record.Claim
	waits := f&machineStands != 0 && f&provisionedClaim == 0 && claim.Bootstrap != nil
	expired := membership != nil && membership.Expired
	rejoins := waits && membership != nil && (expired || f&orphaned != 0 || membership.Bootstrap != *claim.Bootstrap)
	givenBack := powerMachine == nil || deleting(powerMachine)
	leavesControlPlane := membership != nil && membership.Bootstrap.ControlPlane && claim != nil && givenBack
	reset := h.resetRequested() || rejoins || leavesControlPlane || (membership != nil && membership.Stage != infrav1.JoinDone)

	inCharge := f&notInCharge == 0
	evicts := f&etcdMember == 0 && (f&hostRemoved != 0 || (inCharge && (f&shed != 0 || (f&frozen == 0 && (f&alwaysOff != 0 || h.resetRequested())) || expired)))
	deletion := evicts || givenBack || h.leftPoolOf(powerMachine)

	recovered := inCharge && f&(alwaysOff|etcdMember) == 0 && machine != nil && deleting(machine) &&
		conditions.Has(machine, clusterv1.MachineOwnerRemediatedCondition) && h.node != nil && util.IsNodeReady(h.node)
	gone := machine != nil && deleting(machine)
	sparing := recovered || f&(hostRemoved|namespaceRemoved|crdRemoved) != 0 ||
		(gone && (f&(removed|frozen|mayBeFrozen) != 0 || f&undrained == 0 || f&provisionedClaim == 0 || h.record.HandOver != nil))

	return noMachineWaits.when(!waits) | noCauseForReset.when(!reset) | noCauseForDeletion.when(!deletion) | noCauseForSparing.when(!sparing)
}

func claimStage(record *infrav1.PowerHostRecordSpec) infrav1.ClaimStage {
	if record.Claim == nil {
		return ""
	}
	return record.Claim.Stage
}

func joinStage(record *infrav1.PowerHostRecordSpec) infrav1.JoinStage {
	if record.Membership == nil {
		return ""
	}
	return record.Membership.Stage
}
