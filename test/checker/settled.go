package checker

import (
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// Goal is where a host must end up once faults have stopped.
type Goal int

const (
	// Serving is a healthy host with a Running Machine, whose Node takes pods.
	Serving Goal = iota
	// Sleeping is a host that sleeps and can be claimed, whose Node has followed its policy.
	Sleeping
	// Spare is a healthy host that is awake without a Machine.
	Spare
)

// Unsettled says how each host that is short of its goal differs from it, and
// names the Machines that no host has.
func (c *Checker) Unsettled(goals map[string]Goal) []Violation {
	c.mu.Lock()
	defer c.mu.Unlock()
	var all []Violation
	add := func(host, what string) {
		if what != "" {
			all = append(all, Violation{Promise: NeverSilent, Host: host, What: "faults have stopped, but " + what, At: time.Now()})
		}
	}
	strays := maps.Clone(c.world.machines)
	for _, name := range slices.Sorted(maps.Keys(goals)) {
		h := c.byNode[name]
		add(name, c.shortfall(h, goals[name]))
		if claim := h.record.Claim; claim != nil {
			delete(strays, claim.MachineName)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(strays)) {
		add("", fmt.Sprintf("Machine %s is %s without a host", name, strays[name].Status.Phase))
	}
	return all
}

func (c *Checker) shortfall(h *Host, goal Goal) string {
	if h.host == nil || readiness(h.host.Status.Conditions).Status != metav1.ConditionTrue {
		return "it is not healthy: " + summarizeHost(h.host).String()
	}
	claim, said := h.record.Claim, h.host.Status.State
	switch {
	case h.node != nil && marksOf(h.node).fallShortOf(h.marks):
		return fmt.Sprintf("its Node has %s, and had %s", marksOf(h.node), h.marks)
	case goal != Serving && claim != nil:
		return "Machine " + claim.MachineName + " still has it"
	case goal == Sleeping && (!h.state.sleeps() || said != infrav1.StateAsleep):
		return fmt.Sprintf("it is %s, and said to be %s", h.state, said)
	case goal == Sleeping:
		// A person may have deleted a Node that was to be kept.
		if h.node != nil && h.standing&keepsNode == 0 && len(h.ties) == 0 {
			return "its Node is still there"
		}
		if h.standing&(hasPlug|suspends) == hasPlug && h.record.PlugCutTime.IsZero() {
			return "its plug is still on"
		}
		if !meta.IsStatusConditionTrue(h.host.Status.Conditions, infrav1.ClaimableCondition) && h.standing&alwaysOff == 0 {
			return "it cannot be claimed"
		}
		return ""
	case !h.running.isOpen() || said != infrav1.StateAwake || h.node == nil || !util.IsNodeReady(h.node):
		return fmt.Sprintf("it is %s, and said to be %s, without a Ready Node", h.state, said)
	case goal == Spare:
		return ""
	case h.standing&machineStands == 0 || c.world.machines[claim.MachineName].Status.Phase != string(clusterv1.MachinePhaseRunning):
		return "it has no Running Machine"
	case h.node.Spec.Unschedulable || slices.ContainsFunc(h.node.Spec.Taints, func(taint corev1.Taint) bool { return !isMark(taint) }):
		return fmt.Sprintf("its Node is closed to pods: cordoned: %t, taints %v", h.node.Spec.Unschedulable, h.node.Spec.Taints)
	}
	return ""
}
