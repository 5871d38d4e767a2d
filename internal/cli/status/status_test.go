package status

import (
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/ledger"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

var (
	noon    = time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC)
	plainly = layout{namespace: "power"}
)

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "power", Name: name} }

func ready(status metav1.ConditionStatus, reason, message string) []metav1.Condition {
	return []metav1.Condition{{Type: "Ready", Status: status, Reason: reason, Message: message}}
}

// site has a metered host at work, one with declared watts that has slept for two hours, and one of which no watts are known.
func site() fleetView {
	since := metav1.NewTime(noon.Add(-2 * time.Hour))
	pool := &survey.Pool{
		Object: &clusterv1.MachineDeployment{ObjectMeta: named("gpu")}, Replicas: 1, Template: &infrav1.PowerMachineTemplate{},
		Machines: []*clusterv1.Machine{{ObjectMeta: named("gpu-x"), Status: clusterv1.MachineStatus{Phase: "Running"}}},
	}
	v := fleetView{Survey: &survey.Survey{Pools: []*survey.Pool{pool}}}
	for _, name := range []string{"a", "b", "c"} {
		host := fleet.Host{PowerHost: &infrav1.PowerHost{ObjectMeta: named(name), Status: infrav1.PowerHostStatus{
			State: infrav1.StateAsleep, StateSince: since, Mode: infrav1.ModeAuto, Conditions: ready("True", "Asleep", ""),
		}}}
		v.Hosts, pool.Hosts = append(v.Hosts, survey.Host{Host: host, Pool: pool}), append(pool.Hosts, host)
	}
	a, b := v.Hosts[0], v.Hosts[1]
	a.Status.State, a.Status.MachineName, a.Status.Power.Watts = infrav1.StateAwake, "gpu-x", new(resource.MustParse("210"))
	a.Status.Savings.MeasuredJoules, a.Status.Timings.WakeSeconds = new(int64(3600*1500)), []int32{40, 300, 45}
	b.Spec.Watts.Asleep = new(resource.MustParse("4"))
	b.Status.Savings = infrav1.Savings{Since: since, Watts: new(resource.MustParse("90")), Source: infrav1.WattsDeclared}
	return v
}

func report(v fleetView) Report { return newReport(v, plugin.Selection{}, noon) }

func TestFiguresSayTheirSourceAndPartialSumsSaySo(t *testing.T) {
	NewWithT(t).Expect(plainly.text(report(site()))).To(Equal(`` +
		`POOL  SCALING  MACHINES  HOSTS  AWAKE  ASLEEP  POWER                       SAVED
gpu   Manual   1/1       3      1      2       214 W mixed (2 of 3 hosts)  1.68 kWh mixed (2 of 3 hosts)

HOST  POOL  STATE   FOR   MACHINE  WAKE  POWER           SAVED
a     gpu   Awake   120m  gpu-x    45s   210 W measured  1.5 kWh measured
b     gpu   Asleep  120m  -        -     4 W declared    180 Wh declared
c     gpu   Asleep  120m  -        -     -               -

3 hosts: 1 awake, 2 asleep. Drawing 214 W mixed (2 of 3 hosts). Saved 1.68 kWh mixed (2 of 3 hosts).

Why hosts are on
  a: It is a replica of pool gpu, which is scaled by hand.
`))
}

func TestUnknownEnergyIsAbsentAndNeverZero(t *testing.T) {
	g, v := NewWithT(t), site()
	v.Hosts, v.Pools = v.Hosts[2:], nil
	var out strings.Builder
	g.Expect(plainly.write(&out, plugin.JSON, report(v))).To(Succeed())
	g.Expect(strings.ToLower(out.String())).NotTo(ContainSubstring("watt"))
	g.Expect(plainly.text(report(v))).To(ContainSubstring("The energy saved is unknown"))
	for value, text := range map[float64]string{0: "0 Wh", 0.004: "<0.01 Wh", 0.256: "0.26 Wh", 999.7: "1 kWh", 12340000: "12.3 MWh"} {
		g.Expect(wattHours(value)).To(Equal(text))
	}
}

