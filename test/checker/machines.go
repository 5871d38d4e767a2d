package checker

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// hostOfPowerMachine returns the host that a PowerMachine has chosen, or nil.
func (c *Checker) hostOfPowerMachine(powerMachine *infrav1.PowerMachine) *Host {
	if powerMachine == nil {
		return nil
	}
	return cmp.Or(c.byName[powerMachine.Annotations[infrav1.HostAnnotation]], c.byNode[path.Base(powerMachine.Spec.ProviderID)])
}

// reviewClaimants reviews the hosts whose claims name a Machine or a PowerMachine.
func (c *Checker) reviewClaimants(name string, now time.Time) {
	for _, h := range c.hosts {
		if claim := h.record.Claim; claim != nil && (claim.MachineName == name || claim.PowerMachineName == name) {
			c.review(h, now)
		}
	}
}

func (c *Checker) storeMachine(machine *clusterv1.Machine, ch Change) {
	before := c.world.machines[machine.Name]
	i := slices.IndexFunc(c.hosts, func(h *Host) bool { return h.machines[machine.Name] != "" })
	var h *Host
	if i >= 0 {
		h = c.hosts[i]
		c.checkMachineEnd(h, before, machine, ch)
	}
	store(c.world.machines, machine.Name, machine, ch)

	switch infra := machine.Spec.InfrastructureRef.Name; {
	case ch.Deleted:
		if conditions.Has(machine, clusterv1.MachineOwnerRemediatedCondition) {
			c.counts.Remediations++
		}
		if h != nil {
			delete(h.machines, machine.Name)
		}
	case h == nil && machine.Spec.ProviderID != "":
		if h = cmp.Or(c.hostOfPowerMachine(c.world.powerMachines[infra]), c.byNode[path.Base(machine.Spec.ProviderID)]); h != nil {
			if h.machines == nil {
				h.machines = map[string]string{}
			}
			h.machines[machine.Name] = infra
			c.checkOneMachine(h, ch.At)
		}
	}
	c.review(h, ch.At)
	c.reviewClaimants(machine.Name, ch.At)
}

// checkMachineEnd judges the provider's deletion of a Machine, and its exclusion from draining.
func (c *Checker) checkMachineEnd(h *Host, before, after *clusterv1.Machine, ch Change) {
	// A PowerPool ends the Machines that only join a host.
	if claimant(h.record) != after.Name || metav1.HasAnnotation(after.ObjectMeta, infrav1.PrejoinAnnotation) {
		return
	}
	const key = clusterv1.ExcludeNodeDrainingAnnotation
	if ch.Author == Provider && !deleting(before) && (ch.Deleted || deleting(after)) && !c.makesRoom(after.Name) {
		c.counts.MachinesDeleted++
		c.review(h, ch.At)
		byPerson := c.world.powerMachines[h.machines[after.Name]] == nil || deleting(c.world.powerMachines[h.machines[after.Name]])
		c.forbid(h, "Machine "+after.Name+" was deleted", noCauseForDeletion|paused.when(!byPerson && h.standing&hostRemoved == 0), c.readAfter(ch.At), ch.At)
	}
	if ch.Author == Provider && !ch.Deleted && deleting(after) && after.Spec.ProviderID != "" && !metav1.HasAnnotation(after.ObjectMeta, key) &&
		metav1.HasAnnotation(before.ObjectMeta, infrav1.DrainHook) && !metav1.HasAnnotation(after.ObjectMeta, infrav1.DrainHook) {
		c.review(h, ch.At)
		c.forbid(h, "Cluster API was left to drain it", frozen.when(h.standing&notInCharge == 0), c.readAfter(ch.At), ch.At)
	}
	if after.Annotations[key] == sparedByProvider && before.Annotations[key] != sparedByProvider {
		c.review(h, ch.At)
		c.forbid(h, "Machine "+after.Name+" was excluded from draining", noCauseForSparing, c.readAfter(ch.At), ch.At)
	}
}

// checkOneMachine looks at Machines too, which outlive their PowerMachines.
func (c *Checker) checkOneMachine(h *Host, now time.Time) {
	names := slices.Collect(maps.Values(h.machines))
	for name, powerMachine := range c.world.powerMachines {
		if powerMachine.Spec.ProviderID != "" && c.hostOfPowerMachine(powerMachine) == h {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	if names = slices.Compact(names); len(names) > 1 && !c.doubts(now, now) {
		c.violate(OneToOne, h.name, now, "%s have it at once", strings.Join(names, " and "))
	}
}

func (c *Checker) storePowerMachine(after *infrav1.PowerMachine, ch Change) {
	before := cmp.Or(store(c.world.powerMachines, after.Name, after, ch), &infrav1.PowerMachine{})
	c.reviewClaimants(after.Name, ch.At)
	if ch.Deleted {
		delete(c.world.claimed, after.Name)
		return
	}
	if was := c.hostOfPowerMachine(before); was != nil && before.Spec.ProviderID != "" && before.Spec.ProviderID != after.Spec.ProviderID {
		c.violate(OneToOne, was.name, ch.At, "PowerMachine %s moved to %q", after.Name, after.Spec.ProviderID)
	}
	if !deleting(after) {
		c.checkConditions(after.Status.HostName, "PowerMachine", after.Status.Conditions, ch.At)
	}
	// One that appears with a provider ID has been restored.
	if provisioned(before) || !provisioned(after) || (before.Name == "" && after.Spec.ProviderID != "") {
		return
	}

	c.counts.Provisions++
	h, since := c.hostOfPowerMachine(after), cmp.Or(c.world.claimed[after.Name], after.CreationTimestamp.Time)
	if h == nil {
		c.violate(SeenAlive, "", ch.At, "PowerMachine %s is provisioned with the provider ID %q, which is no host's", after.Name, after.Spec.ProviderID)
		return
	}
	c.checkOneMachine(h, ch.At)
	// A heartbeat that was on its way at the claim is seen after it.
	if !h.running.touch(since.Add(-c.options.Transit), ch.At) {
		c.violate(SeenAlive, h.name, ch.At, "PowerMachine %s is provisioned, and no kubelet has run since its claim at %s", after.Name, clock(since))
	}
}

func provisioned(powerMachine *infrav1.PowerMachine) bool {
	return powerMachine.Spec.ProviderID != "" || ptr.Deref(powerMachine.Status.Initialization.Provisioned, false)
}
