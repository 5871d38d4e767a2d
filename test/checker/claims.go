package checker

import (
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

func (c *Checker) followClaim(h *Host, before *infrav1.PowerHostRecordSpec, now time.Time) {
	c.followHandOver(h, before, now)
	claim := h.record.Claim
	if claim == nil || (claim.MachineName == claimant(before) && claim.Stage == claimStage(before)) {
		return
	}
	if claim.MachineName != claimant(before) {
		h.claimedAt = now
	}
	switch claim.Stage {
	case infrav1.ClaimPending:
		c.world.claimed[claim.PowerMachineName] = claim.Since.Time
	case infrav1.ClaimReturned:
		h.returnedAt = now
	case infrav1.ClaimProvisioned:
		// Pending claims are left out: one that its PowerMachine has moved on from is void.
		for _, other := range c.hosts {
			if other != h && other.standing&provisionedClaim != 0 && claimant(other.record) == claim.MachineName && !c.doubts(now, now) {
				c.violate(OneToOne, h.name, now, "Machine %s has it and %s too", claim.MachineName, other.name)
			}
		}
	case infrav1.ClaimReturning:
	}
}

func (c *Checker) checkClaimStep(h *Host, after *infrav1.PowerHostRecordSpec, now time.Time) {
	claim, read := h.record.Claim, c.readAfter(now)
	switch to := claimStage(after); {
	case claim == nil || c.doubts(read, now):
	case claimant(after) != claim.MachineName:
		c.checkRelease(h, after, now)
	case to == claim.Stage:
	case to == infrav1.ClaimProvisioned:
		c.checkProvision(h, after, now)
	// A removal ends a pause.
	case to == infrav1.ClaimReturning, to == infrav1.ClaimReturned:
		c.forbid(h, "its claim became "+string(to), machineStands|paused.when(!h.ever(removed, read, now)), read, now)
	}
}

func (c *Checker) checkRelease(h *Host, after *infrav1.PowerHostRecordSpec, now time.Time) {
	const deed = "its claim was dropped"
	claim := h.record.Claim
	machine := c.world.machines[claim.MachineName]
	// The claim was read before the Machine, so no time excuses this.
	stood := h.standing&machineStands != 0 && !h.times(machineStands).last(now).start.After(h.claimedAt)
	switch {
	case claim.Stage == infrav1.ClaimPending:
		if stood && !c.mayTurnAway(h, after, now) {
			c.object(h, deed, machineStands, now)
		}
	// A Machine that is not being deleted only has the name of one that was given back.
	case claim.ProviderID != "" && machine != nil && (deleting(machine) || claim.Stage == infrav1.ClaimProvisioned) && machine.CreationTimestamp.Time.Before(claim.Since.Time):
		c.broke(h, OneToOne, deed, "Machine "+machine.Name+" was still there", now)
	}
}

// mayTurnAway reports whether the host had a reason not to serve the Machine that waits for it.
func (c *Checker) mayTurnAway(h *Host, after *infrav1.PowerHostRecordSpec, now time.Time) bool {
	from := c.cachedAfter(now)
	seemsOn := h.powered.touch(from.Add(-c.options.Patience), now) || h.traits[Lying].touch(from.Add(-c.options.Patience), now)
	noKubelet := seemsOn && !h.running.cover(from.Add(-c.options.Lease), now) && after.State == infrav1.StateAwake
	otherJoin := h.host.Spec.Join != nil && (h.record.Claim.Bootstrap == nil || h.record.Membership != nil)
	return failedAnew(h.record, after) || after.Repair != nil || noKubelet || otherJoin || h.ever(notInCharge|alwaysOff|underCeiling, from, now)
}

func (c *Checker) checkProvision(h *Host, after *infrav1.PowerHostRecordSpec, now time.Time) {
	const deed = "its Machine was provisioned"
	claim, membership := after.Claim, after.Membership
	stopping := h.stopping.last(now)
	switch node := h.node; {
	case stopping.lastsUntil(now) && h.ordered.within(stopping.start.Add(-c.options.Transit), stopping.start) && now.Sub(stopping.start) > c.options.Transit:
		c.broke(h, SeenAlive, deed, "it was shutting down at the provider's request", now)
	case claim.Bootstrap != nil && membership != nil && membership.Bootstrap != *claim.Bootstrap:
		c.broke(h, SeenAlive, deed, "it was joined with another configuration", now)
	case node == nil || c.cachedAfter(now).Before(h.markedAt):
	case node.Spec.ProviderID != claim.ProviderID:
		c.broke(h, SeenAlive, deed, "its Node had another provider ID", now)
	case !claim.Prejoin && hasTaint(node, infrav1.UnclaimedTaint) && !h.ever(notTainted, c.cachedAfter(now), now):
		c.broke(h, SeenAlive, deed, "its Node was closed to pods", now)
	}
}
