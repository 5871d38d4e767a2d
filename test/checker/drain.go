package checker

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

const (
	// sparedByProvider is the value with which the provider excludes a Machine from draining. It waives nothing.
	sparedByProvider = "powerhost"
)

func (c *Checker) storePod(pod *corev1.Pod, ch Change) {
	h := c.byNode[pod.Spec.NodeName]
	if h == nil {
		return
	}
	if h.pods == nil {
		h.pods = map[types.UID]*corev1.Pod{}
	}
	if before := h.pods[pod.UID]; before != nil && !deleting(before) && (ch.Deleted || deleting(pod)) && !isHelper(pod) {
		if ch.Author == Provider {
			c.checkEviction(h, pod, ch.At)
		}
		if ch.Author == Provider || ch.Author == ClusterAPI {
			c.checkWork(h, before, ch)
		}
	}
	store(h.pods, pod.UID, pod, ch)
	c.review(h, ch.At)
}

// isHelper reports whether the provider made the pod, to switch a host.
func isHelper(pod *corev1.Pod) bool {
	return metav1.HasLabel(pod.ObjectMeta, "powerhost.cluster.x-k8s.io/purpose")
}

func (c *Checker) checkEviction(h *Host, pod *corev1.Pod, now time.Time) {
	c.counts.Evictions++
	c.review(h, now)
	const deed = "a pod was evicted"
	c.forbid(h, deed, h.againstDrain()|notCordoned|notTainted, c.readAfter(now), now)
	// The drain for a Machine moves the manager like any other pod.
	if h.standing&machineLeaves == 0 {
		c.checkManagerElsewhere(h, deed, now)
	}
	if c.mayStay(pod) && !finished(pod) {
		c.broke(h, DrainsFirst, deed, "pod "+pod.Name+" was not to be drained", now)
	}
}

// againstDrain returns the objections to a drain. One for a reset empties a host that stays awake.
func (h *Host) againstDrain() facts {
	if h.standing&machineLeaves != 0 {
		return notInCharge | machineRuns | frozen
	}
	if h.standing&noCauseForReset == 0 {
		return notInCharge | machineRuns | provisionedClaim | frozen
	}
	return notInCharge | needed
}

// checkCordon judges a cordon that the provider sets. It may renew one, or prepare a reset, on what it has cached.
func (c *Checker) checkCordon(h *Host, node *corev1.Node, ch Change) {
	if node == nil || h.node == nil || h.node.Spec.Unschedulable || !node.Spec.Unschedulable || ch.Author == Person ||
		metav1.HasAnnotation(h.node.ObjectMeta, infrav1.CordonAnnotation) || !metav1.HasAnnotation(node.ObjectMeta, infrav1.CordonAnnotation) {
		return
	}
	const deed = "its Node was cordoned"
	if h.standing&ours != 0 || h.record.Membership != nil {
		// In a freeze, a Node that takes no pods yet may be reset for its Machine, and a reset that has begun goes on.
		resets := h.standing&noCauseForReset == 0 && (h.standing&notTainted == 0 || joinStage(h.record) == infrav1.JoinResetting)
		c.recall(h, deed, watched&h.againstDrain()&^frozen.when(resets), ch.At)
	} else {
		c.forbid(h, deed, h.againstDrain(), c.readAfter(ch.At), ch.At)
	}
}

func (c *Checker) assessDrain(h *Host, machine *clusterv1.Machine, now time.Time) facts {
	if !h.watched {
		return 0
	}
	f := notCordoned.when(h.node == nil || !h.node.Spec.Unschedulable) | notTainted.when(h.node == nil || !hasTaint(h.node, infrav1.UnclaimedTaint))
	if machine != nil && deleting(machine) {
		for key := range machine.Annotations {
			isHook := strings.HasPrefix(key, clusterv1.PreDrainDeleteHookAnnotationPrefix) || strings.HasPrefix(key, clusterv1.PreTerminateDeleteHookAnnotationPrefix)
			f |= hooked.when(isHook && key != infrav1.DrainHook)
		}
		if drainWaived(machine, now) {
			return f
		}
	}
	for _, pod := range h.pods {
		if !c.mayStay(pod) {
			f |= undrained | unevicted.when(!deleting(pod))
		}
	}
	return f
}

func drainWaived(machine *clusterv1.Machine, now time.Time) bool {
	if value, excluded := machine.Annotations[clusterv1.ExcludeNodeDrainingAnnotation]; excluded && value != sparedByProvider {
		return true
	}
	timeout := time.Duration(ptr.Deref(machine.Spec.Deletion.NodeDrainTimeoutSeconds, 0)) * time.Second
	return timeout > 0 && now.Sub(machine.DeletionTimestamp.Time) >= timeout
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func (c *Checker) mayStay(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	if finished(pod) || (owner != nil && owner.Kind == "DaemonSet") || metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey) ||
		strings.EqualFold(pod.Labels[clusterv1.PodDrainLabel], string(clusterv1.MachineDrainRuleDrainBehaviorSkip)) {
		return true
	}
	for _, rule := range c.world.drainRules {
		if rule.Spec.Drain.Behavior == clusterv1.MachineDrainRuleDrainBehaviorSkip && selectsPod(rule, pod) {
			return true
		}
	}
	return false
}

// selectsPod takes a rule to apply to every Machine and namespace.
func selectsPod(rule *clusterv1.MachineDrainRule, pod *corev1.Pod) bool {
	return len(rule.Spec.Pods) == 0 || slices.ContainsFunc(rule.Spec.Pods, func(pods clusterv1.MachineDrainRulePodSelector) bool {
		selector, err := metav1.LabelSelectorAsSelector(cmp.Or(pods.Selector, &metav1.LabelSelector{}))
		return err == nil && selector.Matches(labels.Set(pod.Labels))
	})
}

func (c *Checker) namePods(h *Host) string {
	var names []string
	for _, pod := range h.pods {
		if !c.mayStay(pod) {
			names = append(names, "pod "+pod.Name)
		}
	}
	slices.Sort(names)
	return " (" + strings.Join(names, ", ") + ")"
}
