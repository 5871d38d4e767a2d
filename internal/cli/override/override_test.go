package override

import (
	"io"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
)

var noon = time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC)

// host returns one on which the provider has reported since its override was set.
func host(mode infrav1.HostMode, state infrav1.HostState, reason string, edits ...func(fleet.Host)) fleet.Host {
	h := fleet.Host{
		PowerHost: &infrav1.PowerHost{
			ObjectMeta: metav1.ObjectMeta{Name: "a", Annotations: map[string]string{infrav1.OverrideAnnotation: string(mode)}},
			Status:     infrav1.PowerHostStatus{Mode: mode, State: state, Conditions: []metav1.Condition{{Type: "Ready", Reason: reason, Message: reason}}},
		},
		Record: &infrav1.PowerHostRecord{Spec: infrav1.PowerHostRecordSpec{Availability: &infrav1.Availability{}}},
	}
	for _, edit := range edits {
		edit(h)
	}
	return h
}

func failedAt(t time.Time) func(fleet.Host) {
	return func(h fleet.Host) {
		h.Status.LastFailure = infrav1.FailureStatus{Reason: infrav1.WakeTimedOutReason, Message: "No answer", Time: metav1.NewMicroTime(t)}
	}
}

func having(conditionType, reason string, status metav1.ConditionStatus) func(fleet.Host) {
	return func(h fleet.Host) {
		h.Status.Conditions = append(h.Status.Conditions, metav1.Condition{Type: conditionType, Status: status, Reason: reason, Message: reason})
	}
}

func claimed(h fleet.Host) {
	h.Record.Spec.Claim, h.Status.MachineName = &infrav1.Claim{MachineName: "m"}, "m"
}

func TestWaitEndsOnlyOnWhatHappenedAfterTheChange(t *testing.T) {
	const on, off, awake, asleep = infrav1.ModeAlwaysOn, infrav1.ModeAlwaysOff, infrav1.StateAwake, infrav1.StateAsleep
	before := host(infrav1.ModeAuto, asleep, "WakeTimedOut", failedAt(noon))
	wake, sleep, hold := NewGoal(before, on, awake), NewGoal(before, off, asleep), NewGoal(before, infrav1.ModeUnmanaged, "")
	undelivered := func(h fleet.Host) { h.Status.Shutdown.Outcome = infrav1.ShutdownUndelivered }
	for name, test := range map[string]struct {
		goal Goal
		host fleet.Host
		want Outcome
		says string
	}{
		"awake":                          {wake, host(on, awake, "Awake"), Reached, ""},
		"awake with a bad SSH password":  {wake, host(on, awake, "AuthenticationFailed"), Reached, ""},
		"a status from before":           {wake, host(on, awake, "Awake", func(h fleet.Host) { h.Status.Mode = off }), Waiting, "see the mode AlwaysOn"},
		"a status behind its record":     {wake, host(on, awake, "Awake", func(h fleet.Host) { h.Status.MachineName = "gone" }), Waiting, ""},
		"power without a kubelet":        {wake, host(on, awake, "InUseElsewhere"), Waiting, ""},
		"no kubelet, behind a fault":     {wake, host(on, awake, "SecretNotFound", having("Claimable", "InUseElsewhere", "False")), Waiting, ""},
		"a cluster that cannot be seen":  {wake, host(on, awake, "ClusterUnreachable"), Waiting, ""},
		"resting after an old failure":   {wake, host(on, asleep, "WakeTimedOut", failedAt(noon), having("Claimable", "Resting", "False")), Waiting, "Resting"},
		"a new failure, by a slow clock": {wake, host(on, asleep, "WakeTimedOut", failedAt(noon.Add(-time.Hour))), Failed, "No answer"},
		"dark under its Machine":         {wake, host(on, infrav1.StateWaking, "WakeTimedOut", claimed), Failed, ""},
		"paused":                         {wake, host(on, asleep, "Asleep", having("Paused", "Paused", "True")), Failed, "Paused"},
		"overridden by someone else":     {wake, host(off, awake, "Awake"), Failed, "now AlwaysOff"},
		"asleep":                         {sleep, host(off, asleep, "Asleep"), Reached, ""},
		"asleep and still claimed":       {sleep, host(off, asleep, "Asleep", claimed), Waiting, "Machine m to go"},
		"the last relay":                 {sleep, host(off, awake, "LastRelay"), Failed, ""},
		"a control-plane Node":           {sleep, host(off, awake, "ControlPlaneNode"), Failed, ""},
		"running something else":         {sleep, host(off, awake, "InUseElsewhere"), Failed, ""},
		"a shutdown that was refused":    {sleep, host(off, infrav1.StateStopping, "SudoFailed", undelivered), Failed, ""},
		"another method at work":         {sleep, host(off, infrav1.StateStopping, "SecretNotFound"), Waiting, ""},
		"a fault that may pass":          {sleep, host(off, infrav1.StateStopping, "HostUnreachable", undelivered), Waiting, ""},
		"hung, and to be forced":         {sleep, host(off, awake, "InUseElsewhere", func(h fleet.Host) { h.Status.Kubelet.Hung = true }), Waiting, ""},
		"found running in no cluster":    {sleep, host(off, awake, "NotJoined"), Failed, ""},
		"woken, and in no cluster":       {sleep, host(off, awake, "NotJoined", func(h fleet.Host) { h.Status.Join.Vacant = true }), Waiting, ""},
		"joined to the control plane":    {sleep, host(off, awake, "Awake", claimed, func(h fleet.Host) { h.Status.Join.ControlPlane = true }), Failed, ""},
		"held":                           {hold, host(infrav1.ModeUnmanaged, asleep, "Unmanaged"), Reached, ""},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(test.goal.Judge(test.host, noon)).To(And(HaveField("Outcome", test.want), HaveField("Message", ContainSubstring(test.says))))
		})
	}
}

