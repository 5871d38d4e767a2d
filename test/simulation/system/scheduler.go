package system

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/podrun"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/simulation/kube"
)

// ManagementNode is where the pods of the job method run. It has no Node, since it is no part of the workload cluster.
const ManagementNode = "management"

// runScheduler binds each pod to the fitting Node with the most CPU to spare.
func runScheduler(store *kube.Store) {
	scheduler := kube.NewWorker(store.Loop, 0, func(client.ObjectKey) {
		for _, pod := range store.PodsOn("") {
			schedule(store, pod)
		}
	})
	pending := 0
	isPending := func(object client.Object) bool {
		pod, exists := object.(*corev1.Pod)
		return exists && pod.Spec.NodeName == ""
	}
	store.Subscribe(func(change kube.Change) {
		if isPending(change.Old) {
			pending--
		}
		if isPending(change.New) {
			pending++
		}
		if pending > 0 && (change.Kind.Kind == "Node" || (change.Kind.Kind == "Pod" && change.Author != kube.Scheduler)) {
			scheduler.Add("", "pods")
		}
	})
}

func schedule(store *kube.Store, pod *corev1.Pod) {
	if len(pod.Spec.SchedulingGates) > 0 {
		return
	}
	best, mostSpare := "", int64(-1)
	for _, node := range kube.List[corev1.Node](store, "") {
		if spare := spareCPU(store, node) - requestedCPU(pod); spare > mostSpare && takes(node, pod) && fits(pod, node) && hasDevices(store, node, pod) &&
			reachesVolumes(store, node, pod) && !repelled(pod, store.PodsOn(node.Name)) && attracted(pod, store.PodsOn(node.Name)) {
			best, mostSpare = node.Name, spare
		}
	}
	if pod.Labels[podrun.PurposeLabel] != "" {
		best = ManagementNode
	}
	if best == "" && len(pod.Status.Conditions) > 0 {
		return
	}
	kube.Edit(store, kube.Scheduler, pod, func(pod *corev1.Pod) {
		scheduled := corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}
		if best == "" {
			scheduled.Status, scheduled.Reason = corev1.ConditionFalse, corev1.PodReasonUnschedulable
		}
		pod.Spec.NodeName, pod.Status.Conditions = best, []corev1.PodCondition{scheduled}
	})
}

func takes(node *corev1.Node, pod *corev1.Pod) bool {
	cordon := corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	return (!node.Spec.Unschedulable || kube.Toleration(pod, cordon) != nil) && !node.Status.Allocatable.Pods().IsZero()
}

func fits(pod *corev1.Pod, node *corev1.Node) bool {
	selected, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)
	return selected && !slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule && kube.Toleration(pod, taint) == nil
	})
}

// repelled takes the topology of each required anti-affinity for the Node.
func repelled(pod *corev1.Pod, neighbours []*corev1.Pod) bool {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.PodAntiAffinity == nil {
		return false
	}
	return slices.ContainsFunc(pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, func(term corev1.PodAffinityTerm) bool {
		return slices.ContainsFunc(neighbours, func(other *corev1.Pod) bool { return kube.Matches(term.LabelSelector, other) })
	})
}

// attracted does the same for each required affinity.
func attracted(pod *corev1.Pod, neighbours []*corev1.Pod) bool {
	return pod.Spec.Affinity == nil || pod.Spec.Affinity.PodAffinity == nil ||
		!slices.ContainsFunc(pod.Spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution, func(term corev1.PodAffinityTerm) bool {
			return !slices.ContainsFunc(neighbours, func(other *corev1.Pod) bool { return kube.Matches(term.LabelSelector, other) })
		})
}

// hasDevices gives each pod all of a Node's extended resources that it asks for.
func hasDevices(store *kube.Store, node *corev1.Node, pod *corev1.Pod) bool {
	for name := range pod.Spec.Containers[0].Resources.Requests {
		asks := func(other *corev1.Pod) bool {
			_, asks := other.Spec.Containers[0].Resources.Requests[name]
			return asks && !kube.Finished(other)
		}
		if has := node.Status.Allocatable[name]; strings.Contains(string(name), "/") && (has.IsZero() || slices.ContainsFunc(store.PodsOn(node.Name), asks)) {
			return false
		}
	}
	return true
}

func reachesVolumes(store *kube.Store, node *corev1.Node, pod *corev1.Pod) bool {
	return !slices.ContainsFunc(pod.Spec.Volumes, func(source corev1.Volume) bool {
		if source.PersistentVolumeClaim == nil {
			return false
		}
		claim := kube.Get[corev1.PersistentVolumeClaim](store, pod.Namespace, source.PersistentVolumeClaim.ClaimName)
		if claim == nil {
			return true
		}
		bound := kube.Get[corev1.PersistentVolume](store, "", claim.Spec.VolumeName)
		return bound == nil || volume.CheckNodeAffinity(bound, node.Labels) != nil
	})
}

func spareCPU(store *kube.Store, node *corev1.Node) int64 {
	spare := node.Status.Allocatable.Cpu().MilliValue()
	for _, pod := range store.PodsOn(node.Name) {
		if !kube.Finished(pod) {
			spare -= requestedCPU(pod)
		}
	}
	return spare
}

func requestedCPU(pod *corev1.Pod) (millicores int64) {
	for i := range pod.Spec.Containers {
		millicores += pod.Spec.Containers[i].Resources.Requests.Cpu().MilliValue()
	}
	return millicores
}
