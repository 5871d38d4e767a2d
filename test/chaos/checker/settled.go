package checker

import (
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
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
		h := c.hosts[name]
		add(name, c.shortfall(h, goals[name]))
		if claim := h.view.record.Claim; claim != nil {
			delete(strays, claim.MachineName)
		}
	}
	for name, machine := range strays {
		add("", fmt.Sprintf("Machine %s is %s without a host", name, machine.Status.Phase))
	}
	return all
}

// shortfall needs the lock.
func (c *Checker) shortfall(h *Host, goal Goal) string {
	v := &h.view
	if v.host == nil || readiness(v.host.Status.Conditions).Status != metav1.ConditionTrue {
		return "it is not healthy: " + describeHost(v.host)
	}
	claim, said := v.record.Claim, v.host.Status.State
	switch {
	case v.node != nil && marksOf(v.node).fallShortOf(v.marks):
		return fmt.Sprintf("its Node has %s, and had %s", marksOf(v.node), v.marks)
	case goal != Serving && claim != nil:
		return "Machine " + claim.MachineName + " still has it"
	case goal == Sleeping && (!sleeps(h.state) || said != infrav1.StateAsleep):
		return fmt.Sprintf("it is %s, and said to be %s", h.state, said)
	case goal == Sleeping:
		// A person may have deleted a Node that was to be kept.
		if spec := v.host.Spec; v.node != nil && spec.NodePolicy != infrav1.NodePolicyKeep && !spec.SleepState.KeepsSystem() {
			return "its Node is still there"
		}
		return ""
	case !h.running.isOpen() || said != infrav1.StateAwake || v.node == nil || !util.IsNodeReady(v.node):
		return fmt.Sprintf("it is %s, and said to be %s, without a Ready Node", h.state, said)
	case goal == Spare:
		return ""
	case !c.wanted(h) || c.world.machines[claim.MachineName].Status.Phase != string(clusterv1.MachinePhaseRunning):
		return "it has no Running Machine"
	case v.node.Spec.Unschedulable || slices.ContainsFunc(v.node.Spec.Taints, func(taint corev1.Taint) bool { return !isMark(taint) }):
		return fmt.Sprintf("its Node is closed to pods: cordoned: %t, taints %v", v.node.Spec.Unschedulable, v.node.Spec.Taints)
	}
	return ""
}
