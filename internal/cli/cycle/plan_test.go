package cycle

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

var noon = time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC)

func machine(name string) *clusterv1.Machine {
	return &clusterv1.Machine{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: clusterv1.MachineStatus{Phase: "Running"}}
}

func host(name, machine string) fleet.Host {
	h := fleet.Host{
		PowerHost: &infrav1.PowerHost{
			ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{}},
			Status:     infrav1.PowerHostStatus{State: infrav1.StateAwake, Mode: infrav1.ModeAuto, MachineName: machine, ManagedSince: metav1.NewTime(noon)},
		},
		Record: &infrav1.PowerHostRecord{Spec: infrav1.PowerHostRecordSpec{Availability: &infrav1.Availability{}}},
	}
	if machine != "" {
		h.Record.Spec.Claim = &infrav1.Claim{MachineName: machine, Stage: infrav1.ClaimProvisioned}
	}
	return h
}

// serving is the only host of a pool, with a Machine.
func serving() survey.Host {
	h := host("a", "m")
	return survey.Host{Host: h, Pool: &survey.Pool{
		Object: &clusterv1.MachineDeployment{ObjectMeta: metav1.ObjectMeta{Name: "gpu"}}, Replicas: 1,
		Template: &infrav1.PowerMachineTemplate{}, Machines: []*clusterv1.Machine{machine("m")}, Hosts: []fleet.Host{h},
	}}
}

func inState(state infrav1.HostState) func(*survey.Host) {
	return func(h *survey.Host) { h.Status.State, h.Status.MachineName, h.Record.Spec.Claim = state, "", nil }
}

func overridden(mode infrav1.HostMode) func(*survey.Host) {
	return func(h *survey.Host) { h.Annotations[infrav1.OverrideAnnotation], h.Status.Mode = string(mode), mode }
}

func TestHostThatCouldNotBePutBackIsRefused(t *testing.T) {
	for says, edit := range map[string]func(*survey.Host){
		"is Unmanaged":        overridden(infrav1.ModeUnmanaged),
		"not Auto, AlwaysOn":  overridden("On"),
		"yet to report":       func(h *survey.Host) { h.Record = nil },
		"It is Waking":        inState(infrav1.StateWaking),
		"not joined":          func(h *survey.Host) { h.Spec.Join = &infrav1.Join{} },
		"in no pool":          func(h *survey.Host) { h.Pool = nil },
		"taking or leaving":   func(h *survey.Host) { h.Pool.Machines[0].DeletionTimestamp = new(metav1.NewTime(noon)) },
		"A Machine is just":   func(h *survey.Host) { h.Record.Spec.Claim = nil },
		"Uncordon":            func(h *survey.Host) { h.Record.Spec.Node = &infrav1.RememberedNode{Unschedulable: true} },
		"no longer selects":   func(h *survey.Host) { h.Pool.Machine.FailureDomain = "rack-b" },
		"Nothing is switched": func(h *survey.Host) { h.Status.Conditions = []metav1.Condition{{Type: "Paused", Status: "True"}} },
	} {
		t.Run(says, func(t *testing.T) {
			g, h := NewWithT(t), serving()
			g.Expect(newPlan(h, 0).refusal(noon)).To(BeEmpty())
			edit(&h)
			g.Expect(newPlan(h, 0).refusal(noon)).To(ContainSubstring(says))
		})
	}
}

func TestUserIsToldWhatTheTestDoesToHostAndPool(t *testing.T) {
	for says, edit := range map[string]func(*survey.Host){
		"back to sleep":         inState(infrav1.StateAsleep),
		"is left alone, as now": func(h *survey.Host) { h.Record.Spec.Claim, h.Status.ManagedSince = nil, metav1.Time{} },
		"AlwaysOn, is put back": overridden(infrav1.ModeAlwaysOn),
		"has spare hosts":       func(h *survey.Host) { h.Pool.Hosts = append(h.Pool.Hosts, host("b", "")) },
		"replicas fall by one": func(h *survey.Host) {
			h.Pool.PowerPool = &infrav1.PowerPool{Spec: infrav1.PowerPoolSpec{Scaling: "AllHosts"}}
		},
		"runs out within 38m, an": func(h *survey.Host) { h.Spec.Timeouts.WakeSeconds = 1800 },
	} {
		t.Run(says, func(t *testing.T) {
			g, h := NewWithT(t), serving()
			g.Expect(newPlan(h, 0).describe(noon)).To(And(ContainSubstring("Machine m is deleted"), Not(ContainSubstring(says))))
			edit(&h)
			g.Expect(newPlan(h, 0).describe(noon)).To(ContainSubstring(says))
		})
	}
}

func TestOnlyAHealthCheckWithAStartupTimeoutIsMentioned(t *testing.T) {
	p := newPlan(serving(), 0)
	p.checks = []clusterv1.MachineHealthCheck{{ObjectMeta: metav1.ObjectMeta{Name: "strict"}}, {ObjectMeta: metav1.ObjectMeta{Name: "patient"}}}
	p.checks[1].Spec.Checks.NodeStartupTimeoutSeconds = new(int32(0))
	NewWithT(t).Expect(p.describe(noon)).To(And(MatchRegexp("strict replaces .* more than 10m"), Not(ContainSubstring("patient"))))
}

func TestPoolThatHasShrunkForTheTestIsNotTakenForWhole(t *testing.T) {
	g, p := NewWithT(t), newPlan(serving(), 0)
	standing := func(replicas int32, hosts ...fleet.Host) []bool {
		back, replaced := p.standing(&survey.Survey{Pools: []*survey.Pool{
			{Object: p.pool.Object, Replicas: replicas, Hosts: hosts, Machines: []*clusterv1.Machine{machine("new")}},
		}})
		return []bool{back, replaced}
	}
	g.Expect(standing(0, host("a", ""))).To(Equal([]bool{false, false}))
	g.Expect(standing(1, host("a", "new"), host("b", ""))).To(Equal([]bool{true, false}))
	g.Expect(standing(1, host("a", ""), host("b", "new"))).To(Equal([]bool{false, true}))
}

func TestResultNamesTheFailedStepAndWhatIsLeft(t *testing.T) {
	g := NewWithT(t)
	result := Result{Host: "a", Differences: []string{"Switch it on."}, Steps: []Step{
		{Name: Sleep, Seconds: 12.5, Method: "ssh"}, {Name: Wake, Seconds: 600, Error: "No\x1b answer."},
	}}
	var out strings.Builder
	result.print(&out, plugin.Palette{})
	g.Expect(out.String()).To(Equal("sleep  ok       12.5s  by ssh\nwake   FAILED  600.0s\nSwitch it on.\n"))
	g.Expect(result.err()).To(MatchError(`the wake of a failed: No\x1b answer.`))
}