func TestColourChangesNoColumn(t *testing.T) {
	g, coloured := NewWithT(t), plainly
	coloured.Enabled = true
	text := coloured.text(report(site()))
	g.Expect(text).To(ContainSubstring("\x1b[32mAwake"))
	g.Expect(regexp.MustCompile("\x1b\\[[0-9]+m").ReplaceAllString(text, "")).To(Equal(plainly.text(report(site()))))
}

func TestKeptNodeIsANoteUnlessTheSpecAsksForIt(t *testing.T) {
	v := site()
	for i, reason := range []string{infrav1.NodePolicyReason, infrav1.LocalVolumeReason, infrav1.SleepStateReason} {
		v.Hosts[i].Status.Conditions = append(v.Hosts[i].Status.Conditions,
			metav1.Condition{Type: infrav1.NodeKeptCondition, Status: metav1.ConditionTrue, Reason: reason, Message: "Its Node is kept."})
	}
	NewWithT(t).Expect(report(v)).To(And(HaveField("Problems", BeEmpty()), HaveField("Notes", ConsistOf(
		Remark{Kind: hostKind, Namespace: "power", Name: "b", Reason: infrav1.LocalVolumeReason, Message: "Its Node is kept."}))))
}

func TestWhatMattersIsSaidInWords(t *testing.T) {
	override := func(v *fleetView, mode, until string) {
		v.Hosts[0].Annotations = map[string]string{infrav1.OverrideAnnotation: mode, infrav1.OverrideUntilAnnotation: until}
	}
	for says, edit := range map[string]func(*fleetView){
		"Problems\n  b, c: No \\x1b[2J answer.\n": func(v *fleetView) {
			for _, host := range v.Hosts[1:] {
				host.Status.Conditions = ready("False", "WakeTimedOut", "No \x1b[2J\nanswer.")
			}
		},
		"Problems\n  a: The provider has never reported": func(v *fleetView) { v.Hosts[0].Status = infrav1.PowerHostStatus{} },
		"Problems\n  pool gpu: No host matches":          func(v *fleetView) { v.Pools[0].Hosts = nil },
		"Problems\n  pool typo: No target.": func(v *fleetView) {
			v.powerPools = []infrav1.PowerPool{{ObjectMeta: named("typo"), Status: infrav1.PowerPoolStatus{Conditions: ready("False", "TargetNotFound", "No target.")}}}
		},
		"Problems\n  Machine gpu-y: No host.": func(v *fleetView) {
			v.powerMachines = []infrav1.PowerMachine{{ObjectMeta: named("gpu-y"), Status: infrav1.PowerMachineStatus{Conditions: ready("False", "NoHostAvailable", "No host.")}}}
		},
		"Notes\n  b: It may not wake. At its last shutdown: No ethtool.": func(v *fleetView) {
			v.Hosts[1].Status.Shutdown.Warning = "No ethtool."
		},
		"Notes\n  a: Sleeps at one.": func(v *fleetView) { v.Hosts[0].Status.Conditions = ready("True", "Idle", "Sleeps at one.") },
		"Policy\n  pool gpu: Only recommends 2 replicas. Load is high.\n    - cpu is 90%. (60s ago)\n": func(v *fleetView) {
			v.Pools[0].PowerPool = &infrav1.PowerPool{Spec: infrav1.PowerPoolSpec{Action: infrav1.PolicyRecommend}, Status: infrav1.PowerPoolStatus{
				Policy: &infrav1.PolicyStatus{
					Replicas: 2, Decision: "Load is high.", Readings: []infrav1.Reading{{Message: "cpu is 90%."}}, ReadTime: metav1.NewTime(noon.Add(-time.Minute)),
				},
			}}
		},
		"AlwaysOn (override, 90m left)":      func(v *fleetView) { override(v, "AlwaysOn", "2030-01-31T13:30:00Z") },
		"yet to see the mode AlwaysOff":      func(v *fleetView) { override(v, "AlwaysOff", "") },
		"ASLEEP  POWER  SAVED\ngpu   Manual": func(v *fleetView) { v.Pools[0].Hosts = v.Pools[0].Hosts[2:] },
	} {
		t.Run(says, func(t *testing.T) {
			v := site()
			edit(&v)
			NewWithT(t).Expect(plainly.text(report(v))).To(ContainSubstring(says))
		})
	}

	v := site()
	override(&v, "AlwaysOn", "2030-01-31T11:00:00Z")
	NewWithT(t).Expect(plainly.text(report(v))).NotTo(ContainSubstring("override"))
}

