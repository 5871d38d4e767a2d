package host

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

func TestHostThatGoesDarkUnderAPersonsCordonIsLeftAloneUntilTheySay(t *testing.T) {
	claimed := func(state ClaimState) func(*Snapshot) {
		return func(h *Snapshot) {
			h.Claim, h.Stored.Claim = state, &infrav1.Claim{Stage: infrav1.ClaimProvisioned, ProviderID: "id"}
		}
	}
	for name, want := range map[string]func(*Snapshot){
		"a Machine":       claimed(Wanted),
		"a drain":         claimed(Leaving),
		"AlwaysOn":        func(h *Snapshot) { h.Mode = infrav1.ModeAlwaysOn },
		"an earlier wake": func(h *Snapshot) { h.Mode, h.WakeRequest = infrav1.ModeAlwaysOn, "first" },
		"maintenance":     func(h *Snapshot) { h.MaintenanceSlot, h.Stored.AsleepSince = true, ago(40*24*time.Hour) },
		"another system":  func(h *Snapshot) { claimed(Wanted)(h); answering(h, power.Open) },
		"a lost cluster": func(h *Snapshot) {
			claimed(Wanted)(h)
			h.Stored.State, h.WatchedSince, h.Node, h.Kubelet.LastHeartbeat = infrav1.StateAwake, time.Time{}, Node{}, time.Time{}
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, host := NewWithT(t), silent()
			host.Node.Unschedulable, host.Stored.Node.Unschedulable = true, true
			want(&host)
			host.Stored = Next(host, noon).Record
			g.Expect(Next(host, noon).Orders.Wake).To(BeZero())

			woken := host
			woken.Mode, woken.WakeRequest = infrav1.ModeAlwaysOn, "second"
			g.Expect(Next(woken, noon).Orders.Wake).NotTo(BeZero())
			host.Node.Unschedulable, host.Stored.Node.Unschedulable = false, false
			g.Expect(Next(host, noon).Orders.Wake).NotTo(BeZero())
		})
	}
}

func TestHostUnderRepairKeepsItsNodeAndItsPlugAndSaysHowThatEnds(t *testing.T) {
	g, host := NewWithT(t), silent()
	host.Node.Unschedulable, host.Stored.Node.Unschedulable, host.Methods.Plug = true, true, true
	deviceSays(power.Off)(&host)
	host.Calls.Reading.Method = infrav1.MethodHTTP
	step := Next(host, noon)
	g.Expect(step).To(And(HaveField("Orders.CutPlug", false), HaveField("Node.Action", Not(Equal(DeleteNode))), HaveField("Conditions.NodeKept.Reason", infrav1.UnderRepairReason)))
	g.Expect(step.Conditions.Ready).To(And(HaveField("Reason", infrav1.UnderRepairReason), HaveField("Message", ContainSubstring("kubectl uncordon a"))))

	shutDownByUs(&host)
	g.Expect(Next(host, noon)).To(And(HaveField("Orders.CutPlug", true), HaveField("Conditions.Ready.Reason", infrav1.AsleepReason)), "our own shutdown is no repair")
}

func TestHostWithoutAKubeletIsNotForcedUnderRepairOrAtAnAddressThatMayBeAnothers(t *testing.T) {
	hanging := func() Snapshot {
		host := drained()
		host.ForceOff, host.Kubelet.LastHeartbeat, host.Stored.HungSince = infrav1.ForceOffAfterTimeout, ago(time.Hour).Time, ago(time.Hour)
		answering(&host, power.Open)
		return host
	}
	g, repaired, displaced := NewWithT(t), hanging(), hanging()
	repaired.Stored.Node.Unschedulable, displaced.Stored.AsleepSince = true, ago(time.Hour)
	g.Expect(Next(hanging(), noon).Orders.Sleep).NotTo(BeNil())
	g.Expect(Next(repaired, noon).Orders.Sleep).To(BeNil())
	g.Expect(Next(displaced, noon).Orders.Sleep).To(BeNil())
}

func TestCordonedHostThatWasNeverManagedIsWokenWhenAPersonAsks(t *testing.T) {
	host := silent()
	host.Stored.ManagedSince, host.Stored.Node.Unschedulable, host.Mode, host.WakeRequest = metav1.MicroTime{}, true, infrav1.ModeAlwaysOn, "first"
	host.Stored = Next(host, noon).Record
	NewWithT(t).Expect(Next(host, noon.Add(time.Second)).Orders.Wake).NotTo(BeNil())
}
