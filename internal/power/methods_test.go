package power

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

func by(method infrav1.PowerMethod) types.GomegaMatcher { return HaveField("Method", method) }

func TestWakeFallsBackAndThenAsksTheFailingMethodLast(t *testing.T) {
	g, b := NewWithT(t), &bench{}
	m := Methods{Wakers: wakers(b.add("redfish", failing(infrav1.DeviceUnreachableReason)), b.add("wakeOnLAN", nil), b.add("job", nil))}

	g.Expect(m.Wake(t.Context(), 1)).To(And(by("wakeOnLAN"), HaveField("PassedOver", by("redfish"))))
	g.Expect(b.take()).To(HaveExactElements("redfish wake", "wakeOnLAN wake"))
	g.Expect(m.Wake(t.Context(), 2)).To(by("job"))
	g.Expect(b.take()).To(HaveExactElements("wakeOnLAN wake", "job wake"))
}

func TestSwitchingAPlugOnDoesNotPassForAWake(t *testing.T) {
	g, b := NewWithT(t), &bench{}
	plug := b.add("http", nil)
	m := Methods{Plug: &Role[Plug]{Line: plug.line, Method: plug}, Wakers: wakers(b.add("wakeOnLAN", nil))}
	g.Expect(m.Wake(t.Context(), 1)).To(by("wakeOnLAN"))
	g.Expect(b.take()).To(HaveExactElements("http wake", "wakeOnLAN wake"))
}

func TestPlugIsNotCutUnderAHostThatWasStartedSinceTheDecision(t *testing.T) {
	for name, test := range map[string]struct {
		state      State
		answer     Answer
		unreadable error
		cut        bool
	}{
		"the meter says off":                    {state: Off, answer: Silent, cut: true},
		"it says off, and a router refuses":     {state: Off, answer: Refused, cut: true},
		"no meter, and silence":                 {state: Untold, answer: Silent, cut: true},
		"the meter shows a boot":                {state: On, answer: Silent},
		"the meter lags, and the host answers":  {state: Off, answer: Open},
		"no meter, and the host answers":        {state: Untold, answer: Open},
		"no meter, and the host's kernel is up": {state: Untold, answer: Refused},
		"the plug cannot be read":               {answer: Silent, unreadable: Faultf(infrav1.DeviceFailedReason, "It failed.")},
	} {
		t.Run(name, func(t *testing.T) {
			g, b := NewWithT(t), &bench{}
			plug := b.add("http", nil)
			plug.state, plug.unreadable = test.state, test.unreadable
			m := Methods{Plug: &Role[Plug]{Line: plug.line, Method: plug}, Observers: observers(plug), Prober: answering(test.answer)}
			_, err := m.CutPlug(t.Context(), false)
			if test.cut {
				g.Expect(err).NotTo(HaveOccurred())
				g.Expect(b.take()).To(HaveExactElements("http cut"))
			} else {
				g.Expect(err).To(HaveOccurred())
				g.Expect(b.take()).To(BeEmpty())
			}
		})
	}
}

func TestWhichMethodsARequestToSleepReaches(t *testing.T) {
	unsure := func(context.Context) error {
		return &Fault{Reason: infrav1.HostUnreachableReason, MaybeDelivered: true}
	}
	for name, test := range map[string]struct {
		edit  func(ssh, pod, bmc *fake)
		order SleepOrder
		want  []string
		fault string
	}{
		"the best one":                   {want: []string{"ssh sleep"}},
		"the one after an ignored one":   {order: SleepOrder{After: "nodePod"}, want: []string{"ipmi sleep"}},
		"the first again after them all": {order: SleepOrder{After: "ipmi"}, want: []string{"ssh sleep"}},
		"no pod without a kubelet":       {order: SleepOrder{After: "ssh", NoKubelet: true}, want: []string{"ipmi sleep"}},
		"force only on order":            {order: SleepOrder{Force: true}, want: []string{"ipmi cut"}},
		"the next after a failure": {
			edit: func(ssh, _, _ *fake) { ssh.act = failing(infrav1.SudoFailedReason) },
			want: []string{"ssh sleep", "nodePod sleep"},
		},
		"no other if it may have arrived": {
			edit: func(ssh, _, _ *fake) { ssh.act = unsure },
			want: []string{"ssh sleep"}, fault: infrav1.HostUnreachableReason,
		},
		"no other after another boot was seen": {
			edit: func(ssh, _, _ *fake) { ssh.act = failing(infrav1.WrongHostReason) },
			want: []string{"ssh sleep"}, fault: infrav1.WrongHostReason,
		},
		"no other after another system's key": {
			edit:  func(ssh, _, _ *fake) { ssh.act = failing(infrav1.HostKeyMismatchReason) },
			order: SleepOrder{NoKubelet: true}, want: []string{"ssh sleep"}, fault: infrav1.WrongHostReason,
		},
		"only one that knows the boot": {
			edit:  func(ssh, _, _ *fake) { ssh.act = failing(infrav1.SudoFailedReason) },
			order: SleepOrder{OnlySSH: true}, want: []string{"ssh sleep"}, fault: infrav1.SudoFailedReason,
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, b := NewWithT(t), &bench{}
			ssh, pod, bmc := b.add("ssh", nil), b.add("nodePod", nil), b.add("ipmi", nil)
			if test.edit != nil {
				test.edit(ssh, pod, bmc)
			}
			m := Methods{Wakers: wakers(bmc, b.add("wakeOnLAN", nil)), Sleepers: sleepers(ssh, pod, bmc), Forcers: forcers(bmc), Observers: observers(bmc)}
			report, err := m.Sleep(t.Context(), gated(test.order))
			g.Expect(b.take()).To(Equal(test.want))
			g.Expect(report.Forced).To(Equal(test.want[0] == "ipmi cut"))
			if test.fault == "" {
				g.Expect(err).NotTo(HaveOccurred())
			} else {
				g.Expect(err).To(HaveField("Reason", test.fault))
			}
		})
	}
}

