package pool

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/validation/field"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/policy"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/schedule"
)

func TestPolicySeesTheHostsAndMachinesAsTheyAre(t *testing.T) {
	named := func(name string, wakeSeconds int32) edit {
		return func(h fleet.Host) { h.Name, h.Record.Spec.Timings.WakeSeconds = name, []int32{10, wakeSeconds} }
	}
	leavingFor := func(long time.Duration) func(*Pool) {
		return func(p *Pool) { p.Machines[1].Deleting, p.Machines[1].DeletedAt = true, noon.Add(-long) }
	}
	for name, test := range map[string]struct {
		start    infrav1.CronLine
		edit     func(*Pool)
		replicas int32
		says     string
	}{
		"a marked host goes":            {replicas: 1, says: "host a"},
		"advice is not followed":        {edit: func(p *Pool) { p.Spec.Action = infrav1.PolicyRecommend }, replicas: 2, says: "host a"},
		"a rollout":                     {edit: func(p *Pool) { p.Machines[1].Set = "new" }, replicas: 2, says: "rollout"},
		"a new pool":                    {edit: func(p *Pool) { p.New, p.Hosts[3].Record.Spec.Availability = true, nil }, replicas: 2, says: "is known"},
		"a host that would stay on":     {edit: func(p *Pool) { p.Hosts[0].Spec.Mode = infrav1.ModeAlwaysOn }, replicas: 2, says: "Marking Machine mb"},
		"a person's mark":               {edit: func(p *Pool) { p.Machines[0].Mark, p.Machines[1].Mark = policy.Unmarked, policy.TheirMark }, replicas: 1, says: "host b"},
		"a person's mark beside ours":   {edit: func(p *Pool) { p.Machines[1].Mark = policy.TheirMark }, replicas: 2, says: "Marking Machine mb"},
		"a lost host":                   {edit: func(p *Pool) { p.Hosts, p.Machines[1].Provisioned = p.Hosts[:1], true }, replicas: 2, says: "mb to find its host"},
		"a quick host is next":          {start: "3 12 * * *", replicas: 2, says: "Staying at 2"},
		"a slow host is next":           {start: "3 12 * * *", edit: func(p *Pool) { p.Hosts[3].Spec.Priority = new(int32(1)) }, replicas: 3},
		"a slow host was missed before": {start: "3 12 * * *", edit: func(p *Pool) { p.Policy.Steps.Stranded = &policy.Stranding{Host: "slow"} }, replicas: 3},
		"no spare is usable":            {start: "0 11 * * *", edit: func(p *Pool) { p.Hosts = p.Hosts[:2] }, replicas: 2, says: "no other usable host"},
		"a person's mark on a host that stays": {replicas: 2, says: "AlwaysOn. No other is considered while Machine mb",
			edit: func(p *Pool) { p.Machines[1].Mark, p.Hosts[1].Spec.Mode = policy.TheirMark, infrav1.ModeAlwaysOn }},
		"no host would sleep": {replicas: 2, says: "Host a is AlwaysOn", edit: func(p *Pool) {
			p.Machines[0].Mark, p.Machines[1].Mark = policy.Unmarked, policy.OurMark
			p.Hosts[0].Spec.Mode, p.Hosts[1].Spec.Mode = infrav1.ModeAlwaysOn, infrav1.ModeAlwaysOn
		}},
		"a Machine is leaving":       {start: "0 11 * * *", edit: leavingFor(time.Minute), replicas: 3},
		"a Machine is slow to leave": {start: "0 11 * * *", edit: leavingFor(time.Hour), replicas: 4, says: "slow to leave"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			if test.start == "" {
				test.start = "0 18 * * *"
			}
			p := Pool{
				Spec: infrav1.PowerPoolSpec{Scaling: infrav1.ScalingPolicy, Schedules: []infrav1.Schedule{{Start: test.start, End: "0 19 * * *", Replicas: 3}}},
				Need: need, Replicas: 2,
				Machines: []Machine{{Name: "ma", Mark: policy.OurMark}, {Name: "mb"}},
				Hosts: []fleet.Host{
					host(infrav1.StateAwake, named("a", 60), heldBy("ma")), host(infrav1.StateAwake, named("b", 60), heldBy("mb")),
					host(infrav1.StateAsleep, named("quick", 60)), host(infrav1.StateAsleep, named("slow", 300)),
				},
			}
			var err error
			p.Policy.Schedules, err = schedule.Parse(p.Spec.Schedules, field.NewPath("schedules"))
			g.Expect(err).NotTo(HaveOccurred())
			if p.Policy.Placement = (&policy.Placement{Time: noon, Nodes: map[string]policy.Tenancy{"a": {}, "b": {}}}); test.edit != nil {
				test.edit(&p)
			}
			plan := Next(p, noon)
			g.Expect(plan.Replicas).To(Equal(test.replicas))
			g.Expect(plan.Policy.Because + plan.Policy.Waits).To(ContainSubstring(test.says))
		})
	}
}
