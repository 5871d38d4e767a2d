package host

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// reads gives the host a device that has just said state, or with none has failed twice.
func reads(host *Snapshot, state power.State) {
	host.Methods.Observes = true
	host.Calls.Reading, host.Calls.Observe = power.Reading{State: state}, power.Call{Started: ago(time.Millisecond).Time, Finished: noon}
	if state == "" {
		host.Calls.Observe.Fault, host.Calls.Observe.Failures = power.Faultf(infrav1.DeviceFailedReason, "Garbage."), 2
	}
}

// stoppingFor is a host that took its shutdown this long ago, and has been silent since.
func stoppingFor(since time.Duration) Snapshot {
	host := drained()
	host.Methods.Wakers, host.Methods.Sleepers = 1, 1
	host.Stored.State, host.Stored.StateSince = infrav1.StateStopping, ago(since)
	host.Stored.Shutdown = &infrav1.Shutdown{BootID: "1", SentTime: ago(since), Answered: true}
	host.Kubelet.LastHeartbeat = ago(since).Time
	answering(&host, power.Silent)
	return host
}

func TestDeviceHasTheLastWordOnASilentHost(t *testing.T) {
	for reading, want := range map[power.State]infrav1.HostState{
		power.Off: infrav1.StateAsleep, power.Untold: infrav1.StateAsleep,
		power.On: infrav1.StateStopping, power.Changing: infrav1.StateStopping,
		"": infrav1.StateUnknown,
	} {
		host := stoppingFor(time.Minute)
		reads(&host, reading)
		NewWithT(t).Expect(Next(host, noon).Record.State).To(Equal(want), string(reading))
	}
}

func TestHostWhoseStateCannotBeReadKeepsItsNodeAndCanStillBeWoken(t *testing.T) {
	g := NewWithT(t)
	host := stoppingFor(time.Hour)
	host.Stored.State = infrav1.StateAsleep
	reads(&host, "")
	step := Next(host, noon)
	g.Expect(step).To(And(HaveField("Record.State", infrav1.StateUnknown), HaveField("Node.Action", MarkNode),
		HaveField("Conditions.Ready.Reason", infrav1.DeviceFailedReason), HaveField("Conditions.Claimable.Reason", infrav1.ClaimableReason)))

	host.Claim, host.Stored = Wanted, step.Record
	host.Stored.Claim = &infrav1.Claim{Stage: infrav1.ClaimPending, Since: ago(0)}
	g.Expect(Next(host, noon).Orders.Wake).NotTo(BeNil())
}

func TestSilenceOfAnAddressThatNeverAnsweredConfirmsNothingEarly(t *testing.T) {
	host := stoppingFor(20 * time.Second)
	host.Calls.Answered = false
	NewWithT(t).Expect(Next(host, noon).Record.State).To(Equal(infrav1.StateStopping))
}

func TestWhenAHostIsForcedOff(t *testing.T) {
	failed := func(reason string) func(*Snapshot) {
		return func(h *Snapshot) {
			h.Calls.Sleep = power.Call{Started: ago(2 * time.Minute).Time, Fault: power.Faultf(reason, "No."), Failures: 1}
		}
	}
	alive := func(h *Snapshot) { h.Kubelet.LastHeartbeat = ago(time.Second).Time }
	for name, test := range map[string]struct {
		edit func(*Snapshot)
		want bool
	}{
		"it hangs in its shutdown":            {func(*Snapshot) {}, true},
		"it ignores the request":              {alive, true},
		"no method takes the request":         {failed(infrav1.NotSupportedReason), true},
		"forceOff is not set":                 {func(h *Snapshot) { h.ForceOff = "" }, false},
		"its time is not up":                  {func(h *Snapshot) { h.Stored.Shutdown.SentTime = ago(179 * time.Second) }, false},
		"nobody watched it":                   {func(h *Snapshot) { h.WatchedSince = ago(time.Minute).Time }, false},
		"another method is still untried":     {func(h *Snapshot) { alive(h); h.Methods.Sleepers = 2 }, false},
		"it was never asked":                  {func(h *Snapshot) { failed(infrav1.DeviceUnreachableReason)(h); h.Calls.Sleep.Fault.Untried = true }, false},
		"its Node shows another boot":         {func(h *Snapshot) { h.Node.BootID = "2" }, false},
		"an earlier manager saw another boot": {func(h *Snapshot) { h.Stored.Shutdown.OtherBoot = true }, false},
		"it is another boot": {func(h *Snapshot) {
			failed(infrav1.WrongHostReason)(h)
			h.Stored.Shutdown.AttemptTime = ago(3 * time.Minute)
		}, false},
		"a pod may not be evicted": {func(h *Snapshot) { h.Pods.Blocking = "pod a/b" }, false},
		"its pods are evicted":     {func(h *Snapshot) { h.Pods = &Pods{Blocking: "pod a/b", Evicted: true} }, true},
		"it is paused":             {func(h *Snapshot) { h.Surroundings.Host.Paused = true }, false},
		"the view is cached":       {func(h *Snapshot) { h.Uncached = false }, false},
		"it is suspended":          {func(h *Snapshot) { h.Stored.Shutdown.SleepState = infrav1.SleepSuspend }, false},
		"it merely cannot suspend": {func(h *Snapshot) {
			alive(h)
			failed(infrav1.NotSupportedReason)(h)
			h.Stored.Shutdown.SleepState = infrav1.SleepSuspend
		}, false},
		"it was found without a kubelet": {func(h *Snapshot) {
			h.Mode, h.Stored.State, h.Stored.Shutdown = infrav1.ModeAlwaysOff, infrav1.StateAwake, nil
		}, false},
	} {
		host := stoppingFor(4 * time.Minute)
		host.ForceOff = infrav1.ForceOffAfterTimeout
		reads(&host, power.On)
		test.edit(&host)
		order := Next(host, noon).Orders.Sleep
		NewWithT(t).Expect(order != nil && order.Force).To(Equal(test.want), name)
	}
}

