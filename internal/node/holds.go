package node

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/host"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
)

// cause is why a pod is still on its Node.
type cause int

const (
	cameBack cause = iota
	work
	budget
	ending
	awaited
	causeCount
)

// remedies end the sentences about the pods of each cause.
var remedies = [causeCount]string{
	cameBack: "Have its tolerations leave out the taint " + infrav1.UnclaimedTaint + ", or give its template the label " + clusterv1.PodDrainLabel + "=skip to let it go down with the host.",
	work:     "Let it end, delete it, or annotate it with " + placement.SafeToEvict + "=true.",
	budget:   "Make room for another replica, or relax the budget.",
	ending:   "Look at its finalizers and its grace period.",
	awaited:  "Let it end, or delete it.",
}

// longestWhy leaves room in the message of a condition.
const longestWhy = 30000

// Describe says what holds the drain, which began at start. Only one that is overdue is worth a look at the budgets.
func (d *Drain) Describe(ctx context.Context, start time.Time, overdue bool) (*host.Pods, error) {
	pods := &host.Pods{Blocking: d.Blocking(), Evicted: d.Evicted()}
	unruled, err := d.withoutDrainRule(ctx)
	if err != nil {
		return nil, err
	}
	budgets := &policyv1.PodDisruptionBudgetList{}
	if overdue && !pods.Evicted {
		if err := d.drainer.Workload.List(ctx, budgets); err != nil {
			return nil, fmt.Errorf("listing PodDisruptionBudgets: %w", err)
		}
	}

	var said [causeCount][]string
	for _, pod := range d.remaining {
		say := func(c cause, what string) {
			said[c] = append(said[c], fmt.Sprintf("Pod %s %s.", client.ObjectKeyFromObject(pod), what))
		}
		switch refusing := placement.BudgetsOf(pod, budgets.Items); {
		case !pod.DeletionTimestamp.IsZero():
			say(ending, "has been evicted, and does not end")
		case placement.Work(pod) != "" && unruled(pod):
			say(work, placement.Work(pod))
		case placement.ToleratesDrain(pod) && !start.IsZero() && !pod.CreationTimestamp.Time.Before(start.Truncate(time.Second)):
			say(cameBack, "tolerates the cordon, so each eviction starts another on this Node")
		case len(refusing) > 0:
			say(budget, "is held by PodDisruptionBudget "+strings.Join(refusing, " and "))
		default:
			say(awaited, "is awaited under a MachineDrainRule or its drain label, or its eviction is refused")
		}
	}
	switch {
	case len(said[cameBack]) > 0:
		pods.Hold = host.ForTolerations
	case len(said[work]) > 0:
		pods.Hold = host.ForWork
	}
	// The others have not had their turn.
	if pods.Hold != host.NoHold {
		said[awaited] = nil
	}
	if !overdue {
		said[ending] = nil
	}
	var why []string
	for c, sentences := range said {
		if len(sentences) > 0 {
			why = append(append(why, slices.Sorted(slices.Values(sentences))...), remedies[c])
		}
	}
	pods.Why = fmt.Sprintf("%.*s", longestWhy, strings.Join(why, " "))
	return pods, nil
}

// withoutDrainRule tells the pods that no MachineDrainRule says to drain. Cluster API keeps to itself which rule it applied.
func (d *Drain) withoutDrainRule(ctx context.Context) (func(*corev1.Pod) bool, error) {
	unruled := d.remaining
	if d.rules.drains && slices.ContainsFunc(unruled, func(pod *corev1.Pod) bool { return placement.Work(pod) != "" }) {
		pods, err := d.drainer.list(ctx, d.drainer.helper(&ruleReader{reader: d.drainer.Management, invert: true}), d.nodeName)
		if err != nil {
			return nil, err
		}
		unruled = pods.Pods()
	}
	return func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(unruled, func(other *corev1.Pod) bool { return other.UID == pod.UID })
	}, nil
}

// HasEssentials reports whether a pod remains without which no host could be woken.
func (d *Drain) HasEssentials() bool {
	return slices.ContainsFunc(d.remaining, func(pod *corev1.Pod) bool { return placement.Essential(pod) != "" })
}

// EssentialsWait reports whether such a pod has no Node.
func EssentialsWait(ctx context.Context, workload client.Reader) (bool, error) {
	waiting := &corev1.PodList{}
	if err := workload.List(ctx, waiting, client.MatchingFields{"spec.nodeName": ""}); err != nil {
		return false, fmt.Errorf("listing the pods without a Node: %w", err)
	}
	return slices.ContainsFunc(waiting.Items, func(pod corev1.Pod) bool { return placement.Essential(&pod) != "" }), nil
}
