package checker

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// waitingPod is one that the scheduler has turned down.
type waitingPod struct {
	*corev1.Pod
	// neglected is since when a sleeping host could have run it with nothing done or said, or zero.
	neglected time.Time
}

func (c *Checker) followWaiting(pod *corev1.Pod, ch Change) {
	owner := metav1.GetControllerOfNoCopy(pod)
	waits := !ch.Deleted && !deleting(pod) && pod.Spec.NodeName == "" && (owner == nil || owner.Kind != "DaemonSet") &&
		slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonUnschedulable })
	switch known := c.world.waiting[pod.UID]; {
	case !waits:
		delete(c.world.waiting, pod.UID)
	case known == nil:
		c.world.waiting[pod.UID] = &waitingPod{Pod: pod}
	}
}

// checkWaiting is called at each change, since nothing else ends or begins a pod's neglect.
func (c *Checker) checkWaiting(now time.Time) {
	for _, pod := range c.world.waiting {
		h := c.couldRun(pod.Pod)
		if since := pod.neglected; !since.IsZero() && h != nil {
			if due := latest(since, c.attentiveSince(now), c.reconnected(c.cutOff.last(now).end)).Add(c.options.Patience); now.After(due) && !c.cutOff.touch(now, now) {
				c.violate(NothingPending, h.name, due, "pod %s has waited since %s, and neither is a host woken nor does the status say what forbids that: %+v", pod.Name, clock(since), c.planFor(h).PendingPods)
			}
		}
		if h == nil || c.isTended(pod.Pod, h) {
			pod.neglected = time.Time{}
		} else if pod.neglected.IsZero() {
			pod.neglected = now
			c.counts.PodsWaited++
		}
	}
}

// couldRun returns a sleeping host that surely could. It goes only by selectors and CPU, and so passes over pods that ask for more, and Nodes with taints.
func (c *Checker) couldRun(pod *corev1.Pod) *Host {
	var cpu int64
	for i := range pod.Spec.Containers {
		requests := pod.Spec.Containers[i].Resources.Requests
		if cpu += requests.Cpu().MilliValue(); len(requests) > 1 || (len(requests) == 1 && requests.Cpu().IsZero()) || len(pod.Spec.Containers[i].Ports) > 0 {
			return nil
		}
	}
	if len(pod.Spec.ResourceClaims) > 0 || slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Projected == nil }) {
		return nil
	}
	for _, h := range c.hosts {
		remembered := h.record.Node
		if h.host == nil || h.standing&notInCharge != 0 || h.record.State != infrav1.StateAsleep || remembered == nil || len(remembered.AsServed().Taints) > 0 {
			continue
		}
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: h.name, Labels: remembered.AsServed().Labels}}
		if fits, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node); fits && cpu <= remembered.Allocatable.Cpu().MilliValue() && h.clusterName() != "" {
			return h
		}
	}
	return nil
}

func (c *Checker) planFor(h *Host) infrav1.PlanStatus {
	if cluster := c.world.powerClusters[h.clusterName()]; cluster != nil && cluster.Status.Plan != nil {
		return *cluster.Status.Plan
	}
	return infrav1.PlanStatus{}
}

// isTended reports whether the status names a host that is coming for a pod, and that is so, or one that may not.
func (c *Checker) isTended(pod *corev1.Pod, sleeper *Host) bool {
	if c.world.powerClusters[sleeper.clusterName()] == nil {
		return true
	}
	plan := c.planFor(sleeper)
	i := slices.IndexFunc(plan.PendingPods, func(p infrav1.PendingPod) bool {
		return p.Pod == types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}.String()
	})
	if i < 0 {
		return int(plan.PendingPodCount) > len(plan.PendingPods)
	}
	switch said := plan.PendingPods[i]; said.Outlook {
	case infrav1.OutlookComing:
		// While any Machine is being deleted, Cluster API may be making no other.
		h := c.byName[said.Host]
		return h != nil && (h.record.Claim != nil || slices.ContainsFunc(slices.Collect(maps.Values(c.world.machines)), func(m *clusterv1.Machine) bool { return deleting(m) }))
	case infrav1.OutlookBlocked:
		return c.byName[said.Host] != nil && said.Message != ""
	default:
		return said.Outlook == infrav1.OutlookIgnored
	}
}