func TestWhenAPlugIsCut(t *testing.T) {
	for name, test := range map[string]struct {
		edit func(*Snapshot)
		want bool
	}{
		"after our shutdown and its time": {func(*Snapshot) {}, true},
		"while the disks may be written":  {func(h *Snapshot) { h.Stored.StateSince = ago(179 * time.Second) }, false},
		"as soon as the meter says so":    {func(h *Snapshot) { h.Stored.StateSince = ago(time.Second); reads(h, power.Off) }, true},
		"while the meter shows a draw":    {func(h *Snapshot) { reads(h, power.On) }, false},
		"while the meter cannot be read":  {func(h *Snapshot) { reads(h, "") }, false},
		"while something refuses":         {func(h *Snapshot) { answering(h, power.Refused) }, false},
		"just after it stopped refusing":  {func(h *Snapshot) { h.Calls.Heard = ago(time.Minute).Time }, false},
		"on a reading from before a wake": {func(h *Snapshot) { reads(h, power.Off); h.Calls.Wake.Finished = noon }, false},
		"days after our shutdown":         {func(h *Snapshot) { h.Stored.StateSince = ago(72 * time.Hour) }, false},
		"on the word of a BMC alone":      {func(h *Snapshot) { h.Stored.Shutdown = nil; reads(h, power.Off) }, false},
		"if its port never answered":      {func(h *Snapshot) { h.Stored.Shutdown.Answered = false }, false},
		"when it went dark by itself":     {func(h *Snapshot) { h.Stored.Shutdown = nil }, false},
		"after a wake that failed":        {func(h *Snapshot) { h.Stored.Shutdown.WakeTime = ago(5 * time.Minute) }, false},
		"under a suspended host":          {func(h *Snapshot) { h.Stored.Shutdown.SleepState = infrav1.SleepSuspend }, false},
		"a second time":                   {func(h *Snapshot) { h.Stored.PlugCutTime = ago(time.Minute) }, false},
		"on an old answer":                {func(h *Snapshot) { h.Calls.Probe.Started = ago(11 * time.Second).Time }, false},
		"on a cached view":                {func(h *Snapshot) { h.Uncached = false }, false},
		"under an Unmanaged host":         {func(h *Snapshot) { h.Mode = infrav1.ModeUnmanaged }, false},
	} {
		host := stoppingFor(10 * time.Minute)
		host.Methods.Plug, host.Stored.State = true, infrav1.StateAsleep
		test.edit(&host)
		NewWithT(t).Expect(Next(host, noon).Orders.CutPlug).To(Equal(test.want), name)
	}
}

func TestPlugThatIsNeverCycledIsReported(t *testing.T) {
	host := stoppingFor(10 * time.Minute)
	host.Mode, host.Methods, host.Stored.State = infrav1.ModeAlwaysOn, power.Abilities{Plug: true}, infrav1.StateAsleep
	answering(&host, power.Refused)
	NewWithT(t).Expect(Next(host, noon).Conditions.Ready).To(And(HaveField("Reason", infrav1.WakeTimedOutReason), HaveField("Message", ContainSubstring("not switched off and on"))))
}

func TestBMCBehindAPlugThatWeCutNeedNotAnswer(t *testing.T) {
	host := stoppingFor(10 * time.Minute)
	host.Methods.Plug, host.Stored.State, host.Stored.PlugCutTime = true, infrav1.StateAsleep, ago(time.Minute)
	reads(&host, "")
	NewWithT(t).Expect(Next(host, noon).Conditions.Ready.Reason).To(Equal(infrav1.AsleepReason))
}

func TestWaitingForATurnDoesNotCountAgainstAWake(t *testing.T) {
	host := wakingFor(time.Hour)
	host.Stored.State, host.WakeTurn = infrav1.StateAsleep, noon.Add(time.Second)
	NewWithT(t).Expect(Next(host, noon)).To(And(HaveField("Orders.Wake", BeNil()), HaveField("Record.Claim", Not(BeNil())),
		HaveField("Conditions.Ready.Reason", infrav1.WakeQueuedReason), HaveField("RequeueAt", host.WakeTurn)))
}

func TestRequestToSuspendIsNotRepeatedWhileItMayHaveWorked(t *testing.T) {
	host := stoppingFor(10 * time.Second)
	host.SleepState, host.Stored.Shutdown.SleepState = infrav1.SleepSuspend, infrav1.SleepSuspend
	host.Kubelet.LastHeartbeat = ago(time.Second).Time
	NewWithT(t).Expect(Next(host, noon).Orders.Sleep).To(BeNil())
}
