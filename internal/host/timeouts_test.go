package host

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

func comeUp(host *Snapshot, at time.Time) {
	host.Node, host.Kubelet = drained().Node, Kubelet{LastHeartbeat: at, LeaseDuration: testLease}
}

func TestWakeIsTimedOnlyIfItWasWatchedThroughout(t *testing.T) {
	g := NewWithT(t)
	host := wakingFor(41500 * time.Millisecond)
	host.Stored.Timings.WakeSeconds = []int32{1, 2, 3, 4, 5}
	comeUp(&host, noon)
	step := Next(host, noon)
	g.Expect(step.Woke).To(Equal(41500 * time.Millisecond))
	g.Expect(step.Record.Timings.WakeSeconds).To(Equal([]int32{2, 3, 4, 5, 42}))

	restarted, wentDark := host, host
	restarted.WatchedSince = ago(10 * time.Second).Time
	wentDark.Stored.Claim = &infrav1.Claim{Stage: infrav1.ClaimProvisioned}
	for _, untimed := range []Snapshot{restarted, wentDark} {
		step = Next(untimed, noon)
		g.Expect(step.Record.State).To(Equal(infrav1.StateAwake))
		g.Expect(step.Woke).To(BeZero())
		g.Expect(step.Record.Timings).To(Equal(host.Stored.Timings))
	}
}

func TestSleepIsTimedFromItsRequest(t *testing.T) {
	host := drained()
	host.Stored.State, host.Stored.Shutdown = infrav1.StateStopping, &infrav1.Shutdown{BootID: "1", SentTime: ago(time.Minute)}
	host.Kubelet.LastHeartbeat = ago(20 * time.Second).Time
	answering(&host, power.Silent)
	step := Next(host, noon)
	NewWithT(t).Expect(step.Slept).To(Equal(time.Minute))
	NewWithT(t).Expect(step.Record.Timings.SleepSeconds).To(BeEquivalentTo(60))
}

func TestMachineMovesOnAtTwiceTheSlowestRecentWake(t *testing.T) {
	for name, test := range map[string]struct {
		wakes       []int32
		wakeSeconds int32
		limit       time.Duration
	}{
		"never timed":        {nil, 0, 10 * time.Minute},
		"a thin client":      {[]int32{9, 12}, 0, time.Minute},
		"a server":           {[]int32{200, 400, 210}, 0, 800 * time.Second},
		"wakeSeconds is set": {[]int32{9, 12}, 300, 5 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			for waited, stays := range map[time.Duration]bool{test.limit - time.Second: true, test.limit: false} {
				host := wakingFor(waited)
				host.Stored.Timings.WakeSeconds, host.Timeouts.WakeSeconds = test.wakes, test.wakeSeconds
				NewWithT(t).Expect(Next(host, noon).Record.Claim != nil).To(Equal(stays), "after %s", waited)
			}
		})
	}
}

func TestHostThatNoMachineWaitsForHasItsFullTime(t *testing.T) {
	host := wakingFor(9 * time.Minute)
	host.Mode, host.Claim, host.Stored.Claim = infrav1.ModeAlwaysOn, Unclaimed, nil
	host.Stored.Timings.WakeSeconds = []int32{9}
	NewWithT(t).Expect(Next(host, noon).Record.Failure).To(BeNil())
}

func TestHostThatCameLateHasLongerNextTime(t *testing.T) {
	for after, want := range map[time.Duration]int32{30 * time.Second: 90, 8 * time.Minute: 120} {
		g := NewWithT(t)
		host := wakingFor(time.Minute)
		host.Stored.AsleepSince, host.Stored.Timings.WakeSeconds = ago(time.Hour), []int32{12}
		host.Calls.Wake.Started = noon
		step := Next(host, noon)
		g.Expect(step.Conditions.Ready.Message).To(ContainSubstring("Its last wakes took at most 12s."))

		late := noon.Add(after)
		host.Claim, host.Stored = Unclaimed, step.Record
		comeUp(&host, late)
		host.Node.Ready = false
		for range 2 {
			host.Stored = Next(host, late).Record
			g.Expect(host.Stored.Timings.WakeSeconds).To(Equal([]int32{12, want}))
		}
	}
}
