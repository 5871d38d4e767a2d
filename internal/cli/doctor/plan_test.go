package doctor

import (
	"testing"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

func TestPendingPods(t *testing.T) {
	waits := func(outlook infrav1.PodOutlook, message string) func(*world) {
		return func(w *world) {
			w.power.Status.Plan = &infrav1.PlanStatus{PendingPodCount: 1, PendingPods: []infrav1.PendingPod{{Pod: "ml/train", Outlook: outlook, Message: message}}}
		}
	}
	warned := results{"pending-pods": warning}
	run(t, []scenario{
		{"none waits", func(w *world) { w.power.Status.Plan = &infrav1.PlanStatus{} }, nil, ""},
		{"its host is coming", waits(infrav1.OutlookComing, "Host b is coming for it."), nil, ""},
		{"it is left to someone else", waits(infrav1.OutlookIgnored, "It is gated."), nil, ""},
		{"it fits no host", waits(infrav1.OutlookNoHost, "It fits no host that sleeps."), warned,
			"pending-pods: Pod ml/train\n  Cause    It is Pending. It fits no host that sleeps.\n  Remedy   Change what the pod asks for"},
		{"its host is in a pool that is scaled by hand", func(w *world) {
			w.manual()
			waits(infrav1.OutlookBlocked, "Host b could run it, but home-workers is scaled by hand.")(w)
		}, warned, "pending-pods: Pod ml/train\n  Cause    It is Pending. Host b could run it, but home-workers is scaled by hand.\n  Remedy   Follow that message"},
		{"more wait than are listed", func(w *world) {
			waits(infrav1.OutlookNoHost, "It fits no host that sleeps.")(w)
			w.power.Status.Plan.PendingPodCount = 8
		}, warned, "7 more pods are Pending."},
		{"the pods cannot be judged", func(w *world) { w.power.Status.Plan = &infrav1.PlanStatus{Problem: "Pods cannot be listed."} },
			results{"pending-pods": failed}, "No pending pod wakes a host. Pods cannot be listed."},
	})
}

func TestPodSizes(t *testing.T) {
	policy := func(w *world) { w.powerPool.Spec.Scaling = infrav1.ScalingPolicy }
	unmeasured := func(edits ...func(*world)) func(*world) {
		return func(w *world) {
			delete(w.served, podMetricsKind)
			for _, edit := range edits {
				edit(w)
			}
		}
	}
	run(t, []scenario{
		{"a policy has metrics", policy, nil, ""},
		{"or none", unmeasured(policy), results{"pod-sizes": warning}, "Install metrics-server"},
		{"the autoscaler needs none", unmeasured(), nil, ""},
		{"nor does a policy that goes by load", unmeasured(policy, func(w *world) { w.powerPool.Spec.Load = &infrav1.Load{} }), nil, ""},
		{"or by schedules", unmeasured(policy, func(w *world) { w.powerPool.Spec.Schedules = []infrav1.Schedule{{}} }), nil, ""},
		{"those of the pods' own cluster count", unmeasured(policy, (*world).goRemote), nil, ""},
		{"and no others", func(w *world) { policy(w); w.goRemote(); w.theirs.served = nil }, results{"pod-sizes": warning}, "does not serve metrics.k8s.io"},
	})
}
