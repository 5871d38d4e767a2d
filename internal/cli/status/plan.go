package status

import (
	"cmp"
	"fmt"
	"slices"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

// Plan is what the planner says of a PowerCluster as a whole.
type Plan struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// IdleWatts is of the hosts of the pools with scaling Policy.
	IdleWatts *infrav1.PlannedWatts `json:"idleWatts,omitempty"`
	// PendingPods are the first of PendingPodCount.
	PendingPods     []infrav1.PendingPod `json:"pendingPods,omitempty"`
	PendingPodCount int32                `json:"pendingPodCount,omitempty"`
}

type hostKey struct{ namespace, name string }

// intents returns what the planner wants of each host.
func intents(clusters []infrav1.PowerCluster) map[hostKey]infrav1.PlannedHost {
	all := map[hostKey]infrav1.PlannedHost{}
	for i := range clusters {
		if plan := clusters[i].Status.Plan; plan != nil {
			for _, host := range plan.Hosts {
				all[hostKey{clusters[i].Namespace, host.Name}] = host
			}
		}
	}
	return all
}

// whyOn says what keeps a host awake that the planner has no say in.
func whyOn(host survey.Host, row Host) string {
	switch {
	case row.State != infrav1.StateAwake:
		return ""
	case row.Machine != "" && host.Pool != nil:
		setters := map[infrav1.Scaling]string{infrav1.ScalingAutoscaler: "the autoscaler", infrav1.ScalingAllHosts: "the number of its hosts", infrav1.ScalingPolicy: "the planner"}
		return fmt.Sprintf("It is a replica of pool %s, which is scaled by %s.", host.Pool.GetName(), cmp.Or(setters[scalingOf(host.Pool)], "hand"))
	case row.Machine != "":
		return "Machine " + row.Machine + " has it."
	case row.Mode == infrav1.ModeAlwaysOff:
		return "Its mode is AlwaysOff, but it has not gone to sleep yet."
	case row.Mode != infrav1.ModeAuto:
		return fmt.Sprintf("Its mode is %s.", row.Mode)
	}
	return "It has no Machine. See its note or problem."
}

// addPlans covers the pending pods: all, or those that wait for the report's hosts.
func (r *Report) addPlans(clusters []infrav1.PowerCluster, all bool) {
	for i := range clusters {
		cluster := &clusters[i]
		status := cluster.Status.Plan
		if status == nil {
			continue
		}
		plan := Plan{Namespace: cluster.Namespace, Name: cluster.Name, IdleWatts: status.IdleWatts, PendingPods: status.PendingPods, PendingPodCount: status.PendingPodCount}
		if !all {
			plan.PendingPods = slices.DeleteFunc(slices.Clone(plan.PendingPods), func(pod infrav1.PendingPod) bool {
				return !slices.ContainsFunc(r.Hosts, func(host Host) bool { return host.Namespace == cluster.Namespace && host.Name == pod.Host })
			})
			plan.IdleWatts, plan.PendingPodCount = nil, 0
		}
		if plan.IdleWatts != nil || len(plan.PendingPods) > 0 {
			r.Plans = append(r.Plans, plan)
		}
		if status.Problem != "" {
			r.about(clusterKind, cluster).problem("", "No pending pod wakes a host. "+status.Problem)
		}
	}
}

func (l layout) pendingPods(r Report) string {
	var remarks []Remark
	var more string
	colour := plugin.Bold
	for _, plan := range r.Plans {
		for _, pod := range plan.PendingPods {
			remarks = append(remarks, Remark{Kind: podKind, Namespace: plan.Namespace, Name: pod.Pod, Message: pod.Message})
			if pod.Outlook == infrav1.OutlookBlocked {
				colour = plugin.Red
			}
		}
		if left := int(plan.PendingPodCount) - len(plan.PendingPods); left > 0 {
			more += l.Wrap("  ", fmt.Sprintf("And %d more in cluster %s.", left, l.name(plan.Namespace, plan.Name)))
		}
	}
	return l.section(colour, "Pending pods", remarks) + more
}

// reasons says why each host is on, and what is to change.
func (l layout) reasons(r Report) string {
	var remarks []Remark
	for _, host := range r.Hosts {
		if host.Why != "" {
			remarks = append(remarks, Remark{Kind: hostKind, Namespace: host.Namespace, Name: host.Name, Message: host.describeIntent(r) + host.Why})
		}
	}
	text := l.section(plugin.Bold, "Why hosts are on", remarks)
	for _, plan := range r.Plans {
		if watts := plan.IdleWatts; watts != nil && !watts.Now.Equal(watts.Planned) {
			text += l.Wrap("  ", fmt.Sprintf("With these changes the Policy pools of cluster %s would idle at %d W, and not at %d W as now.", l.name(plan.Namespace, plan.Name), watts.Planned.Value(), watts.Now.Value()))
		}
	}
	return text
}

func (h Host) describeIntent(r Report) string {
	advice := slices.ContainsFunc(r.Pools, func(pool Pool) bool {
		return pool.Namespace == h.Namespace && pool.Name == h.Pool && pool.Action == infrav1.PolicyRecommend
	})
	verb, changes := map[infrav1.HostIntent]string{infrav1.IntentSleep: "sleep", infrav1.IntentWake: "wake"}[h.Intent]
	switch {
	case !changes:
		return ""
	case advice:
		return "Would " + verb + ". "
	}
	return "To " + verb + ". "
}
