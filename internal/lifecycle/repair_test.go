package lifecycle

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

func TestHostThatGoesDarkUnderAPersonsCordonIsLeftAloneUntilTheySay(t *testing.T) {
	claimed := func(state ClaimState) func(*Observed) {
		return func(h *Observed) {
			h.Claim, h.Record.Claim = state, &infrav1.Claim{Stage: infrav1.ClaimProvisioned, ProviderID: "id"}
		}
	}
	for name, want := range map[string]func(*Observed){
		"a Machine":       claimed(Wanted),
		"a drain":         claimed(Leaving),
		"AlwaysOn":        func(h *Observed) { h.Mode = infrav1.ModeAlwaysOn },
		"an earlier wake": func(h *Observed) { h.Mode, h.WakeRequest = infrav1.ModeAlwaysOn, "first" },
		"maintenance":     func(h *Observed) { h.MaintenanceSlot, h.Record.AsleepSince = true, ago(40*24*time.Hour) },
		"another system":  func(h *Observed) { claimed(Wanted)(h); answering(h, power.Open) },
		"a lost cluster": func(h *Observed) {
			claimed(Wanted)(h)
			h.Record.State, h.WatchedSince, h.Node, h.Kubelet.LastBeat = infrav1.StateAwake, time.Time{}, Node{}, time.Time{}
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, host := NewWithT(t), silent()
			host.Node.Unschedulable, host.Record.Node.Unschedulable = true, true
			want(&host)
			host.Record = Next(host, noon).Record
			g.Expect(Next(host, noon).Wake).To(BeZero())

			woken := host
			woken.Mode, woken.WakeRequest = infrav1.ModeAlwaysOn, "second"
			g.Expect(Next(woken, noon).Wake).NotTo(BeZero())
			host.Node.Unschedulable, host.Record.Node.Unschedulable = false, false
			g.Expect(Next(host, noon).Wake).NotTo(BeZero())
		})
	}
}

func TestHostUnderRepairKeepsItsNodeAndItsPlugAndSaysHowThatEnds(t *testing.T) {
	g, host := NewWithT(t), silent()
	host.Node.Unschedulable, host.Record.Node.Unschedulable, host.Methods.Plug = true, true, true
	deviceSays(power.Off)(&host)
	host.Calls.Reading.Method = infrav1.MethodHTTP
	step := Next(host, noon)
	g.Expect(step).To(And(HaveField("CutPlug", false), HaveField("Node.Action", Not(Equal(DeleteNode))), HaveField("NodeKept.Reason", infrav1.UnderRepairReason)))
	g.Expect(step.Ready).To(And(HaveField("Reason", infrav1.UnderRepairReason), HaveField("Message", ContainSubstring("kubectl uncordon a"))))

	shutDownByUs(&host)
	g.Expect(Next(host, noon)).To(And(HaveField("CutPlug", true), HaveField("Ready.Reason", infrav1.AsleepReason)), "our own shutdown is no repair")
}

func TestHostWithoutAKubeletIsNotForcedUnderRepairOrAtAnAddressThatMayBeAnothers(t *testing.T) {
	hanging := func() Observed {
		host := drained()
		host.ForceOff, host.Kubelet.LastBeat, host.Record.HungSince = infrav1.ForceOffAfterTimeout, ago(time.Hour).Time, ago(time.Hour)
		answering(&host, power.Open)
		return host
	}
	g, repaired, displaced := NewWithT(t), hanging(), hanging()
	repaired.Record.Node.Unschedulable, displaced.Record.AsleepSince = true, ago(time.Hour)
	g.Expect(Next(hanging(), noon).Sleep).NotTo(BeNil())
	g.Expect(Next(repaired, noon).Sleep).To(BeNil())
	g.Expect(Next(displaced, noon).Sleep).To(BeNil())
}