func TestOverrideLastsAtLeastAsLongAsAsked(t *testing.T) {
	g := NewWithT(t)
	g.Expect(New(infrav1.ModeAlwaysOn, noon, time.Hour).Until).To(Equal("2030-01-31T13:00:00Z"))
	g.Expect(New(infrav1.ModeAlwaysOn, noon, time.Millisecond).Until).To(Equal("2030-01-31T12:00:01Z"))
	g.Expect(New(infrav1.ModeAlwaysOn, noon, 0).Until).To(BeEmpty())
}

func TestSideEffectsAreWarnedOf(t *testing.T) {
	g := NewWithT(t)
	wake, sleep := verbs[0], verbs[1]
	free, taken := host("", infrav1.StateAwake, "NeverClaimed"), host("", infrav1.StateAwake, "Awake", claimed)
	g.Expect(wake.warnings([]fleet.Host{free})).To(ConsistOf(ContainSubstring("takes no new pods")))
	g.Expect(wake.warnings([]fleet.Host{taken})).To(BeEmpty())
	g.Expect(sleep.warnings([]fleet.Host{taken})).To(ConsistOf(ContainSubstring("deletes the Machine of a")))
}

func TestHostThatSomeoneHasSetAsideIsNotSwitchedInSilence(t *testing.T) {
	g := NewWithT(t)
	wake, sleep, auto := verbs[0], verbs[1], verbs[3]
	in := func(mode infrav1.HostMode) []fleet.Host { return []fleet.Host{host(mode, infrav1.StateAsleep, "")} }
	all := plugin.Selection{}
	named, err := plugin.Select([]string{"a"}, "")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(wake.overruled(in(infrav1.ModeAlwaysOff), all, noon)).To(ConsistOf(ContainSubstring("a (AlwaysOff)")))
	g.Expect(sleep.overruled(in(infrav1.ModeUnmanaged), all, noon)).To(ConsistOf(ContainSubstring("a (Unmanaged)")))
	g.Expect(wake.overruled(in(infrav1.ModeAlwaysOff), named, noon)).To(BeEmpty())
	g.Expect(wake.overruled(in(infrav1.ModeAlwaysOn), all, noon)).To(BeEmpty())
	g.Expect(wake.overruled(in(""), all, noon)).To(BeEmpty())
	g.Expect(auto.overruled(in(infrav1.ModeAlwaysOn), all, noon)).To(BeEmpty())
}

func TestUnclearArgumentsAreRefusedBeforeTheClusterIsAsked(t *testing.T) {
	for _, test := range []struct {
		says string
		args []string
	}{
		{"say which hosts", []string{"sleep"}},
		{"say which hosts", []string{"sleep", "-l", " "}},
		{"either --all", []string{"sleep", "--all", "a"}},
		{"--for must be", []string{"wake", "a", "--for", "0"}},
		{"--timeout needs --wait", []string{"wake", "a", "--timeout", "1m"}},
		{"--timeout must be", []string{"auto", "a", "--wait", "--timeout", "-1m"}},
	} {
		root := &cobra.Command{}
		root.AddCommand(NewCommands(nil)...)
		root.SetArgs(test.args)
		root.SetOut(io.Discard)
		root.SetErr(io.Discard)
		NewWithT(t).Expect(root.Execute()).To(MatchError(ContainSubstring(test.says)))
	}
}
