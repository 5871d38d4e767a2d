package doctor

import (
	"slices"
	"strings"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

// checkPendingPods passes on what the planner says of the pods for which no host is coming.
func checkPendingPods(s *snapshot) []finding {
	var findings []finding
	for _, c := range s.clusters {
		if c.power == nil || c.power.Status.Plan == nil {
			continue
		}
		plan := c.power.Status.Plan
		if plan.Problem != "" {
			findings = append(findings, c.object().fault("No pending pod wakes a host. %s", plan.Problem).fix("Mend that. The check kubeconfig-rights names any right that is missing."))
		}
		for _, pod := range plan.PendingPods {
			o := object{Kind: "Pod"}
			o.Namespace, o.Name, _ = strings.Cut(pod.Pod, "/")
			switch pod.Outlook {
			case infrav1.OutlookBlocked:
				findings = append(findings, o.warning("It is Pending. %s", pod.Message).fix("Follow that message, and the pod gets its host."))
			case infrav1.OutlookNoHost:
				findings = append(findings, o.warning("It is Pending. %s", pod.Message).fix("Change what the pod asks for, make room on a Node that is awake, or add a host."))
			case infrav1.OutlookComing, infrav1.OutlookIgnored:
			}
		}
		// Those that need a person come first, so the rest may too only if the last one does.
		if listed := len(plan.PendingPods); listed > 0 && int(plan.PendingPodCount) > listed && needsPerson(plan.PendingPods[listed-1]) {
			findings = append(findings, c.object().warning("%d more pods are Pending.", int(plan.PendingPodCount)-listed).fix("See to those above, and run this again."))
		}
	}
	return findings
}

func checkPodSizes(s *snapshot) []finding {
	var findings []finding
	for _, c := range s.clusters {
		if !slices.ContainsFunc(s.Pools, func(pool *survey.Pool) bool {
			return s.cluster(pool.GetNamespace(), pool.ClusterName) == c && goesByPods(pool)
		}) {
			continue
		}
		switch metrics := c.workload.metrics; {
		case metrics.err != nil:
			findings = append(findings, c.object().unread("Whether it serves metrics.k8s.io", metrics.err))
		case !metrics.value:
			findings = append(findings, c.object().warning("%s", plugin.WithoutMetrics).fix("Install metrics-server. Until then, give every pod a request for CPU or memory."))
		}
	}
	return findings
}

func goesByPods(pool *survey.Pool) bool {
	return scaling(pool) == infrav1.ScalingPolicy && pool.PowerPool.Spec.Load == nil && len(pool.PowerPool.Spec.Schedules) == 0
}

func needsPerson(pod infrav1.PendingPod) bool {
	return pod.Outlook == infrav1.OutlookBlocked || pod.Outlook == infrav1.OutlookNoHost
}
