package host

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/membership"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

// justJoined is a running host whose pending claim has joined it.
func justJoined(bootstrap infrav1.Bootstrap) Snapshot {
	host := drained()
	host.Join, host.Claim = &membership.Join{Timeout: time.Minute, Whereabouts: membership.Whereabouts{ClusterName: "c"}}, Wanted
	host.Stored.State, host.Stored.StateSince, host.Stored.Stay = infrav1.StateAwake, ago(time.Hour), nil
	host.Stored.Claim = &infrav1.Claim{MachineName: "m", ClusterName: "c", Stage: infrav1.ClaimPending, Since: ago(time.Hour), Bootstrap: &bootstrap}
	host.Stored.Membership = &infrav1.Membership{
		MachineName: "m", ClusterName: "c", Stage: infrav1.JoinDone, Since: ago(50 * time.Minute), Bootstrap: bootstrap, Registration: &infrav1.Registration{},
	}
	return host
}

func inspected(host *Snapshot, when time.Duration, seen join.Inspection) {
	host.Join.Calls.Inspect, host.Join.Calls.Inspection = power.Call{Started: ago(when).Time, Finished: ago(when).Time}, seen
}

func TestOnlyItsMachinesDeletionTakesAHostOutOfTheControlPlane(t *testing.T) {
	for name, edit := range map[string]func(*Snapshot){
		"wakeSeconds run out": func(*Snapshot) {},
		"AlwaysOff":           func(h *Snapshot) { h.Mode = infrav1.ModeAlwaysOff },
		"the annotation":      func(h *Snapshot) { h.Join.ResetRequest = "1" },
		"a deleted PowerHost": func(h *Snapshot) { h.Surroundings.Host.Deleting = true },
		"a Cluster that is still on its way": func(h *Snapshot) {
			h.Claim, h.Stored.Claim.ProviderID, h.Join.Missing = Void, "id", true
			h.Surroundings.Cluster.Missing = true
		},
		"the deletion of the whole Cluster": func(h *Snapshot) {
			h.Claim, h.Surroundings.Cluster.Deleting = GivenBack, true
		},
	} {
		host := justJoined(infrav1.Bootstrap{ControlPlane: true})
		host.Node.AwaitsCloudController = true
		edit(&host)
		NewWithT(t).Expect(Next(host, noon)).To(And(HaveField("Record.Claim", Not(BeNil())),
			HaveField("Record.Membership.Stage", infrav1.JoinDone), HaveField("Machine", LeaveMachine), HaveField("Orders.Sleep", BeNil())), name)
	}

	host := justJoined(infrav1.Bootstrap{ControlPlane: true})
	host.Claim = GivenBack
	NewWithT(t).Expect(Next(host, noon).Record.Membership.Stage).To(Equal(infrav1.JoinResetting))
}

func TestHostInNoClusterSleepsOnlyIfItHasJustShownThat(t *testing.T) {
	for name, test := range map[string]struct {
		when time.Duration
		seen join.Inspection
		want bool
	}{
		"just now":       {time.Second, join.Inspection{BootID: "1"}, true},
		"a while ago":    {30 * time.Second, join.Inspection{BootID: "1"}, false},
		"joined by hand": {time.Second, join.Inspection{BootID: "1", Member: true}, false},
		"restarted":      {time.Second, join.Inspection{BootID: "2"}, false},
	} {
		host := drained()
		host.Join, host.Node, host.Kubelet.LastHeartbeat, host.Stored.Vacancy = &membership.Join{}, Node{}, time.Time{}, &infrav1.Vacancy{BootID: "1"}
		answering(&host, power.Open)
		inspected(&host, test.when, test.seen)
		NewWithT(t).Expect(Next(host, noon).Orders.Sleep != nil).To(Equal(test.want), name)
	}
}

func TestInspectionFromBeforeAResetSaysNothingOfTheHostAfterIt(t *testing.T) {
	host := justJoined(infrav1.Bootstrap{})
	host.Claim, host.Stored.Claim, host.Stored.Membership, host.Stored.Vacancy = Unclaimed, nil, nil, &infrav1.Vacancy{BootID: "1"}
	inspected(&host, time.Minute, join.Inspection{BootID: "1", Member: true})
	host.Join.Calls.Run.Finished = ago(time.Second).Time
	NewWithT(t).Expect(Next(host, noon).Record.Vacancy).NotTo(BeNil())
}

func TestHostThatCouldNotBeDrainedForAnotherJoinRests(t *testing.T) {
	g := NewWithT(t)
	host := justJoined(infrav1.Bootstrap{Configuration: "old"})
	host.Stored.Claim.MachineName, host.Stored.Claim.Bootstrap.Configuration, host.Pods.Blocking = "next", "new", "pod a/b"
	host.Stored.Membership.Bootstrap.Configuration = "old"
	host.Claim, host.Stored = Unclaimed, Next(host, noon).Record
	g.Expect(Next(host, noon)).To(And(HaveField("Conditions.Claimable.Reason", infrav1.RestingReason),
		HaveField("Conditions.Ready", And(HaveField("Reason", infrav1.JoinFailedReason), HaveField("Message", ContainSubstring("pod a/b"))))))
}

func TestCordonOfAStaleNodeHoldsNoClaimOnAnUnjoinedHost(t *testing.T) {
	host := justJoined(infrav1.Bootstrap{})
	host.Claim, host.Stored.Membership, host.Node = Void, nil, Node{Exists: true, Abandoned: true, Unschedulable: true}
	NewWithT(t).Expect(Next(host, noon)).To(And(HaveField("Record.Claim", BeNil()), HaveField("Node.Action", LeaveNode)))
}

func TestBareNodeGetsOurLabelsOnlyWithWhatWasRemembered(t *testing.T) {
	g := NewWithT(t)
	host := justJoined(infrav1.Bootstrap{})
	host.Node.Bare, host.Node.Marks, host.Stored.Membership.Registration = true, Marks{}, nil
	g.Expect(Next(host, noon).Node).To(And(HaveField("Refill", false), HaveField("Marks.Labelled", false), HaveField("Marks.Tainted", true)))

	host.Stored.Membership.Registration = &infrav1.Registration{}
	g.Expect(Next(host, noon).Node).To(And(HaveField("Refill", true), HaveField("Marks.Labelled", true)))
}
