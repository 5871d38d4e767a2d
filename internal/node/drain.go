package node

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/core/reconcilers/machine/drain"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// podsNamed is how many pods a message names.
const podsNamed = 3

// Drainer drains Nodes with Cluster API's own code, and so by the same rules.
type Drainer struct {
	// Management and Workload must not read from a cache.
	Management client.Reader
	Workload   client.Client
	Cluster    *clusterv1.Cluster
	// Machine is nil for a host without one, which gets the MachineDrainRules for every Machine.
	Machine *clusterv1.Machine
}

// Drain is the pods that must leave a Node before its host is shut down.
type Drain struct {
	drainer   Drainer
	nodeName  string
	pods      *drain.PodDeleteList
	remaining []*corev1.Pod
	// skipEvicted is set when no kubelet will end the pods that have been evicted.
	skipEvicted bool
	rules       *ruleReader
}

// ruleReader passes for the client that Cluster API asks for, and only lists MachineDrainRules with.
type ruleReader struct {
	client.Client
	reader client.Reader
	// drains is set once a rule has been seen that says Drain. With invert, such a rule says Skip.
	drains, invert bool
}

func (c *ruleReader) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	err := c.reader.List(ctx, list, options...)
	if rules, ok := list.(*clusterv1.MachineDrainRuleList); ok {
		for i := range rules.Items {
			if drain := &rules.Items[i].Spec.Drain; drain.Behavior == clusterv1.MachineDrainRuleDrainBehaviorDrain {
				if c.drains = true; c.invert {
					drain.Behavior = clusterv1.MachineDrainRuleDrainBehaviorSkip
				}
			}
		}
	}
	return err
}

// podReader mends two things in how Cluster API lists the pods to drain.
type podReader struct {
	client.Client
	err error
}

// Get keeps its error. Cluster API loses that, and would evict a pod whose DaemonSet it could not read.
func (c *podReader) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	err := c.Client.Get(ctx, key, object, options...)
	c.err = cmp.Or(c.err, client.IgnoreNotFound(err))
	return err
}

// List hides finished pods, behind which those of a later order would wait for ever.
func (c *podReader) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	err := c.Client.List(ctx, list, options...)
	if pods, ok := list.(*corev1.PodList); ok {
		pods.Items = slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
			return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
		})
	}
	return err
}

func (d Drainer) helper(rules *ruleReader) drain.Helper {
	return drain.Helper{Client: rules, RemoteClient: d.Workload, GracePeriodSeconds: -1}
}

func (d Drainer) list(ctx context.Context, helper drain.Helper, nodeName string) (*drain.PodDeleteList, error) {
	machine := cmp.Or(d.Machine, &clusterv1.Machine{ObjectMeta: metav1.ObjectMeta{Namespace: d.Cluster.Namespace}})
	workload := &podReader{Client: d.Workload}
	helper.RemoteClient = workload
	pods, err := helper.GetPodsForEviction(ctx, d.Cluster, machine, nodeName)
	if err = cmp.Or(err, workload.err); err != nil {
		return nil, fmt.Errorf("listing the pods of Node %s: %w", nodeName, err)
	}
	return pods, nil
}

// Plan lists the pods that must still leave a Node. DaemonSet pods, static
// pods, finished ones and those that a rule skips may stay.
func (d Drainer) Plan(ctx context.Context, nodeName string) (*Drain, error) {
	rules := &ruleReader{reader: d.Management}
	pods, err := d.list(ctx, d.helper(rules), nodeName)
	if err != nil {
		return nil, err
	}
	return &Drain{drainer: d, nodeName: nodeName, pods: pods, remaining: pods.Pods(), rules: rules}, nil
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
	return !slices.ContainsFunc(d.remaining, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp.IsZero() })
}

// SkipEvicted gives the turn to the pods behind those whose grace period has ended, and that wait for a kubelet that is gone.
func (d *Drain) SkipEvicted() { d.skipEvicted = true }

// Evict asks the pods whose turn it is to leave, and does not wait for them. It
// returns why one of them was refused, if any was.
func (d *Drain) Evict(ctx context.Context) (refusal string, err error) {
	helper, pods := d.drainer.helper(d.rules), d.pods
	if d.skipEvicted {
		helper.SkipWaitForDeleteTimeoutSeconds = 1
		if pods, err = d.drainer.list(ctx, helper, d.nodeName); err != nil {
			return "", err
		}
	}
	// Cluster API logs each pass.
	refused := helper.EvictPods(ctrl.LoggerInto(ctx, ctrl.LoggerFrom(ctx).V(4)), pods).PodsFailedEviction
	if len(refused) == 0 {
		return "", nil
	}
	why := slices.Min(slices.Collect(maps.Keys(refused)))
	return fmt.Sprintf("Pod %s could not be evicted yet: %.1000s.", client.ObjectKeyFromObject(refused[why][0]), strings.TrimSuffix(why, ".")), nil
}
