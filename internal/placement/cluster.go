// Package placement tells whether a Node's pods may leave it and have somewhere
// to go. Only Gather does I/O.
//
// It is no scheduler: it knows nothing of affinity between pods, topology spread,
// resource claims or limits on attached volumes. Unschedulable shows where that mattered.
package placement

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Cluster is what decides where pods can run.
type Cluster struct {
	Nodes   []corev1.Node
	Pods    []corev1.Pod
	Budgets []policyv1.PodDisruptionBudget
	Claims  []corev1.PersistentVolumeClaim
	Volumes []corev1.PersistentVolume
	// DrainRules are those of the management cluster, and may be left out.
	DrainRules []clusterv1.MachineDrainRule

	sorted []*corev1.Pod
}

// Gather reads a workload cluster. The reader must have no cache, which would
// keep every pod from then on.
func Gather(ctx context.Context, workload client.Reader) (*Cluster, error) {
	var (
		nodes   corev1.NodeList
		pods    corev1.PodList
		budgets policyv1.PodDisruptionBudgetList
		claims  corev1.PersistentVolumeClaimList
		volumes corev1.PersistentVolumeList
	)
	unfinished := client.MatchingFieldsSelector{Selector: fields.AndSelectors(
		fields.OneTermNotEqualSelector("status.phase", string(corev1.PodSucceeded)),
		fields.OneTermNotEqualSelector("status.phase", string(corev1.PodFailed)),
	)}
	for _, kind := range []struct {
		name    string
		list    client.ObjectList
		options []client.ListOption
	}{
		{"Nodes", &nodes, nil},
		{"pods", &pods, []client.ListOption{unfinished}},
		{"PodDisruptionBudgets", &budgets, nil},
		{"PersistentVolumeClaims", &claims, nil},
		{"PersistentVolumes", &volumes, nil},
	} {
		if err := workload.List(ctx, kind.list, kind.options...); err != nil {
			return nil, fmt.Errorf("listing the cluster's %s: %w", kind.name, err)
		}
	}
	return &Cluster{Nodes: nodes.Items, Pods: pods.Items, Budgets: budgets.Items, Claims: claims.Items, Volumes: volumes.Items}, nil
}

// Obstacle says in sentences why a Node cannot go, and is empty if it can. The
// Nodes that are also leaving take no pods, and theirs need room and budgets too.
func (c *Cluster) Obstacle(node string, alsoLeaving ...string) string {
	index := slices.IndexFunc(c.Nodes, func(n corev1.Node) bool { return n.Name == node })
	if index < 0 {
		return fmt.Sprintf("Node %s is not in the cluster, so its pods are unknown.", node)
	}
	if c.Nodes[index].Annotations[ScaleDownDisabled] == "true" {
		return fmt.Sprintf("Node %s has the annotation %s=true.", node, ScaleDownDisabled)
	}

	own, ahead := c.movers(node, alsoLeaving)
	for _, pod := range own {
		if reason := pinned(pod); reason != "" {
			return reason
		}
	}
	if reason := c.overBudget(own, ahead); reason != "" {
		return reason
	}
	return c.withoutRoom(own, ahead, append([]string{node}, alsoLeaving...))
}

// movers returns the pods that must leave a Node, and those that will have asked for a place before they do.
func (c *Cluster) movers(node string, alsoLeaving []string) (own, ahead []*corev1.Pod) {
	for _, pod := range c.podsByName() {
		switch {
		case !moves(pod):
		case pod.Spec.NodeName == node:
			own = append(own, pod)
		case slices.Contains(alsoLeaving, pod.Spec.NodeName), pod.Spec.NodeName == "" && len(pod.Spec.SchedulingGates) == 0:
			ahead = append(ahead, pod)
		}
	}
	return own, ahead
}

// Stranded is a pod for which the scheduler has found no Node.
type Stranded struct {
	// Name is namespace/name.
	Name string
	UID  types.UID
	// Created is by the API server's clock.
	Created time.Time
	// Message is the scheduler's.
	Message string
}

// Unschedulable returns the stranded pods by name. Those of DaemonSets are left
// out, since no other Node would help them.
func (c *Cluster) Unschedulable() []Stranded {
	var stranded []Stranded
	for _, pod := range c.podsByName() {
		scheduled := condition(pod, corev1.PodScheduled)
		if moves(pod) && pod.Spec.NodeName == "" && scheduled.Status == corev1.ConditionFalse && scheduled.Reason == corev1.PodReasonUnschedulable {
			stranded = append(stranded, Stranded{Name: nameOf(pod), UID: pod.UID, Created: pod.CreationTimestamp.Time, Message: scheduled.Message})
		}
	}
	return stranded
}

// podsByName keeps a message the same from one look to the next.
func (c *Cluster) podsByName() []*corev1.Pod {
	if len(c.sorted) == len(c.Pods) {
		return c.sorted
	}
	pods := make([]*corev1.Pod, len(c.Pods))
	for i := range c.Pods {
		pods[i] = &c.Pods[i]
	}
	slices.SortFunc(pods, func(a, b *corev1.Pod) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	c.sorted = pods
	return pods
}

func nameOf(pod *corev1.Pod) string { return pod.Namespace + "/" + pod.Name }

func condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}
