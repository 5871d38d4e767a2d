package placement

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"
)

// Pod is one that has, or would have, to find a Node.
type Pod struct {
	// Name is namespace/name.
	Name string
	// Workload is its controller, or the pod itself.
	Workload types.UID
	Created  time.Time
	// Unsized is set if it has neither a request nor a measured use.
	Unsized bool
	// Reach is where it could run if the Nodes were empty.
	Reach *Reach
	// Ignored says in a sentence why a waiting pod is none of the provider's business, and Hopeless why no Node would help it.
	Ignored, Hopeless string

	footprint
	rules *rules
	// home is its room, or -1.
	home int
	lost bool
	// avoids selects, by their labels, the pods that it will not share a Node with.
	labels labels.Set
	avoids []labels.Selector
}

// Shuns reports whether either pod may refuse to share a Node with the other. Their namespaces are not compared.
func (p *Pod) Shuns(other *Pod) bool {
	selects := func(a, b *Pod) bool {
		return slices.ContainsFunc(a.avoids, func(selector labels.Selector) bool { return selector.Matches(b.labels) })
	}
	return selects(p, other) || selects(other, p)
}

// Tied reports whether the pod names its Nodes, or has a volume that does.
func (p *Pod) Tied() bool { return p.rules.tied }

// Lost reports whether nothing would start the pod again after an eviction, and that is allowed.
func (p *Pod) Lost() bool { return p.lost }

// Kind is the same for the pods of a workload that ask the same of a Node.
func (p *Pod) Kind() string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendln(nil, p.Workload, p.rules.key, p.requests)))
}

// Size is the greater of its request and its measured use.
func (p *Pod) Size() Size { return p.size }

// hardestFirst keeps a pod that can run anywhere from taking the only place of another.
func hardestFirst(a, b *Pod) int {
	if order := cmp.Or(cmp.Compare(a.Reach.Count, b.Reach.Count), cmp.Compare(b.size.CPU, a.size.CPU), cmp.Compare(b.size.Memory, a.size.Memory)); order != 0 {
		return order
	}
	return cmp.Compare(a.Name, b.Name)
}

// footprint is what a pod takes up on a Node.
type footprint struct {
	requests  Amounts
	use, size Size
	ports     []corev1.ContainerPort
	// apart is the workload of a pod that refuses to share a Node with its like.
	apart types.UID
}

func footprintOf(pod *corev1.Pod, use Size) footprint {
	f := footprint{requests: amountsOf(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{UseStatusResources: true})), use: use}
	f.requests.Pods, f.size = 1, Size{max(f.requests.CPU, use.CPU), max(f.requests.Memory, use.Memory)}
	addPorts := func(container *corev1.Container) {
		for _, port := range container.Ports {
			if pod.Spec.HostNetwork {
				// The API server does the same to a pod, but not to a template.
				port.HostPort = port.ContainerPort
			}
			if port.HostPort != 0 {
				f.ports = append(f.ports, port)
			}
		}
	}
	for i := range pod.Spec.InitContainers {
		if container := &pod.Spec.InitContainers[i]; ptr.Deref(container.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways {
			addPorts(container)
		}
	}
	for i := range pod.Spec.Containers {
		addPorts(&pod.Spec.Containers[i])
	}
	if keepsApart(pod) {
		f.apart = workloadOf(pod)
	}
	return f
}

// avoidedBy returns the selectors of a pod's required anti-affinity between Nodes.
func avoidedBy(pod *corev1.Pod, counts func(corev1.PodAffinityTerm) bool) (selectors []labels.Selector) {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.PodAntiAffinity == nil {
		return nil
	}
	for _, term := range pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
		if selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector); err == nil && term.TopologyKey == corev1.LabelHostname && counts(term) {
			selectors = append(selectors, selector)
		}
	}
	return selectors
}

func anyTerm(corev1.PodAffinityTerm) bool { return true }

// keepsApart knows only the commonest anti-affinity: one pod of a workload on each Node.
func keepsApart(pod *corev1.Pod) bool {
	ownNamespace := func(term corev1.PodAffinityTerm) bool {
		return len(term.Namespaces) == 0 && term.NamespaceSelector == nil
	}
	return slices.ContainsFunc(avoidedBy(pod, ownNamespace), func(selector labels.Selector) bool { return selector.Matches(labels.Set(pod.Labels)) })
}

func workloadOf(pod *corev1.Pod) types.UID {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		return owner.UID
	}
	return pod.UID
}

func clash(a, b corev1.ContainerPort) bool {
	const everyAddress = "0.0.0.0"
	ipA, ipB := cmp.Or(a.HostIP, everyAddress), cmp.Or(b.HostIP, everyAddress)
	return a.HostPort == b.HostPort && cmp.Or(a.Protocol, corev1.ProtocolTCP) == cmp.Or(b.Protocol, corev1.ProtocolTCP) &&
		(ipA == ipB || ipA == everyAddress || ipB == everyAddress)
}

// Unschedulable reports whether the scheduler has found no Node for a pod. Those of DaemonSets
// are left out, since no other Node would help them.
func Unschedulable(pod *corev1.Pod) bool {
	scheduled := condition(pod, corev1.PodScheduled)
	return pod.Spec.NodeName == "" && scheduled.Status == corev1.ConditionFalse && scheduled.Reason == corev1.PodReasonUnschedulable && moves(pod)
}

// MayWait reports whether a pod is unschedulable or gated, or has a Node whose kubelet has not yet taken it up.
// It may have bypassed the scheduler, or tolerate so much that it was bound to the Node of a sleeping host.
func MayWait(pod *corev1.Pod) bool {
	if pod.Spec.NodeName != "" {
		takenUp := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type != corev1.PodScheduled })
		return pod.Status.Phase == corev1.PodPending && !takenUp && moves(pod)
	}
	return Unschedulable(pod) || (len(pod.Spec.SchedulingGates) > 0 && moves(pod))
}

func ignored(pod *corev1.Pod) string {
	switch {
	case pod.Spec.NodeName != "":
	case len(pod.Spec.SchedulingGates) > 0:
		return fmt.Sprintf("It has the scheduling gate %s.", pod.Spec.SchedulingGates[0].Name)
	case cmp.Or(pod.Spec.SchedulerName, corev1.DefaultSchedulerName) != corev1.DefaultSchedulerName:
		return fmt.Sprintf("It is for the scheduler %s, whose rules are unknown.", pod.Spec.SchedulerName)
	case pod.Status.NominatedNodeName != "":
		return fmt.Sprintf("The scheduler is making room for it on Node %s.", pod.Status.NominatedNodeName)
	}
	return ""
}
