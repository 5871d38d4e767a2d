package status

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/resource"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
)

func planned(plan infrav1.PlanStatus) fleetView {
	v := site()
	v.powerClusters = []infrav1.PowerCluster{{ObjectMeta: named("home"), Status: infrav1.PowerClusterStatus{Plan: &plan}}}
	return v
}

func TestPendingPodsComeWithTheirHostOrWhyNoneComes(t *testing.T) {
	g, v := NewWithT(t), planned(infrav1.PlanStatus{PendingPodCount: 5, PendingPods: []infrav1.PendingPod{
		{Pod: "ml/huge", Outlook: infrav1.OutlookNoHost, Message: "It fits no host that sleeps."},
		{Pod: "web/one", Outlook: infrav1.OutlookComing, Host: "b", Message: "Host b is coming for it."},
		{Pod: "web/two", Outlook: infrav1.OutlookComing, Host: "b", Message: "Host b is coming for it."},
	}})
	g.Expect(plainly.text(report(v))).To(ContainSubstring(`
Pending pods
  ml/huge: It fits no host that sleeps.
  web/one, web/two: Host b is coming for it.
  And 2 more in cluster home.

`))

	only := func(host string) string {
		selection, err := plugin.Select([]string{host}, "")
		g.Expect(err).NotTo(HaveOccurred())
		return plainly.text(newReport(v, selection, noon))
	}
	g.Expect(only("b")).To(HaveSuffix("\nPending pods\n  web/one, web/two: Host b is coming for it.\n"))
	g.Expect(only("c")).NotTo(ContainSubstring("Pending"))
}

func TestPodsThatCannotBeJudgedAreAProblem(t *testing.T) {
	NewWithT(t).Expect(plainly.text(report(planned(infrav1.PlanStatus{Problem: "Pods cannot be listed."})))).To(
		ContainSubstring("Problems\n  cluster home: No pending pod wakes a host. Pods cannot be listed.\n"))
}

func TestRecommendShowsTheEndStateAndItsWatts(t *testing.T) {
	g, v := NewWithT(t), planned(infrav1.PlanStatus{
		Hosts: []infrav1.PlannedHost{
			{Name: "a", Intent: infrav1.IntentSleep, Message: "It can be spared."},
			{Name: "b", Intent: infrav1.IntentWake, Message: "It draws less than the hosts that it would let sleep."},
		},
		IdleWatts: &infrav1.PlannedWatts{Now: resource.MustParse("150"), Planned: resource.MustParse("10")},
	})
	spec := infrav1.PowerPoolSpec{Scaling: infrav1.ScalingPolicy, Action: infrav1.PolicyRecommend}
	v.Pools[0].PowerPool = &infrav1.PowerPool{Spec: spec}
	g.Expect(plainly.text(report(v))).To(ContainSubstring(`
Why hosts are on
  a: Would sleep. It can be spared.
  b: Would wake. It draws less than the hosts that it would let sleep.
  With these changes the Policy pools of cluster home would idle at 10 W, and not at 150 W as now.
`))

	v.Pools[0].PowerPool.Spec.Action = ""
	g.Expect(plainly.text(report(v))).To(ContainSubstring("  a: To sleep. It can be spared.\n  b: To wake. "))
	v.powerClusters[0].Status.Plan.IdleWatts.Planned = resource.MustParse("150")
	g.Expect(plainly.text(report(v))).NotTo(ContainSubstring("idle at"))
}

func TestHostWithoutAMachineIsOnByItsModeOnlyIfThatAllowsIt(t *testing.T) {
	for mode, why := range map[infrav1.HostMode]string{
		infrav1.ModeAlwaysOn:  "Its mode is AlwaysOn.",
		infrav1.ModeAlwaysOff: "Its mode is AlwaysOff, but it has not gone to sleep yet.",
	} {
		v := site()
		b := v.Hosts[1]
		b.Spec.Mode, b.Status.Mode, b.Status.State = mode, mode, infrav1.StateAwake
		NewWithT(t).Expect(plainly.text(report(v))).To(ContainSubstring("\n  b: " + why + "\n"))
	}
}

func TestPipeFollowsAPendingPod(t *testing.T) {
	var out strings.Builder
	g, l := NewWithT(t), &log{out: &out, format: plugin.Text, layout: plainly}
	appended := func(pods ...infrav1.PendingPod) string {
		out.Reset()
		g.Expect(l.show(report(planned(infrav1.PlanStatus{PendingPods: pods})))).To(Succeed())
		return out.String()
	}
	appended()
	g.Expect(appended(infrav1.PendingPod{Pod: "ml/train", Message: "It fits no host."})).To(Equal("12:00:00  pod ml/train: Pending. It fits no host.\n"))
	g.Expect(appended(infrav1.PendingPod{Pod: "ml/train", Message: "Host b is coming for it."})).To(Equal("12:00:00  pod ml/train: Pending. Host b is coming for it.\n"))
	g.Expect(appended()).To(Equal("12:00:00  pod ml/train: no longer pending\n"))
}
