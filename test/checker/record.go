package checker

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

func (c *Checker) storeRecord(object *infrav1.PowerHostRecord, ch Change) {
	h, now := c.byName[object.Name], ch.At
	if h == nil {
		return
	}
	before, after := h.record, &object.Spec
	if ch.Deleted {
		// With the record goes the memory of a Node that is absent.
		after, h.marks, h.podRange = noRecord, marks{}, ""
	}
	noteChange(h, now, summarizeRecord(before), summarizeRecord(after))

	// A step is judged by the facts that it was taken on. A record that appears may have been restored.
	c.review(h, now)
	if before != noRecord && after != noRecord && ch.Author != Person {
		c.checkState(h, after, now)
		c.checkClaimStep(h, after, now)
		c.checkMembership(h, after, now)
		c.checkForgetting(h, after, now)
		c.checkShed(h, after, now)
	}
	h.record = after
	c.review(h, now)
	for _, twin := range h.twins {
		c.review(twin, now)
	}
	c.followClaim(h, before, now)
	c.followAttempts(h, now)
	if len(c.world.relayed) > 0 && before.State != after.State {
		// Hosts go to sleep one at a time where a relay is at stake, so the next must know of this one.
		if after.State == infrav1.StateStopping {
			now = now.Add(-c.options.Transit)
		}
		c.reviewRelays(now)
	}
}

func (c *Checker) checkState(h *Host, after *infrav1.PowerHostRecordSpec, now time.Time) {
	from := h.record.State
	switch to := after.State; {
	case to == from || h.host == nil:
	// Under a provisioned claim, the drain is Cluster API's.
	case to == infrav1.StateDraining && from != infrav1.StateStopping && claimStage(after) != infrav1.ClaimProvisioned:
		const deed = "its drain began"
		among := (notInCharge | needed) &^ repairRecorded
		if claimStage(after) != claimStage(h.record) || joinStage(after) != joinStage(h.record) {
			among &^= claimed | etcdMember
		}
		c.forbid(h, deed, among, c.readAfter(now), now)
		c.checkManagerElsewhere(h, deed, now)
	case to == infrav1.StateAsleep && from != infrav1.StateWaking && tellsPower(&h.host.Spec.Power):
		stopped, _ := h.kubeletStopped(now)
		if h.traits[Unreadable].cover(stopped.Add(-c.options.Lease), now) {
			c.broke(h, SilenceIsNoProof, "it was called asleep", "its device could not be read", now)
		}
	case to == infrav1.StateWaking:
		c.checkTurn(h, now)
		c.checkRoom(h, now)
	}
}

func (c *Checker) checkTurn(h *Host, now time.Time) {
	cluster := c.world.clusters[h.clusterName()]
	if cluster == nil {
		return
	}
	last := c.world.wakes[cluster.Name]
	c.world.wakes[cluster.Name] = wake{h.name, now}
	powerCluster := c.world.powerClusters[cluster.Spec.InfrastructureRef.Name]
	if powerCluster == nil || powerCluster.Spec.WakesPerMinute == 0 || last.host == h.name {
		return
	}
	if gap := time.Minute / time.Duration(powerCluster.Spec.WakesPerMinute); now.Sub(last.at) < gap-c.options.Transit {
		c.broke(h, WakesInTurn, "its wake began", "another had at "+clock(last.at), now)
	}
}