func TestPipeGetsChangesAndNotThePassingOfTime(t *testing.T) {
	g, v := NewWithT(t), site()
	var out, errOut strings.Builder
	l := &log{out: &out, errOut: &errOut, format: plugin.Text, layout: plainly}
	appended := func(after time.Duration) string {
		out.Reset()
		g.Expect(l.show(newReport(v, plugin.Selection{}, noon.Add(after)))).To(Succeed())
		return out.String()
	}
	g.Expect(appended(0)).To(HavePrefix("POOL"))
	l.lost(io.EOF)
	l.lost(io.EOF)
	g.Expect(appended(time.Hour)).To(BeEmpty())
	g.Expect(errOut.String()).To(Equal("Cannot read the cluster, and will try again: EOF\nThe cluster answers again.\n"))

	v.Hosts[2].Status.Conditions = ready("False", "WakeTimedOut", "No answer.")
	g.Expect(appended(time.Hour)).To(Equal("13:00:00  host c: Problem: No answer.\n"))
	v.Hosts[2].Status.State, v.Hosts[2].Status.Conditions = infrav1.StateWaking, ready("True", "Waking", "")
	g.Expect(appended(time.Hour)).To(Equal("13:00:00  host c: No longer a problem: WakeTimedOut\n13:00:00  host c: Waking, Machine none, mode Auto\n"))
	v.Hosts, l.format = v.Hosts[:2], plugin.YAML
	g.Expect(appended(time.Hour)).To(HavePrefix("---\nhosts:"))
}

func TestScreenFitsItsTerminalAndSaysWhenItIsStale(t *testing.T) {
	g := NewWithT(t)
	var out strings.Builder
	s := &screen{out: &out, layout: plainly, size: func() (int, int) { return 80, 8 }}
	g.Expect(s.show(report(site()))).To(Succeed())
	g.Expect(out.String()).To(And(HavePrefix("\x1b[H"), ContainSubstring("more lines")))
	g.Expect(strings.Count(out.String(), "\n")).To(Equal(7))
	s.lost(io.EOF)
	g.Expect(out.String()).To(ContainSubstring("As of 12:00:00. Trying again after: EOF"))
}

func TestNoTotalFallsWhenAHostIsDeleted(t *testing.T) {
	g, v := NewWithT(t), site()
	before := report(v)
	g.Expect(before.Total.Saved.Value).To(BeNumerically(">", 0))
	for i := range v.Hosts {
		host := &v.Hosts[i]
		host.Record = &infrav1.PowerHostRecord{Spec: infrav1.PowerHostRecordSpec{Savings: host.Status.Savings}}
		v.archives = append(v.archives, *ledger.Archive(*host, noon))
	}
	g.Expect(report(v).Total.Saved).To(Equal(before.Total.Saved), "while they are being deleted")
	v.Hosts, v.Pools[0].Hosts = nil, nil
	after := report(v)
	g.Expect([]float64{after.Total.Saved.Value, after.Pools[0].Total.Saved.Value}).To(HaveEach(BeNumerically("~", before.Total.Saved.Value, 1e-6)))
}
