package placement

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

const dns = "the cluster's DNS"

// Essential names what a pod is part of, if no host could be woken without that.
func Essential(pod *corev1.Pod) string {
	name := pod.Labels["app.kubernetes.io/name"]
	switch {
	case metav1.GetControllerOfNoCopy(pod) == nil, !moves(pod):
	case pod.Labels[clusterv1.ProviderNameLabel] != "":
		return "Cluster API"
	case pod.Namespace == metav1.NamespaceSystem && pod.Labels["k8s-app"] == "kube-dns":
		return dns
	case name == "cert-manager", name == "cainjector", name == "webhook" && strings.Contains(pod.Namespace+pod.Labels["app.kubernetes.io/instance"], "cert-manager"):
		return "cert-manager"
	case strings.HasSuffix(name, "cluster-autoscaler"):
		return "cluster-autoscaler"
	}
	return ""
}

// LastHome says why a Node must keep its pods for the sake of an essential one, and is empty if it need not.
// Of Nodes that leave together, the first by name stays for all whose pods it can take.
func (c *Cluster) LastHome(node string, alsoLeaving []string) string {
	leaving := slices.Compact(slices.Sorted(slices.Values(append([]string{node}, alsoLeaving...))))
	for _, other := range slices.Clone(leaving[:slices.Index(leaving, node)]) {
		if c.lastEssential(other, leaving) != "" {
			leaving = slices.DeleteFunc(leaving, func(name string) bool { return name == other })
		}
	}
	if why := c.lastEssential(node, leaving); why != "" {
		return why
	}
	// The Node that an evicted pod was meant for may have left meanwhile.
	for _, pod := range c.stuckEssentials("", leaving) {
		if c.reopened(node).hasRoom([]*corev1.Pod{pod}, nil, slices.DeleteFunc(slices.Clone(leaving), func(name string) bool { return name == node })) {
			return describeEssential(pod)
		}
	}
	return ""
}

func (c *Cluster) lastEssential(node string, leaving []string) string {
	if stuck := c.stuckEssentials(node, leaving); len(stuck) > 0 {
		return describeEssential(stuck[0])
	}
	return ""
}

func describeEssential(pod *corev1.Pod) string {
	return fmt.Sprintf("Pod %s is part of %s, and fits on no Node that stays. Without it nothing could scale up again. "+
		"Give it another home: a Node that never sleeps, or one more replica in a pool.", nameOf(pod), Essential(pod))
}

// stuckEssentials returns those of a Node, or of none, that have neither a twin nor room on the Nodes that stay.
func (c *Cluster) stuckEssentials(node string, leaving []string) []*corev1.Pod {
	essentials := slices.DeleteFunc(slices.Clone(c.podsByName()), func(pod *corev1.Pod) bool { return Essential(pod) == "" })
	stays := func(pod *corev1.Pod) bool {
		return !slices.Contains(leaving, pod.Spec.NodeName) && condition(pod, corev1.PodReady).Status == corev1.ConditionTrue &&
			slices.ContainsFunc(c.Nodes, func(n corev1.Node) bool { return n.Name == pod.Spec.NodeName && takesPods(&n) })
	}
	var stuck, moved []*corev1.Pod
	for _, pod := range essentials {
		switch {
		case pod.Spec.NodeName != node, slices.ContainsFunc(essentials, func(other *corev1.Pod) bool { return twins(pod, other) && stays(other) }):
		case !c.hasRoom([]*corev1.Pod{pod}, moved, leaving):
			stuck = append(stuck, pod)
		default:
			moved = append(moved, pod)
		}
	}
	return stuck
}

func twins(a, b *corev1.Pod) bool {
	return metav1.GetControllerOfNoCopy(a).UID == metav1.GetControllerOfNoCopy(b).UID || (Essential(a) == dns && Essential(b) == dns)
}

// reopened returns the cluster as it would be if a Node's drain were called off.
func (c *Cluster) reopened(node string) *Cluster {
	other := *c
	other.Nodes, other.built = slices.Clone(c.Nodes), nil
	for i := range other.Nodes {
		if n := &other.Nodes[i]; n.Name == node {
			n.Spec.Unschedulable = false
			n.Spec.Taints = slices.DeleteFunc(slices.Clone(n.Spec.Taints), func(taint corev1.Taint) bool {
				return taint.Key == corev1.TaintNodeUnschedulable || slices.Contains(goingTaints, taint.Key)
			})
		}
	}
	return &other
}