func (c *Checker) checkMembership(h *Host, after *infrav1.PowerHostRecordSpec, now time.Time) {
	from, to, read := joinStage(h.record), joinStage(after), c.readAfter(now)
	switch {
	case from == to:
	case to == infrav1.JoinRunning:
		c.forbid(h, "its join was decided", notInCharge|noMachineWaits, read, now)
	case to == infrav1.JoinResetting:
		const deed = "its reset was decided"
		// One that finds nothing to undo does not show on the hardware.
		h.resetDecided = now
		among := h.againstReset(read, now) | noCauseForReset
		if claimStage(after) == infrav1.ClaimReturning && h.standing&claimed != 0 {
			// The same step has taken the host back from its Machine, which for an etcd member is the cause.
			among = among&^(provisionedClaim|noCauseForReset.when(h.standing&etcdMember != 0)) | machineStands
		}
		c.forbid(h, deed, among, read, now)
		c.checkManagerElsewhere(h, deed, now)
	case to != infrav1.JoinSpoiled || from == infrav1.JoinResetting || failedAnew(h.record, after):
	case h.standing&etcdMember != 0:
		c.forbid(h, "its etcd member was given up", machineStands|(paused|removed).when(h.standing&hostRemoved == 0), read, now)
	case h.host != nil && h.resetRequested(), h.ever(alwaysOff|shed, c.cachedAfter(now), now):
	// It has gone down in the middle, and may not be woken again.
	case (after.State == infrav1.StateAsleep || after.State == infrav1.StateUnknown) && h.ever(underCeiling, c.cachedAfter(now), now):
	case after.Membership.MachineName == claimant(h.record) && !h.record.Membership.Since.Before(&h.record.Claim.Since):
		c.forbid(h, "its join was given up", machineStands|paused, read, now)
	}
}

func claimant(record *infrav1.PowerHostRecordSpec) string {
	if record.Claim == nil {
		return ""
	}
	return record.Claim.MachineName
}

func failedAnew(before, after *infrav1.PowerHostRecordSpec) bool {
	return after.Failure != nil && (before.Failure == nil || !after.Failure.Time.Equal(&before.Failure.Time))
}

// againstReset returns the objections to a reset, which ends every pod. Those that a dead kubelet cannot end need only have been evicted.
func (h *Host) againstReset(read, now time.Time) facts {
	among := notInCharge | machineRuns | provisionedClaim
	// A Node that registers during the decision cannot be known of.
	if h.node == nil || h.nodeSince.After(read) || h.ever(orphaned, read, now) {
		return among
	}
	return among | notEmpty&^undrained | undrained.when(h.running.cover(read.Add(-h.checker.options.Lease), now))
}

// checkForgetting judges a record that ceases to say that the host is managed. Nothing takes the marks off afterwards.
func (c *Checker) checkForgetting(h *Host, after *infrav1.PowerHostRecordSpec, now time.Time) {
	read := c.readAfter(now)
	if h.record.ManagedSince.IsZero() || !after.ManagedSince.IsZero() || h.host == nil || c.doubts(read, now) {
		return
	}
	const deed = "it ceased to count as managed"
	unreachable := c.world.clusters[h.clusterName()] == nil || h.standing&(controlPlaneRemoved|hostedRemoved) != 0
	switch node := h.node; {
	case metav1.HasAnnotation(h.host.ObjectMeta, infrav1.DisownAnnotation) && h.standing&unmanaged != 0:
		// The plugin's test has asked for that.
	case !h.ever(removed, read, now):
		c.broke(h, RemovalIsSafe, deed, "nothing was being removed", now)
	case node == nil || unreachable || h.standing&(duplicate|unjoined|orphaned) != 0:
	case hasTaint(node, infrav1.UnclaimedTaint) || metav1.HasLabel(node.ObjectMeta, infrav1.KeepLabel) || metav1.HasAnnotation(node.ObjectMeta, infrav1.CordonAnnotation):
		c.broke(h, RemovalIsSafe, deed, "its Node had the provider's marks", now)
	}
}

func (c *Checker) checkManagerElsewhere(h *Host, deed string, now time.Time) {
	// Only the Node tells a new manager which machine is its own.
	unknowable := h.node == nil && !h.nodeLost.IsZero() && h.nodeLost.Sub(c.leading.last(now).start) < c.options.Patience
	if h.traits[RunsManager].cover(now.Add(-c.options.Transit), now) && !unknowable {
		c.broke(h, DrainsFirst, deed, "the manager ran on it", now)
	}
}
