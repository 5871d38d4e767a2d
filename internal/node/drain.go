package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/kubectl/pkg/drain"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// podsNamed is how many pods a message names.
const podsNamed = 3

// Drain is the pods that must leave a Node before its host is shut down.
type Drain struct {
	helper *drain.Helper
	// remaining are all of them, and next those whose turn it is to be evicted.
	remaining, next []corev1.Pod
	// byOrder are those that have not been evicted yet, and may be.
	byOrder map[int32][]corev1.Pod
}

// PlanDrain lists the pods that must still leave a Node. As with Cluster API,
// DaemonSet pods, static pods and those that a rule skips may stay.
func PlanDrain(ctx context.Context, clientset kubernetes.Interface, nodeName string, rules DrainRules) (*Drain, error) {
	plan := &Drain{helper: &drain.Helper{
		Ctx: ctx, Client: clientset, Out: io.Discard, ErrOut: io.Discard,
		Force: true, IgnoreAllDaemonSets: true, DeleteEmptyDirData: true, GracePeriodSeconds: -1,
	}}
	list, errs := plan.helper.GetPodsForDeletion(nodeName)
	if len(errs) > 0 {
		return nil, fmt.Errorf("listing the pods of Node %s: %w", nodeName, errors.Join(errs...))
	}

	namespaces := map[string]*corev1.Namespace{}
	byOrder := map[int32][]corev1.Pod{}
	var first int32
	for _, pod := range list.Pods() {
		if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
			continue
		}
		if len(rules) > 0 && namespaces[pod.Namespace] == nil {
			namespace, err := clientset.CoreV1().Namespaces().Get(ctx, pod.Namespace, metav1.GetOptions{})
			if err != nil {
				return nil, fmt.Errorf("reading the namespace of pod %s: %w", pod.Name, err)
			}
			namespaces[pod.Namespace] = namespace
		}
		behavior, order := rules.forPod(&pod, namespaces[pod.Namespace])
		if behavior == clusterv1.MachineDrainRuleDrainBehaviorSkip {
			continue
		}
		if len(plan.remaining) == 0 || order < first {
			first = order
		}
		plan.remaining = append(plan.remaining, pod)
		if behavior == clusterv1.MachineDrainRuleDrainBehaviorDrain && pod.DeletionTimestamp.IsZero() {
			byOrder[order] = append(byOrder[order], pod)
		}
	}
	plan.next, plan.byOrder = byOrder[first], byOrder
	return plan, nil
}

// Blocking names the pods that remain, and is empty if none does.
func (d *Drain) Blocking() string {
	if len(d.remaining) == 0 {
		return ""
	}
	var names []string
	for _, pod := range d.remaining {
		names = append(names, pod.Namespace+"/"+pod.Name)
	}
	slices.Sort(names)
	switch {
	case len(names) == 1:
		return "pod " + names[0]
	case len(names) > podsNamed:
		return fmt.Sprintf("pods %s and %d more", strings.Join(names[:podsNamed], ", "), len(names)-podsNamed)
	}
	return "pods " + strings.Join(names, ", ")
}

// Evicted reports whether every pod that remains has been told to end.
func (d *Drain) Evicted() bool {
	return !slices.ContainsFunc(d.remaining, func(pod corev1.Pod) bool { return pod.DeletionTimestamp.IsZero() })
}

// SkipEvicted gives the turn to the pods behind those that wait for a kubelet that is gone.
func (d *Drain) SkipEvicted() {
	if len(d.next) == 0 && len(d.byOrder) > 0 {
		d.next = d.byOrder[slices.Min(slices.Collect(maps.Keys(d.byOrder)))]
	}
}

// Evict asks the pods whose turn it is to leave, and does not wait for them. It
// returns why the first one that may not leave yet was refused.
func (d *Drain) Evict() (refusal string, err error) {
	var errs []error
	for _, pod := range d.next {
		err := d.helper.EvictPod(pod, policyv1.SchemeGroupVersion)
		budget, held := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause)
		switch {
		case held && refusal == "":
			refusal = fmt.Sprintf("Pod %s/%s may not be evicted yet: %s.", pod.Namespace, pod.Name, strings.TrimSuffix(budget.Message, "."))
		case held, err == nil, apierrors.IsNotFound(err), apierrors.IsTooManyRequests(err):
		// The pods of a namespace that is being deleted go by themselves.
		case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		default:
			errs = append(errs, fmt.Errorf("evicting pod %s/%s: %w", pod.Namespace, pod.Name, err))
		}
	}
	return refusal, errors.Join(errs...)
}
