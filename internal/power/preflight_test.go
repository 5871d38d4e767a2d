package power

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

// withBMC is a host whose ssh has this outcome.
func withBMC(b *bench, act func(context.Context) error) Methods {
	ssh, bmc := b.add(infrav1.MethodSSH, act), b.add(infrav1.MethodIPMI, nil)
	return Methods{Wakers: wakers(bmc), Sleepers: sleepers(ssh, bmc), Forcers: forcers(bmc), Preflighters: []Role[Preflighter]{{ssh.line, ssh}}}
}

func TestNoMethodAndNoForceGetsAroundAVeto(t *testing.T) {
	b := &bench{}
	methods := withBMC(b, func(context.Context) error { return Vetof(infrav1.InUseReason, "A backup.") })
	for name, order := range map[string]SleepOrder{
		"first": {}, "the BMC's turn": {After: infrav1.MethodSSH}, "forced": {Force: true}, "forced without a kubelet": {Force: true, NoKubelet: true},
	} {
		g := NewWithT(t)
		g.Expect(methods.Sleep(t.Context(), gated(order))).Error().To(HaveField("Veto", true), name)
		g.Expect(b.take()).To(ConsistOf(HavePrefix("ssh ")), name)
	}
}

func TestRunningHostIsLeftToItsBMCOnlyOnceItHasSaidThatItIsNotInUse(t *testing.T) {
	g, b := NewWithT(t), &bench{}
	g.Expect(withBMC(b, nil).Sleep(t.Context(), gated(SleepOrder{Force: true}))).To(HaveField("Forced", true))
	g.Expect(b.take()).To(Equal([]string{"ssh preflight", "ipmi cut"}))

	mute := withBMC(b, failing(infrav1.HostUnreachableReason))
	for _, order := range []SleepOrder{{}, {After: infrav1.MethodSSH}, {Force: true}} {
		g.Expect(mute.Sleep(t.Context(), gated(order))).Error().To(And(HaveField("Reason", infrav1.HostUnreachableReason), HaveField("Untried", true)))
		g.Expect(b.take()).To(HaveEach(HavePrefix("ssh ")))
	}
	g.Expect(mute.Preflight(t.Context(), gated(SleepOrder{}))).NotTo(Succeed())
	g.Expect(mute.Sleep(t.Context(), gated(SleepOrder{Force: true, NoKubelet: true}))).To(HaveField("Forced", true))
}

func TestCardIsNeededOnlyWhereNothingElseWakesTheHost(t *testing.T) {
	g, b := NewWithT(t), &bench{}
	ssh, card, bmc := b.add(infrav1.MethodSSH, nil), b.add(infrav1.MethodWakeOnLAN, nil), b.add(infrav1.MethodIPMI, nil)
	needsCard := func(m Methods) bool {
		m.Sleepers, m.Observers = sleepers(ssh), observers(bmc)
		g.Expect(m.Sleep(t.Context(), gated(SleepOrder{}))).Error().NotTo(HaveOccurred())
		return ssh.asked.NeedsCard
	}
	g.Expect(needsCard(Methods{Wakers: wakers(card)})).To(BeTrue())
	g.Expect(needsCard(Methods{Wakers: wakers(bmc, card)})).To(BeFalse())
	g.Expect(needsCard(Methods{Wakers: wakers(card, bmc), CannotResume: []*Line{bmc.line}})).To(BeTrue())
	bmc.unreadable = Faultf(infrav1.DeviceUnreachableReason, "No answer.")
	g.Expect(needsCard(Methods{Wakers: wakers(bmc, card)})).To(BeTrue())
}

func TestHostThatOnlyAPlugStartsStaysOnIfNothingWouldShowThatItIsDown(t *testing.T) {
	g, b := NewWithT(t), &bench{}
	pod, plug := b.add(infrav1.MethodNodePod, nil), b.add(infrav1.MethodHTTP, nil)
	sleep := func(port Answer, reading State) (Report, error) {
		plug.state = reading
		return Methods{Plug: &Role[Plug]{plug.line, plug}, Observers: observers(plug), Sleepers: sleepers(pod), Prober: answering(port)}.Sleep(t.Context(), gated(SleepOrder{}))
	}
	g.Expect(sleep(Silent, Untold)).Error().To(And(HaveField("Untried", true), HaveField("Message", ContainSubstring("could not be woken"))))
	g.Expect(b.take()).To(BeEmpty())
	g.Expect(sleep(Open, Untold)).To(HaveField("Answered", true))
	g.Expect(sleep(Silent, On)).To(HaveField("Answered", false))
}

func TestGuestStaysOnThatItsHypervisorWouldStartAgain(t *testing.T) {
	g, b := NewWithT(t), &bench{}
	ssh, proxmox := b.add(infrav1.MethodSSH, nil), b.add(infrav1.MethodHTTP, failing(infrav1.NotSupportedReason))
	methods := Methods{Wakers: wakers(proxmox), Observers: observers(proxmox), Checkers: checkers(proxmox), Sleepers: sleepers(ssh)}
	g.Expect(methods.Sleep(t.Context(), gated(SleepOrder{}))).Error().To(HaveField("Untried", true))
	g.Expect(b.take()).To(Equal([]string{"http check"}))
}
