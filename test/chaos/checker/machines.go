package checker

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// The functions in this file need the lock.

// checkOneMachine looks at Machines too, which outlive their PowerMachines.
func (c *Checker) checkOneMachine(h *Host, now time.Time) {
	var names []string
	for name, powerMachine := range c.world.powerMachines {
		if hostOf(powerMachine.Spec.ProviderID) == h.name {
			names = append(names, name)
		}
	}
	for _, machine := range c.world.machines {
		if hostOf(machine.Spec.ProviderID) == h.name {
			names = append(names, machine.Spec.InfrastructureRef.Name)
		}
	}
	slices.Sort(names)
	if names = slices.Compact(names); len(names) > 1 && !c.feed.doubts(now, now) {
		c.violate(OneToOne, h.name, now, "%s have it at once", strings.Join(names, " and "))
	}
}

// checkClaim leaves out pending claims: one that its PowerMachine has moved on from is void.
func (c *Checker) checkClaim(h *Host, now time.Time) {
	claim := h.view.record.Claim
	if claim == nil {
		return
	}
	if claim.Stage == infrav1.ClaimPending {
		c.world.claimed[claim.PowerMachineName] = claim.Since.Time
	}
	for _, other := range c.hosts {
		theirs := other.view.record.Claim
		if other != h && theirs != nil && theirs.MachineName == claim.MachineName &&
			theirs.Stage == infrav1.ClaimProvisioned && claim.Stage == infrav1.ClaimProvisioned && !c.feed.doubts(now, now) {
			c.violate(OneToOne, h.name, now, "Machine %s has it and %s too", claim.MachineName, other.name)
		}
	}
}

func (c *Checker) checkPowerMachine(before, after *infrav1.PowerMachine, ch change) {
	if ch.deleted {
		delete(c.world.claimed, after.Name)
		return
	}
	before = cmp.Or(before, &infrav1.PowerMachine{})
	name := hostOf(after.Spec.ProviderID)
	if before.Spec.ProviderID != "" && before.Spec.ProviderID != after.Spec.ProviderID {
		c.violate(OneToOne, hostOf(before.Spec.ProviderID), ch.seen, "PowerMachine %s moved to %q", after.Name, after.Spec.ProviderID)
	}
	if !deleting(after) {
		c.checkConditions(after.Status.HostName, "PowerMachine", after.Status.Conditions, ch.seen)
	}
	if provisioned(before) || !provisioned(after) {
		return
	}

	c.counts.Provisions++
	claimed := cmp.Or(c.world.claimed[after.Name], after.CreationTimestamp.Time)
	switch h := c.hosts[name]; {
	case h == nil:
		c.violate(SeenAlive, "", ch.seen, "PowerMachine %s is provisioned with the provider ID %q, which is no host's", after.Name, after.Spec.ProviderID)
	// A heartbeat that was on its way at the claim is seen after it.
	case !h.running.touch(claimed.Add(-transit), ch.seen):
		c.violate(SeenAlive, name, ch.seen, "PowerMachine %s is provisioned, and no kubelet has run since its claim at %s", after.Name, clock(claimed.Local()))
	}
}

func provisioned(powerMachine *infrav1.PowerMachine) bool {
	return powerMachine.Spec.ProviderID != "" || ptr.Deref(powerMachine.Status.Initialization.Provisioned, false)
}
