package node

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// templateGenerationLabel says on a DaemonSet's pod which of its templates that was made from.
const templateGenerationLabel = "pod-template-generation"

// Rollouts names, for each Node, the DaemonSets that are being rolled out and have a pod there. On a Node that
// sleeps, an old pod never ends and a new one never starts, and either counts against maxUnavailable.
func Rollouts(ctx context.Context, uncached client.Reader) (map[string]string, error) {
	sets := &appsv1.DaemonSetList{}
	if err := uncached.List(ctx, sets); err != nil {
		return nil, fmt.Errorf("listing the cluster's DaemonSets: %w", err)
	}
	byNode := map[string]string{}
	for i := range sets.Items {
		set := &sets.Items[i]
		selector, err := metav1.LabelSelectorAsSelector(set.Spec.Selector)
		if err != nil || set.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType || set.Status.UpdatedNumberScheduled >= set.Status.DesiredNumberScheduled {
			continue
		}
		pods := &corev1.PodList{}
		if err := uncached.List(ctx, pods, client.InNamespace(set.Namespace), client.MatchingLabelsSelector{Selector: selector}); err != nil {
			return nil, fmt.Errorf("listing the pods of DaemonSet %s: %w", set.Name, err)
		}
		own := slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return !metav1.IsControlledBy(&pod, set) })
		// Without an old pod, it only has yet to reach a new Node.
		generation := set.Annotations[appsv1.DeprecatedTemplateGeneration]
		if !slices.ContainsFunc(own, func(pod corev1.Pod) bool { return pod.Labels[templateGenerationLabel] != generation }) {
			continue
		}
		name := "DaemonSet " + set.Namespace + "/" + set.Name + " (generation " + strconv.FormatInt(set.Generation, 10) + ")"
		for j := range own {
			if node := own[j].Spec.NodeName; !strings.HasSuffix(byNode[node], name) {
				byNode[node] = strings.TrimPrefix(byNode[node]+" and "+name, " and ")
			}
		}
	}
	return byNode, nil
}
