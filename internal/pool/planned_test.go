package pool

import (
	"cmp"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/placement"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/planner"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

// scheduledPool has two Machines, of which the planner has marked the first, a quick and a slow host asleep, and a window for three.
func scheduledPool(start infrav1.CronLine) *survey.Pool {
	named := func(name string, wakeSeconds int32) edit {
		return func(h fleet.Host) { h.Name, h.Record.Spec.Timings.WakeSeconds = name, []int32{10, wakeSeconds} }
	}
	return &survey.Pool{
		Object: &clusterv1.MachineSet{ObjectMeta: metav1.ObjectMeta{Name: "a", Annotations: map[string]string{infrav1.FollowedAnnotation: "a"}}},
		Kind:   infrav1.MachineSetKind, ClusterName: "home", Replicas: 2, Template: &infrav1.PowerMachineTemplate{},
		PowerPool: &infrav1.PowerPool{
			ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{infrav1.AdoptedAnnotation: "true"}},
			Spec:       infrav1.PowerPoolSpec{Scaling: infrav1.ScalingPolicy, UnneededSeconds: new(int32), Schedules: []infrav1.Schedule{{Start: start, End: "0 19 * * *", Replicas: 3}}},
		},
		Machines: []*clusterv1.Machine{
			{ObjectMeta: metav1.ObjectMeta{Name: "ma", Annotations: map[string]string{clusterv1.DeleteMachineAnnotation: PlannersMark}}},
			{ObjectMeta: metav1.ObjectMeta{Name: "mb"}},
		},
		Hosts: []fleet.Host{
			host(infrav1.StateAwake, named("a", 60), heldBy("ma")), host(infrav1.StateAwake, named("b", 60), heldBy("mb")),
			host(infrav1.StateAsleep, named("quick", 60)), host(infrav1.StateAsleep, named("slow", 300)),
		},
	}
}

// onePodEach finds the Nodes a and b, and one that is no host.
func onePodEach() *planner.Placement {
	cluster := &placement.Cluster{}
	for _, name := range []string{"a", "b", "control"} {
		cluster.Nodes = append(cluster.Nodes, corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: corev1.NodeStatus{
			Allocatable: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("9")}, Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		}})
		cluster.Pods = append(cluster.Pods, corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, OwnerReferences: []metav1.OwnerReference{{Controller: new(true)}}}, Spec: corev1.PodSpec{NodeName: name}})
	}
	return planner.NewPlacement(cluster, nil, nil, noon)
}

func TestPlannerSeesTheHostsAndMachinesAsTheyAre(t *testing.T) {
	type pool = survey.Pool
	leavingFor := func(long time.Duration) func(*pool) {
		return func(p *pool) { p.Machines[1].DeletionTimestamp = new(metav1.NewTime(noon.Add(-long))) }
	}
	theirs := map[string]string{clusterv1.DeleteMachineAnnotation: "yes"}
	for name, test := range map[string]struct {
		start    infrav1.CronLine
		edit     func(*pool)
		replicas int32
		says     string
	}{
		"a marked host goes":          {replicas: 1, says: "host a"},
		"advice is of the end state":  {edit: func(p *pool) { p.PowerPool.Spec.Action = infrav1.PolicyRecommend }, replicas: 0, says: "hosts a, b"},
		"a rollout":                   {edit: func(p *pool) { p.Machines[1].Labels = map[string]string{clusterv1.MachineSetNameLabel: "new"} }, replicas: 2, says: "rollout"},
		"a new pool":                  {edit: func(p *pool) { p.PowerPool.Annotations = nil }, replicas: 2, says: "is known"},
		"notes that cannot be read":   {edit: func(p *pool) { p.GetAnnotations()[infrav1.StepAnnotation] = "{" }, replicas: 2, says: "cannot be read"},
		"a host that would stay on":   {edit: func(p *pool) { p.Hosts[0].Spec.Mode = infrav1.ModeAlwaysOn }, replicas: 2, says: "Marking Machine mb"},
		"a person's mark":             {edit: func(p *pool) { p.Machines[0].Annotations, p.Machines[1].Annotations = nil, theirs }, replicas: 1, says: "host b"},
		"a person's mark beside ours": {edit: func(p *pool) { p.Machines[1].Annotations = theirs }, replicas: 2, says: "Marking Machine mb"},
		"a lost host":                 {edit: func(p *pool) { p.Hosts, p.Machines[1].Spec.ProviderID = p.Hosts[:1], "lost" }, replicas: 2, says: "mb to find its host"},
		"a quick host is next":        {start: "3 12 * * *", replicas: 2, says: "Staying at 2"},
		"a slow host is next":         {start: "3 12 * * *", edit: func(p *pool) { p.Hosts[3].Spec.Priority = new(int32(1)) }, replicas: 3},
		"a slow host draws less":      {start: "3 12 * * *", edit: func(p *pool) { p.Hosts[2].Spec.Watts.Idle = new(resource.MustParse("90")) }, replicas: 3},
		"no spare is usable":          {start: "0 11 * * *", edit: func(p *pool) { p.Hosts = p.Hosts[:2] }, replicas: 2, says: "no other usable host"},
		"a person's mark on a host that stays": {replicas: 2, says: "AlwaysOn. No other is considered while Machine mb",
			edit: func(p *pool) { p.Machines[1].Annotations, p.Hosts[1].Spec.Mode = theirs, infrav1.ModeAlwaysOn }},
		"no host would sleep": {replicas: 2, says: "Host b is AlwaysOn", edit: func(p *pool) {
			p.Machines[0].Annotations, p.Machines[1].Annotations = nil, p.Machines[0].Annotations
			p.Hosts[0].Spec.Mode, p.Hosts[1].Spec.Mode = infrav1.ModeAlwaysOn, infrav1.ModeAlwaysOn
		}},
		"a Machine is leaving":       {start: "0 11 * * *", edit: leavingFor(time.Minute), replicas: 3},
		"a Machine is slow to leave": {start: "0 11 * * *", edit: leavingFor(time.Hour), replicas: 4, says: "slow to leave"},
	} {
		t.Run(name, func(t *testing.T) {
			g, p := NewWithT(t), scheduledPool(cmp.Or(test.start, "0 18 * * *"))
			if test.edit != nil {
				test.edit(p)
			}
			cluster := ForPlanner(&clusterv1.Cluster{}, []*survey.Pool{p}, nil, Limits{}, noon)
			cluster.Placement = onePodEach()
			plan, _ := planner.Next(cluster, planner.Memory{}, noon)
			g.Expect(plan.Pools[0].Replicas).To(Equal(test.replicas))
			g.Expect(plan.Pools[0].Because + plan.Pools[0].Waits).To(ContainSubstring(test.says))
		})
	}
}
