package lifecycle

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

func TestHostIsSteadyOnlyWhileNothingWaitsForABeat(t *testing.T) {
	g, host := NewWithT(t), serving(time.Hour)
	step := Next(host, noon)
	g.Expect(step.SteadyUntil).To(Equal(host.Kubelet.LastBeat.Add(testLease)), "nothing else would notice its death")
	g.Expect(step.Again).To(Equal(noon.Add(steadyLook)))
	for name, spoil := range map[string]func(*Observed){
		"a claim that is pending": func(h *Observed) { h.Record.Claim.Stage, h.Record.Claim.Since = infrav1.ClaimPending, ago(0) },
		"a Machine that leaves":   func(h *Observed) { h.Claim = Leaving },
		"no beat yet":             func(h *Observed) { h.Kubelet.LastBeat = time.Time{} },
		"no beat for a lease":     func(h *Observed) { h.Kubelet.LastBeat = ago(testLease).Time },
		"a sleep that is due": func(h *Observed) {
			h.Claim, h.Record.Claim, h.Mode, h.Live = Unclaimed, nil, infrav1.ModeAlwaysOff, false
		},
		"a certificate that ran out since the last beat": func(h *Observed) {
			h.Kubelet.LastBeat, h.Record.CertificateExpiry.Time = ago(time.Second).Time, noon
		},
		"a reading that no beat has vouched for": func(h *Observed) {
			h.Calls.Meter, h.Calls.Watts = power.Call{Started: noon, Finished: noon}, new(90.0)
		},
		"a pause": func(h *Observed) { h.Scope.Kind = Paused },
	} {
		host := serving(time.Hour)
		spoil(&host)
		step := Next(host, noon)
		g.Expect(step.SteadyUntil).To(BeZero(), name)
		if end := host.Kubelet.LastBeat.Add(testLease); end.After(noon) {
			g.Expect(step.Again).To(And(BeTemporally(">", noon), BeTemporally("<=", end)), name)
		}
	}
}

func TestSleepingHostIsProbedLessOftenUnlessItsPlugHangsOnTheAnswer(t *testing.T) {
	for _, test := range []struct {
		slept, want time.Duration
		plug        bool
	}{
		{slept: 10 * time.Second, want: probeAtRest},
		{slept: time.Minute, want: 30 * time.Second},
		{slept: time.Hour, want: probeAsleep},
		{slept: time.Hour, want: probeAtRest, plug: true},
	} {
		g, host := NewWithT(t), asleep(test.slept)
		host.Node, host.Kubelet.LastBeat, host.Methods.Plug = Node{}, time.Time{}, test.plug
		answering(&host, power.Silent)
		g.Expect(Next(host, noon.Add(test.want-time.Second)).Probe).To(BeFalse(), "%+v", test)
		g.Expect(Next(host, noon.Add(test.want)).Probe).To(BeTrue(), "%+v", test)
	}
}

func TestDeviceIsReadSoonAfterARequestToSleepAndThenLessOften(t *testing.T) {
	for since, want := range map[time.Duration]time.Duration{100 * time.Millisecond: firstRead, time.Second: time.Second, 8 * time.Second: readInChange} {
		g, host := NewWithT(t), drained()
		host.Record.State, host.Record.StateSince = infrav1.StateStopping, ago(since)
		host.Record.Shutdown = &infrav1.Shutdown{BootID: "1", SentTime: ago(since)}
		host.Methods.Observes, host.Calls.Observe, host.Calls.Reading.State = true, power.Call{Started: noon, Finished: noon}, power.On
		g.Expect(Next(host, noon.Add(want-time.Millisecond)).Observe).To(BeFalse(), since.String())
		g.Expect(Next(host, noon.Add(want)).Observe).To(BeTrue(), since.String())
	}
}
