package checker

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// isWork reports whether an eviction would destroy what a pod has done, and nobody has allowed that.
func (c *Checker) isWork(pod *corev1.Pod) bool {
	for _, rule := range c.world.drainRules {
		if rule.Spec.Drain.Behavior == clusterv1.MachineDrainRuleDrainBehaviorDrain && selectsPod(rule, pod) {
			return false
		}
	}
	owner, safe := metav1.GetControllerOfNoCopy(pod), pod.Annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"]
	return !c.mayStay(pod) && safe != "true" && (owner == nil || owner.Kind == "Job" || safe == "false" || pod.Annotations["karpenter.sh/do-not-disrupt"] == "true")
}

// checkWork judges an eviction by the provider or by Cluster API.
func (c *Checker) checkWork(h *Host, pod *corev1.Pod, ch Change) {
	now, decided := ch.At, c.readAfter(ch.At)
	// A Machine that is deleted at once may never get its provider ID.
	for _, name := range append(slices.Collect(maps.Keys(h.machines)), claimant(h.record)) {
		machine := c.world.machines[name]
		if machine == nil || !deleting(machine) {
			continue
		}
		if drainWaived(machine, now) || conditions.Has(machine, clusterv1.MachineOwnerRemediatedCondition) {
			return
		}
		// Once Cluster API has been left a drain, nothing calls it back.
		if ch.Author == ClusterAPI {
			decided = machine.DeletionTimestamp.Time
		}
	}
	lived := decided.Add(-c.options.Lease - c.options.Recall)
	// Without its Node or its PowerHost, the provider cannot know of the pods.
	known := h.nodeSince.Before(lived) && h.node != nil && !h.ever(hostRemoved, lived, now)
	if c.isWork(pod) && known && h.running.cover(lived, now) && !c.doubts(lived, now) {
		c.broke(h, SparesWork, "pod "+pod.Name+" was evicted", "it cannot start again elsewhere, and its kubelet lived", now)
	}
}

func (c *Checker) followHandOver(h *Host, before *infrav1.PowerHostRecordSpec, now time.Time) {
	if handOver := h.record.HandOver; handOver != nil && (before.HandOver == nil || (handOver.InsteadOf != "" && handOver.InsteadOf != before.HandOver.InsteadOf)) {
		h.note(now, flag{"handed over", true})
		if c.counts.HandOvers++; handOver.InsteadOf != "" {
			c.counts.Swaps++
		}
	}
}

// makesRoom reports whether a Machine is to go in place of another.
func (c *Checker) makesRoom(machine string) bool {
	for _, h := range c.hosts {
		if h.record.HandOver != nil && h.record.HandOver.InsteadOf == machine {
			return true
		}
	}
	return false
}