func TestHostThatCouldNotBeWokenAgainStaysAwake(t *testing.T) {
	for reason, spoil := range map[string]func(*fake){
		infrav1.WrongHostReason: func(bmc *fake) { bmc.state = Off },
		infrav1.DeviceUnreachableReason: func(bmc *fake) {
			bmc.unreadable = &Fault{Reason: infrav1.DeviceUnreachableReason, MaybeDelivered: true}
		},
	} {
		g, b := NewWithT(t), &bench{}
		bmc := b.add("redfish", nil)
		spoil(bmc)
		_, err := Methods{Wakers: wakers(bmc), Observers: observers(bmc), Sleepers: sleepers(b.add("ssh", nil))}.Sleep(t.Context(), gated(SleepOrder{}))
		g.Expect(err).To(And(HaveField("Reason", reason), HaveField("MaybeDelivered", false), HaveField("Untried", true), MatchError(ContainSubstring("stays awake"))))
		g.Expect(b.take()).To(BeEmpty())
	}
}

func TestDeviceOfAnotherMachineKeepsAHostAwakeAndStaysReported(t *testing.T) {
	g, b := NewWithT(t), &bench{}
	bmc, ssh := b.add("ipmi", nil), b.add("ssh", nil)
	bmc.state = Off
	m := Methods{Wakers: wakers(bmc, b.add("wakeOnLAN", nil)), Observers: observers(bmc), Sleepers: sleepers(ssh), Forcers: forcers(bmc), Prober: ssh}
	g.Expect(m.Sleep(t.Context(), gated(SleepOrder{Force: true}))).Error().To(HaveField("Reason", infrav1.WrongHostReason))
	g.Expect(b.take()).To(BeEmpty())

	_, err := m.Check(t.Context(), false)
	g.Expect(err).To(HaveOccurred())
	g.Expect(m.Observe(t.Context())).Error().NotTo(HaveOccurred())
	g.Expect(m.Check(t.Context(), true)).Error().To(HaveField("Reason", infrav1.WrongHostReason))
}

func TestHostWhoseRelayCouldRunNoPodStaysAwake(t *testing.T) {
	g, b := NewWithT(t), &bench{}
	relay := b.add("wakeOnLAN", failing(infrav1.PodFailedReason))
	bmc := b.add("ipmi", nil)
	m := Methods{Wakers: wakers(relay, bmc), CannotResume: []*Line{bmc.line}, Checkers: checkers(relay), Sleepers: sleepers(b.add("ssh", nil))}
	g.Expect(m.Sleep(t.Context(), gated(SleepOrder{}))).Error().To(MatchError(ContainSubstring("could not be woken again")))
	g.Expect(b.take()).To(HaveExactElements("wakeOnLAN check"))
}

func TestPlugThatIsOnDoesNotMakeUpForABMCThatCannotBeRead(t *testing.T) {
	g, b := NewWithT(t), &bench{}
	plug, bmc := b.add("http", nil), b.add("ipmi", nil)
	m := Methods{Observers: observers(plug, bmc)}
	plug.state, bmc.state, bmc.unreadable = Untold, Off, Faultf(infrav1.DeviceFailedReason, "Garbage.")
	g.Expect(m.Observe(t.Context())).Error().To(by("ipmi"))
	plug.state = Off
	g.Expect(m.Observe(t.Context())).To(Equal(Reading{State: Off, Method: "http"}))
}

func TestSecondCheckTriesOnlyWhatFailed(t *testing.T) {
	g, b := NewWithT(t), &bench{}
	ssh := b.add("ssh", nil)
	m := Methods{Checkers: checkers(ssh, b.add("job", failing(infrav1.PodFailedReason))), Prober: ssh}
	report, err := m.Check(t.Context(), false)
	g.Expect(err).To(by("job"))
	g.Expect(report.Answered).To(BeTrue())
	g.Expect(m.Check(t.Context(), true)).Error().To(by("job"))
	g.Expect(b.take()).To(HaveExactElements("ssh check", "job check", "job check"))
}

func TestLineBoundsSpacesAndSurvivesItsCalls(t *testing.T) {
	g := NewWithT(t)
	const spacing = 50 * time.Millisecond
	line := NewLine("ipmi", LineOptions{Timeout: 10 * time.Millisecond, Spacing: spacing})
	var hung time.Time
	g.Expect(line.call(t.Context(), OperationObserve, func(ctx context.Context) error {
		<-ctx.Done()
		hung = time.Now()
		return ctx.Err()
	})).To(MatchError(ContainSubstring("deadline")))
	fault := line.call(t.Context(), OperationObserve, func(context.Context) error { panic("the password is hunter2") })
	g.Expect(time.Since(hung)).To(BeNumerically(">=", spacing))
	g.Expect(fault).To(And(HaveField("Reason", infrav1.DeviceFailedReason), Not(MatchError(ContainSubstring("hunter2")))))
}
