package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/planning"
)

const (
	podPool = "pods"
	// autoscalerScan is its default. Pods come at any point of it.
	autoscalerScan = 10 * time.Second
	generatedSites = 1000
)

// plans measures how soon a pod has a host woken, and the planner by itself.
func plans(ctx context.Context, s settings, r *report) error {
	const figure = "Pod marked unschedulable to wake signal"
	show := func(all samples) string {
		return fmt.Sprintf("p95 %.1f s, median %.1f s", all.quantile(0.95).Seconds(), all.median().Seconds())
	}
	ours, err := wakesForPods(ctx, s.rounds, "")
	if err != nil {
		return err
	}
	r.add(figure, show(ours), "p95 under 4 s", ours.quantile(0.95) < 4*time.Second)
	if autoscaler := os.Getenv("CLUSTER_AUTOSCALER_BIN"); autoscaler == "" {
		r.note("The autoscaler was not measured, because CLUSTER_AUTOSCALER_BIN is not set.")
	} else {
		theirs, err := wakesForPods(ctx, s.rounds, autoscaler)
		if err != nil {
			return err
		}
		r.note("%s, through the autoscaler: %s", figure, show(theirs))
	}

	var small, large samples
	for range s.runs {
		small, large = append(small, planning.TimePlan(100, 3000)), append(large, planning.TimePlan(1000, 30000))
	}
	r.add("One plan for 1,000 hosts and 30,000 pods", fmt.Sprintf("%d ms", large.median().Milliseconds()), "under 1 s", large.median() < time.Second)
	r.ratio("The same, against 100 and 3,000", "%.3f s", large.median().Seconds(), small.median().Seconds(), 12)
	near := planning.NearBest(generatedSites)
	r.add(fmt.Sprintf("Of %d sites, those that rest within 10%% of the best watts", generatedSites), fmt.Sprintf("%.1f%%", 100*near), "95%", near >= 0.95)
	return nil
}

// wakesForPods has pods come one by one that each need another host. The planner scales the pool, unless an autoscaler is given.
func wakesForPods(ctx context.Context, pods int, autoscaler string) (took samples, err error) {
	err = inWorld(ctx, powerhost, func(w *world) error {
		hosts, err := w.addPool(ctx, podPool, slices.Repeat([]kind{redfish}, pods)...)
		if err != nil {
			return err
		}
		// Only a Node that has been seen can be planned with.
		if _, _, err := w.cycle(ctx, podPool, pods); err != nil {
			return err
		}
		scaling := infrav1.ScalingPolicy
		if autoscaler != "" {
			scaling = infrav1.ScalingAutoscaler
			if _, err := w.lab.StartAutoscaler(ctx, autoscaler, site); err != nil {
				return err
			}
		}
		patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"scaling":%q}}`, scaling))
		if err := w.client.Patch(ctx, &infrav1.PowerPool{ObjectMeta: named(podPool)}, patch); err != nil {
			return err
		}
		phases := rand.New(rand.NewPCG(1, 1))
		for i := range pods {
			gap := calm
			if autoscaler != "" {
				gap = autoscalerScan
			}
			if err := pause(ctx, calm+time.Duration(phases.Int64N(int64(gap)))); err != nil {
				return err
			}
			one, err := w.wakeForPod(ctx, fmt.Sprintf("pod-%d", i), hosts)
			if err != nil {
				return err
			}
			took = append(took, one)
		}
		return nil
	})
	return took, err
}

// wakeForPod returns once the pod has a Node.
func (w *world) wakeForPod(ctx context.Context, name string, hosts []*host) (time.Duration, error) {
	pod := &corev1.Pod{ObjectMeta: named(name), Spec: corev1.PodSpec{Containers: []corev1.Container{{
		Name: "main", Image: "none", Ports: []corev1.ContainerPort{{ContainerPort: 80, HostPort: 80}},
	}}}}
	if err := w.client.Create(ctx, pod); err != nil {
		return 0, err
	}
	await := func(interval time.Duration, done func() bool) error {
		return wait.PollUntilContextTimeout(ctx, interval, patience, true, func(ctx context.Context) (bool, error) {
			err := w.client.Get(ctx, client.ObjectKeyFromObject(pod), pod)
			return done(), err
		})
	}
	if err := await(5*time.Millisecond, func() bool { return len(pod.Status.Conditions) > 0 }); err != nil {
		return 0, err
	}
	marked := time.Now()
	if err := await(200*time.Millisecond, func() bool { return pod.Spec.NodeName != "" }); err != nil {
		return 0, err
	}
	i := slices.IndexFunc(hosts, func(h *host) bool { return h.object.Name == pod.Spec.NodeName && h.BootedAt().After(marked) })
	if i < 0 {
		return 0, fmt.Errorf("pod %s went to Node %s, which was not woken for it", name, pod.Spec.NodeName)
	}
	return hosts[i].BootedAt().Sub(marked), nil
}
